"""The members and roots of the cascades that have not expired: the state kept between batches."""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np
import polars as pl

from analytics.cascades.membership import MEMBER_SCHEMA, create_members
from analytics.cascades.tree_algorithms import stable_argsort
from analytics.core.arrays import IntArray, mark_run_starts
from analytics.core.frames import copy_strings
from analytics.core.schema import PARENT_ID

MAX_MEMBERS = 1_000_000  # a week at 6,000 posts an hour, or about 200 MB
MIN_CASCADE_SIZE = 5  # to be reported or trained on; smaller cascades are too numerous
MAX_CHUNKS = 16  # appending a chunk copies nothing, but each one slows every query
REPOST_PREFIX_PATTERN = r"^RT (?:@(\w+))?:? *"
_REPOST_COLUMNS = "id", "text", "repost", *PARENT_ID.meta.root_names()

# One row for each version of a root's metadata. A placeholder gets a new version when a later post
# embeds the root, and when the root itself arrives with a timestamp after its children's.
ROOT_SCHEMA = pl.Schema(
    {
        "cascade": pl.Int64(),
        "valid_from": pl.Int64(),
        "expires_at": pl.Int64(),
        "root": pl.String(),  # the post id; the first repost's if the original's is unknown
        "author": pl.String(),
        "text": pl.String(),
        "started": pl.Int64(),  # null if unknown
        "is_id_only": pl.Boolean(),
    }
)


class OpenCascades:
    def __init__(self) -> None:
        self.members = MEMBER_SCHEMA.to_frame()  # sorted by number
        self.roots = ROOT_SCHEMA.to_frame()
        self.post_count = 0

    def add_posts(self, posts: pl.DataFrame) -> None:
        """`posts` continue the stream. Posts with equal timestamps must come in the same call."""
        if posts.height:
            members = create_members(posts, self.members, self.post_count)
            roots = copy_strings(_create_roots(posts, members, self.roots))
            self.roots = _append_chunk(self.roots, roots)
            self.members = _append_chunk(self.members, members)
            self.post_count += posts.height

    def retain_rows(self, predicate: pl.Expr) -> None:
        """`predicate` may read `cascade` and `expires_at`."""
        self.members = self.members.filter(predicate)
        self.roots = self.roots.filter(predicate)

    def evict_closed(self, timestamp: int) -> None:
        """Drop only the leading expired rows, by a zero-copy slice. The others have no effect."""
        self.members = _drop_expired_prefix(self.members, timestamp)
        self.roots = _drop_expired_prefix(self.roots, timestamp)

    def select_cascades(self, cascade_ids: IntArray) -> Self:
        subset = copy(self)
        subset.retain_rows(is_in_cascades(cascade_ids))
        return subset

    def evict_to_capacity(self, max_members: int) -> None:
        """Keep the most recently active cascades that fit in `max_members` rows."""
        if self.members.height > max_members:
            cascade_ids = self.members["cascade"].to_numpy()
            order = stable_argsort(cascade_ids)
            sizes = np.diff(np.flatnonzero(mark_run_starts(cascade_ids[order])), append=len(order))
            costs = np.zeros_like(order)  # each cascade's size, in the row of its latest member
            costs[order[np.cumsum(sizes) - 1]] = np.where(sizes <= max_members, sizes, 0)
            is_retained = (costs > 0) & (np.cumsum(costs[::-1])[::-1] <= max_members)
            self.retain_rows(is_in_cascades(cascade_ids[is_retained]))
            self.roots = copy_strings(self.roots)


def is_in_cascades(cascade_ids: IntArray) -> pl.Expr:
    return pl.col("cascade").is_in(pl.Series(cascade_ids).implode())


def _append_chunk(table: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([table, rows], rechunk=table.n_chunks() >= MAX_CHUNKS)


def _drop_expired_prefix(table: pl.DataFrame, timestamp: int) -> pl.DataFrame:
    is_open = table["expires_at"] >= timestamp
    return table[is_open.arg_max() :] if is_open.any() else table.clear()


def _create_roots(posts: pl.DataFrame, members: pl.DataFrame, roots: pl.DataFrame) -> pl.DataFrame:
    """Return the rows to append to `roots`. `members` were created from `posts`."""
    numbers, cascade_ids = members["number"].to_numpy(), members["cascade"].to_numpy()
    post_rows = numbers // 2 - numbers[0] // 2
    is_root, has_placeholder = numbers == cascade_ids, cascade_ids % 2 == 0

    # For each undated placeholder root, find the first child that embeds the original post.
    embeds_root = posts["parent_time"].is_not_null().to_numpy()[post_rows]
    embeds_root &= ~members["inferred"].to_numpy() & (members["parent"].to_numpy() == cascade_ids)
    embedding_rows = np.flatnonzero(embeds_root & has_placeholder)
    embedding_rows = embedding_rows[np.unique(cascade_ids[embedding_rows], return_index=True)[1]]
    if len(embedding_rows):
        dated_ids = roots["cascade"].filter(roots["started"].is_not_null())
        embedding_rows = embedding_rows[~np.isin(cascade_ids[embedding_rows], dated_ids)]

    direct_rows = np.flatnonzero(is_root & ~has_placeholder)
    metadata = posts.select(root="id", author="author", text="text", started="timestamp")
    direct = metadata[post_rows[direct_rows]].with_columns(is_id_only=False)
    indirect_rows = np.union1d(np.flatnonzero(is_root & has_placeholder), embedding_rows)
    repost_text = pl.when("repost").then("text")
    indirect = posts.select(*_REPOST_COLUMNS, pl.col("^parent_.*$"))[
        post_rows[indirect_rows]
    ].select(
        root=pl.coalesce(PARENT_ID, "id"),
        author=pl.coalesce("parent_author", repost_text.str.extract(REPOST_PREFIX_PATTERN)),
        text=pl.coalesce("parent_text", repost_text.str.replace(REPOST_PREFIX_PATTERN, "")),
        started=pl.col("parent_time").dt.epoch("s"),
        is_id_only=PARENT_ID.is_not_null() & pl.col("parent_time").is_null(),
    )
    keys = members.select("cascade", valid_from="timestamp", expires_at="expires_at")
    new_roots = keys[np.r_[direct_rows, indirect_rows]].hstack(pl.concat([direct, indirect]))
    id_only_roots = pl.concat(rows[rows["is_id_only"].arg_true()] for rows in (roots, new_roots))
    return pl.concat([new_roots, *_match_late_roots(metadata, id_only_roots)])


def _match_late_roots(metadata: pl.DataFrame, id_only: pl.DataFrame) -> Iterator[pl.DataFrame]:
    if len(id_only):
        matches = (
            id_only.select("cascade", "valid_from", "expires_at", "root")
            .join(metadata, on="root")
            .filter(pl.col("started").is_between("valid_from", "expires_at", "right"))
        )
        # A timestamp later than the children's cannot be the start of the cascade.
        rows = matches.with_columns(valid_from="started", started=None, is_id_only=False)
        yield rows.select(ROOT_SCHEMA.names()).cast(ROOT_SCHEMA)
