"""Actual and expected post counts of a period, in bins of equal width."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise

import msgspec
import numpy as np
import polars as pl

from analytics.api.snapshot import VolumeStats
from analytics.core.frames import append_rows, unnest_rows
from analytics.core.times import DAY, HOUR, MINUTE, to_local_timestamps
from analytics.volume.baseline import WeeklyBaseline

MAX_BINS = 170  # allows hourly bins for a week
BIN_SECONDS = MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY


@dataclass(frozen=True)
class VolumeHistogram:
    name: str
    bin_seconds: int  # the first and last bins are truncated to the period
    edges: list[int]  # Unix seconds
    counts: list[int]
    expected: list[float | None]  # None where the baseline has no data for that time of day


class VolumeAggregator:
    """Series are indexed in this order: the whole stream, the watch terms, the activities."""

    def __init__(self, start: int, end: int, zone: str) -> None:
        min_width = -(-(end - start) // MAX_BINS)
        width = next((w for w in BIN_SECONDS if w >= min_width), -(-min_width // DAY) * DAY)
        origin = start - int(to_local_timestamps(pl.Series([start]), zone)[0]) % min(width, DAY)
        self._edges = [start, *range(origin + width, end, width), end]
        self._bin_seconds, self._origin, self._zone = width, origin, zone
        self._bin_stats = pl.DataFrame()  # the last `VolumeStats` of each series in each bin
        self.peaks = pl.DataFrame()  # the `VolumeStats` and `timestamp` of each series' maximum

    def add(self, snapshots: pl.DataFrame) -> None:
        index = pl.int_range(pl.len())
        snapshots = snapshots.with_columns(rhythms=pl.concat_list("rhythm", "rhythms"))
        rows = unnest_rows(snapshots, "rhythms").with_columns(series=index.over("timestamp"))
        is_last_in_bin = self._to_bin_index(pl.col("timestamp") - 1).is_last_distinct()
        self._bin_stats = append_rows(self._bin_stats, rows).filter(is_last_in_bin.over("series"))
        is_peak = index == pl.col("observed").arg_max()
        self.peaks = append_rows(self.peaks, rows).filter(is_peak.over("series")).sort("series")

    def build_histogram(self, series_index: int, posts: pl.LazyFrame) -> VolumeHistogram:
        """Count `posts`, which must be those of the series within the period."""
        rows = self._bin_stats.filter(series=series_index)
        stats = msgspec.convert(rows.to_dicts(), list[VolumeStats])
        timestamps = rows["timestamp"].to_list()
        expected = [
            self._estimate_count(stats[max(bisect_right(timestamps, stop) - 1, 0)], start, stop)
            for start, stop in pairwise(self._edges)
        ]
        bin_index = self._to_bin_index(pl.col("time").dt.epoch("s"))
        count_by_bin = dict(posts.group_by(bin_index).len().collect().rows())
        counts = [count_by_bin.get(index, 0) for index in range(len(expected))]
        return VolumeHistogram(stats[0].name, self._bin_seconds, self._edges, counts, expected)

    def _to_bin_index(self, timestamp: pl.Expr) -> pl.Expr:
        return (timestamp - self._origin) // self._bin_seconds

    def _estimate_count(self, stats: VolumeStats, start: int, stop: int) -> float | None:
        baseline = WeeklyBaseline(np.array(stats.weekly_baseline, dtype=float))
        return baseline.estimate_by_sampling(start, stop, self._zone)
