"""Tables from R: rtweet before 1.0, and twitteR. Later versions use the API's own names."""

import polars as pl

from replay.formats.adapter import Format, has_value, is_true


def _get_parent_field(name: str) -> pl.Expr:
    quoted = pl.when(~has_value("reply_to_status_id")).then(f"quoted_{name}")
    return pl.when(is_true("is_retweet")).then(f"retweet_{name}").otherwise(quoted)


RTWEET = Format(
    "rtweet",
    signature_columns=("status_id", "screen_name", "is_retweet"),
    fields={
        "parent_time": _get_parent_field("created_at"),
        "parent_author": _get_parent_field("screen_name"),
        "parent_text": pl.when(~is_true("is_retweet")).then(_get_parent_field("text")),
    },
    zone="UTC",
)

TWITTER = Format("twitteR", signature_columns=("replyToSID", "created"), fields={}, zone="UTC")
