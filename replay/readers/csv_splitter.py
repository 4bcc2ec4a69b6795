"""Finds the row boundaries of CSV, and repairs the rows that polars would misparse.

Well-formed data takes a vectorized path: a newline ends a row if the number of quotes before it
is even. Other data is scanned row by row, so that a stray quote affects at most one line.
"""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO, StringIO
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from replay.core.import_statistics import ImportCounters
from replay.sources.decoding import SAMPLE_BYTES, decode_text

SEPARATORS = ",\t;|"
# Far above any post. A quoted cell that exceeds either limit is treated as a stray quote.
MAX_ROW_BYTES, MAX_ROW_LINES = 1 << 20, 5_000
SKIP_BROKEN_ROW = "broken row"

# One row with any of `SEPARATORS`. A quote starts a quoted cell only at the start of a cell.
_RAW_ROW = re.compile(rb'(?:(?<![^,;\t|\n])"(?:[^"]++|"")*+"|(?<=[^,;\t|\n])"|[^"\n]++)*+\n')

csv.field_size_limit(MAX_ROW_BYTES)

type _Indices = NDArray[np.intp]


@dataclass(frozen=True)
class CsvDialect:
    separator: str
    column_count: int


@dataclass(frozen=True)
class CsvRows:
    data: bytes  # complete, correctly quoted rows
    line_numbers: _Indices  # of the first line of each row in its file


def split_rows(
    data: bytes, first_line: int, dialect: CsvDialect, counters: ImportCounters, *, is_final: bool
) -> tuple[CsvRows, bytes, int]:
    """Return the complete rows of `data`, the remaining bytes, and the number of lines consumed.

    `is_final` means that `data` ends the file, so its last row needs no newline.
    """
    if is_final:
        # A short unterminated row is truncated, and half of a date may parse as another date.
        cell_count = data.count(dialect.separator.encode()) + 1
        if data.strip() and b"\n" not in data and cell_count < dialect.column_count:
            counters.record_skip(SKIP_BROKEN_ROW, first_line)
            data = b""
        data += b"\n"
    if boundaries := _find_rows_by_quote_parity(data, dialect.separator):
        row_ends, line_counts = boundaries
        end = int(row_ends[-1])
        if not (is_final and end < len(data)):
            rows = CsvRows(data[:end], first_line + line_counts[:-1])
            return rows, data[end:], int(line_counts[-1])
    end = data.rfind(b"\n") + 1
    raw_lines = BytesIO(data[:end]).readlines()
    rows, line_count = repair_rows(raw_lines, first_line, dialect, counters, is_final=is_final)
    return rows, b"".join(raw_lines[line_count:]) + data[end:], line_count


def find_row_ends(data: bytes) -> list[int]:
    """Return 0, then the end offset of each complete row, for CSV whose dialect is unknown.

    A quote that is still open after `SAMPLE_BYTES` is treated as a stray quote.
    """
    boundaries = _find_rows_by_quote_parity(data, SEPARATORS)
    if boundaries and len(data) - boundaries[0][-1] <= SAMPLE_BYTES:
        return list(boundaries[0].tolist())
    ends = [0]
    while True:
        if row := _RAW_ROW.match(data, ends[-1]):
            ends.append(row.end())
        elif len(data) - ends[-1] > SAMPLE_BYTES and (line_end := data.find(b"\n", ends[-1]) + 1):
            ends.append(line_end)
        else:
            return ends


def find_last_row_end(blocks: Iterable[bytes]) -> int:
    """Return the end offset of the last complete row in the concatenation of `blocks`."""
    last_end, byte_count, remainder = 0, 0, b""
    for block in blocks:
        data, byte_count = remainder + block, byte_count + len(block)
        if end := find_row_ends(data)[-1]:
            last_end = byte_count - len(data) + end
        remainder = data[end:][-MAX_ROW_BYTES:]
    return last_end


def repair_rows(
    raw_lines: list[bytes],
    first_line: int,
    dialect: CsvDialect,
    counters: ImportCounters,
    *,
    is_final: bool,
) -> tuple[CsvRows, int]:
    """Return the parsable rows with standard quoting, and the number of lines consumed."""
    lines = [decode_text(line, counters) for line in raw_lines]
    separator, column_count = dialect.separator, dialect.column_count
    output, line_numbers, start = StringIO(), [], 0
    writer = csv.writer(output, delimiter=separator)
    while start < len(lines):
        window = (lines[index] for index in range(start, min(start + MAX_ROW_LINES, len(lines))))
        reader = csv.reader(window, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            row, line_count = next(reader), reader.line_num
        except csv.Error as error:
            is_incomplete = "end of data" in str(error) and start + reader.line_num == len(lines)
            if is_incomplete and not is_final:
                break
            row, line_count = [], 0
        is_short_multiline = line_count > 1 and len(row) < column_count
        if not line_count or any(row[column_count:]) or is_short_multiline:
            row, line_count = _split_row_leniently(lines[start].rstrip("\r\n"), dialect), 1
            if len(row) != column_count or len(raw_lines[start]) > MAX_ROW_BYTES:
                counters.record_skip(SKIP_BROKEN_ROW, first_line + start)
                row = []
        if row:
            writer.writerow(row[:column_count])
            line_numbers.append(first_line + start)
        start += line_count
    return CsvRows(output.getvalue().encode(), np.array(line_numbers, np.intp)), start


def _find_rows_by_quote_parity(data: bytes, separators: str) -> tuple[_Indices, _Indices] | None:
    """Return the byte offset and line count at each row boundary, starting with 0.

    Returns None if a row is too long, or if a quote is neither at a cell boundary nor doubled.
    """
    codes = np.frombuffer(data, np.uint8)
    quotes, newlines = np.flatnonzero(codes == ord('"')), np.flatnonzero(codes == ord("\n"))
    opening, closing = quotes[::2], quotes[1::2]
    neighbors = np.concatenate([opening[opening > 0] - 1, closing[closing < len(data) - 1] + 1])
    if codes[neighbors].tobytes().translate(None, f'{separators}"\r\n'.encode()):
        return None
    last_lines = np.flatnonzero(np.searchsorted(quotes, newlines) % 2 == 0)
    row_ends = np.concatenate([[0], newlines[last_lines] + 1])
    if np.diff(row_ends, append=len(data)).max() > MAX_ROW_BYTES:
        return None
    return row_ends, np.concatenate([[0], last_lines + 1])


def _split_row_leniently(line: str, dialect: CsvDialect) -> list[str]:
    """Split a line whose inner quotes are unescaped or backslash-escaped."""
    separator = re.escape(dialect.separator)
    cell_pattern = rf'(?:"(.*?)(?<!\\)"|([^{separator}]*)){separator}'
    cells = islice(re.finditer(cell_pattern, line + dialect.separator), dialect.column_count + 1)
    row = [cell[2] if cell[1] is None else cell[1].replace('\\"', '"') for cell in cells]
    return row if len(row) == dialect.column_count else line.split(dialect.separator)
