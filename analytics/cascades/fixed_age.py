"""Measures every cascade at one fixed age, in more detail than a snapshot has."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch, Prior
from analytics.cascades.diffusion_metrics import (
    get_tree_posts,
    join_follow_metrics,
    summarize_diffusion,
)
from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.cascades.open_cascades import MIN_CASCADE_SIZE, is_in_cascades
from analytics.cascades.shape_forecast import simulate_final_shape
from analytics.cascades.tracker import CascadeTracker
from analytics.cascades.trees import CascadeTrees
from analytics.core.times import to_datetime


@dataclass(frozen=True)
class CascadesAtAge:
    trees: CascadeTrees
    rows: pl.DataFrame  # from `CascadeTrees.get_statistics`, with the size forecast `final`


def iter_cascades_at_age(
    batches: Iterable[Batch], settings: AnalysisSettings, age_seconds: int, end_timestamp: int
) -> Iterator[CascadesAtAge]:
    """Yield the cascades that have MIN_CASCADE_SIZE posts up to and including `age_seconds`.

    Those that are younger at the exclusive `end_timestamp` are measured at that time.
    """
    tracker, occurrences = CascadeTracker(settings), []
    started_at = pl.min_horizontal("started", pl.col("expires_at") - CASCADE_TTL_SECONDS)
    target_cutoff = (started_at + age_seconds + 1).clip(upper_bound=end_timestamp)
    cutoff, root_hash = pl.col("cutoff"), pl.col("root").hash()
    for batch in batches:
        occurrences.append(batch.posts.select(id_hash=pl.col("id").hash(), seen_at="timestamp"))
        for start, end in tracker.ingest_batch(batch):
            cascades = tracker.open_cascades
            sizes = cascades.members["cascade"].value_counts()
            large_ids = sizes.filter(pl.col("count") >= MIN_CASCADE_SIZE)["cascade"].to_numpy()
            due = (
                cascades.roots.with_columns(cutoff=target_cutoff)
                .filter(cutoff.is_between(start, end, "right"), pl.col("valid_from") < cutoff)
                .group_by("cascade")
                .agg(cutoff.min())
                .filter(is_in_cascades(large_ids))
                .sort("cascade")
            )
            if due.is_empty():
                continue
            trees = CascadeTrees(cascades, due["cascade"].to_numpy())
            rows = trees.get_statistics(np.arange(len(due)), due["cutoff"].to_numpy())
            rows = rows.with_columns(final=tracker.forecast_sizes(trees, rows)).filter(
                pl.col("size") >= MIN_CASCADE_SIZE, cutoff - pl.col("started") <= age_seconds + 1
            )
            occurrences.append(rows.select(id_hash=root_hash, seen_at="opened"))
            if len(rows := _drop_reopened_cascades(rows, pl.concat(occurrences))):
                yield CascadesAtAge(trees, rows.sort("cutoff", "tree"))


def _drop_reopened_cascades(rows: pl.DataFrame, occurrences: pl.DataFrame) -> pl.DataFrame:
    """A reply to an expired cascade's post opens a new cascade, whose age would be understated."""
    hashed = rows.with_columns(id_hash=pl.col("root").hash())
    occurrences = occurrences.join(hashed, on="id_hash", how="semi")
    hashed = hashed.join(occurrences.group_by("id_hash").agg(pl.min("seen_at")), on="id_hash")
    return hashed.filter(pl.col("seen_at") == pl.col("opened")).select(rows.columns)


def measure_cascades(cascades: CascadesAtAge, follows: pl.DataFrame | None) -> pl.DataFrame:
    """The column names are the JSON fields of `trendtop cascades`."""
    trees, rows = cascades.trees, cascades.rows
    posts = get_tree_posts(trees, rows["tree"].to_numpy(), rows["size"].to_numpy())
    diffusion = join_follow_metrics(summarize_diffusion(posts), posts, follows)
    shapes = rows.select(
        "tree", "root", "author", "text",
        started=to_datetime(pl.col("started")),
        age=pl.col("cutoff") - pl.col("started") - 1,
        inferred="inferred",
        size="size",
        rate=pl.min_horizontal("rate", pl.col("size") - 1),
        depth="depth",
        breadth="breadth",
        wiener=pl.col("wiener").round(3),
        reach="reach",
        final="final",
    )  # fmt: skip
    return shapes.join(diffusion, on="tree", maintain_order="left").drop("tree")


def predict_shapes(cascades: CascadesAtAge, prior: Prior) -> pl.Series:
    """Return the struct column `shape`: depth, breadth and Wiener index at the forecast size."""
    rows = cascades.rows.select("tree", "size", final=pl.col("final").struct.field("size"))
    tree_indices, sizes, final_sizes = (column.to_numpy() for column in rows)
    shapes = simulate_final_shape(cascades.trees, tree_indices, sizes, final_sizes, prior)
    return shapes.select(pl.all().round(2)).to_struct("shape")
