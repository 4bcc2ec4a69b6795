"""Finds the tables of posts in a file, and the header of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from statistics import median, mode

import polars as pl

from replay.core.errors import UnknownFormatError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.formats.generic_table import FIELD_ALIASES, normalize_header
from replay.readers.column_mapping import (
    SAMPLE_ROWS,
    ColumnMapping,
    map_columns,
    validate_overrides,
)
from replay.readers.column_profile import DATE_TIME, SNOWFLAKE_ID, STATUS_URL, UNIX_TIME
from replay.readers.column_selection import AmbiguousColumnsError
from replay.readers.csv_splitter import split_rows
from replay.readers.normalization import EMPTY_POSTS, ParseTask
from replay.readers.small_files import SMALL_FILE_BYTES, SmallFileTask
from replay.readers.table_reader import ChunkLoader, CsvTable, Header, Table, parse_csv_rows

# Sentiment140 has no header, so its first three cells identify it.
_SENTIMENT140_CELLS = re.compile(r"[024]\t\d+\t\w{3} \w{3} \d\d [\d:]{8} \w+ \d{4}")
_SENTIMENT140_NAMES = ["polarity", "id", "date", "query", "user", "text"]
_ALIASES = frozenset(chain(*FIELD_ALIASES.values()))


@dataclass(frozen=True)
class TableLayout:
    header: Header
    mapping: ColumnMapping


def create_table_tasks(tables: Sequence[Table], options: ReadOptions) -> Iterator[ParseTask]:
    """Yield the tasks of one file. Raises `UnknownFormatError` if no table contains posts."""
    for table, layout in _select_post_tables(tables, options):
        mapping = layout.mapping
        size_bytes = len(table.head) if isinstance(table, CsvTable) else SMALL_FILE_BYTES
        for load in table.iter_chunks(layout.header, mapping.column_indices):
            if size_bytes < SMALL_FILE_BYTES and mapping.is_post_table:
                yield SmallFileTask(mapping.format, size_bytes, load, mapping.convert_chunks)
            else:
                yield partial(_parse_chunk, load, mapping)


def detect_csv_layout(head: bytes, options: ReadOptions) -> TableLayout:
    """Raises `UnknownFormatError` if `head`, the start of a CSV file, is no table of posts."""
    return _select_post_tables([CsvTable(iter([head]), ImportCounters())], options)[0][1]


def read_csv_rows(
    data: bytes, first_line: int, layout: TableLayout, counters: ImportCounters
) -> tuple[pl.DataFrame, bytes]:
    """Return the posts in some lines of a growing file, and the bytes of an incomplete row.

    Only the last line of the file may lack a newline.
    """
    dialect, is_final = layout.header.dialect, not data.endswith(b"\n")
    rows, remainder, _ = split_rows(data, first_line, dialect, counters, is_final=is_final)
    if not rows.data.strip():
        return EMPTY_POSTS, remainder
    cells = parse_csv_rows(rows, dialect, layout.mapping.column_indices, 0, counters)
    return layout.mapping.convert_cells(cells, counters), remainder


def _select_post_tables(
    tables: Sequence[Table], options: ReadOptions
) -> list[tuple[Table, TableLayout]]:
    """Return the tables with a named text column, or else those with the most mapped columns."""
    matches, errors = [], []
    for table in (table for table in tables if table.header_candidates):
        try:
            matches.append((table, _find_layout(table, options)))
        except UnknownFormatError as error:
            errors.append(error)

    selected = [
        (table, layout)
        for table, layout in matches
        if layout.mapping.is_post_table and "text" in layout.mapping.format.fields
    ]
    if not selected:
        ambiguous = [error for error in errors if isinstance(error, AmbiguousColumnsError)]
        if ambiguous or not matches:
            empty = UnknownFormatError("the file is empty. Give a recording that contains posts.")
            raise next(chain(ambiguous, errors), empty)
        scores = [_score_mapping(layout.mapping) for _, layout in matches]
        selected = list(compress(matches, (score == max(scores) for score in scores)))
    for _, layout in selected:
        validate_overrides(layout.header.names, options)
    return selected


def _score_mapping(mapping: ColumnMapping) -> tuple[bool, int]:
    return "text" in mapping.format.fields, len(mapping.column_indices)


def _find_layout(table: Table, options: ReadOptions) -> TableLayout:
    header, type_name = _find_header(table, options), table.type_name
    rows = [row for row in table.read_rows(header, SAMPLE_ROWS) if row != header.names]
    if rows and not header.line_count and _SENTIMENT140_CELLS.search("\t".join(rows[0][:3])):
        header, type_name = Header(_SENTIMENT140_NAMES, 0, header.separator), "Sentiment140 CSV"
    width = len(header.names)
    padded_rows = ([*row, *[""] * (width - len(row))][:width] for row in rows)
    sample = list(zip(*padded_rows, strict=True)) or [()] * width
    try:
        return TableLayout(header, map_columns(header.names, sample, type_name, options))
    except UnknownFormatError:
        is_binary = re.search(r"[\0-\x08\ufffd]", "".join(header.names))
        if not options.columns and (width < 2 or is_binary):
            raise UnknownFormatError(
                "not a recording of posts. "
                "Give JSON, CSV, Parquet, xlsx or SQLite with a time for each post."
            ) from None
        raise


def _find_header(table: Table, options: ReadOptions) -> Header:
    """Return the row with the most known names, or else the row before the first data row.

    Without such a row, the columns are named "column 1" and so on.
    """
    candidates = table.header_candidates
    if not candidates[0].line_count:  # the names are in a schema
        return candidates[0]
    known_names = _ALIASES.union(map(normalize_header, options.columns.values()))

    def count_known_names(header: Header) -> int:
        short_names = (name for name in header.names if len(name) < 100)
        return len(known_names.intersection(map(normalize_header, short_names)))

    if count_known_names(candidates[0]) >= 3 and not _has_time_cell(candidates[0].names):
        return candidates[0]  # ranking the other rows would take a tenth of a small file's import
    ranked = sorted(candidates, key=count_known_names, reverse=True)
    for header in ranked:
        if count_known_names(header) >= 2 and not _has_time_cell(header.names):
            return header
    data_rows = [row for row in candidates if _has_time_cell(row.names)]
    if not data_rows:
        first_rows = (row for row in candidates if row.line_count <= candidates[0].line_count + 1)
        return ranked[0] if count_known_names(ranked[0]) else max(first_rows, key=_count_cells)
    # A title may have a date too, but it has fewer cells.
    min_cell_count = median(map(_count_cells, data_rows)) / 2
    first_row = next(row for row in data_rows if _count_cells(row) > min_cell_count)
    preceding = [
        row
        for row in candidates
        if row.separator == first_row.separator
        and row.line_count < first_row.line_count
        and _count_cells(row) > min_cell_count
    ]
    if preceding:
        return max(preceding, key=lambda row: (count_known_names(row), _count_cells(row)))
    rows = table.read_rows(Header((), first_row.line_count - 1, first_row.separator), SAMPLE_ROWS)
    column_count = mode(map(len, rows)) if rows else len(first_row.names)
    names = [f"column {index + 1}" for index in range(column_count)]
    line_count = 0 if first_row.line_count == candidates[0].line_count else first_row.line_count - 1
    return Header(names, line_count, first_row.separator)


def _count_cells(row: Header) -> int:
    return sum(map(bool, row.names))


def _has_time_cell(cells: Sequence[str]) -> bool:
    patterns = DATE_TIME, UNIX_TIME, SNOWFLAKE_ID, STATUS_URL
    return any(pattern.fullmatch(cell.strip()) for cell in cells for pattern in patterns)


def _parse_chunk(
    load: ChunkLoader, mapping: ColumnMapping, counters: ImportCounters
) -> pl.DataFrame:
    return mapping.convert_cells(load(0, counters), counters)
