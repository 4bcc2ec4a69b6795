"""Cumulative accuracy of the trend forecasts, and of the best constant forecast in hindsight."""

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray, IntArray
from analytics.trends.classes import TREND_CLASSES, compute_credit


def _compute_metrics(predicted: IntArray, actual: IntArray) -> FloatArray:
    metrics = predicted == actual, abs(predicted - actual) <= 1, compute_credit(predicted, actual)
    return np.stack(metrics, axis=-1)


_METRIC_NAMES = "exact", "within_one", "credit"
_CLASS_INDICES = np.arange(len(TREND_CLASSES))
_METRICS_BY_CLASS_PAIR = _compute_metrics(_CLASS_INDICES[:, None], _CLASS_INDICES)


class AccuracyTracker:
    def __init__(self) -> None:
        self._totals = np.zeros(len(TREND_CLASSES) + len(_METRIC_NAMES))  # class counts, metrics

    def add_outcomes(
        self, predicted: IntArray, actual: IntArray, prefix_lengths: IntArray
    ) -> pl.Series:
        """Return a `ForecastAccuracy` struct after each of the given prefixes of these outcomes."""
        is_class = actual[:, None] == _CLASS_INDICES
        increments = np.column_stack([is_class, _compute_metrics(predicted, actual)])
        totals = np.cumsum(np.vstack([self._totals, increments]), axis=0)
        self._totals = totals[-1].copy()
        class_counts, sums = np.hsplit(totals[prefix_lengths], [len(TREND_CLASSES)])
        sums_by_constant = np.einsum("sa,pam->spm", class_counts, _METRICS_BY_CLASS_PAIR)
        best_class = sums_by_constant[:, :, -1].argmax(axis=1)
        constant_sums = sums_by_constant[np.arange(len(best_class)), best_class]
        table = pl.DataFrame(
            {"constant": pl.Series(TREND_CLASSES).gather(best_class)}
            | dict(zip(_METRIC_NAMES, sums.T, strict=True))
            | {f"constant_{n}": v for n, v in zip(_METRIC_NAMES, constant_sums.T, strict=True)}
        )
        outcome_count = pl.lit(pl.Series("scored", class_counts.sum(axis=1).astype(int)))
        columns = (pl.exclude("constant") / outcome_count).round(4), pl.col("constant")
        table = table.select(outcome_count, *(pl.when(outcome_count > 0).then(c) for c in columns))
        return table.to_struct("scoreboard")
