"""Incremental reading of one growing file, with detection of truncation and replacement."""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import msgspec

from replay.core.import_statistics import ImportCounters
from replay.live.line_decoder import LineChunk, LineDecoder, is_json, is_json_object
from replay.readers.csv_splitter import find_last_row_end
from replay.sources.archives import ARCHIVE_ERRORS, SKIP_DAMAGED_ARCHIVE
from replay.sources.decoding import BLOCK_BYTES, SAMPLE_BYTES
from replay.sources.file_prefix import FilePrefix

CHECKSUM_BYTES = 1024  # at each end of the bytes read; if they change, the file was replaced
STABLE_FILE_SECONDS = 1.0  # a document is complete after this long without a write
COMPRESSED_READ_BYTES = 1 << 20  # decompresses to about one block


@dataclass(frozen=True)
class Document:
    """A file that is not line-oriented. It is yielded in full whenever it changes."""

    name: str
    content: FilePrefix


type Chunk = LineChunk | Document
type FileId = tuple[int, int]  # (device, inode)


def get_file_id(stat: os.stat_result) -> FileId:
    return stat.st_dev, stat.st_ino


class FilePosition(msgspec.Struct, frozen=True):
    """Stored in the recorder's state file, so the JSON names must not change."""

    offset: int = msgspec.field(default=0, name="offset")
    checksum: int = msgspec.field(default=0, name="proof")


class FileTail:
    def __init__(self, name: str, file: IO[bytes], position: FilePosition | None = None) -> None:
        """Start at `position` if its checksum matches `file`, and otherwise at offset 0."""
        self.name, self.file = name, file
        self.has_backlog = False  # the last read stopped before the end of the file
        self._decoder, self._is_corrupt = LineDecoder(name), False
        self._read_position = FilePosition()
        # Where another `FileTail` continues with the next complete line. It outlives a truncation.
        self.resume_position = FilePosition()
        self._decoded_offset = 0  # lags behind in a compressed file until it grows
        if position and self._get_position(position.offset) == position:
            self._skip_to(position.offset)

    @property
    def offset(self) -> int:
        return self._read_position.offset

    @property
    def is_line_oriented(self) -> bool:
        decoder = self._decoder
        return bool(decoder.line_count) and not (self._is_corrupt or decoder.is_document)

    @property
    def is_json(self) -> bool:
        return is_json(self._decoder.head)

    @property
    def is_replaced(self) -> bool:
        return self._get_position(self.offset) != self._read_position

    def get_stat(self) -> os.stat_result:
        return os.fstat(self.file.fileno())

    def probe_head(self) -> LineDecoder:
        """Return a new decoder that has decoded enough of the file to detect its type."""
        decoder = LineDecoder(self.name)
        with suppress(*ARCHIVE_ERRORS):
            for start in range(0, COMPRESSED_READ_BYTES, SAMPLE_BYTES):
                if decoder.head or not (raw := self._read_range(start, start + SAMPLE_BYTES)):
                    break
                list(decoder.decode_bytes(raw))
        return decoder

    def skip_history(self, is_finished: bool) -> int:
        """Skip to the end of the last complete record, and return that offset."""
        size, probe = self.get_stat().st_size, self.probe_head()
        if (is_finished and not is_json(probe.head)) or probe.is_compressed or probe.is_document:
            self._skip_to(size)
        else:
            self._skip_to(self._find_last_record_end(size, is_json(probe.head)))
        return self.offset

    def read_block(self, counters: ImportCounters) -> Iterator[Chunk]:
        """Yield up to one block of new data. A truncated file is read again from offset 0."""
        if self.is_replaced:
            yield from self.flush()
            self.restart_reading()
        stat, self.has_backlog = self.get_stat(), False
        if stat.st_size <= self.offset:
            return
        probe = self._decoder if self._decoder.line_count else self.probe_head()
        if self._is_corrupt or probe.is_document:
            if abs(time.time() - stat.st_mtime) >= STABLE_FILE_SECONDS:
                self.resume_position = self._read_position = self._get_position(stat.st_size)
                yield Document(self.name, FilePrefix(self.file, stat.st_size))
            return
        try:
            self._decode_skipped_bytes()
            block_size = COMPRESSED_READ_BYTES if probe.is_compressed else BLOCK_BYTES
            end = min(stat.st_size, self._decoded_offset + block_size)
            raw = self._read_range(self._decoded_offset, end)
            self._decoded_offset += len(raw)
            self._read_position = self._get_position(self._decoded_offset)
            self.has_backlog = end < stat.st_size
            yield from self._decoder.decode_bytes(raw)
            yield from self._decoder.flush(at_eof=False)
        except ARCHIVE_ERRORS:
            counters.record_skip(SKIP_DAMAGED_ARCHIVE)
            self._is_corrupt = True
        self._update_resume_position()

    def flush(self) -> Iterator[LineChunk]:
        yield from self._decoder.flush(at_eof=True)
        self._update_resume_position()

    def reset_offset(self) -> None:
        """Continue the same stream at offset 0, after the caller has truncated the file."""
        self.resume_position = self._read_position = FilePosition()
        self._decoded_offset = 0

    def restart_reading(self) -> None:
        self._decoder, self._is_corrupt = LineDecoder(self.name), False
        self.reset_offset()

    def _skip_to(self, offset: int) -> None:
        self.restart_reading()
        self.resume_position = self._read_position = self._get_position(offset)
        if not self.probe_head().is_compressed:
            list(self._decoder.decode_bytes(self._read_range(0, min(offset, SAMPLE_BYTES))))
            self._decoder.partial_line, self._decoded_offset = b"", offset

    def _update_resume_position(self) -> None:
        partial_size = 0 if self._decoder.is_compressed else len(self._decoder.partial_line)
        position = self._get_position(self.offset - partial_size)
        if not self.is_replaced:  # otherwise the checksum is that of the new content
            self.resume_position = position

    def _decode_skipped_bytes(self) -> None:
        """Restore the decompressor's state, since a compressed stream is not seekable."""
        while raw := self._read_range(self._decoded_offset, self.offset):
            self._decoded_offset += len(raw)
            for _ in self._decoder.decode_bytes(raw):
                pass

    def _find_last_record_end(self, size: int, is_json: bool) -> int:
        if not is_json:
            offsets = range(0, size, BLOCK_BYTES)
            return find_last_row_end(self._read_range(offset, size) for offset in offsets)
        start = max(size - BLOCK_BYTES, 0)
        block = self._read_range(start, size)
        end = block.rfind(b"\n") + 1
        return size if is_json_object(block[end:]) else start + end

    def _get_position(self, offset: int) -> FilePosition:
        head = self._read_range(0, min(offset, CHECKSUM_BYTES))
        tail = self._read_range(max(offset - CHECKSUM_BYTES, 0), offset)
        return FilePosition(offset, zlib.crc32(head + tail))

    def _read_range(self, start: int, end: int) -> bytes:
        return os.pread(self.file.fileno(), min(max(end - start, 0), BLOCK_BYTES), start)
