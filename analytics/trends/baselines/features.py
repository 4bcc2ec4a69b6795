"""Ten-day event histories, and the seven feature groups of Gupta et al. 2012, in log counts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from analytics.api.analyzer import Batch
from analytics.core.arrays import FloatArray
from analytics.core.times import HOUR
from analytics.events.support import find_support_pairs

HISTORY_LENGTH_HOURS = 240
SHORT_HISTORY_HOURS = 10


class EventHistories(NamedTuple):
    """Each array has a row for each example and a column for each hour, latest first."""

    posts: FloatArray
    reposts: FloatArray
    stream_posts: FloatArray
    followers: FloatArray  # this and the following cover SHORT_HISTORY_HOURS
    friends: FloatArray
    distinct_links: FloatArray
    aspects: FloatArray
    subordinate_words: FloatArray


def build_histories(
    examples: pl.DataFrame, events: pl.DataFrame, batches: Iterable[Batch]
) -> EventHistories:
    """`examples` is a subset of the snapshots' `events`. Each matches posts by its own words."""
    forecast_times = examples["timestamp"].to_numpy()
    hour_edges = forecast_times[:, None] - HOUR * np.arange(HISTORY_LENGTH_HOURS + 1)
    stream_posts = np.zeros((len(examples), HISTORY_LENGTH_HOURS))
    sums = {c: np.zeros_like(stream_posts) for c in ("posts", "repost", "followers", "friends")}
    link_frames = []
    for batch in batches:
        timestamps = batch.posts["timestamp"].to_numpy()
        edge_rows = timestamps.searchsorted(hour_edges)
        stream_posts -= np.diff(edge_rows)
        queries = examples.select("words", "core", start=edge_rows[:, -1], stop=edge_rows[:, 0])
        example_rows, post_rows = find_support_pairs(batch.posts, queries)
        hours = (forecast_times[example_rows] - 1 - timestamps[post_rows]) // HOUR
        values = batch.posts.with_columns(posts=1).select(sums.keys()).cast(pl.Float64).fill_null(0)
        for name, table in sums.items():
            np.add.at(table, (example_rows, hours), values[name].to_numpy()[post_rows])
        is_recent = hours < SHORT_HISTORY_HOURS
        links = batch.posts.select("links")[post_rows[is_recent]]
        link_frames.append(links.with_columns(row=example_rows[is_recent], hour=hours[is_recent]))

    links = pl.concat(link_frames).explode("links", empty_as_null=False).drop_nulls().unique()
    link_counts = np.zeros((len(examples), SHORT_HISTORY_HOURS))
    np.add.at(link_counts, (links["row"].to_numpy(), links["hour"].to_numpy()), 1)
    subordinate_count = pl.col("words").list.len() - pl.col("core")
    return EventHistories(
        posts=sums["posts"],
        reposts=sums["repost"],
        stream_posts=stream_posts,
        followers=sums["followers"][:, :SHORT_HISTORY_HOURS],
        friends=sums["friends"][:, :SHORT_HISTORY_HOURS],
        distinct_links=link_counts,
        aspects=_get_lagged_values(examples, events, pl.col("aspects").list.len()),
        subordinate_words=_get_lagged_values(examples, events, subordinate_count),
    )


def _get_lagged_values(examples: pl.DataFrame, events: pl.DataFrame, value: pl.Expr) -> FloatArray:
    """Return `value` for the same event at each hourly lag, or 0 where it was not listed."""
    lags = pl.DataFrame({"lag": HOUR * np.arange(SHORT_HISTORY_HOURS)})
    keys = examples.join(lags, how="cross", maintain_order="left_right")
    keys = keys.select("id", pl.col("timestamp") - pl.col("lag"))
    values = events.select("id", "timestamp", value=value)
    rows = keys.join(values, on=["id", "timestamp"], how="left", maintain_order="left")
    return rows["value"].fill_null(0).to_numpy().astype(float).reshape(-1, SHORT_HISTORY_HOURS)


def compute_feature_groups(
    examples: pl.DataFrame, histories: EventHistories, hours: int
) -> dict[str, FloatArray]:
    """`hours` limits the history of the groups "pop", "rt" and "ratios"."""
    angle = 2 * np.pi * (examples["timestamp"].to_numpy() // HOUR % 24) / 24
    popularity = _compute_popularity(histories.posts, histories.stream_posts, hours)
    return {
        "pop": np.column_stack([popularity, np.sin(angle), np.cos(angle)]),
        "rt": _compute_popularity(histories.reposts, histories.stream_posts, hours),
        "ratios": np.hstack(compute_ratios(histories, min(hours, 24))),
        "social": np.log1p(np.hstack([histories.followers, histories.friends])),
        "urls": np.log1p(histories.distinct_links),
        "event": np.hstack([histories.aspects, histories.subordinate_words]),
        "category": examples["category"].to_dummies().to_numpy().astype(float),
    }


def compute_ratios(histories: EventHistories, hours: int) -> list[FloatArray]:
    """Return log ratios: posts to the previous hour's, the same for reposts, reposts to posts."""
    posts, reposts = np.log1p(histories.posts[:, :hours]), np.log1p(histories.reposts[:, :hours])
    return [-np.diff(posts), -np.diff(reposts), (reposts - posts)[:, :-1]]


def _compute_popularity(counts: FloatArray, stream_counts: FloatArray, hours: int) -> FloatArray:
    """Return deseasonalized hourly counts for one day, daily counts, and the age in hours."""
    last_day = stream_counts[:, :24]
    hourly = counts[:, :24] * (last_day.mean(axis=1, keepdims=True) + 1) / (last_day + 1)
    daily = counts.reshape(len(counts), -1, 24).sum(axis=2)[:, : hours // 24]
    age = np.cumprod(counts[:, :hours] > 0, axis=1).sum(axis=1)  # since the last empty hour
    return np.asarray(np.log1p(np.column_stack([hourly[:, :hours], daily, age])))
