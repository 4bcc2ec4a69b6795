"""Detects gaps in collection. In a real drop the rate falls; in a gap it is abruptly zero."""

import numpy as np

from analytics.core.arrays import BoolArray, FloatArray
from analytics.volume.baseline import BINS_PER_HOUR

MIN_MISSING_POSTS = 20  # a Poisson count with this mean is zero once in 500 million
MIN_GAP_BINS = 2  # an immediate restart of the collector raises no alert
GAP_RATE_RATIO = 0.01  # a bin with at most this fraction of its expected count is empty
LOW_RATE_RATIO = 0.1  # after an hour below this fraction, empty bins are a drop and not a gap


class GapDetector:
    def __init__(self) -> None:
        self._last_hour_counts = np.zeros(BINS_PER_HOUR)
        self._open_run = np.zeros(3)  # of empty bins: length, missing posts, and the rate before it

    def detect_gaps(self, counts: FloatArray, expected: FloatArray) -> tuple[BoolArray, BoolArray]:
        """Mark the next bins that are abruptly empty, and those in a significant run of them.

        Posts must be missing both against `expected`, unless NaN, and against the preceding hour.
        """
        recent = np.concatenate([self._last_hour_counts, counts])
        self._last_hour_counts = recent[-BINS_PER_HOUR:]
        preceding_hours = np.array([recent[i : i + len(counts)] for i in range(BINS_PER_HOUR)])
        rates = preceding_hours.mean(axis=0)
        is_empty = counts <= GAP_RATE_RATIO * np.where(np.isnan(expected), rates, expected)
        rates[preceding_hours.max(axis=0) < LOW_RATE_RATIO * expected] = 0
        open_length, open_missing, open_rate = self._open_run

        rows = np.arange(len(counts))
        run_starts = np.maximum.accumulate(np.where(is_empty, 0, rows + 1))
        is_continued = (run_starts == 0) & (open_length > 0)
        sums = np.append(0, np.cumsum(np.where(np.isnan(expected), MIN_MISSING_POSTS, expected)))
        lengths = rows + 1 - run_starts + is_continued * open_length
        missing_counts = sums[rows + 1] - sums[run_starts] + is_continued * open_missing
        rates = np.where(is_continued, open_rate, rates[np.minimum(run_starts, rows)])
        self._open_run = np.array([lengths[-1], missing_counts[-1], rates[-1]])
        # At a constant rate: -log P(all posts of the hour and the run fall in the hour).
        neg_log_p = rates * BINS_PER_HOUR * np.log1p(lengths / BINS_PER_HOUR)
        is_significant = np.minimum(missing_counts, neg_log_p) >= MIN_MISSING_POSTS
        return is_empty & (rates > 0), (lengths >= MIN_GAP_BINS) & is_significant
