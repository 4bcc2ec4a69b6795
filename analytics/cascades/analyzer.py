"""Lists, for each snapshot, the cascades with the highest rate: members gained in the past hour."""

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.api.snapshot import Cascade
from analytics.cascades.tracker import CascadeTracker
from analytics.cascades.tree_algorithms import stable_argsort
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import IntArray, expand_ranges, mark_run_starts
from analytics.core.frames import nest_rows
from analytics.core.times import HOUR, to_datetime

GROWTH_CURVE_POINTS = 8


class CascadeAnalyzer:
    def __init__(self, settings: AnalysisSettings) -> None:
        self.settings = settings
        self.tracker = CascadeTracker(settings)

    def process_batch(self, batch: Batch, snapshots: pl.DataFrame) -> pl.DataFrame:
        timestamps = snapshots["timestamp"].to_numpy()
        segments = [
            self._list_top_cascades(timestamps[(start < timestamps) & (timestamps <= end)])
            for start, end in self.tracker.ingest_batch(batch)
        ]
        return snapshots.with_columns(cascades=pl.concat(segments))

    def process_partial_batch(self, batch: Batch) -> None:
        for _ in self.tracker.ingest_batch(batch):
            pass

    def _list_top_cascades(self, timestamps: IntArray) -> pl.Series:
        cascades = self.tracker.open_cascades
        snapshot_indices, ids, rates = rank_by_rate(cascades.members, timestamps, self.settings.top)
        order = stable_argsort(ids)  # queries sorted by tree and time have better memory locality
        is_new_tree = mark_run_starts(ids[order])
        trees = CascadeTrees(cascades, ids[order][is_new_tree])
        tree_indices, cutoffs = np.cumsum(is_new_tree) - 1, timestamps[snapshot_indices[order]]
        updated_at = _get_update_times(trees, tree_indices, cutoffs, self.settings.step)
        is_updated = is_new_tree | mark_run_starts(updated_at)
        descriptions = self._describe_trees(trees, tree_indices[is_updated], updated_at[is_updated])

        description_rows = np.empty_like(order)
        growth = np.empty((len(ids), GROWTH_CURVE_POINTS), int)
        description_rows[order] = np.cumsum(is_updated) - 1
        growth[order] = trees.get_growth_curves(tree_indices, cutoffs, GROWTH_CURVE_POINTS)
        columns = {"rate": rates, "growth": pl.Series(growth).arr.to_list()}
        rows = descriptions[description_rows].hstack(pl.DataFrame(columns))
        row_timestamps = pl.Series("timestamp", timestamps[snapshot_indices]).set_sorted()
        rows = rows.select(*Cascade.__struct_encode_fields__, row_timestamps)
        return nest_rows(pl.DataFrame({"timestamp": timestamps}), rows, "cascades")["cascades"]

    def _describe_trees(
        self, trees: CascadeTrees, tree_indices: IntArray, cutoffs: IntArray
    ) -> pl.DataFrame:
        statistics = trees.get_statistics(tree_indices, cutoffs)
        return statistics.select(
            *("root", "author", "text", "inferred", "size", "depth", "breadth"),
            to_datetime(pl.col("started", "opened")),
            pl.col("wiener").round(3),
            final=self.tracker.forecast_sizes(trees, statistics),
        )


def _get_update_times(
    trees: CascadeTrees, tree_indices: IntArray, cutoffs: IntArray, step_seconds: int
) -> IntArray:
    """Return the latest step end, up to each cutoff, at which the tree changed or its age doubled.

    Only then is it described and forecast again. A listed tree changed within the past hour.
    """
    opened_at = trees.opened_at[tree_indices]
    doubled_at = opened_at + (1 << np.frexp(cutoffs - opened_at)[1] - 1) - 1
    changed_at = np.maximum(trees.find_latest_changes(tree_indices, cutoffs), doubled_at)
    return np.asarray(np.minimum((changed_at // step_seconds + 1) * step_seconds, cutoffs))


def rank_by_rate(
    members: pl.DataFrame, timestamps: IntArray, max_cascades: int
) -> tuple[IntArray, IntArray, IntArray]:
    """Return (index in `timestamps`, cascade id, rate), by descending rate, then oldest first."""
    cascade_ids, rates, starts, stops = _find_rate_intervals(members, timestamps)
    intervals, snapshots = _select_candidates(rates, starts, stops, len(timestamps), max_cascades)
    # The intervals are sorted by cascade id, which the stable sort preserves among ties.
    order = np.argsort(snapshots * (members.height + 1) - rates[intervals], kind="stable")
    intervals, snapshots = intervals[order], snapshots[order]
    is_top = np.arange(len(snapshots)) - np.searchsorted(snapshots, snapshots) < max_cascades
    return snapshots[is_top], cascade_ids[intervals[is_top]], rates[intervals[is_top]]


def _find_rate_intervals(
    members: pl.DataFrame, timestamps: IntArray
) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Return (cascade id, rate, start, stop) for each snapshot range of constant positive rate."""
    window_start = timestamps[0] - HOUR if len(timestamps) else np.iinfo(np.int64).max
    recent = members[int(members["timestamp"].search_sorted(window_start)) :]
    is_child = recent["number"] != recent["cascade"]
    cascade_ids, posted_at, expires_at = (
        recent[name].filter(is_child).to_numpy() for name in ("cascade", "timestamp", "expires_at")
    )
    stride = len(timestamps) + 1
    entries = np.searchsorted(timestamps, posted_at, "right")
    exits = np.searchsorted(timestamps, np.minimum(posted_at + HOUR, expires_at), "right")
    # A sweep line over (cascade, snapshot, is entry), packed because sort is faster than argsort.
    offsets = cascade_ids * stride
    changes = np.sort(np.r_[(offsets + entries) * 2 + 1, (offsets + exits) * 2])
    rates, positions = np.cumsum(changes % 2 * 2 - 1), changes >> 1
    run_ends = np.flatnonzero(mark_run_starts(positions)[1:] & (rates[:-1] > 0))
    cascade_ids, starts = np.divmod(positions[run_ends], stride)
    stops = positions[1:][run_ends]
    return cascade_ids, rates[run_ends], starts, stops % stride


def _select_candidates(
    rates: IntArray, starts: IntArray, stops: IntArray, snapshot_count: int, max_cascades: int
) -> tuple[IntArray, IntArray]:
    """Return (interval, snapshot) pairs, except where higher log2 rate buckets fill the list."""
    buckets = np.frexp(rates)[1].astype(np.int64) - 1
    stride = snapshot_count + 1
    cell_count = (buckets.max(initial=0) + 1) * stride
    starts, stops = buckets * stride + starts, buckets * stride + stops
    deltas = np.bincount(starts, minlength=cell_count) - np.bincount(stops, minlength=cell_count)
    bucket_counts = np.cumsum(deltas).reshape(-1, stride)
    higher_counts = bucket_counts.sum(axis=0) - bucket_counts.cumsum(axis=0)
    cells = np.flatnonzero(higher_counts < max_cascades)
    intervals, cell_indices = expand_ranges(cells.searchsorted(starts), cells.searchsorted(stops))
    return intervals, cells[cell_indices] % stride
