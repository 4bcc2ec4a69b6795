"""Detects outages of a recording, so that censored cascades are not treated as complete."""

import numpy as np

from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.core.arrays import BoolArray, IntArray
from analytics.core.times import HOUR

# An outage starts where the next WINDOW_POSTS posts span at least MIN_OUTAGE_SECONDS, and at least
# MIN_SLOWDOWN_RATIO times the span of the previous window. A natural decline is more gradual.
MIN_OUTAGE_SECONDS, MIN_SLOWDOWN_RATIO, WINDOW_POSTS = 6 * HOUR, 100, 20
UNCONFIRMED = np.iinfo(np.int64).max


class OutageDetector:
    def __init__(self) -> None:
        self._outage_starts = np.zeros(0, np.int64)  # the timestamp of the last post before each
        self._timestamps = np.zeros(0, np.int64)

    def add_timestamps(self, timestamps: IntArray) -> None:
        tail, starts = self._timestamps[-2 * WINDOW_POSTS :], self._outage_starts
        if len(tail):
            starts = starts[starts >= tail[0] - CASCADE_TTL_SECONDS - 1]
        self._timestamps = timestamps = np.r_[tail, timestamps]
        spans = timestamps[WINDOW_POSTS:] - timestamps[:-WINDOW_POSTS]
        thresholds = np.maximum(MIN_OUTAGE_SECONDS, MIN_SLOWDOWN_RATIO * spans[:-WINDOW_POSTS])
        is_outage = spans[WINDOW_POSTS:] >= thresholds
        self._outage_starts = np.r_[starts, timestamps[WINDOW_POSTS:-WINDOW_POSTS][is_outage]]

    def get_confirmation_times(self, cutoffs: IntArray) -> IntArray:
        """Return the timestamp at which all outages before each cutoff are known, or UNCONFIRMED.

        Valid only for cutoffs that were unconfirmed before the latest `add_timestamps`.
        """
        indices = np.searchsorted(self._timestamps, cutoffs) + WINDOW_POSTS - 1
        return np.asarray(np.append(self._timestamps, UNCONFIRMED).take(indices, mode="clip"))

    def is_uninterrupted(self, starts: IntArray, cutoffs: IntArray) -> BoolArray:
        """`cutoffs` must be confirmed."""
        outages = self._outage_starts
        return np.asarray(outages.searchsorted(starts) == outages.searchsorted(cutoffs))
