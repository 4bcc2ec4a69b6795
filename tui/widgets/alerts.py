"""The alert log."""

from collections.abc import Sequence

from rich.text import Text

from analytics.api.alerts import CLEARED
from replay.engine.alert_log import format_alert_counts
from tui.formatting.alert_marks import format_alert_subject, render_alert_kind
from tui.formatting.text_layout import style_text
from tui.view_models import AlertRow, Rows
from tui.widgets.table import Column, RowsTable, create_time_column


class AlertTable(RowsTable[AlertRow]):
    def to_record(self, row: AlertRow) -> object:
        return {"second": row.timestamp, "alert": row.alert}

    def get_columns(self, rows: Rows[AlertRow]) -> Sequence[Column[AlertRow]]:
        return (
            create_time_column("raised", rows, lambda row: row.alert.time, marks_new=True),
            Column("kind", 9, lambda row: render_alert_kind(row.alert)),
            Column("severity", 8, lambda row: row.alert.severity, min_table_width=90),
            Column("state", 7, _render_state),
            Column("about, and posts when raised", 0, _render_subject, max_lines=4),
        )


def _render_subject(row: AlertRow) -> Text:
    counts = format_alert_counts(row.alert)
    return Text.assemble(format_alert_subject(row.alert), (counts and f" · {counts}", "muted"))


def _render_state(row: AlertRow) -> Text | str:
    if not row.is_open:
        return style_text(CLEARED, "muted")
    return "seen" if row.is_acknowledged else style_text("open", "strong")
