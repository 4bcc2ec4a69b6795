"""Queries on an imported recording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from analytics.core.schema import POST_SCHEMA, TIME_DTYPE
from analytics.core.times import DAY
from analytics.query.matching import compile_query, match_place
from analytics.text.pseudonymizer import Pseudonymizer
from replay.core.errors import InputError
from replay.core.import_statistics import ImportSummary
from replay.store import parquet
from replay.store.cache import DirectoryLease
from replay.store.deletions import NOTICE_SCHEMA, Notices, filter_notices
from replay.store.languages import MAX_ORIGINAL_AGE_SECONDS, filter_languages
lazy from replay.readers.normalization import drop_null_columns
lazy from replay.readers.timestamps import MIN_VALID_TIME

DELETIONS_FILE = "deletions.parquet"  # exists only if the recording has deletion notices
MAX_COPY_DELAY_SECONDS = 8 * DAY  # a platform delivers no copy of a post that it deleted earlier
MAX_PREFILTERED_PARTITIONS = 4  # for more, their ids take more memory than all notices


@dataclass(frozen=True)
class Partition:
    file_name: str
    size_bytes: int
    post_count: int
    first_timestamp: int  # Unix seconds, inclusive
    last_timestamp: int


@dataclass(frozen=True)
class Store:
    """Every query returns null for the text and links of hidden posts, and of their copies.

    `start` and `end` are Unix seconds, and bound a half-open range. None is unbounded.
    """

    summary: ImportSummary
    partitions: tuple[Partition, ...]
    lease: DirectoryLease
    languages: tuple[str, ...] = ()
    place: str | None = None
    query: str | None = None
    pseudonymizer: Pseudonymizer | None = None
    deletion_partitions: tuple[Partition, ...] = ()  # notices that arrived after the import
    applies_later_notices: bool = True

    @property
    def has_notices(self) -> bool:
        return bool(self._get_notice_paths())

    def ignore_later_notices(self) -> Store:
        """Return a view that hides only the posts that were hidden when they were created.

        It is for counting and for the engine, which must not see the future. Any text from it
        must pass through `replay.engine.redaction` before it is shown.
        """
        return replace(self, applies_later_notices=False)

    def scan_posts(self, start: int | None = None, end: int | None = None) -> pl.LazyFrame:
        """Return the posts in `POST_SCHEMA`, sorted by time and id."""
        return self._scan_partitions(self._select_partitions(start, end), start, end)

    def iter_batches(
        self, start: int | None = None, end: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows of `scan_posts`, one partition at a time."""
        for partition in self._select_partitions(start, end):
            if (posts := self._scan_partitions([partition], start, end).collect()).height:
                yield posts

    def count_posts(self, start: int | None = None, end: int | None = None) -> int:
        """Without a filter, reads only the first and last partition."""
        partitions = self._select_partitions(start, end)
        interior = [] if self.languages or self.place or self.query else partitions[1:-1]
        scanned = [partitions[0], partitions[-1]] if interior else partitions
        scanned_count = self._scan_files(scanned, start, end).select(pl.len()).collect().item()
        return sum(partition.post_count for partition in interior) + int(scanned_count)

    def get_time_range(self, start: int | None, end: int | None) -> tuple[int, int] | None:
        """Return the timestamps of the first and last post, or None if there are no posts."""
        timestamp, partitions = pl.col("time").dt.epoch("s"), self._select_partitions(start, end)

        def find_bound(ordered: list[Partition], aggregate: pl.Expr) -> int | None:
            scans = (self._scan_files([partition], start, end) for partition in ordered)
            bounds = (scan.select(aggregate).collect().item() for scan in scans)
            return next(filter(None, bounds), None)

        first = find_bound(partitions, timestamp.min())
        last = first and find_bound(partitions[::-1], timestamp.max())
        return (first, last) if first and last else None

    def get_latest_posts(
        self, start: int, end: int, max_posts: int, *predicates: pl.Expr
    ) -> pl.DataFrame:
        """Return those of the last `max_posts` posts that match and are not deleted."""
        frames, remaining = [POST_SCHEMA.to_frame()], max_posts
        for partition in reversed(self._select_partitions(start, end)):
            if remaining > 0:
                posts = self._scan_partitions([partition], start, end).collect().tail(remaining)
                frames.append(posts.filter(True, *predicates))
                remaining -= len(posts)
        posts = pl.concat(frames[::-1], rechunk=True)
        return posts.filter(~self.is_deleted(posts))

    def find_parents(self, times: pl.Series) -> pl.DataFrame:
        """Return `id`, `repost_of` and `parent_author` of the posts created at any of `times`."""
        timestamps = times.dt.epoch("s")
        partitions = [
            partition
            for partition in self.partitions
            if timestamps.is_between(partition.first_timestamp, partition.last_timestamp).any()
        ]
        rows = self._scan_files(partitions, None, None)
        rows = self._mask_posts(rows.filter(pl.col("time").is_in(times.implode())))
        return rows.select("id", "repost_of", "parent_author").collect()

    def load_notices(self, posts: pl.DataFrame) -> Notices:
        """Return the notices about `posts`, which have `time`, `id` and `author`, and parents."""
        notices = self._scan_notices(posts.select(pl.col("time").dt.epoch("s").min()).item() or 0)
        notices = pl.concat([pl.LazyFrame(schema=POST_SCHEMA), notices], how="diagonal")
        notices = self._mask_posts(notices).select(NOTICE_SCHEMA.names())
        return Notices(filter_notices(notices, posts.lazy()))

    def is_deleted(self, posts: pl.DataFrame) -> pl.Expr:
        """Return a predicate for `posts`. A repost of a hidden post is not itself deleted."""
        if not self.has_notices:
            return pl.col("id").is_null()
        return self.load_notices(posts).match_post(pl.col("id"), pl.col("author"))

    def filter_posts(
        self, languages: Sequence[str] = (), place: str | None = None, query: str | None = None
    ) -> Store:
        """Keep the posts that are in any of `languages`, and match `place` and `query`."""
        fields = [field for field, value in (("lang", languages), ("place", place)) if value]
        if not (fields or query):
            return self
        for field in fields:
            if field not in self.summary.fields:
                raise InputError(f"This recording gives no {field} for its posts. Omit --{field}.")
        codes = tuple(language.strip().lower() for language in languages)
        filtered = replace(self, languages=codes, place=place, query=query)
        summaries = [summarize_posts(posts) for posts in filtered.iter_batches()]
        if query and not summaries:
            raise InputError(
                f"No post matches --query {query}.{self.describe_missing_fields(query)}"
            )
        if not summaries:
            options = " and ".join(f"--{field}" for field in fields)
            mode = self.scan_posts().select(pl.col(fields[-1]).drop_nulls().mode().min()).collect()
            raise InputError(f"No post matches {options}. Try another, such as {mode.item()!r}.")
        return replace(filtered, summary=merge_summaries(summaries, self.summary))

    def describe_missing_fields(self, query: str) -> str:
        """Return a sentence to append if `query` reads a field that no post has."""
        missing = sorted({*compile_query(query).meta.root_names()} - {*self.summary.fields})
        return f" This recording gives no {' or '.join(missing)} for its posts." if missing else ""

    def _select_partitions(self, start: int | None, end: int | None) -> list[Partition]:
        return [
            partition
            for partition in self.partitions
            if (start is None or partition.last_timestamp >= start)
            and (end is None or partition.first_timestamp < end)
        ]

    def _scan_partitions(
        self, partitions: list[Partition], start: int | None, end: int | None
    ) -> pl.LazyFrame:
        posts = self._scan_files(partitions, start, end)
        if partitions and self.has_notices:
            notices = self._scan_notices(max(start or 0, partitions[0].first_timestamp))
            is_small = len(partitions) <= MAX_PREFILTERED_PARTITIONS
            rows = filter_notices(notices, posts) if is_small else notices.collect()
            as_of = None if self.applies_later_notices else pl.col("time")
            posts = Notices(rows).redact_posts(posts, as_of) if rows.height else posts
        return self._mask_posts(posts)

    def _scan_files(
        self, partitions: list[Partition], start: int | None, end: int | None
    ) -> pl.LazyFrame:
        if not partitions:
            return pl.LazyFrame(schema=POST_SCHEMA)
        paths = [self.lease.directory / partition.file_name for partition in partitions]
        posts = parquet.scan_posts(paths, POST_SCHEMA)
        if start is not None and start > self.partitions[0].first_timestamp:
            posts = posts.filter(pl.col("time") >= _to_time(start))
        if end is not None and end <= self.partitions[-1].last_timestamp:
            posts = posts.filter(pl.col("time") < _to_time(end))
        if self.languages:
            first = max(start or 0, partitions[0].first_timestamp) - MAX_ORIGINAL_AGE_SECONDS
            sources = self._select_partitions(first, partitions[-1].last_timestamp + 1)
            source_paths = (self.lease.directory / source.file_name for source in sources)
            posts = filter_languages(posts, self.languages, source_paths)
        if self.place:
            posts = posts.filter(match_place(self.place))
        return posts.filter(compile_query(self.query)) if self.query else posts

    def _get_notice_paths(self) -> list[Path]:
        names = [DELETIONS_FILE, *(partition.file_name for partition in self.deletion_partitions)]
        return [path for name in names if (path := self.lease.directory / name).exists()]

    def _scan_notices(self, start: int) -> pl.LazyFrame:
        """Return the notices that may apply to posts from `start` on."""
        if not (paths := self._get_notice_paths()):
            return pl.LazyFrame(schema=NOTICE_SCHEMA)
        time = pl.col("time")
        is_undated = time <= MIN_VALID_TIME
        is_recent = time >= _to_time(max(start - MAX_COPY_DELAY_SECONDS, 0))
        notices = parquet.scan_posts(paths, NOTICE_SCHEMA)
        return notices.filter(is_recent | is_undated | pl.col("author").is_not_null())

    def _mask_posts(self, posts: pl.LazyFrame) -> pl.LazyFrame:
        return self.pseudonymizer.mask_posts(posts) if self.pseudonymizer else posts


def summarize_posts(posts: pl.DataFrame) -> ImportSummary:
    """`posts` must be sorted by time, and not empty."""
    fields = set(drop_null_columns(posts).columns)
    if "links" in fields and not posts["links"].list.len().sum():
        fields.remove("links")
    if not (repost_count := int(posts["repost"].sum())):
        fields.remove("repost")
    first, last = (posts["time"][index].astimezone(UTC) for index in (0, -1))
    return ImportSummary("", posts.height, 0, repost_count, first, last, fields=tuple(fields))


def merge_summaries(summaries: Iterable[ImportSummary], base: ImportSummary) -> ImportSummary:
    """Return `base` with the combined counts, time range and fields of `summaries`."""
    parts = list(summaries)
    return replace(
        base,
        posts=sum(part.posts for part in parts),
        reposts=sum(part.reposts for part in parts),
        first=min(part.first for part in parts),
        last=max(part.last for part in parts),
        fields=tuple(name for name in POST_SCHEMA if any(name in part.fields for part in parts)),
    )


def _to_time(timestamp: int) -> pl.Expr:
    return pl.lit(datetime.fromtimestamp(timestamp, UTC), TIME_DTYPE)
