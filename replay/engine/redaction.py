"""Removes the content of hidden posts from results that were computed before the notice.

A result row is any struct in a list column of the snapshots. Its fields are recognized by name, so
a new kind of result is covered if it names the `post` that its text comes from. Each quoted post
and link has a key. A link is hidden when all the posts that have it are hidden.
"""

from collections.abc import Callable, Iterator

import polars as pl
from msgspec import convert, structs

from analytics.api.alerts import Alert, alerts_to_frame
from analytics.core.frames import nest_rows, unnest_rows
from analytics.core.times import HOUR, to_datetime
from replay.engine.timeline import TimelineEntry
from replay.store.deletions import DELETED_TEXT, SOURCE_SCHEMA
from replay.store.store import Partition, Store

LINK_WINDOW_HOURS = 6  # an event's links come from the hour before it was last described
MAX_LINK_SOURCES_PER_HOUR = 20  # if the first 20 are all hidden, so is the link
MAX_TRACKED_SOURCES = 200_000  # weeks of a busy stream

_POST_FIELDS = "post", "first_post"
_EXCERPT_FIELDS = "headline", "text"  # taken from `post`, or from a cascade's root
_LINK_PREFIX = "link "  # distinguishes a link's key from a post id that is a URL
_NO_SOURCES = pl.DataFrame(schema={"key": pl.String, **SOURCE_SCHEMA})
_HOUR_NUMBER = pl.col("time").dt.epoch("s") // HOUR
_IS_LINK = pl.col("key").str.starts_with(_LINK_PREFIX)
_IS_KEY_HIDDEN = pl.col("is_hidden").all() | (pl.col("is_hidden") & ~_IS_LINK).any()


def redact_deleted_posts(
    store: Store,
    snapshots: pl.DataFrame,
    *,
    only_after_deletion: bool = True,
    sources: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """With `only_after_deletion`, a snapshot depends only on the posts and notices before it.

    `sources` is the result of `find_quote_sources`, if it is known.
    """
    if snapshots.is_empty() or not store.has_notices:
        return snapshots
    sources = find_quote_sources(store, snapshots) if sources is None else sources
    notices = store.load_notices(sources)
    if not only_after_deletion:
        return redact_snapshots(snapshots, _select_hidden_keys(sources, notices.match_content()))
    snapshot_time = pl.col("snapshot_time")
    as_of = snapshot_time - pl.duration(microseconds=1)
    first_hour = snapshot_time.dt.epoch("s") // HOUR - LINK_WINDOW_HOURS
    is_in_window = (pl.col("time") < snapshot_time) & (first_hour <= _HOUR_NUMBER)
    hidden = (
        _get_quotes(snapshots)
        .select("key", "snapshot_time")
        .unique()
        .join(sources, on="key")
        .filter(~_IS_LINK | is_in_window)
        .with_columns(is_hidden=notices.match_content(as_of))
        .group_by("key", timestamp=snapshot_time.dt.epoch("s"))
        .agg(_IS_KEY_HIDDEN)
        .filter("is_hidden")
    )
    if hidden.is_empty():
        return snapshots
    timed_keys = hidden.select(pl.format("{} {}", "timestamp", "key")).to_series().implode()
    return _redact_rows(
        snapshots, lambda key: pl.format("{} {}", "timestamp", key).is_in(timed_keys)
    )


def redact_snapshots(snapshots: pl.DataFrame, hidden_keys: frozenset[str]) -> pl.DataFrame:
    if not hidden_keys:
        return snapshots
    return _redact_rows(snapshots, lambda key: key.is_in(list(hidden_keys)))


def redact_alert(alert: Alert, hidden_keys: frozenset[str]) -> Alert:
    if alert.post is None or alert.post.id not in hidden_keys:
        return alert
    post = structs.replace(alert.post, text=DELETED_TEXT)
    subject = alert.subject if alert.kind == "surge" else DELETED_TEXT
    return structs.replace(alert, subject=subject, headline=DELETED_TEXT, post=post)


def redact_alerts(store: Store, alerts: list[Alert]) -> list[Alert]:
    """Apply every notice in `store`, whatever its time."""
    snapshots = alerts_to_frame(alerts).select(
        pl.col("time").max(), alerts=pl.struct("*").implode()
    )
    redacted = redact_deleted_posts(store, snapshots, only_after_deletion=False)
    return convert(redacted["alerts"][0].to_list(), list[Alert])


def redact_timeline_entry(entry: TimelineEntry, hidden_keys: frozenset[str]) -> TimelineEntry:
    if entry.post.id not in hidden_keys:
        return entry
    post = structs.replace(entry.post, text=DELETED_TEXT)
    return structs.replace(entry, headline=entry.label, post=post)


class RedactionTracker:
    """Tracks what a snapshot log quotes, to hide it or show it again when a notice arrives."""

    def __init__(self) -> None:
        self.hidden_keys: frozenset[str] = frozenset()
        self._sources = _NO_SOURCES
        self._notice_partitions: tuple[Partition, ...] = ()

    def update_hidden_keys(self, store: Store, new_sources: pl.DataFrame | None) -> bool:
        """Also track `new_sources`, from `find_quote_sources`. Return whether the keys changed."""
        if new_sources is not None:
            sources = pl.concat([self._sources.tail(MAX_TRACKED_SOURCES), new_sources])
            self._sources = sources.unique(keep="last", maintain_order=True)
        elif store.deletion_partitions == self._notice_partitions:
            return False
        self._notice_partitions, previous = store.deletion_partitions, self.hidden_keys
        if store.has_notices:
            is_hidden = store.load_notices(self._sources).match_content()
            untracked = previous.difference(self._sources["key"])
            self.hidden_keys = untracked | _select_hidden_keys(self._sources, is_hidden)
        return self.hidden_keys != previous


def _select_hidden_keys(sources: pl.DataFrame, is_hidden: pl.Expr) -> frozenset[str]:
    flags = sources.select("key", is_hidden=is_hidden).group_by("key").agg(_IS_KEY_HIDDEN)
    return frozenset(flags.filter("is_hidden")["key"])


def _redact_rows(snapshots: pl.DataFrame, match_key: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    """`match_key` returns whether a key is hidden. It may read the snapshot's `timestamp`."""
    redacted = snapshots.with_columns(timestamp=pl.col("time").dt.epoch("s"))
    for column, rows in _iter_result_rows(snapshots):
        source_id = pl.col("root") if "root" in rows else pl.col("post").struct.field("id")
        fallback = pl.col("label") if "label" in rows else pl.lit(DELETED_TEXT)
        expressions = [
            pl.when(match_key(source_id)).then(fallback).otherwise(name).alias(name)
            for name in _EXCERPT_FIELDS
            if name in rows
        ]
        if "subject" in rows:  # a surge's subject is the name of its series
            is_excerpt = match_key(source_id) & (pl.col("kind") != "surge")
            expressions.append(
                pl.when(is_excerpt).then(fallback).otherwise("subject").alias("subject")
            )
        for name in filter(rows.__contains__, _POST_FIELDS):
            post = pl.col(name)
            without_text = post.struct.with_fields(text=pl.lit(DELETED_TEXT))
            is_hidden = match_key(post.struct.field("id"))
            expressions.append(pl.when(is_hidden).then(without_text).otherwise(post))
        if "links" in rows:
            links = rows.select("timestamp", "links").with_row_index()
            links = links.explode("links", empty_as_null=True)
            links = links.with_columns(is_hidden=match_key(_LINK_PREFIX + pl.col("links")))
            visible = pl.col("links").filter(~pl.col("is_hidden")).drop_nulls()
            links = links.group_by("index", maintain_order=True).agg(visible)
            expressions.append(pl.lit(links["links"]))
        redacted = nest_rows(redacted.drop(column), rows.with_columns(expressions), column)
    return redacted.select(snapshots.columns)


def _iter_result_rows(snapshots: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield the name and the unnested rows of each column that quotes posts."""
    timed = snapshots.with_columns(timestamp=pl.col("time").dt.epoch("s"))
    for column, dtype in snapshots.schema.items():
        row_dtype = dtype.inner if isinstance(dtype, pl.List) else None
        if isinstance(row_dtype, pl.Struct) and row_dtype.to_schema().keys() & {"post", "root"}:
            yield column, unnest_rows(timed, column)


def _get_quotes(snapshots: pl.DataFrame) -> pl.DataFrame:
    """Return `snapshot_time` and `key` of each quote, and for a post its `SOURCE_SCHEMA`."""
    snapshot_time = to_datetime(pl.col("timestamp")).alias("snapshot_time")
    frames = [_NO_SOURCES]
    for _, rows in _iter_result_rows(snapshots):
        if "root" in rows:
            frames.append(rows.select(snapshot_time, "author", id="root", time="started"))
        for name in filter(rows.__contains__, _POST_FIELDS):
            fields = pl.col(name).struct.field("id", "time", "author")
            frames.append(rows.select(snapshot_time, fields))
        if "links" in rows:
            links = rows.select(snapshot_time, "links").explode("links", empty_as_null=False)
            frames.append(links.select("snapshot_time", key=_LINK_PREFIX + pl.col("links")))
    quotes = pl.concat(frames, how="diagonal")
    return quotes.with_columns(key=pl.coalesce("key", "id")).drop_nulls("key")


def find_quote_sources(store: Store, snapshots: pl.DataFrame) -> pl.DataFrame:
    """Return the posts from which each key in `snapshots` may have been taken."""
    quotes = _get_quotes(snapshots).select(_NO_SOURCES.columns).unique(maintain_order=True)
    posts, link_keys = quotes.drop_nulls("id"), quotes.filter(pl.col("id").is_null())["key"]
    parents = store.find_parents(posts["time"].unique()).unique("id", maintain_order=True)
    posts = posts.update(parents, on="id")
    if link_keys.is_empty():
        return posts
    first, last = snapshots["time"].dt.epoch("s").gather([0, -1])
    start = (first // HOUR - LINK_WINDOW_HOURS) * HOUR
    is_repost = pl.col("repost_of").is_not_null()
    link_sources = (
        store.ignore_later_notices()
        .scan_posts(start, last)
        .select(
            "time",
            key="links",
            id=pl.coalesce("repost_of", "id"),
            author=pl.when(is_repost).then("parent_author").otherwise("author"),
        )
        .explode("key", empty_as_null=False)
        .with_columns(key=_LINK_PREFIX + pl.col("key"))
        .filter(pl.col("key").is_in(link_keys.implode()))
        .collect()
        .filter(pl.struct("key", "id", _HOUR_NUMBER).is_first_distinct())
        .filter(pl.int_range(pl.len()).over("key", _HOUR_NUMBER) < MAX_LINK_SOURCES_PER_HOUR)
    )
    return pl.concat([posts, link_sources], how="diagonal")
