"""Raises alerts for high-scoring events and viral cascades, and lists all open alerts."""

from bisect import bisect_left

import msgspec
import numpy as np
import polars as pl

from analytics.alerts.event_rules import EventRuleMatcher
from analytics.alerts.threshold_rule import MAX_THRESHOLD_FACTOR, ThresholdRule
from analytics.api.alerts import RAISED, Alert, alerts_to_frame
from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.core.arrays import expand_ranges
from analytics.core.frames import nest_rows, unnest_rows
from analytics.core.times import HOUR
from analytics.events.burst_scores import BURST_SCORERS

EVENT_SCORE_FACTOR = 3  # times `enter_threshold`
EVENT_ALERTS_PER_DAY = 2  # first alerts; above this rate the threshold rises
FAST_RISE_SECONDS, SLOW_RISE_FACTOR = HOUR, 3
REVISION_FACTOR = 1.5  # a development of an alerted event needs less evidence than a new event
MIN_ALERT_INCIDENT = 0.72  # probability
MIN_CONFIRMING_ACCOUNTS = 10
# A viral cascade has both this many posts an hour and this fraction of the stream.
MIN_VIRAL_POSTS, MIN_VIRAL_FRACTION = 100, 0.1
CASCADE_CLEAR_RATIO = 0.25  # of that threshold
MAX_SUBJECT_LENGTH = 80


class AlertAnalyzer:
    """Reads `events`, `cascades` and `rhythm`, and completes the volume analyzer's `alerts`."""

    def __init__(self, settings: AnalysisSettings) -> None:
        self._sensitivity = settings.sensitivity
        self._event_threshold = EVENT_SCORE_FACTOR * BURST_SCORERS[settings.ranking].enter_threshold
        self._event_rule = ThresholdRule("event", EVENT_ALERTS_PER_DAY * settings.sensitivity)
        self._cascade_rule = ThresholdRule("cascade")
        self._rule_matcher = EventRuleMatcher(settings.event_rules)
        self._open_alerts: dict[str, Alert] = {}  # by id

    def process_batch(self, batch: Batch, snapshots: pl.DataFrame) -> pl.DataFrame:
        events = self._rate_events(unnest_rows(snapshots, "events"))
        volumes = snapshots.select("timestamp", volume=pl.col("rhythm").struct.field("observed"))
        viral_rate = (MIN_VIRAL_FRACTION * pl.col("volume")).clip(MIN_VIRAL_POSTS)
        subject = pl.concat_str("@" + pl.col("author"), "text", separator=" ", ignore_nulls=True)
        cascades = (
            unnest_rows(snapshots, "cascades")
            .join(volumes, on="timestamp", maintain_order="left")
            .with_columns(threshold_ratio=pl.col("rate") / viral_rate * self._sensitivity)
            .filter(pl.col("threshold_ratio") >= CASCADE_CLEAR_RATIO)
            .select(
                "timestamp",
                key="root",
                threshold_ratio="threshold_ratio",
                revision=None,
                revision_ratio=0,
                subject=pl.coalesce(subject.str.head(MAX_SUBJECT_LENGTH).replace("", None), "root"),
                post=pl.struct(
                    id="root", time="started", author="author", text=pl.col("text").fill_null("")
                ),
                observed="rate",
                expected=None,
                severity=pl.lit("info"),
                cause=None,
            )
        )
        timestamps = snapshots["timestamp"].to_list()
        transitions = [
            *msgspec.convert(unnest_rows(snapshots, "alerts").to_dicts(), list[Alert]),
            *self._event_rule.iter_transitions(events, timestamps),
            *self._cascade_rule.iter_transitions(cascades, timestamps),
        ]
        transitions = self._rule_matcher.annotate_alerts(transitions, snapshots)
        rows = self._expand_transitions(transitions, timestamps)
        return nest_rows(snapshots.drop("alerts"), rows, "alerts")

    def _rate_events(self, events: pl.DataFrame) -> pl.DataFrame:
        """Return the rows for `ThresholdRule`. An incident alerts at once, whatever the budget."""
        scale = self._sensitivity / self._event_threshold
        # An event of the stream's first minutes may be no more than the stream's subject.
        score = pl.when("cold_start").then("novelty").otherwise("score")
        # News rises within minutes. A holiday rises over hours, and needs a higher score.
        age = pl.col("timestamp") - pl.col("started").dt.epoch("s")
        score = score / pl.when(age > FAST_RISE_SECONDS).then(SLOW_RISE_FACTOR).otherwise(1)
        is_major = pl.col("updated").is_not_null() | pl.col("cold_start")
        is_incident = is_major & (pl.col("incident") >= MIN_ALERT_INCIDENT)
        is_confirmed = pl.col("voices") >= MIN_CONFIRMING_ACCOUNTS
        return events.select(
            "timestamp",
            key=pl.col("id").cast(pl.String),
            threshold_ratio=pl.max_horizontal(score * scale, is_incident * MAX_THRESHOLD_FACTOR),
            revision=pl.col("updated").dt.epoch("s"),
            revision_ratio=pl.col("novelty") * scale * REVISION_FACTOR,
            subject="headline",
            post="post",
            observed="count",
            expected=pl.col("usual").round(1),
            severity=pl.when(is_incident & is_confirmed)
            .then(pl.lit("critical"))
            .otherwise(pl.lit("warning")),
            cause=pl.when(is_incident).then(
                pl.format("An incident is reported by {} accounts in their own words", "voices")
            ),
        )

    def _expand_transitions(self, transitions: list[Alert], timestamps: list[int]) -> pl.DataFrame:
        """Return a row for each alert and each snapshot at which it is raised, open or cleared."""
        spans = []  # (alert, start, stop), as indices into `timestamps`
        open_from = dict.fromkeys(self._open_alerts, 0)
        for alert in transitions:
            index = bisect_left(timestamps, alert.time.timestamp())
            if alert.state == RAISED:
                self._open_alerts[alert.id], open_from[alert.id] = alert, index + 1
            else:
                spans.append((self._open_alerts.pop(alert.id), open_from[alert.id], index))
            spans.append((alert, index, index + 1))
        spans += [(a, open_from[a.id], len(timestamps)) for a in self._open_alerts.values()]
        starts, stops = np.array([span[1:] for span in spans], dtype=np.int64).reshape(-1, 2).T
        span_indices, snapshot_indices = expand_ranges(starts, stops)
        rows = alerts_to_frame(alert for alert, _, _ in spans)[span_indices]
        row_timestamps = pl.Series(timestamps, dtype=pl.Int64)[snapshot_indices]
        return rows.with_columns(timestamp=row_timestamps).sort("timestamp", "time", "state", "id")
