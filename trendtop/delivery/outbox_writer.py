"""Adds one target's alerts to its outbox, and resumes where the previous run stopped."""

import math
import sqlite3
from collections.abc import Collection

import polars as pl

from analytics.api.alerts import Alert
from replay.engine.redaction import redact_alerts
from replay.playback.alert_sink import AlertUpdate, HistoryFilter
from replay.store.store import Partition, Store
from trendtop.delivery.outbox import Outbox


class OutboxWriter:
    """`routed_rules` restricts the target to those rules. `active_rules` are all that can alert."""

    def __init__(
        self, outbox: Outbox, routed_rules: Collection[str] | None, active_rules: Collection[str]
    ) -> None:
        self._outbox, self._routed_rules, self._active_rules = outbox, routed_rules, active_rules
        self._watermark = outbox.get_watermark()
        self._unwritten: list[Alert] = []  # non-empty only after a failed write
        self._notice_partitions: tuple[Partition, ...] | None = None
        self.error_message = ""
        self.reset()

    def reset(self) -> None:
        self._history_filter, self._has_reconciled = HistoryFilter(self._watermark), False

    def write_update(self, update: AlertUpdate) -> bool:
        """Return whether anything was written. A failed write is repeated on the next call."""
        self._unwritten += filter(self._is_routed, self._history_filter.select_alerts(update))
        watermark, status = self._compute_watermark(update), update.status
        store = update.store if status else None
        has_new_notices = store and store.deletion_partitions != self._notice_partitions
        now = status.live_timestamp if status and not self._has_reconciled else None
        if not (self._unwritten or has_new_notices or now or watermark != self._watermark):
            return False
        try:
            with self._outbox.begin_transaction():
                for alert in self._unwritten:
                    self._outbox.add_alert(alert)
                if now:
                    self._clear_orphaned_alerts(now)
                if store:
                    self._redact_pending(store)
                if watermark != self._watermark:
                    self._outbox.set_watermark(watermark)
        except (sqlite3.Error, OSError, pl.exceptions.PolarsError) as error:
            cause = error if isinstance(error, sqlite3.Error) else "the posts are unreadable"
            self.error_message = f"Cannot write to the outbox: {cause}"
            return False
        self._unwritten, self._watermark, self.error_message = [], watermark, ""
        self._has_reconciled |= bool(now)
        self._notice_partitions = store.deletion_partitions if store else None
        return True

    def _is_routed(self, alert: Alert) -> bool:
        names = {alert.rule, *alert.event_rules}
        return self._routed_rules is None or not names.isdisjoint(self._routed_rules)

    def _compute_watermark(self, update: AlertUpdate) -> float:
        if (status := update.status) and status.live_timestamp and update.store:
            # The steps after the last post are speculative: a backlog may still fill them.
            return min(status.live_timestamp, update.store.summary.last.timestamp())
        if status and self._watermark == math.inf:
            return status.history_end_timestamp
        return self._watermark

    def _clear_orphaned_alerts(self, timestamp: int) -> None:
        """Clear the alerts that an earlier run raised and this one has not, such as a gap."""
        for alert in self._outbox.get_open_alerts():
            # Another process may share the outbox, with other rules.
            is_foreign = alert.rule is not None and alert.rule not in self._active_rules
            if not is_foreign and alert.id not in self._history_filter.open_ids:
                self._outbox.add_alert(alert.to_cleared(timestamp, None, None, alert.window))

    def _redact_pending(self, store: Store) -> None:
        if store.has_notices and (pending := self._outbox.get_pending()):
            redacted = redact_alerts(store, list(pending.values()))
            for sequence, alert in zip(pending, redacted, strict=True):
                if alert != pending[sequence]:
                    self._outbox.replace_alert(sequence, alert)
