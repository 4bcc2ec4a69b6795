"""Consecutive snapshots, as a frame or as the compressed pages of the cache and the monitor."""

from collections.abc import Iterator, Sequence
from compression import zstd
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import msgspec
import polars as pl

from analytics.core.frames import unnest_rows
from replay.engine.alert_log import AlertLogEntry, extract_alert_entries
from replay.engine.redaction import find_quote_sources
from replay.engine.timeline import TimelineEntry, extract_timeline_entries
from replay.store.store import Store

# Decompressing a page must take a fraction of a redraw. Smaller pages are slower to write.
SNAPSHOTS_PER_PAGE = 256

_TIMESTAMP = pl.col("time").dt.epoch("s")


@dataclass(frozen=True)
class EventFirstSeen:
    timestamp: int
    event_id: int
    terms_text: str  # at `timestamp`


@dataclass(frozen=True)
class SnapshotPage:
    """The first page of a frame has the alerts, events and timeline of the whole frame."""

    timestamps: list[int]
    post_counts: list[int]
    compressed_snapshots: bytes
    alerts: Sequence[AlertLogEntry] = ()
    first_seen_events: Sequence[EventFirstSeen] = ()
    timeline: Sequence[TimelineEntry] = ()


class SnapshotBlock:
    """Unredacted snapshots from the posts of `store`. Each form is computed on first use."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @classmethod
    def from_frame(cls, store: Store, snapshots: pl.DataFrame) -> Self:
        """`snapshots` must not be empty."""
        block = cls(store)
        block.frame = snapshots
        return block

    @classmethod
    def from_records(cls, store: Store, records: Sequence[bytes]) -> Self:
        """Concatenate the blocks that `encode_record` encoded."""
        block, record_type = cls(store), tuple[list[SnapshotPage], bytes]
        parts = [msgspec.msgpack.decode(record, type=record_type) for record in records]
        block.pages = [page for pages, _ in parts for page in pages]
        if all(sources for _, sources in parts):
            block.quote_sources = pl.concat(decompress_frame(sources) for _, sources in parts)
        return block

    @staticmethod
    def concatenate_blocks(blocks: Sequence[SnapshotBlock]) -> SnapshotBlock:
        """The store of the last block must have the posts of all."""
        if len(blocks) == 1:
            return blocks[0]
        frame = pl.concat([block.frame for block in blocks], rechunk=True)
        merged = SnapshotBlock.from_frame(blocks[-1]._store, frame)
        if all("quote_sources" in vars(block) for block in blocks):
            sources = pl.concat(block.quote_sources for block in blocks)
            merged.quote_sources = sources.unique(maintain_order=True)
        return merged

    @cached_property
    def frame(self) -> pl.DataFrame:
        frames = (decompress_frame(page.compressed_snapshots) for page in self.pages)
        return pl.concat(frames, rechunk=True)

    @cached_property
    def pages(self) -> list[SnapshotPage]:
        return list(paginate_snapshots(self.frame))

    @cached_property
    def quote_sources(self) -> pl.DataFrame:
        return find_quote_sources(self._store, self.frame)

    def get_alert_entries(self) -> list[AlertLogEntry]:
        if "pages" not in vars(self):
            return extract_alert_entries(self.frame)
        return [entry for page in self.pages for entry in page.alerts]

    def get_time_range(self) -> tuple[int, int]:
        """Return the timestamps of the first and the last snapshot."""
        if "pages" in vars(self):
            return self.pages[0].timestamps[0], self.pages[-1].timestamps[-1]
        first, last = self.frame["time"].dt.epoch("s").gather([0, -1])
        return first, last

    def select_range(self, start: int, end: int) -> SnapshotBlock | None:
        """Return the snapshots with `start < timestamp <= end`, or None if there are none."""
        first, last = self.get_time_range()
        if start < first and last <= end:
            return self
        if last <= start or end < first:
            return None
        selected = self.frame.filter(_TIMESTAMP.is_between(start, end, closed="right"))
        return self.from_frame(self._store, selected) if selected.height else None

    def resolve_quote_sources(self) -> pl.DataFrame | None:
        """Return `quote_sources` if they are already computed or the store has notices."""
        is_needed = "quote_sources" in vars(self) or self._store.has_notices
        return self.quote_sources if is_needed else None

    def encode_record(self) -> bytes:
        """With the quote sources, a reader can apply deletion notices without decoding a page."""
        rows = self.resolve_quote_sources()
        sources = b"" if rows is None else compress_frame(rows)
        return msgspec.msgpack.encode((self.pages, sources))


def paginate_snapshots(snapshots: pl.DataFrame) -> Iterator[SnapshotPage]:
    for index, rows in enumerate(snapshots.iter_slices(SNAPSHOTS_PER_PAGE)):
        timestamps = rows["time"].dt.epoch("s").to_list()
        page = SnapshotPage(timestamps, rows["posts"].to_list(), compress_frame(rows))
        if index == 0:
            page = replace(
                page,
                alerts=extract_alert_entries(snapshots),
                first_seen_events=_find_first_seen_events(snapshots),
                timeline=extract_timeline_entries(snapshots),
            )
        yield page


def compress_frame(rows: pl.DataFrame) -> bytes:
    # The IPC stream reader does not wait for the polars threads, which lookups occupy.
    # Newer compatibility levels would serialize the string buffers that `rows` is a slice of.
    stream = rows.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
    return zstd.compress(stream.getbuffer(), 1)


def decompress_frame(compressed: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(zstd.decompress(compressed))


def _find_first_seen_events(snapshots: pl.DataFrame) -> list[EventFirstSeen]:
    events = unnest_rows(snapshots.select("events", timestamp=_TIMESTAMP), "events")
    events = events.select("timestamp", "id", "words")
    rows = events.unique("id", keep="first", maintain_order=True).rows()
    return [EventFirstSeen(timestamp, id, " ".join(words)) for timestamp, id, words in rows]
