"""Predicts the parent of a cascade's next post (Bollenbacher et al. 2021).

A ReLU network adds a score to each candidate's log degree, and a softmax gives the probabilities.
It uses no feature of the next post. Without a prior, this is preferential attachment.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from analytics.api.analyzer import Prior
from analytics.cascades.mutable_trees import (
    MAX_CANDIDATES,
    STRUCTURAL_FEATURE_COUNT,
    MutableTreeBatch,
)
from analytics.cascades.trees import CascadeTrees
from analytics.core.adam import Adam
from analytics.core.arrays import FloatArray, IntArray, expand_ranges

# The array names in a prior file: one network for observed posts, and one for simulated posts.
OBSERVED_NETWORK_KEY, STRUCTURAL_NETWORK_KEY = "placement.observed", "placement.structural"
HIDDEN_UNITS = 32
MAX_STEPS, EPOCHS, BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 1500, 16, 128, 0.01, 1e-3
MIN_EXAMPLES, MAX_EXAMPLES = 500, 40_000
MAX_POSTS_PER_TREE = 1000
FLAT_SOURCE_WEIGHT = 0.05  # the sampling weight of a source whose trees all have depth 1


class ParentExamples(NamedTuple):
    """One row of candidates for each observed post. `labels` is the column of its parent."""

    features: FloatArray
    log_weights: FloatArray
    labels: IntArray

    @classmethod
    def from_trees(cls, trees: CascadeTrees, tree_indices: IntArray, sizes: IntArray) -> Self:
        """Describe the post that arrived when each tree had the given size."""
        batch, copies = MutableTreeBatch(trees, tree_indices, sizes), np.arange(len(sizes))
        nodes, log_weights = batch.sample_candidates(copies, np.random.default_rng(0))
        root_rows = trees.root_rows[tree_indices]
        parents = trees.parent[root_rows + sizes] - root_rows + batch.root_nodes
        is_unsampled = (nodes != parents[:, None]).all(axis=1)
        nodes[is_unsampled, -1] = parents[is_unsampled]
        labels = (nodes == parents[:, None]).argmax(axis=1)
        return cls(batch.compute_features(copies, nodes, observed=True), log_weights, labels)

    def take_rows(self, rows: IntArray) -> ParentExamples:
        return ParentExamples(self.features[rows], self.log_weights[rows], self.labels[rows])


def predict_parent_probabilities(
    features: FloatArray, log_weights: FloatArray | float, prior: Prior
) -> FloatArray:
    """Normalize over each row of candidates from `MutableTreeBatch.compute_features`."""
    is_observed = features.shape[-1] > STRUCTURAL_FEATURE_COUNT
    weights = prior.get(OBSERVED_NETWORK_KEY if is_observed else STRUCTURAL_NETWORK_KEY)
    scores = 0 if weights is None else _run_network(features, weights.astype(np.float32))[1]
    return _apply_softmax(features[..., 0] + log_weights + scores)


class ParentTrainingSet:
    """A weighted priority sample of at most MAX_EXAMPLES posts."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._priorities = np.zeros(0)
        self._examples: ParentExamples | None = None

    def add_trees(self, trees: CascadeTrees) -> None:
        max_sizes = np.minimum(np.bincount(trees.member_tree), MAX_POSTS_PER_TREE)
        tree_indices, sizes = expand_ranges(np.full_like(max_sizes, 2), max_sizes)
        source_weight = 1 if trees.depth.max() > 1 else FLAT_SOURCE_WEIGHT
        weights = np.minimum(MAX_CANDIDATES / sizes, 1) ** 2 * source_weight
        old_count = len(self._priorities)
        priorities = np.r_[self._priorities, self._rng.random(len(sizes)) / weights]
        selected = np.sort(np.argsort(priorities)[:MAX_EXAMPLES])
        if len(new_rows := selected[selected >= old_count] - old_count):
            examples = ParentExamples.from_trees(trees, tree_indices[new_rows], sizes[new_rows])
            if self._examples is not None:
                retained = self._examples.take_rows(selected[selected < old_count])
                array_pairs = zip(retained, examples, strict=True)
                examples = ParentExamples(*map(np.concatenate, array_pairs))
            self._examples, self._priorities = examples, priorities[selected]

    def fit_networks(self) -> dict[str, FloatArray]:
        """Return the prior's arrays, or none if there are fewer than MIN_EXAMPLES."""
        if (examples := self._examples) is None or len(examples.labels) < MIN_EXAMPLES:
            return {}
        structural = examples._replace(features=examples.features[..., :STRUCTURAL_FEATURE_COUNT])
        return {
            OBSERVED_NETWORK_KEY: _fit_network(examples),
            STRUCTURAL_NETWORK_KEY: _fit_network(structural),
        }


def compute_loss_and_gradient(
    weights: FloatArray, examples: ParentExamples, mean: FloatArray, std: FloatArray
) -> tuple[float, FloatArray]:
    """Mean cross-entropy and an L2 penalty. `mean` and `std` standardize the features."""
    features, log_weights, labels = examples
    is_candidate = np.isfinite(logits := log_weights + features[..., 0])
    inputs = (features[is_candidate] - mean) / std
    hidden, scores = _run_network(inputs, weights)
    logits[is_candidate] += scores
    probabilities, is_label = _apply_softmax(logits), np.arange(logits.shape[1]) == labels[:, None]
    loss = -np.log(probabilities[is_label]).mean() + WEIGHT_DECAY / 2 * np.sum(weights**2)

    score_gradient = ((probabilities - is_label)[is_candidate] / len(labels)).astype(weights.dtype)
    hidden_gradient = np.outer(score_gradient, weights[-1]) * (hidden > 0)
    gradients = inputs.T @ hidden_gradient, hidden_gradient.sum(axis=0), score_gradient @ hidden
    return float(loss), np.vstack(gradients) + WEIGHT_DECAY * weights


def _fit_network(examples: ParentExamples) -> FloatArray:
    """Run minibatch Adam with linear learning rate decay, then fold in the standardization."""
    rng, example_count = np.random.default_rng(0), len(examples.labels)
    sample = examples.features[::10][np.isfinite(examples.log_weights[::10])]
    mean, std = sample.mean(axis=0), np.maximum(sample.std(axis=0), 0.3)
    weights: Any = rng.normal(0, 0.1, (len(mean) + 2, HIDDEN_UNITS)).astype(np.float32)
    optimizer = Adam(beta1=0.9, beta2=0.99, epsilon=1e-8, bias_correction="running_mean")
    step_count = min(MAX_STEPS, EPOCHS * example_count // BATCH_SIZE)
    for step in range(1, step_count + 1):
        minibatch = examples.take_rows(rng.integers(example_count, size=BATCH_SIZE))
        _, gradient = compute_loss_and_gradient(weights, minibatch, mean, std)
        weights -= optimizer.compute_update(gradient, LEARNING_RATE * (1 - step / step_count))
    input_weights = weights[:-2] / std[:, None]
    return np.vstack([input_weights, weights[-2] - mean @ input_weights, weights[-1]]).astype(float)


def _run_network(features: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return activations and scores. `weights` ends in a bias row and an output weight row."""
    hidden = np.maximum(features @ weights[:-2] + weights[-2], 0)
    return hidden, hidden @ weights[-1]


def _apply_softmax(logits: FloatArray) -> FloatArray:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=-1, keepdims=True))
