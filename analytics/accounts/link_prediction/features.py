"""Features of (follower, followee) pairs, from the graph structure and the account profiles."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from analytics.accounts.follow_graph import FollowGraph
from analytics.accounts.link_prediction.neighborhoods import (
    INCOMING,
    NEIGHBOR_COUNT,
    OUTGOING,
    NearestNeighbors,
    UndirectedGraph,
)
from analytics.accounts.profiles import AccountProfiles
from analytics.core.arrays import BoolArray, FloatArray, IntArray

PAIRS_PER_BATCH = 10_000
NEIGHBORHOOD_SIZES = 4, 16, NEIGHBOR_COUNT  # values of k for the k-nearest-neighbor votes
CROSS_NEIGHBOR_COUNT = 8  # neighbors of each account used for neighbor-to-neighbor edges
VOTE_SMOOTHING = 0.1  # added to the total vote weight, so that a few weak neighbors count little

type Features = dict[str, FloatArray]


@dataclass(frozen=True, eq=False)
class PairFeatureExtractor:
    posts: pl.LazyFrame
    graph: FollowGraph
    profiles: AccountProfiles

    @classmethod
    def from_posts(cls, posts: pl.LazyFrame, graph: FollowGraph) -> Self:
        return cls(posts, graph, AccountProfiles.from_posts(posts, graph))

    @cached_property
    def undirected_graph(self) -> UndirectedGraph:
        return UndirectedGraph(self.graph)

    @cached_property
    def nearest_neighbors(self) -> NearestNeighbors:
        return NearestNeighbors(self.graph)

    @property
    def is_observed(self) -> BoolArray:
        """Whether each account has a post or an edge."""
        return np.asarray(self.undirected_graph.degrees + self.profiles.post_counts > 0)

    def compute_similarity(self, follower: IntArray, followee: IntArray) -> FloatArray:
        """Return the cosine of the interest vectors of each pair."""
        interests = self.profiles.interests
        return np.concatenate(
            [
                interests[follower[batch]].multiply(interests[followee[batch]]).sum(axis=1)
                for batch in split_batches(len(follower))
            ]
        )

    def extract_features(self, follower: IntArray, followee: IntArray) -> pl.DataFrame:
        """Return one row for each of one or more pairs. A row does not depend on other pairs."""
        accounts, rows = np.unique([follower, followee], return_inverse=True)
        neighbors, similarity = self.nearest_neighbors.find_neighbors(accounts)
        frames = []
        for batch in split_batches(len(follower)):
            pair = follower[batch], followee[batch]
            nearest = rows[:, batch], slice(CROSS_NEIGHBOR_COUNT)
            features = self._describe_pairs(*pair)
            features |= self.undirected_graph.count_common_contacts(*pair)
            features |= self._describe_neighbor_edges(neighbors[nearest], similarity[nearest])
            for role, account, other, row in zip(
                ("follower", "followee"), pair, pair[::-1], rows[:, batch], strict=True
            ):
                columns = self._describe_accounts(account)
                columns |= self._compute_neighbor_votes(neighbors[row], similarity[row], other)
                features |= {f"{role}.{name}": values for name, values in columns.items()}
            frames.append(pl.DataFrame(features).cast(pl.Float32))
        return pl.concat(frames)

    def _describe_pairs(self, follower: IntArray, followee: IntArray) -> Features:
        edge_types = self.undirected_graph.get_edge_types(follower, followee)
        return {
            "has_reverse_follow": edge_types & INCOMING > 0,
            "similarity": self.compute_similarity(follower, followee),
            "interactions": self.profiles.interaction_counts[follower, followee],
            "reverse_interactions": self.profiles.interaction_counts[followee, follower],
        }

    def _describe_neighbor_edges(self, neighbors: IntArray, similarity: FloatArray) -> Features:
        """Return the weighted edge density between the two accounts' neighbors (axis 0)."""
        types = self.undirected_graph.get_edge_types(
            neighbors[0, :, :, None], neighbors[1, :, None, :]
        )
        weights = similarity[0, :, :, None] * similarity[1, :, None, :]
        total_weight = weights.sum(axis=(1, 2)) + VOTE_SMOOTHING**2
        return {
            name: (weights * (types & flag > 0)).sum(axis=(1, 2)) / total_weight
            for name, flag in (("neighbor_edges", OUTGOING), ("reverse_neighbor_edges", INCOMING))
        }

    def _describe_accounts(self, account: IntArray) -> Features:
        graph, profiles = self.undirected_graph, self.profiles
        followees, followers = graph.followee_counts[account], graph.follower_counts[account]
        mutual, indptr = graph.mutual_counts[account], profiles.interests.indptr
        return {
            "followees": followees,
            "followers": followers,
            "mutual_followee_fraction": (mutual + 0.5) / (followees + 1),
            "mutual_follower_fraction": (mutual + 0.5) / (followers + 1),
            "posts": profiles.post_counts[account],
            "terms": indptr[account + 1] - indptr[account],
            "outgoing_interactions": profiles.outgoing_counts[account],
            "incoming_interactions": profiles.incoming_counts[account],
        }

    def _compute_neighbor_votes(
        self, neighbors: IntArray, similarity: FloatArray, other: IntArray
    ) -> Features:
        """Describe the edges between an account's `neighbors` and the pair's `other` account."""
        graph, is_other = self.undirected_graph, (neighbors == other[:, None]) & (similarity > 0)
        types, weights = graph.get_edge_types(other[:, None], neighbors), similarity * ~is_other
        rank = np.where(is_other.any(axis=1), is_other.argmax(axis=1), NEIGHBOR_COUNT)
        features = {"neighbor_rank": rank}
        for k in NEIGHBORHOOD_SIZES:
            total_weight = weights[:, :k].sum(axis=1)
            features[f"neighbor_similarity_{k}"] = total_weight / k
            for name, flag in ("following", INCOMING), ("followed", OUTGOING):
                votes = (weights * (types & flag > 0))[:, :k].sum(axis=1)
                features[f"neighbors_{name}_{k}"] = votes / (total_weight + VOTE_SMOOTHING)
        k = NEIGHBORHOOD_SIZES[1]
        for name, counts in (
            ("followees", graph.followee_counts),
            ("followers", graph.follower_counts),
        ):
            weighted_sum = (weights * np.log1p(counts[neighbors]))[:, :k].sum(axis=1)
            features[f"neighbor_log_{name}"] = weighted_sum / (weights[:, :k].sum(axis=1) + 1e-3)
        return features


def split_batches(count: int, batch_size: int = PAIRS_PER_BATCH) -> list[slice]:
    return [slice(start, start + batch_size) for start in range(0, count, batch_size)]
