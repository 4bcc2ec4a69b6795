"""The tables of twarc: `json2csv` for API v1.1, and twarc-csv for API v2."""

import polars as pl

from replay.formats.adapter import Format, get_first_value

_TWEET_TYPE = pl.col("tweet_type")

JSON2CSV = Format(
    "twarc",
    signature_columns=("tweet_type", "retweet_or_quote_id"),
    fields={
        "repost": _TWEET_TYPE == "retweet",
        "repost_of": pl.when(_TWEET_TYPE == "retweet").then("retweet_or_quote_id"),
        "quote_of": pl.when(_TWEET_TYPE != "retweet").then("retweet_or_quote_id"),
        "parent_author": pl.when(_TWEET_TYPE != "reply").then("retweet_or_quote_screen_name"),
    },
)


def _get_referenced_id(reference_type: str) -> pl.Expr:
    """Early versions, and pandas exports, store all references in one cell."""
    patterns = (
        rf"type\W+{reference_type}\W+id\W+(\d+)",
        rf"\bid\W+(\d+)\W+type\W+{reference_type}",
    )
    nested_ids = (pl.col("referenced_tweets").str.extract(pattern) for pattern in patterns)
    return get_first_value(f"referenced_tweets.{reference_type}.id", *nested_ids)


_EXPANDED_URLS = pl.col("entities.urls").str.extract_all(r'"expanded_url": ?"[^"]*').list.join(" ")

TWARC_CSV = Format(
    "twarc-csv",
    signature_columns=("author_id", "referenced_tweets.retweeted.id|referenced_tweets"),
    fields={
        "text": pl.col("text").str.replace_all(r"\n", "\n", literal=True),
        "repost": _get_referenced_id("retweeted").is_not_null(),
        "reply_to": _get_referenced_id("replied_to"),
        "repost_of": _get_referenced_id("retweeted"),
        "quote_of": _get_referenced_id("quoted"),
        "links": get_first_value(
            pl.when(_EXPANDED_URLS != "").then(_EXPANDED_URLS), "entities.urls"
        ),
        "parent_author": pl.col("retweeted_username"),
    },
)
