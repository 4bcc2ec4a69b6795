"""The cascade list, and the details and tree of the selected cascade."""

from collections.abc import Sequence

from rich.text import Text

from analytics.api.snapshot import Cascade
from analytics.cascades.claims import get_members
from analytics.cascades.flattened_tree import FlattenedTree, TreeRow
from analytics.text.sanitizer import sanitize_text
from tui.formatting.charts import AXIS_WIDTH, render_forecast_chart, render_sparkline, render_x_axis
from tui.formatting.numbers import format_compact_number, format_count, format_duration
from tui.formatting.text_layout import (
    render_account_counts,
    render_field,
    render_fields,
    render_post,
    style_text,
    truncate_snippet,
    wrap_text,
)
from tui.formatting.times import TimeFormatter
from tui.view_models import CascadeDetails, CascadeList, CascadeTreeContent, Rows
from tui.widgets.details import (
    MIN_TALL_HEIGHT,
    get_chart_height,
    pad_chart,
    render_coordination,
    render_unlisted_warning,
)
from tui.widgets.panel import Panel, ScrollablePanel
from tui.widgets.table import Column, Table

MAX_INDENT_DEPTH = 8  # a deeper post shows its depth as a number
MIN_SHOWN_PROBABILITY, MAX_SHOWN_PROBABILITY = 0.05, 0.99
MAX_PAGE_COUNT = 20  # the page keys traverse any tree in at most this many presses


class CascadeTable(Table[CascadeList, Cascade]):
    def get_rows(self, content: CascadeList) -> Rows[Cascade]:
        return content.rows

    def get_records(self, content: CascadeList) -> Sequence[object]:
        return [*get_members(cascade) for cascade in content.rows.items]

    def get_columns(self, rows: Rows[Cascade]) -> Sequence[Column[Cascade]]:
        def format_final_size(cascade: Cascade) -> str:
            return f"→ {format_compact_number(cascade.final.size):>4}"

        def format_current_rate(cascade: Cascade) -> str:
            content = self.model.content
            return (
                format_compact_number(cascade.rate) if content and content.is_rate_current else "–"
            )

        def render_root(cascade: Cascade) -> Text:
            content, count = self.model.content, len(get_members(cascade))
            is_coordinated = bool(content and content.coordination.get_reason(cascade))
            return Text.assemble(
                ("coordinated " * is_coordinated, "warning"),
                (f"{count} alike " * (count > 1), "forecast"),
                render_post(cascade.author, cascade.text),
            )

        def format_age(cascade: Cascade) -> str:
            return format_duration(rows.timestamp - cascade.started.timestamp())

        return (
            Column("posts", 5, lambda c: format_compact_number(c.size), "strong", right=True),
            Column("forecast", 8, format_final_size, "forecast", right=True),
            Column("posts/h", 8, format_current_rate, right=True, min_table_width=60),
            Column("growth", 8, lambda c: render_sparkline(c.growth)),
            Column("age", 6, format_age, right=True, min_table_width=90),
            Column("first post", 0, render_root),
        )


class CascadeDetail(ScrollablePanel[CascadeDetails]):
    def render_content(self, content: CascadeDetails, width: int, height: int) -> list[Text]:
        cascade, final = content.cascade, content.cascade.final
        members = get_members(cascade)
        summary = Text.assemble(
            (format_count(cascade.size, "post"), "strong"),
            f" in {len(members)} cascades" if members[1:] else "",
            ", heading for ",
            (f"{final.size:,}", "strong"),
            " in 7 days",
            (f" (likely {final.low:,}–{final.high:,})", "muted"),
        )
        lines = render_unlisted_warning(content, width) + wrap_text(summary, width)
        if chart_height := get_chart_height(
            height, is_open=self.can_focus and height >= MIN_TALL_HEIGHT
        ):
            chart, now_x = render_forecast_chart(
                cascade.growth, final.low, final.size, final.high, 2, width, chart_height
            )
            axis = render_x_axis((AXIS_WIDTH, "start"), (now_x - 4, "now"), (width - 6, "7 days"))
            lines += pad_chart([*chart, axis], "posts in all", height)
        lines += render_coordination(content.coordination, width)
        post = render_post(cascade.author, cascade.text)
        lines += render_field("post", post, width, None if self.can_focus else max(height // 4, 3))
        event, rate = Text(), f"{format_count(cascade.rate, 'post')} in the past hour"
        if content.event:
            hint = " (enter)" if self.can_focus else ""
            event = Text.assemble(sanitize_text(content.event.label), (hint, "muted"))
        age = format_duration(content.age_seconds)
        fields = {
            "event": event,
            "alike": Text("\n").join(
                Text(f"{format_count(member.size, 'post')}: ")
                + truncate_snippet(render_post(member.author, member.text))
                for member in members[1:]
            ),
            "began": f"{content.times.format_short(cascade.started)}, {age} ago",
            "rate": rate if content.is_rate_current else "",
            "shape": _format_shape(cascade.depth, cascade.breadth),
            "virality": f"{cascade.wiener:.1f} steps between two posts, on average",
            **(_get_tree_fields(content.tree) if content.tree else {}),
            "note": f"The shape and the tree are of the earliest, with {members[0].size:,} posts. "
            * (len(members) > 1)
            + "Linked by repeated text, since the source names no parents. " * cascade.inferred
            + "If the recording is a sample, sizes are of the sample.",
        }
        return lines + render_fields(fields, width)


class CascadeSummary(CascadeDetail, can_focus=False):
    def get_subtitle(self) -> str:
        """Enter opens this cascade only while the cascade list has the focus."""
        return super().get_subtitle() if isinstance(self.screen.focused, CascadeTable) else ""


def _format_shape(depth: int, breadth: int) -> str:
    return f"{format_count(depth, 'level')} deep, {format_count(breadth, 'post')} wide"


def _get_tree_fields(tree: FlattenedTree) -> dict[str, Text | str]:
    depth, breadth, wiener_index = tree.final_shape
    delay = tree.median_delay
    return {
        "in 7 days": f"{_format_shape(round(depth), round(breadth))}, virality {wiener_index:.1f}",
        "reach": format_count(tree.reach, "follower") if tree.reach else "",
        "delay": f"typically {format_duration(delay)} from a post to its response" if delay else "",
        "spreaders": render_account_counts(tree.spreaders, "response"),
        "next reply": Text("\n").join(
            style_text(
                f"{min(row.parent_probability, MAX_SHOWN_PROBABILITY):.0%} likely to go to ",
                "forecast",
            )
            + truncate_snippet(_render_tree_post(row))
            for row in tree.likeliest_parents
            if row.parent_probability >= MIN_SHOWN_PROBABILITY
        ),
    }


class CascadeTree(Panel[CascadeTreeContent], can_focus=True):
    """Renders only the visible rows, since a tree can have 100,000 posts."""

    _first_row = 0

    @property
    def _row_count(self) -> int:
        return len(self.model.content.tree.posts) if self.model.content else 0

    def get_subtitle(self) -> str:
        is_clipped = self._row_count >= self.size.height
        return f"from {self._first_row + 1:,} of {self._row_count:,}" if is_clipped else ""

    def render_content(self, content: CascadeTreeContent, width: int, height: int) -> list[Text]:
        self._first_row = max(min(self._first_row, self._row_count - height + 1), 0)
        rows = content.tree.get_rows(self._first_row, height - 1)
        header = style_text(" time  responses  next reply  post", "muted")
        return [header, *(_render_tree_row(row, content.times) for row in rows)]

    def get_records(self, content: CascadeTreeContent) -> Sequence[object]:
        return content.tree.get_rows(0, len(content.tree.posts))

    def move_viewport(self, rows: int, pages: int) -> None:
        page_size = max(self.size.height - 1, self._row_count // MAX_PAGE_COUNT)
        self._first_row += rows + pages * page_size

    def on_hide(self) -> None:
        self._first_row = 0


def _render_tree_row(row: TreeRow, times: TimeFormatter) -> Text:
    indent = "│" * (row.depth - 1) if row.depth <= MAX_INDENT_DEPTH else f"{row.depth:>8}"
    probability = min(row.parent_probability, MAX_SHOWN_PROBABILITY)
    return Text.assemble(
        (" " * 7 if row.missing else f"{times.to_local(row.timestamp):%H:%M}  ", "muted"),
        f"{format_compact_number(row.descendant_count) if row.descendant_count else '':>9}  ",
        (
            f"{probability:>10.0%}  " if probability >= MIN_SHOWN_PROBABILITY else " " * 12,
            "forecast",
        ),
        (f"{indent}├ " if row.depth else "", "faint"),
        _render_tree_post(row),
    )


def _render_tree_post(row: TreeRow) -> Text:
    if row.repost and row.depth:
        author = f"@{sanitize_text(row.author)} " if row.author else ""
        return Text.assemble((author, "author"), ("reposted", "muted"))
    return render_post(row.author, row.text)
