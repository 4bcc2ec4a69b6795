"""Scores the cascade models and their baselines on a chronological split of complete cascades."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product, starmap

import numpy as np
import polars as pl
lazy from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from analytics.api.analyzer import AnalysisSettings, Batch, Prior
from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.cascades.mutable_trees import MAX_CANDIDATES
from analytics.cascades.open_cascades import MAX_MEMBERS, MIN_CASCADE_SIZE, OpenCascades
from analytics.cascades.parent_prediction import ParentExamples, predict_parent_probabilities
from analytics.cascades.shape_forecast import SHAPE_COLUMNS, simulate_final_shape
from analytics.cascades.size_forecast import predict_log_growth, to_final_sizes
from analytics.cascades.tracker import CascadeTracker
from analytics.cascades.training import iter_ended_cascades
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import FloatArray, IntArray, expand_ranges

TRAIN_FRACTION = 0.7
MIN_TRAINING_CASCADES = 20
MAX_SAMPLED_CASCADES = 700  # from each side of the split, for the parent and shape metrics
SEQUENCE_LENGTH = 5  # consecutive posts in the "cumulative" metric
MIN_PROBABILITY = 1e-6  # keeps the log loss finite
AGE_FRACTIONS = np.array([[1], [2], [4], [6], [9], [12]]) / 12
# The grid search for the Hawkes baseline: kernel scale in seconds, exponent, and branching ratio.
HAWKES_GRID = (30, 100, 300, 1000, 3000), (0.1, 0.25, 0.5, 1), (0, 0.1, 0.3, 0.5)

type MetricsByModel = dict[str, dict[str, float]]  # both levels of keys are JSON fields


@dataclass(frozen=True)
class CascadeScores:
    cascades: int  # in the test set
    posts: int  # whose parent was predicted
    size: MetricsByModel
    parent: MetricsByModel
    shape: MetricsByModel


class CascadeEvaluation:
    """Observes each cascade until `observed_posts` or, if that is None, until `age_seconds`."""

    def __init__(
        self, batches: Iterable[Batch], age_seconds: int, observed_posts: int | None
    ) -> None:
        self._trees = trees = collect_complete_trees(batches)
        tree_indices = np.arange(len(trees.root_rows))
        final_sizes = trees.get_sizes(tree_indices, trees.opened_at + CASCADE_TTL_SECONDS + 1)
        if observed_posts is None:
            cutoffs = trees.opened_at + age_seconds + 1
            is_selected = trees.get_sizes(tree_indices, cutoffs) >= MIN_CASCADE_SIZE
        else:
            last_rows = trees.root_rows + final_sizes.clip(0, observed_posts) - 1
            cutoffs = trees.members["timestamp"].to_numpy()[last_rows] + 1
            is_selected = final_sizes >= observed_posts
        # A root that predates its first observation has a history that the recording lacks.
        started_at = trees.get_statistics(tree_indices, cutoffs)["started"].to_numpy()
        selected = np.flatnonzero(is_selected & (started_at == trees.opened_at))
        self._tree_indices, self._cutoffs = selected, cutoffs[selected]
        self._sizes = trees.get_sizes(selected, self._cutoffs)
        self._final_sizes, opened_at = final_sizes[selected], trees.opened_at[selected]
        self._test_indices = np.arange(int(TRAIN_FRACTION * len(selected)), len(selected))
        self.split_timestamp = int(opened_at[self._test_indices[0]]) if len(selected) else 0
        self.train_indices = np.flatnonzero(opened_at + CASCADE_TTL_SECONDS <= self.split_timestamp)

    def compute_scores(self, batches: Iterable[Batch], settings: AnalysisSettings) -> CascadeScores:
        """`batches` repeats the constructor's. Fit the prior on posts before `split_timestamp`."""
        forecasts = self._predict_sizes(batches, settings)
        actual = self._final_sizes[self._test_indices]
        size = {model: _score_sizes(forecast, actual) for model, forecast in forecasts.items()}
        post_count, parent = self._score_parent_models(settings.prior)
        shape = self._score_shape_models(forecasts["default"]["size"].to_numpy(), settings.prior)
        return CascadeScores(len(actual), post_count, size, parent, shape)

    def _predict_sizes(
        self, batches: Iterable[Batch], settings: AnalysisSettings
    ) -> dict[str, pl.DataFrame]:
        trees, test, sizes = self._trees, self._test_indices, self._sizes
        statistics = trees.get_statistics(self._tree_indices[test], self._cutoffs[test])
        forecasts = {"default": replay_size_forecasts(batches, settings, trees, statistics)}
        for model, prior in ("prior alone", settings.prior), ("no prior", {}):
            log_growth = predict_log_growth(trees, statistics, prior)
            forecasts[model] = to_final_sizes(sizes[test], log_growth).struct.unnest()
        train_growth = np.log(self._final_sizes / sizes)[self.train_indices]
        baselines: dict[str, FloatArray | IntArray] = {
            "boosted trees": predict_boosted_sizes(
                trees, self._tree_indices, self._cutoffs, self.train_indices, train_growth
            ),
            "hawkes": self._predict_hawkes_sizes(),
            "usual growth": sizes * np.exp(train_growth.mean()),
            "no more growth": sizes,
        }
        return forecasts | {name: pl.DataFrame({"size": y[test]}) for name, y in baselines.items()}

    def _predict_hawkes_sizes(self) -> FloatArray:
        """A Hawkes process with a power-law kernel and a separate fertility for each root."""
        trees, sizes, cutoffs, train = self._trees, self._sizes, self._cutoffs, self.train_indices
        root_rows = trees.root_rows[self._tree_indices]
        post_cascade, rows = expand_ranges(root_rows + 1, root_rows + sizes)
        post_ages = cutoffs[post_cascade] - trees.members["timestamp"].to_numpy()[rows]
        ages, max_age = cutoffs - trees.opened_at[self._tree_indices], CASCADE_TTL_SECONDS + 1

        def predict_sizes(scale: float, exponent: float, branching_ratio: float) -> FloatArray:
            def compute_cdf(seconds: IntArray | int) -> FloatArray:
                return np.asarray(1 - (1 + seconds / scale) ** -exponent)

            offspring, final_offspring = (
                branching_ratio * np.bincount(post_cascade, compute_cdf(post_ages + lag), len(ages))
                for lag in (0, (max_age - ages)[post_cascade])
            )
            fertility = np.maximum(sizes - 1 - offspring, 0.5) / compute_cdf(ages)
            root_offspring = fertility * (compute_cdf(max_age) - compute_cdf(ages))
            remaining = root_offspring + final_offspring - offspring
            return np.asarray(sizes + remaining / (1 - branching_ratio))

        predictions = starmap(predict_sizes, product(*HAWKES_GRID))
        return min(predictions, key=lambda y: _compute_msle(y[train], self._final_sizes[train]))

    def _create_parent_examples(self, indices: IntArray) -> tuple[IntArray, ParentExamples]:
        """Return each example's cascade too. Covers the third post to post MAX_CANDIDATES."""
        indices = indices[:: 1 + len(indices) // MAX_SAMPLED_CASCADES]
        max_sizes = self._final_sizes[indices].clip(0, MAX_CANDIDATES)
        cascades, sizes = expand_ranges(np.full_like(indices, 2), max_sizes)
        tree_indices = self._tree_indices[indices][cascades]
        return cascades, ParentExamples.from_trees(self._trees, tree_indices, sizes)

    def _score_parent_models(self, prior: Prior) -> tuple[int, MetricsByModel]:
        _, train = self._create_parent_examples(self.train_indices)
        cascades, (features, log_weights, labels) = self._create_parent_examples(self._test_indices)
        if not len(labels) or not len(train.labels):
            return 0, {}
        train_mask, is_candidate = np.isfinite(train.log_weights), np.isfinite(log_weights)
        columns = np.arange(MAX_CANDIDATES)
        model = HistGradientBoostingClassifier(random_state=0)
        model.fit(train.features[train_mask], (columns == train.labels[:, None])[train_mask])
        boosted = np.zeros(is_candidate.shape)
        boosted[is_candidate] = model.predict_proba(features[is_candidate])[:, 1]
        weights: dict[str, FloatArray] = {
            "default": predict_parent_probabilities(features, log_weights, prior),
            "boosted trees": boosted,
            "preferential attachment": predict_parent_probabilities(features, log_weights, {}),
            "always the root": (is_candidate & (columns == 0)).astype(float),
            "random": is_candidate.astype(float),
        }
        metrics = {name: _score_parents(w, labels, cascades) for name, w in weights.items()}
        return len(labels), metrics

    def _score_shape_models(self, predicted_sizes: IntArray, prior: Prior) -> MetricsByModel:
        stride = 1 + len(predicted_sizes) // MAX_SAMPLED_CASCADES
        trees, indices = self._trees, self._test_indices[::stride]
        tree_indices = self._tree_indices[indices]
        inputs = trees, tree_indices, self._sizes[indices], predicted_sizes[::stride]
        shapes = {
            "default": simulate_final_shape(*inputs, prior),
            "preferential attachment": simulate_final_shape(*inputs, {}),
            "no more growth": trees.get_statistics(tree_indices, self._cutoffs[indices]),
        }
        final_cutoffs = trees.opened_at[tree_indices] + CASCADE_TTL_SECONDS + 1
        actual = trees.get_statistics(tree_indices, final_cutoffs)
        return {
            model: {
                f"{c}_error": _compute_relative_error(shape[c].to_numpy(), actual[c].to_numpy())
                for c in SHAPE_COLUMNS
            }
            for model, shape in shapes.items()
        }


def collect_complete_trees(batches: Iterable[Batch]) -> CascadeTrees:
    complete = OpenCascades()
    for cascades, is_complete in iter_ended_cascades(batches):
        if is_complete:
            complete.members = pl.concat([complete.members, cascades.members]).sort("number")
            complete.roots = pl.concat([complete.roots, cascades.roots])
            complete.evict_to_capacity(MAX_MEMBERS)
    return CascadeTrees(complete, np.unique(complete.roots["cascade"]))


def replay_size_forecasts(
    batches: Iterable[Batch],
    settings: AnalysisSettings,
    trees: CascadeTrees,
    statistics: pl.DataFrame,
) -> pl.DataFrame:
    """Return the `FinalSize` fields that the stream gave each row of `statistics` at its cutoff."""
    tracker, segments = CascadeTracker(settings), []
    for batch in batches:
        for start, end in tracker.ingest_batch(batch):
            rows = np.flatnonzero(statistics["cutoff"].is_between(start, end, "right"))
            forecast = tracker.forecast_sizes(trees, statistics[rows])
            segments.append(forecast.struct.unnest().with_columns(row=rows))
    return pl.concat(segments).sort("row")


def predict_boosted_sizes(
    trees: CascadeTrees,
    tree_indices: IntArray,
    cutoffs: IntArray,
    train_rows: IntArray,
    train_growth: FloatArray,
) -> FloatArray:
    """Gradient boosting on the age and on the sizes at AGE_FRACTIONS of it."""
    opened_at = trees.opened_at[tree_indices]
    ages = cutoffs - 1 - opened_at
    sizes = trees.get_sizes(
        tree_indices, opened_at + 1 + (ages * AGE_FRACTIONS).round().astype(int)
    ).T
    features = np.c_[np.log(sizes), sizes / sizes[:, -1:], ages]
    model = HistGradientBoostingRegressor(max_depth=3, random_state=0)
    model.fit(features[train_rows], train_growth)
    return np.asarray(sizes[:, -1] * np.exp(model.predict(features)))


def _compute_msle(predicted: FloatArray | IntArray, actual: IntArray) -> float:
    return float(np.mean((np.log1p(predicted) - np.log1p(actual)) ** 2))


def _compute_relative_error(predicted: FloatArray, actual: IntArray) -> float:
    return float(np.mean(np.abs(predicted - actual) / actual))


def _score_sizes(forecast: pl.DataFrame, actual: IntArray) -> dict[str, float]:
    predicted = forecast["size"].to_numpy()
    metrics = {
        "msle": _compute_msle(predicted, actual),
        "relative_error": _compute_relative_error(predicted, actual),
    }
    if "low" in forecast.columns:
        low, high = forecast["low"].to_numpy(), forecast["high"].to_numpy()
        metrics["coverage"] = float(np.mean((low <= actual) & (actual <= high)))
    return metrics


def _score_parents(weights: FloatArray, labels: IntArray, cascades: IntArray) -> dict[str, float]:
    """`weights` are unnormalized probabilities. Tied candidates split the top-1 score."""
    rows = np.arange(len(labels))
    is_best = weights == weights.max(axis=1, keepdims=True)
    probabilities = weights[rows, labels] / weights.sum(axis=1)
    metrics = {
        "top_1": np.mean(is_best[rows, labels] / is_best.sum(axis=1)),
        "log_loss": np.log(1 / np.maximum(probabilities, MIN_PROBABILITY)).mean(),
        "placement": probabilities.mean(),
    }
    starts = np.flatnonzero(cascades[SEQUENCE_LENGTH - 1 :] == cascades[: 1 - SEQUENCE_LENGTH])
    if len(starts):
        sequences = starts[:, None] + np.arange(SEQUENCE_LENGTH)
        metrics["cumulative"] = probabilities[sequences].prod(axis=1).mean()
    return {name: float(value) for name, value in metrics.items()}
