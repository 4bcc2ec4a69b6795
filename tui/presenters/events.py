"""Presenters for the event list, the selected event, the timeline and forecast accuracy."""

from itertools import compress

from analytics.api.snapshot import ForecastAccuracy
from analytics.core.times import DAY, HOUR, MINUTE
from analytics.text.sanitizer import sanitize_text
from replay.engine.timeline import TimelineEntry
from replay.lookups.events import DuplicateGroup, ForecastResult
from tui.formatting.numbers import format_count, format_duration
from tui.presenters.context import PresenterContext, build_rows, format_list_status, present_list
from tui.state.monitor import MonitorState
from tui.state.playback import PlaybackState
from tui.view_models import EventDetails, EventList, ImportProgress, PanelModel, Rows

MIN_POSTS_PER_HOUR = 10  # fewer cannot contain enough independent mentions for an event
MIN_LINES_PER_EVENT = 2
MAX_TIMELINE_ROWS = 1000  # bounds the time of a redraw
MAX_LINKED_CASCADES = 3
MIN_HEIGHT_FOR_POSTS = 11  # the summary's own fields fill a shorter panel


def present_event_list(context: PresenterContext) -> PanelModel[EventList | ImportProgress]:
    state = context.state
    selection, snapshot = state.selections.events, state.playback.list_snapshot
    subtitle = format_list_status(context, selection)
    if snapshot is None:
        return PanelModel("Events", _get_import_progress(state.playback), "", subtitle)
    if (unseen := _describe_unseen(state)) and (key := state.keymap.format_first_key("timeline")):
        subtitle = " · ".join(filter(None, [subtitle, f"{unseen} (press {key})"]))
    has_spare_lines = context.height > MIN_LINES_PER_EVENT * len(selection.items) + 2
    background = context.lookups.request_background_topics() if has_spare_lines else None
    content = EventList(
        build_rows(context, selection, lambda event: event),
        state.filters.select_topics(background.topics) if background else (),
        state.playback.times.format_short(background.start)
        if background and background.start
        else "",
        context.lookups.request_coordination_marks(),
    )
    return PanelModel("Events", content, _explain_empty_list(state), subtitle)


def _describe_unseen(state: MonitorState) -> str:
    """Return text such as "3 new headlines and 1 new alert since 17:10"."""
    playback, start = state.playback, state.playback.seen_timestamp
    end = playback.list_snapshot.timestamp if playback.list_snapshot else 0
    entries = playback.snapshot_log.get_timeline(end, after=start) if start < end else ()
    counts = {
        "headline": len(state.filters.select_timeline_entries(entries[:MAX_TIMELINE_ROWS])),
        "alert": sum(entry.timestamp > start for entry in state.selections.alerts.items),
    }
    parts = [format_count(count, f"new {noun}") for noun, count in counts.items() if count]
    return f"{' and '.join(parts)} since {playback.times.format_short(start)}" if parts else ""


def _get_import_progress(playback: PlaybackState) -> ImportProgress:
    if (source := playback.source).recording:
        if fraction := playback.warm_up_progress:
            message = f"Learning what is normal from earlier posts: {fraction:.0%}"
            return ImportProgress(message, fraction)
        posts = format_count(source.recording.store.summary.posts, "post")
        return ImportProgress(f"Read {posts}. Analysing the first of them…")
    if source.status is None:
        fraction = source.import_progress
        return ImportProgress(f"Reading the recording: {fraction:.0%}", fraction)
    if not source.status.buffered_count:
        return ImportProgress("Waiting for posts…")
    posts = format_count(source.status.buffered_count, "post")
    return ImportProgress(f"Live: {posts} so far. The first step is shown when it ends.")


def _explain_empty_list(state: MonitorState) -> str:
    snapshot, recording = state.playback.snapshot, state.playback.source.recording
    if snapshot is None or recording is None:
        return ""
    if state.filters.filter_error:
        return sanitize_text(state.filters.filter_error)
    if "text" not in recording.store.summary.fields:
        return "No events: this recording has no text."
    if (state.playback.frozen_snapshot or snapshot).events:
        is_filtered = state.filters.filter_text
        return "No event matches the filter." if is_filtered else "All events are muted."
    history_seconds = snapshot.timestamp - recording.store.summary.first.timestamp()
    if history_seconds < HOUR:
        minutes = f"{history_seconds // MINUTE:.0f} of the first 60 minutes seen"
        return f"No event yet. Learning which words are normal: {minutes}."
    if snapshot.age_seconds >= HOUR:
        return f"No posts for {format_duration(snapshot.age_seconds)}."
    if snapshot.posts_per_hour is not None and snapshot.posts_per_hour < MIN_POSTS_PER_HOUR:
        posts = format_count(snapshot.posts_per_hour, "post")
        return f"Too few posts to tell: {posts} in the past hour."
    if history_seconds < DAY:
        return f"Nothing stands out from the {format_duration(history_seconds)} seen so far."
    return "Nothing unusual in the past hour."


def present_event_details(
    context: PresenterContext, *, include_posts: bool = False
) -> PanelModel[EventDetails]:
    playback, events = context.state.playback, context.state.selections.events
    if (event := events.current) is None:
        placeholder = "Not an event at this time." if events.is_open else "No event to show."
        return PanelModel("Event", placeholder=placeholder if playback.snapshot else "")
    lookups = context.lookups
    results = lookups.request_forecast_results() or ()
    pairs = lookups.request_event_cascade_pairs()
    developments = playback.snapshot_log.get_timeline(events.timestamp, event.id)
    details = EventDetails(
        event,
        playback.times,
        last_listed=events.timestamp if events.index is None else None,
        developments=context.state.filters.remove_muted_headlines(developments),
        outcomes=[result.outcome for result in results if result.event.id == event.id],
        cascades=[cascade for other, cascade in pairs if other.id == event.id][
            :MAX_LINKED_CASCADES
        ],
        posts=(include_posts and lookups.request_event_posts()) or (),
        coordination=lookups.request_coordination_marks().get_reason(event),
    )
    return PanelModel(sanitize_text(event.label), details)


def present_event_summary(context: PresenterContext) -> PanelModel[EventDetails]:
    return present_event_details(context, include_posts=context.height >= MIN_HEIGHT_FOR_POSTS)


def present_event_posts(context: PresenterContext) -> PanelModel[Rows[DuplicateGroup]]:
    title = "Posts in the past hour, most repeated first"
    if context.state.selections.events.current is None:
        return PanelModel(title)
    if (posts := context.lookups.request_event_posts()) is None:
        return PanelModel(title, placeholder=context.lookups.get_pending_message("read the posts"))
    rows = Rows(posts, context.state.playback.times) if posts else None
    return PanelModel(title, rows, "No posts in this hour.")


def present_timeline(context: PresenterContext) -> PanelModel[Rows[TimelineEntry]]:
    selection, filters = context.state.selections.timeline, context.state.filters
    is_truncated = len(selection.items) == MAX_TIMELINE_ROWS
    title = f"Timeline: the latest {MAX_TIMELINE_ROWS:,}" if is_truncated else "Timeline"
    if unseen := _describe_unseen(context.state):
        title = f"Timeline: {unseen}"
    if context.state.playback.snapshot is None:
        placeholder = _get_import_progress(context.state.playback).message
    elif filters.filter_text or filters.muted_terms:
        placeholder = "No headline so far passes the filter and the mutes."
    elif context.state.selections.events.items:
        placeholder = "No new development so far. Events lists the stories that are under way."
    else:
        placeholder = "No story has broken or developed so far."
    return present_list(context, title, selection, lambda entry: entry, placeholder)


def present_forecast_accuracy(context: PresenterContext) -> PanelModel[ForecastAccuracy]:
    snapshot = context.state.playback.snapshot
    accuracy = snapshot.snapshot.forecast_accuracy if snapshot else None
    return PanelModel(
        "Scoreboard: how the forecasts have done",
        accuracy if accuracy and accuracy.constant is not None else None,
        "Nothing to score yet: a forecast is checked an hour later.",
        f"{format_count(accuracy.scored, 'forecast')} scored" if accuracy else "",
    )


def present_forecast_results(context: PresenterContext) -> PanelModel[Rows[ForecastResult]]:
    title, state = "Recent forecasts of the next hour's posts, and what happened", context.state
    if (results := context.lookups.request_forecast_results()) is None:
        placeholder = context.lookups.get_pending_message("read the forecasts", progress="")
        return PanelModel(title, placeholder=placeholder)
    matches = list(compress(results, state.filters.match_events([r.event for r in results])))
    rows = Rows(matches, state.playback.times) if matches else None
    empty_message = "None yet. This lists one forecast an hour for each event, for six hours."
    return PanelModel(title, rows, "No forecast matches the filter." if results else empty_message)
