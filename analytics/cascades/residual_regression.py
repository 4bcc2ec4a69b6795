"""Recursive ridge regression with group effects, on residuals that are observed in increments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analytics.core.arrays import FloatArray, IntArray, mark_run_starts
from analytics.core.times import DAY

MEMORY_EXAMPLES = 1500  # the time constant of the exponential forgetting, for each horizon
# A refit needs a fraction more examples, within limits, which bounds the cost. One of high priority
# also comes after a part of those, once REFIT_SECONDS have passed, as on a sparse stream.
REFIT_FRACTIONS, MAX_REFIT_INTERVALS = (1, 0.2), (2048, 384)  # by priority
MIN_REFIT_INTERVAL, REFIT_SECONDS, EARLY_REFIT_FRACTION = 8, DAY, 0.15
DRIFT_MEMORY, DRIFT_PENALTY = 25, 20  # in complete observations, for a moving mean of the errors
# Penalties, in examples. The first features are neither centered nor scaled, and the first is 1.
RAW_FEATURE_COUNT, RAW_PENALTY, STANDARDIZED_PENALTY = 2, 1, 12
GROUP_PENALTIES = 6, 8  # for each column of `group_keys`
MAX_GROUPS = 2500  # beyond this, the quarter with the lowest weight is dropped
MIN_STANDARD_DEVIATION, MAX_Z_SCORE = 0.1, 3.5
MISSING_KEY = -1


class Increments(NamedTuple):
    """Arrays with one row for each example: the part of a residual that one horizon adds."""

    available_at: IntArray  # ascending
    horizon: IntArray
    features: FloatArray
    group_keys: IntArray  # a key must not occur in two columns
    residual: FloatArray

    def select_rows(self, rows: IntArray | slice) -> Increments:
        return Increments._make(column[rows] for column in self)


@dataclass(frozen=True)
class _RidgeFit:
    available_at: int
    bounds: FloatArray  # the lowest and the highest value of each feature
    weights: FloatArray
    group_keys: IntArray  # sorted
    group_effects: FloatArray

    def predict(self, features: FloatArray, group_keys: IntArray) -> FloatArray:
        indices = self.group_keys[:-1].searchsorted(group_keys)
        effects = self.group_effects[indices] * (self.group_keys[indices] == group_keys)
        # Not a matrix product, whose rounding would depend on the number of rows.
        return np.asarray((features.clip(*self.bounds) * self.weights).sum(1) + effects.sum(1))


class ResidualRegression:
    """Each horizon has its own weights, and the complete residual is the sum over the horizons.

    `fractions` has each horizon's expected part of the residual. A horizon's raw weights are shrunk
    to those of the previous one, so the early horizons are extrapolated until the late are known.
    """

    def __init__(
        self,
        fractions: FloatArray,
        feature_count: int,
        has_priority: bool,
        penalty_factor: float = 1,
    ) -> None:
        self._fractions, self._has_priority = fractions, has_priority
        self._penalty_factor = penalty_factor  # of all penalties but RAW_PENALTY
        # For each horizon, the decayed Gram matrix of the features and the residual.
        self._grams = np.zeros((len(fractions), feature_count + 1, feature_count + 1))
        self._group_keys, self._group_sums = np.zeros(0, np.int64), np.zeros((3, 0))
        self._drift_sums = np.zeros(2)  # error and weight
        self._pending: Increments | None = None
        self._example_count = 0
        self._fits: list[_RidgeFit] = []

    def add_examples(self, examples: Increments, min_cutoff: int) -> None:
        """Later predictions must have cutoffs from `min_cutoff` on."""
        del self._fits[: max(sum(fit.available_at < min_cutoff for fit in self._fits) - 1, 0)]
        if self._pending:
            examples = Increments(*map(np.concatenate, zip(self._pending, examples, strict=True)))
        while len(examples.horizon) >= (count := self._get_refit_interval(examples.available_at)):
            self._fits.append(self._update_fit(examples.select_rows(slice(count))))
            self._example_count += count
            examples = examples.select_rows(slice(count, None))
        self._pending = Increments._make(map(np.copy, examples))

    def predict(self, cutoffs: IntArray, features: FloatArray, group_keys: IntArray) -> FloatArray:
        """Return the complete residual of each row, from the examples before its cutoff."""
        versions = np.searchsorted([fit.available_at for fit in self._fits], cutoffs)
        order, residuals = np.argsort(versions), np.zeros(len(versions))
        for rows in np.split(order, np.flatnonzero(mark_run_starts(versions[order])))[1:]:
            if version := versions[rows[0]]:
                residuals[rows] = self._fits[version - 1].predict(features[rows], group_keys[rows])
        return residuals

    def _get_refit_interval(self, available_at: IntArray) -> int:
        priority = int(self._has_priority)
        interval = min(
            self._example_count * REFIT_FRACTIONS[priority], MAX_REFIT_INTERVALS[priority]
        )
        if priority and self._fits:
            late_count = 1 + int(
                available_at.searchsorted(self._fits[-1].available_at + REFIT_SECONDS)
            )
            interval = min(interval, max(late_count, interval * EARLY_REFIT_FRACTION))
        return max(int(interval), MIN_REFIT_INTERVAL)

    def _update_fit(self, examples: Increments) -> _RidgeFit:
        values = np.column_stack([examples.features, examples.residual])
        for horizon in np.unique(examples.horizon):
            rows, gram = values[examples.horizon == horizon], self._grams[horizon]
            gram *= np.exp(-len(rows) / MEMORY_EXAMPLES)
            gram += rows.T @ rows
        total = self._grams.sum(axis=0)[:-1, :-1]
        mean = total[0] / total[0, 0]
        std = np.sqrt(
            np.maximum(total.diagonal() / total[0, 0] - mean**2, MIN_STANDARD_DEVIATION**2)
        )
        weights = self._solve_weights(mean, std).round(6)  # hides the rounding of BLAS
        errors = examples.residual - (examples.features * weights[examples.horizon]).sum(axis=1)
        fractions, total_weights = self._fractions[examples.horizon], weights.sum(axis=0)
        effects = self._update_groups(examples.group_keys, errors, fractions)
        total_weights[0] += self._update_drift(errors, fractions)
        std[:RAW_FEATURE_COUNT] = np.inf
        bounds = (mean + np.outer([-MAX_Z_SCORE, MAX_Z_SCORE], std)).round(6)
        available_at = int(examples.available_at[-1])
        return _RidgeFit(available_at, bounds, total_weights, self._group_keys, effects)

    def _solve_weights(self, mean: FloatArray, std: FloatArray) -> FloatArray:
        """Return a row for each horizon. The penalties apply as if the features were centered."""
        raw = np.eye(RAW_FEATURE_COUNT, len(mean))  # maps the weights to the raw, centered ones
        raw[0, RAW_FEATURE_COUNT:] = mean[RAW_FEATURE_COUNT:]
        is_standardized = np.arange(len(std)) >= len(raw)
        penalty = np.diag(self._penalty_factor * STANDARDIZED_PENALTY * std**2 * is_standardized)
        grams, products = self._grams[:, :-1, :-1], self._grams[:, :-1, -1:]
        right_sides = np.dstack([products, np.tile(RAW_PENALTY * raw.T, (len(grams), 1, 1))])
        solutions = np.linalg.solve(grams + (penalty + RAW_PENALTY * raw.T @ raw), right_sides)
        weights, raw_weights = solutions[:, :, 0], np.zeros(len(raw))
        for horizon, fraction in enumerate(self._fractions):
            weights[horizon] += solutions[horizon, :, 1:] @ (fraction * raw_weights)
            raw_weights = raw @ weights[horizon] / fraction
        return weights

    def _update_drift(self, errors: FloatArray, fractions: FloatArray) -> float:
        """Return the shrunk mean of the latest errors, which the long memory is slow to follow."""
        decays = np.exp((fractions.cumsum() - fractions.sum()) / DRIFT_MEMORY)
        self._drift_sums *= np.exp(-fractions.sum() / DRIFT_MEMORY)
        self._drift_sums += (errors * decays).sum(), (fractions * decays).sum()
        error, weight = self._drift_sums
        return float(error / (weight + self._penalty_factor * DRIFT_PENALTY))

    def _update_groups(
        self, group_keys: IntArray, errors: FloatArray, fractions: FloatArray
    ) -> FloatArray:
        """Return each group's shrunk mean error. A column of keys fits the previous's errors."""
        old_count = len(self._group_keys)
        keys, groups = np.unique(np.r_[self._group_keys, group_keys.T.ravel()], return_inverse=True)
        sums = np.zeros((3, len(keys)))  # error, weight and penalty
        sums[:, groups[:old_count]] = self._group_sums
        sums[:2] *= np.exp(-fractions.sum() / MEMORY_EXAMPLES)
        columns = groups[old_count:].reshape(-1, len(errors))
        for column, penalty in zip(
            columns, self._penalty_factor * np.array(GROUP_PENALTIES), strict=True
        ):
            sums[0] += np.bincount(column, errors, len(keys))
            sums[1] += np.bincount(column, fractions, len(keys))
            sums[2, column] = penalty
            sums[0, keys == MISSING_KEY] = 0
            errors = errors - fractions * sums[0, column] / (sums[1, column] + penalty)
        if len(keys) > MAX_GROUPS:
            retained = np.sort(np.argsort(-sums[1], kind="stable")[: MAX_GROUPS * 3 // 4])
            keys, sums = keys[retained], sums[:, retained]
        self._group_keys, self._group_sums = keys, sums
        return np.asarray(sums[0] / (sums[1] + sums[2]))
