"""A terminated command prints no traceback and leaves no temporary files."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import samples

ANALYZE = [sys.executable, "-m", "trendtop", "analyze", samples.RECORDING]


@pytest.fixture
def start_analyze(tmp_path):
    directories = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}

    def start_process(output=subprocess.PIPE):
        return subprocess.Popen(
            ANALYZE,
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | directories,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    yield start_process
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]


def test_closed_pipe_exits_silently(start_analyze):
    with start_analyze() as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_sigint_exits_silently(start_analyze):
    with start_analyze() as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.wait()) == (b"", 130)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
def test_full_disk_prints_one_error_line(start_analyze):
    with Path("/dev/full").open("wb") as full, start_analyze(full) as process:
        assert process.stderr.read() == b"trendtop: Cannot continue: No space left on device.\n"
        assert process.wait() == 2
