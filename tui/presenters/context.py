"""The argument of every presenter, and the parts that all list presenters share."""

from collections.abc import Callable
from dataclasses import dataclass

from tui.presenters.lookups import LookupClient
from tui.state.monitor import MonitorState
from tui.state.selections import Selection
from tui.view_models import PanelModel, Rows


@dataclass(frozen=True)
class PresenterContext:
    """A presenter is called only while its panel is visible, with that panel's content size."""

    state: MonitorState
    lookups: LookupClient
    width: int
    height: int


def build_rows[Item, Row](
    context: PresenterContext, selection: Selection[Item], to_row: Callable[[Item], Row]
) -> Rows[Row] | None:
    """Return None if the list is empty."""
    if not selection.items:
        return None
    return Rows(
        list(map(to_row, selection.items)),
        context.state.playback.times,
        selection.timestamp,
        selection.index or 0,
        list(map(selection.is_pinned, selection.items)),
        context.state.playback.seen_timestamp,
    )


def format_list_status[Item](context: PresenterContext, selection: Selection[Item]) -> str:
    """Return the subtitle of a list: its freeze time and sort order."""
    playback, count, parts = context.state.playback, len(selection.items), []
    if count and (frozen := playback.frozen_snapshot) and frozen.timestamp == selection.timestamp:
        parts.append(f"held at {playback.times.to_local(selection.timestamp):%H:%M}")
    if selection.sort_order:
        parts.append(selection.sort_order)
    return ", ".join(parts)


def present_list[Item, Row](
    context: PresenterContext,
    title: str,
    selection: Selection[Item],
    to_row: Callable[[Item], Row],
    placeholder: str,
) -> PanelModel[Rows[Row]]:
    rows = build_rows(context, selection, to_row)
    return PanelModel(title, rows, placeholder, format_list_status(context, selection))
