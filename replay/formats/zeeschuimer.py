"""Tweets as X's own web client receives them: GraphQL responses, Zeeschuimer and 4CAT."""

import polars as pl

from replay.formats.adapter import Format, add_parent_fields, get_first_value


def _create_tweet_fields(*roots: str) -> dict[str, pl.Expr]:
    def get_value(*paths: str) -> pl.Expr:
        return get_first_value(*(root + path for root in roots for path in paths))

    def get_user_value(key: str) -> pl.Expr:
        user = "core.user_results.result"
        parts = ("privacy" if key == "protected" else "core", "legacy")
        return get_value(*(f"{user}.{part}.{key}" for part in parts), f"user.{key}")

    return {
        "id": get_value("rest_id", "legacy.id_str"),
        "time": get_value("legacy.created_at"),
        "author": get_user_value("screen_name"),
        "text": get_value("note_tweet.note_tweet_results.result.text", "legacy.full_text"),
        "lang": get_value("legacy.lang"),
        "reply_to": get_value("legacy.in_reply_to_status_id_str"),
        "quote_of": get_value("legacy.quoted_status_id_str"),
        "links": get_value("legacy.entities.urls[].expanded_url"),
        "place": get_value("legacy.place.full_name"),
        "followers": get_user_value("followers_count"),
        "friends": get_user_value("friends_count"),
        "is_private": get_value("trusted_friends_info_result.__typename").is_not_null()
        | get_user_value("protected").is_in(["1", "True"]),
    }


def _create_format(name: str, prefix: str) -> Format:
    # A tweet with limited visibility is nested one level deeper, under "tweet".
    reposted, quoted = (
        _create_tweet_fields(f"{prefix}{key}.result.", f"{prefix}{key}.result.tweet.")
        for key in ("legacy.retweeted_status_result", "quoted_status_result")
    )
    reposted["id"] = get_first_value(reposted["id"], f"{prefix}legacy.retweeted_status_id_str")
    return Format(
        name,
        signature_columns=(f"{prefix}legacy.full_text|{prefix}tweet.legacy.full_text",),
        fields=add_parent_fields(_create_tweet_fields(prefix, f"{prefix}tweet."), reposted, quoted),
    )


WRAPPED, UNWRAPPED = _create_format("Zeeschuimer", "data."), _create_format("X GraphQL", "")
