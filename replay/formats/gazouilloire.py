"""The tables of gazouilloire, and of the other médialab tools such as minet."""

import polars as pl

from replay.formats.adapter import Format, get_first_value, has_value


def _get_parent_field(name: str) -> pl.Expr:
    return get_first_value(
        f"retweeted_{name}", pl.when(~has_value("to_tweetid")).then(f"quoted_{name}")
    )


GAZOUILLOIRE = Format(
    "gazouilloire",
    signature_columns=("timestamp_utc", "user_screen_name"),
    fields={
        "parent_time": _get_parent_field("timestamp_utc"),
        "parent_author": _get_parent_field("user"),
    },
)
