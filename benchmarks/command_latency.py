"""Times every command and view on generated streams of different shapes.

usage: python benchmarks/command_latency.py [INPUT...]

A command's time is divided by DuckDB's time to count the words of the same input. Only the "cold"
commands start with an empty cache. "-" means that the command rejected the input as insufficient.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from timing import BENCHMARK_DIRECTORY, generate_input, time_duckdb_baseline, time_trendtop

# Posts, hours, languages and files.
INPUTS = {
    "small.csv": (2_000, 24),
    "sparse.csv": (30_000, 90 * 24),
    "dense.csv": (500_000, 1),
    "huge.csv": (1_000_000, 28 * 24),
    "files.csv": (100_000, 48, 1, 2_000),
    "langs.jsonl": (300_000, 96, 5),
}
COLD_COMMANDS = "inspect", "analyze --every 1h"
WARM_COMMANDS = (
    "analyze --every 1h", "analyze", "alerts", "cascades", "cascades --links",
    "cascades --simulate", "keywords --seed lomimi", "spread", "follows", "report -o day.html",
    "train -o prior.npz", "evaluate trends", "evaluate cascades", "evaluate spread",
    "evaluate follows",
)  # fmt: skip


def measure_input(path: Path) -> dict[str, str]:
    baseline_seconds = time_duckdb_baseline(path).seconds
    results, peak = {"DuckDB, seconds": f"{baseline_seconds:.2f}"}, (0, "")
    for index, command in enumerate((*COLD_COMMANDS, *WARM_COMMANDS)):
        cache_directory = path.with_suffix(f".cache{min(index, len(COLD_COMMANDS) - 1)}")
        measurement = time_trendtop(*command.split(), path, cache_directory=cache_directory)
        results[command + ", cold" * (index < len(COLD_COMMANDS))] = (
            f"{measurement.seconds / baseline_seconds:.1f}" if measurement else "-"
        )
        peak = max(peak, (measurement.peak_megabytes if measurement else 0, command))
    results["peak memory, MB"] = f"{peak[0]:.0f}"
    views_command = [sys.executable, BENCHMARK_DIRECTORY / "views.py", path]
    lines = subprocess.check_output(
        views_command, env=os.environ | {"XDG_CACHE_HOME": str(cache_directory)}, text=True
    )
    for view, first_paint_ms, complete_ms in map(str.split, lines.splitlines()):
        results[f"{view}: first/complete, ms"] = f"{first_paint_ms}/{complete_ms}"
    return results


if __name__ == "__main__":
    names, table = sys.argv[1:] or list(INPUTS), defaultdict(list)
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        print(f"--help: {time_trendtop('--help', cache_directory=directory).seconds:.2f} s")
        for name in names:
            path = generate_input(Path(directory, name), *INPUTS[name])
            for label, value in measure_input(path).items():
                table[label].append(value)
    for label, cells in {"": names, **table}.items():
        print(f"{label:32}", *(f"{cell:>11}" for cell in cells))
