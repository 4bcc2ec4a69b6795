"""The current view and focus, and whether the user or a controller sets them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

type ViewId = Literal[
    "overview", "events", "cascades", "volume", "accuracy", "history", "participants", "posts",
    "commands", "recording", "help", "event", "cascade", "account",
]  # fmt: skip

HOME_VIEW: Final = "overview"
FILTERABLE_VIEWS = {HOME_VIEW, "events", "cascades", "accuracy", "history"}


class NavigationState:
    def __init__(self) -> None:
        self.view_stack: tuple[ViewId, ...] = (HOME_VIEW,)
        self.focused_panel: str | None = None  # its name in `tui.app.views`
        self.participants_of: Literal["event", "cascade"] = "event"
        self.account = ""  # shown by the account view

    @property
    def view(self) -> ViewId:
        return self.view_stack[-1]

    def set_view_stack(self, view_stack: Sequence[ViewId]) -> None:
        self.view_stack = tuple(view_stack)

    def set_focus(self, panel_name: str | None) -> None:
        self.focused_panel = panel_name

    def set_participants_of(self, kind: Literal["event", "cascade"]) -> None:
        self.participants_of = kind

    def set_account(self, account: str) -> None:
        self.account = account


@dataclass(frozen=True)
class ControllerInfo:
    label: str  # in the header while the controller is active
    resume_hint: str
    idle_timeout_seconds: float = math.inf  # it resumes after this long without user input


class ControlState:
    """A controller (the tour or a presenter) is active until the user provides input."""

    def __init__(self) -> None:
        self.controller: ControllerInfo | None = None
        self._last_input_time: float | None = None  # None if there was none since it resumed

    @property
    def active_controller(self) -> ControllerInfo | None:
        return self.controller if self._last_input_time is None else None

    def set_controller(self, controller: ControllerInfo | None) -> None:
        self.controller = controller

    def record_input(self, wall_time: float) -> None:
        self._last_input_time = wall_time

    def resume_controller(self) -> None:
        self._last_input_time = None

    def has_idle_timed_out(self, wall_time: float) -> bool:
        if self.controller is None or self._last_input_time is None:
            return False
        return wall_time - self._last_input_time > self.controller.idle_timeout_seconds
