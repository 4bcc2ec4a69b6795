"""Labeled pairs from an unlabeled graph: held-out follows and sampled hard negatives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from analytics.accounts.follow_graph import FollowGraph
from analytics.accounts.link_prediction.features import PairFeatureExtractor
from analytics.accounts.link_prediction.neighborhoods import OUTGOING
from analytics.core.arrays import BoolArray, IntArray

TEMPORAL_HOLDOUT_FRACTION = 0.2  # the newest dated follows, held out in a single round
ROUND_HOLDOUT_FRACTION = 0.06  # of undated follows; small, so that the rest resembles the graph
MAX_ROUNDS = 10
MAX_FOLLOWS_PER_ROUND = 25_000
EDGE_BUDGET = 4_000_000  # rounds x edges; a larger graph gets one round

WALK_COUNT, WALK_LENGTH = 32, 3  # a hard negative is the endpoint of one of these random walks
RANDOM_NEGATIVE_FRACTION = 0.15  # sampled uniformly, so that training covers unrelated pairs
DEGREE_CORRECTED_FRACTION = 0.75  # the other negatives keep the walks' bias to high degrees
DEGREE_SMOOTHING = 0.2


@dataclass(frozen=True)
class LabeledPairs:
    extractor: PairFeatureExtractor  # built without the held-out follows
    follower: IntArray
    followee: IntArray
    labels: BoolArray


def is_dated(graph: FollowGraph) -> bool:
    """Return whether the holdout is temporal. An inferred edge must be held out with its post."""
    first_seen = graph.first_seen
    return graph.inferred or (len(first_seen) > 0 and _get_cutoff(graph) > int(first_seen.min()))


def generate_holdout_rounds(
    full: PairFeatureExtractor, rng: np.random.Generator
) -> Iterator[LabeledPairs]:
    """Yield rounds of held-out follows, each with one negative that has the same follower."""
    graph, edge_count = full.graph, len(full.graph.follower)
    if not edge_count:
        return
    if is_dated(graph):
        cutoff = _get_cutoff(graph)
        earlier_posts = full.posts.filter(pl.col("time").dt.epoch("s") < cutoff)
        training = PairFeatureExtractor.from_posts(earlier_posts, graph.filter_before(cutoff))
        is_observed = training.is_observed  # an account that appears later has no features
        has_features = is_observed[graph.follower] & is_observed[graph.followee]
        edges = rng.permutation(np.flatnonzero((graph.first_seen >= cutoff) & has_features))
        yield _add_negatives(full, training, edges[:MAX_FOLLOWS_PER_ROUND], is_observed, rng)
        return
    round_size = min(int(np.ceil(edge_count * ROUND_HOLDOUT_FRACTION)), MAX_FOLLOWS_PER_ROUND)
    round_count = min(max(EDGE_BUDGET // edge_count, 1), MAX_ROUNDS)
    held_out = rng.permutation(edge_count)[: round_count * round_size]
    for edges in np.array_split(held_out, round_count):
        mask = np.ones(edge_count, dtype=bool)
        mask[edges] = False
        training = replace(full, graph=graph.filter_follows(mask))
        yield _add_negatives(full, training, edges, full.is_observed, rng)


def _get_cutoff(graph: FollowGraph) -> int:
    return int(np.quantile(graph.first_seen, 1 - TEMPORAL_HOLDOUT_FRACTION, method="higher"))


def _add_negatives(
    full: PairFeatureExtractor,
    training: PairFeatureExtractor,
    edges: IntArray,
    is_eligible: BoolArray,
    rng: np.random.Generator,
) -> LabeledPairs:
    edges, graph = np.sort(edges), full.undirected_graph
    follower, followee = full.graph.follower[edges], full.graph.followee[edges]
    candidates: IntArray = np.repeat(follower, WALK_COUNT)
    for _ in range(WALK_LENGTH):
        candidates = graph.sample_contacts(candidates, rng)
    candidates = candidates.reshape(-1, WALK_COUNT)
    is_random = rng.random(len(follower)) < RANDOM_NEGATIVE_FRACTION
    candidates[is_random] = rng.choice(np.flatnonzero(is_eligible), (is_random.sum(), WALK_COUNT))

    is_followed = graph.get_edge_types(follower[:, None], candidates) & OUTGOING > 0
    is_valid = (candidates != follower[:, None]) & is_eligible[candidates] & ~is_followed
    # A walk ends at an account in proportion to its degree: weight by 1 / degree to cancel that.
    is_corrected = rng.random((len(candidates), 1)) < DEGREE_CORRECTED_FRACTION
    degrees = training.undirected_graph.degrees[candidates]
    scale = np.where(is_corrected, degrees + DEGREE_SMOOTHING, 1)
    column = np.where(is_valid, rng.exponential(scale), np.inf).argmin(axis=1)
    negative, has_negative = candidates[np.arange(len(candidates)), column], is_valid.any(axis=1)
    followees = np.r_[followee[has_negative], negative[has_negative]]
    labels = np.arange(len(followees)) < has_negative.sum()
    return LabeledPairs(training, np.tile(follower[has_negative], 2), followees, labels)
