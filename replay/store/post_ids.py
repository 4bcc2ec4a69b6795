"""Gives each post one id, for sources whose ids are not one to one with their posts.

Each Mastodon server assigns its own `id` to a status, and replies and deletions refer to that.
"""

from dataclasses import dataclass

import polars as pl

from replay.readers.normalization import PARENT_COLUMNS


@dataclass(frozen=True)
class IdMapping:
    """Has rows only for the posts whose id changes, so it is usually empty."""

    changes: pl.DataFrame  # `global_id`, `old_id`, `new_id`, `is_first` with `old_id`

    @classmethod
    def from_posts(cls, posts: pl.LazyFrame) -> IdMapping:
        """A post takes the least of its ids. If an earlier post has that id, a suffix is added."""
        id, global_id = pl.col("id"), pl.col("global_id")
        pairs = posts.filter(global_id.is_not_null()).group_by(global_id, id).agg(pl.min("time"))
        ambiguous = pairs.filter(id.is_duplicated() | global_id.is_duplicated())
        least_id = id.sort_by(id.str.len_bytes(), id).first().over(global_id)
        owns_least_id = (pl.col("is_first") & (id == pl.col("least_id"))).any().over(global_id)
        suffixed_id = pl.format("{}~{}", "least_id", global_id)
        changes = (
            ambiguous.sort("time", global_id, id)
            .with_columns(is_first=id.is_first_distinct(), least_id=least_id)
            .with_columns(new_id=pl.when(owns_least_id).then("least_id").otherwise(suffixed_id))
            .select(global_id, "new_id", "is_first", old_id=id)
        )
        return cls(changes.filter(pl.col("old_id") != pl.col("new_id")).collect())

    def update_posts(self, posts: pl.LazyFrame) -> pl.LazyFrame:
        """A reference to an id that several posts share stays with the earliest of them."""
        by_post, aliases = self.changes.unique("global_id"), self.changes.filter("is_first")
        id = pl.col("global_id").replace_strict(
            by_post["global_id"], by_post["new_id"], default=pl.col("id")
        )
        parent_ids = pl.col(PARENT_COLUMNS).replace(aliases["old_id"], aliases["new_id"])
        return posts.with_columns(parent_ids, id=id, id_hash=id.hash())

    def extend_notices(self, notices: pl.DataFrame) -> pl.DataFrame:
        """A deletion notice also applies to every post that had its id."""
        copies = notices.join(self.changes, left_on="id", right_on="old_id")
        return pl.concat([notices, copies.with_columns(id="new_id").select(notices.columns)])
