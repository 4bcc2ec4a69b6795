"""Reads CSV, Parquet, xlsx and SQLite as chunks of string cells, for posts and auxiliary tables.

The caller selects one of a table's `header_candidates`, then requests the columns that it needs.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import chain, islice
from typing import Protocol

import polars as pl
lazy import fastexcel

from replay.core.errors import UnknownFormatError
from replay.core.import_statistics import ImportCounters
from replay.readers.csv_splitter import (
    MAX_ROW_BYTES,
    SEPARATORS,
    CsvDialect,
    CsvRows,
    repair_rows,
    split_rows,
)
from replay.readers.normalization import LINE_COLUMN
from replay.readers.sqlite_database import SqliteDatabase
from replay.sources.archives import ARCHIVE_ERRORS, SKIP_DAMAGED_ARCHIVE, SourceFile
from replay.sources.decoding import SAMPLE_BYTES
from replay.sources.file_types import FileType, detect_file_type

MAX_HEADER_ROWS = 30  # titles and notes may precede the header
CSV_CHUNK_LINES = 150_000
BINARY_CHUNK_ROWS = 100_000
LINE_SAMPLING_STRIDE = 101  # bytes between the samples that estimate a block's line count

type ColumnIndices = Mapping[str, int]  # output column name to index in the header
# Takes an offset to add to the line numbers. Returns the cells as strings, with `LINE_COLUMN`.
type ChunkLoader = Callable[[int, ImportCounters], pl.DataFrame]


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    line_count: int  # of the lines before the first data row
    separator: str = ""  # CSV only

    @property
    def dialect(self) -> CsvDialect:
        return CsvDialect(self.separator, len(self.names))


class Table(Protocol):
    type_name: str
    header_candidates: list[Header]

    def read_rows(self, header: Header, max_count: int) -> list[list[str]]:
        """Return the first non-blank rows after `header`, with "" for null."""

    def iter_chunks(self, header: Header, columns: ColumnIndices) -> Iterator[ChunkLoader]:
        """Yield a loader for each chunk of rows after `header`. A loader may run on any thread."""


class CsvTable:
    type_name = "CSV"

    def __init__(self, blocks: Iterator[bytes], counters: ImportCounters) -> None:
        self.head = next(blocks, b"")
        if re.match(rb"[^\r\n]*\r+[^\r\n]", self.head):  # classic Mac OS line endings
            self.head = self.head.replace(b"\r", b"\n")
            blocks = (block.replace(b"\r", b"\n") for block in blocks)
        self._remaining_blocks, self._counters = blocks, counters
        sample = self.head[:SAMPLE_BYTES].decode(errors="replace")
        self._sample_lines = sample.replace("\r", "").split("\n")
        self.header_candidates = [
            Header(_split_line(line, separator), line_number, separator)
            for line_number, line in enumerate(self._sample_lines[:MAX_HEADER_ROWS], 1)
            for separator in SEPARATORS
            if line.strip() and (separator in line or separator == SEPARATORS[0])
        ]

    def read_rows(self, header: Header, max_count: int) -> list[list[str]]:
        lines = (f"{line}\n" for line in self._sample_lines[header.line_count :])
        rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        sample = _take_nonblank_rows(rows, max_count)
        is_truncated = len(self.head) > SAMPLE_BYTES and 1 < len(sample) < max_count
        return sample[:-1] if is_truncated else sample

    def iter_chunks(self, header: Header, columns: ColumnIndices) -> Iterator[ChunkLoader]:
        header_bytes = sum(map(len, islice(BytesIO(self.head), header.line_count)))
        blocks = _limit_block_lines(chain([self.head[header_bytes:]], self._remaining_blocks))
        line, remainder = header.line_count + 1, b""
        for block in chain(blocks, [b""]):
            if not block and self._counters.skip_counts[SKIP_DAMAGED_ARCHIVE]:
                remainder = remainder[: remainder.rfind(b"\n") + 1]  # drop the truncated line
            rows, remainder, line_count = split_rows(
                remainder + block, line, header.dialect, self._counters, is_final=not block
            )
            line += line_count
            # Keep only as much of an overlong line as is needed to reject it.
            remainder = remainder[: remainder.rfind(b"\n") + MAX_ROW_BYTES + 2]
            if rows.data and not rows.data.isspace():
                yield partial(parse_csv_rows, rows, header.dialect, columns)


class ParquetTable:
    type_name = "Parquet"

    def __init__(self, file: SourceFile) -> None:
        with _translate_parquet_errors():
            rows = pl.scan_parquet(file.stream if file.is_on_disk else file.stream.read())
            while structs := rows.select(pl.selectors.struct()).collect_schema().names():
                rows = rows.unnest(structs, separator=".")
            self._rows, schema = rows, rows.collect_schema()
        self._strings = [_cast_to_string(*column) for column in enumerate(schema.dtypes())]
        self.header_candidates = [Header(schema.names(), 0)]

    def read_rows(self, header: Header, max_count: int) -> list[list[str]]:
        with _translate_parquet_errors():
            strings = (cell.alias(str(index)) for index, cell in enumerate(self._strings))
            return _get_rows(self._rows.head(max_count).select(strings).collect())

    def iter_chunks(self, header: Header, columns: ColumnIndices) -> Iterator[ChunkLoader]:
        cells = self._rows.select(**{name: self._strings[index] for name, index in columns.items()})
        with _translate_parquet_errors():
            for start in range(0, self._rows.select(pl.len()).collect().item(), BINARY_CHUNK_ROWS):
                chunk = cells.slice(start, BINARY_CHUNK_ROWS).collect()
                yield partial(_add_line_numbers, chunk, start + 1)


class WorksheetTable:
    type_name = "xlsx"

    def __init__(self, cells: pl.DataFrame) -> None:
        self._cells = cells
        rows = enumerate(_get_rows(cells.head(MAX_HEADER_ROWS)), 1)
        self.header_candidates = [Header(row, row_number) for row_number, row in rows if any(row)]

    def read_rows(self, header: Header, max_count: int) -> list[list[str]]:
        cells = self._cells.slice(header.line_count, max_count + MAX_HEADER_ROWS)
        return _take_nonblank_rows(_get_rows(cells), max_count)

    def iter_chunks(self, header: Header, columns: ColumnIndices) -> Iterator[ChunkLoader]:
        rows = self._cells[header.line_count :]
        cells = pl.DataFrame(
            {name: _strip_midnight(rows.to_series(index)) for name, index in columns.items()}
        )
        for start in range(0, cells.height, BINARY_CHUNK_ROWS):
            chunk = cells.slice(start, BINARY_CHUNK_ROWS)
            yield partial(_add_line_numbers, chunk, header.line_count + 1 + start)


class SqliteTable:
    type_name = "SQLite"

    def __init__(self, database: SqliteDatabase, name: str, column_names: list[str]) -> None:
        self._iter_rows = partial(database.iter_rows, name)
        self.header_candidates = [Header(column_names, 0)]

    def read_rows(self, header: Header, max_count: int) -> list[list[str]]:
        rows = next(self._iter_rows(list(header.names), max_count), [])
        return [[cell or "" for cell in row] for row in rows]

    def iter_chunks(self, header: Header, columns: ColumnIndices) -> Iterator[ChunkLoader]:
        names = [header.names[index] for index in columns.values()]
        for index, rows in enumerate(self._iter_rows(names, BINARY_CHUNK_ROWS)):
            chunk = pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")
            yield partial(_add_line_numbers, chunk, index * BINARY_CHUNK_ROWS + 1)


def open_binary_tables(file: SourceFile) -> Sequence[Table]:
    """Return the tables of a Parquet file, a workbook or a database; none for another type."""
    file_type = detect_file_type(file.head)
    if file_type is FileType.SQLITE:
        database = SqliteDatabase(file)
        return [SqliteTable(database, *table) for table in database.list_tables().items()]
    if file_type is FileType.PARQUET:
        return [ParquetTable(file)]
    if file_type is not FileType.ZIP:
        return []
    try:
        workbook = fastexcel.read_excel(file.stream.read())
        load_sheet = partial(workbook.load_sheet, header_row=None, skip_rows=0, dtypes="string")
        return [WorksheetTable(load_sheet(name).to_polars()) for name in workbook.sheet_names]
    except (fastexcel.FastExcelError, *ARCHIVE_ERRORS):
        raise UnknownFormatError("the workbook is damaged. Save it again.") from None


def parse_csv_rows(
    rows: CsvRows,
    dialect: CsvDialect,
    columns: ColumnIndices,
    line_offset: int,
    counters: ImportCounters,
) -> pl.DataFrame:
    # A generated header fixes the column count, whatever the first row contains.
    header = dialect.separator.join(map(str, range(dialect.column_count))).encode() + b"\n"
    read_csv = partial(pl.read_csv, separator=dialect.separator, infer_schema=False)
    line_numbers = rows.line_numbers + line_offset
    try:
        cells = read_csv(header + rows.data)
        line_column = pl.Series(LINE_COLUMN, line_numbers, dtype=pl.Int64)
        cells.insert_column(cells.width, line_column)
    except pl.exceptions.PolarsError:  # a row has too many cells, or the text is not UTF-8
        raw_lines = BytesIO(rows.data).readlines()
        rows, _ = repair_rows(raw_lines, int(line_numbers[0]), dialect, counters, is_final=True)
        cells = read_csv(header + rows.data)
        line_column = pl.Series(LINE_COLUMN, rows.line_numbers, dtype=pl.Int64)
    selected = {name: cells.to_series(index) for name, index in columns.items()}
    return pl.DataFrame(selected | {LINE_COLUMN: line_column}).rechunk()


def _split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _get_rows(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.rows()]


def _take_nonblank_rows(rows: Iterable[list[str]], max_count: int) -> list[list[str]]:
    return list(islice((row for row in rows if any(map(str.strip, row))), max_count))


def _limit_block_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Split blocks of short lines, since parsing needs memory for each row as well as each byte."""
    for block in blocks:
        line_count = block[::LINE_SAMPLING_STRIDE].count(b"\n") * LINE_SAMPLING_STRIDE
        size = len(block) // (line_count // CSV_CHUNK_LINES + 1) + 1
        yield from (block[start : start + size] for start in range(0, len(block), size))


def _add_line_numbers(
    cells: pl.DataFrame, first_line: int, line_offset: int, counters: ImportCounters
) -> pl.DataFrame:
    line_numbers = pl.int_range(pl.len()) + first_line + line_offset
    return cells.with_columns(line_numbers.alias(LINE_COLUMN))


def _cast_to_string(index: int, dtype: pl.DataType) -> pl.Expr:
    column = pl.nth(index)
    # Unix times parse fastest. A time in another zone keeps its UTC offset.
    if isinstance(dtype, pl.Datetime) and dtype.time_zone == "UTC":
        return column.dt.epoch("us").cast(pl.String)
    if dtype == pl.List(pl.String):
        return column.list.join(" ")
    return pl.lit(None, pl.String) if dtype.is_nested() else column.cast(pl.String, strict=False)


def _strip_midnight(cells: pl.Series) -> pl.Series:
    """A workbook stores a date as a datetime at midnight."""
    is_date_column = cells.str.ends_with(" 00:00:00").all()
    return cells.str.strip_suffix(" 00:00:00") if is_date_column else cells


@contextmanager
def _translate_parquet_errors() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, *ARCHIVE_ERRORS):
        raise UnknownFormatError("the Parquet file is damaged. Export it again.") from None
