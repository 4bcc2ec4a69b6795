"""The participant and likely-follower lists, and the details of one account."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rich.text import Text
from textual.message import Message

from analytics.accounts.activity import AccountActivity
from analytics.text.sanitizer import sanitize_text
from tui.formatting.charts import (
    AXIS_WIDTH,
    get_axis_maximum,
    render_bars,
    render_sparkline,
    render_x_axis,
    render_y_axis,
    resample_values,
)
from tui.formatting.numbers import format_compact_number, format_count
from tui.formatting.text_layout import render_account_counts, render_fields, style_text
from tui.view_models import AccountDetails, AccountRow, Rows
from tui.widgets.panel import ScrollablePanel
from tui.widgets.table import Column, RowsTable

ROLE_LABELS = {
    "started": ("first", "strong"),
    "amplifies": ("spread it", "strong"),
    "next": ("may join", "forecast"),
    "automated": ("automated", "warning"),
}
MIN_NAME_WIDTH = 16  # the longest Twitter handle
MAX_NAME_WIDTH = 34  # a long Bluesky handle
MIN_HEIGHT_FOR_CHART = 20
CHART_HEIGHT = 7


class ParticipantTable(RowsTable[AccountRow]):
    class CapacityChanged(Message):
        def __init__(self, row_count: int) -> None:
            super().__init__()
            self.row_count = row_count

    def on_resize(self) -> None:
        if self.size.height:
            self.post_message(self.CapacityChanged(self.size.height - 1))

    def get_columns(self, rows: Rows[AccountRow]) -> Sequence[Column[AccountRow]]:
        continuations = {row for above, row in pairwise(rows.items) if above.role == row.role}

        def render_role(row: AccountRow) -> Text | str:
            return "" if row in continuations else style_text(*ROLE_LABELS[row.role])

        def format_first_post_time(row: AccountRow) -> str:
            return rows.times.format_short(row.first_post_time) if row.first_post_time else ""

        return (
            Column("role", 9, render_role),
            _create_name_column(rows, self.size.width),
            Column("joined", 9, format_first_post_time, right=True, min_table_width=100),
            Column("why", 0, _render_reason),
        )


class FollowerTable(RowsTable[AccountRow]):
    def get_columns(self, rows: Rows[AccountRow]) -> Sequence[Column[AccountRow]]:
        return (
            _create_name_column(rows, self.size.width),
            Column("score 0–1", 9, lambda row: f"{row.probability:.2f}", "forecast", right=True),
            Column("why", 0, _render_reason),
        )


class TopAccountTable(RowsTable[AccountRow]):
    def render_header(self, rows: Rows[AccountRow], width: int) -> list[Text]:
        return []

    def get_columns(self, rows: Rows[AccountRow]) -> Sequence[Column[AccountRow]]:
        count_column = Column[AccountRow](
            "", max(len(row.reason) for row in rows.items), lambda row: row.reason, right=True
        )
        return count_column, replace(_create_name_column(rows, 0), width=0)


def _create_name_column(rows: Rows[AccountRow], table_width: int) -> Column[AccountRow]:
    longest = max((len(row.account or "") + 1 for row in rows.items), default=0)
    return Column(
        "account",
        max(min(longest, table_width // 4, MAX_NAME_WIDTH), MIN_NAME_WIDTH),
        lambda row: style_text(f"@{sanitize_text(row.account)}", "author") if row.account else "–",
    )


def _render_reason(row: AccountRow) -> Text:
    return Text.assemble(sanitize_text(row.reason) if row.account else (row.reason, "muted"))


class AccountDetail(ScrollablePanel[AccountDetails], can_focus=False):
    def render_content(self, content: AccountDetails, width: int, height: int) -> list[Text]:
        activity, predictions = content.activity, content.predictions
        counts, responses = activity.post_counts, activity.response_count
        start_label = content.times.format_short(activity.start_timestamp)
        has_chart = height >= MIN_HEIGHT_FOR_CHART and any(counts)
        if predictions:
            words = sanitize_text(", ".join(predictions.interests))
            interests = Text(predictions.error_message or words or "unknown")
            automation = "".join(sanitize_text(item.reason) for item in predictions.automated)
        else:
            interests, automation = style_text(content.pending_message, "muted"), ""
        degrees = (activity.follower_count, "followers"), (activity.followee_count, "following")
        fields: dict[str, Text | str] = {
            "activity": _render_post_counts(activity, start_label),
            "when": _render_activity_sparkline(counts) if any(counts) and not has_chart else "",
            "received": f"{responses:,} reposts and replies" if responses else "",
            "engages": render_account_counts(activity.top_targets, "time"),
            # Rounded, since an exact count could identify a pseudonymized account.
            "profile": ", ".join(
                f"{format_compact_number(count)} {noun}"
                for count, noun in degrees
                if count is not None
            ),
            "automated": style_text(automation, "warning"),
            "interests": interests,
        }
        lines = [*_render_activity_chart(counts, start_label, width), Text()] if has_chart else []
        return lines + render_fields(fields, width)


def _render_post_counts(activity: AccountActivity, start_label: str) -> Text:
    kinds = (activity.repost_count, "repost", "reposts"), (activity.reply_count, "reply", "replies")
    parts = [f"{n:,} {singular if n == 1 else plural}" for n, singular, plural in kinds if n]
    suffix = f", with {' and '.join(parts)}" if parts else ""
    total = format_count(sum(activity.post_counts), "post")
    return Text.assemble((total, "strong"), f" since {start_label}{suffix}")


def _render_activity_sparkline(counts: Sequence[int]) -> Text:
    blocks = render_sparkline(counts).plain
    cells = (("·", "faint") if block == " " else (block, "cool") for block in blocks)
    return Text.assemble(*cells, (" now", "muted"))


def _render_activity_chart(counts: Sequence[int], start_label: str, width: int) -> list[Text]:
    plot_width = max((width - AXIS_WIDTH) // len(counts), 1) * len(counts)
    maximum = get_axis_maximum(counts)
    bars = render_bars(resample_values(counts, plot_width), maximum, CHART_HEIGHT)
    return [
        style_text("posts", "muted"),
        *(render_y_axis(y, CHART_HEIGHT, maximum) + line for y, line in enumerate(bars)),
        render_x_axis((AXIS_WIDTH, start_label), (AXIS_WIDTH + plot_width - 3, "now")),
    ]
