"""Conformal calibration: scales forecast intervals to cover 80% of the latest outcomes."""

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray, IntArray

COVERAGE = 0.8
WINDOW_OUTCOMES = 200
PRIOR_OUTCOMES = 20  # on the bound of the unscaled interval, so that a few outcomes change nothing
MIN_SCALE, MAX_SCALE = 0.5, 2
# Widths are measured in log(log growth + GROWTH_OFFSET), so a low bound near 0 stays near 0.
GROWTH_OFFSET, MIN_HALF_WIDTH = 0.02, 0.01


class IntervalCalibrator:
    """`forecasts` arguments have three rows of log growth: mean, low quantile and high quantile."""

    def __init__(self) -> None:
        self._scores = np.ones(PRIOR_OUTCOMES)
        self._available_at, self._scales = np.zeros(0, np.int64), np.ones(1)

    def add_outcomes(
        self, available_at: IntArray, forecasts: FloatArray, sizes: IntArray, min_cutoff: int
    ) -> None:
        """`sizes` has a row of (current, final) for each. Later cutoffs start at `min_cutoff`."""
        (mean, low, high), (current, final) = np.log(forecasts + GROWTH_OFFSET), sizes.T
        # `to_final_sizes` rounds the low bound to the nearest size, and the high bound down.
        upper, actual = np.log(np.log([final + 0.5, final] / current) + GROWTH_OFFSET)
        below = (mean - upper) / np.maximum(mean - low, MIN_HALF_WIDTH)
        above = (actual - mean) / np.maximum(high - mean, MIN_HALF_WIDTH)
        self._scores = np.r_[self._scores[-WINDOW_OUTCOMES:], np.maximum(below, above)]
        scales = pl.Series(self._scores).rolling_quantile(
            COVERAGE, window_size=WINDOW_OUTCOMES, min_samples=1
        )
        first = self._available_at.searchsorted(min_cutoff)
        self._available_at = np.r_[self._available_at[first:], available_at]
        self._scales = np.r_[self._scales[first:], scales.to_numpy()[-len(available_at) :]]

    def scale_intervals(self, cutoffs: IntArray, forecasts: FloatArray) -> FloatArray:
        """Use the outcomes that were available before each cutoff."""
        scales = self._scales[self._available_at.searchsorted(cutoffs)].clip(MIN_SCALE, MAX_SCALE)
        ratios = (forecasts[1:] + GROWTH_OFFSET) / (forecasts[0] + GROWTH_OFFSET)
        bounds = (forecasts[0] + GROWTH_OFFSET) * ratios**scales - GROWTH_OFFSET
        return np.vstack([forecasts[0], np.maximum(bounds, 0)])
