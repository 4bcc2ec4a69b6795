"""Twitter's API v1.1: streams, timelines, search results and the personal archive."""

import polars as pl

from replay.formats.adapter import Format, add_parent_fields, get_first_value, is_true


def create_tweet_fields(prefix: str = "") -> dict[str, pl.Expr]:
    """Return the fields of the tweet whose paths start with `prefix`."""
    return {
        "id": get_first_value(f"{prefix}id_str", f"{prefix}id"),
        "time": pl.col(f"{prefix}created_at"),
        "author": get_first_value(f"{prefix}user.screen_name", f"{prefix}user.id_str"),
        "text": get_first_value(
            f"{prefix}extended_tweet.full_text", f"{prefix}full_text", f"{prefix}text"
        ),
        "lang": pl.col(f"{prefix}lang"),
        "reply_to": get_first_value(
            f"{prefix}in_reply_to_status_id_str", f"{prefix}in_reply_to_status_id"
        ),
        "quote_of": pl.col(f"{prefix}quoted_status_id_str"),
        "links": get_first_value(
            f"{prefix}extended_tweet.entities.urls[].expanded_url",
            f"{prefix}entities.urls[].expanded_url",
        ),
        "place": pl.col(f"{prefix}place.full_name"),
        "followers": pl.col(f"{prefix}user.followers_count"),
        "friends": pl.col(f"{prefix}user.friends_count"),
        "is_private": is_true(f"{prefix}user.protected"),
    }


V1 = Format(
    "Twitter API v1.1",
    signature_columns=("created_at", "user.screen_name|user.id_str"),
    fields=add_parent_fields(
        create_tweet_fields(),
        create_tweet_fields("retweeted_status."),
        create_tweet_fields("quoted_status."),
    ),
)

V1_SEARCH = Format(
    V1.name,
    signature_columns=("statuses[].id_str",),
    fields=V1.fields,
    page_paths=tuple(f"statuses[].{path}" for path in V1.columns),
    unpack_page=lambda page: page["statuses"],
)

# The second path of each field is that of API v2's compliance stream.
DELETE_NOTICE = Format(
    V1.name,
    signature_columns=("delete.status|data.delete.tweet",),
    fields={
        "time": get_first_value("delete.timestamp_ms", "data.delete.event_at"),
        "deleted_id": get_first_value(
            "delete.status.id_str", "data.delete.tweet.id", "delete.status.id"
        ),
        "skip_reason": pl.lit("delete notice"),
    },
)

# A personal archive has no author and no retweet flag. The oldest archives are plain v1.1.
ARCHIVE = Format(
    "Twitter archive", signature_columns=("tweet.id_str",), fields=create_tweet_fields("tweet.")
)
