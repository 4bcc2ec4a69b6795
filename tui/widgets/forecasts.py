"""Forecast accuracy so far, and recent forecasts with their outcomes."""

from collections.abc import Sequence

from rich.text import Text

from analytics.api.snapshot import ForecastAccuracy
from analytics.text.sanitizer import sanitize_text
from replay.lookups.events import ForecastResult
from tui.formatting.arrows import ARROWS, render_arrow
from tui.formatting.charts import render_progress_bar
from tui.formatting.numbers import format_compact_number, format_percent, format_range
from tui.formatting.text_layout import style_text, wrap_text
from tui.view_models import Rows
from tui.widgets.panel import Panel, ScrollablePanel
from tui.widgets.table import Column, create_time_column, render_table


class AccuracyPanel(Panel[ForecastAccuracy]):
    def render_content(self, content: ForecastAccuracy, width: int, height: int) -> list[Text]:
        bar_width = max(min((width - 36) // 2, 40), 0)
        constant = ARROWS[content.constant].glyph if content.constant else ""

        def render_meter(fraction: float | None) -> Text:
            label = style_text(f"{format_percent(fraction):>4} ", "strong")
            return label + render_progress_bar(fraction or 0, bar_width)

        columns: list[Column[tuple[str, float | None, float | None]]] = [
            Column("", 17, lambda metric: metric[0]),
            Column("the forecasts", bar_width + 7, lambda metric: render_meter(metric[1])),
            Column(f"always saying {constant}", 0, lambda metric: render_meter(metric[2])),
        ]
        metrics = [
            ("the right arrow", content.exact, content.constant_exact),
            ("at most one off", content.within_one, content.constant_within_one),
            ("average score", content.credit, content.constant_credit),
        ]
        legend = (
            "A forecast scores 100% for the right arrow, and 25 points less for each arrow off. "
            f"In hindsight, {constant} was the best arrow to show always."
        )
        return [*render_table(columns, metrics, width), Text(), *wrap_text(legend, width, "muted")]


class ForecastResults(ScrollablePanel[Rows[ForecastResult]]):
    def get_records(self, content: Rows[ForecastResult]) -> Sequence[object]:
        return content.items

    def render_content(self, content: Rows[ForecastResult], width: int, height: int) -> list[Text]:
        columns: list[Column[ForecastResult]] = [
            create_time_column("made at", content, lambda r: r.outcome.forecast_time),
            Column("posts/h", 7, lambda r: format_compact_number(r.event.count), right=True),
            Column(
                "forecast", 8, lambda r: format_compact_number(r.event.forecast.count), right=True
            ),
            Column("", 3, lambda r: render_arrow(r.event.forecast.trend)),
            Column("actual", 6, lambda r: format_compact_number(r.outcome.count), "strong", True),
            Column("", 3, lambda r: render_arrow(r.outcome.trend)),
            Column(" likely range", 13, _render_interval_check, min_table_width=100),
            Column("event", 0, lambda r: sanitize_text(r.event.headline), max_lines=2),
        ]
        return render_table(columns, content.items, width)


def _render_interval_check(result: ForecastResult) -> Text:
    low, high = result.event.forecast.low, result.event.forecast.high
    mark = (" ✓", "cool") if low <= result.outcome.count <= high else (" ✗", "warning")
    return Text.assemble(mark, (f" {format_range(low, high)}", "muted"))
