"""Presenters for post volume: the stream, the watch terms and the activities."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from msgspec import structs

from analytics.api.snapshot import VolumeStats
from analytics.text.sanitizer import sanitize_text
from analytics.volume.residuals import compute_normal_band
from replay.playback.cursor_snapshot import CursorSnapshot
from tui.formatting.charts import get_axis_maximum
from tui.formatting.numbers import format_compact_number, format_count
from tui.presenters.context import PresenterContext, present_list
from tui.presenters.lookups import LookupClient
from tui.state.monitor import MonitorState
from tui.view_models import HourSummary, PanelModel, Rows, VolumeOverview, VolumeRow

MAX_COMPARED_SERIES = 3


def list_volumes(
    state: MonitorState, lookups: LookupClient, snapshot: CursorSnapshot
) -> list[VolumeStats]:
    """Return the stream, each watch term (empty while pending) and each activity with posts."""
    series = snapshot.snapshot.term_volumes
    configured_count = len(state.playback.source.config.settings.rules)
    stats_by_name = {stats.name: stats for stats in series[:configured_count]}
    stats_by_name |= {
        name: term.volume for name, term in lookups.request_watch_term_stats().items()
    }
    names = state.filters.watch_term_names
    terms = [
        stats_by_name.get(name) or VolumeStats(name, 0, 0, None, None, 0, (), (), None, None, None)
        for name in names
    ]
    used_activities = [
        stats
        for stats in series[configured_count:]
        if any(stats.hourly_counts) or any(stats.weekly_baseline)
    ]
    # The name is the row id, so it must differ from every watch term.
    stream, *activities = (
        structs.replace(stats, name=f"{stats.name} (activity)") if stats.name in names else stats
        for stats in (snapshot.snapshot.stream_volume, *used_activities)
    )
    return [stream, *terms, *activities]


def _create_row_builder(context: PresenterContext) -> Callable[[VolumeStats], VolumeRow]:
    playback, terms = context.state.playback, context.lookups.request_watch_term_stats()
    snapshot, names = playback.snapshot, context.state.filters.watch_term_names
    is_fresh, weekday = snapshot is not None and snapshot.is_fresh, None
    if snapshot:  # a step that ends at midnight belongs to the previous day
        now = playback.times.to_local(snapshot.timestamp - 1)
        if (
            now.date()
            == playback.times.to_local(snapshot.timestamp - snapshot.age_seconds - 1).date()
        ):
            weekday = now.weekday()

    def build_row(stats: VolumeStats) -> VolumeRow:
        common = stats, stats.name in names, terms.get(stats.name), is_fresh
        if weekday is None:
            return VolumeRow(*common)
        expected = stats.weekly_baseline[weekday * 24 :][:24]
        band = compute_normal_band(
            expected, stats.drop_threshold, stats.surge_threshold, stats.min_change_factor
        )
        return VolumeRow(*common, stats.hourly_counts, expected, *band)

    return build_row


def _describe_baseline(row: VolumeRow) -> str:
    day_count = row.stats.baseline_day_count if row.expected else 0
    return "posts/h" + f"; normal from {format_count(day_count, 'day')}" * bool(day_count)


def present_volume_overview(context: PresenterContext) -> PanelModel[VolumeOverview]:
    state = context.state
    if (snapshot := state.playback.snapshot) is None:
        return PanelModel("Daily rhythm")
    build_row, names = _create_row_builder(context), state.filters.watch_term_names
    stream = build_row(snapshot.snapshot.stream_volume)
    terms = [build_row(stats) for stats in state.selections.volumes.items if stats.name in names]
    return PanelModel(
        "Daily rhythm", VolumeOverview(stream, terms), subtitle=_describe_baseline(stream)
    )


def present_volume_list(context: PresenterContext) -> PanelModel[Rows[VolumeRow]]:
    selection, build_row = context.state.selections.volumes, _create_row_builder(context)
    return present_list(
        context, "Daily rhythm", selection, build_row, "Waiting for the first posts."
    )


def present_day_chart(context: PresenterContext) -> PanelModel[Sequence[VolumeRow]]:
    """The content has the selected row, after the pinned rows that it is compared with."""
    selection = context.state.selections.volumes
    if (selected := selection.current) is None or not selected.hourly_counts:
        return PanelModel("Today")
    pinned = [s for s in selection.items if selection.is_pinned(s) and s.name != selected.name]
    series = [*pinned[: MAX_COMPARED_SERIES - 1], selected]
    rows = list(map(_create_row_builder(context), series))
    title = "Today: " + sanitize_text(", ".join(stats.name for stats in series))
    subtitle = "posts/h, on one scale" if pinned else _describe_baseline(rows[0])
    return PanelModel(title, rows, subtitle=subtitle)


def present_week_heatmap(context: PresenterContext) -> PanelModel[VolumeStats]:
    title, stats = "A normal week", context.state.selections.volumes.current
    if stats and not stats.hourly_counts:
        return PanelModel(title, placeholder=context.lookups.get_pending_message("see it"))
    if stats is None or all(rate is None for rate in stats.weekly_baseline):
        return PanelModel(title, placeholder="No earlier day yet. The week fills in as days go by.")
    suffix = "; part guessed" if stats.baseline_day_count < 7 else ""
    legend = f"█ {format_compact_number(get_axis_maximum(stats.weekly_baseline))} posts/h{suffix}"
    return PanelModel(title, stats, subtitle=legend if any(stats.weekly_baseline) else "")


def present_previous_day(context: PresenterContext) -> PanelModel[HourSummary]:
    """Summarize the hour before the cursor's local time on the previous day."""
    playback, names = context.state.playback, context.state.filters.watch_term_names
    if playback.snapshot is None:
        return PanelModel("Yesterday")
    # Local arithmetic, so a day can last 23 or 25 hours.
    time = playback.times.to_local(playback.snapshot.timestamp) - timedelta(days=1)
    title, timestamp = f"Yesterday, {time:%a %d %b %H:%M}", int(time.timestamp())
    if (snapshot := CursorSnapshot.from_log(playback.snapshot_log, timestamp)) is None:
        return PanelModel(title, placeholder="The replay had not begun.")
    counts = context.lookups.request_term_counts(timestamp) if names else ()
    return PanelModel(title, HourSummary(snapshot, list(zip(counts, names, strict=False))))
