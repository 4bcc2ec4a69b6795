"""Runs `run_monitor` in a subprocess on a pseudo-terminal."""

import os
import pty
import random
import select
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.jetstream_server import encode_lines, make_commit_stream
from tests.support.tui_recording import START, make_tweet, write_jsonl

SCRIPT = """
import math, pathlib, sys
from replay.core.errors import InputError
from replay.engine.config import ReplayConfig
from trendtop.cli.local_monitor import run_monitor
from tui.state.options import DisplayOptions
from tui.state.preferences import Preferences
try:
    config = ReplayConfig((pathlib.Path(sys.argv[1]),))
    run_monitor(config, Preferences(), DisplayOptions("test", math.inf))
except InputError as error:
    sys.exit(f"input error: {error}")
"""
EXIT_ALTERNATE_SCREEN = "\x1b[?1049l"


class MonitorProcess:
    def __init__(self, directory, path, stdin=None):
        self.temporary_directory = directory / "temporary"
        self.temporary_directory.mkdir()
        self.pty_descriptor, child_descriptor = pty.openpty()
        self.output = b""
        variables = {"XDG_CACHE_HOME": str(directory), "TMPDIR": str(self.temporary_directory)}
        # Every descendant inherits the stdout pipe, so it closes only when the last one exits.
        self.process = subprocess.Popen(
            [sys.executable, "-c", SCRIPT, str(path)],
            stdin=stdin or child_descriptor,
            stdout=subprocess.PIPE,
            stderr=child_descriptor,
            cwd=Path(__file__).parents[3],
            env=os.environ | variables,
            start_new_session=True,
        )
        os.close(child_descriptor)

    def send_keys(self, keys):
        os.write(self.pty_descriptor, keys)

    def wait_for_text(self, expected):
        while expected.encode() not in self.output:
            assert select.select([self.pty_descriptor], [], [], 60)[0], f"{expected!r} not shown"
            self.output += os.read(self.pty_descriptor, 1 << 16)
        return self.output.decode(errors="replace")

    def assert_clean_exit(self):
        """Assert that no process or temporary file remains."""
        self.process.communicate(timeout=60)
        assert not any(self.temporary_directory.iterdir())


@pytest.fixture
def start_monitor(tmp_path):
    monitors = []
    yield lambda *args: monitors.append(MonitorProcess(tmp_path, *args)) or monitors[-1]
    for monitor in monitors:
        monitor.process.kill()
        monitor.process.communicate()


@pytest.fixture
def recording(tmp_path):
    posts = [make_tweet(START + minute * 60, "diarist", "entry") for minute in range(5)]
    return write_jsonl(tmp_path / "posts.jsonl", posts)


def test_keyboard_works_when_posts_come_from_stdin(start_monitor, recording):
    with recording.open() as posts:
        monitor = start_monitor("-", posts)
    monitor.wait_for_text("ended")
    monitor.send_keys(b"q")
    monitor.wait_for_text(EXIT_ALTERNATE_SCREEN)
    monitor.assert_clean_exit()
    assert monitor.process.returncode == 0


def test_keys_in_one_write_are_processed_in_order(start_monitor, recording):
    monitor = start_monitor(recording)
    monitor.wait_for_text("ended")
    monitor.send_keys(b"3i0/quake\r")
    monitor.wait_for_text("showing “quake”")


def test_missing_file_is_reported_after_terminal_is_restored(start_monitor, tmp_path):
    output = start_monitor(tmp_path / "absent.csv").wait_for_text("absent.csv")
    assert output.index(EXIT_ALTERNATE_SCREEN) < output.index("input error: ")
    assert "Traceback" not in output


def test_ctrl_c_restores_terminal(start_monitor, recording):
    monitor = start_monitor(recording)
    monitor.wait_for_text("ended")
    monitor.send_keys(b"\x03")
    monitor.wait_for_text(EXIT_ALTERNATE_SCREEN)
    monitor.assert_clean_exit()


def test_sighup_restores_terminal(start_monitor, recording):
    monitor = start_monitor(recording)
    monitor.wait_for_text("ended")
    monitor.process.send_signal(signal.SIGHUP)
    monitor.wait_for_text(EXIT_ALTERNATE_SCREEN)
    monitor.assert_clean_exit()


def test_killed_worker_is_reported_after_terminal_is_restored(start_monitor):
    reader, writer = os.pipe()
    monitor = start_monitor("-", reader)
    monitor.wait_for_text("Events")
    children = psutil.Process(monitor.process.pid).children()
    [worker] = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
    worker.kill()
    output = monitor.wait_for_text("memory")
    assert output.index(EXIT_ALTERNATE_SCREEN) < output.index("input error: the analysis")
    assert "Traceback" not in output
    os.close(writer)


@pytest.mark.parametrize("cause", ["hangup", signal.SIGKILL])
def test_termination_during_import_leaves_no_process_or_file(start_monitor, cause):
    reader, writer = os.pipe()
    monitor = start_monitor("-", reader)
    monitor.wait_for_text("Reading the recording")
    os.write(writer, b"\n" * 2**20)  # exceeds the pipe buffer, so it blocks until reading starts
    if cause == "hangup":
        os.close(monitor.pty_descriptor)
    else:
        monitor.process.send_signal(cause)
    monitor.assert_clean_exit()
    os.close(writer)


def test_ambiguous_date_order_in_pipe_is_resolved_by_later_rows(start_monitor):
    reader, writer = os.pipe()
    monitor = start_monitor("-", reader)
    with os.fdopen(writer, "wb", buffering=0) as pipe:
        pipe.write(b"time,text\n01/03/2024 12:00,hello\n")
        monitor.wait_for_text("the date")
        pipe.write(b"13/03/2024 12:00,again\n")
    monitor.wait_for_text("Mar 2024")


def test_pipe_is_live_until_eof_and_then_a_complete_recording(start_monitor):
    commits = make_commit_stream()
    reader, writer = os.pipe()
    monitor = start_monitor("-", reader)
    with os.fdopen(writer, "wb") as pipe:
        pipe.write(encode_lines(commits[:100]))
        pipe.flush()
        monitor.wait_for_text("live")
        monitor.send_keys(b"i")
        monitor.wait_for_text("left out")
        pipe.write(encode_lines(random.Random(0).sample(commits[100:], len(commits) - 100)))
    monitor.send_keys(b"G")
    monitor.wait_for_text("ended")
    monitor.wait_for_text(f"{len(commits) - 1}, of which")
    monitor.send_keys(b"q")
    monitor.wait_for_text(EXIT_ALTERNATE_SCREEN)
    monitor.assert_clean_exit()
