"""Sparse pair lookups and row operations on CSR matrices."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from analytics.core.arrays import FloatArray, IntArray, expand_ranges, mark_run_starts

NOT_FOUND = -1
LOOKUPS_PER_BATCH = 1_000_000  # keeps the working memory near 100 MB


def pack_pairs(first: IntArray, second: IntArray) -> IntArray:
    return first.astype(np.int64, copy=False) << 32 | second


@dataclass(frozen=True, eq=False)
class PairIndex:
    keys: IntArray  # from `pack_pairs`, sorted

    def find_pairs(self, first: IntArray, second: IntArray) -> IntArray:
        """Return the index of each pair in `keys`, or `NOT_FOUND`, by binary search."""
        if not len(self.keys):
            return np.full(len(first), NOT_FOUND)
        requested = pack_pairs(first, second)
        index = np.searchsorted(self.keys[:-1], requested)
        return np.where(self.keys[index] == requested, index, NOT_FOUND)


class SparseTable:
    """A CSR matrix with vectorized lookup of single entries."""

    def __init__(self, matrix: csr_array) -> None:
        self.matrix, self._index = matrix, PairIndex(get_entry_keys(matrix))
        self._values: FloatArray = np.append(matrix.data, matrix.dtype.type(0))  # NOT_FOUND gives 0

    def get_values(self, row: IntArray, column: IntArray) -> FloatArray:
        entry = self._index.find_pairs(row, column)
        return self._values[entry]


def get_unique_pairs(first: IntArray, second: IntArray) -> tuple[IntArray, IntArray]:
    keys = np.sort(pack_pairs(first, second))
    keys = keys[mark_run_starts(keys)]
    return keys >> 32, keys & (2**32 - 1)


def get_row_indices(matrix: csr_array) -> IntArray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def get_entry_keys(matrix: csr_array) -> IntArray:
    """Sort the entries of `matrix` in place, and return their `pack_pairs` keys."""
    matrix.sort_indices()
    return pack_pairs(get_row_indices(matrix), matrix.indices)


def keep_row_largest(matrix: csr_array, count: int) -> csr_array:
    """Keep the `count` largest entries of each row."""
    lengths = np.diff(matrix.indptr)
    indptr = np.r_[0, np.cumsum(np.minimum(lengths, count))]
    _, entries = expand_ranges(matrix.indptr[:-1], matrix.indptr[:-1] + np.diff(indptr))
    bounds, offsets = matrix.indptr.tolist(), indptr.tolist()
    for row in np.flatnonzero(lengths > count).tolist():
        largest = (-matrix.data[bounds[row] : bounds[row + 1]]).argpartition(count)[:count]
        entries[offsets[row] : offsets[row + 1]] = bounds[row] + largest
    return csr_array((matrix.data[entries], matrix.indices[entries], indptr), matrix.shape)


def subsample_rows(matrix: csr_array, max_entries: int | IntArray) -> csr_array:
    """Keep at most `max_entries` evenly spaced entries of each row."""
    lengths = np.diff(matrix.indptr).astype(np.int64)
    new_lengths = np.minimum(lengths, max_entries)
    mask = np.repeat(new_lengths == lengths, lengths)
    long_rows = np.flatnonzero(new_lengths < lengths)
    index, offset = expand_ranges(np.zeros_like(long_rows), new_lengths[long_rows])
    row = long_rows[index]
    mask[matrix.indptr[row] + offset * lengths[row] // new_lengths[row]] = True
    indptr = np.r_[0, np.cumsum(new_lengths)].astype(matrix.indices.dtype)
    return csr_array((matrix.data[mask], matrix.indices[mask], indptr), matrix.shape)


def split_by_cost(costs: IntArray) -> Iterator[slice]:
    """Split rows into one or more slices whose `costs` each sum to about `LOOKUPS_PER_BATCH`."""
    starts = np.flatnonzero(mark_run_starts(np.cumsum(costs) // LOOKUPS_PER_BATCH))[1:].tolist()
    return map(slice, [0, *starts], [*starts, len(costs)], strict=True)


def sum_by_group(group: IntArray, values: ArrayLike, group_count: int) -> FloatArray:
    return np.bincount(group, np.asarray(values), group_count).astype(float, copy=False)
