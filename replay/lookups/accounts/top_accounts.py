"""The most active and the most reposted accounts of a whole stream, counted incrementally."""

import polars as pl

from analytics.core.schema import TIME_DTYPE
from replay.store.store import Store
lazy from analytics.accounts.activity import TopAccounts, find_top_accounts
lazy from analytics.cascades.membership import CREDITED_AUTHOR

MAX_TOP_ACCOUNTS = 40  # fills a tall panel
MAX_TRACKED_ACCOUNTS = 100_000  # per ranking; beyond it the lowest counts are discarded
MIN_CHUNK_POSTS = 50_000  # a chunk is whole partitions, and takes a fraction of a second
MAX_PARENT_POSTS = 100_000  # before a chunk, searched for the authors of its reposts' originals

_COUNT_SCHEMA = pl.Schema({"account": pl.String(), "count": pl.Int64()})

type Rankings = tuple[pl.DataFrame, ...]  # by posts and by reposts, in `_COUNT_SCHEMA`


class TopAccountCounter:
    """Keeps the totals of the complete chunks from `start` on. Not thread-safe."""

    def __init__(self, start: int) -> None:
        self._start = start
        self.chunk_count = 0  # never decreases, so it identifies each call that returned None
        self._reset_totals()

    def _reset_totals(self) -> None:
        self.position = self._start  # the totals cover the timestamps before it
        self._totals: Rankings = (_COUNT_SCHEMA.to_frame(),) * 2

    def advance_to(self, store: Store, end: int) -> TopAccounts | None:
        """Rank the posts before `end`. Reads one chunk, and returns None if more remain."""
        if end < self.position:
            self._reset_totals()
        chunk_end = self._find_chunk_end(store, end)
        totals = self._add_posts(store, chunk_end or end)
        if chunk_end:
            self._totals, self.position = totals, chunk_end
            self.chunk_count += 1
            return None
        start_time = store.scan_posts(self._start, end).select("time").head(1).collect()["time"]
        most_active, most_reposted = (_select_top_rows(store, counts) for counts in totals)
        return TopAccounts(start_time[0] if len(start_time) else None, most_active, most_reposted)

    def _find_chunk_end(self, store: Store, end: int) -> int | None:
        """Return a partition's first timestamp, or None if `end` comes before a chunk is full."""
        post_count = 0
        for partition in store.partitions:
            if post_count >= MIN_CHUNK_POSTS and self.position < partition.first_timestamp <= end:
                return partition.first_timestamp
            post_count += partition.post_count * (partition.last_timestamp > self.position)
        return None

    def _add_posts(self, store: Store, end: int) -> Rankings:
        """Return the totals plus the counts of the posts from `position` to `end`."""
        posts = store.scan_posts(self.position, end).collect()
        posts = posts.filter(~store.is_deleted(posts))
        is_uncredited = pl.col("repost_of").is_not_null() & CREDITED_AUTHOR.is_null()
        if len(original_ids := posts.filter(is_uncredited)["repost_of"]):
            is_original = pl.col("id").is_in(original_ids.implode())
            originals = store.get_latest_posts(0, self.position, MAX_PARENT_POSTS, is_original)
            authors = originals.select(repost_of="id", original_author="author").unique("repost_of")
            posts = posts.join(authors, on="repost_of", how="left", maintain_order="left")
            posts = posts.with_columns(pl.coalesce("parent_author", "original_author"))
        top = find_top_accounts(posts, len(posts))
        return tuple(
            pl.concat([counts, pl.DataFrame(rows, _COUNT_SCHEMA, orient="row")])
            .group_by("account")
            .sum()
            .sort("count", "account", descending=[True, False])
            .head(MAX_TRACKED_ACCOUNTS)
            for counts, rows in zip(self._totals, (top.most_active, top.most_reposted), strict=True)
        )


def _select_top_rows(store: Store, counts: pl.DataFrame) -> list[tuple[str, int]]:
    """Omit the accounts that were closed after their posts had been counted."""
    rows = counts.head(MAX_TOP_ACCOUNTS).with_columns(
        author="account", id=pl.lit(""), time=pl.lit(None, TIME_DTYPE)
    )
    return rows.filter(~store.is_deleted(rows)).select("account", "count").rows()
