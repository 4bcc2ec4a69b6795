"""Times whole processes. It imports nothing large, since a child inherits the peak memory."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

BENCHMARK_DIRECTORY = Path(__file__).parent

WORD_COUNT_SCRIPT = r"""
import duckdb
duckdb.sql('''create table counts as select hour, word, count(*) from (
  select date_trunc('hour', time::timestamp) as hour,
         unnest(list_distinct(regexp_extract_all(lower(text), '[\\pL\\pN_]{{2,}}'))) as word
  from '{files}') group by all''')
"""


class Measurement(NamedTuple):
    seconds: float
    peak_megabytes: float


def time_python(*arguments: object, cache_directory: object = "") -> Measurement | None:
    """Run Python without the user's settings. Return None on exit code 2 (invalid input)."""
    variables = dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME"), str(cache_directory))
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | variables
    ) as child:
        stderr = child.stderr.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 2):
        raise SystemExit(f"{command} failed:\n{stderr}")
    return None if status else Measurement(time.perf_counter() - start, usage.ru_maxrss / 1024)


def time_trendtop(*arguments: object, cache_directory: object) -> Measurement | None:
    return time_python("-m", "trendtop", *arguments, cache_directory=cache_directory)


def time_duckdb_baseline(path: Path) -> Measurement:
    """Time DuckDB counting the words in each hour."""
    files = path / f"*{path.suffix}" if path.is_dir() else path
    return time_python("-c", WORD_COUNT_SCRIPT.format(files=files))


def generate_input(path: Path, *arguments: int) -> Path:
    """Run `stream_generator.py` with POSTS, HOURS and optionally LANGUAGES and FILES."""
    time_python(BENCHMARK_DIRECTORY / "stream_generator.py", path, *arguments)
    return path
