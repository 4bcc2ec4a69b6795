"""Prints posts, one to a line."""

import sys

import polars as pl

from analytics.text.sanitizer import sanitize_text


def print_posts(posts: pl.DataFrame, zone: str) -> None:
    """`posts` has `id`, `time`, `author` and `text`."""
    time = pl.col("time").dt.convert_time_zone(zone).dt.to_string("%Y-%m-%dT%H:%M:%S%:z")
    rows = posts.select(time, "id", "@" + pl.col("author"), "text").iter_rows()
    sys.stdout.writelines("  ".join(map(sanitize_text, filter(None, row))) + "\n" for row in rows)
