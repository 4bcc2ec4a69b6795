"""The feed or search results, the selected post, and the recording's import summary."""

from collections.abc import Sequence

from rich.text import Text

from analytics.text.sanitizer import sanitize_text
from replay.lookups.search import SearchResult
from tui.formatting.text_layout import render_field, render_fields, render_post, wrap_text
from tui.view_models import Rows
from tui.widgets.panel import ScrollablePanel
from tui.widgets.table import Column, RowsTable, create_time_column


class PostTable(RowsTable[SearchResult]):
    def get_columns(self, rows: Rows[SearchResult]) -> Sequence[Column[SearchResult]]:
        return (
            create_time_column("time", rows, lambda post: post.time),
            Column("post", 0, lambda post: render_post(post.author, post.text)),
        )


class PostDetail(ScrollablePanel[SearchResult]):
    def render_content(self, content: SearchResult, width: int, height: int) -> list[Text]:
        links = sanitize_text(" ".join(content.links or ()))
        lines = wrap_text(render_post(content.author, content.text), width)
        return lines + render_field("links", links, width)


class ImportSummaryPanel(ScrollablePanel[dict[str, list[str]]]):
    def render_content(self, content: dict[str, list[str]], width: int, height: int) -> list[Text]:
        fields = {label: "\n".join(map(sanitize_text, lines)) for label, lines in content.items()}
        return render_fields(fields, width)
