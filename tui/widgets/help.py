"""The command palette, and the help view's reference of keys, arrows and terms."""

from collections.abc import Sequence
from itertools import pairwise, zip_longest

from rich.text import Text

from tui.formatting.arrows import ARROWS, NO_ARROW, render_arrow
from tui.formatting.text_layout import style_text, wrap_text
from tui.view_models import CommandRow, Rows
from tui.widgets.panel import ScrollablePanel
from tui.widgets.table import Column, RowsTable

type Sections = dict[str, dict[str, str]]  # descriptions, by section title and then by term

LEGEND = {
    "Events: stories that are breaking": {
        "headline": "a sentence from one post, by the @name below it",
        "updated": "when the latest development was detected",
        "posts/h": "posts in the past hour",
        "likely": "8 times in 10, the actual count is in this range",
        "!": "an incident: a disaster, accident, attack or outage",
    },
    "Cascades: a post, its reposts and replies": {
        "forecast": "posts expected when it is seven days old",
        "growth": "its posts, from its start to now",
        "alike": "cascades that say nearly the same thing",
        "responses": "reposts and replies",
        "next reply": "the chance that this post gets the next one",
    },
    "Daily rhythm": {
        "normal": "posts/h at this time on earlier days",
        "░": "the range that raises no alert",
    },
    "Timeline and alerts": {
        "new": "since you last had this view open",
        "! »": "a major event; a viral cascade",
        "▲ ▼ ×": "a surge; a drop; a gap in the stream",
    },
    "The top lines": {
        "▂▅▇┃···": "posts up to now, and alerts",
        "• ╌ ◆": "a new event; no posts; a bookmark",
        "600x": "the speed, against real time",
        "lagging": "the analysis is slower than the speed",
        "seeking": "waiting for a time to be analysed",
    },
}
INPUT_DESCRIPTIONS = {
    "Mouse": {
        "row": "click to select, and again to open",
        "titles": "click to sort",
        "the bar": "click to go there",
        "top line": "click to pause or play",
        "hint": "click to do it",
        "wheel": "move through a list",
        "shift": "hold it to select text",
    },
    "While typing": {
        "enter": "do it",
        "esc": "cancel",
        "→": "add to the suggestion",
        "ctrl+w": "erase a word",
        "ctrl+u": "erase the line",
    },
}
TERM_WIDTH = 11
MIN_TWO_COLUMN_WIDTH = 72


class CommandTable(RowsTable[CommandRow]):
    def to_record(self, row: CommandRow) -> object:
        return {"name": row.name, "keys": row.keys, "action": row.name, "does": row.description}

    def get_columns(self, rows: Rows[CommandRow]) -> Sequence[Column[CommandRow]]:
        return (
            Column("key", 10, lambda row: row.keys, "key"),
            Column("does", 40, lambda row: row.description),
            Column("in the settings", 0, lambda row: row.name, "muted", min_table_width=68),
        )


class HelpPanel(ScrollablePanel[Sections]):
    def render_content(self, content: Sections, width: int, height: int) -> list[Text]:
        pair_count = min(width // MIN_TWO_COLUMN_WIDTH, 2)
        column_width = width // max(2 * pair_count, 1)
        keys = _render_sections(content | INPUT_DESCRIPTIONS, column_width)
        legend = [style_text("Arrows: next hour against this one", "strong")]
        for trend, arrow in reversed(ARROWS.items()):
            legend += _render_entry(render_arrow(trend), arrow.meaning, column_width, indent=4)
        legend += wrap_text(f"{NO_ARROW.glyph}: {NO_ARROW.meaning}", column_width - 1)
        legend += [Text(), *_render_sections(LEGEND, column_width)]
        if not pair_count:
            return keys + legend
        columns = [*_split_columns(keys, pair_count), *_split_columns(legend, pair_count)]
        return [
            Text().join(cell + " " * (column_width - cell.cell_len) for cell in row)
            for row in zip_longest(*columns, fillvalue=Text())
        ]


def _split_columns(lines: list[Text], column_count: int) -> list[list[Text]]:
    """Split at the blank lines that give the most nearly equal lengths."""
    blank_indices = [index for index, line in enumerate(lines) if not line]
    targets = (len(lines) * column // column_count for column in range(1, column_count))
    splits = (min(blank_indices, key=lambda index: abs(index - target)) for target in targets)
    return [lines[start + 1 : stop] for start, stop in pairwise([-1, *splits, len(lines)])]


def _render_sections(sections: Sections, width: int) -> list[Text]:
    lines = []
    for title, entries in sections.items():
        lines += wrap_text(title, width, "strong")
        for term, description in entries.items():
            lines += _render_entry(style_text(term, "key"), description, width)
        lines.append(Text())
    return lines[:-1]


def _render_entry(term: Text, description: str, width: int, indent: int = TERM_WIDTH) -> list[Text]:
    first, *rest = wrap_text(description, width - indent - 2)
    first = Text.assemble(term, " " * (indent - term.cell_len), first)
    return [first, *(Text.assemble(" " * indent, line) for line in rest)]
