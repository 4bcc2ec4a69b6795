"""The `--lang` filter. A repost that has no language, as on Bluesky, has that of its original."""

from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache
from pathlib import Path

import polars as pl

from analytics.core.schema import POST_SCHEMA
from analytics.core.times import DAY
from analytics.query.matching import match_languages
from replay.store import parquet

MAX_ORIGINAL_AGE_SECONDS = DAY  # bounds the partitions that a query reads

_NO_ORIGINALS = POST_SCHEMA.to_frame().select(pl.col("id").hash(), "time")


def filter_languages(
    posts: pl.LazyFrame, languages: tuple[str, ...], original_paths: Iterable[Path]
) -> pl.LazyFrame:
    """`original_paths` must cover `posts`, and the `MAX_ORIGINAL_AGE_SECONDS` before them."""
    original_hash = pl.when(pl.col("lang").is_null()).then(pl.col("repost_of").hash())
    reposts = posts.filter(pl.col("lang").is_null(), pl.col("repost_of").is_not_null())
    hashes = reposts.select(original_hash).collect().to_series()
    if hashes.is_empty():
        return posts.filter(match_languages(*languages))
    frames = (_load_originals(path, path.stat().st_mtime_ns, languages) for path in original_paths)
    originals = pl.concat([_NO_ORIGINALS, *frames]).filter(pl.col("id").is_in(hashes.implode()))
    originals = originals.unique("id", keep="last")
    ids, times = originals.get_columns()
    original_time = original_hash.replace_strict(ids, times, default=None, return_dtype=times.dtype)
    age = pl.col("time") - original_time
    is_recent = age.is_between(timedelta(0), timedelta(seconds=MAX_ORIGINAL_AGE_SECONDS))
    return posts.filter(match_languages(*languages) | is_recent)


@lru_cache(256)
def _load_originals(path: Path, modified_ns: int, languages: tuple[str, ...]) -> pl.DataFrame:
    """Return the hashed `id` and the `time` of matching posts. `modified_ns` is a cache key."""
    posts = parquet.scan_posts([path], POST_SCHEMA).filter(match_languages(*languages))
    return posts.select(pl.col("id").hash(), "time").collect()
