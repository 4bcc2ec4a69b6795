"""Trees that can grow one post at a time, and the features of their posts as candidate parents."""

import numpy as np
import polars as pl

from analytics.cascades.tree_algorithms import exclusive_cumsum_by_group
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import BoolArray, FloatArray, IntArray, expand_ranges

# The candidates in a larger tree are its root, its newest posts and a sample of the others.
MAX_CANDIDATES, NEWEST_CANDIDATES = 50, 24
RECENT_POSTS = 8
STRUCTURAL_FEATURE_COUNT = 15  # the leading features, which need no author or timestamp


class MutableTreeBatch:
    """Copies of the first `sizes` posts of some trees, concatenated, with spare capacity.

    `copies` arguments are indices into this batch, and nodes are indices into its flat arrays.
    """

    def __init__(
        self,
        trees: CascadeTrees,
        tree_indices: IntArray,
        sizes: IntArray,
        spare_capacity: IntArray | int = 0,
    ) -> None:
        capacities = sizes + spare_capacity
        node_copy, offsets = expand_ranges(np.zeros_like(sizes), capacities)
        self.root_nodes: IntArray = np.cumsum(capacities) - capacities
        self._last_nodes: IntArray = self.root_nodes + sizes - 1
        is_used, nodes = offsets < sizes[node_copy], np.arange(len(offsets))
        rows = trees.root_rows[tree_indices][node_copy] + offsets * is_used
        self.parent: IntArray = np.where(is_used, trees.parent[rows] - rows + nodes, nodes)
        self.depth: IntArray = trees.depth[rows]
        children = np.flatnonzero(self.parent != nodes)
        self._child_counts = np.bincount(self.parent[children], minlength=len(nodes))
        self._last_child = nodes.copy()  # a leaf has its own index
        np.maximum.at(self._last_child, self.parent[children], children)

        members = trees.members
        self._timestamps = members["timestamp"].to_numpy()[rows]
        self._is_repost = members["repost"].to_numpy()[rows]
        self._log_followers = np.log1p(members["followers"].to_numpy())[rows]
        repost_counts = np.bincount(node_copy, self._is_repost & is_used)
        self._repost_fractions = repost_counts / np.maximum(sizes - 1, 1)
        name = pl.coalesce(pl.col("author").str.to_lowercase(), pl.col("number").cast(pl.String))
        author_rank = pl.struct("cascade", name).rank("dense").cast(int)
        author_ids = members.select(author_rank).to_series().to_numpy()
        [earlier_post_counts] = exclusive_cumsum_by_group(author_ids, np.ones_like(author_ids))
        self._author_ids, self._earlier_post_counts = author_ids[rows], earlier_post_counts[rows]

    def sample_candidates(
        self, copies: IntArray, rng: np.random.Generator
    ) -> tuple[IntArray, FloatArray]:
        """Return a row of nodes for each copy, and their log sampling weights (-inf is padding)."""
        root, last = self.root_nodes[copies, None], self._last_nodes[copies, None]
        columns = np.arange(MAX_CANDIDATES)
        is_sampled, newest_sampled = columns > NEWEST_CANDIDATES, last - NEWEST_CANDIDATES
        stride = np.maximum((newest_sampled - root) / is_sampled.sum(), 1)
        offsets = (columns - NEWEST_CANDIDATES - 1 + rng.random(stride.shape)) * stride
        nodes = np.where(is_sampled, newest_sampled - offsets.astype(np.int64), last - columns + 1)
        log_weights = np.where(nodes > root, np.log(stride) * is_sampled, -np.inf)
        nodes[:, 0], log_weights[:, 0] = root[:, 0], 0
        return np.maximum(nodes, root), log_weights

    def compute_features(self, copies: IntArray, nodes: IntArray, *, observed: bool) -> FloatArray:
        """Return the shape (copies, nodes, features). `observed` adds author and time features."""
        root, last = self.root_nodes[copies, None], self._last_nodes[copies, None]
        sizes, parent, last_child = last - root + 1, self.parent[nodes], self._last_child[nodes]
        recent = np.maximum(last - np.arange(RECENT_POSTS), root)
        counts: list[IntArray] = [
            *(self._child_counts[nodes], self._child_counts[parent]),
            *(self.depth[nodes], self.depth[last]),
            *(last - nodes, last - last_child, nodes - root, sizes),
        ]
        columns: list[FloatArray | BoolArray] = [
            *(np.log1p(count) for count in counts),
            *(nodes == root, nodes == last, nodes == self.parent[last]),
            np.log((sizes - self._child_counts[root]) / sizes),
            (self.depth[recent] > 1).mean(axis=1, keepdims=True),
            *(self._log_followers[root], self._repost_fractions[copies, None]),
        ]
        if observed:
            timestamps, authors = self._timestamps, self._author_ids
            earlier = nodes, last_child, root, recent[:, -1:], recent[:, 1:2]
            columns += [np.log1p(timestamps[last] - timestamps[other]) for other in earlier]
            related = root, last, parent, self.parent[parent], self.parent[last]
            columns += [authors[nodes] == authors[other] for other in related]
            columns += [authors[parent] == authors[last], authors[last_child] == authors[last]]
            for post in (nodes, last):
                log_post_count = np.log1p(self._earlier_post_counts[post])
                columns += [self._log_followers[post], self._is_repost[post], log_post_count]
            columns += [self._log_followers[parent], np.log1p(self._earlier_post_counts[parent])]
        return np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32)

    def attach_children(self, copies: IntArray, parents: IntArray) -> None:
        """Append one node to each of `copies`."""
        self._last_nodes[copies] += 1
        children = self._last_nodes[copies]
        self.parent[children], self.depth[children] = parents, self.depth[parents] + 1
        self._child_counts[parents] += 1
        self._last_child[parents] = children
