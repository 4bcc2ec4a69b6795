"""A small neural network that predicts the mean and the 80% interval of a non-negative target."""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.optimize import minimize

from analytics.core.arrays import FloatArray

QUANTILES = np.array([[0.1], [0.9]])
OUTPUT_COUNT = 1 + len(QUANTILES)
# Small and strongly regularized, because a recording often has only 1,000 complete cascades.
HIDDEN_UNITS = 8
WEIGHT_DECAY = 7e-4
SKIP_WEIGHT_DECAY = WEIGHT_DECAY / 20  # favors a linear model
ENSEMBLE_SIZE = 4  # the error of one fit varies by 10% with its initialization
MAX_ITERATIONS = 150
PINBALL_SMOOTHING = 1e-3  # L-BFGS needs a differentiable loss
FIXED_POINT_SCALE = 2**18  # a float64 holds sums of products exactly up to 2**17


@dataclass(frozen=True)
class QuantileNetwork:
    """One tanh hidden layer and a skip connection. Inputs have the shape (features, examples)."""

    feature_statistics: FloatArray  # rows: min, max, mean and std in the training set
    input_weights: FloatArray  # from the features and a bias to the hidden units and the outputs
    output_weights: FloatArray  # from the hidden units to the outputs

    def predict(self, features: FloatArray) -> FloatArray:
        """Return three rows: the mean, the low quantile and the high quantile."""
        inputs = _standardize_features(features, self.feature_statistics)
        sums = _apply_weights(self.input_weights, inputs)
        hidden = np.tanh(sums[:-OUTPUT_COUNT])
        return _apply_softplus(sums[-OUTPUT_COUNT:] + _apply_weights(self.output_weights, hidden))

    @classmethod
    def fit(cls, features: FloatArray, targets: FloatArray) -> Self:
        """Fit an ensemble, and merge it into one network that has all the hidden units."""
        low, high = features.min(axis=1), features.max(axis=1)
        mean, deviation = features.mean(axis=1), features.std(axis=1)
        statistics = np.stack([low, high, mean, deviation])
        inputs = _standardize_features(features, statistics)
        ensemble = [_fit_weights(inputs, targets, seed) for seed in range(ENSEMBLE_SIZE)]
        input_weights, output_weights = zip(*ensemble, strict=True)
        skip_weights = np.mean(input_weights, axis=0)[:, HIDDEN_UNITS:]
        merged = np.hstack([*(w[:, :HIDDEN_UNITS] for w in input_weights), skip_weights])
        return cls(statistics, merged, np.vstack(output_weights) / ENSEMBLE_SIZE)


def compute_loss_and_gradient(
    parameters: FloatArray, inputs: FloatArray, targets: FloatArray, decay: FloatArray
) -> tuple[float, FloatArray]:
    """Squared error for the mean, smoothed pinball loss for the quantiles, and an L2 penalty.

    `parameters` is both weight matrices, flattened. `decay` has a coefficient for each parameter.
    """
    input_weights, output_weights = _split_parameters(parameters)
    sums = input_weights.T @ inputs
    hidden = np.tanh(sums[:HIDDEN_UNITS])
    predicted = _apply_softplus(sums[HIDDEN_UNITS:] + output_weights.T @ hidden)
    mean_error, quantile_error = np.vsplit(predicted - targets, [1])
    smooth_abs = np.sqrt(quantile_error**2 + PINBALL_SMOOTHING)
    loss = np.sum(mean_error**2) + np.sum(smooth_abs / 2 + (0.5 - QUANTILES) * quantile_error)

    output_gradient = np.r_[2 * mean_error, quantile_error / smooth_abs / 2 + 0.5 - QUANTILES]
    output_gradient /= len(targets)
    output_gradient *= -np.expm1(-predicted)  # the derivative of softplus
    sum_gradient = np.r_[output_weights @ output_gradient * (1 - hidden**2), output_gradient]
    gradient = np.r_[(inputs @ sum_gradient.T).ravel(), (hidden @ output_gradient.T).ravel()]
    return float(loss / len(targets) + decay @ parameters**2), gradient + 2 * decay * parameters


def _fit_weights(
    inputs: FloatArray, targets: FloatArray, seed: int
) -> tuple[FloatArray, FloatArray]:
    parameter_count = len(inputs) * (HIDDEN_UNITS + OUTPUT_COUNT) + HIDDEN_UNITS * OUTPUT_COUNT
    decay, initial = np.full(parameter_count, WEIGHT_DECAY), np.zeros(parameter_count)
    _split_parameters(decay)[0][:, HIDDEN_UNITS:] = SKIP_WEIGHT_DECAY
    # Only the hidden units need symmetry breaking. Other random weights would remain as noise.
    hidden_weights = _split_parameters(initial)[0][:, :HIDDEN_UNITS]
    hidden_weights[:] = np.random.default_rng(seed).normal(0, 0.2, hidden_weights.shape)
    result = minimize(
        compute_loss_and_gradient,
        initial,
        args=(inputs, targets, decay),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": MAX_ITERATIONS},
    )
    return _split_parameters(result.x)


def _split_parameters(parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return views of the input weights and the output weights."""
    head, tail = np.split(parameters, [-HIDDEN_UNITS * OUTPUT_COUNT])
    return head.reshape(-1, HIDDEN_UNITS + OUTPUT_COUNT), tail.reshape(HIDDEN_UNITS, OUTPUT_COUNT)


def _standardize_features(features: FloatArray, statistics: FloatArray) -> FloatArray:
    """Clip to the training range, standardize, and append a bias row."""
    minimum, maximum, mean, std = statistics[:, :, None]
    scaled = (np.clip(features, minimum, maximum) - mean) / np.maximum(std, 0.1)
    return np.concatenate([scaled, np.ones((1, features.shape[1]))])


def _apply_weights(weights: FloatArray, inputs: FloatArray) -> FloatArray:
    """Compute `weights.T @ inputs` in fixed point, so that every sum is exact.

    The rounding of BLAS would otherwise depend on the batch size.
    """
    weights, inputs = np.rint(weights * FIXED_POINT_SCALE), np.rint(inputs * FIXED_POINT_SCALE)
    return np.asarray(weights.T @ inputs / FIXED_POINT_SCALE**2)


def _apply_softplus(values: FloatArray) -> FloatArray:
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))
