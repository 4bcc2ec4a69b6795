"""Turns rows with a threshold ratio into raised and cleared alerts, within an alert budget."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

import polars as pl

from analytics.api.alerts import Alert, create_alert
from analytics.api.post import Post
from analytics.core.times import DAY, HOUR
from analytics.query.rules import SEVERITIES

CLEAR_DELAY_SECONDS = HOUR  # prevents flapping
BUDGET_DAYS = 3
# Each alert over the budget raises the threshold by this factor. The cap lets a very strong row
# alert however busy the past days were.
THRESHOLD_GROWTH, MAX_THRESHOLD_FACTOR = 1.2, 4


@dataclass
class _OpenAlert:
    alert: Alert
    last_seen: int
    revision: int | None

    def is_duplicate(self, alert: Alert) -> bool:
        """Whether `alert` adds nothing, as when two events of one story have the same headline."""
        is_open = alert.time.timestamp() < self.last_seen + CLEAR_DELAY_SECONDS
        is_escalation = SEVERITIES.index(alert.severity) > SEVERITIES.index(self.alert.severity)
        is_repeat = is_open and alert.subject == self.alert.subject and not is_escalation
        return is_repeat or alert.id == self.alert.id


@dataclass
class ThresholdRule:
    """Raises when a `threshold_ratio` reaches 1, and clears once its `key` has no more rows.

    A row with a new `revision` whose `revision_ratio` reaches 1 replaces its key's open alert. So
    does a row of a higher `severity` whose `threshold_ratio` reaches 1. The budget delays neither.
    """

    kind: str
    alerts_per_day: float = inf
    _open_alerts: dict[str, _OpenAlert] = field(default_factory=dict)
    _raise_times: list[int] = field(default_factory=list)  # within `BUDGET_DAYS`

    def iter_transitions(self, rows: pl.DataFrame, timestamps: list[int]) -> Iterator[Alert]:
        """Process one batch. `rows` are in order, and `timestamps` are those of its snapshots."""
        keys = [*self._open_alerts, *rows.filter(pl.col("threshold_ratio") >= 1)["key"].unique()]
        rows = rows.filter(pl.col("key").is_in(pl.Series(keys, dtype=pl.String).implode()))
        posts, severities, causes = rows["post"], rows["severity"].to_list(), rows["cause"]
        for index, values in enumerate(rows.drop("post", "severity", "cause").iter_rows()):
            timestamp, key, ratio, revision, revision_ratio, subject, observed, expected = values
            severity, is_escalation = severities[index], False
            if key in self._open_alerts:
                yield from self._clear_if_expired(key, timestamps, timestamp - 1)
            if previous := self._open_alerts.get(key):
                previous.last_seen = timestamp
                previous_severity = previous.alert.severity
                severity = max(previous_severity, severity, key=SEVERITIES.index)
                is_escalation = ratio >= 1 and severity != previous_severity
                is_revised = revision != previous.revision and subject != previous.alert.subject
                ratio = revision_ratio if is_revised else 0
            threshold = 1 if previous else self._get_threshold_factor(timestamp)
            if is_escalation or ratio >= threshold:
                # Unlike `key`, a post's id does not depend on where the analysis started.
                post = Post(**posts[index])
                counts = observed, expected, HOUR
                alert = create_alert(
                    timestamp,
                    self.kind,
                    subject,
                    *counts,
                    post.id,
                    post,
                    severity=severity,
                    cause=causes[index],
                )
                if any(state.is_duplicate(alert) for state in self._open_alerts.values()):
                    continue
                if previous:
                    yield previous.alert.to_cleared(timestamp, None, None, HOUR)
                else:  # one large story must not spend the budget of the next days
                    self._raise_times.append(timestamp)
                self._open_alerts[key] = _OpenAlert(alert, timestamp, revision)
                yield alert
        for key in list(self._open_alerts) if timestamps else ():
            yield from self._clear_if_expired(key, timestamps, timestamps[-1])

    def _get_threshold_factor(self, now: int) -> float:
        del self._raise_times[: bisect_left(self._raise_times, now - BUDGET_DAYS * DAY)]
        excess = len(self._raise_times) - BUDGET_DAYS * self.alerts_per_day
        return float(min(THRESHOLD_GROWTH ** min(max(excess, 0), 100), MAX_THRESHOLD_FACTOR))

    def _clear_if_expired(self, key: str, timestamps: list[int], now: int) -> Iterator[Alert]:
        state = self._open_alerts[key]
        index = bisect_left(timestamps, state.last_seen + CLEAR_DELAY_SECONDS)
        if index < len(timestamps) and timestamps[index] <= now:
            del self._open_alerts[key]
            yield state.alert.to_cleared(timestamps[index], None, None, HOUR)
