"""Which alerts have been announced to one user, acknowledged or snoozed."""

from collections.abc import Callable, Iterable

from analytics.api.alerts import RAISED, Alert
from analytics.core.times import HOUR
from replay.engine.alert_log import AlertLog, AlertLogEntry
from replay.engine.updates import LiveStatus
from replay.playback.alert_sink import AlertSink, AlertUpdate
from replay.store.store import Store

SNOOZE_SECONDS = HOUR  # stream time


class AlertNotifications:
    """Entries of `log` before `start_timestamp` do not ring, or reach `sink` in a replay."""

    def __init__(
        self,
        log: AlertLog,
        start_timestamp: float,
        sink: AlertSink | None,
        ring_bell: Callable[[], object] | None,
    ) -> None:
        self._sink, self._ring_bell = sink, ring_bell
        self._log, self._start_timestamp, self._announced_count = log, start_timestamp, 0
        self._queued_entries: list[AlertLogEntry] = []
        self.acknowledged_ids: set[str] = set()
        self.snoozed_range = range(0)

    @property
    def delivery_error(self) -> str:
        return self._sink.error_message if self._sink else ""

    def switch_log(self, log: AlertLog, start_timestamp: float) -> None:
        self._log, self._start_timestamp, self._announced_count = log, start_timestamp, 0
        if self._sink:
            self._sink.reset()

    def queue_entries(self, entries: Iterable[AlertLogEntry]) -> None:
        """Include `entries`, which are not in the log, in the next announcement."""
        self._queued_entries += entries

    def announce_until(
        self, timestamp: int, store: Store | None, status: LiveStatus | None = None
    ) -> None:
        """Announce each entry up to `timestamp` once, even if the cursor passes it again."""
        if status:
            self._start_timestamp = status.history_end_timestamp
        start = self._announced_count
        self._announced_count = max(self._log.count_entries_until(timestamp), start)
        entries = self._log.entries[start : self._announced_count]
        new_entries = [entry for entry in entries if entry.timestamp >= self._start_timestamp]
        entries += self._queued_entries
        new_entries, self._queued_entries = new_entries + self._queued_entries, []
        if self._sink:  # it knows how much of a live source's history it has delivered
            self._sink.submit_update(AlertUpdate(entries if status else new_entries, store, status))
        should_ring = any(
            entry.alert.state == RAISED and entry.timestamp not in self.snoozed_range
            for entry in new_entries
        )
        if should_ring and self._ring_bell:
            self._ring_bell()

    def acknowledge_alerts(self, alerts: Iterable[Alert]) -> None:
        self.acknowledged_ids.update(alert.id for alert in alerts)

    def filter_unacknowledged(self, alerts: Iterable[Alert]) -> list[Alert]:
        return [alert for alert in alerts if alert.id not in self.acknowledged_ids]

    def toggle_snooze(self, timestamp: int) -> None:
        is_snoozed = timestamp in self.snoozed_range
        self.snoozed_range = range(timestamp, timestamp + (0 if is_snoozed else SNOOZE_SECONDS))
