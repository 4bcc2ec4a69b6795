"""A child process that has a pipe to its parent and exits with it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

SHUTDOWN_TIMEOUT_SECONDS = 1.0  # between SIGTERM and SIGKILL, to remove a partial import


class WorkerProcess[Argument]:
    """Runs `target(argument, connection)` in a spawned process, starting at once.

    `self.connection` is the parent's end of the pipe; it raises `EOFError` or `OSError` once the
    child has exited. `niceness` is added to that of the parent. The child's output is discarded.
    """

    def __init__(
        self, target: Callable[[Argument, Connection], None], argument: Argument, *, niceness: int
    ) -> None:
        context = multiprocessing.get_context("spawn")  # a forked child hangs once polars has run
        self.connection, child_connection = context.Pipe()
        self.process = context.Process(
            target=_run_child, args=(target, argument, child_connection), daemon=True
        )
        with child_connection:
            self.process.start()
        if pid := self.process.pid:
            os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + niceness)

    def stop(self, timeout_seconds: float = SHUTDOWN_TIMEOUT_SECONDS) -> None:
        """Send SIGTERM, then SIGKILL after `timeout_seconds`, and wait for the exit. Idempotent.

        `connection` stays open, because another thread may be reading it.
        """
        self.process.terminate()
        self.process.join(timeout_seconds)
        self.process.kill()
        self.process.join()


def _run_child[Argument](
    target: Callable[[Argument, Connection], None], argument: Argument, connection: Connection
) -> None:
    with Path(os.devnull).open("w") as null_device:
        os.dup2(null_device.fileno(), sys.stdout.fileno())
        os.dup2(null_device.fileno(), sys.stderr.fileno())
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    multiprocessing.current_process().daemon = False  # lets it start workers, which exit with it
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(ConnectionError):
        target(argument, connection)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(SHUTDOWN_TIMEOUT_SECONDS)
        os._exit(1)
