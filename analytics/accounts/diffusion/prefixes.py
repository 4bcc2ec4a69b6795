"""Cascade prefixes, the input of every diffusion model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from analytics.accounts.diffusion.shares import Shares
from analytics.accounts.diffusion.sharing_statistics import compute_proximity
from analytics.accounts.sparse import get_row_indices, get_unique_pairs, keep_row_largest
from analytics.core.arrays import BoolArray, FloatArray, IntArray, expand_ranges

# The context of a prefix is its first 3 and its latest 20 sharers. More add little accuracy, and
# the limit makes the cost independent of the item's size.
LATEST_SHARER_COUNT = 20
CONTEXT_SIZE = 3 + LATEST_SHARER_COUNT
MAX_RANKING_DEPTH = 1000

type PrefixAccountPairs = tuple[IntArray, IntArray]  # prefix indices and account ids


class ContextSharers(NamedTuple):
    """One entry for each context sharer of each requested prefix."""

    pair: IntArray  # index into the requested prefixes
    account: IntArray
    proximity: FloatArray  # to the latest share of the prefix
    shares_ago: IntArray
    seconds_ago: IntArray

    def select_rows(self, rows: IntArray) -> ContextSharers:
        return ContextSharers._make(column[rows] for column in self)


@dataclass(frozen=True, eq=False)
class CascadePrefixes:
    """Each prefix consists of the shares of one item up to and including `last_row`."""

    shares: Shares
    last_row: IntArray

    def __len__(self) -> int:
        return len(self.last_row)

    def __getitem__(self, index: slice | IntArray) -> CascadePrefixes:
        return CascadePrefixes(self.shares, self.last_row[index])

    @cached_property
    def size(self) -> IntArray:
        return self.shares.rank[self.last_row] + 1

    @cached_property
    def timestamp(self) -> IntArray:
        return self.shares.timestamp[self.last_row]

    @cached_property
    def last_gap_seconds(self) -> IntArray:
        return self.timestamp - self.shares.timestamp[self.last_row - (self.size > 1)]

    @cached_property
    def age_seconds(self) -> IntArray:
        return self.timestamp - self.shares.timestamp[self.last_row - self.size + 1]

    @cached_property
    def context(self) -> csr_array:
        """Prefix x account: each context sharer's proximity to the latest share."""
        prefix, shares_ago, seconds_ago = self._context_offsets
        account = self.shares.account[self.last_row[prefix] - shares_ago]
        indptr = np.r_[0, np.cumsum(np.minimum(self.size, CONTEXT_SIZE))]
        proximity = compute_proximity(shares_ago, seconds_ago)
        return csr_array((proximity, account, indptr), (len(self), 2**31 - 1))

    @cached_property
    def _context_offsets(self) -> tuple[IntArray, IntArray, IntArray]:
        lengths = np.minimum(self.size, CONTEXT_SIZE)
        prefix, offset = expand_ranges(np.zeros_like(self.last_row), lengths)
        rank = offset - LATEST_SHARER_COUNT  # nonnegative for the item's first sharers
        shares_ago = np.where(rank < 0, offset, self.size[prefix] - 1 - rank)
        last_row, timestamp = self.last_row[prefix], self.shares.timestamp
        return prefix, shares_ago, timestamp[last_row] - timestamp[last_row - shares_ago]

    def get_context_sharers(self, prefix: IntArray) -> ContextSharers:
        context, (_, shares_ago, seconds_ago) = self.context, self._context_offsets
        pair, entry = expand_ranges(context.indptr[prefix], context.indptr[prefix + 1])
        account, proximity = context.indices[entry].astype(np.int64), context.data[entry]
        return ContextSharers(pair, account, proximity, shares_ago[entry], seconds_ago[entry])

    def sum_context_rows(
        self, matrix: csr_array, row_limit: int, limit: int, weights: FloatArray | None = None
    ) -> csr_array:
        """Sum the context sharers' rows of `matrix`, weighted by `weights` or else by proximity.

        Keeps the `row_limit` largest entries of each input row and `limit` of each output row.
        """
        sharers, column = np.unique(self.context.indices, return_inverse=True)
        weights = self.context.data if weights is None else weights
        context = csr_array((weights, column, self.context.indptr), (len(self), len(sharers)))
        return keep_row_largest(context @ keep_row_largest(matrix[sharers], row_limit), limit)

    def select_neighbors(self, matrix: csr_array, limit: int) -> PrefixAccountPairs:
        """Pair each prefix with the `limit` accounts that its sharers weight most in `matrix`."""
        weights = self.sum_context_rows(matrix, limit, limit)
        return get_row_indices(weights), weights.indices

    def select_top_ranked(
        self, ranking: IntArray, count: int, max_depth: int = MAX_RANKING_DEPTH
    ) -> PrefixAccountPairs:
        """Pair each prefix with enough top accounts of `ranking` that `count` have not shared."""
        depth = np.minimum(self.size + count, min(max_depth, len(ranking)))
        prefix, rank = expand_ranges(np.zeros_like(depth), depth)
        return prefix, ranking[rank]

    def merge_candidates(self, *pair_lists: PrefixAccountPairs) -> PrefixAccountPairs:
        """Return the unique pairs whose account has not shared within the prefix."""
        prefix, account = get_unique_pairs(*map(np.concatenate, zip(*pair_lists, strict=True)))
        row = self._find_rows(prefix, account)
        mask = (row < 0) | (row > self.last_row[prefix])
        return prefix[mask], account[mask]

    def is_later_sharer(self, prefix: IntArray, account: IntArray) -> BoolArray:
        return self._find_rows(prefix, account) > self.last_row[prefix]

    def is_next_sharer(self, prefix: IntArray, account: IntArray) -> BoolArray:
        return np.equal(self._find_rows(prefix, account), self.last_row[prefix] + 1)

    def is_tied_with_next(self, prefix: IntArray, account: IntArray) -> BoolArray:
        """Return whether each account shares after the prefix, at the next share's timestamp."""
        row, timestamp = self._find_rows(prefix, account), self.shares.timestamp
        next_row = np.minimum(self.last_row[prefix] + 1, len(timestamp) - 1)
        return np.asarray((row > self.last_row[prefix]) & (timestamp[row] == timestamp[next_row]))

    def _find_rows(self, prefix: IntArray, account: IntArray) -> IntArray:
        return self.shares.find_rows(self.shares.item[self.last_row[prefix]], account)


def sample_evenly(values: IntArray, limit: int) -> IntArray:
    indices = np.linspace(0, len(values) - 1, min(limit, len(values)))
    return values.take(indices.round().astype(int))
