"""The event list, and the details and posts of the selected event."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from rich.text import Text

from analytics.api.snapshot import Event, Forecast
from analytics.text.sanitizer import sanitize_text
from replay.lookups.events import DuplicateGroup
from tui.formatting.arrows import (
    NO_ARROW,
    describe_phase,
    get_arrow,
    get_trend_probability,
    render_arrow,
    render_forecast_cell,
)
from tui.formatting.attribution import format_attribution
from tui.formatting.charts import (
    AXIS_WIDTH,
    render_forecast_chart,
    render_progress_bar,
    render_sparkline,
    render_x_axis,
    resample_values,
)
from tui.formatting.numbers import (
    format_compact_number,
    format_count,
    format_range,
    format_time_ago,
)
from tui.formatting.text_layout import (
    center_lines,
    justify_line,
    render_field,
    render_post,
    style_text,
    truncate_snippet,
    wrap_text,
)
from tui.formatting.times import TimeFormatter
from tui.formatting.triage import (
    INCIDENT_MARK,
    format_incident,
    format_subject,
    format_triage,
    is_incident,
)
from tui.view_models import EventDetails, EventList, ImportProgress, Rows
from tui.widgets.details import (
    get_chart_height,
    pad_chart,
    render_coordination,
    render_unlisted_warning,
)
from tui.widgets.panel import ScrollablePanel
from tui.widgets.table import Table

HISTORY_BINS_PER_HOUR = 2  # in `Event.history`
MIN_HOUR_TICK_WIDTH = 9  # fits an hour's label and "now"
MARK_WIDTH = 2  # the margin before a headline
MAX_HEADLINE_LINES = 2
MIN_WIDTH_FOR_HISTORY, MIN_WIDTH_FOR_INTERVAL = 60, 90  # of a row
SPARKLINE_BINS = 8
TOPIC_INDENT = 13  # fits " 1.2k posts"


class EventTable(Table[EventList | ImportProgress, Event]):
    """A row is a headline and a line of figures. Spare lines show background topics."""

    def get_rows(self, content: EventList | ImportProgress) -> Rows[Event] | None:
        return content.rows if isinstance(content, EventList) else None

    def render_header(self, rows: Rows[Event], width: int) -> list[Text]:
        titles = _join_figures(
            Text("past 4 h"), "posts/h", Text("next hour"), "likely range", width
        )
        line = justify_line(Text("  headline"), titles, width - 1)
        return [style_text(line.plain, "muted")]

    def create_row_renderer(self, rows: Rows[Event], width: int) -> Callable[[Event], list[Text]]:
        def render_row(event: Event) -> list[Text]:
            content = self.model.content
            reason = (
                content.coordination.get_reason(event) if isinstance(content, EventList) else ""
            )
            return _render_event_row(event, rows, width, is_coordinated=bool(reason))

        return render_row

    def render_content(
        self, content: EventList | ImportProgress, width: int, height: int
    ) -> list[Text]:
        if isinstance(content, ImportProgress):
            if content.fraction is None:
                return center_lines(wrap_text(content.message, width, "muted"), width, height)
            bar = render_progress_bar(content.fraction, min(width - 4, 48))
            return center_lines([Text(content.message), bar], width, height)
        if content.rows:
            lines = super().render_content(content, width, height)
        else:
            lines = center_lines(wrap_text(self.model.placeholder, width - 2, "muted"), width, 0)
        if content.topics and height - len(lines) > 1:
            return lines + _render_topics(content, width, height - len(lines))
        return lines if content.rows else self.render_placeholder(width, height)


def _render_event_row(
    event: Event, rows: Rows[Event], width: int, *, is_coordinated: bool
) -> list[Text]:
    text_width = width - MARK_WIDTH - 1
    lines = wrap_text(sanitize_text(event.headline), text_width, "strong", MAX_HEADLINE_LINES)
    warnings = [format_incident(event), "Driven by a coordinated group" * is_coordinated]
    subject = format_subject(event)
    if warning := " · ".join(filter(None, warnings)):
        tags = Text.assemble((warning, "warning"), (subject and f" · {subject}", "muted"))
        lines += wrap_text(tags, text_width, max_lines=1)
    figures = _render_figures(event, width)
    notes = _format_notes(
        event, rows, "" if warning else subject, text_width - figures.cell_len - 1
    )
    lines.append(justify_line(style_text(notes, "muted"), figures, text_width))
    mark = INCIDENT_MARK * is_incident(event)
    return [
        Text.assemble((("" if y else mark).ljust(MARK_WIDTH), "warning"), line)
        for y, line in enumerate(lines)
    ]


def _format_notes(event: Event, rows: Rows[Event], subject: str, max_width: int) -> str:
    """Return "Sports · updated 4 min ago · began 18:08 · @name", less parts to fit `max_width`."""
    start, author = _format_start(event, rows.times), format_attribution(event.post, event.headline)
    update = start
    if event.updated:
        update = f"updated {format_time_ago(rows.timestamp - event.updated.timestamp())}"
    variants = [(subject, update, start), (subject, update), (update, start), (update,)]
    texts = [" · ".join(filter(None, dict.fromkeys([*parts, author]))) for parts in variants]
    return next((text for text in texts if cell_len(text) <= max_width), texts[-1])


def _format_start(event: Event, times: TimeFormatter) -> str:
    time = "before the recording" if event.is_cold_start else times.format_short(event.started)
    return f"began {time}"


def _render_figures(event: Event, row_width: int) -> Text:
    forecast = event.forecast
    return _join_figures(
        render_sparkline(event.history[-SPARKLINE_BINS:], get_arrow(forecast).style),
        format_compact_number(event.count),
        render_forecast_cell(forecast),
        format_range(forecast.low, forecast.high) * forecast.is_reliable,
        row_width,
    )


def _join_figures(history: Text, count: str, forecast: Text, interval: str, row_width: int) -> Text:
    """The width depends only on `row_width`, so that all rows are aligned with the titles."""
    forecast.align("right", len(NO_ARROW.glyph) + 1)
    return Text.assemble(
        history if row_width >= MIN_WIDTH_FOR_HISTORY else "",
        f"{count:>9}",
        forecast,
        (f"{interval:>14}" if row_width >= MIN_WIDTH_FOR_INTERVAL else "", "muted"),
    )


def _render_topics(content: EventList, width: int, height: int) -> list[Text]:
    period = f"since {content.topics_start}" if content.topics_start else "of the past hour"
    lines = [style_text(f" ┄┄ not events: common topics {period} ".ljust(width - 1, "┄"), "muted")]
    shared_topics = [topic for topic in content.topics if topic.count > 1]
    for topic in (shared_topics or content.topics)[: height - 1]:
        count = f"{format_compact_number(topic.count):>5} post{'s' * (topic.count != 1)}"
        author = format_attribution(topic.post, topic.headline)
        text = Text.assemble(sanitize_text(topic.headline), (author and f" · {author}", "muted"))
        row = render_field(count, text, width - 1, MAX_HEADLINE_LINES, TOPIC_INDENT)
        if len(lines) > 1 and len(lines) + len(row) > height:
            break
        lines += row
    return lines


class EventDetail(ScrollablePanel[EventDetails]):
    def render_content(self, content: EventDetails, width: int, height: int) -> list[Text]:
        event = content.event
        summary = style_text(f"{event.count:,} posts/h ", "strong") + _render_forecast(
            event.forecast
        )
        lines = render_unlisted_warning(content, width)
        if self.can_focus:  # the summary is beside the list, which has the headline
            lines += wrap_text(sanitize_text(event.headline), width, "strong")
        if tags := format_triage(event):
            lines += wrap_text(tags, width, "warning" if is_incident(event) else "muted")
        lines += wrap_text(summary, width) + render_coordination(content.coordination, width)
        if chart_height := get_chart_height(height, is_open=self.can_focus):
            lines += pad_chart(_render_rate_chart(event, width, chart_height), "posts/h", height)
        for label, text, max_lines in self._list_fields(content):
            lines += render_field(label, text, width, None if self.can_focus else max_lines)
        return lines

    def _list_fields(self, details: EventDetails) -> list[tuple[str, Text | str, int]]:
        """Return (label, text, maximum lines in the summary) for each field."""
        event, times, first = details.event, details.times, details.event.first_post
        format_time, forecast = times.format_short, event.forecast
        outcomes = [
            Text.assemble(
                (f"{format_time(outcome.forecast_time)} expected ", "muted"),
                f"{outcome.forecast.count:,} ",
                render_arrow(outcome.forecast.trend),
                (", actual ", "muted"),
                f"{outcome.count:,} ",
                render_arrow(outcome.trend),
            )
            for outcome in details.outcomes
            if outcome.forecast.is_reliable
        ]
        cascades = [
            Text(f"{format_count(item.size, 'post')}: ")
            + truncate_snippet(render_post(item.author, item.text))
            for item in details.cascades
        ]
        if cascades and self.can_focus:
            cascades.append(style_text("enter opens the first", "muted"))
        first_post = style_text(f"{format_time(first.time)} ", "muted")
        first_post += render_post(first.author, first.text)
        sources = format_count(event.independent_mentions, "independent account")
        sources += f", {format_count(event.reposts, 'repost')}" * bool(event.reposts)
        developments = [
            Text.assemble((f"{format_time(entry.time)} ", "muted"), sanitize_text(entry.headline))
            for entry in details.developments
        ]
        chance = f"{get_trend_probability(forecast):.0%} chance of being right"
        return [
            ("timeline", Text("\n").join(developments), 6),
            ("status", f"{describe_phase(event)}, {_format_start(event, times)}", 1),
            ("past hour", sources, 1),
            ("first seen", first_post, 3),
            ("full post", render_post(event.post.author, event.post.text), 3),
            ("arrow", chance * forecast.is_reliable, 1),
            ("factors", sanitize_text("; ".join(forecast.reasons)) * forecast.is_reliable, 2),
            ("peak", f"{event.peak:,} posts in the hour to {format_time(event.peaked)}", 1),
            ("cascades", Text("\n").join(cascades), 2),
            ("subtopics", sanitize_text(" · ".join(event.aspects)), 2),
            ("forecasts", Text("\n").join(outcomes), 2),
            *(("" if i else "links", sanitize_text(link), 1) for i, link in enumerate(event.links)),
            ("words", sanitize_text(" ".join(event.words)), 2),
        ]


class EventSummary(EventDetail, can_focus=False):
    """Shown beside the list, with as many posts as fit."""

    def render_content(self, content: EventDetails, width: int, height: int) -> list[Text]:
        lines = super().render_content(content, width, height)
        if content.posts and (spare_lines := height - len(lines) - 2) > 1:
            lines += [Text(), style_text("┄┄ top posts ".ljust(width, "┄"), "muted")]
            lines += _render_posts(Rows(content.posts[:spare_lines], content.times), width, 3)
        return lines


class EventPosts(ScrollablePanel[Rows[DuplicateGroup]]):
    def render_content(self, content: Rows[DuplicateGroup], width: int, height: int) -> list[Text]:
        return _render_posts(content, width)

    def get_records(self, content: Rows[DuplicateGroup]) -> Sequence[object]:
        return content.items


def _render_forecast(forecast: Forecast) -> Text:
    if not forecast.is_reliable:
        return style_text(f"({NO_ARROW.meaning})", "muted")
    return Text.assemble(
        render_arrow(forecast.trend),
        (f" {forecast.count:,}", "strong"),
        " next hour",
        (f" (likely {forecast.low:,}–{forecast.high:,})", "muted"),
    )


def _render_rate_chart(event: Event, width: int, height: int) -> list[Text]:
    """Plot posts per hour. The last hour uses the finer bins of `event.recent`."""
    bins_per_hour, forecast = len(event.recent), event.forecast
    hour_count = len(event.history) // HISTORY_BINS_PER_HOUR
    earlier = [count * HISTORY_BINS_PER_HOUR for count in event.history[:-HISTORY_BINS_PER_HOUR]]
    rates = [
        *resample_values(earlier, (hour_count - 1) * bins_per_hour),
        *(count * bins_per_hour for count in event.recent),
    ]
    lines, now_x = render_forecast_chart(
        rates,
        forecast.low,
        forecast.count,
        forecast.high,
        bins_per_hour,
        width,
        height,
        show_interval=forecast.is_reliable,
    )
    hour_width = (now_x - AXIS_WIDTH) / hour_count
    hours = range(hour_count, 0, -1) if hour_width >= MIN_HOUR_TICK_WIDTH else [hour_count]
    ticks = [(now_x - round(hour * hour_width), f"-{hour} h") for hour in hours]
    return [*lines, render_x_axis(*ticks, (now_x - 4, "now"), (width - 4, "+1 h"))]


def _render_posts(
    posts: Rows[DuplicateGroup], width: int, max_lines: int | None = None
) -> list[Text]:
    lines = []
    for post in posts.items:
        copies = style_text(f"{post.copies:,} times: " if post.copies > 1 else "", "forecast")
        time, text = posts.times.to_local(post.time), copies + render_post(post.author, post.text)
        lines += render_field(f"{time:%H:%M}", text, width, max_lines, indent=6)
    return lines
