"""Combines the members of Twitter's personal archive, which may be read in any order.

`tweets.js` names no author, truncates long tweets, and does not mark Circle tweets.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.readers import json_paths
from replay.readers.json_decoder import decode_values
from replay.readers.json_splitter import RawRecords
from replay.readers.timestamps import parse_times

PUBLIC_MEMBERS = ("tweet", "tweets", "community_tweet")
PRIVATE_MEMBERS = ("deleted_tweet", "deleted_tweets", "twitter_circle_tweet")
DETAIL_MEMBERS = ("account", "note_tweet")

_MEMBER_ASSIGNMENT = re.compile(rb"\s*window\.YTD\.(\w+)\.part\d+")
_DETAIL_PATHS = {
    "author": "account.username",
    "time": "noteTweet.createdAt",
    "text": "noteTweet.core.text",
}
_MATCHED_LETTER_COUNT = 30


def detect_member_name(head: bytes) -> str | None:
    """Return None if `head` is not the start of an archive member."""
    match = _MEMBER_ASSIGNMENT.match(head)
    return match[1].decode() if match else None


def read_details(records: RawRecords, counters: ImportCounters) -> pl.DataFrame:
    """Return the `author` in `account.js`, or each `time` and `text` in `note-tweet.js`."""
    values = []
    for _, data in records:
        with suppress(ValueError, RecursionError):  # the tweet then keeps its truncated text
            values += decode_values(data, counters)
    columns = json_paths.extract_columns(values, json_paths.build_path_tree(_DETAIL_PATHS.values()))
    nulls = json_paths.to_string_series([None] * len(values))
    details = pl.DataFrame({name: columns.get(path, nulls) for name, path in _DETAIL_PATHS.items()})
    times = parse_times(details["time"], nulls, ReadOptions(), ImportCounters())
    return details.with_columns(time=times)


def complete_tweets(tweets: pl.LazyFrame, details: Iterable[pl.DataFrame]) -> pl.LazyFrame:
    """Add the author and the full texts from the results of `read_details`.

    A note has no tweet id, so it is matched by its first letters, and its time to within a second.
    """
    rows, text = pl.concat(details), pl.col("text")
    notes = pl.concat(
        rows.select(key=_create_match_key(offset), text=text) for offset in (-1, 0, 1)
    ).drop_nulls()
    notes = notes.sort("text").unique("key", keep="first")
    full_text = _create_match_key(0).replace_strict(
        notes["key"], notes["text"], default=None, return_dtype=pl.String
    )
    leading_mentions = text.str.extract(r"^(?:@\w+ )+", 0).fill_null("")  # a note omits them
    return tweets.with_columns(
        author=pl.coalesce("author", pl.lit(rows["author"].min(), pl.String)),
        text=pl.coalesce(leading_mentions + full_text.str.strip_prefix(leading_mentions), text),
    )


def _create_match_key(offset_seconds: int) -> pl.Expr:
    letters = pl.col("text").str.replace_all(r"@\w+|https?://\S+|&\w+;|\W", "")
    second = pl.col("time").dt.epoch("s") + offset_seconds
    return pl.concat_str(second, letters.str.head(_MATCHED_LETTER_COUNT), separator=" ")
