"""Estimates of a stream's current time and of its disorder. Wall time is passed in."""

from collections import deque
from statistics import median_low

import numpy as np

from analytics.core.arrays import FloatArray
from analytics.core.times import HOUR, MINUTE

MEDIAN_WINDOW = 5  # posts; two wrong timestamps cannot move their median
INTERVAL_WINDOW = 100  # posts from which the median interval is estimated
MAX_CLOCK_SKEW_SECONDS = 2  # by which the source's clock may lead ours

# An interval between posts is a jump if it exceeds both limits, or if it passes wall time.
MIN_JUMP_SECONDS, MIN_JUMP_INTERVALS = MINUTE, 10
# A jump is confirmed by this many consecutive posts, which cover this fraction of its length.
CONFIRMING_POSTS, CONFIRMING_FRACTION = 10, 0.1
CONFIRMING_FUTURE_POSTS, CONFIRMING_FUTURE_FRACTION = 100, 1.0  # if it passes wall time
MAX_HISTORY_COVERAGE_SECONDS = 5 * MINUTE  # suffices in a history, which may get no more posts
# Unless it passes wall time, so is a jump after which this many arrive, or they arrive this long.
SUSTAINED_POSTS, SUSTAINED_SECONDS = 10_000, MINUTE

LATENESS_MARGIN = 1.5  # times the largest recent delay
MIN_LATENESS_SECONDS, MAX_LATENESS_SECONDS = 0.5, MINUTE
DELAY_WINDOW_SECONDS = 10 * MINUTE


class StreamClock:
    """Stream time is wall time plus the median offset at which the latest trusted posts arrived.

    Closed steps cannot be reopened, so posts after a jump are not trusted until it is confirmed.
    One later post from before the jump restarts the confirmation.
    """

    def __init__(self) -> None:
        self._offset = -np.inf
        self._offsets = self._trusted = self._unconfirmed = np.empty(0)  # in arrival order
        self._jump_wall_time = np.inf  # when the first of `_unconfirmed` arrived

    def to_stream_time(self, wall_time: float) -> float:
        return wall_time + self._offset

    def observe_timestamps(self, timestamps: FloatArray, wall_time: float) -> None:
        """`timestamps` are in arrival order."""
        if len(self._trusted):  # far older posts are no evidence against a jump
            timestamps = timestamps[timestamps >= self._trusted.min() - HOUR]
        if not len(timestamps):
            return
        arrivals = np.append(self._unconfirmed, timestamps)
        is_trusted = arrivals < self._find_unconfirmed_jump(arrivals, wall_time)
        run_start = np.flatnonzero(is_trusted).max(initial=-1) + 1
        if run_start or not len(self._unconfirmed):
            self._jump_wall_time = wall_time
        self._unconfirmed = arrivals[run_start:][-SUSTAINED_POSTS:]
        if len(trusted := arrivals[is_trusted]):
            self._trusted = np.append(self._trusted, trusted)[-INTERVAL_WINDOW:]
            self._offsets = np.append(self._offsets, trusted - wall_time)[-MEDIAN_WINDOW:]
            self._offset = median_low(self._offsets.tolist())

    def resume_from(self, timestamps: FloatArray, write_time: float, wall_time: float) -> float:
        """Set the clock from a history's last sorted `timestamps`; return the newest valid one."""
        is_past = timestamps <= wall_time + MAX_CLOCK_SKEW_SECONDS
        if 2 * np.count_nonzero(is_past) >= len(timestamps):
            timestamps = timestamps[is_past]
        is_valid = timestamps < self._find_unconfirmed_jump(
            timestamps, wall_time, MAX_HISTORY_COVERAGE_SECONDS
        )
        is_valid |= (abs(timestamps - write_time) < HOUR) & is_past[: len(timestamps)]
        self._trusted = timestamps[is_valid][-INTERVAL_WINDOW:]
        newest = float(timestamps[is_valid].max(initial=timestamps[0]))
        # A real-time stream kept running after `write_time`; a replay of old posts was paused.
        self._offset = newest - (write_time if abs(newest - write_time) < HOUR else wall_time)
        self._offsets = np.full(MEDIAN_WINDOW, self._offset)
        return newest

    def _find_unconfirmed_jump(
        self, arrivals: FloatArray, wall_time: float, max_coverage: float = np.inf
    ) -> float:
        """Return the timestamp at which the first unconfirmed jump ends, or infinity."""
        present = wall_time + MAX_CLOCK_SKEW_SECONDS
        if len(self._trusted):
            start = max(self.to_stream_time(wall_time), self._trusted[-MEDIAN_WINDOW:].max())
            sample = np.append(self._trusted, arrivals[arrivals <= start])
        else:
            sample = arrivals[arrivals <= present]
            if 2 * len(sample) < min(len(arrivals), 2 * MEDIAN_WINDOW):
                if len(arrivals) < MEDIAN_WINDOW:
                    return float(arrivals[arrivals > present].min())
                sample = arrivals  # the whole stream leads wall time
            start = median_low(sample.tolist())
        intervals = np.diff(np.unique(sample))
        median_interval = median_low(intervals.tolist() or [0])
        max_interval = max(MIN_JUMP_SECONDS, MIN_JUMP_INTERVALS * median_interval)
        ends = np.unique(arrivals[arrivals > start])
        lengths = np.diff(ends, prepend=start)
        clipped = np.minimum(lengths, max_interval)
        covered = clipped.sum() - clipped.cumsum()  # by the posts after each of `ends`
        run_counts = len(arrivals) - np.searchsorted(
            np.minimum.accumulate(arrivals[::-1])[::-1], ends
        )
        is_sustained = (
            len(self._unconfirmed) and wall_time - self._jump_wall_time >= SUSTAINED_SECONDS
        )
        is_confirmed = (run_counts >= CONFIRMING_POSTS) & (
            (covered >= np.minimum(CONFIRMING_FRACTION * lengths, max_coverage))
            | (run_counts >= SUSTAINED_POSTS)
            | ((run_counts == len(arrivals)) & bool(is_sustained))
            | ((ends <= present) & (ends > present - MINUTE))  # the stream has become real-time
        )
        is_accepted = np.where(
            (ends > present) & (ends - lengths <= present),
            (run_counts >= CONFIRMING_FUTURE_POSTS)
            & (covered >= CONFIRMING_FUTURE_FRACTION * lengths),
            (lengths <= max_interval) | is_confirmed,
        )
        return float(ends[~is_accepted].min(initial=np.inf))


class AllowedLateness:
    """How long a step stays open after its end: fixed, or from a sliding maximum of the delays."""

    def __init__(self, fixed_seconds: float | None) -> None:
        self._fixed_seconds = fixed_seconds
        self._delays: deque[tuple[float, float]] = deque()  # (wall time, delay), delay descending

    def get_seconds(self, wall_time: float) -> float:
        while self._delays and self._delays[0][0] < wall_time - DELAY_WINDOW_SECONDS:
            self._delays.popleft()
        adaptive = LATENESS_MARGIN * self._delays[0][1] if self._delays else 0
        return self._fixed_seconds or min(MIN_LATENESS_SECONDS + adaptive, MAX_LATENESS_SECONDS)

    def observe_timestamps(self, timestamps: FloatArray, newest: float, wall_time: float) -> None:
        """`timestamps` are in arrival order; `newest` is the maximum of those before them."""
        delays = np.maximum(np.maximum.accumulate(timestamps), newest) - timestamps
        max_delay = float(delays[delays <= MAX_LATENESS_SECONDS].max(initial=0))
        while self._delays and self._delays[-1][1] <= max_delay:
            self._delays.pop()
        self._delays.append((wall_time, max_delay))
