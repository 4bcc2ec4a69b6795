"""The post table, to which every input format is converted."""

import polars as pl

TIME_DTYPE = pl.Datetime("us", "UTC")

# Only `id`, `time` and `repost` are never null.
POST_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "time": TIME_DTYPE,
        "author": pl.String(),
        "text": pl.String(),  # full plain text; a repost keeps the source's "RT @name: " prefix
        "lang": pl.String(),
        "repost": pl.Boolean(),  # true with a null `repost_of` if only the text marks it as one
        "reply_to": pl.String(),
        "repost_of": pl.String(),
        "quote_of": pl.String(),
        "links": pl.List(pl.String()),
        "place": pl.String(),
        "followers": pl.Int64(),
        "friends": pl.Int64(),
        # Embedded fields of the post `PARENT_ID`, which may not be in the recording.
        "parent_time": TIME_DTYPE,
        "parent_author": pl.String(),
        "parent_text": pl.String(),  # null for a repost, whose `text` repeats it
    }
)

PARENT_ID = pl.coalesce("repost_of", "reply_to", "quote_of")
ACCOUNT_ID = pl.coalesce("author", "id")  # a post with no author counts as a separate account


def conform_to_schema(posts: pl.DataFrame) -> pl.DataFrame:
    """Select and cast the columns of `POST_SCHEMA`. Missing columns become null."""
    missing = [pl.lit(None).alias(name) for name in POST_SCHEMA if name not in posts.columns]
    return posts.with_columns(missing).select(POST_SCHEMA.names()).cast(POST_SCHEMA)
