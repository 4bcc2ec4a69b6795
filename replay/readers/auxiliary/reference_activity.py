"""Reads the activity curve of `--reference`: check-ins, or a count for each hour of the day."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray
from analytics.core.times import DAY, HOUR, to_local_timestamps
from analytics.volume.baseline import HOURS_PER_WEEK, get_hour_of_week
from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.readers.auxiliary.tables import (
    COUNT_COLUMN_NAMES,
    find_time_column,
    open_option_file,
    parse_counts,
    parse_timestamps,
    read_table,
)

CATEGORY_COLUMN_NAMES = "category", "venuecategory", "group", "activity", "type"
MIN_WEEKLY_CHECK_INS_PER_HOUR = 5  # below this mean, a weekly curve is mostly noise

_HOUR_SUFFIX = r"(?i)(?::\d\d)*\s*(?:([ap])\.?m\.?)?$"
_NONZERO_UTC_OFFSET = r"(:\d\d(?:\.\d+)?) ?[+-](?:0[1-9]|1\d)(?::?\d\d)?$"


def read_reference_activity(
    path: Path, categories: Sequence[str], options: ReadOptions, counters: ImportCounters
) -> FloatArray:
    """Return the activity in each hour of the week or, with too little data, of the day."""
    counters.file_name, options = str(path), replace(options, columns={})
    with open_option_file("--reference", path) as stream:
        data = BytesIO(stream.read())  # `path` may be a pipe
    cells = read_table(
        data, lambda names, _: find_time_column(names, options) is not None, options, counters
    )
    if cells is None:
        raise InputError(f"{path} is no reference. It needs a time column, or hour and count.")
    cells = _filter_categories(cells, categories, path)
    count_column = next((name for name in COUNT_COLUMN_NAMES if name in cells.columns), None)
    counts = parse_counts(cells[count_column]) if count_column else pl.ones(len(cells), eager=True)
    hours = _parse_hours(cells["hour"]) if "hour" in cells.columns else pl.Series([None])
    has_hours = hours.null_count() < len(hours)
    times = hours * HOUR if has_hours else _parse_local_timestamps(cells, options, counters)
    rows = pl.DataFrame({"timestamp": times, "weight": counts}).drop_nulls()
    counters.skip_counts += Counter({"unreadable row of the reference": len(cells) - len(rows)})

    timestamps, weights = rows["timestamp"].to_numpy(), rows["weight"].to_numpy()
    days = np.unique(timestamps // DAY)
    weekday_counts = np.bincount(get_hour_of_week(days * DAY) // 24, minlength=7)
    if weekday_counts.all() and weights.sum() >= MIN_WEEKLY_CHECK_INS_PER_HOUR * HOURS_PER_WEEK:
        totals = np.bincount(get_hour_of_week(timestamps), weights, HOURS_PER_WEEK)
        curve = totals / np.repeat(weekday_counts, 24)
    else:
        curve = np.bincount(timestamps % DAY // HOUR, weights, 24).astype(float)
    if not np.ptp(curve):
        raise InputError(f"{path} is the same in every hour. Give a reference with a daily cycle.")
    return np.asarray(curve, dtype=float)


def _filter_categories(cells: pl.DataFrame, categories: Sequence[str], path: Path) -> pl.DataFrame:
    columns = [
        name for name in CATEGORY_COLUMN_NAMES if name in cells and (cells[name] != "").any()
    ]
    if not columns:
        if categories:
            raise InputError(f"{path} has no category column. Omit --category.")
        return cells
    requested = [category.strip().lower() for category in categories]
    frequencies = pl.concat([cells[name] for name in columns]).value_counts(name="n")
    available = frequencies.sort(pl.col("n").cast(pl.Int64).neg(), pl.first()).to_series()
    for category in requested:
        if category not in available.str.to_lowercase():
            suggestions = (
                [name for name in available if category in name.lower()][:3]
                or get_close_matches(category.title(), list(available), cutoff=0.4)
                or list(available[:3])
            )
            raise InputError(f"{path} has no category {category!r}. Try {', '.join(suggestions)}.")
    if requested:
        return cells.filter(pl.any_horizontal(pl.col(columns).str.to_lowercase().is_in(requested)))
    if cells[columns[0]].n_unique() > 1:
        raise InputError(
            f"{path} has many categories. Choose one, as in --category {available[0]!r}."
        )
    return cells


def _parse_hours(texts: pl.Series) -> pl.Series:
    """Parse 7, 07:00 or 7 pm as an hour from 0 to 23."""
    hour = parse_counts(texts.str.replace(_HOUR_SUFFIX, "")).cast(pl.Int64)
    is_pm = (texts.str.extract(_HOUR_SUFFIX).str.to_lowercase() == "p").cast(pl.Int64)
    hour_of_day = pl.coalesce(hour % 12 + 12 * is_pm, hour % 24)
    return pl.select(pl.when(hour <= 24).then(hour_of_day)).to_series()


def _parse_local_timestamps(
    cells: pl.DataFrame, options: ReadOptions, counters: ImportCounters
) -> pl.Series:
    """Check-ins may come from another city, so a time with a UTC offset keeps its local time."""
    texts = cells.select(find_time_column(cells.columns, options)).to_series()
    has_offset = texts.str.contains(_NONZERO_UTC_OFFSET)
    if has_offset.any():
        counters.notes.add("Check-ins with an offset were read by their own local clock.")
    utc = parse_timestamps(texts.str.replace(_NONZERO_UTC_OFFSET, "${1}Z"), options, counters)
    local = pl.Series(to_local_timestamps(utc.fill_null(0), options.zone))
    return pl.select(pl.when(has_offset | utc.is_null()).then(utc).otherwise(local)).to_series()
