"""Infers post fields from column names. The table adapters only add to what this infers."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import polars as pl

from replay.formats.adapter import extract_nested_value, get_first_value, is_true

# In order of preference. Case, spaces and punctuation are ignored.
_ALIASES = {
    "id": "id_str tweet_id status_id post_id tweet_id_str twitter_id id ids message_id",
    "time": """created_at tweet_created_at tweet_created created_utc timestamp_utc timestamp_ms
        datetime date_time timestamp posted_at posted_time published_at created_time tweet_time
        tweet_timestamp post_time time_utc date_utc utc_time time date created tweet_date post_date
        created_date date_created creation_date published posted tweet_at
        publish_date local_time""",
    "author": """user_screen_name screen_name author.username user.username username from_user
        from_user_name handle author user account author_name name author_id user_id""",
    "text": """extended_tweet.full_text full_text text tweet_text tweet raw_content content body
        message post_text post original_tweet tweet_content tweets status_text comment title""",
    "lang": "lang language tweet_language tweet_lang",
    "repost": "repost is_repost is_retweet is_rt",
    "reply_to": """in_reply_to_status_id_str in_reply_to_status_id in_reply_to_tweet_id
        in_reply_to_id reply_to_status_id reply_to_id reply_to_sid to_tweetid
        in_response_to_tweet_id reply_to in_reply_to parent_id parent""",
    "repost_of": """repost_of retweet_of retweeted_status.id_str retweeted_status_id
        retweet_status_id retweeted_tweet_id retweet_tweet_id retweeted_id retweet_id repost_id""",
    "quote_of": """quote_of quoted_status_id_str quoted_status_id quoted_tweet_id
        quoted_tweet_tweet_id quoted_id quote_id""",
    "links": "links urls_expanded_url urls_expanded expanded_urls outlinks urls",
    "place": "place_full_name place_name geo.full_name place",
    "followers": """followers followers_count follower_count user_followers user_followers_count
        user_follower_count from_user_followercount author.public_metrics.followers_count""",
    "friends": """friends friends_count following following_count user_friends user_friends_count
        from_user_friendcount author.public_metrics.following_count""",
    "parent_time": "parent_time",
    "parent_author": "parent_author",
    "parent_text": "parent_text",
}

_VALID_ID = r"^[^-].*[1-9]|^[1-9]"  # excludes 0, -1 or False
_DATE = r"^([^:]+[-/. ][^:]+[-/. ][^:]+|\d{8})$"
_TIME_OF_DAY = (
    r"^(?:1899-12-3\d )?"
    r"(\d\d?:\d\d(?::[\d.]+)?\s?(?:[ap]m|[AP]M)?\s?[A-Z]*(?:[+-][\d:]+)?)$"
)


@lru_cache(4096)
def normalize_header(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


FIELD_ALIASES = {
    field: [normalize_header(name) for name in names.split()] for field, names in _ALIASES.items()
}


def index_header(names: Sequence[str]) -> dict[str, int]:
    """Map each normalized name to the index of its first occurrence."""
    return {normalize_header(name): index for index, name in reversed(list(enumerate(names)))}


def infer_fields(names: Collection[str], overrides: Mapping[str, str]) -> dict[str, pl.Expr]:
    """Return the post fields in the normalized `names`. `overrides` comes from --column."""
    matches = {
        field: [alias for alias in aliases if alias in names]
        for field, aliases in FIELD_ALIASES.items()
    }
    matches |= {field: [name] for field, name in overrides.items()}
    fields = {field: pl.col(columns[0]) for field, columns in matches.items() if columns}
    if matches["text"][:1] in (["extendedtweetfulltext"], ["fulltext"]):  # null for short tweets
        fields["text"] = get_first_value(*matches["text"])
    elif matches["text"] == ["body", "title"]:  # a forum post may have either, or both
        fields["text"] = pl.concat_str("title", "body", separator="\n", ignore_nulls=True)
    if matches["author"][:1] in (["user"], ["author"], ["account"], ["owner"], ["sender"]):
        column = matches["author"][0]
        name_in_url = pl.col(column).str.extract(r"^https://[\w.]+/(\w+)$")
        name_in_cell = _unwrap_object(column, "screen_name|username|acct")
        fields["author"] = get_first_value(name_in_url, name_in_cell)
    if matches["place"] == ["place"]:
        fields["place"] = _unwrap_object("place", "full_name|fullName")
    if "repost" in fields:
        fields["repost"] = is_true(matches["repost"][0])
    elif "repost_of" in fields:
        fields["repost"] = fields["repost_of"].str.contains(_VALID_ID).fill_null(False)
    time_columns = [name for name in (*FIELD_ALIASES["time"], "day", "hour") if name in names]
    time_columns = list(dict.fromkeys(matches["time"] + time_columns))
    if "time" in fields:
        fields["time"] = combine_date_and_time(time_columns)
    return fields


def _unwrap_object(column: str, key: str) -> pl.Expr:
    """Return `key` if the cell contains a whole object, as pandas writes it; else the cell."""
    is_object = pl.col(column).str.contains(r"^(\{['\"]|[A-Z]\w+\(\w+=)")
    return pl.when(is_object).then(extract_nested_value(column, key)).otherwise(column)


def combine_date_and_time(columns: Sequence[str]) -> pl.Expr:
    """Return the first column. If it has only a date or a time of day, another completes it."""
    if len(columns) == 1:
        return pl.col(columns[0])
    # A workbook appends midnight to a date, and prepends its epoch to a time of day.
    times = [pl.col(name).str.extract(_TIME_OF_DAY) for name in columns]
    stripped = [pl.col(name).str.strip_suffix(" 00:00:00") for name in columns]
    dates = [pl.when(cell.str.contains(_DATE)).then(cell) for cell in stripped]
    from_time = get_first_value(
        get_first_value(*dates[1:]) + " " + times[0], *columns[1:], times[0]
    )
    from_date = get_first_value(dates[0] + " " + get_first_value(*times[1:]), columns[0])
    return pl.when(times[0].is_not_null()).then(from_time).otherwise(from_date)
