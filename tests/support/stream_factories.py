"""Factories for small synthetic post streams. Offsets are seconds after `START_TIMESTAMP`."""

import itertools
from datetime import UTC, datetime

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings
from analytics.core.frames import unnest_rows
from analytics.core.schema import conform_to_schema
from analytics.core.times import HOUR, to_datetime
from analytics.registry import ANALYZERS
from replay.engine.batching import iter_batches
from replay.engine.driver import Engine

START_TIMESTAMP = int(datetime(2024, 3, 4, tzinfo=UTC).timestamp())  # a Monday
BACKGROUND_WORDS = [
    "".join(parts) for parts in itertools.product("bdfgkmprtv", "aiou", "lnrz", "aiou")
]
BRIDGE_WORDS = "bridge", "collapse", "barge", "divers", "harbour", "girder"
FOOTBALL_WORDS = "derby", "penalty", "rovers", "keeper", "stadium", "offside"


def make_posts(offsets, texts, authors, id_prefix):
    ids = [f"{id_prefix}-{number}" for number in range(len(texts))]
    frame = pl.DataFrame({"id": ids, "time": offsets, "author": authors, "text": texts})
    time = to_datetime(pl.col("time").cast(pl.Int64) + START_TIMESTAMP)
    return conform_to_schema(
        frame.with_columns(time, repost=pl.col("text").str.starts_with("RT @"))
    )


def make_sentences(rng, count, length=6):
    return [" ".join(words) for words in rng.choice(BACKGROUND_WORDS, (count, length))]


def make_background_posts(hours, rate=60, seed=0, start=0):
    rng = np.random.default_rng([seed, start])
    count = int(hours * rate)
    offsets = start + rng.integers(hours * HOUR, size=count)
    authors = [f"local{n}" for n in rng.integers(2000, size=count)]
    return make_posts(offsets, make_sentences(rng, count), authors, f"chat{start}")


def make_event_posts(start, words=BRIDGE_WORDS, count=40, minutes=90, seed=0, accounts=None):
    """Each post has the first of `words`, two more of them, and four background words."""
    rng = np.random.default_rng([seed, start, *words[0].encode()])
    offsets = start + np.linspace(0, minutes * 60, count, endpoint=False).astype(int)
    texts = [
        " ".join(
            rng.permutation([words[0], *rng.choice(words[1:], 2, replace=False), *filler.split()])
        )
        for filler in make_sentences(rng, count, 4)
    ]
    authors = [f"{words[0]}{start}_{n % (accounts or count)}" for n in range(count)]
    return make_posts(offsets, texts, authors, f"{words[0]}{start}")


def make_responses(posts, count, seed=0):
    """Return `count` reposts and replies, concentrated on a few of `posts`."""
    rng = np.random.default_rng(seed)
    parents = posts[
        rng.choice(len(posts), 1 + count // 10)[rng.integers(1 + count // 10, size=count)]
    ]
    is_repost = pl.lit(pl.Series(rng.random(count) < 0.7))
    return parents.with_columns(
        id=pl.format("re-{}-{}", "id", pl.int_range(pl.len())),
        time=pl.col("time")
        + pl.Series(1 + rng.exponential(20 * 60e6, count)).cast(pl.Duration("us")),
        author=pl.format("fan{}", pl.int_range(pl.len())),
        text=pl.when(is_repost)
        .then(pl.format("RT @{}: {}", "author", "text"))
        .otherwise(pl.Series(make_sentences(rng, count))),
        repost=is_repost,
        repost_of=pl.when(is_repost).then("id"),
        reply_to=pl.when(~is_repost).then("id"),
    )


def merge_posts(*parts):
    return pl.concat(parts).sort("time", "id")


def run_engine(posts, analyzer_types=ANALYZERS, split_rows=(), **settings):
    """Return the snapshots of `posts`, which are split into frames at the indices `split_rows`."""
    settings = AnalysisSettings(**{"step": 300} | settings)
    engine = Engine(settings, analyzer_types)
    bounds = [0, *sorted(split_rows), len(posts)]
    frames = (posts[start:stop] for start, stop in itertools.pairwise(bounds))
    return pl.concat(engine.process_batch(batch) for batch in iter_batches(frames, settings.step))


def unnest_snapshots(snapshots, column="events"):
    """Return a row for each element of a list column, with `timestamp` as an offset."""
    offset = pl.col("time").dt.epoch("s") - START_TIMESTAMP
    return unnest_rows(snapshots.with_columns(timestamp=offset), column)
