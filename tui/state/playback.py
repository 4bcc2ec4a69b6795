"""One user's position in a playback, which any number of users can share."""

import math
from dataclasses import replace
from zoneinfo import ZoneInfo

from analytics.api.alerts import RAISED
from analytics.core.times import HOUR
from replay.engine.alert_log import AlertLogEntry
from replay.lookups.rule_alerts import RuleAlertTracker
from replay.playback.cursor import PlaybackCursor, choose_default_speed
from replay.playback.cursor_snapshot import CursorSnapshot
from replay.playback.playback import Playback
from tui.formatting.times import TimeFormatter

MIN_REPORTED_GAP_SECONDS = 6 * HOUR  # a shorter gap is usually just the night
GAP_MESSAGE_SECONDS = 2.0  # wall time


class PlaybackState:
    def __init__(self, source: Playback, speed: float | None, start_time: int | None) -> None:
        self.source = source
        self.snapshot_log = source.snapshot_log
        self.step_seconds = source.config.settings.step
        self.cursor = PlaybackCursor(self.snapshot_log, speed or 0)
        if start_time is not None:
            self.cursor.seek_to(start_time)
        self.rule_alerts = RuleAlertTracker(source.config)
        self.snapshot: CursorSnapshot | None = None
        self.frozen_snapshot: CursorSnapshot | None = None
        self.seen_timestamp = math.inf  # later headlines and alerts are new to the user
        self.skipped_gap_seconds = 0.0  # nonzero for `GAP_MESSAGE_SECONDS` after a long gap
        self.redaction_version = 0  # incremented when deleted posts make earlier results stale
        self._zone = ZoneInfo(source.config.settings.zone)
        self._start_time = start_time
        self._gap_wall_time = 0.0
        self._hidden_keys: frozenset[str] | None = self.snapshot_log.hidden_keys
        self._should_join_live = start_time is None and source.config.start_timestamp is None

    @property
    def list_snapshot(self) -> CursorSnapshot | None:
        return self.frozen_snapshot or self.snapshot

    @property
    def times(self) -> TimeFormatter:
        return TimeFormatter(self._zone, self.cursor.position)

    @property
    def is_fast_forwarding(self) -> bool:
        """Whether a lookup result would be hours of stream time old when it arrives."""
        return self.cursor.seek_target is not None or self.cursor.effective_speed > HOUR

    @property
    def warm_up_progress(self) -> float:
        """The analyzed fraction of the stream time before the first snapshot to show."""
        first, last = self.snapshot_log.first_timestamp, self.snapshot_log.last_timestamp
        if first is None or last is None or self._start_time is None:
            return self.source.warm_up_progress
        return min((last - first) / max(self._start_time - first, 1), 1)

    @property
    def alert_timestamp(self) -> int | None:
        """The time up to which alerts are announced: a live source's is apart from the cursor."""
        if status := self.source.status:
            return status.live_timestamp
        return self.snapshot.timestamp if self.snapshot else None

    def get_raised_alerts(self, end_timestamp: float | None = None) -> list[AlertLogEntry]:
        """Return the alerts raised up to `end_timestamp`, by default the cursor, oldest first."""
        if end_timestamp is None:
            end_timestamp = self.snapshot.timestamp if self.snapshot else 0
        entries = [*self.snapshot_log.alert_log.entries, *self.rule_alerts.entries]
        raised = (e for e in entries if e.alert.state == RAISED and e.timestamp <= end_timestamp)
        return sorted(raised, key=lambda entry: entry.timestamp)

    def advance_cursor(self, wall_time: float) -> None:
        if not self.cursor.speed and (recording := self.source.recording):
            self.cursor.speed = choose_default_speed(recording.active_seconds)
        self.cursor.advance_to_wall_time(wall_time)
        if self.cursor.skipped_seconds >= MIN_REPORTED_GAP_SECONDS:
            self.skipped_gap_seconds, self._gap_wall_time = self.cursor.skipped_seconds, wall_time
        elif wall_time - self._gap_wall_time > GAP_MESSAGE_SECONDS:
            self.skipped_gap_seconds = 0

    def refresh_snapshot(self) -> None:
        if self._start_time and not self.snapshot and self.cursor.seek_target == self._start_time:
            return  # the snapshots before `start_time` would only flash past
        timestamp = int(self.cursor.position) // self.step_seconds * self.step_seconds
        if self.snapshot is None or self.snapshot.timestamp != timestamp:
            self.snapshot = CursorSnapshot.from_log(self.snapshot_log, timestamp)
        if self.seen_timestamp == math.inf and self.cursor.seek_target is None:
            self.mark_seen()
        alerts = self.rule_alerts.get_open_alerts(timestamp)
        if self.snapshot and self.snapshot.added_rule_alerts != alerts:
            self.snapshot = replace(self.snapshot, added_rule_alerts=alerts)
        if self.frozen_snapshot and self.frozen_snapshot.timestamp > timestamp:
            self.unfreeze_lists()  # they would show data from after the cursor

    def sync_with_source(self) -> None:
        """Apply a live source's changes: a replaced log, deletions, and its first status."""
        if (snapshot_log := self.source.snapshot_log) is not self.snapshot_log:
            self.rule_alerts = RuleAlertTracker(self.source.config)
            self.cursor.switch_snapshot_log(snapshot_log)
            self.snapshot_log, self._hidden_keys = snapshot_log, None
        if self._hidden_keys is not (hidden_keys := snapshot_log.hidden_keys):
            self._hidden_keys = hidden_keys
            self.redaction_version += 1
            self.snapshot, self.frozen_snapshot = (
                CursorSnapshot.from_log(snapshot_log, snapshot.timestamp) if snapshot else None
                for snapshot in (self.snapshot, self.frozen_snapshot)
            )
        if self._should_join_live and self.source.status:
            self._should_join_live = False
            self.cursor.seek_to(math.inf)
            self.seen_timestamp = math.inf

    def mark_seen(self) -> None:
        if self.list_snapshot:
            self.seen_timestamp = self.list_snapshot.timestamp

    def pause_at(self, timestamp: int) -> None:
        self.cursor.is_paused = True
        self.cursor.seek_to(timestamp)
        self.unfreeze_lists()

    def reset_playback(self, speed: float | None) -> None:
        """Play at `speed` with default settings, from the live edge if there is one."""
        cursor = self.cursor
        cursor.is_paused, cursor.speed = False, speed or 0
        cursor.loop_range, cursor.skips_idle_gaps = None, True
        if self.source.status:
            cursor.seek_to(math.inf)
        self.unfreeze_lists()

    def toggle_bookmark(self, timestamp: int) -> bool:
        self.cursor.bookmarks ^= {timestamp}
        return timestamp in self.cursor.bookmarks

    def toggle_gap_skipping(self) -> bool:
        self.cursor.skips_idle_gaps = not self.cursor.skips_idle_gaps
        return self.cursor.skips_idle_gaps

    def toggle_freeze(self) -> None:
        self.frozen_snapshot = None if self.frozen_snapshot else self.snapshot

    def unfreeze_lists(self) -> None:
        self.frozen_snapshot = None

    def copy_from(self, other: PlaybackState) -> None:
        self.cursor.copy_state_from(other.cursor)
        self.frozen_snapshot, self.seen_timestamp = other.frozen_snapshot, other.seen_timestamp
