"""Parses the chunks of live sources with the readers that import whole files."""

from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from itertools import islice

import polars as pl

from replay.core.errors import InputError, UnknownFormatError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.live.file_tail import Chunk, Document
from replay.live.line_decoder import LineChunk
from replay.readers import create_parse_tasks
from replay.readers.json_reader import read_json_records
from replay.readers.post_tables import TableLayout, detect_csv_layout, read_csv_rows
from replay.readers.table_reader import MAX_HEADER_ROWS
from replay.readers.timestamps import resolve_date_order
from replay.sources.archives import extract_files
from replay.sources.decoding import SAMPLE_BYTES, transcode_to_utf8
from replay.sources.file_prefix import FilePrefix


class ChunkParser:
    def __init__(self, options: ReadOptions, explicit_names: set[str]) -> None:
        """An unknown format is an error in `explicit_names`, and is skipped in any other file."""
        self._options, self._explicit_names = options, explicit_names
        self._headers: dict[str, bytes] = {}  # by file name; a rotated CSV file may have none
        self._partial_rows: dict[str, bytes] = {}  # by file name; a quoted cell is still open
        self._skipped_names: set[str] = set()
        self.counters = ImportCounters()
        self.error_message = ""

    @property
    def has_partial_rows(self) -> bool:
        return bool(self._partial_rows)

    def parse_posts(self, chunk: Chunk) -> list[pl.DataFrame]:
        counters, partial_rows = ImportCounters(chunk.name), dict(self._partial_rows)
        try:
            frames = self._parse_chunk(chunk, counters)
        except UnknownFormatError as error:
            self._handle_unknown_format(chunk, error)
            return []
        self.counters.date_orders |= counters.date_orders
        if order := resolve_date_order(replace(counters, date_orders=self.counters.date_orders)):
            self._options = replace(self._options, date_order=order)
            self._partial_rows = partial_rows
            return self.parse_posts(chunk)
        self.counters.add(counters)
        self.error_message = ""
        return [frame for frame in frames if frame.height]

    def cache_header(self, name: str, history: FilePrefix) -> None:
        """Keep the CSV header of `history`, in case the file is rotated before its next row."""
        if name in self._explicit_names:
            with history.open("rb") as file, suppress(UnknownFormatError):
                self._detect_layout(LineChunk(name, b"", file.read(SAMPLE_BYTES)))

    def _parse_chunk(self, chunk: Chunk, counters: ImportCounters) -> list[pl.DataFrame]:
        if isinstance(chunk, Document):
            with chunk.content.open("rb") as stream:
                return [
                    task(counters)
                    for file in extract_files(chunk.name, stream, counters)
                    for task in create_parse_tasks(file, self._options, counters)
                ]
        lines, line_number = BytesIO(self._to_utf8(chunk, counters)), chunk.line_offset + 1
        if chunk.is_json:
            return [read_json_records(enumerate(lines, line_number), self._options, counters)]
        layout, header_line_count = self._detect_layout(chunk)
        rows = b"".join(islice(lines, max(header_line_count - chunk.line_offset, 0), None))
        rows = self._partial_rows.pop(chunk.name, b"") + rows
        posts, partial_row = read_csv_rows(rows, line_number, layout, counters)
        if partial_row:
            self._partial_rows[chunk.name] = partial_row
        return [posts]

    def _detect_layout(self, chunk: LineChunk) -> tuple[TableLayout, int]:
        """Return the layout, and the number of lines before the first row of this file."""
        head = self._to_utf8(replace(chunk, data=chunk.complete_head), ImportCounters())
        cached_head = self._headers.get(chunk.name)
        try:
            layout = detect_csv_layout(head, self._options)
        except UnknownFormatError:
            if cached_head is None:
                raise
            return detect_csv_layout(cached_head, self._options), 0
        if cached_head and not layout.header.line_count and not head.startswith(cached_head):
            return detect_csv_layout(cached_head, self._options), 0
        if chunk.name in self._explicit_names:
            self._headers[chunk.name] = head
        return layout, layout.header.line_count

    def _to_utf8(self, chunk: LineChunk, counters: ImportCounters) -> bytes:
        """Detection also samples the head of the file, since a chunk may be one short line."""
        encoding = self._options.encoding
        if chunk.data.isascii() or (chunk.is_json and not encoding):
            return chunk.data
        sample = chunk.complete_head + chunk.data
        return b"".join(transcode_to_utf8([chunk.data], sample, encoding, counters))

    def _handle_unknown_format(self, chunk: Chunk, error: UnknownFormatError) -> None:
        if chunk.name not in self._explicit_names:
            if chunk.name not in self._skipped_names:
                self.counters.record_skip("file that holds no posts")
            self._skipped_names.add(chunk.name)
        elif isinstance(chunk, LineChunk) and chunk.head.count(b"\n") < MAX_HEADER_ROWS:
            self.error_message = f"{chunk.name}: {error}"  # the header may follow a preamble
        else:
            raise InputError(f"{chunk.name}: {error}")
