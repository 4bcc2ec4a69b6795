"""The directed follow graph, read from a file or inferred from interactions in posts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from analytics.accounts.names import normalize_name
from analytics.cascades.membership import CREDITED_AUTHOR
from analytics.core.arrays import BoolArray, IntArray
from analytics.core.schema import PARENT_ID
from analytics.text.entities import extract_mentions

UNKNOWN_ACCOUNT = -1  # the id of a name that is not in the graph
UNDATED = -(2**62)  # the `first_seen` of a follow that has no timestamp


@dataclass(frozen=True, eq=False)
class FollowGraph:
    """Unique edges without self-loops, sorted by follower and then by followee."""

    names: pl.Series  # normalized and sorted; an account's id is its index here
    follower: IntArray
    followee: IntArray
    first_seen: IntArray  # Unix time, or `UNDATED`
    inferred: bool  # from posts; every output based on an inferred graph must state this

    @classmethod
    def from_pairs(
        cls, pairs: pl.DataFrame, extra_names: pl.Series | None = None, inferred: bool = False
    ) -> Self:
        """Build from columns `follower` and `followee` (normalized) and an optional `timestamp`.

        Accounts in `extra_names` get an id even if they have no edge.
        """
        name_lists = [pairs["follower"].unique(), pairs["followee"].unique()]
        if extra_names is not None:
            name_lists.append(_normalize_names(extra_names.unique()))
        names = pl.concat(name_lists).drop_nulls().unique().sort().rename("account")
        ids = _encode_names(pl.concat([pairs["follower"], pairs["followee"]]), pl.Enum(names))
        follower, followee = ids.reshape(2, -1)
        timestamp = pl.col("timestamp").fill_null(UNDATED) if "timestamp" in pairs else UNDATED
        edges = (
            pairs.with_columns(key=follower * len(names) + followee, first_seen=timestamp)
            .filter(follower != followee)
            .group_by("key")
            .agg(pl.col("first_seen").cast(pl.Int64).min())
            .sort("key")
        )
        follower, followee = np.divmod(edges["key"].to_numpy(), max(len(names), 1))
        return cls(names, follower, followee, edges["first_seen"].to_numpy(), inferred)

    @property
    def account_count(self) -> int:
        return len(self.names)

    @cached_property
    def followee_matrix(self) -> csr_array:
        """Row i has a 1 for each account that i follows. Its entries are in edge order."""
        size = self.account_count
        indptr = np.searchsorted(self.follower, np.arange(size + 1)).astype(np.int32)
        ones = np.ones(len(self.followee), dtype=np.float32)
        return csr_array((ones, self.followee.astype(np.int32), indptr), (size, size))

    @cached_property
    def follower_matrix(self) -> csr_array:
        """Row j has a 1 for each account that follows j."""
        return self.followee_matrix.T.tocsr()

    @cached_property
    def _name_dtype(self) -> pl.Enum:
        return pl.Enum(self.names)

    def get_ids(self, names: pl.Series) -> IntArray:
        """Normalize `names` and return their ids; `UNKNOWN_ACCOUNT` for a null or unknown name."""
        return _encode_names(_normalize_names(names), self._name_dtype)

    def has_follows(self, follower: IntArray, followee: IntArray) -> BoolArray:
        """Return whether each pair of valid account ids is an edge."""
        if not len(follower):
            return np.zeros(0, dtype=bool)
        return np.asarray(self.followee_matrix[follower, followee] > 0)

    def filter_follows(self, mask: BoolArray) -> Self:
        """Keep the edges selected by `mask`. Account ids do not change."""
        follower, followee = self.follower[mask], self.followee[mask]
        return replace(self, follower=follower, followee=followee, first_seen=self.first_seen[mask])

    def filter_before(self, timestamp: int) -> Self:
        return self.filter_follows(self.first_seen < timestamp)


def build_follow_graph(posts: pl.LazyFrame, follows: pl.DataFrame | None) -> FollowGraph:
    """Use `follows`, or infer the edges from `posts` if it is None. Every author gets an id."""
    authors = posts.select(pl.col("author").unique()).collect().to_series()
    if follows is None:
        return FollowGraph.from_pairs(extract_interactions(posts), authors, inferred=True)
    return FollowGraph.from_pairs(follows, authors)


def extract_interactions(posts: pl.LazyFrame) -> pl.DataFrame:
    """Return `follower`, `followee` and `timestamp` for each repost, reply, quote and mention.

    Mentions in a repost belong to the original post and are ignored.
    """
    timestamp, text = pl.col("timestamp"), pl.col("text")
    posts = posts.drop_nulls("author").with_columns(timestamp=pl.col("time").dt.epoch("s"))
    parents = posts.select(parent="id", joined_author="author", parent_timestamp=timestamp)
    # A parent that is dated after its response was not yet known at the time of the response.
    parent_author = pl.when(pl.col("parent_timestamp") <= timestamp).then("joined_author")
    responses = (
        posts.select("id", "author", timestamp, parent=PARENT_ID, credited=CREDITED_AUTHOR)
        .join(parents, on="parent", how="left")
        .select("id", "author", timestamp, followee=pl.coalesce("credited", parent_author))
    )
    mentions = (
        posts.filter(~pl.col("repost") & text.str.contains("[@＠]"))
        .select("id", "author", timestamp, followee=extract_mentions(text))
        .explode("followee", empty_as_null=False)
    )
    follower, followee = normalize_name(pl.col("author")), normalize_name(pl.col("followee"))
    return (
        pl.concat([responses, mentions])
        .select("id", timestamp, follower=follower, followee=followee)
        .filter(pl.col("follower") != pl.col("followee"))
        .unique()
        .select("follower", "followee", timestamp)
        .collect()
    )


def _normalize_names(names: pl.Series) -> pl.Series:
    return pl.select(normalize_name(pl.lit(names.cast(pl.String)))).to_series()


def _encode_names(names: pl.Series, dtype: pl.Enum) -> IntArray:
    codes = names.cast(dtype, strict=False).to_physical()
    return codes.cast(pl.Int64).fill_null(UNKNOWN_ACCOUNT).to_numpy()
