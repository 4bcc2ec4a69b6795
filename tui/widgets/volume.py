"""Post volume against its baseline: tables, day charts, the week heatmap and hour summaries."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from rich.style import StyleType
from rich.text import Text

from analytics.api.snapshot import VolumeStats
from analytics.text.sanitizer import sanitize_text
from tui.formatting.arrows import NO_ARROW, get_arrow, render_forecast_cell
from tui.formatting.charts import (
    AXIS_WIDTH,
    Values,
    get_axis_maximum,
    render_bars,
    render_sparkline,
    render_x_axis,
    render_y_axis,
    resample_values,
)
from tui.formatting.numbers import (
    format_compact_number,
    format_count,
    format_multiple,
)
from tui.formatting.text_layout import render_post, style_text
from tui.view_models import HourSummary, Rows, VolumeOverview, VolumeRow
from tui.widgets.panel import ClickResult, Panel, ScrollablePanel
from tui.widgets.table import Column, RowsTable, render_table

HOURS = 24
WEEKDAYS = "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"
HEATMAP_SHADES = ("·", "faint"), ("░", "cool"), ("▒", "cool"), ("▓", "warm"), ("█", "hot")
HEATMAP_MARGIN = 4
CHART_LABEL_WIDTH = 7
MAX_SERIES_LABEL_WIDTH = 20
COMPARISON_STYLES = "cool", "forecast", "warning"
MAX_BAND_RATIO = 2  # to the highest bar; scaling to a taller band would flatten the bars
MIN_CHART_HEIGHT = 3  # two sparklines and the x axis
MIN_HEIGHT_FOR_AXES = 7
MIN_HEIGHT_FOR_SUMMARY = 12
MAX_SUMMARY_ROWS = 8


def _format_current_rate(row: VolumeRow) -> str:
    if not row.stats.hourly_counts:
        return "…"
    return format_compact_number(row.stats.observed) if row.is_fresh else ""


def _format_current_deviation(row: VolumeRow) -> str:
    expected = row.stats.expected if row.is_fresh else None
    return format_multiple(row.stats.observed / expected) if expected and expected >= 1 else "–"


def _render_term_history(row: VolumeRow) -> Text | str:
    if (term := row.term) is None:
        return ""
    return render_sparkline(term.history, get_arrow(term.forecast).style)


RATE_COLUMN = Column("posts/h", 7, _format_current_rate, right=True)
DEVIATION_COLUMN = Column("vs normal", 9, _format_current_deviation, right=True)
FORECAST_COLUMN = Column[VolumeRow](
    "next hour",
    len(NO_ARROW.glyph),
    lambda row: render_forecast_cell(row.term.forecast) if row.term else "",
    right=True,
)
NAME_COLUMN = Column[VolumeRow]("watching", 0, lambda row: sanitize_text(row.stats.name))
WATCH_TERM_COLUMNS = (
    RATE_COLUMN,
    FORECAST_COLUMN,
    replace(DEVIATION_COLUMN, min_table_width=64),
    Column("past 6 h", 12, _render_term_history, min_table_width=50),
    NAME_COLUMN,
)


class VolumeTable(RowsTable[VolumeRow]):
    def to_record(self, row: VolumeRow) -> object:
        return row.stats

    def get_columns(self, rows: Rows[VolumeRow]) -> Sequence[Column[VolumeRow]]:
        width = HOURS if self.size.width >= 105 else HOURS // 2

        def render_day(row: VolumeRow, values: Values, style: str | None = None) -> Text:
            maximum = get_axis_maximum(row.observed, row.expected)
            return render_sparkline(resample_values(values, width), style, maximum)

        return (
            RATE_COLUMN,
            *[FORECAST_COLUMN] * any(row.is_watch_term for row in rows.items),
            DEVIATION_COLUMN,
            Column("today", width, lambda r: render_day(r, r.observed), min_table_width=62),
            Column(
                "normal day",
                width,
                lambda r: render_day(r, r.expected, "muted"),
                min_table_width=76,
            ),
            NAME_COLUMN,
        )


class DayChart(Panel[Sequence[VolumeRow]]):
    def render_content(self, content: Sequence[VolumeRow], width: int, height: int) -> list[Text]:
        if len(content) == 1:
            return _render_day_chart(content[0], width, height)
        return _render_comparison(content, width, height)


class VolumePanel(Panel[VolumeOverview]):
    """One line per watch term and, if it also fits, the day chart of the whole stream."""

    def render_content(self, content: VolumeOverview, width: int, height: int) -> list[Text]:
        if not content.watch_terms:
            return _render_day_chart(content.stream, width, height)
        table = render_table(WATCH_TERM_COLUMNS, content.watch_terms, width)
        if (chart_height := height - len(table)) >= MIN_CHART_HEIGHT:
            return _render_day_chart(content.stream, width, chart_height) + table
        return table if chart_height >= 0 else table[1:]

    def get_subtitle(self) -> str:
        count, height = len(c.watch_terms) if (c := self.model.content) else 0, self.size.height
        if count and height - count - 1 < MIN_CHART_HEIGHT:
            return f"{count - height} more" if count > height else "watch terms"
        return super().get_subtitle()

    def resolve_click(self, x: int, y: int) -> ClickResult:
        return ClickResult("rhythm")


def _render_day_chart(row: VolumeRow, width: int, height: int) -> list[Text]:
    """Render the observed hourly counts above the expected ones, on the same scale."""
    lines = [_render_volume_summary(row), Text()] if height >= MIN_HEIGHT_FOR_SUMMARY else []
    has_baseline = any(value is not None for value in row.expected)
    free_height = height - len(lines) - 1
    plot_height = max(free_height // 2 if has_baseline else free_height - 1, 1)
    maximum = get_axis_maximum(row.observed, row.expected)
    if plot_height > 1:
        maximum = min(get_axis_maximum([maximum], row.band_high), MAX_BAND_RATIO * maximum)
    has_axes = height >= MIN_HEIGHT_FOR_AXES
    margin = CHART_LABEL_WIDTH + AXIS_WIDTH * has_axes
    plot_width = max(width - margin, 1)
    if HOURS < plot_width < 2 * HOURS:  # unequal widths are conspicuous in narrow bars
        plot_width = HOURS

    def add_plot(label: str, bars: list[Text], values: Values, placeholder: str) -> None:
        label = label.ljust(CHART_LABEL_WIDTH)
        if all(value is None for value in values):
            lines.append(style_text(label + placeholder, "muted"))
            return
        for y, line in enumerate(bars):
            prefix = label if y == plot_height - 1 else " " * CHART_LABEL_WIDTH
            axis = render_y_axis(y, plot_height, maximum) if has_axes else ""
            lines.append(Text.assemble((prefix, "muted"), axis, line))

    observed = _render_bars_with_band(row, maximum, plot_width, plot_height)
    expected = render_bars(resample_values(row.expected, plot_width), maximum, plot_height, "muted")
    add_plot("today", observed, row.observed, "no posts yet")
    add_plot("normal", expected, row.expected, "unknown: no earlier day" if row.observed else "")
    return [*lines, _render_hour_axis(margin, plot_width)]


def _render_comparison(rows: Sequence[VolumeRow], width: int, height: int) -> list[Text]:
    """Render the hourly counts of each row, on one scale and over one time axis."""
    maximum = get_axis_maximum(*(row.observed for row in rows))
    plot_height = max((height - 1) // len(rows), 1)
    plot_width = max((width - AXIS_WIDTH - CHART_LABEL_WIDTH) // HOURS * HOURS, HOURS // 2)
    label_width = max(min(width - AXIS_WIDTH - plot_width, MAX_SERIES_LABEL_WIDTH), 1)
    lines = []
    for row, style in zip(rows, COMPARISON_STYLES, strict=False):
        bars = render_bars(resample_values(row.observed, plot_width), maximum, plot_height, style)
        for y, line in enumerate(bars):
            label = style_text(sanitize_text(row.stats.name) if y == plot_height - 1 else "", style)
            label.truncate(label_width, overflow="ellipsis", pad=True)
            lines.append(Text.assemble(label, render_y_axis(y, plot_height, maximum), line))
    return [*lines, _render_hour_axis(label_width + AXIS_WIDTH, plot_width)]


def _render_hour_axis(margin: int, plot_width: int) -> Text:
    hours = range(0, HOURS, 3 if plot_width >= 2 * HOURS else 6)
    return render_x_axis(*((margin + math.ceil(h * plot_width / HOURS), f"{h:02}") for h in hours))


def _render_volume_summary(row: VolumeRow) -> Text:
    if not row.is_fresh:
        return Text()
    line = Text.assemble((format_count(row.stats.observed, "post"), "strong"), " in the past hour")
    if row.stats.expected is not None:
        line.append(f", normally {row.stats.expected:,.0f}", "muted")
    return line


def _get_outlier_signs(row: VolumeRow) -> Values:
    """Return 1 for each hour above the normal band, -1 for a completed hour below it, else 0."""
    completed_hours = sum(count is not None for count in row.observed) - 1
    hours = enumerate(zip(row.observed, row.band_low, row.band_high, strict=True))
    return [
        0
        if count is None
        else (count > (high or math.inf)) - (hour < completed_hours and count < (low or 0))
        for hour, (count, low, high) in hours
    ]


def _render_bars_with_band(row: VolumeRow, maximum: float, width: int, height: int) -> list[Text]:
    bars = render_bars(resample_values(row.observed, width), maximum, height)
    lows, highs, signs = (
        resample_values(values, width)
        for values in (row.band_low, row.band_high, _get_outlier_signs(row))
    )

    def get_cell(y: int, x: int) -> tuple[str, StyleType]:
        value, block, sign = (height - y - 0.5) / height * maximum, bars[y].plain[x], signs[x] or 0
        marker, style = ("▲", "rising") if sign > 0 else ("▼", "falling")
        if sign and y == 0:
            return marker, style
        if block == " " and height > 1 and (lows[x] or 0) <= value <= (highs[x] or -1):
            return "░", "faint"
        return block, style if sign else bars[y].spans[0].style

    def render_row(y: int) -> Text:
        runs = groupby((get_cell(y, x) for x in range(width)), key=itemgetter(1))
        return Text.assemble(*(("".join(glyph for glyph, _ in run), style) for style, run in runs))

    return list(map(render_row, range(height)))


class WeekHeatmap(Panel[VolumeStats]):
    def render_content(self, content: VolumeStats, width: int, height: int) -> list[Text]:
        rates, cell_width = content.weekly_baseline, max((width - HEATMAP_MARGIN) // HOURS, 1)
        maximum = get_axis_maximum(rates)
        shades = (
            (" ", "faint") if rate is None else HEATMAP_SHADES[round(rate / maximum * 4)]
            for rate in rates
        )
        cells = [(glyph * cell_width, style) for glyph, style in shades]
        lines = [
            Text.assemble((f"{name} ", "muted"), *cells[day * HOURS :][:HOURS])
            for day, name in enumerate(WEEKDAYS)
        ]
        ticks = ((HEATMAP_MARGIN + hour * cell_width, f"{hour:02}") for hour in range(0, HOURS, 6))
        return [*lines, render_x_axis(*ticks)]


class HourSummaryPanel(ScrollablePanel[HourSummary]):
    def render_content(self, content: HourSummary, width: int, height: int) -> list[Text]:
        snapshot = content.snapshot
        cascades = () if snapshot.age_seconds else snapshot.cascades[:MAX_SUMMARY_ROWS]
        sections: dict[str, Sequence[tuple[int, Text | str]]] = {
            "watching": [(snapshot.posts_per_hour or 0, "all posts"), *content.term_counts],
            "events": [
                (event.count, event.headline) for event in snapshot.events[:MAX_SUMMARY_ROWS]
            ],
            "cascades": [(item.rate, render_post(item.author, item.text)) for item in cascades],
        }
        lines: list[Text] = []
        for title, rows in sections.items():
            columns: list[Column[tuple[int, Text | str]]] = [
                Column("posts/h", 7, lambda row: format_compact_number(row[0]), right=True),
                Column(title, 0, lambda row: sanitize_text(str(row[1])), max_lines=2),
            ]
            lines += render_table(columns, rows, width) if rows else ()
        return lines
