"""The default follow model: a multilayer perceptron blended with extremely randomized trees."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import polars as pl
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits
lazy from sklearn.ensemble import ExtraTreesClassifier
lazy from sklearn.neural_network import MLPClassifier

from analytics.accounts.link_prediction.features import PairFeatureExtractor, split_batches
from analytics.accounts.link_prediction.holdout import LabeledPairs, generate_holdout_rounds
from analytics.core.arrays import BoolArray, FloatArray, IntArray

MIN_EXAMPLES = 50  # with fewer, `HEURISTIC_WEIGHTS` are as accurate as a fit
EQUAL_WEIGHT_EXAMPLES = 3000  # example count at which network and forest have equal weight
PAIRS_PER_BATCH = 200_000
HIDDEN_LAYER_SIZES = 96, 48
EPOCHS, AVERAGED_EPOCHS = 8, 6  # averaging the last epochs' weights reduces their variance
MIN_STEPS_PER_EPOCH = 100
TREE_COUNT, MIN_LEAF_EXAMPLES, MAX_FOREST_EXAMPLES = 100, 5, 4000
MIN_FOREST_PROBABILITY = 0.01  # keeps the log-odds finite
# On a small graph, the other features describe one period and do not carry to the next.
FOREST_FEATURES = (
    *("followee.followers", "followee.followees", "followee.incoming_interactions"),
    *("followee.posts", "follower.posts", "follower.outgoing_interactions"),
    *("similarity", "has_reverse_follow", "reverse_interactions", "common_contacts_weighted"),
)
# Log-odds for each unit of a log-scaled feature. These values were chosen, not fitted.
HEURISTIC_WEIGHTS = {
    "has_reverse_follow": 0.8,
    "interactions": 0.8,
    "common_contacts_weighted": 0.8,
    "similarity": 0.5,
    "followee.followers": 0.2,
}
HEURISTIC_BIAS = -2.5

type Layer = tuple[FloatArray, FloatArray]  # weights and biases
type Forest = ExtraTreesClassifier  # a dataclass field of this type would resolve the lazy import


@dataclass(frozen=True)
class FollowModel:
    """Holds no graph, so it can score pairs of a graph other than the training graph."""

    layers: tuple[Layer, ...] = ()  # empty if the model uses `HEURISTIC_WEIGHTS`
    forest: Forest | None = None
    network_weight: float = 1  # the network's fraction of the log-odds

    @classmethod
    def fit(cls, rounds: Iterable[LabeledPairs]) -> Self:
        parts = [_build_training_arrays(pairs) for pairs in rounds if len(pairs.labels)]
        count = sum(len(labels) for *_, labels in parts)
        if count < MIN_EXAMPLES:
            return cls()
        features, forest_features, labels = map(np.concatenate, zip(*parts, strict=True))
        rows = np.random.default_rng(0).permutation(count)[:MAX_FOREST_EXAMPLES]
        forest = ExtraTreesClassifier(
            TREE_COUNT, min_samples_leaf=MIN_LEAF_EXAMPLES, random_state=0
        )
        forest.fit(forest_features[rows], labels[rows])
        return cls(_fit_network(features, labels), forest, count / (count + EQUAL_WEIGHT_EXAMPLES))

    def score_pairs(
        self, extractor: PairFeatureExtractor, follower: IntArray, followee: IntArray
    ) -> FloatArray:
        """Return P(follow) for equal priors of follow and negative; 1 for an existing follow."""
        scores = np.empty(len(follower))
        for batch in split_batches(len(follower), PAIRS_PER_BATCH):
            features = extractor.extract_features(follower[batch], followee[batch])
            scores[batch] = expit(self._compute_log_odds(features))
        scores[extractor.graph.has_follows(follower, followee)] = 1
        return scores

    def _compute_log_odds(self, features: pl.DataFrame) -> FloatArray:
        if self.forest is None:
            weights = np.array(list(HEURISTIC_WEIGHTS.values()))
            inputs = _log_scale_features(features.select(*HEURISTIC_WEIGHTS))
            return np.asarray(inputs @ weights + HEURISTIC_BIAS)
        activations = _log_scale_features(features)
        with threadpool_limits(1):
            for weights, biases in self.layers:
                outputs = activations @ weights + biases
                activations = np.maximum(outputs, 0)
        votes = self.forest.predict_proba(_log_scale_features(features.select(FOREST_FEATURES)))
        log_odds = logit(votes[:, 1].clip(MIN_FOREST_PROBABILITY, 1 - MIN_FOREST_PROBABILITY))
        blend = self.network_weight * outputs[:, 0] + (1 - self.network_weight) * log_odds
        return np.asarray(blend, dtype=float)


def fit_follow_model(extractor: PairFeatureExtractor, max_rounds: int | None = None) -> FollowModel:
    """Fit on the first `max_rounds` holdout rounds of the extractor's graph, or on all of them."""
    rounds = generate_holdout_rounds(extractor, np.random.default_rng(0))
    return FollowModel.fit(islice(rounds, max_rounds))


def _build_training_arrays(pairs: LabeledPairs) -> tuple[FloatArray, FloatArray, BoolArray]:
    features = pairs.extractor.extract_features(pairs.follower, pairs.followee)
    forest_features = features.select(FOREST_FEATURES)
    return _log_scale_features(features), _log_scale_features(forest_features), pairs.labels


def _log_scale_features(features: pl.DataFrame) -> FloatArray:
    """Compress counts that span orders of magnitude, and spread out small fractions."""
    return np.asarray(np.log1p(10 * features.to_numpy(order="c")))


def _standardize_in_place(features: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean and 1 / std. A constant column gets scale 0, so it never affects a score."""
    mean, std = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    scale = np.divide(1, std, out=np.zeros_like(std), where=std > 1e-4)
    features -= mean
    features *= scale
    return mean, scale


def _fit_network(features: FloatArray, labels: BoolArray) -> tuple[Layer, ...]:
    """Return the layers, with the standardization folded into the first one."""
    mean, scale = _standardize_in_place(features)
    network = MLPClassifier(
        HIDDEN_LAYER_SIZES,
        alpha=0.02,
        batch_size=int(np.clip(len(labels) // MIN_STEPS_PER_EPOCH, 16, 512)),
        learning_rate_init=0.003,
        random_state=np.random.RandomState(0),
    )
    epochs = []
    with threadpool_limits(1):  # matrix products this small are slower on several threads
        for _ in range(EPOCHS):
            network.partial_fit(features, labels, classes=[False, True])
            epochs.append([array.copy() for array in network.coefs_ + network.intercepts_])
    averages = [np.mean(arrays, axis=0) for arrays in zip(*epochs[-AVERAGED_EPOCHS:], strict=True)]
    depth = len(network.coefs_)
    (weights, biases), *later_layers = zip(averages[:depth], averages[depth:], strict=True)
    weights = weights * scale[:, None]
    return (weights, biases - mean @ weights), *later_layers
