"""Duplicate detection in a sliding time window."""

import numpy as np

from analytics.core.arrays import BoolArray, IntArray
from analytics.events.inverted_index import InvertedIndex


def mark_duplicates(keys: IntArray, timestamps: IntArray, window_seconds: int) -> BoolArray:
    """Mark each key whose previous occurrence was at most `window_seconds` earlier."""
    index = InvertedIndex(keys, np.arange(len(keys)))
    rows = index.values
    mask = np.zeros(len(keys), dtype=bool)
    mask[rows[1:]] = (np.diff(index.keys) == 0) & (np.diff(timestamps[rows]) <= window_seconds)
    return mask


class DuplicateDetector:
    """`mark_duplicates` over consecutive batches. A negative window marks nothing."""

    def __init__(self, window_seconds: int) -> None:
        self._window_seconds = window_seconds
        self._keys = self._timestamps = np.empty(0, dtype=np.int64)

    def mark_batch(self, keys: IntArray, timestamps: IntArray) -> BoolArray:
        previous_count = len(self._keys)
        keys = np.concatenate([self._keys, keys])
        timestamps = np.concatenate([self._timestamps, timestamps])
        first = np.searchsorted(timestamps, timestamps.max(initial=0) - self._window_seconds)
        self._keys, self._timestamps = keys[first:].copy(), timestamps[first:].copy()
        return mark_duplicates(keys, timestamps, self._window_seconds)[previous_count:]
