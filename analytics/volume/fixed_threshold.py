"""Detects the second at which a series reaches a fixed number of posts in the past hour."""

import math
from collections.abc import Iterator

import numpy as np

from analytics.core.arrays import IntArray
from analytics.core.times import HOUR
from analytics.volume.anomaly_detection import CLEAR_DELAY_SECONDS, CLEAR_RATIO


class FixedThresholdDetector:
    """It has the same hysteresis as `AnomalyDetector`, and keeps `threshold` timestamps at most."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self._recent_timestamps = np.empty(0, dtype=np.int64)
        self._clear_timestamp: int | None = None  # of the open alert, unless more posts arrive

    def iter_transitions(self, timestamps: IntArray, end: int) -> Iterator[tuple[int, bool]]:
        """Yield (timestamp, is_raised) up to `end`. `timestamps` has the new posts, in order."""
        recent = np.concatenate([self._recent_timestamps, timestamps])
        self._recent_timestamps = recent[-self._threshold :].copy()
        indices = np.arange(len(recent) - len(timestamps), len(recent))

        def compute_expiries(post_count: int) -> IntArray:
            """For each new post, when the hour stops holding it and its predecessors."""
            first_indices = indices - (post_count - 1)
            first_timestamps = recent[first_indices.clip(0)]
            return np.where(first_indices >= 0, first_timestamps + HOUR, timestamps)

        expiries = compute_expiries(math.ceil(CLEAR_RATIO * self._threshold))
        is_reached = compute_expiries(self._threshold) > timestamps
        is_last_of_second = np.diff(timestamps, append=end) > 0
        rows = np.column_stack([timestamps, expiries, is_reached])
        rows = rows[is_last_of_second & (expiries > timestamps)]
        for timestamp, expiry, reaches_threshold in rows.tolist():
            yield from self._clear_if_due(timestamp)
            if reaches_threshold and self._clear_timestamp is None:
                yield timestamp + 1, True
            if reaches_threshold or self._clear_timestamp is not None:
                self._clear_timestamp = expiry + CLEAR_DELAY_SECONDS
        yield from self._clear_if_due(end)

    def _clear_if_due(self, now: int) -> Iterator[tuple[int, bool]]:
        if self._clear_timestamp is not None and self._clear_timestamp <= now:
            yield self._clear_timestamp, False
            self._clear_timestamp = None
