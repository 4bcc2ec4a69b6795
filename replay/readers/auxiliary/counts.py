"""Reads time series of counts: a time and a value in each row."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import cast
from zoneinfo import ZoneInfo

import polars as pl

from analytics.core.times import DAY, HOUR, to_local_timestamps
from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import STDIN, ReadOptions
from replay.formats.generic_table import infer_fields, normalize_header
from replay.readers.auxiliary.tables import (
    COUNT_COLUMN_NAMES,
    find_time_column,
    is_number,
    parse_counts,
    parse_timestamps,
    read_table,
)
from replay.sources.archives import list_files


def read_count_series(
    paths: Sequence[Path], options: ReadOptions, counters: ImportCounters
) -> pl.DataFrame | None:
    """Return `timestamp` and `value` sorted by time, or None if the files do not contain counts."""
    files = [file for path in paths for file in ([path] if path == STDIN else list_files(path))]
    results = [_read_count_file(file, options, counters) for file in files]
    frames = [frame for frame in results if frame is not None]
    if not frames:
        return None
    if len(frames) < len(results):
        raise InputError("Some of these files contain counts and some do not. Give one kind.")
    rows = pl.concat(frames)
    invalid_counts = {
        "unreadable time": rows["timestamp"].null_count(),
        "unreadable count": rows.drop_nulls("timestamp")["value"].null_count(),
    }
    counters.skip_counts += Counter(invalid_counts)
    rows = _deduplicate_timestamps(rows.drop_nulls(), options.zone, counters.file_name)
    if len(rows) < 2 or rows.select(pl.col("timestamp").diff().median()).item() > DAY + HOUR:
        raise InputError(f"{counters.file_name} has too few counts. It needs at least one a day.")
    return rows


def _read_count_file(
    path: Path, options: ReadOptions, counters: ImportCounters
) -> pl.DataFrame | None:
    def is_header(names: Sequence[str], first_row: Sequence[str]) -> bool:
        return _find_value_column(names, first_row, options) is not None

    counters.file_name = str(path)
    if path == STDIN:  # peek, because posts must stay in the pipe for the store to read
        head = cast(BufferedReader, sys.stdin.buffer).peek()
        if read_table(BytesIO(head), is_header, options, ImportCounters(str(path))) is None:
            return None
        cells = read_table(BytesIO(sys.stdin.buffer.read()), is_header, options, counters)
    elif path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as stream:
            cells = read_table(stream, is_header, options, counters)
    else:
        return None
    if cells is None or cells.is_empty():
        return None
    if (value_column := _find_value_column(cells.columns, cells.row(0), options)) is None:
        return None
    times = cells.select(find_time_column(cells.columns, options)).to_series()
    timestamps = parse_timestamps(times, options, counters)
    return pl.DataFrame({"timestamp": timestamps, "value": parse_counts(cells[value_column])})


def _find_value_column(
    names: Sequence[str], row: Sequence[str], options: ReadOptions
) -> str | None:
    """Return a column in `COUNT_COLUMN_NAMES`, or else the only numeric column besides the time."""
    if (time := find_time_column(names, options)) is None:
        return None
    if "value" in options.columns:
        override = normalize_header(options.columns["value"])
        return override if override in names else None
    numeric = [name for name, cell in zip(names, row, strict=False) if name and is_number(cell)]
    others = [name for name in names if name and name not in time.meta.root_names()]
    has_text = "text" in infer_fields([name for name in others if name not in numeric], {})
    count_columns = [name for name in COUNT_COLUMN_NAMES if name in others and not has_text]
    post_fields = infer_fields([name for name in others if name not in count_columns], {})
    if post_fields.keys() - {"time", "id"} or options.columns.keys() - {"time"}:
        return None
    if count_columns:
        return count_columns[0]
    return others[0] if len(others) == 1 and others[0] in numeric and not post_fields else None


def _deduplicate_timestamps(rows: pl.DataFrame, zone: str, file_name: str) -> pl.DataFrame:
    """Drop duplicate rows, and shift the hour that repeats when daylight saving time ends."""
    timestamps = rows["timestamp"]
    local = to_local_timestamps(timestamps, zone)
    is_ambiguous = pl.Series(local == to_local_timestamps(timestamps + HOUR, zone))
    is_repeat = is_ambiguous & ~timestamps.is_first_distinct()
    rows = (
        rows.with_columns(timestamps + HOUR * is_repeat.cast(pl.Int64)).unique().sort("timestamp")
    )
    if not (conflicts := rows.filter(pl.col("timestamp").is_duplicated())).is_empty():
        time = datetime.fromtimestamp(conflicts["timestamp"][0], ZoneInfo(zone))
        raise InputError(
            f"{file_name} has different counts for {time:%Y-%m-%d %H:%M}. "
            "Give one series at a time, and --tz if it uses daylight saving time."
        )
    return rows
