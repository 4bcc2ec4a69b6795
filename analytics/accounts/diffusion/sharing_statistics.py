"""Activity, succession and periodicity statistics of accounts. Needs no follow graph."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from analytics.accounts.diffusion.shares import Shares
from analytics.accounts.sparse import PairIndex, SparseTable, get_entry_keys, sum_by_group
from analytics.core.arrays import FloatArray, IntArray
from analytics.core.times import DAY, HOUR, MINUTE

SUCCESSION_WINDOW, DIRECT_SUCCESSION_WINDOW = 20, 3  # maximum rank difference of two shares
MAX_PAIRS = 5_000_000  # a longer history gets a narrower window
SIMULTANEOUS_SECONDS = 3
LAG_BIN_EDGES = 50 * np.exp(np.arange(7))  # seconds; from a minute to several hours
ACTIVITY_DECAY = 0.15  # exponential decay constant, as a fraction of all shares
# (Period in seconds, slot count). Feeds post at fixed minutes, and people at fixed times of day.
CYCLES = {"half_hour": (30 * MINUTE, 30), "hour": (HOUR, 30), "day": (DAY, 12)}
SLOT_KERNEL = {-1: 0.4, 0: 0.4, 1: 0.2}  # smoothing weight by slot offset
SLOT_PRIOR_COUNT = 3  # pseudo-shares of each account, spread uniformly over the slots


def compute_proximity(shares_between: IntArray | int, seconds: IntArray) -> FloatArray:
    """Return a weight in (0, 1] that decays with the distance between two shares of an item."""
    return np.asarray((1.0 + shares_between) ** -0.5 * (1 + seconds / MINUTE) ** -0.25)


def get_lag_rows(account: IntArray, seconds: IntArray) -> IntArray:
    """Return the `lagged_succession` row of an account that shared `seconds` before the latest."""
    return account * (len(LAG_BIN_EDGES) + 1) + np.searchsorted(LAG_BIN_EDGES, seconds)


class Cosharers(NamedTuple):
    """The pairs (i, j) that shared an item in close succession, in either order."""

    pairs: PairIndex
    weights: NDArray[np.float32]  # columns: i after j, before j, directly after j, and with j


@dataclass(frozen=True, eq=False)
class SharingStatistics:
    """In a succession table, entry (j, i) is the weighted count of i sharing an item after j."""

    shares: Shares
    account_count: int

    @cached_property
    def activity(self) -> IntArray:
        return np.bincount(self.shares.account, minlength=self.account_count)

    @cached_property
    def recent_activity(self) -> FloatArray:
        """Decays by share count instead of time, so that it suits a history of any duration."""
        newest_first = self.shares.account[np.argsort(-self.shares.timestamp, kind="stable")]
        age = np.linspace(0, 1, len(newest_first))
        return sum_by_group(newest_first, np.exp(-age / ACTIVITY_DECAY), self.account_count)

    @cached_property
    def succession(self) -> SparseTable:
        account, time = self.shares.account, self.shares.timestamp
        return self._build_table(
            (account[earlier], account[later], compute_proximity(gap, time[later] - time[earlier]))
            for gap, earlier, later in self._iter_row_pairs(SUCCESSION_WINDOW)
        )

    @cached_property
    def cosharers(self) -> Cosharers:
        account, time = self.shares.account, self.shares.timestamp
        direct = self._build_table(
            (account[earlier], account[later], (1 + gap) ** -1.5)
            for gap, earlier, later in self._iter_row_pairs(DIRECT_SUCCESSION_WINDOW)
        ).matrix
        simultaneous = self._build_table(
            (account[earlier], account[later], time[later] - time[earlier] <= SIMULTANEOUS_SECONDS)
            for _, earlier, later in self._iter_row_pairs(SUCCESSION_WINDOW)
        ).matrix
        before, after = self.succession.matrix, self.succession.matrix.T.tocsr()
        keys = get_entry_keys(before + after)
        weights = np.zeros((len(keys), 4), np.float32)
        for column, matrix in enumerate([after, before, direct.T, simultaneous + simultaneous.T]):
            rows = matrix.tocsr()
            weights[keys.searchsorted(get_entry_keys(rows)), column] = rows.data
        return Cosharers(PairIndex(keys), weights)

    @cached_property
    def lagged_succession(self) -> SparseTable:
        """Unweighted counts, with a row for each account and lag bin: see `get_lag_rows`."""
        account, time = self.shares.account, self.shares.timestamp
        return self._build_table(
            (get_lag_rows(account[earlier], time[later - 1] - time[earlier]), account[later], 1)
            for _, earlier, later in self._iter_row_pairs(SUCCESSION_WINDOW)
        )

    @cached_property
    def item_matrix(self) -> csr_array:
        """Account x item, with lower weights for active accounts and for large items."""
        shares, shape = self.shares, (self.account_count, len(self.shares.links))
        item_size = shares.rank + shares.remaining_count + 1
        weight = ((self.activity[shares.account] + 1) * item_size) ** -0.5
        return csr_array((weight, (shares.account, shares.item)), shape)

    @cached_property
    def typical_rank(self) -> FloatArray:
        return self._compute_geometric_means(self.shares.rank)

    @cached_property
    def typical_gap(self) -> FloatArray:
        """Seconds from the item's previous share to each account's share."""
        gaps = np.diff(self.shares.timestamp, prepend=0) * (self.shares.rank > 0)
        return self._compute_geometric_means(gaps)

    def compute_cycle_lift(self, cycle: str, account: IntArray, timestamp: IntArray) -> FloatArray:
        """Return each account's share rate in the cycle slot of `timestamp` over its mean rate."""
        slot_count, slot = CYCLES[cycle][1], _get_slots(cycle, timestamp)
        count = sum(
            weight * self._slot_counts[cycle].get_values(account, (slot - offset) % slot_count)
            for offset, weight in SLOT_KERNEL.items()
        )
        prior = SLOT_PRIOR_COUNT
        return np.asarray((count * slot_count + prior) / (self.activity[account] + prior))

    @cached_property
    def _slot_counts(self) -> dict[str, SparseTable]:
        account, time = self.shares.account, self.shares.timestamp
        return {name: self._build_table([(account, _get_slots(name, time), 1)]) for name in CYCLES}

    def _compute_geometric_means(self, values: IntArray) -> FloatArray:
        """Average log1p(`values`) by account, with the overall mean as one pseudo-observation."""
        logs = np.log1p(values)
        overall_mean = logs.sum() / max(len(logs), 1)
        totals = sum_by_group(self.shares.account, logs, self.account_count) + overall_mean
        return np.asarray(np.expm1(totals / (self.activity + 1)))

    def _iter_row_pairs(self, window: int) -> Iterator[tuple[int, IntArray, IntArray]]:
        """Yield (shares between, earlier rows, later rows) for pairs of shares of one item."""
        for gap in range(np.clip(MAX_PAIRS // max(len(self.shares), 1), 1, window)):
            later = np.flatnonzero(self.shares.rank > gap)
            yield gap, later - gap - 1, later

    def _build_table(self, parts: Iterable[tuple[IntArray, IntArray, ArrayLike]]) -> SparseTable:
        """Sum (row, column, weight) triples."""
        rows, columns, weights = [], [], []
        for row, column, values in parts:
            weight = np.broadcast_to(np.asarray(values, np.float32), len(row))
            mask = slice(None) if weight.all() else weight > 0
            rows.append(row[mask].astype(np.int32))
            columns.append(column[mask].astype(np.int32))
            weights.append(weight[mask])
        coordinates = np.concatenate(rows), np.concatenate(columns)
        shape = [max(self.account_count, axis.max(initial=0) + 1) for axis in coordinates]
        return SparseTable(csr_array((np.concatenate(weights), coordinates), shape))


def _get_slots(cycle: str, timestamp: IntArray) -> IntArray:
    period, slot_count = CYCLES[cycle]
    return timestamp % period * slot_count // period
