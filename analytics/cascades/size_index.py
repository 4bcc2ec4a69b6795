"""The size of every answered cascade at any cutoff, without the cost of building its tree."""

import numpy as np
import polars as pl

from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.core.arrays import IntArray, mark_run_starts

_AGE_BITS = (CASCADE_TTL_SECONDS + 1).bit_length()


class SizeIndex:
    """`cascade_ids` (sorted), `opened_at` and `answered_at` have a row for each cascade."""

    def __init__(self, members: pl.DataFrame, timestamp: int) -> None:
        """Index the cascades that have two or more `members` and are open at `timestamp`."""
        numbers, ids, timestamps, expires_at = (
            members[name].to_numpy() for name in ("number", "cascade", "timestamp", "expires_at")
        )
        keys = (ids << _AGE_BITS) + (timestamps - expires_at + CASCADE_TTL_SECONDS)
        self._keys = keys = np.sort(keys.compress((numbers != ids) & (expires_at >= timestamp)))
        self._first_rows = np.flatnonzero(mark_run_starts(keys >> _AGE_BITS))
        self.cascade_ids, delays = np.divmod(keys[self._first_rows], 1 << _AGE_BITS)
        self.opened_at: IntArray = timestamps[numbers.searchsorted(self.cascade_ids)]
        self.answered_at: IntArray = self.opened_at + delays  # the first child's timestamp

    def find_cascades(self, cascade_ids: IntArray) -> IntArray:
        """Return the row of each of `cascade_ids`, or -1."""
        rows = self.cascade_ids.searchsorted(cascade_ids)
        is_found = np.append(self.cascade_ids, -1)[rows] == cascade_ids
        return np.asarray(np.where(is_found, rows, -1))

    def get_sizes(self, rows: IntArray, cutoffs: IntArray) -> IntArray:
        """`cutoffs` are exclusive, from `opened_at` + 1 to the expiry + 1. Both are broadcast."""
        keys = (self.cascade_ids[rows] << _AGE_BITS) + cutoffs - self.opened_at[rows]
        return np.asarray(1 + self._keys.searchsorted(keys) - self._first_rows[rows])
