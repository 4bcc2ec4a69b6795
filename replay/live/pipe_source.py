"""Follows standard input or a FIFO, which may carry a finite recording or an endless stream."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from replay.core.import_statistics import ImportCounters
from replay.core.read_options import STDIN, format_input_path
from replay.live.file_tail import Chunk, FileTail
from replay.sources.decoding import SAMPLE_BYTES
from replay.sources.file_prefix import FilePrefix

RATE_WINDOW_SECONDS = 1.0
MIN_BACKLOG_BYTES_PER_SECOND = 8 << 20  # `cat`, `zcat` and a Kafka backlog are faster
MAX_SPOOL_BYTES = 16 << 20  # a larger spool is truncated once all of it has been read


def is_pipe(path: Path) -> bool:
    return path == STDIN or path.is_fifo()


class PipeSource:
    """A thread spools the pipe to an unlinked temporary file, so that its writer never blocks."""

    def __init__(self, path: Path) -> None:
        self._spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._spool_lock = threading.Lock()
        self._tail = FileTail(format_input_path(path), self._spool)
        self._eof = threading.Event()
        self._error: OSError | None = None
        self.is_fully_spooled = True  # the spool has never been truncated
        self.has_ended = False  # `read_new_data` has yielded everything up to EOF
        self.last_write_time = 0.0
        self.max_spool_bytes: float = MAX_SPOOL_BYTES
        source = os.dup(sys.stdin.fileno()) if path == STDIN else path
        threading.Thread(target=self._spool_input, args=(source,), daemon=True).start()

    @property
    def has_backlog(self) -> bool:
        return self._tail.has_backlog

    @property
    def has_closed(self) -> bool:
        return self._eof.is_set()

    def wait_for_backlog(self, timeout_seconds: float, *, require_data: bool) -> None:
        """Wait for EOF, a low data rate or the timeout. A document is always read to EOF."""
        size, deadline = 0, time.monotonic() + timeout_seconds
        while not self._eof.wait(RATE_WINDOW_SECONDS):
            previous_size, size, probe = size, self._get_spool_size(), self._tail.probe_head()
            is_slow = size - previous_size < MIN_BACKLOG_BYTES_PER_SECOND * RATE_WINDOW_SECONDS
            has_data = probe.line_count or len(probe.head) >= SAMPLE_BYTES // 2
            is_ready = (has_data or not require_data) and not probe.is_document
            if is_ready and (is_slow or time.monotonic() > deadline):
                return

    def wait_for_eof(self) -> FilePrefix:
        """Return the content of the spool."""
        self._eof.wait()
        if self._error:
            raise self._error
        return FilePrefix(self._spool, self._get_spool_size())

    def take_history(self) -> dict[str, FilePrefix]:
        self.last_write_time = time.time()
        size = self._tail.skip_history(is_finished=self.has_closed)
        return {self._tail.name: FilePrefix(self._spool, size)} if size else {}

    def restart_reading(self) -> None:
        self._tail.restart_reading()

    def read_new_data(self, counters: ImportCounters) -> Iterator[Chunk]:
        tail, had_closed = self._tail, self.has_closed
        with self._spool_lock:
            chunks = list(tail.read_block(counters))
            is_oversized = self._get_spool_size() == tail.offset > self.max_spool_bytes
            if is_oversized and tail.is_line_oriented:
                self._spool.truncate(self._spool.seek(0))
                tail.reset_offset()
                self.is_fully_spooled, self.max_spool_bytes = False, MAX_SPOOL_BYTES
        yield from chunks
        if had_closed and self._get_spool_size() == tail.offset:
            if self._error:
                raise self._error
            yield from tail.flush()
            self.has_ended = True

    def close(self) -> None:
        with self._spool_lock:
            self._spool.close()

    def _get_spool_size(self) -> int:
        return self._tail.get_stat().st_size

    def _spool_input(self, source: int | Path) -> None:
        try:
            with open(source, "rb", buffering=0) as pipe:  # noqa: PTH123
                while data := memoryview(pipe.read(1 << 20)):
                    with self._spool_lock:
                        while data and not self._spool.closed:
                            data = data[self._spool.write(data) :]
        except OSError as error:
            self._error = error
        finally:
            self._eof.set()
