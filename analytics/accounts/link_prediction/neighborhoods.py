"""Common contacts and nearest neighbors. A contact of an account is a follower or a followee."""

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from analytics.accounts.follow_graph import FollowGraph
from analytics.accounts.sparse import keep_row_largest, subsample_rows
from analytics.core.arrays import FloatArray, IntArray, expand_ranges

OUTGOING, INCOMING = 1, 2  # edge type flags: follows the contact; is followed by the contact
EITHER = OUTGOING | INCOMING
MAX_CONTACTS = 200  # an account with a higher degree is represented by a sample of this size
NEIGHBOR_COUNT = 48
DEGREE_EXPONENT = 0.5  # a common contact has weight degree ** -DEGREE_EXPONENT
ACCOUNTS_PER_BATCH = 512  # each has a few thousand nonzero similarities, and at most 80,000
SIMILARITY_LEVELS = 2**20  # similarities are quantized to fit in an integer sort key


class UndirectedGraph:
    """The symmetric form of a follow graph, with each edge's direction stored as type flags."""

    def __init__(self, graph: FollowGraph) -> None:
        types = OUTGOING * graph.followee_matrix + INCOMING * graph.follower_matrix
        types = types.astype(np.int8)
        self._size = size = graph.account_count
        self.degrees = np.diff(types.indptr)
        self.followee_counts = np.diff(graph.followee_matrix.indptr)
        self.follower_counts = np.diff(graph.follower_matrix.indptr)
        self.mutual_counts = self.followee_counts + self.follower_counts - self.degrees
        self.sample = subsample_rows(types, MAX_CONTACTS)
        keys = np.repeat(np.arange(size) * size, self.degrees) + types.indices
        self._keys, self._types = np.append(keys, size**2), np.append(types.data, np.int8(0))

    def get_edge_types(self, source: IntArray, target: IntArray) -> IntArray:
        """Return the flags of each edge from `source` to `target`, or 0 if there is none."""
        key = source.astype(np.int64) * self._size + target
        index = np.searchsorted(self._keys, key)
        is_found, types = self._keys[index] == key, self._types[index]
        return np.asarray(np.where(is_found, types, 0))

    def sample_contacts(self, accounts: IntArray, rng: np.random.Generator) -> IntArray:
        """Take one random walk step from each account. An isolated account maps to itself."""
        indptr, contacts = self.sample.indptr, accounts.copy()
        connected = np.flatnonzero(self.degrees[accounts])
        entry = rng.integers(indptr[accounts[connected]], indptr[accounts[connected] + 1])
        contacts[connected] = self.sample.indices[entry]
        return contacts

    def count_common_contacts(
        self, follower: IntArray, followee: IntArray
    ) -> dict[str, FloatArray]:
        """Return the count, resource allocation index and fractions of each type of contact."""
        degrees, out_degrees, in_degrees = self.degrees, self.followee_counts, self.follower_counts
        is_swapped = degrees[follower] > degrees[followee]
        small, large = np.where(is_swapped, (followee, follower), (follower, followee))
        pair, entry = expand_ranges(self.sample.indptr[small], self.sample.indptr[small + 1])
        large_types = self.get_edge_types(large[pair], self.sample.indices[entry])
        is_common = large_types > 0
        pair, entry, large_types = pair[is_common], entry[is_common], large_types[is_common]
        contact, small_types = self.sample.indices[entry], self.sample.data[entry]
        follower_types, followee_types = np.where(
            is_swapped[pair], (large_types, small_types), (small_types, large_types)
        )
        sample_weight = np.maximum(degrees[small] / MAX_CONTACTS, 1)

        features: dict[str, FloatArray] = {}
        for (
            name,
            follower_flag,
            followee_flag,
            contact_degree,
            follower_degree,
            followee_degree,
        ) in (
            ("common_contacts", EITHER, EITHER, degrees, degrees, degrees),
            ("common_followees", OUTGOING, OUTGOING, in_degrees, out_degrees, out_degrees),
            ("common_followers", INCOMING, INCOMING, out_degrees, in_degrees, in_degrees),
            ("two_hop_paths", OUTGOING, INCOMING, out_degrees, out_degrees, in_degrees),
            ("reverse_two_hop_paths", INCOMING, OUTGOING, in_degrees, in_degrees, out_degrees),
        ):
            mask = (follower_types & follower_flag > 0) & (followee_types & followee_flag > 0)
            count = np.bincount(pair[mask], minlength=len(small)) * sample_weight
            allocation = np.bincount(pair[mask], 1 / contact_degree[contact[mask]], len(small))
            features |= {
                name: count,
                f"{name}_weighted": allocation * sample_weight,
                f"{name}_follower_fraction": count / (follower_degree[follower] + 1),
                f"{name}_followee_fraction": count / (followee_degree[followee] + 1),
            }
        return features


class NearestNeighbors:
    """Approximate k-nearest neighbors by the cosine of (followees, followers) vectors."""

    def __init__(self, graph: FollowGraph) -> None:
        # Self-loops make an account similar to its direct contacts as well.
        identity = eye_array(graph.account_count, dtype=np.float32, format="csr")
        outgoing, incoming = graph.followee_matrix + identity, graph.follower_matrix + identity
        postings = vstack([incoming, outgoing], format="csr")  # dimension x account
        degrees = np.diff(postings.indptr)
        weights = (degrees**-DEGREE_EXPONENT).astype(np.float32)
        self._inverse_norms = (postings.T @ weights) ** -0.5
        self._vectors = hstack(
            [subsample_rows(outgoing, MAX_CONTACTS), subsample_rows(incoming, MAX_CONTACTS)],
            format="csr",
        )
        self._vectors.data = weights[self._vectors.indices]
        # A high-degree contact adds little to a cosine, so its posting list is cut the most.
        self._postings = subsample_rows(postings, 1 + MAX_CONTACTS**2 // degrees)
        self._postings.data = self._inverse_norms[self._postings.indices]

    def find_neighbors(self, accounts: IntArray) -> tuple[IntArray, FloatArray]:
        """Return ids and descending cosines, `NEIGHBOR_COUNT` for each account, padded with 0."""
        neighbors: IntArray = np.zeros((len(accounts), NEIGHBOR_COUNT), dtype=np.int64)
        similarity = np.zeros(neighbors.shape)
        for start in range(0, len(accounts), ACCOUNTS_PER_BATCH):
            batch = accounts[start : start + ACCOUNTS_PER_BATCH]
            vectors = self._vectors[batch]
            vectors.data *= np.repeat(self._inverse_norms[batch], np.diff(vectors.indptr))
            cosines = keep_row_largest(vectors @ self._postings, NEIGHBOR_COUNT + 1)  # and itself
            row, rank, neighbor, cosine = _select_largest(cosines, batch)
            neighbors[start + row, rank], similarity[start + row, rank] = neighbor, cosine
        return neighbors, similarity


def _select_largest(
    cosines: csr_array, accounts: IntArray
) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """Return row, rank, column and value of each row's largest entries. Self-similarity is 0."""
    width, lengths = cosines.shape[1], np.diff(cosines.indptr)
    row, max_level = np.repeat(np.arange(len(accounts)), lengths), SIMILARITY_LEVELS - 1
    level = (cosines.data.clip(max=1) * max_level).astype(np.int64)
    level[cosines.indices == accounts[row]] = 0
    keys = np.sort((row * SIMILARITY_LEVELS + max_level - level) * width + cosines.indices)
    row, rank = expand_ranges(np.zeros_like(lengths), np.minimum(lengths, NEIGHBOR_COUNT))
    row_and_level, column = np.divmod(keys[cosines.indptr[row] + rank], width)
    return row, rank, column, 1 - row_and_level % SIMILARITY_LEVELS / max_level
