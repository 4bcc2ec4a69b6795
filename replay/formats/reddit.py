"""Reddit's submissions and comments, as in the Pushshift dumps. The place is the subreddit."""

import polars as pl

from replay.formats.adapter import Format, has_value, is_true


def _null_if_removed(column: str) -> pl.Expr:
    return pl.when(~pl.col(column).is_in(["", "[deleted]", "[removed]"])).then(column)


# `parent_id` has a type prefix: t1_ for a comment, and t3_ for a submission.
_TYPE_PREFIX = pl.when(has_value("title")).then(pl.lit("t3_")).otherwise(pl.lit("t1_"))
_TEXT_PARTS = [_null_if_removed(column) for column in ("title", "selftext", "body")]

REDDIT = Format(
    "Reddit",
    signature_columns=("created_utc", "subreddit|link_id|selftext"),
    fields={
        "id": _TYPE_PREFIX + pl.col("id").str.replace("^t[13]_", ""),
        "time": pl.col("created_utc"),
        "author": _null_if_removed("author"),
        "text": pl.concat_str(_TEXT_PARTS, separator="\n", ignore_nulls=True),
        "repost": has_value("crosspost_parent"),
        "reply_to": pl.col("parent_id"),
        "repost_of": pl.col("crosspost_parent"),
        "links": pl.when(~is_true("is_self").fill_null(False)).then("url"),
        "place": pl.col("subreddit"),
    },
    zone="UTC",
)
