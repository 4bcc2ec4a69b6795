"""Presenters for the cascade list and the selected cascade."""

from analytics.text.sanitizer import sanitize_text
from tui.presenters.context import PresenterContext, build_rows, format_list_status
from tui.state.monitor import MonitorState
from tui.view_models import CascadeDetails, CascadeList, CascadeTreeContent, PanelModel

LIST_TITLE = "Cascades: posts that are spreading"


def present_cascade_list(context: PresenterContext) -> PanelModel[CascadeList]:
    snapshot, selection = context.state.playback.snapshot, context.state.selections.cascades
    subtitle = format_list_status(context, selection)
    if snapshot is None or (rows := build_rows(context, selection, lambda item: item)) is None:
        return PanelModel(LIST_TITLE, None, _explain_empty_list(context.state), subtitle)
    if snapshot.age_seconds:
        subtitle = f"as of {rows.times.format_short(snapshot.snapshot.time)}"
    content = CascadeList(
        rows, not snapshot.age_seconds, context.lookups.request_coordination_marks()
    )
    return PanelModel(LIST_TITLE, content, subtitle=subtitle)


def _explain_empty_list(state: MonitorState) -> str:
    snapshot, recording = state.playback.snapshot, state.playback.source.recording
    if snapshot is None or recording is None:
        return ""
    if snapshot.cascades:
        return "No cascade matches the filter." if state.filters.filter_text else "All are muted."
    summary = recording.store.summary
    if not summary.reposts and {"reply_to", "repost_of", "quote_of"}.isdisjoint(summary.fields):
        return "No cascades: this recording has no reposts, and names no post's parent."
    return "No post is spreading now."


def present_cascade_details(
    context: PresenterContext, *, include_tree: bool = True
) -> PanelModel[CascadeDetails]:
    playback, cascades = context.state.playback, context.state.selections.cascades
    if playback.snapshot is None:
        return PanelModel("Cascade")
    if (cascade := cascades.current) is None:
        placeholder = "Not spreading at this time." if cascades.is_open else "No cascade to show."
        return PanelModel("Cascade", placeholder=placeholder)
    pairs = context.lookups.request_event_cascade_pairs()
    details = CascadeDetails(
        cascade,
        playback.times,
        last_listed=cascades.timestamp if cascades.index is None else None,
        age_seconds=cascades.timestamp - cascade.started.timestamp(),
        is_rate_current=not playback.snapshot.age_seconds,
        event=next((event for event, other in pairs if other.root == cascade.root), None),
        tree=context.lookups.request_cascade_tree() if include_tree else None,
        coordination=context.lookups.request_coordination_marks().get_reason(cascade),
    )
    title = f"Cascade from @{sanitize_text(cascade.author)}" if cascade.author else "Cascade"
    return PanelModel(title, details)


def present_cascade_summary(context: PresenterContext) -> PanelModel[CascadeDetails]:
    return present_cascade_details(context, include_tree=False)


def present_cascade_tree(context: PresenterContext) -> PanelModel[CascadeTreeContent]:
    title = "Tree, largest branch first"
    if context.state.selections.cascades.current is None:
        return PanelModel(title)
    if (tree := context.lookups.request_cascade_tree()) is None:
        return PanelModel(title, placeholder=context.lookups.get_pending_message("see the tree"))
    return PanelModel(title, CascadeTreeContent(tree, context.state.playback.times))
