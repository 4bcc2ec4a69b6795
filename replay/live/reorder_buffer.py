"""Buffers posts until the watermark passes them, then emits them sorted and deduplicated."""

import math

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray
from analytics.core.times import MINUTE, to_datetime
from replay.live.stream_clock import AllowedLateness, StreamClock
from replay.readers.normalization import EMPTY_POSTS, ID_MAY_COLLIDE
from replay.store.external_sort import sort_and_deduplicate

MAX_EMITTED_IDS = 300_000  # a duplicate of an older post counts as late
EARLY_RELEASE_POSTS = 30_000  # released before their step ends, to spread the work over the step
FUTURE_THRESHOLD_SECONDS = MINUTE  # a post that leads the stream by more is future-dated
MAX_FUTURE_POSTS = 50_000  # buffered until their time; any more are dropped

_ID_HASH = pl.col("id").hash()
_EPSILON_SECONDS = 1e-3  # rounding error of subtracting wall time and adding it again


class ReorderBuffer:
    """Timestamps are Unix seconds of the stream, and `*_time` values are wall time."""

    def __init__(self, step_seconds: int, allowed_lateness_seconds: float | None = None) -> None:
        self._step_seconds = step_seconds
        self._lateness = AllowedLateness(allowed_lateness_seconds)
        self._buffered = EMPTY_POSTS
        self._pending_timestamps = np.empty(0)  # of buffered posts that lead the stream clock
        self._last_arrived_timestamp = -math.inf
        self._emitted_ids = pl.Series(dtype=pl.UInt64)
        self.clock = StreamClock()
        self.watermark = -math.inf  # earlier posts are late
        self.newest_timestamp = -math.inf  # of the posts that the stream clock has reached
        self.last_arrival_time = math.inf  # of a post that was not late
        self.late_count = self.duplicate_count = self._dropped_count = 0

    @property
    def buffered_count(self) -> int:
        return self._buffered.height

    @property
    def posts(self) -> pl.DataFrame:
        return self._buffered

    def count_future_posts(self, wall_time: float) -> int:
        is_future = self._pending_timestamps > self._get_future_cutoff(wall_time)
        return self._dropped_count + int(np.count_nonzero(is_future))

    def resume_from(self, latest_posts: pl.DataFrame, write_time: float, wall_time: float) -> int:
        """Continue a history that ends with `latest_posts`, and return the watermark."""
        timestamps = _get_timestamps(latest_posts)
        self.newest_timestamp = newest = self.clock.resume_from(timestamps, write_time, wall_time)
        self.last_arrival_time = write_time
        self._pending_timestamps = timestamps[timestamps > newest]
        watermark = int(self._floor_to_step(newest - self._lateness.get_seconds(wall_time)))
        self.watermark = watermark
        return watermark

    def add_history(self, posts: pl.DataFrame) -> None:
        """Take the end of that history, which must include every post from the watermark on."""
        is_emitted = _is_before(int(self.watermark))
        self._emitted_ids = posts.filter(is_emitted).select(_ID_HASH).to_series()
        self._buffer_posts(posts.filter(~is_emitted).with_columns(**{ID_MAY_COLLIDE: False}))

    def resume_at(
        self,
        watermark: int,
        emitted: pl.DataFrame,
        backlog: pl.DataFrame,
        write_time: float,
        wall_time: float,
    ) -> int:
        """Continue at a checkpoint's `watermark`, and return the watermark after `backlog`.

        `emitted` has the `time` and `id` of the last posts before the checkpoint.
        """
        times = pl.concat([emitted.select("time"), backlog.select("time")]).sort("time")
        next_watermark = self.resume_from(times, write_time, wall_time)
        self.watermark, self._emitted_ids = watermark, emitted.select(_ID_HASH).to_series()
        self._count_late_posts(backlog.filter(_is_before(watermark)))
        self._buffer_posts(backlog.filter(~_is_before(watermark)))
        return next_watermark

    def add_posts(self, posts: pl.DataFrame, wall_time: float) -> None:
        """`posts` are in arrival order. Late ones are counted and dropped."""
        timestamps = _get_timestamps(posts)
        self.clock.observe_timestamps(timestamps, wall_time)
        self._last_arrived_timestamp, is_late = timestamps[-1], timestamps < self.watermark
        if not is_late.all():
            self.last_arrival_time = wall_time
        if is_late.any():
            self._count_late_posts(posts.filter(is_late))
        is_reached = timestamps <= self.clock.to_stream_time(wall_time) + _EPSILON_SECONDS
        self._lateness.observe_timestamps(timestamps[is_reached], self.newest_timestamp, wall_time)
        capacity = MAX_FUTURE_POSTS - (self.count_future_posts(wall_time) - self._dropped_count)
        is_future = timestamps > self._get_future_cutoff(wall_time)
        is_dropped = is_future & (np.cumsum(is_future) > capacity)
        self._dropped_count += int(is_dropped.sum())
        self._buffer_posts(posts.filter(~is_late & ~is_dropped))
        is_pending = (timestamps > self.newest_timestamp) & ~is_dropped
        self._pending_timestamps = np.append(self._pending_timestamps, timestamps[is_pending])
        self._update_newest_timestamp(wall_time)

    def compute_watermark(self, wall_time: float) -> float:
        """Return the timestamp before which all posts have arrived; at most the newest post's."""
        self._update_newest_timestamp(wall_time)
        timestamp = min(self.newest_timestamp, self._get_lateness_cutoff(wall_time))
        is_full = self.buffered_count - len(self._pending_timestamps) > EARLY_RELEASE_POSTS
        if is_full and math.isfinite(timestamp):
            return math.floor(timestamp)
        return self._floor_to_step(timestamp)

    def compute_idle_watermark(self, wall_time: float) -> float:
        """Return the watermark on the assumption that the source is idle, not delayed."""
        return self._floor_to_step(self._get_lateness_cutoff(wall_time))

    def compute_final_watermark(self) -> float:
        """Return the end of the last step that has a buffered post."""
        last_timestamp = _get_timestamps(self._buffered).max(initial=-math.inf)
        return self._floor_to_step(last_timestamp) + self._step_seconds

    def peek_posts(self, end_timestamp: int) -> pl.DataFrame:
        posts = self._buffered.filter(_is_before(end_timestamp))
        return sort_and_deduplicate(posts.filter(pl.col(ID_MAY_COLLIDE) | ~self._is_emitted()))

    def release_posts(self, watermark: int) -> pl.DataFrame:
        """Advance to `watermark`, and remove and return the posts before it."""
        posts, previous_count = self.peek_posts(watermark), self.buffered_count
        self._buffered = self._buffered.filter(~_is_before(watermark))
        self.duplicate_count += previous_count - self.buffered_count - posts.height
        emitted_ids = self._emitted_ids.append(posts.select(_ID_HASH).to_series())
        self._emitted_ids = emitted_ids.tail(MAX_EMITTED_IDS).rechunk()
        self._pending_timestamps = self._pending_timestamps[self._pending_timestamps >= watermark]
        self.watermark = watermark
        return posts

    def _count_late_posts(self, posts: pl.DataFrame) -> None:
        duplicate_count = posts.filter(self._is_emitted()).height
        self.duplicate_count += duplicate_count
        self.late_count += posts.height - duplicate_count

    def _is_emitted(self) -> pl.Expr:
        return _ID_HASH.is_in(self._emitted_ids.implode())

    def _buffer_posts(self, posts: pl.DataFrame) -> None:
        self._buffered = pl.concat([self._buffered, posts], how="diagonal")

    def _update_newest_timestamp(self, wall_time: float) -> None:
        pending = self._pending_timestamps
        is_reached = pending <= self.clock.to_stream_time(wall_time) + _EPSILON_SECONDS
        if is_reached.any():
            self.newest_timestamp = float(pending[is_reached].max())
            self._pending_timestamps = pending[~is_reached]

    def _get_lateness_cutoff(self, wall_time: float) -> float:
        return self.clock.to_stream_time(wall_time) - self._lateness.get_seconds(wall_time)

    def _get_future_cutoff(self, wall_time: float) -> float:
        # The last post to arrive is not an outlier until a later arrival has an earlier timestamp.
        last_arrived = min(self._last_arrived_timestamp, wall_time)
        current = max(self.clock.to_stream_time(wall_time), last_arrived, self.newest_timestamp)
        return current + FUTURE_THRESHOLD_SECONDS

    def _floor_to_step(self, timestamp: float) -> float:
        if not math.isfinite(timestamp):
            return timestamp
        return int(timestamp // self._step_seconds) * self._step_seconds


def _get_timestamps(posts: pl.DataFrame) -> FloatArray:
    return (posts["time"].dt.epoch("us") / 1e6).to_numpy()


def _is_before(timestamp: int) -> pl.Expr:
    return pl.col("time") < to_datetime(pl.lit(timestamp, pl.Int64))
