"""The state at the cursor, which may be in an idle step after the latest snapshot."""

from dataclasses import dataclass
from typing import Self

from analytics.api.alerts import CLEARED, Alert
from analytics.api.snapshot import Cascade, Event, Snapshot
from analytics.core.times import HOUR, MINUTE
from replay.playback.snapshot_log import SnapshotLog

MAX_BASELINE_AGE_SECONDS = 10 * MINUTE  # the expected hourly count barely changes in this time


@dataclass(frozen=True)
class CursorSnapshot:
    timestamp: int  # the end of the last complete step
    snapshot: Snapshot  # the latest at or before `timestamp`
    age_seconds: int  # of `snapshot`; positive in an idle step
    posts_per_hour: int | None  # in the hour before `timestamp`
    added_rule_alerts: tuple[Alert, ...] = ()  # open, of the rules that the engine lacks

    @classmethod
    def from_log(cls, log: SnapshotLog, timestamp: int) -> Self | None:
        if (snapshot := log.get_snapshot(timestamp)) is None:
            return None
        age_seconds = timestamp - int(snapshot.time.timestamp())
        if age_seconds == 0:
            return cls(timestamp, snapshot, 0, snapshot.stream_volume.observed)
        has_full_hour = log.find_latest_timestamp(timestamp - HOUR) is not None
        count = log.count_posts_between(timestamp - HOUR, timestamp) if has_full_hour else None
        return cls(timestamp, snapshot, age_seconds, count)

    @property
    def events(self) -> tuple[Event, ...]:
        return () if self.age_seconds else self.snapshot.events

    @property
    def cascades(self) -> tuple[Cascade, ...]:
        """In an idle step their sizes are current, but their rates are those of `snapshot`."""
        return self.snapshot.cascades if self.age_seconds < HOUR else ()

    @property
    def expected_posts_per_hour(self) -> float | None:
        return self.snapshot.stream_volume.expected if self.is_fresh else None

    @property
    def is_fresh(self) -> bool:
        """Whether the volume baselines of `snapshot` are still valid."""
        return self.age_seconds <= MAX_BASELINE_AGE_SECONDS

    @property
    def open_alerts(self) -> tuple[Alert, ...]:
        """Oldest first."""
        cleared_ids = {alert.id for alert in self.snapshot.alerts if alert.state == CLEARED}
        alerts = (alert for alert in self.snapshot.alerts if alert.id not in cleared_ids)
        return tuple(sorted([*alerts, *self.added_rule_alerts], key=lambda alert: alert.time))
