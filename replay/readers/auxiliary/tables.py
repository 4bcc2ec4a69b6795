"""Reads an auxiliary table into memory, and parses its time and count columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import polars as pl

from replay.core.errors import InputError, UnknownFormatError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.formats.generic_table import index_header, infer_fields, normalize_header
from replay.readers.csv_splitter import SEPARATORS
from replay.readers.normalization import LINE_COLUMN
from replay.readers.table_reader import CsvTable, Header, Table, open_binary_tables
from replay.readers.timestamps import (
    MAX_VALID_TIME,
    MIN_VALID_TIME,
    parse_times,
    resolve_date_order,
)
from replay.sources.archives import SourceFile, extract_files
from replay.sources.decoding import read_utf8_blocks
from replay.sources.file_types import FileType, detect_file_type

MAX_TABLE_BYTES = 500 << 20  # five million dated follows between long names

# Normalized header names, in order of preference.
COUNT_COLUMN_NAMES = (
    *("value", "count", "counts", "tweetcount", "postcount", "checkins"),
    *("volume", "total", "posts", "tweets", "n"),
)

# Takes the normalized names of a header candidate, and the first row after it.
type HeaderPredicate = Callable[[Sequence[str], Sequence[str]], bool]


def read_table(
    stream: IO[bytes], is_header: HeaderPredicate, options: ReadOptions, counters: ImportCounters
) -> pl.DataFrame | None:
    """Return the non-blank rows after the first matching header, or None if no header matches.

    Columns have normalized names. Cells are stripped strings, and are never null.
    """
    with suppress(UnknownFormatError):
        for file in extract_files(counters.file_name, stream, counters):
            match = _find_header(file, is_header, options, counters)
            return _read_cells(*match, counters) if match else None
    return None


@contextmanager
def open_option_file(option: str, path: Path) -> Iterator[IO[bytes]]:
    """Open `path`, the value of the command-line option `option`."""
    try:
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path after {option}.") from None


def find_time_column(names: Sequence[str], options: ReadOptions) -> pl.Expr | None:
    time_name = options.columns.get("time")
    override = {"time": normalize_header(time_name)} if time_name else {}
    if override and override["time"] not in names:
        return None
    fallback = next(
        (pl.col(name) for name in ("start", "hour", "day", "ds") if name in names), None
    )
    return infer_fields(names, override).get("time", fallback)


def parse_timestamps(texts: pl.Series, options: ReadOptions, counters: ImportCounters) -> pl.Series:
    """Return Unix seconds, with null for an invalid time."""
    null_ids = pl.repeat(None, len(texts), dtype=pl.String, eager=True)
    times = parse_times(texts, null_ids, options, counters)
    if order := resolve_date_order(counters):
        times = parse_times(texts, null_ids, replace(options, date_order=order), counters)
    is_valid = pl.first().is_between(MIN_VALID_TIME, MAX_VALID_TIME)
    return times.to_frame().select(pl.when(is_valid).then(pl.first().dt.epoch("s"))).to_series()


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\s*\d[\d\s.,'’]*(?:[eE][+-]?\d+)?", text))


def parse_counts(texts: pl.Series) -> pl.Series:
    """Return null for an invalid count. 1,234 and 1.234 are 1234, unless others have decimals."""
    texts = texts.str.normalize("NFKC").str.replace_all(r"[\s'’]", "")
    decimals = texts.str.extract(r"(?:[.,](?:\d\d?|\d{4,}|\d+[eE].*)|(?:^0|\d{4})[.,]\d+)$", 0)
    points = decimals.str.extract("[.,]", 0).drop_nulls()
    group_separator = "[.,]" if points.is_empty() else "," if points[0] == "." else r"\."
    ungrouped = texts.str.replace_all(group_separator, "").str.replace(",", ".")
    counts = ungrouped.cast(pl.Float64, strict=False).to_frame()
    return counts.select(pl.when(pl.first().is_between(0, 1e15)).then(pl.first())).to_series()


def _find_header(
    file: SourceFile, is_header: HeaderPredicate, options: ReadOptions, counters: ImportCounters
) -> tuple[Table, Header] | None:
    if detect_file_type(file.head) is FileType.JSON:
        return None
    tables = open_binary_tables(file) or [
        CsvTable(read_utf8_blocks(file, options.encoding, counters), counters)
    ]
    for table in tables:
        for header in sorted(table.header_candidates, key=lambda h: SEPARATORS.index(h.separator)):
            rows = table.read_rows(header, 1)
            if rows and is_header([normalize_header(name) for name in header.names], rows[0]):
                return table, header
    return None


def _read_cells(table: Table, header: Header, counters: ImportCounters) -> pl.DataFrame:
    columns = {name: index for name, index in index_header(header.names).items() if name}
    chunks, size_bytes = [pl.DataFrame(schema=dict.fromkeys(columns, pl.String))], 0.0
    for load in table.iter_chunks(header, columns):
        cells = load(0, counters).select(pl.exclude(LINE_COLUMN).str.strip_chars().fill_null(""))
        chunks.append(cells.filter(pl.any_horizontal(pl.all() != "")))
        size_bytes += cells.estimated_size()
        if size_bytes > MAX_TABLE_BYTES:
            raise InputError(
                f"{counters.file_name}: table exceeds the size limit of "
                f"{MAX_TABLE_BYTES >> 20} MB. Use a smaller file."
            )
    return pl.concat(chunks, rechunk=True)
