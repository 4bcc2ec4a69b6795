"""Measures the lag of `analyze --follow` on a file that grows by 20,000 posts per second.

usage: python benchmarks/live_lag.py [STEP [SECONDS [POSTS_PER_SECOND]]]

Lag is the time from the end of a step until its snapshot is read, so it includes the allowed
lateness. Each snapshot must count exactly the posts that were written before its time.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from bisect import bisect_left
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import polars as pl
from stream_generator import generate_stream

from trendtop.cli.option_parsers import parse_step

WRITES_PER_SECOND = 20
TIME_PLACEHOLDER = "0000-00-00T00:00:00.000000Z"


def prepare_posts(path: Path, rate: int, seconds: int) -> list[int]:
    """Write posts with placeholder times to `path`, and return each batch's size in bytes."""
    with path.open("wb") as file:
        return [
            file.write(batch.write_ndjson().encode())
            for posts in generate_stream(rate * seconds, seconds / 3600)
            for batch in posts.with_columns(time=pl.lit(TIME_PLACEHOLDER)).iter_slices(
                rate // WRITES_PER_SECOND
            )
        ]


def append_posts(
    source: Path, sizes: list[int], path: Path, write_log: list[tuple[float, int]]
) -> None:
    start, post_count = time.time(), 0
    with source.open("rb") as prepared, path.open("ab", buffering=0) as file:
        for index, size in enumerate(sizes):
            data = prepared.read(size)
            time.sleep(max(start + index / WRITES_PER_SECOND - time.time(), 0))
            now, post_count = datetime.now(UTC), post_count + data.count(b"\n")
            write_log.append((now.timestamp(), post_count))
            file.write(
                data.replace(TIME_PLACEHOLDER.encode(), f"{now:%Y-%m-%dT%H:%M:%S.%fZ}".encode())
            )


def main(step: str = "1s", seconds: str = "120", rate: str = "20000") -> None:
    with tempfile.TemporaryDirectory() as directory:
        source, path = Path(directory, "prepared"), Path(directory, "posts.jsonl")
        sizes = prepare_posts(source, int(rate), int(seconds))
        path.touch()
        command = [sys.executable, "-m", "trendtop", "analyze", path, "--follow", "--every", step]
        environment = os.environ | {"XDG_CACHE_HOME": directory}
        child = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)
        time.sleep(3)  # process startup
        write_log, lags = [(0.0, 0)], []
        writer = threading.Thread(target=append_posts, args=(source, sizes, path, write_log))
        writer.start()
        try:
            for line in child.stdout:
                now, snapshot = time.time(), json.loads(line)
                end = datetime.fromisoformat(snapshot["time"]).timestamp()
                lags.append(now - end)
                if snapshot["posts"] != (
                    expected := write_log[bisect_left(write_log, (end, 0)) - 1][1]
                ):
                    raise SystemExit(
                        f"{snapshot['time']} has {snapshot['posts']} posts, expected {expected}"
                    )
                if end + parse_step(step) > write_log[1][0] + int(seconds) - 1:
                    break  # the writer stops during the next step
        finally:
            child.terminate()
            _, _, usage = os.wait4(child.pid, 0)
            writer.join()
    actual_rate = write_log[-1][1] / (write_log[-1][0] - write_log[1][0] + 1 / WRITES_PER_SECOND)
    print(
        f"{actual_rate:,.0f} posts a second, steps of {step}: "
        f"lag median {median(lags):.2f} s, worst {max(lags):.2f} s, last {lags[-1]:.2f} s; "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
