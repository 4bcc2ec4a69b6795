"""Tracks the sessions of one playback, and schedules their rendering on the shared thread."""

import asyncio
import gc
import logging
import time
from typing import Protocol

import asyncssh

from analytics.text.sanitizer import sanitize_text
from replay.lookups.accounts.model_worker import ModelWorker
from replay.playback.playback import Playback
from trendtop.allocators import release_free_memory
from trendtop.ssh.config import ServerConfig
from tui.app.remote import RemoteMonitorApp
from tui.app.screen import TICK_SECONDS
from tui.state.options import DisplayOptions

logger = logging.getLogger("trendtop")

TICK_SLEEP_RATIO = 0.5  # of a tick's CPU time; lookups and input run during the sleep
# From a departure to the collection that frees its monitor, which pauses all sessions briefly.
COLLECTION_DELAY_SECONDS = 15.0


class Session(Protocol):
    is_presenter: bool
    is_ready: bool  # `monitor` exists and is running
    last_input_time: float  # from `time.monotonic`
    monitor: RemoteMonitorApp
    task: asyncio.Task[None]

    async def process_tick(self) -> None: ...

    def close(self, disconnect_message: str = "") -> None: ...


class SessionManager:
    """Every input event, resize and tick is rendered under `render_lock`, in FIFO order.

    At most one tick, and one input event (with its repeats) per session, waits for the lock. Input
    thus waits for at most one tick, and overload slows the ticks rather than other sessions' input.
    """

    def __init__(
        self,
        playback: Playback,
        model_worker: ModelWorker,
        display: DisplayOptions,
        config: ServerConfig,
    ) -> None:
        self.playback, self.model_worker = playback, model_worker
        self.display, self.config = display, config
        self.connections: set[asyncssh.SSHServerConnection] = set()
        self.sessions: list[Session] = []
        self.render_lock = asyncio.Lock()
        self.startup_lock = asyncio.Lock()  # starting a monitor is too slow for `render_lock`
        self._collection_timer: asyncio.TimerHandle | None = None

    @property
    def presenter(self) -> Session | None:
        """The newest presenter session, since an older one may be a dead connection."""
        return next((s for s in reversed(self.sessions) if s.is_presenter and s.is_ready), None)

    def has_capacity(self, is_presenter: bool) -> bool:
        """Count presenters separately, so that viewers cannot lock them out."""
        session_count = sum(session.is_presenter == is_presenter for session in self.sessions)
        return session_count < self.config.max_viewers

    def remove_session(self, session: Session) -> None:
        """A monitor has reference cycles, and the server's full garbage collections are rare."""
        self.sessions.remove(session)
        if self._collection_timer and not self.sessions:
            self._collection_timer.cancel()  # so that the last sessions are closed by then
        if not (self._collection_timer and self.sessions):
            loop = asyncio.get_running_loop()
            self._collection_timer = loop.call_later(COLLECTION_DELAY_SECONDS, self._free_memory)

    def _free_memory(self) -> None:
        self._collection_timer = None
        if not self.sessions:
            self.model_worker.kill_process()
        gc.collect()
        release_free_memory()

    async def run_tick_loop(self) -> None:
        """Tick all sessions and log source errors, until the playback fails."""
        last_error = ""
        while not self.playback.error_message:
            if (status := self.playback.status) and status.error_message != last_error:
                last_error = status.error_message
                logger.warning("%s", sanitize_text(last_error) or "The source has recovered.")
            await asyncio.gather(self._tick_sessions(), asyncio.sleep(TICK_SECONDS))

    async def _tick_sessions(self) -> None:
        for session in list(self.sessions):
            start_time = time.thread_time()
            await session.process_tick()
            await asyncio.sleep(TICK_SLEEP_RATIO * (time.thread_time() - start_time))
