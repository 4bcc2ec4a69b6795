"""One viewer's cursor over a snapshot log. Wall time is passed in, so nothing here blocks."""

import math
from bisect import bisect_right

from analytics.core.times import DAY, HOUR, MINUTE
from replay.playback.snapshot_log import SnapshotLog

# Stream seconds per wall-clock second.
SPEEDS = (1, 10, 30, 60, 120, 300, 600, 1800, HOUR, 4 * HOUR, DAY, math.inf)

TARGET_PLAYBACK_SECONDS = 30 * MINUTE  # of wall time for a recording at the default speed
MIN_DEFAULT_SPEED = 30  # a new one-minute step every two seconds
MAX_DEFAULT_SPEED = HOUR  # at a higher speed, an event disappears before it can be read
IDLE_GAP_SECONDS = HOUR  # after this long without a snapshot, every displayed rate is zero


def choose_default_speed(active_seconds: float) -> float:
    """`active_seconds` is the duration of the recording without its idle gaps."""
    target_speed = active_seconds / TARGET_PLAYBACK_SECONDS
    min_speed = min(max(target_speed, MIN_DEFAULT_SPEED), MAX_DEFAULT_SPEED)
    return next(speed for speed in SPEEDS if speed >= min_speed)


class PlaybackCursor:
    """A position between the first and the last snapshot. Playback skips idle gaps."""

    def __init__(self, snapshot_log: SnapshotLog, speed: float) -> None:
        self._log = snapshot_log
        self._wall_time: float | None = None
        self.position = 0.0  # Unix seconds; undefined until the snapshot log has a snapshot
        self.speed = speed
        self.is_paused = False
        self.seek_target: float | None = -math.inf  # requested, and not analyzed yet
        self.is_lagging = False  # the analysis is slower than `speed`
        self.skipped_seconds = 0.0  # by the last call of `advance_to_wall_time`
        self.skips_idle_gaps = True
        self._is_at_live_edge = False
        self.bookmarks: set[int] = set()
        self.loop_range: tuple[float, float] | None = None  # (start, end)

    @property
    def has_ended(self) -> bool:
        return self._is_at_end and not self.loop_range

    @property
    def _is_at_end(self) -> bool:
        return self._log.is_complete and self.position >= (self._log.last_timestamp or 0)

    @property
    def is_live(self) -> bool:
        """Whether the cursor tracks the current time of a live source."""
        return self._is_at_live_edge and not (
            self.is_paused or self.loop_range or self._log.is_complete
        )

    @property
    def effective_speed(self) -> float:
        return 0 if not self.is_playing else 1 if self.is_live else self.speed

    @property
    def is_playing(self) -> bool:
        return not self.is_paused and not self.has_ended

    def advance_to_wall_time(self, wall_time: float) -> None:
        elapsed_seconds = 0 if self._wall_time is None else wall_time - self._wall_time
        self._wall_time = wall_time
        self.skipped_seconds = 0
        if self.seek_target is not None:
            self.seek_to(self.seek_target)
        elif self.is_live:
            self._move_to(math.inf)
        elif self.is_playing and elapsed_seconds > 0:
            self._play_for(elapsed_seconds)

    def switch_snapshot_log(self, snapshot_log: SnapshotLog) -> None:
        """Keep the position, in another snapshot log of the same posts."""
        self._log = snapshot_log
        self.seek_to(math.inf if self.is_live else self.position)

    def copy_state_from(self, other: PlaybackCursor) -> None:
        vars(self).update(vars(other), _wall_time=self._wall_time, bookmarks=set(other.bookmarks))

    def toggle_pause(self) -> None:
        self.is_paused = not self.is_paused
        self.is_lagging = self._is_at_live_edge = False

    def increase_speed(self) -> None:
        self.speed = next((speed for speed in SPEEDS if speed > self.speed), self.speed)

    def decrease_speed(self) -> None:
        self.speed = next((speed for speed in SPEEDS[::-1] if speed < self.speed), self.speed)

    def seek_to(self, timestamp: float) -> None:
        """Move to `timestamp`. If it is not analyzed yet, keep moving as the snapshot log grows."""
        self.seek_target = timestamp if self._move_to(timestamp) else None
        self.is_paused &= not (timestamp == math.inf and self._is_at_live_edge)
        self.is_lagging = False
        if self.loop_range and not self.loop_range[0] <= timestamp <= self.loop_range[1]:
            self.loop_range = None

    def toggle_loop(self, timestamp: int) -> None:
        """Loop between the bookmarks around `timestamp`, or else the ends of the recording.

        On the last of several bookmarks, loop over the interval that ends there.
        """
        bookmarks = sorted(self.bookmarks)
        is_on_last = len(bookmarks) > 1 and bookmarks[-1] == timestamp
        index = len(bookmarks) - 1 if is_on_last else bisect_right(bookmarks, timestamp)
        bounds = [-math.inf, *bookmarks, math.inf]
        self.loop_range = None if self.loop_range else (bounds[index], bounds[index + 1])

    def step_snapshot(self, forward: bool) -> None:
        """Pause on the next or the previous snapshot, skipping idle steps."""
        self.is_paused = True
        current = self._log.find_latest_timestamp(self.position) or 0
        timestamp = (
            self._log.find_next_timestamp(current)
            if forward
            else self._log.find_latest_timestamp(current - 1)
        )
        if timestamp is not None:
            self.seek_to(timestamp)

    def _play_for(self, elapsed_seconds: float) -> None:
        start, end = self.loop_range or (-math.inf, math.inf)
        if self.loop_range and (self.position >= end or self._is_at_end or self._is_at_live_edge):
            self._move_to(start)
            return
        is_waiting = self._move_to(min(self.position + elapsed_seconds * self.speed, end))
        self.is_lagging = is_waiting and self.speed < math.inf
        if self.skips_idle_gaps:
            self._skip_idle_gap()
            self.position = min(self.position, end)

    def _move_to(self, timestamp: float) -> bool:
        """Move to `timestamp`, clamped. Return whether it lies in the part not yet analyzed."""
        is_complete = self._log.is_complete  # read first: it is set after the last append
        first, last = self._log.first_timestamp, self._log.last_timestamp
        if first is None or last is None:
            return not is_complete
        live_timestamp = None if is_complete else self._log.live_timestamp
        self.position = min(max(timestamp, first), max(last, live_timestamp or last))
        self._is_at_live_edge = live_timestamp is not None and timestamp >= live_timestamp
        return timestamp > last and not is_complete and live_timestamp is None

    def _skip_idle_gap(self) -> None:
        latest = self._log.find_latest_timestamp(self.position)
        next_timestamp = self._log.find_next_timestamp(self.position)
        if latest is None or next_timestamp is None:
            return
        if self.position - latest >= IDLE_GAP_SECONDS:
            self.position, self.skipped_seconds = next_timestamp, next_timestamp - latest
