"""One distribution for the next hour's count, so that the class, count and interval agree.

The change in log(count + 1) is logistic, with a location and a log scale that are linear in the
features. Fisher scoring with a Gaussian prior on the weights serves for both the offline fit and
the online updates, in constant memory.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.api.analyzer import Prior
from analytics.core.arrays import FloatArray, IntArray
from analytics.trends.features import FEATURE_COUNT

# The array names in a prior file. They are part of its format.
WEIGHTS_KEY = "trends.weights"
PRECISION_KEY = "trends.precision"
FEATURE_MEANS_KEY = "trends.typical"
DEFAULT_SCALE = 0.4  # without a prior: no change, within a factor of 2.4 at 80% probability
RIDGE_PRECISION = 10.0
PRIOR_SAMPLE_SIZE = 300  # the maximum weight of a prior, in examples, because streams differ
DECAY_EXAMPLES = 2000  # an example's weight is 1/e after this many newer ones, to follow drift
FIT_ITERATIONS = 30
# Standard deviations between streams, of the location's offset and slope and of the log scale's
# offset. These three parameters adapt after a few outcomes, and the other weights after hundreds.
OFFSET_DEVIATION, SLOPE_DEVIATION, LOG_SCALE_DEVIATION = 0.15, 0.3, 0.2
MIN_FEATURE_COUNT = 19  # in the oldest prior files

_LOG_SCALE_INFORMATION = (3 + np.pi**2) / 9  # the Fisher information of a logistic's log scale


def compute_log_change(counts: IntArray, next_counts: IntArray | FloatArray) -> FloatArray:
    return np.asarray(np.log1p(next_counts) - np.log1p(counts))


def migrate_prior(prior: Prior) -> Prior:
    """Give a weight of 0 to the features added since `prior` was fitted."""
    size = prior[FEATURE_MEANS_KEY].size if FEATURE_MEANS_KEY in prior else 0
    shapes = {FEATURE_MEANS_KEY: (size,), WEIGHTS_KEY: (2, size), PRECISION_KEY: (2, size, size)}
    is_consistent = all(key in prior and prior[key].shape == s for key, s in shapes.items())
    if not (is_consistent and MIN_FEATURE_COUNT <= size < FEATURE_COUNT):
        return prior
    return dict(prior) | {
        key: np.pad(prior[key], [(0, FEATURE_COUNT - size if n == size else 0) for n in shape])
        for key, shape in shapes.items()
    }


@dataclass(frozen=True)
class CountDistribution:
    """Logistic distributions of log(next count + 1)."""

    location: FloatArray
    scale: FloatArray

    @classmethod
    def from_features(cls, features: FloatArray, weights: FloatArray, counts: IntArray) -> Self:
        """`weights` is `TrendModel.weights`, or a stack of them with one for each row."""
        location, scale = _predict_parameters(features, weights)
        return cls(np.log1p(counts) + location, scale)

    def compute_cdf(self, counts: IntArray) -> FloatArray:
        """`counts` has a row for each distribution."""
        z = (np.log1p(np.maximum(counts, 0) + 0.5) - self.location[:, None]) / self.scale[:, None]
        return np.where(counts < 0, 0, (1 + np.tanh(z / 2)) / 2)

    def compute_interval(self) -> tuple[IntArray, IntArray, IntArray]:
        """Return the 10%, 50% and 90% quantiles of the count."""
        offsets = self.scale * np.log(9) * np.array([[-1], [0], [1]])
        low, median, high = np.expm1(self.location + offsets)
        median = np.round(median)
        quantiles = np.minimum(np.ceil(low), median), median, np.maximum(np.floor(high), median)
        low, median, high = np.clip(quantiles, 0, None).astype(np.int64)
        return low, median, high


class TrendModel:
    def __init__(self, feature_count: int, prior: Prior) -> None:
        default_weights = np.zeros((2, feature_count))  # rows: location, log scale
        default_weights[1, 0] = np.log(DEFAULT_SCALE)
        self.weights = prior.get(WEIGHTS_KEY, default_weights)
        self.feature_means = prior.get(FEATURE_MEANS_KEY, np.zeros(feature_count))
        fitted_precision = prior.get(PRECISION_KEY, np.zeros((2, 1, 1)))
        covariance = np.linalg.inv(RIDGE_PRECISION * np.eye(feature_count) + fitted_precision)
        self._prior_precision = np.linalg.inv(covariance + self._compute_stream_covariance())
        self._precision = self._prior_precision

    def partial_fit(
        self, features: FloatArray, targets: FloatArray, sample_weights: FloatArray
    ) -> None:
        """An independent example has a sample weight of 1."""
        gradient, information = _compute_derivatives(
            features, targets, sample_weights, self.weights
        )
        decay = np.exp(-sample_weights.sum() / DECAY_EXAMPLES)
        decayed_precision = decay * self._precision + (1 - decay) * self._prior_precision
        self._precision = decayed_precision + information
        self.weights = self.weights + _solve_systems(self._precision, gradient)

    @classmethod
    def fit_prior(
        cls, features: FloatArray, targets: FloatArray, sample_weights: FloatArray
    ) -> dict[str, FloatArray]:
        weights = default_weights = cls(features.shape[1], {}).weights
        ridge = RIDGE_PRECISION * np.eye(features.shape[1])
        for _ in range(FIT_ITERATIONS):
            gradient, information = _compute_derivatives(features, targets, sample_weights, weights)
            gradient -= RIDGE_PRECISION * (weights - default_weights)
            weights = weights + _solve_systems(ridge + information, gradient) / 2
        return {
            WEIGHTS_KEY: weights,
            PRECISION_KEY: information * min(1, PRIOR_SAMPLE_SIZE / sample_weights.sum()),
            FEATURE_MEANS_KEY: np.average(features, axis=0, weights=sample_weights),
        }

    def _compute_stream_covariance(self) -> FloatArray:
        """Return the covariance of `weights` under a random affine recalibration of the output."""
        intercept = np.eye(len(self.feature_means))[0]
        slope = self.weights[0] - intercept * (self.weights[0] * self.feature_means).sum()
        offset = np.outer(intercept, intercept)
        location = OFFSET_DEVIATION**2 * offset + SLOPE_DEVIATION**2 * np.outer(slope, slope)
        return np.array([location, LOG_SCALE_DEVIATION**2 * offset])


def _compute_derivatives(
    features: FloatArray, targets: FloatArray, sample_weights: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the log-likelihood's gradient and Fisher information, for each row of `weights`."""
    location, scale = _predict_parameters(features, weights)
    z = (targets - location) / scale
    influence = np.tanh(z / 2)
    derivatives = np.array([influence / scale, (z * influence - 1).clip(max=8)])
    curvature = np.array([1 / (3 * scale**2), np.full(len(targets), _LOG_SCALE_INFORMATION)])
    weighted = sample_weights[:, None] * features
    gradient = np.einsum("ki,ij->kj", derivatives, weighted)
    return gradient, np.einsum("kij,il->kjl", curvature[:, :, None] * weighted, features)


def _predict_parameters(features: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    # Not `@`, whose rounding may depend on the number of rows and of threads.
    location, log_scale = (features[:, None, :] * weights).sum(axis=-1).T.round(9)
    return location.clip(-6, 4), np.exp(log_scale.clip(-4, 0.5))


def _solve_systems(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0])
