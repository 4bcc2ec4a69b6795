"""Past shares joined with the follow graph: exposures, edge influence and account delays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from analytics.accounts.diffusion.shares import Shares
from analytics.accounts.diffusion.sharing_statistics import SharingStatistics
from analytics.accounts.follow_graph import FollowGraph
from analytics.accounts.sparse import (
    PairIndex,
    pack_pairs,
    split_by_cost,
    subsample_rows,
    sum_by_group,
)
from analytics.core.arrays import BoolArray, FloatArray, IntArray, expand_ranges
from analytics.core.times import HOUR

MAX_SCANNED_SHARERS = 200  # for an account that has more followees than this
MAX_WALK_CONTACTS = 100
PRIOR_COUNT = 3  # pseudo-observations that shrink each estimate to the population value
DEFAULT_DELAY = np.log(HOUR), 2.0  # mu and sigma, near the paper's, if too few delays are observed


@dataclass(frozen=True)
class Exposures:
    """The share in row `source` reached the case `target` through the follow `edge`."""

    source: IntArray
    target: IntArray
    edge: IntArray

    def find_first_sources(self, shares: Shares, row: IntArray) -> IntArray:
        """Return each case's earliest source, or else the first row of the item of its `row`."""
        first = np.full(len(row), len(shares))
        np.minimum.at(first, self.target, self.source)
        return np.where(first < len(shares), first, row - shares.rank[row])


@dataclass(frozen=True, eq=False)
class SharingHistory:
    shares: Shares
    graph: FollowGraph

    def filter_before(self, timestamp: int) -> SharingHistory:
        shares = self.shares.filter_before(timestamp)
        return SharingHistory(shares, self.graph.filter_before(timestamp))

    @cached_property
    def edge_index(self) -> PairIndex:
        return PairIndex(pack_pairs(self.graph.follower, self.graph.followee))

    @cached_property
    def follower_counts(self) -> IntArray:
        return self._count_by_account(self.graph.followee)

    @cached_property
    def followee_counts(self) -> IntArray:
        return self._count_by_account(self.graph.follower)

    @cached_property
    def transition_matrix(self) -> csr_array:
        """One step of a random walk on the undirected graph. A hub's contacts are sampled."""
        contacts = (self.graph.followee_matrix + self.graph.follower_matrix).tocsr()
        matrix = subsample_rows(contacts, MAX_WALK_CONTACTS)
        degrees = np.diff(matrix.indptr)
        matrix.data = 1 / np.repeat(degrees, degrees).astype(np.float32)
        return matrix

    @cached_property
    def contact_activity(self) -> FloatArray:
        """The mean recent activity of each account's contacts."""
        return np.asarray(self.transition_matrix @ self.statistics.recent_activity)

    @cached_property
    def statistics(self) -> SharingStatistics:
        return SharingStatistics(self.shares, self.graph.account_count)

    @cached_property
    def exposure_counts(self) -> FloatArray:
        """For each account, the number of shares by its followees."""
        activity = self.statistics.activity[self.graph.followee]
        return sum_by_group(self.graph.follower, activity, self.graph.account_count)

    @cached_property
    def adoption_counts(self) -> IntArray:
        return self._count_by_account(self.shares.account[self.shares.rank > 0])

    @cached_property
    def exposed_adoption_counts(self) -> IntArray:
        """For each account, the number of its shares that came after a followee's."""
        rows = np.flatnonzero(np.bincount(self.adoption_exposures.target))
        return self._count_by_account(self.shares.account[rows])

    @cached_property
    def adoption_exposures(self) -> Exposures:
        """The arcs of the paper's F-cascades. Here `target` is also a row of `shares`."""
        rows = np.flatnonzero(self.shares.rank)
        exposures = self.find_exposures(self.shares, rows - 1, self.shares.account[rows])
        return replace(exposures, target=rows[exposures.target])

    def find_exposures(self, shares: Shares, last_row: IntArray, account: IntArray) -> Exposures:
        """Find each account's followees among the sharers of an item up to `last_row`.

        Scans the shorter of the two lists, which bounds the cost of hubs and of large items.
        """
        followee_counts, parts = self.followee_counts[account], []
        sharer_counts = np.minimum(shares.rank[last_row] + 1, MAX_SCANNED_SHARERS)
        for batch in split_by_cost(np.minimum(followee_counts, sharer_counts)):
            scans_followees = followee_counts[batch] <= sharer_counts[batch]
            cases = batch.start + np.flatnonzero(scans_followees)
            start = self.graph.followee_matrix.indptr[account[cases]]
            index, edge = expand_ranges(start, start + followee_counts[cases])
            case = cases[index]
            source = shares.find_rows(shares.item[last_row[case]], self.graph.followee[edge])
            is_exposure = (source >= 0) & (source <= last_row[case])
            parts.append(_stack_masked(is_exposure, source, case, edge))

            cases = batch.start + np.flatnonzero(~scans_followees)
            stop = last_row[cases] + 1
            index, source = expand_ranges(stop - sharer_counts[cases], stop)
            edge = self.edge_index.find_pairs(account[cases[index]], shares.account[source])
            parts.append(_stack_masked(edge >= 0, source, cases[index], edge))
        return Exposures(*np.hstack(parts))

    @cached_property
    def influence(self) -> FloatArray:
        """For each edge, the probability that the follower adopts a share of the followee.

        Credit for an adoption is split equally among its exposures. An edge's rate is shrunk to
        its followee's rate, and that to the global rate.
        """
        exposures, followee = self.adoption_exposures, self.graph.followee
        activity, fraction = (
            self.statistics.activity,
            1 / np.bincount(exposures.target)[exposures.target],
        )
        credit = sum_by_group(exposures.edge, fraction, len(followee))
        trials = activity * self.follower_counts
        global_rate = (credit.sum() + 1) / (trials.sum() + PRIOR_COUNT)
        rate = (sum_by_group(followee, credit, len(trials)) + 1) / (trials + 1 / global_rate)
        return np.asarray(
            (credit + PRIOR_COUNT * rate[followee]) / (activity[followee] + PRIOR_COUNT)
        )

    @cached_property
    def delays(self) -> tuple[FloatArray, FloatArray]:
        """Mu and sigma of each account's log-normal delay from exposure to adoption (seconds)."""
        shares, size = self.shares, self.graph.account_count
        source = self.adoption_exposures.find_first_sources(shares, np.arange(len(shares)))
        is_observed = (shares.rank > 0) & shares.has_timestamp & shares.has_timestamp[source]
        account = shares.account[is_observed]
        logs = np.log1p(shares.timestamp - shares.timestamp[source])[is_observed]
        mean, std = (
            (logs.mean(), max(logs.std(), 0.5)) if len(logs) > PRIOR_COUNT else DEFAULT_DELAY
        )
        count = self._count_by_account(account) + PRIOR_COUNT
        mu = (sum_by_group(account, logs, size) + PRIOR_COUNT * mean) / count
        squared_errors = sum_by_group(account, (logs - mu[account]) ** 2, size)
        return mu, np.sqrt((squared_errors + PRIOR_COUNT * std**2) / count)

    def build_follower_matrix(self, edge_weights: FloatArray) -> csr_array:
        """Return the followee x follower matrix of `edge_weights`."""
        graph, shape = self.graph, (self.graph.account_count,) * 2
        return csr_array((edge_weights, (graph.followee, graph.follower)), shape)

    def _count_by_account(self, account: IntArray) -> IntArray:
        return np.bincount(account, minlength=self.graph.account_count)


def _stack_masked(mask: BoolArray, *columns: IntArray) -> IntArray:
    return np.array([column[mask] for column in columns], dtype=np.int64)
