"""Deterministic sampling of a dense stream, which bounds the cost of a step."""

import numpy as np

from analytics.core.arrays import IntArray
from analytics.core.times import MINUTE


class RateLimitedSampler:
    """Keeps about `max_per_minute` posts a minute, and every post below that rate.

    The sampling rate comes from the previous minute, so the sample covers the whole minute. Its
    first seconds alone would be mostly scheduled posts.
    """

    def __init__(self, max_per_minute: int) -> None:
        self._max_per_minute = max_per_minute
        self._minutes = self._counts = np.empty(0, dtype=np.int64)  # the latest two

    def compute_weights(self, timestamps: IntArray, hashes: IntArray) -> IntArray:
        """Return each post's inverse sampling probability, or 0 if it is not sampled."""
        previous = np.repeat(self._minutes, self._counts)
        post_minutes = np.concatenate([previous, timestamps // MINUTE])
        minutes, counts = np.unique(post_minutes, return_counts=True)
        self._minutes, self._counts = minutes[-2:], counts[-2:]
        previous_counts = np.where(
            np.diff(minutes, prepend=minutes[:1]) == 1, np.roll(counts, 1), 0
        )
        ranks = np.arange(1, len(post_minutes) + 1) - np.repeat(np.cumsum(counts) - counts, counts)
        rates = np.maximum(ranks, np.repeat(previous_counts, counts))[len(previous) :]
        strides = -(-rates // self._max_per_minute)
        return np.asarray(np.where(hashes % strides == 0, strides, 0))
