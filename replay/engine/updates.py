"""The items of the snapshot stream of a recording or a live source."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from replay.engine.alert_log import AlertLogEntry
from replay.engine.redaction import redact_alerts, redact_deleted_posts
from replay.engine.snapshot_blocks import SnapshotBlock
from replay.store.store import Store


@dataclass(frozen=True)
class LiveStatus:
    live_timestamp: int | None = None  # end of the last analyzed step; None while catching up
    history_end_timestamp: float = math.inf  # alerts up to this are not delivered as new
    idle_seconds: int = 0  # 0 below MIN_REPORTED_IDLE_SECONDS
    buffered_count: int = 0  # 0 once the store has a post
    late_count: int = 0
    future_count: int = 0
    error_message: str = ""


@dataclass(frozen=True)
class Update:
    store: Store | None  # None until there is a post
    block: SnapshotBlock | None = None  # the next snapshots, unredacted
    status: LiveStatus | None = None  # None unless the source is live
    only_after_deletion: bool = False  # as in `ReplayConfig`

    @cached_property
    def snapshots(self) -> pl.DataFrame:
        """The redacted snapshots of `block`, or a frame without columns."""
        if not (self.store and self.block):
            return pl.DataFrame()
        if not self.store.has_notices:
            return self.block.frame
        return redact_deleted_posts(
            self.store,
            self.block.frame,
            only_after_deletion=self.only_after_deletion,
            sources=self.block.quote_sources,
        )

    def get_alert_entries(self) -> list[AlertLogEntry]:
        """Return the entries of `block` with every notice applied. No page is decoded."""
        entries = self.block.get_alert_entries() if self.block else []
        if not (entries and self.store and self.store.has_notices):
            return entries
        alerts = redact_alerts(self.store, [entry.alert for entry in entries])
        return [replace(entry, alert=alert) for entry, alert in zip(entries, alerts, strict=True)]
