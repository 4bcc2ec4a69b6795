"""Sorts and deduplicates any number of posts in bounded memory.

Each parse task yields a sorted run, in memory or on disk. Each partition then merges its time
range from all runs.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from analytics.core.schema import POST_SCHEMA, TIME_DTYPE
from replay.readers.normalization import (
    EMPTY_POSTS,
    ID_MAY_COLLIDE,
    MAX_ROW_NUMBER_DIGITS,
    create_synthetic_id,
    drop_null_columns,
)
from replay.store import parquet

PARTITION_POSTS = 100_000
SAMPLING_STRIDE = 256  # posts between the time samples that determine partition boundaries
MAX_IDS_PER_PASS = 2_000_000

_RUN_SCHEMA = pl.Schema(
    EMPTY_POSTS.schema
    | pl.Schema({"id_hash": pl.UInt64, "global_id": pl.String, "edit_time": pl.String})
)
_CONTENT_HASH = pl.struct("author", "text").hash()

type TimeRange = tuple[int, int]  # half-open, in Unix microseconds


@dataclass(frozen=True)
class SortedRun:
    rows: pl.LazyFrame
    post_count: int
    sampled_times: list[int]  # Unix microseconds, starting with the first post
    last_time: int


def create_sorted_run(posts: pl.DataFrame, spill_directory: Path | None) -> SortedRun:
    """The run stays in memory if `spill_directory` is None."""
    posts = posts.with_columns(id_hash=pl.col("id").hash())
    if not posts["time"].is_sorted():
        posts = posts.sort("time")
    rows = pl.concat([pl.DataFrame(schema=_RUN_SCHEMA), posts], how="diagonal").lazy()
    if spill_directory:
        parquet.write_posts(posts, path := spill_directory / f"{uuid4().hex}.run")
        rows = parquet.scan_posts([path], _RUN_SCHEMA)
    times = posts["time"].to_physical()
    return SortedRun(rows, posts.height, times.gather_every(SAMPLING_STRIDE).to_list(), times[-1])


def plan_partitions(runs: list[SortedRun]) -> list[TimeRange]:
    """Return consecutive time ranges of about `PARTITION_POSTS` posts each."""
    samples = sorted(time for run in runs for time in run.sampled_times)
    starts = sorted(set(samples[:: max(1, PARTITION_POSTS // SAMPLING_STRIDE)]))
    return list(pairwise([*starts, max(run.last_time for run in runs) + 1]))


def find_conflicting_ids(runs: list[SortedRun]) -> pl.DataFrame:
    """Return each `id` whose copies differ in time, and so may be in different partitions.

    `first_time` is its earliest time, and `first_hashes` the content hashes at that time.
    """
    pass_count = sum(run.post_count for run in runs) // MAX_IDS_PER_PASS + 1
    posts, id_hash, time = _concat_runs(runs), pl.col("id_hash"), pl.col("time")
    conflicts = []
    for pass_index in range(pass_count):
        shard = posts.select(id_hash, time).filter(id_hash % pass_count == pass_index).collect()
        groups = shard.filter(id_hash.is_in(_find_duplicates(shard["id_hash"]))).group_by(id_hash)
        conflicts.append(groups.agg(differs=time.min() != time.max()).filter("differs")["id_hash"])
    hashes = pl.concat(conflicts)
    copies = posts.filter(id_hash.is_in(hashes.implode())) if len(hashes) else posts.clear()
    return (
        copies.group_by("id")
        .agg(first_time=time.min(), first_hashes=_CONTENT_HASH.filter(time == time.min()))
        .collect()
    )


def merge_runs(
    runs: list[SortedRun], time_range: TimeRange, conflicts: pl.DataFrame
) -> pl.DataFrame:
    """Return the distinct posts in `time_range`, sorted by time and id."""
    start, end = time_range
    bounds = pl.lit(start).cast(TIME_DTYPE), pl.lit(end).cast(TIME_DTYPE)
    overlapping = [run for run in runs if run.sampled_times[0] < end and run.last_time >= start]
    posts = _concat_runs(overlapping).filter(pl.col("time").is_between(*bounds, "left")).collect()
    has_copies = posts.select(
        pl.col("id_hash").is_in(_find_duplicates(posts["id_hash"]))
        | pl.col("id").is_in(conflicts["id"].implode())
    ).to_series()
    distinct = posts.select(POST_SCHEMA.names())
    if has_copies.any():
        resolved = _resolve_duplicates(posts.filter(has_copies), conflicts)
        distinct = pl.concat([distinct.filter(~has_copies), resolved])
    return drop_null_columns(distinct).sort("time", "id")


def sort_and_deduplicate(posts: pl.DataFrame) -> pl.DataFrame:
    """The same algorithm for posts that fit in memory."""
    if posts.is_empty():
        return POST_SCHEMA.to_frame()
    run = create_sorted_run(posts, None)
    return merge_runs([run], (run.sampled_times[0], run.last_time + 1), find_conflicting_ids([run]))


def _resolve_duplicates(copies: pl.DataFrame, conflicts: pl.DataFrame) -> pl.DataFrame:
    """Keep the earliest copy of each id, then the latest edit, the most complete, and the first.

    Distinct posts whose ids collide are all kept, and all but the first get an id suffix.
    """
    content = [pl.col(name) for name in POST_SCHEMA if name != "links"]
    sort_keys = [
        pl.col("time"),
        -pl.col("edit_time").rank("dense").cast(pl.Int64).fill_null(0),
        pl.sum_horizontal(column.is_null() for column in content),
        -pl.col("text").str.len_bytes().fill_null(0).cast(pl.Int64),
        *content,
        pl.col("links").list.join(" "),
        pl.col(ID_MAY_COLLIDE),
    ]
    is_earliest = pl.col("time") <= pl.coalesce("first_time", "time")
    is_first = pl.col("id").is_first_distinct() & is_earliest
    # Posts that share a row number differ in most fields. Those with a rounded id share a time.
    has_first_content = _CONTENT_HASH.is_in(pl.col("first_hashes")).fill_null(False)
    is_similar = ~pl.struct("id", "time", "author").is_first_distinct() | has_first_content
    is_copy = is_similar & (pl.col("id").str.len_bytes() <= MAX_ROW_NUMBER_DIGITS)
    is_collision = pl.col(ID_MAY_COLLIDE) & pl.col("suffixed_id").is_first_distinct() & ~is_copy
    return (
        copies.join(conflicts, on="id", how="left")
        .sort([key.alias(str(index)) for index, key in enumerate(sort_keys)])
        .with_columns(is_first=is_first, suffixed_id=pl.col("id") + create_synthetic_id())
        .filter(pl.col("is_first") | is_collision)
        .with_columns(id=pl.when("is_first").then("id").otherwise("suffixed_id"))
        .select(POST_SCHEMA.names())
    )


def _find_duplicates(hashes: pl.Series) -> pl.Series:
    """Sorting is several times faster here than a hash table."""
    ordered = np.sort(hashes.to_numpy())
    is_repeated = ordered[1:] == ordered[:-1]
    duplicates = ordered[1:][is_repeated]
    return pl.Series(duplicates).implode()


def _concat_runs(runs: list[SortedRun]) -> pl.LazyFrame:
    return pl.concat(run.rows for run in runs)
