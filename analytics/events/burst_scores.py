"""Burst scores for a term in `count` of `total` posts, against `baseline` of `baseline_total`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analytics.core.arrays import FloatArray, IntArray

type Baselines = tuple[FloatArray | float, IntArray | int]  # `baseline`, `baseline_total`


def compute_log_likelihood_ratio(
    count: IntArray, total: IntArray, baselines: Baselines, drift: FloatArray | float
) -> FloatArray:
    """Return the one-sided binomial log-likelihood ratio for a rise by more than factor `drift`.

    It is a two-sample test, so a short history gives a low score rather than a wrong baseline.
    """
    baseline, baseline_total = baselines
    baseline = np.minimum(drift * baseline, baseline_total)
    pooled = (count + baseline) / np.maximum(total + baseline_total, 1)
    ratio = _compute_deviance(count, total, pooled) + _compute_deviance(
        baseline, baseline_total, pooled
    )
    return np.where(count > pooled * total, ratio, 0)


def compute_count_ratio(
    count: IntArray, total: IntArray, baselines: Baselines, drift: FloatArray | float
) -> FloatArray:
    """Return the paper's core word score: `count` over its expected value, which is at least 1."""
    baseline, baseline_total = baselines
    divisor = np.maximum(baseline_total, 1)
    expected: FloatArray = baseline * total / divisor
    ratio = count / np.maximum(expected, 1)
    return np.where(baseline_total > 0, ratio, 0)


def _compute_deviance(
    count: IntArray | FloatArray | float, total: IntArray | int, probability: FloatArray
) -> FloatArray:
    """Return half the binomial deviance of `count` successes in `total` trials."""
    expected = probability * total
    return _compute_rel_entr(count, expected) + _compute_rel_entr(total - count, total - expected)


def _compute_rel_entr(x: IntArray | FloatArray | float, y: FloatArray) -> FloatArray:
    """Return the elementwise relative entropy, `x * log(x / y)`."""
    ratio: FloatArray = np.maximum(x, 1e-9) / np.maximum(y, 1e-9)
    log_ratio = np.log(ratio)
    return np.asarray(x * log_ratio)


@dataclass(frozen=True)
class BurstScorer:
    compute_score: Callable[[IntArray, IntArray, Baselines, FloatArray | float], FloatArray]
    deduplicate: bool  # count only independent mentions, rather than all posts
    enter_threshold: float  # the score at which a term starts or joins an event
    exit_threshold: float  # the score below which it is removed


BURST_SCORERS = {  # by `AnalysisSettings.ranking`
    # At 9, real streams with shuffled timestamps give about one false event a day.
    "surprise": BurstScorer(
        compute_log_likelihood_ratio, deduplicate=True, enter_threshold=9, exit_threshold=5
    ),
    "paper": BurstScorer(
        compute_count_ratio, deduplicate=False, enter_threshold=5, exit_threshold=2
    ),
}
