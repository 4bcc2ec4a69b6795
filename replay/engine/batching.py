"""Splits sorted posts into batches of complete steps."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from analytics.api.analyzer import Batch
from analytics.query.rules import Rule
from analytics.text.tokenizer import tokenize_posts
from replay.core.prefetch import prefetch_items
from replay.store.store import Store

# Bounds the memory and latency of a batch. A step's snapshot takes as much memory as `STEP_POSTS`.
MAX_BATCH_STEPS, STEP_POSTS = 3200, 25


def create_batch(posts: pl.DataFrame, start: int, end: int) -> Batch:
    """`posts` has `POST_SCHEMA`, is sorted, and contains every post from `start` to `end`."""
    timestamp = pl.col("time").dt.epoch("s")
    return Batch(tokenize_posts(posts).with_columns(timestamp=timestamp), start, end)


def iter_batches(frames: Iterable[pl.DataFrame], step_seconds: int) -> Iterator[Batch]:
    """Return contiguous, prefetched batches from the first post's step to the last post's."""
    return prefetch_items(_split_frames(frames, step_seconds))


def read_rule_batch(store: Store, rules: Sequence[Rule], start: int, end: int) -> Batch:
    """Read only the columns that `rules` need. Tokenization is for activities, and is skipped."""
    columns = [*rule.build_predicate().meta.root_names() for rule in rules]
    posts = store.ignore_later_notices().scan_posts(start, end)
    posts = posts.select(
        *sorted({"id", "time", "author", "text", "repost", *columns}),
        timestamp=pl.col("time").dt.epoch("s"),
        words=pl.lit([], pl.List(pl.String)),
    )
    return Batch(posts.collect(), start, end)


def _split_frames(frames: Iterable[pl.DataFrame], step_seconds: int) -> Iterator[Batch]:
    pending: list[pl.DataFrame] = []  # the last step, which may continue in the next frame
    start = last_step = None
    for frame in filter(len, frames):
        post_steps = frame["time"].dt.epoch("s").to_numpy() // step_seconds * step_seconds
        steps, first_rows = np.unique(post_steps, return_index=True)
        start = int(steps[0]) if start is None else start
        last_step, start_row = int(steps[-1]), 0
        batch_count = math.ceil((len(steps) + len(frame) / STEP_POSTS) / MAX_BATCH_STEPS)
        for index in np.linspace(0, len(steps) - 1, batch_count + 1, dtype=int)[1:]:
            end, end_row = int(steps[index]), int(first_rows[index])
            if end > start:
                yield create_batch(pl.concat([*pending, frame[start_row:end_row]]), start, end)
                pending, start, start_row = [], end, end_row
        pending.append(frame[start_row:])
    if start is not None and last_step is not None:
        yield create_batch(pl.concat(pending), start, last_step + step_seconds)
