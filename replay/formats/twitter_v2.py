"""Twitter's API v2: pages of results, stream lines, and tweets that twarc has flattened."""

from collections.abc import Iterator

import polars as pl

from replay.formats.adapter import (
    Format,
    Record,
    add_parent_fields,
    decode_snowflake_time,
    get_first_value,
    has_value,
    is_true,
)


def _create_tweet_fields(prefix: str = "") -> dict[str, pl.Expr]:
    # Each version of an edited tweet has its own id. All are copies of the first version.
    first_id = pl.col(f"{prefix}edit_history_tweet_ids[]").str.extract(r"^(\d+) ")
    return {
        "id": get_first_value(first_id, f"{prefix}id"),
        "time": get_first_value(
            f"{prefix}created_at", decode_snowflake_time(pl.col(f"{prefix}id"))
        ),
        "author": get_first_value(f"{prefix}author.username", f"{prefix}author_id"),
        "text": get_first_value(f"{prefix}note_tweet.text", f"{prefix}text"),
        "links": pl.col(f"{prefix}entities.urls[].expanded_url"),
        "is_private": is_true(f"{prefix}author.protected"),
    }


_POST_FIELDS = _create_tweet_fields() | {
    "lang": pl.col("lang"),
    "reply_to": _create_tweet_fields("referenced_tweets[type=replied_to].")["id"],
    "place": pl.col("geo.full_name"),
    "followers": pl.col("author.public_metrics.followers_count"),
    "friends": pl.col("author.public_metrics.following_count"),
}

# With the default fields there is no `referenced_tweets`, and only the text marks a retweet.
_LISTS_REFERENCES = is_true("page_has_references").fill_null(has_value("conversation_id"))
_IS_UNMARKED_RETWEET = pl.col("text").str.contains(r"^RT @\w+: ") & ~_LISTS_REFERENCES

FLAT = Format(
    "Twitter API v2",
    signature_columns=(
        "id",
        "text",
        "conversation_id|edit_history_tweet_ids|referenced_tweets|public_metrics",
    ),
    fields=add_parent_fields(
        _POST_FIELDS,
        reposted=_create_tweet_fields("referenced_tweets[type=retweeted]."),
        quoted=_create_tweet_fields("referenced_tweets[type=quoted]."),
        replied=_create_tweet_fields("referenced_tweets[type=replied_to]."),
    )
    | {"repost": has_value("referenced_tweets[type=retweeted].id") | _IS_UNMARKED_RETWEET},
)


def _flatten_page(page: Record) -> Iterator[Record]:
    """Yield the page's tweets, joined with the users, tweets and places in `includes`."""
    included = page.get("includes") or {}
    users, tweets, places = (
        {item["id"]: item for item in included.get(kind) or ()}
        for kind in ("users", "tweets", "places")
    )
    page_tweets = page["data"] if type(page["data"]) is list else [page["data"]]
    for tweet in (*page_tweets, *tweets.values()):
        tweet["author"] = users.get(tweet.get("author_id"))
    has_references = any("referenced_tweets" in tweet for tweet in page_tweets)
    for tweet in page_tweets:
        tweet["page_has_references"] = str(has_references)
        tweet["geo"] = places.get((tweet.get("geo") or {}).get("place_id"))
        for reference in tweet.get("referenced_tweets") or ():
            reference.update(tweets.get(reference["id"], ()))
        yield tweet


_TWEET_PATHS = (
    "id",
    "created_at",
    "author_id",
    "text",
    "note_tweet",
    "edit_history_tweet_ids",
    "entities.urls[].expanded_url",
)

PAGE = Format(
    FLAT.name,
    signature_columns=(  # other APIs also have lists of texts under "data"
        "data[].text",
        "data[].edit_history_tweet_ids|data[].author_id|data[].conversation_id"
        "|data[].referenced_tweets|meta.result_count|matching_rules",
    ),
    fields=FLAT.fields,
    page_paths=(
        *(
            f"data[].{path}"
            for path in (*_TWEET_PATHS, "lang", "geo.place_id", "referenced_tweets")
        ),
        *(f"includes.tweets[].{path}" for path in _TWEET_PATHS),
        *(f"includes.users[].{path}" for path in ("id", "username", "protected", "public_metrics")),
        *(f"includes.places[].{path}" for path in ("id", "full_name")),
    ),
    unpack_page=_flatten_page,
)
