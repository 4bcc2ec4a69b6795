"""Incremental decompression of a file's bytes, and splitting into complete lines."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from typing import Any

import msgspec

from replay.readers.csv_splitter import find_row_ends
from replay.readers.json_splitter import detect_json_splitter, split_json_document
from replay.sources.decoding import BLOCK_BYTES, MAX_RECORD_BYTES, SAMPLE_BYTES
from replay.sources.file_types import (
    COMPRESSION_MAGIC_BYTES,
    HEAD_BYTES,
    Compression,
    FileType,
    detect_compression,
    detect_file_type,
)

_DECOMPRESS_BYTES = 1 << 16  # of input for each call, since the output can be 1,000 times larger


@dataclass(frozen=True)
class LineChunk:
    """Complete lines of one file."""

    name: str
    data: bytes
    head: bytes  # the start of the file, for format detection and the CSV header
    line_offset: int = 0  # the number of lines before `data`

    @property
    def is_json(self) -> bool:
        return is_json(self.head)

    @property
    def complete_head(self) -> bytes:
        """`head` without its partial last line."""
        return self.head[: self.head.rfind(b"\n") + 1]


class LineDecoder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.head = b""
        self.partial_line = b""
        self.line_count = 0
        self._magic = b""
        self._decompressor: Any = None

    @property
    def is_compressed(self) -> bool:
        return detect_compression(self._magic) is not None

    @property
    def is_document(self) -> bool:
        """Whether the file is not line-oriented: Parquet, an archive, UTF-16 or a JSON array."""
        head = self.head.lstrip()
        if detect_file_type(head) in (FileType.PARQUET, FileType.ZIP) or b"\0" in head[:HEAD_BYTES]:
            return True
        first_line, newline, _ = head.partition(b"\n")
        return detect_json_splitter(head) is split_json_document and (
            head[:1] != b"{" or (bool(newline) and not is_json_object(first_line))
        )

    def decode_bytes(self, raw: bytes) -> Iterator[LineChunk]:
        """Yield the lines that `raw` completes. Corrupt data raises one of `ARCHIVE_ERRORS`."""
        if len(self._magic) < COMPRESSION_MAGIC_BYTES:
            raw = self._magic + raw
            self._magic = raw[:COMPRESSION_MAGIC_BYTES]
            if len(raw) < COMPRESSION_MAGIC_BYTES:
                return
        compression = detect_compression(self._magic)
        for text in self._decompress_bytes(raw, compression) if compression else [raw]:
            self.head += text[: SAMPLE_BYTES - len(self.head)]
            self.head = self.head.removeprefix(BOM_UTF8)
            lines, newline, partial_line = (self.partial_line + text).rpartition(b"\n")
            self.partial_line = partial_line[: MAX_RECORD_BYTES + 1]  # still skipped as too long
            if newline:
                yield self._create_chunk(lines.removeprefix(BOM_UTF8) + newline)

    def flush(self, *, at_eof: bool) -> Iterator[LineChunk]:
        """Yield the unterminated last line, if `at_eof` or if it is a complete JSON object."""
        if self.partial_line and (at_eof or is_json_object(self.partial_line)):
            line, self.partial_line = self.partial_line, b""
            yield self._create_chunk(line + b"\n" * is_json(self.head))

    def _create_chunk(self, data: bytes) -> LineChunk:
        chunk = LineChunk(self.name, data, self.head, self.line_count)
        self.line_count += data.count(b"\n")
        return chunk

    def _decompress_bytes(self, raw: bytes, compression: Compression) -> Iterator[bytes]:
        """The file may be a concatenation of compressed streams."""
        text = bytearray()
        for start in range(0, len(raw), _DECOMPRESS_BYTES):
            block = raw[start : start + _DECOMPRESS_BYTES]
            while block:
                self._decompressor = self._decompressor or compression.create_decompressor()
                text += self._decompressor.decompress(block)
                block = b""
                if self._decompressor.eof:
                    block, self._decompressor = self._decompressor.unused_data, None
            if len(text) >= BLOCK_BYTES or start + _DECOMPRESS_BYTES >= len(raw):
                yield bytes(text)
                text.clear()


def is_json(head: bytes) -> bool:
    """Test the first two lines, because a stream may start in the middle of one."""
    return re.match(rb'\s*(?:.*\n)?(?:\{\s*"|"\{\\")', head) is not None


def is_json_object(line: bytes) -> bool:
    try:
        return line.rstrip().endswith(b"}") and bool(msgspec.json.decode(line, type=msgspec.Raw))
    except msgspec.DecodeError, RecursionError:
        return False


def split_records(data: bytes, is_json: bool) -> tuple[list[bytes], bytes]:
    """Return the complete records, and any last CSV row whose quoted cell is still open."""
    if is_json:
        return [line for line in BytesIO(data) if not line.isspace()], b""
    row_ends = find_row_ends(data)
    return [data[start:end] for start, end in pairwise(row_ends)], data[row_ends[-1] :]
