"""The interface between the producers of alerts and their delivery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from analytics.api.alerts import RAISED, Alert
from replay.engine.alert_log import AlertLogEntry
from replay.engine.updates import LiveStatus
from replay.store.store import Store


@dataclass(frozen=True)
class AlertUpdate:
    """The next entries of an alert log. Those of a live source start with its history."""

    entries: Sequence[AlertLogEntry]
    store: Store | None = None
    status: LiveStatus | None = None

    @property
    def has_caught_up(self) -> bool:
        return self.status is None or self.status.live_timestamp is not None


class AlertSink(Protocol):
    @property
    def error_message(self) -> str:
        """Names the targets that are failing. Empty if there are none."""

    def submit_update(self, update: AlertUpdate) -> None:
        """Queue the new alerts of `update`. Never waits for a target, and never raises."""

    def reset(self) -> None:
        """Expect the next update to start a new alert log."""


class HistoryFilter:
    """Drops the alerts that cleared before `resume_timestamp` or the history's end, if earlier."""

    def __init__(self, resume_timestamp: float = math.inf) -> None:
        self._resume_timestamp = resume_timestamp
        self._deferred: dict[str, Alert] = {}  # raised in the history, by id
        self.open_ids: set[str] = set()

    def select_alerts(self, update: AlertUpdate) -> list[Alert]:
        history_end = update.status.history_end_timestamp if update.status else -math.inf
        selected = []
        for entry in update.entries:
            alert = entry.alert
            self.open_ids ^= {alert.id}
            if entry.timestamp >= min(history_end, self._resume_timestamp):
                selected += [*self._take_deferred(), alert]
            elif alert.state == RAISED:
                self._deferred[alert.id] = alert
            elif self._deferred.pop(alert.id, None) is None:
                selected.append(alert)
        return selected + self._take_deferred() if update.has_caught_up else selected

    def _take_deferred(self) -> list[Alert]:
        alerts, self._deferred = self._deferred, {}
        return list(alerts.values())
