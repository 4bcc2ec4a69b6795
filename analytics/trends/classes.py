"""The five classes of hour-to-hour change, and the partial credit, of Gupta et al. 2012."""

import numpy as np

from analytics.core.arrays import FloatArray, IntArray

TREND_CLASSES = ("DEC3", "DEC2", "DEC1", "FLAT", "INC")
# Below this hourly count, Poisson noise (32% at 10) is wider than a class (25%). Such a forecast is
# marked as unreliable, and has no arrow.
MIN_RELIABLE_COUNT = 10


def get_class_limits(counts: IntArray) -> IntArray:
    """Return a row for each count: the highest next count in DEC3, DEC2, DEC1 and FLAT."""
    quarters = -(-counts[:, None] * np.array([1, 2, 3]) // 4) - 1
    return np.column_stack([quarters, counts])


def classify_change(counts: IntArray, next_counts: IntArray | FloatArray) -> IntArray:
    """Return indices into TREND_CLASSES."""
    return np.asarray((next_counts[:, None] > get_class_limits(counts)).sum(axis=1))


def compute_credit(predicted: IntArray, actual: IntArray) -> FloatArray:
    """Return 1 for the correct class, minus 0.25 for each class of distance."""
    return np.asarray(1 - np.abs(predicted - actual) / 4)
