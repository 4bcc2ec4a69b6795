"""Streaming aggregators of snapshots, in bounded memory.

Each `add` takes the next frame of snapshots, with a `timestamp` column in Unix seconds. The result
does not depend on how the snapshots are divided into frames.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import msgspec
import numpy as np
import polars as pl

from analytics.api.alerts import CLEARED, Alert
from analytics.api.snapshot import ForecastAccuracy
from analytics.core.frames import append_rows, unnest_rows
from analytics.core.times import HOUR
from analytics.events.clustering import EVENT_RETENTION_SECONDS
from analytics.trends.accuracy import AccuracyTracker
from analytics.trends.classes import classify_change
from replay.engine.alert_log import extract_alert_entries
from replay.engine.timeline import TimelineDeduplicator, TimelineEntry, convert_timeline_rows

# Small enough for the report to be read during a shift hand-over.
MAX_TIMELINE_ENTRIES = 30
MAX_EVENTS = 8
MAX_CASCADES = 8
MAX_CLEARED_ALERTS = 30

_TIMESTAMP = pl.col("timestamp")
_FORECAST_TIMESTAMP = pl.col("made").dt.epoch("s")
_OCCURRENCE = "id", "first_seen"


class TimelineAggregator:
    """The timeline entries whose event reached the highest hourly count in the following hour."""

    def __init__(self) -> None:
        self._rows = pl.DataFrame()
        self._deduplicator = TimelineDeduplicator()
        self.entry_count = 0

    def add(self, snapshots: pl.DataFrame) -> None:
        new_rows = self._deduplicator.select_rows(snapshots).with_row_index(
            "index", self.entry_count
        )
        self.entry_count += new_rows.height
        rows = append_rows(self._rows, new_rows.with_columns(peak="count"))
        start = pl.col("time").dt.epoch("s")
        counts = unnest_rows(snapshots, "events").select("timestamp", event="id", later="count")
        peaks = (
            rows.select("index", "event", "time", "peak")
            .join(counts, on="event")
            .filter(_TIMESTAMP.is_between(start, start + HOUR))
            .group_by("index")
            .agg(pl.max_horizontal("peak", "later").max())
        )
        is_pending = start + HOUR > snapshots["timestamp"][-1]
        self._rows = rows.update(peaks, on="index").filter(is_pending | _is_top_entry()).rechunk()

    def get_entries(self) -> list[TimelineEntry]:
        return convert_timeline_rows(self._rows.filter(_is_top_entry()).sort("index"))


def _is_top_entry() -> pl.Expr:
    ranked = pl.col("index").sort_by("peak", "index", descending=True)
    return pl.col("index").is_in(ranked.head(MAX_TIMELINE_ENTRIES).implode())


class EventAggregator:
    """The top events by cumulative score, so that a lasting event outranks a brief spike.

    An event that is unranked for over `EVENT_RETENTION_SECONDS` starts a new occurrence. Each one
    is downsampled to a row per `sample_seconds`, plus its first, top-score and top-count rows.
    """

    def __init__(self, sample_seconds: int) -> None:
        self._sample_seconds = sample_seconds
        self._rows = pl.DataFrame()
        self.event_count = 0

    def add(self, snapshots: pl.DataFrame) -> None:
        new_rows = unnest_rows(snapshots, "events").with_columns(
            first_seen=pl.lit(None, pl.Int64),
            outcome=pl.lit(None, pl.Int64),
            weight=pl.col("score").ceil().cast(pl.Int64),  # an integer, so that sums are exact
        )
        follows_gap = (_TIMESTAMP.diff() > EVENT_RETENTION_SECONDS).fill_null(True)
        is_first = (pl.col("first_seen").is_null() & follows_gap).over("id")
        rows = append_rows(self._rows, new_rows).with_columns(is_first=is_first)
        self.event_count += int(rows["is_first"].sum())
        first_seen = pl.when("is_first").then(_TIMESTAMP).otherwise("first_seen").forward_fill()
        rows = self._downsample_rows(rows.with_columns(first_seen=first_seen.over("id")))

        cutoff = snapshots["timestamp"][-1] - EVENT_RETENTION_SECONDS
        is_top = pl.struct(_OCCURRENCE).is_in(_select_top_occurrences(rows).to_struct().implode())
        rows = rows.drop("is_first").filter((_TIMESTAMP.max().over(_OCCURRENCE) >= cutoff) | is_top)
        outcomes = unnest_rows(snapshots, "outcomes").select(
            "id", timestamp=_FORECAST_TIMESTAMP, outcome=pl.col("count").cast(pl.Int64)
        )
        self._rows = rows.update(outcomes, on=["id", "timestamp"]).rechunk()

    def get_top_histories(self) -> list[pl.DataFrame]:
        """Return each top event's `Event` rows, with `timestamp` and the forecast's `outcome`."""
        occurrences = _select_top_occurrences(self._rows).to_dicts()
        return [self._rows.filter(**occurrence) for occurrence in occurrences]

    def _downsample_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Drop rows, adding the `weight` of each to the next row that is retained."""
        index, weight = pl.int_range(pl.len()), pl.col("weight")
        is_retained = (
            (_TIMESTAMP // self._sample_seconds).is_last_distinct()
            | (index == 0)
            | (index == pl.col("score").arg_max())
            | (index == pl.col("count").arg_max())
        )
        return (
            rows.with_columns(weight.cum_sum().over(_OCCURRENCE))
            .filter(is_retained.over(_OCCURRENCE))
            .with_columns((weight - weight.shift(fill_value=0)).over(_OCCURRENCE))
        )


def _select_top_occurrences(rows: pl.DataFrame) -> pl.DataFrame:
    totals = rows.group_by(_OCCURRENCE).agg(pl.col("weight").sum())
    return totals.sort(-pl.col("weight"), *_OCCURRENCE[::-1]).select(_OCCURRENCE).head(MAX_EVENTS)


class CascadeAggregator:
    """`rows` has the latest `Cascade` row of each of the cascades with the highest `peak_rate`."""

    def __init__(self) -> None:
        self.rows = pl.DataFrame()

    def add(self, snapshots: pl.DataFrame) -> None:
        new_rows = unnest_rows(snapshots, "cascades")
        self.rows = (
            append_rows(self.rows, new_rows.with_columns(peak_rate=pl.col("rate").cast(pl.Int64)))
            .with_columns(pl.col("peak_rate").max().over("root"))
            .filter(pl.col("root").is_last_distinct())
            .sort(-pl.col("peak_rate"), "root")
            .head(MAX_CASCADES)
        )


@dataclass(frozen=True)
class Incident:
    alert: Alert  # in its raised state
    cleared_at: datetime | None = None


class AlertAggregator:
    """`incidents` has all open alerts and the latest cleared ones. `kind_counts` covers all."""

    def __init__(self) -> None:
        self.incidents: dict[str, Incident] = {}
        self.kind_counts: Counter[str] = Counter()

    def add(self, snapshots: pl.DataFrame) -> None:
        for alert in (entry.alert for entry in extract_alert_entries(snapshots)):
            incident = self.incidents.get(alert.id)
            if alert.state != CLEARED and not incident:
                self.incidents[alert.id] = Incident(alert)
                self.kind_counts[alert.kind] += 1
            elif alert.state == CLEARED and incident:
                self.incidents[alert.id] = Incident(incident.alert, alert.time)
        cleared_ids = [key for key, incident in self.incidents.items() if incident.cleared_at]
        for alert_id in cleared_ids[:-MAX_CLEARED_ALERTS]:
            del self.incidents[alert_id]


class AccuracyAggregator:
    """The accuracy of the forecasts made after the Unix time `start`."""

    accuracy: ForecastAccuracy

    def __init__(self, start: int) -> None:
        self._start = start
        self._tracker = AccuracyTracker()
        self.covered_count = 0  # outcomes inside their 80% prediction interval

    def add(self, snapshots: pl.DataFrame) -> None:
        outcomes = unnest_rows(snapshots, "outcomes").filter(_FORECAST_TIMESTAMP.gt(self._start))
        previous, actual = outcomes["before"].to_numpy(), outcomes["count"]
        forecast = outcomes["forecast"].struct
        accuracy = self._tracker.add_outcomes(
            classify_change(previous, forecast["count"].to_numpy()),
            classify_change(previous, actual.to_numpy()),
            np.array([len(actual)]),
        )
        self.accuracy = msgspec.convert(accuracy.item(), ForecastAccuracy)
        self.covered_count += int(actual.is_between(forecast["low"], forecast["high"]).sum())
