"""The default diffusion model: MAP logistic regression and boosted trees on `features`.

Training is by forward chaining: an item's features come only from the periods before it began.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
import polars as pl
from scipy.special import expit
from threadpoolctl import threadpool_limits
lazy from scipy.optimize import minimize
lazy from sklearn.ensemble import HistGradientBoostingClassifier

from analytics.accounts.diffusion.candidates import CandidateGenerator, PrefixAffinities
from analytics.accounts.diffusion.features import extract_features
from analytics.accounts.diffusion.history import SharingHistory
from analytics.accounts.diffusion.prefixes import CascadePrefixes, PrefixAccountPairs, sample_evenly
from analytics.core.arrays import FloatArray, IntArray

# A Gaussian prior on the coefficients, which dominates in the first minutes of a recording.
PRIOR_MEANS = {"succession": 0.4, "precedence": 0.2, "influence": 0.4, "recent_activity": 0.3}
PRIOR_INTERCEPT = -7.0
PRIOR_PRECISION, INTERCEPT_PRECISION = 20.0, 0.1
# With fewer, the trees make the regression worse on later items.
MIN_ADOPTIONS_FOR_TREES, MIN_CLASS_SIZE_FOR_TREES = 3000, 100
TREE_FRACTION = 0.3  # of the pairs; the trees would not lift the others into the top ten
TREE_PARAMETERS = {
    "learning_rate": 0.11, "max_iter": 80, "max_leaf_nodes": 16, "min_samples_leaf": 40,
    "l2_regularization": 10, "max_features": 0.25, "early_stopping": False, "random_state": 0,
}  # fmt: skip
# With fewer distinct values than bins, scikit-learn skips its weighted quantiles, which take three
# times as long as the trees.
QUANTIZATION_STEPS_PER_UNIT = 12

type Classifier = Callable[[pl.DataFrame], FloatArray]  # features to probabilities

# Followers of a sharer adopt for other reasons than the rest, so each kind has its own classifier.
IS_EXPOSED = pl.col("followed_sharers") > 0
PERIOD_COUNT = 8
MAX_PREFIXES, MAX_QUICK_PREFIXES = 8000, 1000  # in the training set, latest periods first
NEGATIVE_SAMPLING_FACTOR = 8  # one in this many negative examples is kept, with this weight


@dataclass(frozen=True, eq=False)
class LogisticObjective:
    """The negative log posterior of a weighted logistic regression with a Gaussian prior."""

    inputs: FloatArray
    labels: FloatArray
    weights: FloatArray
    prior_mean: FloatArray
    prior_precision: FloatArray

    def compute_loss_and_gradient(self, coefficients: FloatArray) -> tuple[float, FloatArray]:
        log_odds, deviation = self.inputs @ coefficients, coefficients - self.prior_mean
        prior_gradient = self.prior_precision * deviation
        log_loss = self.weights @ (np.logaddexp(0, log_odds) - self.labels * log_odds)
        gradient = self.weights * (expit(log_odds) - self.labels) @ self.inputs
        return log_loss + prior_gradient @ deviation / 2, gradient + prior_gradient

    def compute_hessian(self, coefficients: FloatArray) -> FloatArray:
        probability = expit(self.inputs @ coefficients)
        curvature = self.weights * probability * (1 - probability)
        return np.asarray(self.inputs.T * curvature @ self.inputs + np.diag(self.prior_precision))


def fit_logistic_regression(
    features: pl.DataFrame, labels: FloatArray, weights: FloatArray
) -> Classifier:
    """Fit by trust-region Newton steps. With no examples, the result is the prior mean."""
    # A key of `PRIOR_MEANS` that is not a column adds a coefficient, and so raises a shape error.
    means = dict.fromkeys(features.columns, 0.0) | PRIOR_MEANS
    prior_mean = np.array([*means.values(), PRIOR_INTERCEPT])
    precision = np.array([PRIOR_PRECISION] * features.width + [INTERCEPT_PRECISION])
    inputs = np.c_[features.to_numpy(), np.ones(len(features))]
    objective = LogisticObjective(inputs, labels, weights, prior_mean, precision)
    # This resolves the lazy import first: `threadpool_limits` only affects loaded libraries.
    solve = partial(minimize, method="trust-exact", jac=True, hess=objective.compute_hessian)
    with threadpool_limits(1):
        solution = solve(objective.compute_loss_and_gradient, prior_mean, tol=0.01).x
    return lambda rows: expit((rows.to_numpy() * solution[:-1]).sum(axis=1) + solution[-1])


def fit_ensemble(features: pl.DataFrame, labels: FloatArray, weights: FloatArray) -> Classifier:
    """Average the logistic regression with boosted trees, for the pairs that it ranks highest."""
    predict_linear = fit_logistic_regression(features, labels, weights)
    if not len(features):
        return predict_linear
    probability = predict_linear(features)
    threshold = np.quantile(probability, 1 - TREE_FRACTION, weights=weights, method="inverted_cdf")
    is_top = probability >= threshold
    features, labels, weights = features.filter(is_top), labels[is_top], weights[is_top]
    if min(labels.sum(), (1 - labels).sum()) < MIN_CLASS_SIZE_FOR_TREES:
        return predict_linear
    # Without a follow graph, a third of the features are constant.
    columns = [
        column.name for column in features if column.min() != column.max()
    ] or features.columns
    trees = HistGradientBoostingClassifier(**TREE_PARAMETERS)
    with threadpool_limits(1):  # OpenMP barriers make several threads very slow on a busy machine
        trees.fit(_quantize_features(features[columns]), labels, weights)

    def predict(rows: pl.DataFrame) -> FloatArray:
        probability = predict_linear(rows)
        if (is_top := probability >= threshold).any():
            with threadpool_limits(1):
                inputs = _quantize_features(rows[columns].filter(is_top))
                probability[is_top] = (probability[is_top] + trees.predict_proba(inputs)[:, 1]) / 2
        return probability

    return predict


def _quantize_features(features: pl.DataFrame) -> FloatArray:
    return np.asarray(np.rint(QUANTIZATION_STEPS_PER_UNIT * features.to_numpy(order="c")))


class DefaultModel:
    def __init__(self, history: SharingHistory, quick: bool = False) -> None:
        """With `quick`, train on fewer prefixes and fit no trees."""
        self._generator = CandidateGenerator(history)
        self._get_affinities = lru_cache(1)(partial(PrefixAffinities, history))
        self._examples = _build_training_set(history, MAX_QUICK_PREFIXES if quick else MAX_PREFIXES)
        is_linear = quick or history.adoption_counts.sum() < MIN_ADOPTIONS_FOR_TREES
        self._fit = fit_logistic_regression if is_linear else fit_ensemble

    def select_candidates(self, prefixes: CascadePrefixes) -> PrefixAccountPairs:
        return self._generator.select_candidates(self._get_affinities(prefixes))

    def score_next(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> FloatArray:
        """Return the probability that each account shares next, given that some account does."""
        return self._next_classifier(
            extract_features(self._get_affinities(prefixes), prefix, account)
        )

    def score_later(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> FloatArray:
        """Return the probability that each account shares at any later time."""
        features = extract_features(self._get_affinities(prefixes), prefix, account)
        is_exposed, scores = (
            features.select(IS_EXPOSED).to_series().to_numpy(),
            np.zeros(len(prefix)),
        )
        if is_exposed.any():
            scores[is_exposed] = self._exposed_classifier(features.filter(is_exposed))
        if not is_exposed.all():
            scores[~is_exposed] = self._unexposed_classifier(features.filter(~is_exposed))
        return scores

    @cached_property
    def _next_classifier(self) -> Classifier:
        return self._fit_classifier(self._examples.filter("has_next"), "is_next")

    @cached_property
    def _exposed_classifier(self) -> Classifier:
        return self._fit_classifier(self._examples.filter(IS_EXPOSED), "is_later")

    @cached_property
    def _unexposed_classifier(self) -> Classifier:
        return self._fit_classifier(self._examples.filter(~IS_EXPOSED), "is_later")

    def _fit_classifier(self, examples: pl.DataFrame, label_column: str) -> Classifier:
        features = examples.drop("is_next", "is_later", "has_next", "weight")
        labels = examples[label_column].cast(float).to_numpy()
        return self._fit(features, labels, examples["weight"].to_numpy())


def _build_training_set(history: SharingHistory, max_prefixes: int) -> pl.DataFrame:
    shares, frames, end = history.shares, [], np.iinfo(np.int64).max
    item_starts = shares.timestamp[shares.first_rows]
    start_by_row = np.repeat(item_starts, shares.sizes)
    period_starts = np.unique(sample_evenly(item_starts, PERIOD_COUNT + 1)[1:-1])
    for start in period_starts[::-1].tolist() or [end]:
        rows = np.flatnonzero((start_by_row >= start) & (start_by_row < end))
        prefixes = CascadePrefixes(shares, sample_evenly(rows, max_prefixes))
        frames.append(_build_examples(history.filter_before(start), prefixes))
        end, max_prefixes = start, max_prefixes - len(prefixes)
        if not max_prefixes:
            break
    return pl.concat(frames)


def _build_examples(history: SharingHistory, prefixes: CascadePrefixes) -> pl.DataFrame:
    affinities = PrefixAffinities(history, prefixes)
    prefix, account = CandidateGenerator(history).select_candidates(affinities)
    is_later, rng = prefixes.is_later_sharer(prefix, account), np.random.default_rng(0)
    mask = is_later | (rng.integers(NEGATIVE_SAMPLING_FACTOR, size=len(prefix)) == 0)
    prefix, account, is_later = prefix[mask], account[mask], is_later[mask]
    return extract_features(affinities, prefix, account).with_columns(
        is_next=prefixes.is_next_sharer(prefix, account),
        is_later=is_later,
        has_next=prefixes.shares.remaining_count[prefixes.last_row[prefix]] > 0,
        weight=np.where(is_later, 1.0, NEGATIVE_SAMPLING_FACTOR),
    )
