"""Extracts (item, account, timestamp) shares from posts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from analytics.accounts.follow_graph import UNKNOWN_ACCOUNT, FollowGraph
from analytics.accounts.sparse import NOT_FOUND, PairIndex, pack_pairs
from analytics.cascades.membership import CREDITED_AUTHOR
from analytics.core.arrays import BoolArray, IntArray, mark_run_starts

TEXT_PREFIX_LENGTH = 80  # characters of the original that a truncated repost still contains


@dataclass(frozen=True, eq=False)
class Shares:
    """Rows sorted by item and then by time. Item ids are in order of first share."""

    item: IntArray
    account: IntArray
    timestamp: IntArray
    has_timestamp: BoolArray  # False for a share known only from a repost, whose time it takes
    links: pl.Series  # indexed by item; null for a reposted post

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def first_rows(self) -> IntArray:
        return np.flatnonzero(mark_run_starts(self.item))

    @cached_property
    def sizes(self) -> IntArray:
        """The number of shares of each item in `first_rows`."""
        return np.diff(self.first_rows, append=len(self))

    @property
    def last_rows(self) -> IntArray:
        return self.first_rows + self.sizes - 1

    @cached_property
    def rank(self) -> IntArray:
        """For each row, the number of earlier shares of its item."""
        return np.arange(len(self)) - np.repeat(self.first_rows, self.sizes)

    @cached_property
    def remaining_count(self) -> IntArray:
        """For each row, the number of later shares of its item."""
        return np.repeat(self.sizes, self.sizes) - self.rank - 1

    def filter_rows(self, mask: BoolArray) -> Shares:
        item, account = self.item[mask], self.account[mask]
        return Shares(item, account, self.timestamp[mask], self.has_timestamp[mask], self.links)

    def filter_before(self, timestamp: int) -> Shares:
        return self.filter_rows(self.timestamp < timestamp)

    def find_rows(self, item: IntArray, account: IntArray) -> IntArray:
        """Return the row of each (item, account) pair, or `NOT_FOUND`."""
        index, rows = self._index
        return rows[index.find_pairs(item, account)]

    @cached_property
    def _index(self) -> tuple[PairIndex, IntArray]:
        keys = pack_pairs(self.item, self.account)
        order = np.argsort(keys)
        return PairIndex(keys[order]), np.r_[order, NOT_FOUND]


def extract_shares(posts: pl.LazyFrame, graph: FollowGraph) -> Shares:
    """`posts` must be sorted by time. A repost's credited author shares directly before it."""
    rows = _explode_items(posts).with_columns(order=2 * pl.int_range(pl.len()), has_timestamp=True)
    credited = rows.drop_nulls("credited_author").with_columns(
        author="credited_author", order=pl.col("order") - 1, has_timestamp=False
    )
    return build_shares(pl.concat([rows, credited]).sort("order"), graph)


def build_shares(rows: pl.DataFrame, graph: FollowGraph) -> Shares:
    """Take time-sorted `item`, `is_link`, `author`, `timestamp` and `has_timestamp` columns.

    Rows whose author is not in `graph` are dropped.
    """
    account = graph.get_ids(rows["author"])
    rows = (
        rows.select("item", "is_link", "timestamp", "has_timestamp", account=account)
        .filter(pl.col("account") != UNKNOWN_ACCOUNT)
        .with_row_index("order")
        .with_columns(item_order=pl.min("order").over("item"))
        .filter(pl.struct("item_order", "account").is_first_distinct())
        .sort("item_order", "order")
    )
    is_first = mark_run_starts(rows["item_order"].to_numpy())
    links = rows.filter(is_first).select(link=pl.when("is_link").then("item")).to_series()
    account, timestamp, has_timestamp = (
        rows[name].to_numpy() for name in ("account", "timestamp", "has_timestamp")
    )
    return Shares(np.cumsum(is_first) - 1, account, timestamp, has_timestamp, links)


def _explode_items(posts: pl.LazyFrame) -> pl.DataFrame:
    """Return a row for each item of each post: its links, or else the id or text of an original."""
    text = pl.col("text").str.replace(r"^(RT ?(@[\w.@-]+)? ?: *)+", "")
    text_prefix = text.str.head(TEXT_PREFIX_LENGTH).replace("", None)
    has_link = pl.col("links").list.len().fill_null(0) > 0
    rows = (
        posts.filter(pl.col("author").is_not_null())
        .select(
            "id", "author", "repost", "repost_of", "links",
            is_link=has_link,
            timestamp=pl.col("time").dt.epoch("s"),
            credited_author=pl.when("repost").then(CREDITED_AUTHOR),
            text_prefix=pl.when(~has_link).then(text_prefix),
        )
        .collect()
    )  # fmt: skip
    original = pl.coalesce("repost_of", "text_prefix")
    reposted = rows.filter("repost", ~pl.col("is_link")).select(original.unique()).to_series()
    reposted_keys = (
        pl.when(pl.col(name).is_in(reposted.implode())).then(name) for name in ("id", "text_prefix")
    )
    post_key = pl.coalesce(pl.when("repost").then(original), *reposted_keys)
    item = pl.when("is_link").then("links").otherwise(pl.concat_list(post_key))
    rows = rows.select("author", "timestamp", "credited_author", "is_link", item=item)
    return rows.explode("item", empty_as_null=False).drop_nulls("item")
