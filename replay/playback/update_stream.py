"""One stream of snapshot updates, for both complete recordings and live sources."""

import io
import math
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

from analytics.core.times import HOUR
from replay.core.errors import InputError
from replay.core.read_options import STDIN
from replay.engine.config import ReplayConfig
from replay.engine.updates import LiveStatus, Update
from replay.live.pipe_source import PipeSource, is_pipe
from replay.playback.warm_up import iter_blocks_after_warm_up
from replay.store import cache
from replay.store.loader import translate_os_errors, validate_read_options
lazy from replay.live.file_source import FileSource
lazy from replay.live.ingest_loop import LiveIngestLoop
lazy from replay.live.recording.background import BackgroundRecorder
lazy from replay.store.importer import ProgressCallback

# After these timeouts, with --follow and without, even a fast pipe is treated as live.
FOLLOW_BACKLOG_TIMEOUT_SECONDS, STDIN_BACKLOG_TIMEOUT_SECONDS = 5, 60
MAX_LIVE_SPOOL_BYTES = 2 << 30  # of a real-time pipe, kept for a replay in case it reaches EOF


class UpdateStream(ExitStack):
    """The stores in its updates stay valid until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        # Takes the completed fraction of a recording's warm-up, which follows the first update.
        self.on_warm_up: Callable[[float], None] = lambda fraction: None

    def iter_updates(self, config: ReplayConfig, on_progress: ProgressCallback) -> Iterator[Update]:
        if config.follow:
            paths = filter(is_pipe, config.paths)
            pipes = [self.enter_context(closing(PipeSource(path))) for path in paths]
            is_only_input = len(config.paths) == 1
            for pipe in pipes:
                pipe.wait_for_backlog(FOLLOW_BACKLOG_TIMEOUT_SECONDS, require_data=is_only_input)
            yield from self._follow_sources(config, pipes, on_progress)
        else:
            yield Update(store := config.open_store(on_progress))
            blocks = iter_blocks_after_warm_up(store, config, self.on_warm_up)
            for block in self.enter_context(closing(blocks)):
                yield Update(store, block, only_after_deletion=config.only_after_deletion)

    def iter_interactive_updates(
        self, config: ReplayConfig, on_progress: ProgressCallback
    ) -> Iterator[Update | None]:
        """Like `iter_updates`, but follow piped standard input, since it may never end.

        If it reaches EOF, it may have been unsorted: yield None, and replay it from the start.
        """
        config = replace(config, prefer_whole_analysis=True)
        if config.follow or config.end_timestamp or STDIN not in config.paths or _is_stdin_file():
            yield from self.iter_updates(config, on_progress)
            return
        pipe = self.enter_context(closing(PipeSource(STDIN)))
        pipe.max_spool_bytes = math.inf
        pipe.wait_for_backlog(STDIN_BACKLOG_TIMEOUT_SECONDS, require_data=len(config.paths) == 1)
        if not pipe.has_closed and not any(map(is_pipe, set(config.paths) - {STDIN})):
            yield from self._follow_until_eof(config, pipe, on_progress)
            if not pipe.is_fully_spooled:
                return
            with translate_os_errors():
                pipe.wait_for_eof()
            yield None
        with translate_os_errors():
            sys.stdin = io.TextIOWrapper(self.enter_context(pipe.wait_for_eof().open("rb")))
        yield from self.iter_updates(config, on_progress)

    def _follow_until_eof(
        self, config: ReplayConfig, pipe: PipeSource, on_progress: ProgressCallback
    ) -> Iterator[Update]:
        try:
            for update in self._follow_sources(config, [pipe], on_progress):
                if pipe.has_closed and pipe.is_fully_spooled:
                    return
                live_timestamp = update.status and update.status.live_timestamp
                if live_timestamp and abs(live_timestamp - time.time()) < HOUR:
                    pipe.max_spool_bytes = min(pipe.max_spool_bytes, MAX_LIVE_SPOOL_BYTES)
                yield update
        except InputError as error:  # later input may resolve it, such as an ambiguous date order
            if not pipe.is_fully_spooled:
                raise
            yield Update(None, status=LiveStatus(error_message=str(error)))

    def _follow_sources(
        self, config: ReplayConfig, pipes: list[PipeSource], on_progress: ProgressCallback
    ) -> Iterator[Update]:
        validate_read_options(config.read_options)
        with translate_os_errors():
            lease = cache.create_live_directory()
            self.callback(shutil.rmtree, lease.directory, ignore_errors=True)
            recorder = None
            if config.recorder_config:
                recorder = self.enter_context(BackgroundRecorder(config.recorder_config))
            paths = [path for path in dict.fromkeys(config.paths) if not is_pipe(path)]
            files = [self.enter_context(closing(FileSource(paths)))] if paths else []
            for update in LiveIngestLoop(config, [*files, *pipes], lease).iter_updates(on_progress):
                if recorder and recorder.error_message and update.status:
                    status = replace(update.status, error_message=recorder.error_message)
                    update = replace(update, status=status)
                yield update


def _is_stdin_file() -> bool:
    return stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)
