"""Forecasts a cascade's final shape by Monte Carlo simulation of its growth, one post at a time."""

import numpy as np
import polars as pl

from analytics.api.analyzer import Prior
from analytics.cascades.mutable_trees import MutableTreeBatch
from analytics.cascades.parent_prediction import predict_parent_probabilities
from analytics.cascades.tree_algorithms import compute_wiener_index, count_shared_edges
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import FloatArray, IntArray

SHAPE_COLUMNS = "depth", "breadth", "wiener"
MAX_RUNS = 10
POST_BUDGET_PER_TREE = 5000  # over all runs: a large tree has less variance and gets fewer runs
MAX_ADDED_POSTS = 500  # beyond this, breadth is extrapolated and the other measures stay constant
TREES_PER_CHUNK = 200


def simulate_final_shape(
    trees: CascadeTrees, indices: IntArray, sizes: IntArray, final_sizes: IntArray, prior: Prior
) -> pl.DataFrame:
    """Return the mean SHAPE_COLUMNS of the trees at `indices`, grown to `final_sizes`."""
    inputs = np.stack([indices, sizes, final_sizes])
    chunks = np.hsplit(inputs, range(TREES_PER_CHUNK, len(sizes), TREES_PER_CHUNK))
    shapes = np.hstack([_simulate_chunk(trees, chunk, prior) for chunk in chunks])
    return pl.DataFrame(shapes, SHAPE_COLUMNS, orient="col")


def _simulate_chunk(trees: CascadeTrees, chunk: IntArray, prior: Prior) -> FloatArray:
    """The rows of `chunk` are the tree indices, the sizes and the final sizes."""
    run_counts = np.clip(POST_BUDGET_PER_TREE // chunk[-1], 1, MAX_RUNS)
    tree_indices, sizes, final_sizes = np.repeat(chunk, run_counts, axis=1)
    added_counts, rng = np.minimum(final_sizes - sizes, MAX_ADDED_POSTS), np.random.default_rng(0)
    batch = MutableTreeBatch(trees, tree_indices, sizes, added_counts)
    for step in range(added_counts.max()):
        copies = np.flatnonzero(added_counts > step)
        nodes, log_weights = batch.sample_candidates(copies, rng)
        features = batch.compute_features(copies, nodes, observed=False)
        cdf = predict_parent_probabilities(features, log_weights, prior).cumsum(axis=1)
        columns = (cdf < rng.random((len(copies), 1)) * cdf[:, -1:]).sum(axis=1)
        batch.attach_children(copies, nodes[np.arange(len(copies)), columns])

    roots, depth, sizes = batch.root_nodes, batch.depth, sizes + added_counts
    level_sizes = np.bincount(np.repeat(roots, sizes) + depth, minlength=len(depth))
    sums = np.add.reduceat([depth, count_shared_edges(batch.parent, depth)], roots, axis=1)
    shapes = [
        np.maximum.reduceat(depth, roots),
        np.maximum.reduceat(level_sizes, roots) * final_sizes / sizes,
        compute_wiener_index(sizes, *sums),
    ]
    first_runs = np.cumsum(run_counts) - run_counts
    return np.asarray(np.add.reduceat(shapes, first_runs, axis=1) / run_counts)
