"""Measures how time and memory scale with input size. Needs 10 GB of temporary disk space.

usage: python benchmarks/scale.py [tenfold] [firehose] [year] [quarter]
"""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from timing import generate_input, time_duckdb_baseline, time_trendtop

# Lazy, since the timed child processes inherit this one's peak memory.
lazy import psutil
lazy from views import SIZE, create_paused_app, time_key_press

lazy from analytics.api.analyzer import AnalysisSettings
lazy from replay.engine.config import ReplayConfig
lazy from replay.engine.priors import read_prior
lazy from replay.playback.playback import Playback
lazy from tui.state.options import DisplayOptions

WEEK = 7 * 86_400


def measure_tenfold_growth(work_directory: Path) -> None:
    """Multiply the post count by ten, first through duration and then through rate."""
    first = None
    for post_count, days in (1_000_000, 12), (10_000_000, 120), (10_000_000, 12):
        with tempfile.TemporaryDirectory(dir=work_directory) as directory:
            path = generate_input(Path(directory, "posts.csv"), post_count, days * 24)
            result = time_trendtop("analyze", path, cache_directory=directory)
            baseline = time_duckdb_baseline(path)
        first = first or result
        print(
            f"{post_count:,} posts in {days} days: {result.seconds:.1f} s "
            f"(x{result.seconds / first.seconds:.1f}), {result.peak_megabytes:.0f} MB "
            f"(x{result.peak_megabytes / first.peak_megabytes:.2f}); "
            f"DuckDB {baseline.seconds:.1f} s"
        )


def measure_peak_rate(work_directory: Path) -> None:
    path = generate_input(work_directory / "hour.csv", 6000 * 3600, 1)
    seconds, megabytes = time_trendtop("analyze", path, cache_directory=work_directory)
    print(f"An hour at 6,000 posts/s: {3600 / seconds:.0f}x real time, {megabytes:.0f} MB")


def measure_range_query(work_directory: Path) -> None:
    """Compare the last day of a year with day 15, which has an equally long warm-up."""
    path = generate_input(work_directory / "year.csv", 5_000_000, 365 * 24)
    time_trendtop("inspect", path, cache_directory=work_directory)
    for day in "2024-01-15", "2024-12-30":
        result = time_trendtop(
            "analyze", path, "--from", day, "--to", day, cache_directory=work_directory
        )
        print(
            f"--from {day} in a stored year: {result.seconds:.1f} s, {result.peak_megabytes:.0f} MB"
        )


def measure_long_playback(work_directory: Path) -> None:
    """Play 90 days in the monitor, with lookups on each day."""
    os.environ["XDG_CACHE_HOME"] = str(work_directory)
    path = generate_input(work_directory / "quarter.csv", 2_000_000, 90 * 24)
    time_trendtop("inspect", path, cache_directory=work_directory)
    asyncio.run(print_weekly_costs(path))


async def print_weekly_costs(path: Path) -> None:
    print("week  analysis: CPU ms/step, MB     screen: ms/key, MB")
    with Playback(ReplayConfig((path,), settings=AnalysisSettings(prior=read_prior()))) as playback:
        analysis_costs = list(iter_analysis_costs(playback))
        with create_paused_app(playback, DisplayOptions("benchmark")) as app:
            async with app.run_test(size=SIZE):
                for week, (step_ms, worker_megabytes) in enumerate(analysis_costs, 1):
                    key_ms = 1000 * fmean([(await time_key_press(app, k))[0] for k in "}120" * 7])
                    megabytes = psutil.Process().memory_info().rss >> 20
                    print(f"{week:4}{step_ms:23.2f}{worker_megabytes:5}{key_ms:18.0f}{megabytes:5}")


def iter_analysis_costs(playback: Playback) -> Iterator[tuple[float, int]]:
    """Yield the worker's CPU milliseconds per one-minute step, and its MB, for each week."""
    log, worker = playback.snapshot_log, psutil.Process(playback.worker.process.pid)
    week_count = previous_elapsed = previous_cpu_time = 0
    while not log.is_complete:
        time.sleep(0.02)
        elapsed = log.last_timestamp and log.last_timestamp - log.first_timestamp
        if elapsed and elapsed > (week_count + 1) * WEEK:
            cpu_time, step_count = sum(worker.cpu_times()[:2]), (elapsed - previous_elapsed) // 60
            step_ms = 1000 * (cpu_time - previous_cpu_time) / max(step_count, 1)
            yield step_ms, worker.memory_info().rss >> 20
            week_count, previous_elapsed, previous_cpu_time = week_count + 1, elapsed, cpu_time


BENCHMARKS = {
    "tenfold": measure_tenfold_growth,
    "firehose": measure_peak_rate,
    "year": measure_range_query,
    "quarter": measure_long_playback,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as work_directory:
            BENCHMARKS[name](Path(work_directory))
