"""Presenters for the header and the seek bar. Neither reveals data after the cursor."""

from bisect import bisect_right
from itertools import pairwise

from analytics.core.times import DAY, HOUR, MINUTE
from replay.playback.analysis_worker import RecordingInfo
from replay.playback.cursor import MIN_DEFAULT_SPEED
from tui.formatting.alert_marks import get_severity
from tui.formatting.numbers import format_duration, format_speed
from tui.presenters.context import PresenterContext
from tui.state.playback import PlaybackState
from tui.view_models import HeaderContent, PanelModel, SeekBarContent

MIN_MISSED_POSTS = 10  # at the past hour's rate, before an idle live source is reported
CAPTION_WIDTH = 18
MAX_COLUMN_SECONDS_FOR_EVENTS = 2 * HOUR  # nearly every longer column contains a new event


def present_header(context: PresenterContext) -> PanelModel[HeaderContent]:
    playback, controller = context.state.playback, context.state.control.active_controller
    cursor, snapshot = playback.cursor, playback.snapshot
    is_slow = cursor.speed < MIN_DEFAULT_SPEED and not cursor.is_live
    shows_seconds = is_slow or playback.step_seconds % MINUTE != 0
    timestamp = snapshot.timestamp if snapshot and not shows_seconds else cursor.position
    content = HeaderContent(
        context.state.options.name,
        controller.label if controller else "",
        snapshot,
        playback.times.to_local(timestamp),
        shows_seconds,
        *_describe_playback(playback),
        is_looping=cursor.loop_range is not None,
    )
    return PanelModel(content=content)


def _describe_playback(playback: PlaybackState) -> tuple[str, bool]:
    """Return the status text and whether it is a warning."""
    cursor, speed = playback.cursor, format_speed(playback.cursor.speed)
    if cursor.is_live:
        idle_seconds = status.idle_seconds if (status := playback.source.status) else 0
        posts_per_hour = (playback.snapshot and playback.snapshot.posts_per_hour) or 0
        if idle_seconds * posts_per_hour / HOUR < MIN_MISSED_POSTS and idle_seconds < HOUR / 2:
            return "● live", False
        duration = f"{idle_seconds}s" if idle_seconds < MINUTE else format_duration(idle_seconds)
        return f"× silent {duration}", True
    if cursor.seek_target is not None:
        return f"» {speed} seeking", True
    if cursor.has_ended:
        return f"■ {speed} ended", True
    if cursor.is_paused:
        return f"‖ {speed} paused", True
    return (f"► {speed} lagging", True) if cursor.is_lagging else (f"► {speed}", False)


def present_seek_bar(context: PresenterContext) -> PanelModel[SeekBarContent]:
    playback = context.state.playback
    if playback.snapshot is None or (recording := playback.source.recording) is None:
        return PanelModel()
    log, now, step = (
        playback.snapshot_log,
        playback.snapshot.timestamp,
        playback.step_seconds,
    )
    start, length = recording.start_timestamp, recording.end_timestamp - recording.start_timestamp
    bin_count = max(context.width - CAPTION_WIDTH - 2, 1)
    edges = [start + x * length // bin_count for x in range(bin_count + 1)]

    def find_column(timestamp: int) -> int:
        return max(bisect_right(edges, timestamp) - 1, 0)

    # Bins are extended to whole steps, which avoids aliasing in a short recording.
    step_ends = [-(-edge // step) * step for edge in edges]
    bins = [(edges[x] // step * step, step_ends[x + 1]) for x in range(find_column(now))]
    event_counts = [
        bisect_right(log.first_seen_events, min(edge - 1, now), key=lambda item: item.timestamp)
        for edge in (edges if edges[1] - edges[0] <= MAX_COLUMN_SECONDS_FOR_EVENTS else ())
    ]
    alerts = sorted(playback.get_raised_alerts(), key=lambda entry: get_severity(entry.alert))
    content = SeekBarContent(
        step_ends,
        [log.count_posts_between(low, high) / max(high - low, 1) for low, high in bins],
        [x for x, (before, after) in enumerate(pairwise(event_counts)) if after > before],
        [(find_column(entry.timestamp), entry.alert.kind) for entry in alerts],
        list(map(find_column, playback.cursor.bookmarks)),
        *_describe_position(playback, recording, now),
    )
    return PanelModel(content=content)


def _describe_position(
    playback: PlaybackState, recording: RecordingInfo, now: int
) -> tuple[str, bool]:
    """Return the caption and whether it is a warning."""
    start, end, log = (
        recording.start_timestamp,
        recording.end_timestamp,
        playback.snapshot_log,
    )
    if (target := playback.cursor.seek_target) is not None:
        return f"analysing {(now - start) / max(min(target, end) - start, 1):.0%}", True
    if playback.skipped_gap_seconds:
        return f"{format_duration(playback.skipped_gap_seconds)} gap skipped", True
    if (live_timestamp := log.live_timestamp) and not log.is_complete:
        if now < live_timestamp and not playback.cursor.is_live:
            return f"{format_duration(live_timestamp - now)} behind now", True
        return f"the past {format_duration(end - start)}", False
    if end - start < 2 * DAY:
        return f"{format_duration(now - start)} of {format_duration(end - start)}", False
    first, current, last = (playback.times.to_local(time - 1).date() for time in (start, now, end))
    return f"day {(current - first).days + 1} of {(last - first).days + 1}", False
