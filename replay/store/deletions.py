"""Notices that hide posts. A hidden post is still counted, but its text and links are not shown.

A notice has a `time`, and the `id` of a deleted or private post, or the `author` of a closed
account. With `is_reactivation`, it reopens that account.
"""

import polars as pl

from analytics.core.schema import PARENT_ID, POST_SCHEMA, TIME_DTYPE

DELETED_TEXT = "[deleted]"
NOTICE_SCHEMA = pl.Schema(
    {"time": TIME_DTYPE, "id": pl.String(), "author": pl.String(), "is_reactivation": pl.Boolean()}
)
# The columns that determine whether a post's content is hidden.
SOURCE_SCHEMA = pl.Schema(
    {name: POST_SCHEMA[name] for name in ("time", "id", "author", "repost_of", "parent_author")}
)


class Notices:
    """Builds predicates from rows of `NOTICE_SCHEMA`.

    `as_of` is a time, inclusive, up to which notices apply. None applies all of them.
    """

    def __init__(self, rows: pl.DataFrame) -> None:
        self._deletions = rows.drop_nulls("id").select("id", "time")
        is_open = pl.col("is_reactivation").fill_null(False)
        # Each account's transitions alternate, starting with a closure. A closure wins a tie.
        self._transitions = (
            rows.drop_nulls("author")
            .sort("time", ~is_open)
            .filter(is_open != is_open.shift(fill_value=True).over("author"))
            .group_by("author")
            .agg(pl.col("time").dt.epoch("us"))
        )

    def match_post(self, id: pl.Expr, author: pl.Expr, as_of: pl.Expr | None = None) -> pl.Expr:
        """Return whether the post `id` by `author` is hidden."""
        deletions, accounts = self._deletions, self._transitions
        if as_of is None:
            closed = accounts.filter(pl.col("time").list.len() % 2 == 1)["author"]
            is_hidden = id.is_in(deletions["id"].implode()) | author.is_in(closed.implode())
            return is_hidden.fill_null(False)
        deletions = deletions.group_by("id").min()
        is_hidden = _look_up_times(id, deletions) <= as_of
        if accounts.height:
            delays = _look_up_times(author, accounts) - as_of.dt.epoch("us")
            is_hidden |= delays.list.eval(pl.element() <= 0).list.sum() % 2 == 1
        return is_hidden.fill_null(False)

    def match_content(self, as_of: pl.Expr | None = None) -> pl.Expr:
        """Return whether a row of `SOURCE_SCHEMA` is a hidden post, or a repost of one."""
        original_id = pl.col("repost_of")
        original_author = pl.when(original_id.is_not_null()).then("parent_author")
        is_hidden = self.match_post(pl.col("id"), pl.col("author"), as_of)
        return is_hidden | self.match_post(original_id, original_author, as_of)

    def redact_posts(self, posts: pl.LazyFrame, as_of: pl.Expr | None = None) -> pl.LazyFrame:
        """Replace the text and links of hidden posts, and every copy of them, with null."""
        is_parent_hidden = self.match_post(PARENT_ID, pl.col("parent_author"), as_of)
        return posts.with_columns(
            pl.when(~self.match_content(as_of)).then(pl.col("text", "links")),
            pl.when(~is_parent_hidden).then("parent_text"),
        )


def filter_notices(notices: pl.LazyFrame, posts: pl.LazyFrame) -> pl.DataFrame:
    """Return the `notices` about any of `posts` or their parents."""
    keys = posts.select("^(id|author|parent_author|reply_to|repost_of|quote_of)$").collect()
    values = pl.concat(keys.get_columns()).drop_nulls().implode()
    return notices.filter(pl.coalesce("id", "author").is_in(values)).collect()


def _look_up_times(keys: pl.Expr, table: pl.DataFrame) -> pl.Expr:
    old, new = table.get_columns()
    return keys.replace_strict(old, new, default=None, return_dtype=new.dtype)
