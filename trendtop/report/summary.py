"""Replays a period and aggregates its snapshots into the data of the report."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import polars as pl

from analytics.api.snapshot import Cascade, Event, Forecast, ForecastAccuracy, Snapshot, VolumeStats
from analytics.cascades.claims import group_claims
from analytics.core.times import HOUR
from replay.engine.config import ReplayConfig
from replay.engine.timeline import TimelineEntry
from replay.engine.updates import Update
from replay.lookups.cascades import match_events_to_cascades
from replay.lookups.events import DuplicateGroup, group_event_posts
from replay.playback.cursor_snapshot import CursorSnapshot
from replay.playback.warm_up import iter_blocks_after_warm_up
from replay.store.store import Store
from trendtop.report.aggregators import (
    AccuracyAggregator,
    AlertAggregator,
    CascadeAggregator,
    EventAggregator,
    Incident,
    TimelineAggregator,
)
from trendtop.report.volume_histogram import VolumeAggregator, VolumeHistogram

MAX_EVENT_SAMPLES = 2000  # for an event that lasts the whole period
MAX_POSTS_PER_EVENT = 3


@dataclass(frozen=True)
class EventSample:
    timestamp: int
    count: int  # posts in the hour before `timestamp`
    forecast: Forecast  # of the next hour's count
    outcome: int | None  # the next hour's actual count; None if that hour ends after the period


@dataclass(frozen=True)
class EventSection:
    event: Event  # at `timestamp`
    timestamp: int  # of its highest score
    samples: list[EventSample]
    peak: EventSample
    posts: list[DuplicateGroup]  # from the hour before `peak`
    ongoing: Event | None  # at the end of the period, if it is still ranked


@dataclass(frozen=True)
class CascadeSection:
    cascade: Cascade  # at `timestamp`, when it was last ranked
    timestamp: int
    peak_rate: int  # posts per hour


@dataclass(frozen=True)
class ClaimSection:
    members: list[CascadeSection]  # whose roots say nearly the same thing, earliest first
    event_index: int | None  # in `event_sections`, of the event that the earliest root supports


@dataclass(frozen=True)
class PeriodSummary:
    """The field names are variables of the templates."""

    start: int  # Unix seconds
    end: int
    final: CursorSnapshot  # the state at `end`
    timeline: list[TimelineEntry]
    timeline_entry_count: int  # including the entries that are not in `timeline`
    event_sections: list[EventSection]  # highest cumulative score first
    event_count: int  # including the events without a section
    claim_sections: list[ClaimSection]  # highest peak rate first
    histograms: list[VolumeHistogram]  # the whole stream, then each watch term
    peak_volumes: list[tuple[int, VolumeStats]]  # each series at the timestamp of its maximum
    incidents: list[Incident]  # latest first
    alert_counts: Counter[str]  # by kind, including the alerts that are not in `incidents`
    accuracy: ForecastAccuracy
    covered_count: int  # outcomes inside their 80% prediction interval


def summarize_period(
    store: Store, config: ReplayConfig, on_progress: Callable[[float], None]
) -> PeriodSummary:
    start, end = _clamp_period(store, config)
    events = EventAggregator(sample_seconds=-(-(end - start) // MAX_EVENT_SAMPLES))
    cascades, alerts, forecasts = CascadeAggregator(), AlertAggregator(), AccuracyAggregator(start)
    volumes = VolumeAggregator(start, end, config.settings.zone)
    timeline = TimelineAggregator()
    warm_up_seconds = max(start - config.get_warm_up_start(store), 0)
    total_seconds = warm_up_seconds + end - start

    def on_warm_up(fraction: float) -> None:
        on_progress(fraction * warm_up_seconds / total_seconds)

    # The time range includes the steps after the last post, where a gap raises its alert.
    for block in iter_blocks_after_warm_up(store, config, on_warm_up, (start, end)):
        snapshots = Update(store, block).snapshots
        snapshots = snapshots.with_columns(timestamp=pl.col("time").dt.epoch("s"))
        for aggregator in (timeline, events, cascades, alerts, forecasts, volumes):
            aggregator.add(snapshots)
        last_row = snapshots.row(-1, named=True)
        on_progress(1 - (end - last_row["timestamp"]) / total_seconds)

    timestamp = max(last_row["timestamp"], end - end % config.settings.step)
    final = CursorSnapshot(
        timestamp,
        msgspec.convert(last_row, Snapshot),
        timestamp - last_row["timestamp"],
        store.count_posts(timestamp - HOUR, min(timestamp, end)),
    )
    posts = store.ignore_later_notices().scan_posts(start, end)
    series = [posts, *(posts.filter(rule.build_predicate()) for rule in config.settings.rules)]
    histories = events.get_top_histories()
    event_sections = [_build_event_section(rows, store, timestamp, end) for rows in histories]
    return PeriodSummary(
        start,
        end,
        final,
        timeline.get_entries(),
        timeline.entry_count,
        event_sections,
        events.event_count,
        _build_claim_sections(cascades.rows, event_sections),
        [volumes.build_histogram(index, matches) for index, matches in enumerate(series)],
        [(row["timestamp"], msgspec.convert(row, VolumeStats)) for row in volumes.peaks.to_dicts()],
        list(reversed(alerts.incidents.values())),
        alerts.kind_counts,
        forecasts.accuracy,
        forecasts.covered_count,
    )


def _clamp_period(store: Store, config: ReplayConfig) -> tuple[int, int]:
    """Return the requested start and end, limited to the steps that the recording covers."""
    step = config.settings.step
    start = int(store.summary.first.timestamp()) // step * step
    end = (int(store.summary.last.timestamp()) // step + 1) * step
    return (
        start if config.start_timestamp is None else max(start, config.start_timestamp),
        end if config.end_timestamp is None else min(end, config.end_timestamp),
    )


def _build_claim_sections(rows: pl.DataFrame, events: list[EventSection]) -> list[ClaimSection]:
    sections = [
        CascadeSection(msgspec.convert(row, Cascade), row["timestamp"], row["peak_rate"])
        for row in rows.to_dicts()
    ]
    cascades = [section.cascade for section in sections]
    pairs = match_events_to_cascades([section.event for section in events], cascades)

    def find_event_index(section: CascadeSection) -> int | None:
        for index, other in enumerate(events):
            start, end = other.samples[0].timestamp, other.samples[-1].timestamp
            overlaps = section.cascade.opened.timestamp() <= end and start <= section.timestamp
            if overlaps and (other.event, section.cascade) in pairs:
                return index
        return None

    groups = ([sections[index] for index in group] for group in group_claims(cascades))
    return [ClaimSection(members, find_event_index(members[0])) for members in groups]


def _build_event_section(
    history: pl.DataFrame, store: Store, final_timestamp: int, end: int
) -> EventSection:
    rows = history.to_dicts()
    samples, events = msgspec.convert(rows, list[EventSample]), msgspec.convert(rows, list[Event])
    peak, peak_event = max(zip(samples, events, strict=True), key=lambda pair: pair[0].count)
    top, top_event = max(zip(samples, events, strict=True), key=lambda pair: pair[1].score)
    return EventSection(
        top_event,
        top.timestamp,
        samples,
        peak,
        group_event_posts(store, peak_event, min(peak.timestamp, end))[:MAX_POSTS_PER_EVENT],
        events[-1] if samples[-1].timestamp == final_timestamp else None,
    )
