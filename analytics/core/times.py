"""Stream time. A `timestamp` is an integer Unix time in seconds."""

import polars as pl

from analytics.core.arrays import IntArray
from analytics.core.schema import TIME_DTYPE

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def to_datetime(timestamp: pl.Expr) -> pl.Expr:
    return (timestamp * 1_000_000).cast(TIME_DTYPE)


def get_step_end(timestamp: pl.Expr, step_seconds: int) -> pl.Expr:
    """Return the timestamp of the first snapshot that includes a post made at `timestamp`."""
    return (timestamp // step_seconds + 1) * step_seconds


def to_local_timestamps(timestamps: pl.Series, zone: str) -> IntArray:
    """Add the UTC offset that `zone` has at each timestamp."""
    local = to_datetime(pl.lit(timestamps)).dt.convert_time_zone(zone).dt.replace_time_zone(None)
    return pl.select(local.dt.epoch("s")).to_series().to_numpy()
