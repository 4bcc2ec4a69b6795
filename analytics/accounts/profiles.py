"""Per-account post counts, interaction counts and TF-IDF interest vectors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array

from analytics.accounts.follow_graph import UNKNOWN_ACCOUNT, FollowGraph, extract_interactions
from analytics.accounts.names import normalize_name
from analytics.core.arrays import IntArray
from analytics.text.entities import extract_mentions
from analytics.text.tokenizer import tokenize_posts

# Interest vectors use only the latest posts, which bounds the cost of a long recording.
MAX_POSTS_PER_ACCOUNT = 100
MAX_POSTS = 1_000_000
POSTS_PER_BATCH = 200_000


@dataclass(frozen=True, eq=False)
class AccountProfiles:
    """Arrays indexed by account id. An interaction is a repost, reply, quote or mention."""

    post_counts: IntArray
    outgoing_counts: IntArray  # interactions by the account
    incoming_counts: IntArray  # interactions with the account
    interaction_counts: csr_array  # source account x target account
    interests: csr_array  # account x term: L2-normalized TF-IDF weights
    terms: pl.Series  # words and @mentions

    @classmethod
    def from_posts(cls, posts: pl.LazyFrame, graph: FollowGraph) -> Self:
        """`posts` must be sorted by time."""
        size, interactions = graph.account_count, extract_interactions(posts)
        author = graph.get_ids(posts.select("author").collect().to_series())
        source, target = (graph.get_ids(interactions[name]) for name in ("follower", "followee"))
        is_valid = (source != UNKNOWN_ACCOUNT) & (target != UNKNOWN_ACCOUNT)
        pair_counts = _count_pairs(source[is_valid], target[is_valid], (size, size))
        post_counts, outgoing, incoming = (
            np.bincount(ids[ids != UNKNOWN_ACCOUNT], minlength=size)
            for ids in (author, source, target)
        )
        interests, terms = _compute_interests(posts, author, size)
        return cls(post_counts, outgoing, incoming, pair_counts, interests, terms)

    def get_shared_terms(self, first: int, second: int, max_terms: int) -> list[str]:
        """Return the common terms of two accounts, by descending product of their weights."""
        product = self.interests[[first]].multiply(self.interests[[second]]).tocoo()
        return list(self.terms[product.col[np.lexsort((product.col, -product.data))[:max_terms]]])


def _compute_interests(
    posts: pl.LazyFrame, author_ids: IntArray, account_count: int
) -> tuple[csr_array, pl.Series]:
    account, text = pl.col("account_id"), pl.col("text")
    recency_rank = pl.int_range(pl.len(), 0, -1).over(account)
    rows = pl.DataFrame({"account_id": author_ids}).with_row_index()
    rows = rows.filter(account != UNKNOWN_ACCOUNT, recency_rank <= MAX_POSTS_PER_ACCOUNT)
    texts = posts.select(text).with_row_index().join(rows.tail(MAX_POSTS).lazy(), on="index")
    texts_frame = texts.drop("index").collect()
    mentions = extract_mentions(text).list.eval("@" + normalize_name(pl.element()))
    occurrences = pl.concat(
        tokenize_posts(batch)
        .select(account, term=pl.col("words").list.concat(mentions))
        .explode("term", empty_as_null=False)
        .drop_nulls()
        .cast({"account_id": pl.Int32, "term": pl.Categorical})
        for batch in [*texts_frame.iter_slices(POSTS_PER_BATCH), texts_frame.clear()]
    )
    terms = occurrences["term"].unique().cast(pl.String).sort()
    term_ids = occurrences["term"].cast(pl.Enum(terms)).to_physical().to_numpy()
    shape = account_count, len(terms)
    weights = _count_pairs(occurrences["account_id"].to_numpy(), term_ids, shape)
    document_frequency = np.bincount(weights.indices, minlength=len(terms))
    idf = np.log((1 + np.count_nonzero(np.diff(weights.indptr))) / document_frequency)
    weights.data = (1 + np.log(weights.data)) * idf.astype(np.float32)[weights.indices]
    norms = np.sqrt(weights.power(2).sum(axis=1))
    interests = diags_array(1 / np.where(norms > 0, norms, 1)) @ weights
    return interests.sorted_indices(), terms


def _count_pairs(row: IntArray, column: IntArray, shape: tuple[int, int]) -> csr_array:
    coordinates = row.astype(np.int32), column.astype(np.int32)
    return csr_array((np.ones(len(row), dtype=np.float32), coordinates), shape)
