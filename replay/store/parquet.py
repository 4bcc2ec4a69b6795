"""Writes and scans the store's Parquet files."""

from pathlib import Path

import polars as pl

lazy from replay.readers.normalization import drop_null_columns

ROW_GROUP_SIZE = 8_192  # the minimum number of rows that a query reads


def write_posts(posts: pl.DataFrame, path: Path) -> None:
    """Omits all-null columns, of which most recordings have many. `scan_posts` restores them."""
    try:  # compression would save a third of the space, and double the time
        drop_null_columns(posts).write_parquet(
            path, compression="uncompressed", row_group_size=ROW_GROUP_SIZE
        )
    except pl.exceptions.ComputeError as error:  # how polars reports a full disk
        raise OSError(str(error).rpartition(": ")[2]) from error


def scan_posts(paths: list[Path], schema: pl.Schema) -> pl.LazyFrame:
    return pl.scan_parquet(
        paths, schema=schema, missing_columns="insert", glob=False, hive_partitioning=False
    )
