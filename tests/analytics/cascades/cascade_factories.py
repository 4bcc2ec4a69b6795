"""Builds small post streams and trees, and runs the cascade analyzer on them."""

from itertools import pairwise

import msgspec
import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.api.snapshot import Cascade
from analytics.cascades import interval_calibration, residual_regression
from analytics.cascades.analyzer import CascadeAnalyzer
from analytics.cascades.open_cascades import OpenCascades
from analytics.cascades.trees import CascadeTrees
from analytics.core.schema import POST_SCHEMA, conform_to_schema
from analytics.core.times import get_step_end, to_datetime
from analytics.text.tokenizer import tokenize_posts


def limit_calibration_memory(monkeypatch):
    """A small stream would take years to reach the real limits."""
    monkeypatch.setattr(residual_regression, "MAX_REFIT_INTERVALS", (1, 1))
    monkeypatch.setattr(residual_regression, "MIN_REFIT_INTERVAL", 1)
    monkeypatch.setattr(residual_regression, "MAX_GROUPS", 16)
    monkeypatch.setattr(interval_calibration, "WINDOW_OUTCOMES", 4)


def make_post(id, timestamp, **fields):
    return {"id": id, "timestamp": timestamp, "repost": "repost_of" in fields} | fields


def make_frame(posts):
    """Return `Batch.posts`. The input's `parent_time` is a Unix timestamp."""
    schema = dict(POST_SCHEMA) | {"timestamp": pl.Int64, "parent_time": pl.Int64}
    if not isinstance(posts, pl.DataFrame):
        posts = pl.DataFrame(posts, schema=schema)
    if "parent_time" in posts.columns:
        posts = posts.with_columns(to_datetime(pl.col("parent_time")))
    posts = conform_to_schema(posts.with_columns(time=to_datetime(pl.col("timestamp"))))
    posts = posts.sort("time", "id").with_columns(timestamp=pl.col("time").dt.epoch("s"))
    return tokenize_posts(posts)


def make_batches(posts, split_times=(), step=60):
    posts, timestamp = make_frame(posts), pl.col("timestamp")
    end = get_step_end(posts["timestamp"].max(), step)
    edges = sorted({0, end, *(time // step * step for time in split_times if time < end)})
    return [Batch(posts.filter(timestamp >= a, timestamp < b), a, b) for a, b in pairwise(edges)]


def run_analyzer(posts, split_times=(), analyzer=None, **settings):
    analyzer = analyzer or CascadeAnalyzer(AnalysisSettings(**settings))
    step = analyzer.settings.step
    batches = make_batches(posts, split_times, step)
    return pl.concat(analyzer.process_batch(b, b.create_snapshots(step)) for b in batches)


def get_cascades_by_time(posts, split_times=(), **settings):
    rows = run_analyzer(posts, split_times, **settings).iter_rows()
    return {timestamp: msgspec.convert(cascades, list[Cascade]) for timestamp, cascades in rows}


def get_last_cascades(posts, **settings):
    return list(get_cascades_by_time(posts, **settings).values())[-1]


def build_trees(posts):
    cascades = OpenCascades()
    cascades.add_posts(make_frame(posts))
    return CascadeTrees(cascades, np.unique(cascades.roots["cascade"]))


def make_trees(parent_lists):
    """In each tree, post n + 1 by "u{n + 1}" replies to post `parents[n]`, one second after n."""
    posts = [
        make_post(f"{t}.{n}", t * 10_000 + n, author=f"u{n}", reply_to=f"{t}.{p}" if n else None)
        for t, parents in enumerate(parent_lists)
        for n, p in enumerate([0, *parents])
    ]
    return build_trees(posts)
