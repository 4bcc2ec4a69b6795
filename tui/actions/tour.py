"""A controller for unattended displays: it loops the replay and cycles through the views."""

import math
import time
from collections.abc import Sequence
from itertools import cycle

from analytics.api.snapshot import Event
from analytics.core.times import MINUTE
from tui.actions.context import Navigator
from tui.state.monitor import MonitorState
from tui.state.navigation import HOME_VIEW, ControllerInfo, ViewId

TOUR_VIEWS: Sequence[ViewId] = HOME_VIEW, "event", HOME_VIEW, "cascade", HOME_VIEW, "volume"
VIEW_SECONDS = 8.0  # wall time per view
SELECTION_SECONDS = 3.0  # minimum wall time between selection changes
CANDIDATE_COUNT = 3  # only the top-ranked events are selected


def select_breaking_event(events: Sequence[Event]) -> Event | None:
    """Return the newest top-ranked event that is still growing, or else the first event."""
    rising = [event for event in events[:CANDIDATE_COUNT] if event.phase in ("emerging", "growing")]
    return max(rising, key=lambda event: event.started, default=next(iter(events), None))


class Tour:
    info = ControllerInfo("tour", "tour", idle_timeout_seconds=MINUTE)

    def __init__(self, speed: float | None, start_time: int | None) -> None:
        self._speed = speed
        self._start_timestamp = -math.inf if start_time is None else start_time
        self._views = cycle(TOUR_VIEWS)
        self._view_time = self._selection_time = -math.inf  # wall times of the last changes
        self._end_time: float | None = None

    def start(self, state: MonitorState) -> None:
        state.playback.reset_playback(self._speed)
        state.advance_time(time.monotonic())
        state.filters.set_filter("")
        state.selections.events.reset_sort_order()
        self._views = cycle(TOUR_VIEWS)
        self._view_time = self._selection_time = -math.inf

    def update_view(self, state: MonitorState, navigator: Navigator, wall_time: float) -> bool:
        self._restart_if_ended(state, wall_time)
        if wall_time - self._selection_time >= SELECTION_SECONDS and _update_selection(state):
            self._selection_time = wall_time
        elif wall_time - self._view_time >= VIEW_SECONDS:
            self._view_time = wall_time
            _show_view(state, navigator, next(self._views))
        else:
            return False
        return True

    def _restart_if_ended(self, state: MonitorState, wall_time: float) -> None:
        """Wait `SELECTION_SECONDS` first: a short recording has events only at its end."""
        if not state.playback.cursor.has_ended:
            self._end_time = None
        elif self._end_time is None:
            self._end_time = wall_time
        elif wall_time - self._end_time >= SELECTION_SECONDS:
            state.playback.cursor.seek_to(self._start_timestamp)
            self.start(state)


def _update_selection(state: MonitorState) -> bool:
    """Select the breaking event, unless an event is open. Return whether that is a change."""
    events = state.selections.events
    event, current = select_breaking_event(events.items), events.current
    if state.navigation.view == "event" or not event or (current and current.id == event.id):
        return False
    events.track_id(event.id)
    return True


def _show_view(state: MonitorState, navigator: Navigator, view: ViewId) -> None:
    state.selections.cascades.stop_tracking()
    if view in ("event", "cascade"):
        selection = state.selections.events if view == "event" else state.selections.cascades
        if selection.items:
            selection.open_current()
        else:
            view = HOME_VIEW
    navigator.show_views([HOME_VIEW] if view == HOME_VIEW else [HOME_VIEW, view])
    navigator.focus_panel("events")
