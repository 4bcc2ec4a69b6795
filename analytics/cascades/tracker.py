"""Tracks the cascades of a stream in bounded memory, and calibrates their size forecast."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.cascades.growth_calibration import GrowthCalibrator
from analytics.cascades.open_cascades import MAX_MEMBERS, OpenCascades
from analytics.cascades.size_forecast import to_final_sizes
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import IntArray

# MAX_MEMBERS is enforced after each step in which the post count reaches a multiple of this, so
# evictions do not depend on batch boundaries.
EVICTION_INTERVAL_POSTS = 150_000


class CascadeTracker:
    def __init__(self, settings: AnalysisSettings) -> None:
        self.settings = settings
        self.open_cascades = OpenCascades()
        self._calibrator = GrowthCalibrator(settings.prior)
        self._watermark = 0  # all posts before this timestamp have been ingested
        self._pending_evictions = np.zeros(0, np.int64)

    def ingest_batch(self, batch: Batch) -> Iterator[tuple[int, int]]:
        """Ingest `batch` in segments between evictions, and yield the (start, end) of each.

        At each yield, `open_cascades` and `forecast_sizes` are valid for cutoffs in (start, end],
        and `forecast_sizes` also for those up to MAX_FORECAST_LAG earlier.
        """
        start = max(batch.start, self._watermark)
        posts = batch.posts[batch.posts["timestamp"].search_sorted(start) :]
        eviction_times = np.union1d(self._pending_evictions, self._get_eviction_times(posts))
        self._watermark = batch.end
        self._pending_evictions = eviction_times[eviction_times >= batch.end]
        # A post adds itself and at most one placeholder.
        may_overflow = self.open_cascades.members.height + 2 * posts.height > MAX_MEMBERS
        for end in eviction_times[may_overflow & (eviction_times < batch.end)].tolist():
            post_count = posts["timestamp"].search_sorted(end)
            yield self._ingest_segment(posts[:post_count], start, end)
            posts, start = posts[post_count:], end
            self.open_cascades.retain_rows(pl.col("expires_at") >= end)
            self.open_cascades.evict_to_capacity(MAX_MEMBERS)
        yield self._ingest_segment(posts, start, batch.end)
        self.open_cascades.evict_closed(batch.end)

    def forecast_sizes(self, trees: CascadeTrees, statistics: pl.DataFrame) -> pl.Series:
        """Return a `FinalSize` struct for each row from `trees.get_statistics`."""
        log_growth = self._calibrator.predict_log_growth(trees, statistics)
        return to_final_sizes(statistics["size"].to_numpy(), log_growth)

    def _ingest_segment(self, posts: pl.DataFrame, start: int, end: int) -> tuple[int, int]:
        self.open_cascades.add_posts(posts)
        timestamps = posts["timestamp"].to_numpy()
        self._calibrator.update_examples(self.open_cascades, timestamps, start, end)
        return start, end

    def _get_eviction_times(self, posts: pl.DataFrame) -> IntArray:
        offset = (-1 - self.open_cascades.post_count) % EVICTION_INTERVAL_POSTS
        triggers: IntArray = posts["timestamp"].to_numpy()[offset::EVICTION_INTERVAL_POSTS]
        return (triggers // self.settings.step + 1) * self.settings.step
