"""Presenters for the key hints, the command palette and the help view."""

from analytics.text.sanitizer import sanitize_text
from tui.presenters.context import PresenterContext, present_list
from tui.state.keymap import Command, Keymap
from tui.state.monitor import MonitorState
from tui.state.navigation import HOME_VIEW, ViewId
from tui.view_models import CommandRow, KeyHint, KeyHints, PanelModel, PromptInput, Rows

type HintSpec = tuple[str, str]  # space-separated command names, and a label

MAX_HINTS = 8
# In descending priority: a narrow terminal drops the last.
VIEW_HINTS: dict[ViewId, list[HintSpec]] = {
    "overview": [
        ("open", "open"),
        ("timeline", "timeline"),
        ("people", "people"),
        ("filter", "filter"),
        ("go_to", "go to time"),
        ("faster slower", "speed"),
        ("search", "search posts"),
    ],
    "events": [("open", "open"), ("filter", "filter"), ("previous_event next_event", "new event")],
    "cascades": [("open", "open"), ("filter", "filter"), ("sort", "sort"), ("people", "people")],
    "volume": [("watch", "watch a term"), ("open", "its posts"), ("pin", "compare")],
    "accuracy": [("filter", "filter")],
    "history": [
        ("open", "go there"),
        ("next_panel", "other list"),
        ("filter", "filter"),
        ("snooze", "snooze"),
    ],
    "participants": [("open", "account"), ("next_panel", "next list"), ("watch", "watch")],
    "posts": [("search", "search"), ("sort", "reverse"), ("open", "go there"), ("copy", "copy")],
    "help": [("up down", "scroll"), ("palette", "find a command")],
    "event": [("next_panel", "posts"), ("people", "people"), ("mute", "mute"), ("copy", "copy")],
    "cascade": [("next_panel", "tree"), ("people", "people"), ("copy", "copy")],
    "account": [("open", "account"), ("search", "its posts"), ("watch", "watch"), ("mute", "mute")],
}


def _build_command_row(keymap: Keymap, command: Command) -> CommandRow:
    return CommandRow(command.name, keymap.format_keys(command.name), command.description)


def present_command_list(context: PresenterContext) -> PanelModel[Rows[CommandRow]]:
    return present_list(
        context,
        "Commands",
        context.state.selections.commands,
        lambda command: _build_command_row(context.state.keymap, command),
        "No command has those words.",
    )


def present_help(context: PresenterContext) -> PanelModel[dict[str, dict[str, str]]]:
    """The content has each command's description, by group title and then by keys."""
    keymap, sections = context.state.keymap, {}
    for title, commands in keymap.groups.items():
        rows = [_build_command_row(keymap, command) for command in commands]
        sections[title] = {row.keys: row.description for row in rows if row.keys}
    return PanelModel("Keyboard shortcuts", sections)


def present_hint_bar(context: PresenterContext) -> PanelModel[KeyHints | PromptInput]:
    state = context.state
    if state.prompt.active:
        return PanelModel(content=PromptInput(state.prompt.text, state.prompt.typed_text is None))
    contextual = _bind_hints(state.keymap, _list_applicable_hints(state))
    permanent = _bind_hints(state.keymap, [("help", "help"), ("quit", "quit")])
    return PanelModel(content=KeyHints(contextual, permanent))


def _bind_hints(keymap: Keymap, specs: list[HintSpec]) -> list[KeyHint]:
    """Omit unbound commands, and hints that have no bound command."""
    return [
        KeyHint(keys, label)
        for names, label in specs
        if (keys := {name: key for name in names.split() if (key := keymap.format_first_key(name))})
    ]


def _list_applicable_hints(state: MonitorState) -> list[HintSpec]:
    """Return the hints in descending priority."""
    playback, filters, control = state.playback, state.filters, state.control
    cursor, snapshot, view = playback.cursor, playback.snapshot, state.navigation.view
    resume_hint = control.controller.resume_hint if control.controller else ""
    is_behind_live = playback.source.status and not (cursor.is_live or cursor.has_ended)
    can_pause = snapshot and not cursor.has_ended
    conditions = {
        ("follow", "take over" if control.active_controller else resume_hint): control.controller,
        ("filter", f"showing “{sanitize_text(filters.filter_text)}”"): filters.filter_text,
        ("hold", "release lists"): playback.frozen_snapshot,
        ("mute", f"{len(filters.muted_terms)} muted"): filters.muted_terms,
        ("back", "back"): view != HOME_VIEW,
        ("back", "clear"): view == HOME_VIEW and filters.filter_text,
        ("end", "go live"): snapshot and is_behind_live,
        ("start", "restart"): snapshot and cursor.has_ended,
        ("pause", "play" if cursor.is_paused else "pause"): can_pause and view == HOME_VIEW,
        ("seen", "mark seen"): snapshot
        and state.alerts.filter_unacknowledged(snapshot.open_alerts),
    }
    hints = [spec for spec, applies in conditions.items() if applies]
    return [*hints, *VIEW_HINTS.get(view, ())][:MAX_HINTS]
