"""The table of commands. Key bindings, help, hints and the palette are all derived from it."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from analytics.core.times import DAY, HOUR, MINUTE
from tui.actions import lists, navigation, playback
from tui.actions.context import Action
from tui.state.keymap import Command
from tui.state.navigation import ViewId


def _bind_view(view: ViewId, panel: str = "") -> Action:
    return partial(navigation.toggle_view, view=view, panel=panel)


def _bind_seek(seconds: int) -> Action:
    return partial(playback.seek_by, seconds=seconds)


def _reverse(action: Callable[..., object]) -> Action:
    return partial(action, forward=False)


def _bind_move(rows: int = 0, pages: int = 0) -> Action:
    return lambda context: context.screen.move_in_panel(rows, pages)


COMMAND_GROUPS: dict[str, Sequence[Command[Action]]] = {
    "Views": (
        Command("overview", "0", "the overview", _bind_view("overview")),
        Command("events", "1", "all events", _bind_view("events")),
        Command("cascades", "2", "all cascades", _bind_view("cascades")),
        Command("rhythm", "3", "daily rhythm, watch terms", _bind_view("volume", "volumes")),
        Command("yesterday", "y", "rhythm: yesterday", _bind_view("volume", "yesterday")),
        Command("scoreboard", "4", "how forecasts have done", _bind_view("accuracy")),
        Command("people", "6", "people and top accounts", navigation.toggle_participants),
        Command("timeline", "7", "timeline: what you missed", _bind_view("history", "timeline")),
        Command("alerts", "5", "timeline: the alerts", _bind_view("history", "alerts")),
        Command("feed", "f", "the feed of posts", navigation.toggle_feed),
    ),
    "Moving around": (
        Command("up", "up k", "the row above", _bind_move(rows=-1)),
        Command("down", "down j", "the row below", _bind_move(rows=1)),
        Command("page_up", "pageup", "a page up", _bind_move(pages=-1)),
        Command("page_down", "pagedown", "a page down", _bind_move(pages=1)),
        Command("open", "enter", "open the row", navigation.open_row),
        Command("back", "escape", "go back, or clear", navigation.go_back),
        Command("next_panel", "tab", "the next panel", lambda c: c.screen.cycle_focus(True)),
        Command(
            "previous_panel", "shift+tab", "the one before", lambda c: c.screen.cycle_focus(False)
        ),
    ),
    "Finding": (
        Command("filter", "/", "filter the lists", lists.prompt_for_filter),
        Command("search", "s", "search the posts so far", lists.prompt_for_search),
        Command("watch", "w", "watch a term, or drop it", lists.prompt_for_watch_terms),
        Command("mute", "m", "mute a term, or unmute it", lists.prompt_for_muted_terms),
        Command("pin", "p", "pin the row to the top", lists.toggle_pin),
        Command("sort", "o", "sort in the next order", lists.cycle_sort_order),
        Command("hold", "h", "hold the lists still", lists.toggle_freeze),
    ),
    "Alerts": (
        Command("seen", "a", "mark alerts as seen", lists.acknowledge_alerts),
        Command("snooze", "z", "snooze alerts for an hour", lists.toggle_snooze),
        Command("previous_alert", "(", "to the previous alert", _reverse(playback.seek_to_alert)),
        Command("next_alert", ")", "to the next alert", playback.seek_to_alert),
    ),
    "Playing": (
        Command("pause", "space", "pause or play", playback.toggle_pause),
        Command("faster", "+ =", "play faster", playback.increase_speed),
        Command("slower", "- _", "play slower", playback.decrease_speed),
        Command("skip_silence", "S", "skip silences, or not", playback.toggle_gap_skipping),
        Command("follow", "F", "follow tour or presenter", playback.toggle_controller),
    ),
    "Going to a time": (
        Command("go_to", "t", "go to a typed time", playback.prompt_for_time),
        Command("start", "home g", "go to the start", lambda c: playback.seek_to(c, -math.inf)),
        Command(
            "end", "end G", "go to the end, or to now", lambda c: playback.seek_to(c, math.inf)
        ),
        Command("previous_event", "N", "to the previous event", _reverse(playback.seek_to_event)),
        Command("next_event", "n", "to the next new event", playback.seek_to_event),
        Command("step_back", "left", "pause, and step back", _reverse(playback.step_snapshot)),
        Command("step_on", "right", "pause, and step forward", playback.step_snapshot),
        Command("minute_back", ",", "a minute back", _bind_seek(-MINUTE)),
        Command("minute_on", ".", "a minute forward", _bind_seek(MINUTE)),
        Command("ten_minutes_back", "<", "ten minutes back", _bind_seek(-10 * MINUTE)),
        Command("ten_minutes_on", ">", "ten minutes forward", _bind_seek(10 * MINUTE)),
        Command("hour_back", "[", "an hour back", _bind_seek(-HOUR)),
        Command("hour_on", "]", "an hour forward", _bind_seek(HOUR)),
        Command("day_back", "{", "a day back", _bind_seek(-DAY)),
        Command("day_on", "}", "a day forward", _bind_seek(DAY)),
    ),
    "Bookmarks": (
        Command("bookmark", "b", "set or remove a bookmark", playback.toggle_bookmark),
        Command(
            "previous_bookmark",
            ";",
            "to the previous bookmark",
            _reverse(playback.seek_to_bookmark),
        ),
        Command("next_bookmark", "'", "to the next bookmark", playback.seek_to_bookmark),
        Command("loop", "l", "loop between bookmarks", playback.toggle_loop),
    ),
    "Copying and saving": (
        Command("copy", "c", "copy the post", lists.copy_post),
        Command("copy_link", "C", "copy its link", partial(lists.copy_post, link_only=True)),
        Command("export_rows", "e", "save the rows as CSV", lambda c: c.app.export_rows()),
        Command("export_picture", "E", "save a picture", lambda c: c.app.export_svg()),
    ),
    "Other": (
        Command("recording", "i", "about this recording", _bind_view("recording")),
        Command("theme", "T", "the next theme", lambda c: c.app.cycle_theme()),
        Command("palette", ": ctrl+p", "find a command by name", navigation.open_palette),
        Command("help", "?", "help", _bind_view("help")),
        Command("quit", "q", "quit", lambda c: c.app.exit()),
    ),
}
COMMANDS = {command.name: command for group in COMMAND_GROUPS.values() for command in group}

# These do not take control from the tour or the presenter.
PASSIVE_COMMANDS = {"follow", "theme", "copy", "copy_link", "seen", "export_rows", "export_picture"}
# These read only the cursor, so the lists need no update between their repeats.
SEEK_COMMANDS = {
    name
    for name, command in COMMANDS.items()
    if isinstance(command.action, partial) and command.action.func is playback.seek_by
}
