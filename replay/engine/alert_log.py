"""The chronological log of raised and cleared alerts, and their text formats."""

import json
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

import msgspec
import polars as pl

from analytics.api.alerts import CLEARED, Alert, format_counts
from analytics.core.frames import unnest_rows
from replay.engine.redaction import redact_alert
from replay.formats.post_urls import get_post_url


@dataclass(frozen=True)
class AlertLogEntry:
    timestamp: int  # of the first snapshot with the alert in this state
    alert: Alert


def extract_alert_entries(snapshots: pl.DataFrame) -> list[AlertLogEntry]:
    """Return an entry for each alert and state, including alerts raised before `snapshots`."""
    rows = unnest_rows(snapshots.select("alerts", timestamp=pl.col("time").dt.epoch("s")), "alerts")
    rows = rows.unique(["id", "state"], keep="first", maintain_order=True)
    alerts = msgspec.convert(rows.to_dicts(), list[Alert])
    return list(map(AlertLogEntry, rows["timestamp"], alerts, strict=True))


class AlertLog:
    """Safe for one writer thread and any number of readers."""

    def __init__(self) -> None:
        self.entries: list[AlertLogEntry] = []
        self._unredacted_entries: list[AlertLogEntry] = []
        self._hidden_keys: frozenset[str] = frozenset()
        self._open_ids: set[str] = set()

    def add_entries(self, entries: Iterable[AlertLogEntry]) -> list[AlertLogEntry]:
        """Append and return `entries`, except those that raise an alert that is already open."""
        added = []
        for entry in entries:
            if entry.alert.state == CLEARED or entry.alert.id not in self._open_ids:
                self._open_ids ^= {entry.alert.id}
                added.append(entry)
        self._unredacted_entries += added
        added = [replace(e, alert=redact_alert(e.alert, self._hidden_keys)) for e in added]
        self.entries += added
        return added

    def redact_entries(self, hidden_keys: frozenset[str]) -> None:
        """Hide the posts of `hidden_keys`, and show again those that it no longer has."""
        self.entries = [
            replace(entry, alert=redact_alert(entry.alert, hidden_keys))
            for entry in self._unredacted_entries
        ]
        self._hidden_keys = hidden_keys

    def count_entries_until(self, timestamp: float) -> int:
        return bisect_right(self.entries, timestamp, key=lambda entry: entry.timestamp)


def format_alert_json(alert: Alert, zone: str) -> str:
    """Return one line of ASCII, which cannot contain terminal escape sequences."""
    time = alert.time.astimezone(ZoneInfo(zone)).isoformat()
    record = msgspec.to_builtins(alert) | {"time": time}
    if alert.post:
        record["post"]["url"] = get_post_url(alert.post)
    return json.dumps(record)


def format_alert_counts(alert: Alert) -> str:
    return format_counts(alert.observed, alert.expected, alert.window)
