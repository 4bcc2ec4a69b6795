"""snscrape's tweets: its JSON Lines, and tables that pandas exported from them."""

import polars as pl

from replay.formats.adapter import (
    Format,
    add_parent_fields,
    extract_nested_value,
    extract_status_id,
    get_first_value,
    has_value,
)


def _create_tweet_fields(prefix: str = "") -> dict[str, pl.Expr]:
    return {
        "id": pl.col(f"{prefix}id"),
        "time": pl.col(f"{prefix}date"),
        "author": get_first_value(f"{prefix}user.username", f"{prefix}username"),
        "text": get_first_value(f"{prefix}rawContent", f"{prefix}content"),
        "links": get_first_value(f"{prefix}links[].url", f"{prefix}outlinks[]"),
    }


_POST_FIELDS = _create_tweet_fields() | {
    "lang": pl.col("lang"),
    "reply_to": pl.col("inReplyToTweetId"),
    "place": pl.col("place.fullName"),
    "followers": pl.col("user.followersCount"),
    "friends": pl.col("user.friendsCount"),
}

LINES = Format(
    "snscrape",
    signature_columns=("date", "rawContent|renderedContent|tcooutlinks"),
    fields=add_parent_fields(
        _POST_FIELDS, _create_tweet_fields("retweetedTweet."), _create_tweet_fields("quotedTweet.")
    ),
)


TABLE = Format(
    LINES.name,
    signature_columns=("date", "retweetedTweet"),
    fields={
        "repost": has_value("retweetedTweet"),
        "repost_of": extract_status_id("retweetedTweet"),
        "quote_of": extract_status_id("quotedTweet"),
        "links": get_first_value(pl.col("outlinks"), extract_nested_value("links", "url")),
        "followers": get_first_value(
            "followersCount", extract_nested_value("user", "followersCount")
        ),
        "friends": get_first_value("friendsCount", extract_nested_value("user", "friendsCount")),
    },
)
