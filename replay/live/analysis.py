"""Committed and speculative analysis of a live store."""

from collections.abc import Iterator
from copy import deepcopy

import msgspec
import polars as pl

from analytics.api.alerts import RAISED, Alert, alerts_to_frame
from replay.engine.driver import EngineDriver
from replay.store.store import Store


class LiveAnalysis:
    """Yields each snapshot after `start_timestamp` once, from the committed driver or a copy.

    An idle source cannot be told from a delayed one until it resumes. So a copy of the driver
    advances through the idle time and raises the gap alert, while the committed driver waits at
    the newest post and processes any backlog.
    """

    def __init__(self, driver: EngineDriver, start_timestamp: int) -> None:
        self._committed = driver
        self._speculative: EngineDriver | None = None
        self._open_alerts: list[Alert] = []  # in the last snapshot yielded
        self._last_snapshot_timestamp = start_timestamp  # later idle steps may still get one
        self.analyzed_until = start_timestamp

    @property
    def is_committed(self) -> bool:
        """Whether no speculation has advanced beyond the committed driver."""
        return self._speculative is None and self.analyzed_until <= self._committed.position

    def advance_committed(self, store: Store, end_timestamp: int) -> Iterator[pl.DataFrame]:
        """Yield snapshots up to `end_timestamp`. `store` must have every earlier post."""
        self.discard_speculation()
        return self._iter_new_snapshots(self._committed, store, end_timestamp)

    def advance_speculative(self, store: Store, end_timestamp: int) -> Iterator[pl.DataFrame]:
        """Like `advance_committed`, on the copy, so that late posts can still be committed."""
        self._speculative = self._speculative or deepcopy(self._committed)
        return self._iter_new_snapshots(self._speculative, store, end_timestamp)

    def discard_speculation(self) -> None:
        self._speculative = None

    def _iter_new_snapshots(
        self, driver: EngineDriver, store: Store, end_timestamp: int
    ) -> Iterator[pl.DataFrame]:
        for frame in driver.advance_to(store, end_timestamp):
            snapshots = frame.filter(pl.col("time").dt.epoch("s") > self._last_snapshot_timestamp)
            if snapshots.height:
                self._last_snapshot_timestamp = int(snapshots["time"][-1].timestamp())
                yield self._clear_stale_alerts(snapshots)
                alerts = msgspec.convert(snapshots["alerts"][-1].to_list(), list[Alert])
                cleared_ids = {alert.id for alert in alerts if alert.state != RAISED}
                self._open_alerts = [alert for alert in alerts if alert.id not in cleared_ids]
        self.analyzed_until = max(self.analyzed_until, driver.position)

    def _clear_stale_alerts(self, snapshots: pl.DataFrame) -> pl.DataFrame:
        """Clear, in the first snapshot, the alerts that only a discarded speculation raised."""
        first = snapshots.head(1)
        current_ids = set(first["alerts"][0].struct["id"])
        timestamp = int(first["time"][0].timestamp())
        cleared = [
            alert.to_cleared(timestamp, None, None, alert.window)
            for alert in self._open_alerts
            if alert.id not in current_ids
        ]
        if not cleared:
            return snapshots
        alerts = pl.concat_list("alerts", pl.lit(alerts_to_frame(cleared).to_struct().implode()))
        return pl.concat([first.with_columns(alerts), snapshots[1:]])
