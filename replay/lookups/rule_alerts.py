"""Alerts of the rules that a viewer adds while the engine is running."""

from bisect import insort
from collections import deque
from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace

import polars as pl

from analytics.api.alerts import RAISED, Alert
from analytics.api.analyzer import AnalysisSettings
from analytics.core.times import to_datetime
from analytics.query.rules import Rule
from replay.engine.alert_log import AlertLogEntry, extract_alert_entries
from replay.engine.config import WARM_UP_SECONDS, ReplayConfig
from replay.engine.redaction import redact_alerts, redact_deleted_posts
from replay.store.store import Store
lazy from analytics.volume.analyzer import VolumeAnalyzer
lazy from replay.engine.batching import read_rule_batch


class RuleAlertTracker:
    """`advance_to` runs on one background thread, and the other methods on the viewer's thread."""

    def __init__(self, config: ReplayConfig) -> None:
        self._config = config
        self._detectors: dict[Rule, _RuleDetector] = {}
        self.entries: list[AlertLogEntry] = []  # by timestamp
        self._redacted_alerts: dict[tuple[str, str], Alert] = {}  # by id and state

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(self._detectors)

    def synchronize(self, rules: Collection[Rule], timestamp: int) -> list[AlertLogEntry]:
        """Track those of `rules` that the engine lacks, and return the entries since the last call.

        A new rule alerts from `timestamp` on, and the open alerts of a removed rule are cleared.
        """
        entries = []
        for rule, detector in self._detectors.items():
            if rule not in rules:
                entries += detector.clear_open_alerts(timestamp)
            else:
                entries += detector.take_entries()
        settings = self._config.settings
        self._detectors = {
            rule: self._detectors.get(rule) or _RuleDetector(settings, rule, timestamp)
            for rule in rules
            if rule not in settings.rules
        }
        for entry in entries:
            insort(self.entries, entry, key=lambda entry: entry.timestamp)
        self.entries = [
            replace(e, alert=self._redacted_alerts.get((e.alert.id, e.alert.state), e.alert))
            for e in self.entries
        ]
        return entries

    def advance_to(self, store: Store, timestamp: int) -> None:
        for detector in self._detectors.values():
            detector.advance_to(store, timestamp)
        if self.entries and store.has_notices:  # a live notice can arrive after the alert
            alerts = redact_alerts(store, [entry.alert for entry in self.entries])
            self._redacted_alerts = {(alert.id, alert.state): alert for alert in alerts}

    def get_open_alerts(self, timestamp: int) -> tuple[Alert, ...]:
        latest = {e.alert.id: e.alert for e in self.entries if e.timestamp <= timestamp}
        return tuple(alert for alert in latest.values() if alert.state == RAISED)


class _RuleDetector:
    """The engine's volume analyzer for one rule, warmed up on the posts before it was added."""

    def __init__(self, settings: AnalysisSettings, rule: Rule, start_timestamp: int) -> None:
        self._rule, self._step, self._start_timestamp = rule, settings.step, start_timestamp
        self._analyzer = VolumeAnalyzer(replace(settings, rules=(rule,), activities=()))
        self._watermark = (start_timestamp - WARM_UP_SECONDS) // self._step * self._step
        self._seen_transitions: set[tuple[str, str]] = set()  # (id, state)
        self._pending: deque[AlertLogEntry] = deque()  # from the background thread
        self._open_alerts: dict[str, Alert] = {}  # by id, as of the entries that were taken

    def advance_to(self, store: Store, timestamp: int) -> None:
        # Posts can still arrive from the step of a live store's last post on, so a copy reads them.
        end = min(timestamp, int(store.summary.last.timestamp()) // self._step * self._step)
        stops = {part.first_timestamp // self._step * self._step for part in store.partitions}
        entries = []
        for stop in sorted(stop for stop in {*stops, end} if self._watermark < stop <= end):
            entries += self._detect_alerts(self._analyzer, store, stop)
            self._watermark = stop
        if timestamp > self._watermark:
            entries += self._detect_alerts(deepcopy(self._analyzer), store, timestamp)
        start = self._start_timestamp
        past_ids = {e.alert.id for e in entries if e.alert.state != RAISED and e.timestamp <= start}
        for entry in entries:
            if (transition := (entry.alert.id, entry.alert.state)) not in self._seen_transitions:
                self._seen_transitions.add(transition)
                if entry.alert.id not in past_ids:
                    self._pending.append(replace(entry, timestamp=max(entry.timestamp, start)))

    def take_entries(self) -> list[AlertLogEntry]:
        entries = [self._pending.popleft() for _ in range(len(self._pending))]
        for entry in entries:
            if entry.alert.state == RAISED:
                self._open_alerts[entry.alert.id] = entry.alert
            else:
                self._open_alerts.pop(entry.alert.id, None)
        return entries

    def clear_open_alerts(self, timestamp: int) -> list[AlertLogEntry]:
        timestamp = max(timestamp, self._watermark + self._step)  # the cursor may be rewound
        cleared = (
            a.to_cleared(timestamp, None, None, a.window) for a in self._open_alerts.values()
        )
        return [AlertLogEntry(timestamp, alert) for alert in cleared]

    def _detect_alerts(
        self, analyzer: VolumeAnalyzer, store: Store, end: int
    ) -> list[AlertLogEntry]:
        batch = read_rule_batch(store, [self._rule], self._watermark, end)
        snapshots = analyzer.process_batch(batch, pl.DataFrame(schema={"timestamp": pl.Int64}))
        snapshots = snapshots.with_columns(time=to_datetime(pl.col("timestamp")))
        snapshots = redact_deleted_posts(store, snapshots, only_after_deletion=False)
        return [entry for entry in extract_alert_entries(snapshots) if entry.alert.rule]
