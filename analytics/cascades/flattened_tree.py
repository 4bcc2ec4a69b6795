"""One cascade as a table in preorder, from which only the visible rows are converted to objects."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec import Struct, field

from analytics.api.analyzer import Prior
from analytics.cascades.diffusion_metrics import get_tree_posts, summarize_diffusion
from analytics.cascades.mutable_trees import MutableTreeBatch
from analytics.cascades.parent_prediction import predict_parent_probabilities
from analytics.cascades.shape_forecast import simulate_final_shape
from analytics.cascades.tree_algorithms import (
    compute_subtree_sizes,
    exclusive_cumsum_by_group,
    sum_to_root,
)
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import IntArray

MAX_LIKELY_PARENTS = 3


class TreeRow(Struct, frozen=True):
    """The encoded field names are the headers of the CSV export."""

    author: str | None
    text: str | None
    timestamp: int = field(name="second")
    repost: bool
    missing: bool  # a placeholder for a post that is not in the recording
    depth: int
    descendant_count: int = field(name="below")
    parent_probability: float = field(name="chance")  # for the next post


@dataclass(frozen=True)
class FlattenedTree:
    posts: pl.DataFrame  # the fields of `TreeRow`, in preorder, with larger subtrees first
    likeliest_parents: list[TreeRow]
    spreaders: list[tuple[str, int]]  # (author, response count), in descending order
    reach: int  # the sum of the members' follower counts
    median_delay: float | None  # seconds after the parent
    final_shape: tuple[float, ...]  # the forecast depth, breadth and Wiener index

    def get_rows(self, offset: int, row_count: int) -> list[TreeRow]:
        return _to_tree_rows(self.posts.slice(offset, row_count))


def flatten_tree(
    trees: CascadeTrees, texts: pl.Series, final_size: int, prior: Prior
) -> FlattenedTree:
    """`trees` must hold one tree, and `texts` one text for each of its members."""
    index, size = np.zeros(1, np.int64), np.array([len(texts)])
    batch, nodes = MutableTreeBatch(trees, index, size), np.arange(len(texts))[None]
    features = batch.compute_features(index, nodes, observed=True)
    subtree_sizes = compute_subtree_sizes(trees.parent, trees.depth)
    posts = trees.members.select(
        "author", "timestamp", "repost",
        text=texts,
        missing=pl.col("number") % 2 == 0,
        depth=trees.depth,
        descendant_count=subtree_sizes - 1,
        parent_probability=predict_parent_probabilities(features, 0, prior)[0],
    )  # fmt: skip
    by_probability = posts.sort("parent_probability", descending=True, maintain_order=True)
    [summary] = summarize_diffusion(get_tree_posts(trees, index, size)).iter_rows(named=True)
    return FlattenedTree(
        posts[np.argsort(_compute_preorder_indices(trees.parent, subtree_sizes))],
        _to_tree_rows(by_probability.head(MAX_LIKELY_PARENTS)),
        [(spreader["author"], spreader["answers"]) for spreader in summary["spreaders"]],
        int(trees.members["followers"].cast(int).sum()),
        summary["delay"]["median"],
        simulate_final_shape(trees, index, size, np.maximum(size, final_size), prior).row(0),
    )


def _compute_preorder_indices(parent: IntArray, subtree_sizes: IntArray) -> IntArray:
    """A node follows its parent and the subtrees of its larger siblings."""
    order = 1 + np.argsort(-subtree_sizes[1:], kind="stable")
    offsets = np.zeros_like(parent)
    offsets[order] = 1 + exclusive_cumsum_by_group(parent[order], subtree_sizes[order])[0]
    return sum_to_root(parent, offsets)[1]


def _to_tree_rows(posts: pl.DataFrame) -> list[TreeRow]:
    return [TreeRow(**row) for row in posts.iter_rows(named=True)]
