"""The interfaces through which actions and controllers reach the screen and the app."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tui.presenters.lookups import LookupClient
from tui.state.monitor import MonitorState
from tui.state.navigation import ControllerInfo, ViewId


class Navigator(Protocol):
    def show_views(self, view_stack: Sequence[ViewId]) -> None:
        """Replace the view stack, and show its last view."""

    def focus_panel(self, name: str) -> None:
        """Do nothing if the current view has no focusable panel called `name`."""


class ViewController(Protocol):
    """Moves the cursor, selection and view until the user provides input."""

    info: ControllerInfo

    def start(self, state: MonitorState) -> None:
        """Take control, from any state."""

    def update_view(self, state: MonitorState, navigator: Navigator, wall_time: float) -> bool:
        """Called on each tick. Return whether anything other than the cursor changed."""


class ScreenControls(Navigator, Protocol):
    def move_in_panel(self, rows: int, pages: int) -> None: ...
    def cycle_focus(self, forward: bool) -> None: ...
    def resume_controller(self) -> None: ...
    def run_command(self, name: str) -> None: ...
    def redraw_panels(self) -> None: ...


class AppControls(Protocol):
    def copy_to_clipboard(self, text: str) -> None: ...
    def export_rows(self) -> None: ...
    def export_svg(self) -> None: ...
    def cycle_theme(self) -> None: ...
    def exit(self) -> None: ...


@dataclass(frozen=True)
class ActionContext:
    state: MonitorState
    lookups: LookupClient
    screen: ScreenControls
    app: AppControls

    def set_status_message(self, message: str) -> None:
        self.state.prompt.set_status_message(message)


type Action = Callable[[ActionContext], object]
