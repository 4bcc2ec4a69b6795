import os
import signal
import threading

import pytest

from replay.core.worker_process import WorkerProcess


def send_niceness(label, connection):
    connection.recv()
    connection.send((label, os.nice(0)))


def ignore_sigterm(_, connection):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    connection.send("ready")
    threading.Event().wait()


def test_worker_exchanges_messages_at_lower_priority():
    worker = WorkerProcess(send_niceness, "label", niceness=3)
    with worker.connection as connection:
        connection.send("request")
        assert connection.recv() == ("label", min(os.nice(0) + 3, 19))
        with pytest.raises(EOFError):
            connection.recv()
    worker.stop()


def test_stop_kills_worker_that_ignores_sigterm():
    worker = WorkerProcess(ignore_sigterm, None, niceness=0)
    with worker.connection as connection:
        assert connection.recv() == "ready"
        worker.stop(timeout_seconds=0.05)
    assert worker.process.exitcode == -signal.SIGKILL
