"""twint's tables and JSON Lines."""

import polars as pl

from replay.formats.adapter import (
    Format,
    decode_snowflake_time,
    extract_status_id,
    get_first_value,
    is_true,
)

# Later versions write local time, with a zone name such as "India Standard Time".
_UNIX_TIME = pl.col("created_at").str.extract(r"^\d{10,}", 0)
_UTC_OFFSET = pl.col("timezone").str.extract(r"^([+-]\d{2,4}|[A-Z]{3,4})$").fill_null("")
_LOCAL_TIME = pl.concat_str("date", "time", _UTC_OFFSET, separator=" ", ignore_nulls=True)


def _null_unless_earlier(column: str) -> pl.Expr:
    post_id, parent_id = (pl.col(name).cast(pl.Int64, strict=False) for name in ("id", column))
    return pl.when(parent_id < post_id).then(column)


TWINT = Format(
    "twint",
    signature_columns=("tweet", "timezone", "date", "conversation_id|user_id"),
    fields={
        "time": get_first_value(_UNIX_TIME, decode_snowflake_time(pl.col("id")), _LOCAL_TIME),
        "repost": is_true("retweet"),
        # Its `reply_to` lists accounts, so a reply's parent is the conversation root.
        "reply_to": _null_unless_earlier("conversation_id"),
        "repost_of": _null_unless_earlier("retweet_id"),
        "quote_of": extract_status_id("quote_url"),
    },
)
