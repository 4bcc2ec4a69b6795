"""Actions that switch views and open rows."""

from collections.abc import Collection

from analytics.api.snapshot import Cascade, Event, VolumeStats
from replay.engine.alert_log import AlertLogEntry
from replay.engine.timeline import TimelineEntry
from replay.lookups.search import SearchResult
from tui.actions.context import ActionContext
from tui.state.navigation import HOME_VIEW, ViewId
from tui.state.prompt import Prompt
from tui.view_models import AccountRow

OVERLAY_VIEWS = "help", "commands"  # these open on top of the current view


def push_view(context: ActionContext, view: ViewId, replacing: Collection[str] = ()) -> None:
    """Show `view`, removing it and the views in `replacing` from the rest of the stack."""
    stack = context.state.navigation.view_stack
    context.screen.show_views([*(item for item in stack if item not in (view, *replacing)), view])


def toggle_view(context: ActionContext, view: ViewId, panel: str = "") -> None:
    """Open `view` with the focus on `panel`, or go back if that is already so."""
    navigation = context.state.navigation
    if view == navigation.view != HOME_VIEW and panel in ("", navigation.focused_panel):
        go_back(context)
    elif view in OVERLAY_VIEWS:
        push_view(context, view, OVERLAY_VIEWS)
    else:
        context.screen.show_views([HOME_VIEW] if view == HOME_VIEW else [HOME_VIEW, view])
        context.screen.focus_panel(panel)


def go_back(context: ActionContext) -> None:
    """Close the view. In the overview, clear the filter, or else the selections and the freeze."""
    state = context.state
    if len(state.navigation.view_stack) > 1:
        context.screen.show_views(state.navigation.view_stack[:-1])
    elif state.filters.filter_text:
        state.filters.set_filter("")
    else:
        state.selections.events.stop_tracking()
        state.selections.cascades.stop_tracking()
        state.playback.unfreeze_lists()


def show_search_results(context: ActionContext, text: str) -> None:
    context.state.filters.set_search(text)
    context.state.selections.posts.stop_tracking()
    push_view(context, "posts")


def toggle_feed(context: ActionContext) -> None:
    if context.state.navigation.view == "posts" and not context.state.filters.search_text:
        go_back(context)
    else:
        context.state.selections.posts.reset_sort_order()
        show_search_results(context, "")


def toggle_participants(context: ActionContext) -> None:
    """Show the participants of the focused cascade, or else of the selected event."""
    navigation, selections = context.state.navigation, context.state.selections
    stack = navigation.view_stack
    if navigation.view == "participants":
        go_back(context)
    elif "participants" in stack:
        context.screen.show_views(stack[: stack.index("participants") + 1])
    else:
        is_cascade = (
            navigation.view in ("cascade", "cascades")
            or navigation.focused_panel == "cascades"
            or (selections.cascades.current and not selections.events.current)
        )
        navigation.set_participants_of("cascade" if is_cascade else "event")
        context.state.participants_subject.track_current()
        selections.participants.stop_tracking()
        push_view(context, "participants", OVERLAY_VIEWS)


def open_palette(context: ActionContext) -> None:
    state = context.state
    state.filters.set_palette_filter("")
    state.selections.commands.stop_tracking()
    push_view(context, "commands", OVERLAY_VIEWS)
    prompt = Prompt(
        "Type a few letters of a command. Enter runs the chosen one.",
        on_submit=lambda _: _run_selected_command(context),
        on_change=state.filters.set_palette_filter,
        on_cancel=lambda: go_back(context),
    )
    state.prompt.open_prompt(prompt)


def _run_selected_command(context: ActionContext) -> None:
    command = context.state.selections.commands.current
    go_back(context)
    if command:
        context.screen.redraw_panels()
        context.screen.run_command(command.name)


def open_row(context: ActionContext) -> None:
    state, selection = context.state, context.state.focused_selection
    if state.navigation.view == "commands":
        _run_selected_command(context)
        return
    match selection.current if selection else None:
        case AlertLogEntry() as entry:
            state.playback.pause_at(entry.timestamp)
            context.screen.show_views([HOME_VIEW])
        case TimelineEntry(time=time, event_id=event_id):
            state.playback.pause_at(int(time.timestamp()))
            state.selections.events.track_id(event_id)
            context.screen.show_views([HOME_VIEW])
            context.screen.focus_panel("events")
        case SearchResult() as post:
            step = state.playback.step_seconds
            state.playback.pause_at((int(post.time.timestamp()) // step + 1) * step)
            context.screen.show_views([HOME_VIEW])
        case AccountRow(account=account) if account:
            state.navigation.set_account(account)
            state.selections.followers.stop_tracking()
            push_view(context, "account")
        case VolumeStats(name=name):
            show_search_results(context, state.filters.get_rule_query(name))
        case Event():
            state.selections.events.open_current()
            push_view(context, "event")
        case Cascade():
            state.selections.cascades.open_current()
            push_view(context, "cascade")
        case None:
            _open_linked_item(context)


def _open_linked_item(context: ActionContext) -> None:
    """Open the current event's fastest cascade, or the current cascade's event."""
    view, selections = context.state.navigation.view, context.state.selections
    current_event, current_cascade = selections.events.current, selections.cascades.current
    for event, cascade in context.lookups.request_event_cascade_pairs():
        if view == "event" and current_event and current_event.id == event.id:
            if selections.cascades.open_item(cascade):
                push_view(context, "cascade")
            return
        if view == "cascade" and current_cascade and current_cascade.root == cascade.root:
            if selections.events.open_item(event):
                push_view(context, "event")
            return
