"""One client's session: an SSH channel that runs a monitor and nothing else."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import override

import asyncssh
from textual.geometry import Size
from textual.message import Message

from trendtop.ssh.config import MAX_BUFFERED_CHARACTERS, MAX_TERMINAL_SIZE
from trendtop.ssh.input_parser import InputParser
from trendtop.ssh.session_manager import SessionManager
from tui.app.remote import RemoteMonitorApp
from tui.app.screen import TICK_SECONDS

logger = logging.getLogger("trendtop")

RENDER_TIMEOUT_SECONDS = 2.0  # so that a hung monitor does not block the other sessions
CLOSE_TIMEOUT_SECONDS = 5.0  # for the final output to reach the client
FAILURE_MESSAGE = "The monitor failed. See the server log for the cause."


class ViewerSession(asyncssh.SSHServerSession[str]):
    """asyncssh rejects exec and subsystem requests, since this class has no handler for them."""

    monitor: RemoteMonitorApp
    task: asyncio.Task[None]

    def __init__(
        self, manager: SessionManager, connection: asyncssh.SSHServerConnection, is_presenter: bool
    ) -> None:
        self.is_presenter, self.is_ready = is_presenter, False
        self.last_input_time = time.monotonic()
        self._manager, self._connection = manager, connection
        address = connection.get_extra_info("peername")[0]
        self._log_name = f"{'The presenter' if is_presenter else 'A viewer'} at {address}"
        self._input_parser = InputParser()
        self._resized, self._writable, self._closing = (asyncio.Event() for _ in range(3))
        self._writable.set()
        self._disconnect_message = ""

    @override
    def connection_made(self, chan: asyncssh.SSHServerChannel[str]) -> None:
        self._channel = chan

    @override
    def shell_requested(self) -> bool:
        return True

    @override
    def session_started(self) -> None:
        if self._channel.get_terminal_type() is None:
            self._close_channel("The monitor needs a terminal. Try ssh -t.")
        elif not self._manager.has_capacity(self.is_presenter):
            self._close_channel("The server has reached its viewer limit. Try again later.")
        else:
            self._manager.sessions.append(self)
            self.task = asyncio.create_task(self._run_session())

    @override
    def data_received(self, data: str, datatype: int | None) -> None:
        if self._input_parser.buffered_count + len(data) > MAX_BUFFERED_CHARACTERS:
            self.close("Disconnected for sending too much input.")
        else:
            self._input_parser.feed_text(data)

    @override
    def eof_received(self) -> bool:
        return True  # stay open: a client without input can still display a tour

    @override
    def terminal_size_changed(self, width: int, height: int, pixwidth: int, pixheight: int) -> None:
        self._resized.set()

    @override
    def pause_writing(self) -> None:
        self._writable.clear()

    @override
    def resume_writing(self) -> None:
        self._writable.set()

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def close(self, disconnect_message: str = "") -> None:
        """Start shutting down. The client gets the first non-empty `disconnect_message`."""
        self._disconnect_message = self._disconnect_message or disconnect_message
        self._closing.set()

    async def process_tick(self) -> None:
        if not self.is_ready:
            return
        last_input_time, presenter = self.last_input_time, self._manager.presenter
        if presenter and self.monitor.is_following:
            last_input_time = max(last_input_time, presenter.last_input_time)
        if time.monotonic() - last_input_time > self._manager.config.idle_timeout_seconds:
            self.close("Disconnected for being idle.")
        elif self._writable.is_set():
            await self._render_update(self._tick_monitor)

    def _tick_monitor(self) -> None:
        presenter = None if self.is_presenter else self._manager.presenter
        presenter_monitor = presenter.monitor if presenter else None
        if presenter_monitor is not self.monitor.presenter:
            if presenter is None:
                self.last_input_time = time.monotonic()
            self.monitor.set_presenter(presenter_monitor)
        self.monitor.post_tick()

    async def _run_session(self) -> None:
        logger.info("%s has joined.", self._log_name)
        try:
            await self._run_monitor()
        except Exception:
            logger.exception("A viewer's session failed.")
            self.close(FAILURE_MESSAGE)
        finally:
            self._manager.remove_session(self)
            logger.info("%s has left. %s", self._log_name, self._disconnect_message)
            self._close_channel(self._disconnect_message)

    async def _run_monitor(self) -> None:
        manager, channel = self._manager, self._channel
        environment = {**channel.get_environment(), "TERM": channel.get_terminal_type() or ""}
        async with manager.startup_lock:
            if self._closing.is_set():
                return
            display = manager.display
            if self.is_presenter:
                display = replace(display, name=f"presenting {display.name}", tour=False)
            self.monitor = monitor = RemoteMonitorApp(
                manager.playback, manager.model_worker, display, environment, self._write_output
            )
            self._monitor_task = asyncio.create_task(monitor.run_async(size=self._terminal_size))
            self._monitor_task.add_done_callback(lambda _: self.close())
            await self._wait_for_render()
        tasks = [asyncio.create_task(run()) for run in (self._forward_input, self._forward_resizes)]
        for task in tasks:
            task.add_done_callback(lambda _: self.close())
        self.is_ready = True
        await self._closing.wait()
        self.is_ready = False
        monitor.exit()
        for task in tasks:
            task.cancel()
        await self._monitor_task
        for task in tasks:
            with suppress(asyncio.CancelledError):
                await task  # propagates its exception, if any
        if monitor.state.error_message:
            logger.warning("%s had a failure: %s", self._log_name, monitor.state.error_message)
            self.close(FAILURE_MESSAGE)

    async def _forward_input(self) -> None:
        while event := await self._input_parser.read_event():
            self.last_input_time = time.monotonic()
            await self._writable.wait()
            repeats = self._input_parser.read_repeats(event)
            await self._render_update(partial(self._post_events, event, *repeats))

    def _post_events(self, *events: Message) -> None:
        for event in events:
            self.monitor.post_terminal_event(event)

    async def _forward_resizes(self) -> None:
        while await self._resized.wait() and await self._writable.wait():
            self._resized.clear()
            await self._render_update(lambda: self.monitor.post_resize(self._terminal_size))
            await asyncio.sleep(TICK_SECONDS)  # throttle: dragging a window sends many resizes

    async def _render_update(self, update: Callable[[], object]) -> None:
        async with self._manager.render_lock:
            update()
            await self._wait_for_render()

    async def _wait_for_render(self) -> None:
        futures = self.monitor.wait_for_render(), self._monitor_task
        await asyncio.wait(
            futures, timeout=RENDER_TIMEOUT_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )

    @property
    def _terminal_size(self) -> Size:
        width, height, *_ = self._channel.get_terminal_size()
        max_width, max_height = MAX_TERMINAL_SIZE
        return Size(min(width or 80, max_width), min(height or 24, max_height))

    def _write_output(self, text: str) -> None:
        with suppress(BrokenPipeError):
            self._channel.write(text)

    def _close_channel(self, message: str) -> None:
        self._write_output(message and f"trendtop: {message}\r\n")
        self._channel.exit(1 if message else 0)
        asyncio.get_running_loop().call_later(CLOSE_TIMEOUT_SECONDS, self._connection.abort)
