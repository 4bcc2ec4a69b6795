"""Converts files to posts. Each file is split into tasks that can be parsed concurrently."""

from collections.abc import Iterator
from itertools import chain

from replay.core.import_statistics import ImportCounters
from replay.core.prefetch import prefetch_items
from replay.core.read_options import ReadOptions
from replay.readers.json_ranges import create_range_tasks, is_range_readable
from replay.readers.json_reader import create_json_tasks
from replay.readers.json_splitter import detect_json_splitter, split_json_lines
from replay.readers.normalization import ParseTask
from replay.readers.post_tables import create_table_tasks
from replay.readers.table_reader import CsvTable, open_binary_tables
from replay.sources.archives import SourceFile
from replay.sources.decoding import BLOCK_BYTES, read_utf8_blocks


def create_parse_tasks(
    file: SourceFile, options: ReadOptions, counters: ImportCounters
) -> Iterator[ParseTask]:
    """Raises `UnknownFormatError` if `file` is in no supported format."""
    if tables := open_binary_tables(file):
        return create_table_tasks(tables, options)
    remaining_blocks = read_utf8_blocks(file, options.encoding, counters)
    head = next(remaining_blocks, b"")
    blocks = chain([head], remaining_blocks)
    if split_json := detect_json_splitter(head):
        if split_json is split_json_lines and is_range_readable(file, options):
            return create_range_tasks(file, head, options, counters)
        if file.is_on_disk and len(head) == BLOCK_BYTES:  # decoding holds the GIL; reading does not
            blocks = chain([head], prefetch_items(remaining_blocks))
        return create_json_tasks(head, split_json(blocks, counters), options, counters)
    return create_table_tasks([CsvTable(blocks, counters)], options)
