"""Tables whose columns depend on the available width."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial

from rich.text import Text

from tui.formatting.text_layout import style_text, wrap_text
from tui.view_models import Rows
from tui.widgets.panel import ClickResult, Panel

MIN_WIDTH_FOR_WIDE_GAP = 44


@dataclass(frozen=True)
class Column[Row]:
    title: str
    width: int  # 0 for the rest of the line; use it for post text, whose width is unreliable
    render_cell: Callable[[Row], Text | str]
    style: str = ""  # applies to cells that are plain strings
    right: bool = False
    min_table_width: int = 0
    max_lines: int = 1  # above 1, a column of width 0 wraps

    def align_cell(self, content: Text | str) -> Text:
        cell = style_text(content, self.style) if isinstance(content, str) else content.copy()
        if self.width:
            cell.truncate(self.width, overflow="ellipsis")
            cell.align("right" if self.right else "left", self.width)
        return cell


def create_time_column[Row](
    title: str, rows: Rows[Row], get_time: Callable[[Row], datetime], *, marks_new: bool = False
) -> Column[Row]:
    """With `marks_new`, "new" precedes each time after `rows.seen_timestamp`."""

    def render_time(row: Row) -> Text:
        is_new = marks_new and get_time(row).timestamp() > rows.seen_timestamp
        return Text.assemble(("new " * is_new, "key"), rows.times.format_short(get_time(row)))

    width = max([len(title), *(len(render_time(row)) for row in rows.items)])
    return Column(title, width, render_time, right=True)


def render_table[Row](
    columns: Sequence[Column[Row]], rows: Iterable[Row], width: int
) -> list[Text]:
    """Return the header line, then the lines of each row."""
    titles = (c.align_cell(c.title).plain for c in columns if width >= c.min_table_width)
    lines = [*_render_cells(columns, row, width) for row in rows]
    return [style_text(_get_column_gap(width).join(titles), "muted"), *lines]


def _get_column_gap(table_width: int) -> str:
    return "  " if table_width >= MIN_WIDTH_FOR_WIDE_GAP else " "


def _render_cells[Row](columns: Sequence[Column[Row]], row: Row, width: int) -> list[Text]:
    columns = [column for column in columns if width >= column.min_table_width]
    cells = [column.align_cell(column.render_cell(row)) for column in columns]
    gap = _get_column_gap(width)
    wrapped, indent = [], sum(column.width + len(gap) for column in columns[:-1])
    if (max_lines := columns[-1].max_lines) > 1:
        cells[-1], *wrapped = wrap_text(cells[-1], width - indent, max_lines=max_lines)
    return [Text(gap).join(cells), *(Text.assemble(" " * indent, line) for line in wrapped)]


class Table[Content, Row](Panel[Content], can_focus=True):
    """A panel with a selected row. The selection is in the state; only scrolling is local."""

    _first_row = 0
    _last_clicked_row: int | None = None
    _row_by_line: Sequence[int | None] = ()  # None for the header
    _position = ""  # of the selected row, if some rows are out of view

    def get_rows(self, content: Content) -> Rows[Row] | None:
        raise NotImplementedError

    def get_columns(self, rows: Rows[Row]) -> Sequence[Column[Row]]:
        raise NotImplementedError

    def to_record(self, row: Row) -> object:
        return row

    def get_records(self, content: Content) -> Sequence[object]:
        return list(map(self.to_record, rows.items)) if (rows := self.get_rows(content)) else ()

    def render_header(self, rows: Rows[Row], width: int) -> list[Text]:
        return render_table(self.get_columns(rows), (), width)

    def create_row_renderer(self, rows: Rows[Row], width: int) -> Callable[[Row], list[Text]]:
        return partial(_render_cells, self.get_columns(rows), width=width)

    def get_page_size(self) -> int:
        return len(set(self._row_by_line) - {None})

    def get_subtitle(self) -> str:
        return " · ".join(filter(None, [self._position, self.model.subtitle]))

    def render_model(self, width: int, height: int) -> list[Text]:
        self._row_by_line, self._position = (), ""
        return super().render_model(width, height)

    def render_content(self, content: Content, width: int, height: int) -> list[Text]:
        if (rows := self.get_rows(content)) is None:
            return self.render_placeholder(width, height)
        render_lines = self.create_row_renderer(rows, width - 1)
        render_row = cache(lambda index: render_lines(rows.items[index]))
        lines = [Text.assemble(" ", line) for line in self.render_header(rows, width - 1)]
        row_by_line: list[int | None] = [None] * len(lines)
        selected, row_count, body_height = rows.selected_index, len(rows.items), height - len(lines)

        def find_first_row(last_row: int) -> int:
            """Return the smallest index from which all rows up to `last_row` fit."""
            first, line_count = last_row, len(render_row(last_row))
            while first and (line_count := line_count + len(render_row(first - 1))) <= body_height:
                first -= 1
            return first

        first = max(min(self._first_row, selected), find_first_row(selected))
        if first and row_count - first < body_height:  # leave no blank lines after the last row
            first = min(first, find_first_row(row_count - 1))
        self._first_row = first
        for index in range(first, row_count):
            if len(lines) >= height:
                break
            is_selected = index == selected and self.has_focus
            lines += _mark_row(render_row(index), is_selected, rows.is_pinned[index], width)
            row_by_line += [index] * len(render_row(index))
        self._row_by_line = row_by_line
        if first or len(lines) > height or row_by_line[-1] != row_count - 1:
            self._position = f"{selected + 1} of {row_count}"
        return lines

    def resolve_click(self, x: int, y: int) -> ClickResult:
        """A click on the header sorts, one on a row selects it, and a second one opens it."""
        rows = None if self.model.content is None else self.get_rows(self.model.content)
        if rows is None or y >= len(self._row_by_line):
            return ClickResult()
        if (index := self._row_by_line[y]) is None:
            return ClickResult("sort")
        is_repeat = self._last_clicked_row == index == rows.selected_index
        self._last_clicked_row = index
        return ClickResult("open" if is_repeat else None, index)


def _mark_row(lines: list[Text], is_selected: bool, is_pinned: bool, width: int) -> list[Text]:
    """Prefix `lines` with the selection bar, and the first one with the pin."""
    bar, pin = ("▌", "█") if is_selected else (" ", "•")
    marked = []
    for y, cells in enumerate(lines):
        line = Text.assemble((pin if is_pinned and not y else bar, "key"), cells)
        if is_selected:
            line.pad_right(max(width - line.cell_len, 0))
            line.stylize_before("selected")
        marked.append(line)
    return marked


class RowsTable[Row](Table[Rows[Row], Row]):
    """A table whose content is only its rows."""

    def get_rows(self, content: Rows[Row]) -> Rows[Row]:
        return content
