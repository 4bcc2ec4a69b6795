"""GNIP's Activity Streams, from Twitter's enterprise API."""

import polars as pl

from replay.formats.adapter import Format, add_parent_fields, extract_status_id, get_first_value


def _create_activity_fields(prefix: str = "") -> dict[str, pl.Expr]:
    return {
        "id": pl.col(f"{prefix}id").str.extract(
            r"^tag:.*:(\d+)$"
        ),  # excludes ids that start with "object:"
        "time": pl.col(f"{prefix}postedTime"),
        "author": pl.col(f"{prefix}actor.preferredUsername"),
        "text": get_first_value(f"{prefix}long_object.body", f"{prefix}body"),
        "links": get_first_value(
            f"{prefix}long_object.twitter_entities.urls[].expanded_url",
            f"{prefix}twitter_entities.urls[].expanded_url",
        ),
    }


_POST_FIELDS = _create_activity_fields() | {
    "lang": pl.col("twitter_lang"),
    "reply_to": extract_status_id("inReplyTo.link"),
    "place": pl.col("location.displayName"),
    "followers": pl.col("actor.followersCount"),
    "friends": pl.col("actor.friendsCount"),
    "deleted_id": pl.when(pl.col("verb") == "delete").then(
        _create_activity_fields("object.")["id"]
    ),
    "skip_reason": pl.when(~pl.col("verb").is_in(["post", "share"])).then(
        pl.lit("compliance notice")
    ),
}

GNIP = Format(
    "GNIP Activity Streams",
    signature_columns=("verb", "actor"),
    fields=add_parent_fields(
        _POST_FIELDS,
        _create_activity_fields("object."),
        _create_activity_fields("twitter_quoted_status."),
    ),
)
