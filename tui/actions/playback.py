"""Actions that move the cursor or change how it plays."""

import math
import time
from collections.abc import Callable, Iterable
from operator import attrgetter

from analytics.text.sanitizer import sanitize_text
from replay.core.time_parsing import parse_time_input
from tui.actions.context import ActionContext
from tui.formatting.alert_marks import format_alert_subject
from tui.state.prompt import Prompt

TIME_EXAMPLES = "18:49, 15 Apr 18:49, 2013-04-15, tue 9am, +10m or -2h"


def toggle_pause(context: ActionContext) -> None:
    context.state.advance_time(time.monotonic())  # so that paused time is not counted as played
    context.state.playback.cursor.toggle_pause()


def increase_speed(context: ActionContext) -> None:
    context.state.playback.cursor.increase_speed()


def decrease_speed(context: ActionContext) -> None:
    context.state.playback.cursor.decrease_speed()


def step_snapshot(context: ActionContext, forward: bool = True) -> None:
    context.state.playback.cursor.step_snapshot(forward)


def seek_to(context: ActionContext, timestamp: float) -> None:
    context.state.playback.cursor.seek_to(timestamp)


def seek_by(context: ActionContext, seconds: int) -> None:
    if context.state.playback.snapshot:
        cursor = context.state.playback.cursor
        pending_target = cursor.seek_target if seconds > 0 else None  # repeated presses accumulate
        cursor.seek_to(max(pending_target or cursor.position, cursor.position) + seconds)


def prompt_for_time(context: ActionContext) -> None:
    playback = context.state.playback
    if playback.snapshot is None:
        context.set_status_message("Still loading. Go to a time once the top line shows one.")
        return
    origin = playback.times.to_local(playback.snapshot.timestamp)  # of "+10m", even while playing

    def seek_to_input(text: str) -> None:
        if not (text and (recording := playback.source.recording)):
            return
        if (timestamp := parse_time_input(text, origin)) is None:
            context.set_status_message(f"Not a time: “{sanitize_text(text)}”. Try {TIME_EXAMPLES}.")
            return
        bounds = recording.start_timestamp, recording.end_timestamp
        if not bounds[0] - playback.step_seconds <= timestamp <= bounds[1]:
            start, end = (f"{playback.times.to_local(bound):%d %b %Y %H:%M}" for bound in bounds)
            context.set_status_message(f"The replay runs from {start} to {end}.")
        playback.pause_at(timestamp)

    context.state.prompt.open_prompt(Prompt(f"Go to a time: {TIME_EXAMPLES}", "", seek_to_input))


def seek_to_event(context: ActionContext, forward: bool = True) -> None:
    filters, events = context.state.filters, context.state.playback.snapshot_log.first_seen_events
    matches = filters.select_matches(events, lambda event: (None, event.terms_text))
    candidates = filters.remove_muted(matches, attrgetter("terms_text"))
    noun = "event that begins with those words" if filters.filter_text else "event"
    if event := _seek_to_nearest(context, candidates, attrgetter("timestamp"), forward, noun):
        context.state.selections.events.track_id(event.event_id)


def seek_to_alert(context: ActionContext, forward: bool = True) -> None:
    raised = context.state.playback.get_raised_alerts(math.inf)
    if entry := _seek_to_nearest(context, raised, attrgetter("timestamp"), forward, "alert"):
        alert = entry.alert
        context.state.selections.alerts.track_id(alert.id)
        context.set_status_message(f"Alert, {alert.kind}: {format_alert_subject(alert)}")


def seek_to_bookmark(context: ActionContext, forward: bool = True) -> None:
    _seek_to_nearest(context, context.state.playback.cursor.bookmarks, int, forward, "bookmark")


def _seek_to_nearest[Item](
    context: ActionContext,
    items: Iterable[Item],
    get_timestamp: Callable[[Item], int],
    forward: bool,
    noun: str,
) -> Item | None:
    """Pause at the nearest item after or before the cursor, and return it."""
    playback, sign = context.state.playback, 1 if forward else -1
    if (snapshot := playback.snapshot) is None:
        return None
    candidates = [item for item in items if sign * (get_timestamp(item) - snapshot.timestamp) > 0]
    if not candidates:
        is_pending = forward and noun != "bookmark" and not playback.snapshot_log.is_complete
        suffix = " has been analysed yet" if is_pending else ""
        context.set_status_message(f"No {'later' if forward else 'earlier'} {noun}{suffix}.")
        return None
    nearest = min(candidates, key=lambda item: sign * get_timestamp(item))
    playback.pause_at(get_timestamp(nearest))
    return nearest


def toggle_bookmark(context: ActionContext) -> None:
    if snapshot := context.state.playback.snapshot:
        is_added = context.state.playback.toggle_bookmark(snapshot.timestamp)
        context.set_status_message("Bookmarked." if is_added else "Bookmark removed.")


def toggle_loop(context: ActionContext) -> None:
    playback = context.state.playback
    if playback.snapshot is None:
        return
    playback.cursor.toggle_loop(playback.snapshot.timestamp)
    if loop_range := playback.cursor.loop_range:
        start, end = (
            label if math.isinf(timestamp) else playback.times.format_short(timestamp)
            for label, timestamp in zip(("the start", "the end"), loop_range, strict=True)
        )
        context.set_status_message(f"Looping from {start} to {end}. Bookmarks set the ends.")


def toggle_gap_skipping(context: ActionContext) -> None:
    is_enabled = context.state.playback.toggle_gap_skipping()
    context.set_status_message(f"Silences are {'skipped' if is_enabled else 'played through'}.")


def toggle_controller(context: ActionContext) -> None:
    control = context.state.control
    if control.controller is None:
        context.set_status_message("There is no tour or presenter to follow.")
    elif control.active_controller:
        control.record_input(time.monotonic())
    else:
        context.screen.resume_controller()
