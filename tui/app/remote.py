"""A monitor for a remote terminal, one of many in the server process. It accesses no files."""

import asyncio
import io
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

from rich.console import Console
from textual import events
from textual.driver import Driver
from textual.geometry import Size
from textual.message import Message

from replay.lookups.accounts.model_worker import ModelWorker
from replay.playback.playback import Playback
from tui.actions.presenter_follower import PresenterFollower
from tui.app.monitor import MonitorApp
from tui.state.options import DisplayOptions
from tui.state.preferences import Preferences

# Alternate screen, mouse reporting and bracketed paste; then cursor visibility and line wrapping.
_ENTER_APPLICATION_MODE = "\x1b[?1049h\x1b[?1000h\x1b[?1006h\x1b[?2004h" + "\x1b[?25l\x1b[?7l"
_EXIT_APPLICATION_MODE = "\x1b[?25h\x1b[?7h" + "\x1b[?2004l\x1b[?1006l\x1b[?1000l\x1b[?1049l"


class RemoteMonitorApp(MonitorApp):
    """Has no timer, so that its owner can schedule rendering fairly among sessions.

    Its methods enqueue their work, so an exception ends only this monitor.
    """

    HAS_TIMER = False

    def __init__(
        self,
        playback: Playback,
        model_worker: ModelWorker,
        options: DisplayOptions,
        environment: Mapping[str, str],
        write: Callable[[str], object],
    ) -> None:
        """`environment` is the remote terminal's, and `write` sends text to it."""
        preferences = Preferences(ascii=not _supports_unicode(environment))
        super().__init__(playback, model_worker, replace(options, is_guest=True), preferences)
        self.driver_class, self.write = ChannelDriver, write
        self.presenter: MonitorApp | None = None
        # Rich caches a style's escape codes, and sessions share styles, so all must use one color
        # depth. The themes need at most 256 colors, and the 16-color theme renders the same.
        self.console = Console(file=io.StringIO(), force_terminal=True, color_system="256")
        color_system = Console(force_terminal=True, _environ=environment).color_system
        self.configure_terminal(environment, color_system)

    @property
    def is_following(self) -> bool:
        return self.presenter is not None and self.state.control.active_controller is not None

    def post_terminal_event(self, event: Message) -> None:
        event.set_sender(self)
        self.post_message(event)

    def post_resize(self, size: Size) -> None:
        self.post_terminal_event(events.Resize(size, size))

    def post_tick(self) -> None:
        self.monitor_screen.call_later(self.monitor_screen.run_tick)

    def set_presenter(self, presenter: MonitorApp | None) -> None:
        """Follow `presenter`. With None, return to the tour if there is one."""
        self.presenter = presenter
        if presenter is None:
            self.state.prompt.set_status_message("The presenter has left.")
        controller = PresenterFollower(presenter.state) if presenter else self._tour
        self.monitor_screen.call_later(self.monitor_screen.set_controller, controller)

    def wait_for_render(self) -> asyncio.Future[None]:
        """Resolves when all posted work has been rendered, and never if the app exits first."""
        future, screen = asyncio.get_running_loop().create_future(), self.monitor_screen
        # The callback passes through the app's queue and then the screen's.
        self.call_later(screen.call_later, screen.call_after_refresh, future.set_result, None)
        return future

    def _show_warning(self, message: str) -> None:
        """Use the status bar, since key repeat would create many toasts to lay out."""
        self.state.prompt.set_status_message(message)

    def _handle_exception(self, error: Exception) -> None:
        """Log plainly: Textual's highlighted traceback would block every session."""
        logging.getLogger("trendtop").error("A viewer's monitor failed.", exc_info=error)
        self.state.set_fatal_error(repr(error))
        self.panic()


class ChannelDriver(Driver):
    """Unlike Textual's own drivers, it uses no threads or signals."""

    def write(self, data: str) -> None:
        cast(RemoteMonitorApp, self._app).write(data)

    def start_application_mode(self) -> None:
        self.write(_ENTER_APPLICATION_MODE)

    def disable_input(self) -> None:
        pass

    def stop_application_mode(self) -> None:
        self.write(_EXIT_APPLICATION_MODE)


def _supports_unicode(environment: Mapping[str, str]) -> bool:
    """Assume UTF-8 if the client sends no locale."""
    locales = (environment.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG"))
    return "utf" in next(filter(None, locales), "utf-8").lower()
