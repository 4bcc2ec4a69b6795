"""The timeline: the developments of all events up to the cursor."""

from collections.abc import Sequence

from rich.text import Text

from analytics.text.sanitizer import sanitize_text
from replay.engine.timeline import TimelineEntry
from tui.formatting.attribution import format_attribution
from tui.formatting.numbers import format_compact_number
from tui.formatting.triage import format_triage, is_incident
from tui.view_models import Rows
from tui.widgets.table import Column, RowsTable, create_time_column


class TimelineTable(RowsTable[TimelineEntry]):
    def get_columns(self, rows: Rows[TimelineEntry]) -> Sequence[Column[TimelineEntry]]:
        return (
            create_time_column("known at", rows, lambda entry: entry.time, marks_new=True),
            Column("posts/h", 8, _format_count, "muted", right=True, min_table_width=60),
            Column("headline", 0, _render_headline, max_lines=4),
        )


def _format_count(entry: TimelineEntry) -> str:
    return format_compact_number(entry.count)


def _render_headline(entry: TimelineEntry) -> Text:
    author = format_attribution(entry.post, entry.headline)
    text = Text.assemble(sanitize_text(entry.headline), (author and f" · {author}", "muted"))
    if is_incident(entry):
        return Text.assemble((f"{format_triage(entry)}\n", "warning"), text)
    return Text.assemble(text, (f" · {tags}" if (tags := format_triage(entry)) else "", "muted"))
