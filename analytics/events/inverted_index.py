"""An inverted index packed into one sorted integer array: a range count is two binary searches."""

import numpy as np

from analytics.core.arrays import IntArray

_VALUE_BITS = 32  # holds a row number, or a Unix timestamp until 2106
_VALUE_MASK = (1 << _VALUE_BITS) - 1
EVICTION_GROWTH_FACTOR = 1.2  # amortizes the eviction pass


class InvertedIndex:
    """Pairs of a 31-bit key and a 32-bit value, sorted by key and then by value."""

    def __init__(self, keys: IntArray | None = None, values: IntArray | None = None) -> None:
        self._pairs = np.empty(0, dtype=np.int64)
        self._length_after_eviction = 0
        if keys is not None and values is not None:
            self._pairs = np.sort(keys << _VALUE_BITS | values)

    def __len__(self) -> int:
        return len(self._pairs)

    @property
    def keys(self) -> IntArray:
        return self._pairs >> _VALUE_BITS

    @property
    def values(self) -> IntArray:
        return self._pairs & _VALUE_MASK

    def get_values(self, offsets: IntArray) -> IntArray:
        return self._pairs[offsets] & _VALUE_MASK

    def find_offsets(self, keys: IntArray | int, values: IntArray | int) -> IntArray:
        """Return the lower bound of each (key, value) pair."""
        return np.asarray(self._pairs.searchsorted(keys << _VALUE_BITS | np.maximum(values, 0)))

    def count_range(
        self, keys: IntArray | int, start: IntArray | int, stop: IntArray | int
    ) -> IntArray:
        """Count each key's pairs with `start <= value < stop`."""
        return self.find_offsets(keys, stop) - self.find_offsets(keys, start)

    def find_dense_runs(self, count: int, span: int, min_value: int) -> tuple[IntArray, IntArray]:
        """Return the pairs from `min_value` on that end `count` pairs of one key within `span`."""
        ends = self._pairs[count - 1 :]
        ends = ends[ends - self._pairs[: len(ends)] < span]
        ends = ends[ends & _VALUE_MASK >= min_value]
        return ends >> _VALUE_BITS, ends & _VALUE_MASK

    def merge_from(self, other: InvertedIndex, min_value: int) -> None:
        """Add the pairs of `other`. Existing pairs below `min_value` are evicted lazily."""
        if len(self) > EVICTION_GROWTH_FACTOR * self._length_after_eviction:
            self._pairs = self._pairs[self._pairs.astype(np.uint32) >= max(min_value, 0)]
            self._length_after_eviction = len(self)
        self._pairs = np.concatenate([self._pairs, other._pairs])
        self._pairs.sort(kind="stable")  # merges two sorted runs in one pass
