"""The snapshots analyzed so far, stored on disk in compressed pages and indexed by timestamp."""

import math
import os
import tempfile
import weakref
from array import array
from bisect import bisect_right
from functools import lru_cache

import msgspec
import polars as pl

from analytics.api.snapshot import Snapshot
from replay.engine.alert_log import AlertLog
from replay.engine.redaction import redact_snapshots, redact_timeline_entry
from replay.engine.snapshot_blocks import EventFirstSeen, SnapshotPage, decompress_frame
from replay.engine.timeline import TimelineDeduplicator, TimelineEntry

MAX_CACHED_PAGES = 12  # of up to 4 MB; a few for each viewer


class SnapshotLog:
    """Safe for one writer thread and any number of readers.

    Pages go to an unlinked temporary file, which no other user can read and no crash leaves
    behind. Memory holds two integers for each snapshot.
    """

    def __init__(self) -> None:
        self.is_complete = False
        self.live_timestamp: int | None = None  # end of a live source's last step, idle or not
        self.hidden_keys: frozenset[str] = frozenset()  # redacted when a page is read
        self.alert_log = AlertLog()
        self.first_seen_events: list[EventFirstSeen] = []
        self._timeline: list[TimelineEntry] = []
        self._deduplicator = TimelineDeduplicator()
        self._seen_event_ids: set[int] = set()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        # Viewers may still read a snapshot log that was replaced, so the last reference closes it.
        weakref.finalize(self, self._file.close)
        self._page_offsets = array("q", [0])
        self._page_first_indices = array("q")
        self._post_counts = array("q")
        self._timestamps = array("q")
        self._get_page = lru_cache(MAX_CACHED_PAGES)(self._read_page)

    def append_page(self, page: SnapshotPage) -> None:
        self._file.write(page.compressed_snapshots)
        self._file.flush()
        self._page_offsets.append(self._file.tell())
        self._page_first_indices.append(len(self._timestamps))
        self.alert_log.add_entries(page.alerts)
        self.first_seen_events += [
            event for event in page.first_seen_events if event.event_id not in self._seen_event_ids
        ]
        self._seen_event_ids.update(event.event_id for event in page.first_seen_events)
        self._timeline += [
            entry
            for entry in page.timeline
            if self._deduplicator.add_headline(entry.time, entry.headline)
        ]
        self._post_counts.extend(page.post_counts)
        self._timestamps.extend(page.timestamps)  # last, because readers search it first

    def set_hidden_keys(self, hidden_keys: frozenset[str]) -> None:
        self.alert_log.redact_entries(hidden_keys)
        self.hidden_keys = hidden_keys

    def close(self) -> None:
        self._file.close()

    @property
    def first_timestamp(self) -> int | None:
        return self._timestamps[0] if self._timestamps else None

    @property
    def last_timestamp(self) -> int | None:
        return self._timestamps[-1] if self._timestamps else None

    def find_latest_timestamp(self, timestamp: float) -> int | None:
        """Return the timestamp of the last snapshot at or before `timestamp`."""
        count = bisect_right(self._timestamps, timestamp)
        return self._timestamps[count - 1] if count else None

    def find_next_timestamp(self, timestamp: float) -> int | None:
        """Return the timestamp of the first snapshot after `timestamp`."""
        count = bisect_right(self._timestamps, timestamp)
        return self._timestamps[count] if count < len(self._timestamps) else None

    def get_snapshot(self, timestamp: float) -> Snapshot | None:
        """Return the last snapshot at or before `timestamp`."""
        index = bisect_right(self._timestamps, timestamp) - 1
        if index < 0:
            return None
        page_index = bisect_right(self._page_first_indices, index) - 1
        page = self._get_page(page_index, self.hidden_keys)
        row = page.row(index - self._page_first_indices[page_index], named=True)
        return msgspec.convert(row, Snapshot)

    def get_timeline(
        self, timestamp: int, event_id: int | None = None, after: float = -math.inf
    ) -> list[TimelineEntry]:
        """Return the entries in (`after`, `timestamp`], of one event or of all, newest first."""
        start, stop = (
            bisect_right(self._timeline, bound, key=lambda entry: entry.time.timestamp())
            for bound in (after, timestamp)
        )
        return [
            redact_timeline_entry(entry, self.hidden_keys)
            for entry in reversed(self._timeline[start:stop])
            if event_id in (None, entry.event_id)
        ]

    def count_posts_between(self, start: float, end: float) -> int:
        """Count the posts in the steps that end after `start` and no later than `end`.

        The first step is excluded, because its cumulative count includes the warm-up.
        """
        if not self._timestamps:
            return 0
        first_index, last_index = (
            max(bisect_right(self._timestamps, bound) - 1, 0) for bound in (start, end)
        )
        return self._post_counts[last_index] - self._post_counts[first_index]

    def _read_page(self, page_index: int, hidden_keys: frozenset[str]) -> pl.DataFrame:
        """`hidden_keys` is in the cache key, so that a new notice invalidates the page."""
        start, end = self._page_offsets[page_index : page_index + 2]
        compressed = os.pread(self._file.fileno(), end - start, start)
        return redact_snapshots(decompress_frame(compressed), hidden_keys)
