import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.core.times import DAY, HOUR, MINUTE
from replay.engine.snapshot_blocks import SnapshotPage
from replay.playback.cursor import SPEEDS, PlaybackCursor, choose_default_speed
from replay.playback.snapshot_log import SnapshotLog

TIMESTAMPS = list(range(MINUTE, 3 * HOUR + 1, MINUTE))


def append_snapshots(snapshot_log, timestamps):
    snapshot_log.append_page(SnapshotPage(timestamps, [0] * len(timestamps), b""))


def start_cursor(timestamps=TIMESTAMPS, speed=60, is_complete=True):
    snapshot_log = SnapshotLog()
    append_snapshots(snapshot_log, timestamps)
    snapshot_log.is_complete = is_complete
    cursor = PlaybackCursor(snapshot_log, speed)
    cursor.advance_to_wall_time(0)
    return cursor, snapshot_log


def test_cursor_starts_at_the_first_snapshot_whenever_it_arrives():
    snapshot_log = SnapshotLog()
    cursor = PlaybackCursor(snapshot_log, 600)
    cursor.advance_to_wall_time(0)
    cursor.advance_to_wall_time(50)
    append_snapshots(snapshot_log, TIMESTAMPS)
    cursor.advance_to_wall_time(100)
    assert cursor.position == MINUTE


@pytest.mark.parametrize(("speed", "expected"), [(1, 62.5), (600, 1560), (math.inf, 3 * HOUR)])
def test_position_advances_by_wall_time_times_speed(speed, expected):
    cursor, _ = start_cursor(speed=speed)
    cursor.advance_to_wall_time(2.5)
    assert cursor.position == expected


def test_paused_time_is_not_counted():
    cursor, _ = start_cursor()
    cursor.toggle_pause()
    cursor.advance_to_wall_time(100)
    cursor.toggle_pause()
    cursor.advance_to_wall_time(101)
    assert cursor.position == 2 * MINUTE


def test_cursor_waits_for_analysis_and_does_not_catch_up_afterwards():
    cursor, snapshot_log = start_cursor(TIMESTAMPS[:2], is_complete=False)
    cursor.advance_to_wall_time(30)
    assert (cursor.position, cursor.is_lagging, cursor.has_ended) == (2 * MINUTE, True, False)
    append_snapshots(snapshot_log, TIMESTAMPS[2:])
    cursor.advance_to_wall_time(31)
    assert (cursor.position, cursor.is_lagging) == (3 * MINUTE, False)


def test_pending_seek_completes_while_paused():
    cursor, snapshot_log = start_cursor(TIMESTAMPS[:2], is_complete=False)
    cursor.toggle_pause()
    cursor.seek_to(HOUR)
    assert (cursor.position, cursor.seek_target) == (2 * MINUTE, HOUR)
    append_snapshots(snapshot_log, TIMESTAMPS[2:])
    cursor.advance_to_wall_time(1)
    assert (cursor.position, cursor.seek_target) == (HOUR, None)


def test_playback_resumes_after_seeking_back_from_the_end():
    cursor, _ = start_cursor()
    cursor.seek_to(math.inf)
    assert cursor.has_ended
    cursor.seek_to(-math.inf)
    cursor.advance_to_wall_time(1)
    assert cursor.position == 2 * MINUTE


def test_step_pauses_and_skips_idle_steps():
    cursor, _ = start_cursor([60, 120, DAY])
    visited = []
    for forward in (True, True, True, False, False, False):
        cursor.step_snapshot(forward)
        visited.append(cursor.position)
    assert visited == [120, DAY, DAY, 120, 60, 60]
    assert cursor.is_paused


def test_step_back_leaves_the_current_snapshot():
    cursor, _ = start_cursor()
    cursor.advance_to_wall_time(2.5)
    cursor.step_snapshot(forward=False)
    assert cursor.position == 2 * MINUTE


def test_playback_skips_only_long_idle_gaps():
    cursor, _ = start_cursor([60, 50 * MINUTE, 400 * DAY], speed=600)
    cursor.advance_to_wall_time(4)
    assert (cursor.position, cursor.skipped_seconds) == (41 * MINUTE, 0)
    cursor.advance_to_wall_time(11)
    assert (cursor.position, cursor.skipped_seconds) == (400 * DAY, 400 * DAY - 50 * MINUTE)


def test_speed_changes_snap_to_presets_and_stop_at_the_limits():
    cursor, _ = start_cursor(speed=45)
    cursor.increase_speed()
    assert cursor.speed == 60
    for change_speed, limit in ((cursor.increase_speed, math.inf), (cursor.decrease_speed, 1)):
        for _ in SPEEDS:
            change_speed()
        assert cursor.speed == limit


@pytest.mark.parametrize(
    ("active_seconds", "speed"), [(70 * MINUTE, 30), (12 * DAY, 600), (999 * DAY, HOUR)]
)
def test_default_speed_depends_on_active_duration(active_seconds, speed):
    assert choose_default_speed(active_seconds) == speed


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-DAY, DAY))))
def test_position_stays_within_the_snapshot_log(operations):
    cursor, snapshot_log = start_cursor([60], is_complete=False)
    for wall_time, (operation, offset) in enumerate(operations, 1):
        match operation:
            case 0:
                cursor.seek_to(cursor.position + offset)
            case 1:
                cursor.step_snapshot(offset > 0)
            case 2:
                cursor.toggle_pause()
            case 3:
                cursor.increase_speed()
            case 4:
                append_snapshots(snapshot_log, [snapshot_log.last_timestamp + 1 + abs(offset)])
        cursor.advance_to_wall_time(wall_time)
        assert snapshot_log.first_timestamp <= cursor.position <= snapshot_log.last_timestamp


def test_idle_gap_is_played_when_skipping_is_disabled():
    cursor, _ = start_cursor([MINUTE, DAY], speed=2 * HOUR)
    cursor.skips_idle_gaps = False
    cursor.advance_to_wall_time(1)
    assert cursor.position == MINUTE + 2 * HOUR


@pytest.mark.parametrize("timestamp", [HOUR, 90 * MINUTE, 2 * HOUR])
def test_loop_repeats_between_bookmarks_until_a_seek_leaves_it(timestamp):
    cursor, _ = start_cursor(speed=25 * MINUTE)
    cursor.bookmarks = {HOUR, 2 * HOUR}
    cursor.seek_to(timestamp)
    cursor.toggle_loop(timestamp)
    visited = [
        cursor.advance_to_wall_time(wall_time) or cursor.position for wall_time in range(1, 12)
    ]
    assert (min(visited), max(visited)) == (HOUR, 2 * HOUR)
    assert visited.count(HOUR) > 1
    cursor.seek_to(MINUTE)
    assert cursor.loop_range is None


def test_loop_without_bookmarks_restarts_at_the_end():
    cursor, _ = start_cursor(speed=math.inf)
    cursor.toggle_loop(MINUTE)
    cursor.advance_to_wall_time(1)
    assert (cursor.position, cursor.has_ended) == (3 * HOUR, False)
    cursor.advance_to_wall_time(2)
    assert cursor.position == MINUTE
