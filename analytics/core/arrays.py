"""Array type aliases and vectorized operations on ragged arrays."""

import numpy as np
from numpy.typing import NDArray

type IntArray = NDArray[np.int64]
type FloatArray = NDArray[np.float64]
type BoolArray = NDArray[np.bool_]


def expand_ranges(starts: IntArray, stops: IntArray) -> tuple[IntArray, IntArray]:
    """Return (range index, value) for every value of each `range(start, stop)`.

    >>> expand_ranges(np.array([5, 0]), np.array([7, 1]))
    (array([0, 0, 1]), array([5, 6, 0]))
    """
    lengths = np.maximum(stops - starts, 0)
    values = (starts - lengths.cumsum() + lengths).repeat(lengths)
    return np.arange(len(lengths)).repeat(lengths), values + np.arange(len(values))


def mark_run_starts(values: IntArray) -> BoolArray:
    """Mark the first value, and each that differs from its predecessor."""
    is_start = np.ones(len(values), dtype=bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start


def compute_column_medians(table: FloatArray) -> FloatArray:
    """A faster `np.nanmedian(table, axis=0)` that does not warn about all-NaN columns."""
    columns = np.arange(table.shape[1])
    ordered = np.sort(table, axis=0) if len(table) else np.full((1, len(columns)), np.nan)
    counts = np.isfinite(ordered).sum(axis=0)
    return np.asarray((ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2)
