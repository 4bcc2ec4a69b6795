import numpy as np
import pytest

from analytics.core.times import DAY, HOUR
from replay.live.stream_clock import StreamClock

WALL_TIME = 1_800_000_000.0
OLD_TIME = WALL_TIME - 900 * DAY


def create_clock(end_timestamp):
    clock = StreamClock()
    clock.observe_timestamps(end_timestamp + np.arange(-200, 0), WALL_TIME)
    return clock


@pytest.mark.parametrize(
    ("end_timestamp", "timestamps"),
    [
        pytest.param(OLD_TIME, OLD_TIME + 2 * HOUR + np.arange(0, HOUR, 10), id="outage"),
        pytest.param(OLD_TIME, WALL_TIME + np.arange(-20, 0), id="becomes real-time"),
        pytest.param(WALL_TIME, WALL_TIME + np.arange(0, HOUR, 10), id="faster than real time"),
        pytest.param(WALL_TIME + DAY, WALL_TIME + DAY + np.arange(9), id="always future-dated"),
    ],
)
def test_clock_follows_a_stream_that_continues(end_timestamp, timestamps):
    clock = create_clock(end_timestamp)
    clock.observe_timestamps(timestamps, WALL_TIME)
    assert clock.to_stream_time(WALL_TIME) == timestamps[-3]


@pytest.mark.parametrize(("is_interleaved", "expected_lead"), [(False, 30 * DAY), (True, 0)])
def test_sustained_jump_is_confirmed_unless_earlier_posts_continue(is_interleaved, expected_lead):
    clock = create_clock(OLD_TIME)
    for second in range(90):
        leads = np.array([0] * is_interleaved + [30 * DAY] * 20)
        clock.observe_timestamps(OLD_TIME + second + leads, WALL_TIME + second)
    assert clock.to_stream_time(WALL_TIME) - OLD_TIME == pytest.approx(expected_lead, abs=5)
