"""Descriptive statistics of the graph and the shares. All field names are JSON keys."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra

from analytics.accounts.diffusion.history import SharingHistory
from analytics.accounts.follow_graph import FollowGraph
from analytics.core.arrays import IntArray

EDGE_BUDGET = 30_000_000  # sources x edges, for the estimate of the mean distance
MIN_SOURCES, MAX_SOURCES = 8, 200


@dataclass(frozen=True)
class CountDistribution:
    """Statistics of the nonzero counts. `mu` and `sigma` are the log-normal fit."""

    count: int
    median: float
    mean: float
    most: int
    mu: float
    sigma: float


@dataclass(frozen=True)
class DiffusionSummary:
    accounts: int
    follows: int
    links: int
    reposted: int  # items that are not links
    followers: CountDistribution | None
    followees: CountDistribution | None
    activity: CountDistribution | None  # shares by account
    sharers: CountDistribution | None  # shares by item
    distance: float | None  # mean shortest path length over the connected pairs
    connected: float | None  # fraction of ordered account pairs that have a path
    prompted: float | None  # fraction of adoptions that had an exposure


def summarize_history(history: SharingHistory) -> DiffusionSummary:
    graph, shares, adoption_count = history.graph, history.shares, history.adoption_counts.sum()
    distance, connected = _estimate_distance(graph) if len(graph.follower) else (None, None)
    exposed_fraction = None
    if adoption_count and not graph.inferred:  # in an inferred graph, a repost creates its own edge
        exposed_fraction = round(float(history.exposed_adoption_counts.sum() / adoption_count), 4)
    return DiffusionSummary(
        accounts=graph.account_count,
        follows=len(graph.follower),
        links=shares.links.count(),
        reposted=shares.links.null_count(),
        followers=_describe_counts(history.follower_counts),
        followees=_describe_counts(history.followee_counts),
        activity=_describe_counts(history.statistics.activity),
        sharers=_describe_counts(shares.sizes),
        distance=distance,
        connected=connected,
        prompted=exposed_fraction,
    )


def _describe_counts(counts: IntArray) -> CountDistribution | None:
    if not len(counts := counts[counts > 0]):
        return None
    logs = np.log(counts)
    statistics = np.median(counts), counts.mean(), logs.mean(), logs.std()
    median, mean, mu, sigma = np.round(statistics, 2).tolist()
    return CountDistribution(len(counts), median, mean, int(counts.max()), mu, sigma)


def _estimate_distance(graph: FollowGraph) -> tuple[float, float]:
    """Return the mean distance and the connected fraction, from a sample of source accounts."""
    sources, size = np.flatnonzero(np.diff(graph.followee_matrix.indptr)), graph.account_count
    count = min(np.clip(EDGE_BUDGET // len(graph.follower), MIN_SOURCES, MAX_SOURCES), len(sources))
    adjacency, total_length, path_count = graph.followee_matrix.astype(float), 0.0, 0
    for source in np.random.default_rng(0).choice(sources, count, replace=False):
        distances = dijkstra(adjacency, indices=source)
        distances = distances[np.isfinite(distances)]
        total_length += distances.sum()
        path_count += len(distances) - 1
    connected = path_count / count * len(sources) / (size * (size - 1))
    return round(float(total_length / path_count), 2), round(float(connected), 4)
