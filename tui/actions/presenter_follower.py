"""A controller that mirrors another user's state, in the follower's own window size."""

from tui.actions.context import Navigator
from tui.state.monitor import MonitorState
from tui.state.navigation import ControllerInfo


class PresenterFollower:
    info = ControllerInfo("following", "follow presenter")

    def __init__(self, presenter_state: MonitorState) -> None:
        self._source = presenter_state
        self._copied_revision: int | None = None

    def start(self, state: MonitorState) -> None:
        self._copied_revision = None

    def update_view(self, state: MonitorState, navigator: Navigator, wall_time: float) -> bool:
        source, navigation = self._source, self._source.navigation
        state.playback.copy_from(source.playback)
        if self._copied_revision == source.revision:
            return False
        self._copied_revision = source.revision
        state.filters.copy_from(source.filters)
        state.selections.copy_from(source.selections)
        state.navigation.set_participants_of(navigation.participants_of)
        state.navigation.set_account(navigation.account)
        if state.navigation.view_stack != navigation.view_stack:
            navigator.show_views(navigation.view_stack)
        if navigation.focused_panel:
            navigator.focus_panel(navigation.focused_panel)
        return True
