"""The figures that show whether a recording's columns were read correctly."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from replay.store.store import Store


@dataclass(frozen=True)
class FirstPost:
    time: datetime
    author: str | None
    text: str | None


@dataclass(frozen=True)
class PostOverview:
    """The field names here and in `FirstPost` are keys of `inspect --json`."""

    authors: int  # distinct
    replies: int
    first_post: FirstPost


def compute_overview(store: Store) -> PostOverview:
    counts = (
        store.ignore_later_notices()
        .scan_posts()
        .select(pl.col("author").drop_nulls().n_unique(), pl.col("reply_to").count())
    )
    author_count, reply_count = counts.collect(engine="streaming").row(0)
    first_row = next(store.iter_batches()).select("time", "author", "text").row(0)
    return PostOverview(author_count, reply_count, FirstPost(*first_row))
