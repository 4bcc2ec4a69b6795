"""Converts JSON records to string cells, and the cells to posts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain
from typing import Any

import polars as pl

from replay.core.errors import UnknownFormatError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.formats.adapter import Format, Record
from replay.readers import json_paths, twitter_archive
from replay.readers.column_mapping import SAMPLE_ROWS, map_columns
from replay.readers.json_decoder import group_records_by_format
from replay.readers.json_search import SKIP_NOT_A_POST
from replay.readers.json_splitter import RawRecords
from replay.readers.normalization import (
    EMPTY_POSTS,
    LINE_COLUMN,
    ParseTask,
    create_private_notices,
    normalize_posts,
)
from replay.readers.small_files import SMALL_FILE_BYTES, SmallFileTask

# Each polars call waits for the GIL while the next records are decoded, so tasks are large.
MAX_TASK_RECORDS, MAX_TASK_GROUPS = 25_000, 16
DECODED_RECORDS = 2000  # at a time; more would not fit in the processor's cache

_TEXT_KEY = re.compile(rb'(text|content|body)"\s*:')


@dataclass(frozen=True)
class _CellGroup:
    format: Format
    cells: pl.DataFrame
    convert_cells: Callable[..., pl.DataFrame]  # takes cells of this format, and `counters`


def create_json_tasks(
    head: bytes, blocks: Iterable[RawRecords], options: ReadOptions, counters: ImportCounters
) -> Iterator[ParseTask]:
    """Records are decoded on the calling thread: two threads would contend for the GIL."""
    if member := twitter_archive.detect_member_name(head):
        yield from _create_archive_tasks(member, blocks, options, counters)
    elif len(head) < SMALL_FILE_BYTES and _TEXT_KEY.search(head):
        file_records = list(chain.from_iterable(blocks))
        yield SmallFileTask(
            "JSON",
            len(head),
            lambda line_offset, _: [(line_offset + line, data) for line, data in file_records],
            lambda files, task_counters: read_json_records(chain(*files), options, task_counters),
        )
    else:
        yield from _create_block_tasks(blocks, options, counters)


def _create_archive_tasks(
    member: str, blocks: Iterable[RawRecords], options: ReadOptions, counters: ImportCounters
) -> Iterator[ParseTask]:
    """The other members, such as likes and direct messages, also have times and texts."""
    if member in twitter_archive.DETAIL_MEMBERS:
        counters.archive_details.append(twitter_archive.read_details(chain(*blocks), counters))
    elif member in twitter_archive.PUBLIC_MEMBERS:
        yield from _create_block_tasks(blocks, options, counters)
    elif member in twitter_archive.PRIVATE_MEMBERS:
        tasks = _create_block_tasks(blocks, options, counters)
        yield from (partial(_parse_private_posts, task) for task in tasks)
    else:
        raise UnknownFormatError("this part of a Twitter archive has no tweets. Give tweets.js.")


def _parse_private_posts(task: ParseTask, counters: ImportCounters) -> pl.DataFrame:
    posts = task(counters)
    counters.deletions.append(create_private_notices(posts))
    return posts


def _create_block_tasks(
    blocks: Iterable[RawRecords], options: ReadOptions, counters: ImportCounters
) -> Iterator[ParseTask]:
    groups: list[_CellGroup] = []
    for records in blocks:
        groups += _extract_cells(records, options, counters)
        record_count = sum(len(group.cells) for group in groups)
        if record_count >= MAX_TASK_RECORDS or len(groups) > MAX_TASK_GROUPS:
            yield partial(_convert_groups, groups)
            groups = []
    yield partial(_convert_groups, groups)


def read_json_records(
    records: RawRecords, options: ReadOptions, counters: ImportCounters
) -> pl.DataFrame:
    parts = batched(records, DECODED_RECORDS, strict=False)
    return _convert_groups([*_extract_cells(part, options, counters) for part in parts], counters)


def _extract_cells(
    raw_records: RawRecords, options: ReadOptions, counters: ImportCounters
) -> Iterator[_CellGroup]:
    for format, (lines, records) in group_records_by_format(raw_records, options, counters).items():
        if not isinstance(format, Format):
            yield from _extract_table_cells(lines, records, options, counters)
            continue
        if format.unpack_page:
            lines, records = _unpack_pages(format.unpack_page, lines, records, counters)
        columns = json_paths.extract_columns(records, json_paths.build_path_tree(format.columns))
        cells = pl.DataFrame(columns | {LINE_COLUMN: pl.Series(lines, dtype=pl.Int64)})
        yield _CellGroup(format, cells, partial(normalize_posts, format=format, options=options))


def _convert_groups(groups: list[_CellGroup], counters: ImportCounters) -> pl.DataFrame:
    groups_by_format: dict[Format, list[_CellGroup]] = defaultdict(list)
    for group in groups:
        groups_by_format[group.format].append(group)
    posts = []
    for parts in groups_by_format.values():
        cells = pl.concat((part.cells for part in parts), how="diagonal", rechunk=True)
        posts.append(parts[0].convert_cells(cells, counters=counters))
    return pl.concat(posts, how="diagonal") if posts else EMPTY_POSTS


def _unpack_pages(
    unpack_page: Callable[[Record], Any],
    lines: list[int],
    pages: list[Record],
    counters: ImportCounters,
) -> tuple[list[int], list[Record]]:
    record_lines, records = [], []
    for line, page in zip(lines, pages, strict=True):
        try:
            page_records = list(unpack_page(page))
        except TypeError, AttributeError, KeyError:  # the page has an unexpected structure
            counters.record_skip(SKIP_NOT_A_POST, line)
        else:
            records += page_records
            record_lines += [line] * len(page_records)
    return record_lines, records


def _extract_table_cells(
    lines: list[int], records: list[Record], options: ReadOptions, counters: ImportCounters
) -> Iterator[_CellGroup]:
    """Treat objects of no known format as rows, and their keys as the header."""
    columns = json_paths.flatten_records(records)
    header = sorted(columns)
    sample = [
        [json_paths.format_scalar(value) or "" for value in columns[name][:SAMPLE_ROWS]]
        for name in header
    ]
    try:
        mapping = map_columns(header, sample, "JSON", options)
    except UnknownFormatError as error:  # the file's other records may be posts
        mapping, message = None, str(error).removesuffix(".")
        counters.column_hint = counters.column_hint or message[0].upper() + message[1:]
    if mapping is None or not (options.columns or mapping.format.fields.keys() & {"text", "id"}):
        counters.record_skips(SKIP_NOT_A_POST, lines)
        return
    cells = {
        name: json_paths.to_string_series(columns[header[index]])
        for name, index in mapping.column_indices.items()
    }
    frame = pl.DataFrame({**cells, LINE_COLUMN: lines})
    yield _CellGroup(mapping.format, frame, mapping.convert_cells)
