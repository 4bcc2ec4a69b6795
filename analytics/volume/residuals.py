"""Residuals of counts against the baseline, and their alert thresholds.

Real volumes are heavy-tailed, each differently, so no fixed z-score suits all of them. The
threshold is a return level from peaks over threshold: a Pareto tail is fitted to the series' daily
maxima above their median.
"""

from collections.abc import Sequence

import numpy as np

from analytics.core.arrays import FloatArray, compute_column_medians
from analytics.core.times import HOUR
from analytics.volume.baseline import BIN_SECONDS, RETENTION_DAYS

WINDOWS = np.array([BIN_SECONDS, HOUR, 6 * HOUR])  # a spike, a burst and a sustained change
HOUR_WINDOW_INDEX = 1
ANOMALY_KINDS = "surge", "drop"
SURGE, DROP = range(len(ANOMALY_KINDS))

# The mean interval between exceedances of each window's surge threshold. With the three windows and
# the drops, it meets the alert budget of one a week. `benchmarks/evaluate.py surges` selects it.
RETURN_PERIOD_DAYS = 18
DROP_PERIOD_FACTOR = 2  # a drop has a longer return period, since most are just quiet days
MAX_LOG_EXCESS = 1.0  # winsorizes the maxima, so that one incident does not mask the next
# The Hill estimate of the tail index shrinks to this prior, with the weight of this many peaks.
PRIOR_TAIL_INDEX, PRIOR_PEAK_COUNT = 0.5, 4
MIN_MEDIAN_RESIDUAL = 2
MIN_THRESHOLD = 6  # Poisson standard deviations; it matters for low counts
MIN_DROP_HISTORY_DAYS = 2
EXTREME_CHANGE_FACTOR = 20  # an hour at this multiple of its baseline is a surge, whatever the tail


def compute_residuals(observed: FloatArray, expected: FloatArray) -> FloatArray:
    """Return Anscombe residuals, in standard deviations of a Poisson count."""
    return np.asarray(2 * (np.sqrt(observed + 3 / 8) - np.sqrt(expected + 3 / 8)))


def compute_extreme_counts(expected: FloatArray) -> FloatArray:
    """Return the hourly counts that are a surge at any residual threshold."""
    return EXTREME_CHANGE_FACTOR * np.maximum(expected, 1)


def compute_normal_band(
    expected: Sequence[float | None],
    drop_threshold: float | None,
    surge_threshold: float | None,
    change_factor: float | None,
) -> tuple[list[float | None], list[float | None]]:
    """Return the lowest and highest hourly counts that raise no alert, for each of `expected`."""
    levels = np.array(expected, dtype=float)
    residuals = np.array([[drop_threshold], [surge_threshold]], dtype=float) * [[-1], [1]]
    low, high = np.maximum(np.sqrt(levels + 3 / 8) + residuals / 2, 0) ** 2 - 3 / 8
    low = np.minimum(low, (levels + 1) / (change_factor or 1) - 1).clip(0)
    high = np.maximum(high, (levels + 1) * (change_factor or 1) - 1)
    high = np.minimum(high, compute_extreme_counts(levels))
    lows, highs = ([None if np.isnan(x) else float(x) for x in bound] for bound in (low, high))
    return lows, highs


class DailyResidualMaxima:
    """Each recent day's largest residual, with shape (kinds, windows, series)."""

    def __init__(self, series_count: int) -> None:
        self._shape = len(ANOMALY_KINDS), len(WINDOWS), series_count
        self._days: dict[int, FloatArray] = {}
        self._thresholds: dict[int, FloatArray] = {}  # a cache by day, until `evict_expired`

    def update(self, day: int, residuals: FloatArray) -> None:
        """The first axis of `residuals` is the bin. NaN values are ignored."""
        self._thresholds.pop(day + 1, None)  # a clock change can return to the previous day
        self._days[day] = np.fmax(np.fmax.reduce(residuals), self._days.get(day, np.nan))

    def evict_expired(self, today: int) -> None:
        self._days = {d: maxima for d, maxima in self._days.items() if d >= today - RETENTION_DAYS}
        self._thresholds = {}

    def compute_thresholds(self, day: int) -> FloatArray:
        """Return the thresholds for `day`. Those of drops are NaN if the history is too short."""
        if day not in self._thresholds:
            self._thresholds[day] = self._fit_thresholds(day)
        return self._thresholds[day]

    def _fit_thresholds(self, day: int) -> FloatArray:
        days = [self._days[d] for d in range(day - RETENTION_DAYS, day) if d in self._days]
        maxima = np.reshape(days, (len(days), np.prod(self._shape)))
        medians = np.fmax(compute_column_medians(maxima), MIN_MEDIAN_RESIDUAL)
        log_excesses = np.log(np.fmax(maxima / medians, 1)).clip(max=MAX_LOG_EXCESS)
        day_counts = np.isfinite(maxima).sum(axis=0)
        excess_sums = log_excesses.sum(axis=0) + PRIOR_PEAK_COUNT * PRIOR_TAIL_INDEX
        tail_indices = (excess_sums / (day_counts / 2 + PRIOR_PEAK_COUNT)).reshape(self._shape)
        # Half of the days have a peak above the median.
        peaks_per_period = RETURN_PERIOD_DAYS / 2 * np.reshape([1, DROP_PERIOD_FACTOR], (-1, 1, 1))
        thresholds = medians.reshape(self._shape) * peaks_per_period**tail_indices
        thresholds[DROP, day_counts.reshape(self._shape)[DROP] < MIN_DROP_HISTORY_DAYS] = np.nan
        return np.asarray(np.maximum(thresholds, MIN_THRESHOLD).round(3))
