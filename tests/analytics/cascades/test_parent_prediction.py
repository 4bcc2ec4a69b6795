import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime

from analytics.cascades import shape_forecast
from analytics.cascades.flattened_tree import flatten_tree
from analytics.cascades.mutable_trees import MutableTreeBatch
from analytics.cascades.parent_prediction import (
    ParentExamples,
    ParentTrainingSet,
    compute_loss_and_gradient,
    predict_parent_probabilities,
)
from analytics.cascades.shape_forecast import SHAPE_COLUMNS, simulate_final_shape
from tests.analytics.cascades.cascade_factories import make_trees

FIRST_TREE = np.array([0])


def make_parent_lists(tree_count, size, seed):
    """Each post replies to the previous post with probability 0.8, and otherwise to the root."""
    rng = np.random.default_rng(seed)
    return [[n * (rng.random() < 0.8) for n in range(size - 1)] for _ in range(tree_count)]


def fit_networks(tree_count):
    training_set = ParentTrainingSet()
    training_set.add_trees(make_trees(make_parent_lists(tree_count, 12, seed=0)))
    return training_set.fit_networks()


@pytest.fixture(scope="module")
def prior():
    return fit_networks(300)


@pytest.mark.parametrize("seed", range(3))
def test_gradient_matches_finite_differences(seed):
    trees = make_trees(make_parent_lists(4, 70, seed))
    sizes = np.array([2, 10, 50, 69])  # padded, full and sampled candidate rows
    examples = ParentExamples.from_trees(trees, np.arange(4), sizes)
    rng, feature_count = np.random.default_rng(seed), examples.features.shape[-1]
    weights = rng.normal(0, 0.1, (feature_count + 2, 4))
    arguments = examples, rng.normal(size=feature_count), rng.uniform(0.5, 2, feature_count)

    def compute_loss(parameters):
        return compute_loss_and_gradient(parameters.reshape(weights.shape), *arguments)[0]

    expected = approx_fprime(weights.ravel(), compute_loss).reshape(weights.shape)
    assert compute_loss_and_gradient(weights, *arguments)[1] == pytest.approx(expected, abs=1e-6)


def test_fit_recovers_attachment_probabilities(prior):
    trees = make_trees(make_parent_lists(50, 12, seed=1))
    features, log_weights, _ = ParentExamples.from_trees(trees, np.arange(50), np.full(50, 8))
    root, latest = predict_parent_probabilities(features, log_weights, prior)[:, :2].mean(axis=0)
    assert (root, latest) == pytest.approx((0.2, 0.8), abs=0.05)


def test_empty_prior_gives_preferential_attachment():
    examples = ParentExamples.from_trees(make_trees([[0, 0, 1, 1]]), FIRST_TREE, np.array([4]))
    probabilities = predict_parent_probabilities(examples.features, examples.log_weights, {})
    assert probabilities[0, :5] == pytest.approx(np.r_[3, 1, 1, 2, 0] / 7)
    assert examples.labels == 3  # the candidates are the root, then newest first


def test_too_few_examples_give_empty_prior():
    assert fit_networks(5) == {}


@pytest.mark.parametrize("size", [1, 25, 26, 50, 51, 1000])
def test_candidates_are_distinct_and_weights_sum_to_tree_size(size):
    batch = MutableTreeBatch(make_trees([[0] * 1000]), FIRST_TREE, np.array([size]))
    nodes, log_weights = batch.sample_candidates(FIRST_TREE, np.random.default_rng(0))
    candidates = nodes[np.isfinite(log_weights)]
    assert len(set(candidates)) == len(candidates) and candidates.max() == size - 1
    assert np.exp(log_weights).sum() == pytest.approx(size)


def test_attached_nodes_have_same_features_as_observed_nodes():
    [parents] = make_parent_lists(1, 20, seed=3)
    trees, nodes = make_trees([parents]), np.arange(20)[None]
    incremental = MutableTreeBatch(trees, FIRST_TREE, np.array([3]), 17)
    for parent in parents[2:]:
        incremental.attach_children(FIRST_TREE, np.array([parent]))
    complete = MutableTreeBatch(trees, FIRST_TREE, np.array([20]))
    expected = complete.compute_features(FIRST_TREE, nodes, observed=False)
    assert (incremental.compute_features(FIRST_TREE, nodes, observed=False) == expected).all()


def test_simulated_shape_matches_observed_shape(prior):
    trees, indices = make_trees(make_parent_lists(200, 12, seed=2)), np.arange(200)
    observed = trees.get_statistics(indices, trees.opened_at + 99).select(SHAPE_COLUMNS)
    simulated = simulate_final_shape(trees, indices, np.full(200, 2), np.full(200, 12), prior)
    assert simulated.mean().row(0) == pytest.approx(observed.mean().row(0), rel=0.1)


def test_zero_growth_preserves_shape():
    sizes = np.array([4])
    shape = simulate_final_shape(make_trees([[0, 0, 1]]), FIRST_TREE, sizes, sizes, {})
    assert shape.row(0) == pytest.approx((2, 2, 10 / 6))


def test_breadth_is_extrapolated_beyond_simulation_limit(monkeypatch):
    monkeypatch.setattr(shape_forecast, "MAX_ADDED_POSTS", 0)
    trees = make_trees([[0] * 9])
    shape = simulate_final_shape(trees, FIRST_TREE, np.array([10]), np.array([1000]), {})
    assert shape.row(0) == pytest.approx((1, 900, 1.8))


def test_flattened_tree_is_in_preorder_with_largest_subtree_first():
    tree = flatten_tree(make_trees([[0, 0, 2, 2, 4, 1]]), pl.Series(list("0123456")), 7, {})
    rows = [(int(row.text), row.depth, row.descendant_count) for row in tree.get_rows(0, 9)]
    assert rows == [(0, 0, 6), (2, 1, 3), (4, 2, 1), (5, 3, 0), (3, 2, 0), (1, 1, 1), (6, 2, 0)]
    assert tree.spreaders == [("u0", 2), ("u2", 2), ("u1", 1), ("u4", 1)]
    probabilities = [row.parent_probability for row in tree.likeliest_parents]
    assert probabilities == pytest.approx(np.r_[3, 3, 2] / 13)
