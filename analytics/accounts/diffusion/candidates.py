"""Candidate generation: the accounts that the default model scores for a prefix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from analytics.accounts.diffusion.history import MAX_WALK_CONTACTS, PRIOR_COUNT, SharingHistory
from analytics.accounts.diffusion.prefixes import CascadePrefixes, PrefixAccountPairs
from analytics.accounts.sparse import get_row_indices, keep_row_largest
from analytics.core.arrays import IntArray

CANDIDATES_PER_SOURCE = 100  # more add little to the top ten
TOP_RANKED_COUNT = 10  # candidates taken from a global ranking
SIMILAR_ITEM_COUNT = 30
MAX_ROW_ENTRIES = 200  # items for each sharer, sharers for each item, and accounts for each hop
MAX_INTERMEDIATE_CONTACTS = 50  # from which the second hop is taken


@dataclass(frozen=True, eq=False)
class PrefixAffinities:
    """Matrices with a row for each prefix, which both candidates and features use."""

    history: SharingHistory
    prefixes: CascadePrefixes

    @cached_property
    def similar_items(self) -> csr_array:
        """The weights of the past items with the most similar sharers."""
        matrix = self.history.statistics.item_matrix
        return self.prefixes.sum_context_rows(matrix, MAX_ROW_ENTRIES, SIMILAR_ITEM_COUNT).power(3)

    @cached_property
    def first_hop(self) -> csr_array:
        """The probability of each account after one random walk step from a sharer."""
        context = self.prefixes.context
        weights = context.data / np.repeat(context.sum(axis=1), np.diff(context.indptr))
        matrix = self.history.transition_matrix
        return self.prefixes.sum_context_rows(matrix, MAX_WALK_CONTACTS, MAX_ROW_ENTRIES, weights)

    @cached_property
    def second_hop(self) -> csr_array:
        first_hop = keep_row_largest(self.first_hop, MAX_INTERMEDIATE_CONTACTS)
        return keep_row_largest(first_hop @ self.history.transition_matrix, MAX_ROW_ENTRIES)


@dataclass(frozen=True, eq=False)
class CandidateGenerator:
    history: SharingHistory

    def select_candidates(self, affinities: PrefixAffinities) -> PrefixAccountPairs:
        """Combine co-sharers, followers, near accounts, similar items' sharers and active ones."""
        prefixes, votes = affinities.prefixes, affinities.similar_items @ self._item_sharers
        sources = votes, affinities.first_hop, affinities.second_hop
        top = [keep_row_largest(matrix, CANDIDATES_PER_SOURCE // 2) for matrix in sources]
        return prefixes.merge_candidates(
            prefixes.select_neighbors(self._cooccurrence_rates, CANDIDATES_PER_SOURCE),
            prefixes.select_neighbors(self._follower_weights, CANDIDATES_PER_SOURCE),
            *((get_row_indices(matrix), matrix.indices) for matrix in top),
            prefixes.select_top_ranked(self._most_active, TOP_RANKED_COUNT, 3 * TOP_RANKED_COUNT),
        )

    @cached_property
    def _most_active(self) -> IntArray:
        activity = self.history.statistics.recent_activity
        return np.argsort(-activity, kind="stable")[: np.count_nonzero(activity)]

    @cached_property
    def _item_sharers(self) -> csr_array:
        shares, statistics = self.history.shares, self.history.statistics
        weight = 1 + statistics.recent_activity[shares.account] / 1000  # activity only breaks ties
        matrix = csr_array((weight, (shares.item, shares.account)), statistics.item_matrix.T.shape)
        return keep_row_largest(matrix, MAX_ROW_ENTRIES)

    @cached_property
    def _cooccurrence_rates(self) -> csr_array:
        succession = self.history.statistics.succession.matrix
        rates = (succession + succession.T / 2).tocsr()
        share_counts = (self.history.statistics.activity + PRIOR_COUNT).astype(np.float32)
        rates.data /= np.repeat(share_counts, np.diff(rates.indptr))
        return rates

    @cached_property
    def _follower_weights(self) -> csr_array:
        history = self.history
        activity = history.statistics.recent_activity[history.graph.follower]
        return history.build_follower_matrix(history.influence * (1 + activity))
