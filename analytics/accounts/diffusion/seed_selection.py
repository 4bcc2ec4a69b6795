"""Greedy influence maximization under an approximate independent cascade model."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from analytics.accounts.diffusion.history import SharingHistory
from analytics.accounts.follow_graph import UNDATED, FollowGraph
from analytics.accounts.sparse import get_row_indices, keep_row_largest
from analytics.core.arrays import IntArray

MAX_HOPS = 4  # observed cascades are shallow
EXTRA_CANDIDATES = 200  # in addition to the requested number of seeds
MIN_PROBABILITY = 1e-4  # smaller activation probabilities are pruned
MAX_FRONTIER_SIZE = 200
MIN_SUCCESSION_WEIGHT = 1.5  # for an edge of the succession graph; needs several close successions
MIN_EXPOSED_FRACTION = 0.05  # of adoptions; an inferred graph that explains fewer is not used


def select_seeds(history: SharingHistory, count: int) -> pl.DataFrame:
    """Return `account` (an id) and `adds`, its marginal gain in expected adoptions."""
    if uses_succession_graph(history):
        history = SharingHistory(history.shares, _build_succession_graph(history))
    transmission = history.build_follower_matrix(history.influence)
    reach = np.zeros(history.graph.account_count)
    for _ in range(MAX_HOPS):
        reach = transmission @ (1 + reach)
    candidate_count = min(count + EXTRA_CANDIDATES, np.count_nonzero(reach))
    candidates = np.argsort(-reach, kind="stable")[:candidate_count]
    activation = _compute_activation_probabilities(transmission, candidates)

    inactive_probability, seeds = np.ones(len(reach)), []
    is_selected = np.zeros(len(candidates), dtype=bool)
    for _ in range(min(count, len(candidates))):
        # A candidate that earlier seeds would activate anyway gains nothing from its followers.
        gains = activation @ inactive_probability * inactive_probability[candidates]
        best = int(np.where(is_selected, -1, gains).argmax())
        seeds.append((candidates[best], gains[best]))
        entries = slice(*activation.indptr[best : best + 2])
        inactive_probability[activation.indices[entries]] *= 1 - activation.data[entries]
        inactive_probability[candidates[best]], is_selected[best] = 0, True
    return pl.DataFrame(seeds, {"account": pl.Int64, "adds": pl.Float64}, orient="row")


def uses_succession_graph(history: SharingHistory) -> bool:
    """Return whether the graph is inferred and explains too few adoptions to select seeds."""
    threshold = MIN_EXPOSED_FRACTION * history.adoption_counts.sum()
    return history.graph.inferred and bool(history.exposed_adoption_counts.sum() <= threshold)


def _compute_activation_probabilities(transmission: csr_array, seeds: IntArray) -> csr_array:
    """Return seed x account: the probability that the account adopts the seed's item."""
    frontier = activation = transmission[seeds]
    for _ in range(MAX_HOPS - 1):
        frontier = keep_row_largest(frontier, MAX_FRONTIER_SIZE) @ transmission
        frontier.data = -np.expm1(-frontier.data)  # Poisson approximation of P(at least one)
        frontier = frontier - frontier.multiply(activation)
        is_seed = frontier.indices == seeds[get_row_indices(frontier)]
        frontier.data[(frontier.data < MIN_PROBABILITY) | is_seed] = 0
        frontier.eliminate_zeros()
        activation = activation + frontier
    return activation


def _build_succession_graph(history: SharingHistory) -> FollowGraph:
    """Add an edge from each account to those that it often shares soon after."""
    weights = history.statistics.succession.matrix.T.tocsr()
    mask = weights.data >= MIN_SUCCESSION_WEIGHT
    follower, followee = get_row_indices(weights)[mask], weights.indices[mask].astype(np.int64)
    first_seen = np.full(len(follower), UNDATED)
    return FollowGraph(history.graph.names, follower, followee, first_seen, inferred=True)
