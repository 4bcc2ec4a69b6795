"""Identifies file types and compression formats by magic number, never by file name."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from compression import zstd
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

HEAD_BYTES = 512  # the size of a tar header, which is enough for `detect_file_type`
COMPRESSION_MAGIC_BYTES = 6  # enough for `detect_compression`

# Reddit's dumps use a 2 GiB window, which zstd rejects by default.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}


class FileType(Enum):
    """Each value is a pattern for the start of a file. The first that matches applies."""

    PARQUET = rb"PAR1"
    SQLITE = rb"SQLite format 3\0"
    ZIP = rb"PK\x03\x04"  # includes xlsx workbooks
    TAR = rb"(?s).{257}ustar[\0 ]"
    JSON = rb'[\[\s]*\{\s*"'  # in an ASCII-compatible encoding, with no byte order mark
    OTHER = rb""


@dataclass(frozen=True)
class Compression:
    magic_pattern: bytes
    open_stream: Callable[[Any], Any]  # wraps a binary file object
    create_decompressor: Callable[[], Any]  # incremental, for a file that is still growing


_COMPRESSIONS = (
    Compression(rb"\x1f\x8b", gzip.open, partial(zlib.decompressobj, zlib.MAX_WBITS | 16)),
    Compression(rb"BZh[1-9][1\x17]", bz2.open, bz2.BZ2Decompressor),
    Compression(rb"\xfd7zXZ\0", lzma.open, lzma.LZMADecompressor),
    Compression(
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # a data frame or a skippable frame
        partial(zstd.open, options=_ZSTD_OPTIONS),
        partial(zstd.ZstdDecompressor, options=_ZSTD_OPTIONS),
    ),
)


def detect_file_type(head: bytes) -> FileType:
    return next(file_type for file_type in FileType if re.match(file_type.value, head))


def detect_compression(head: bytes) -> Compression | None:
    return next((entry for entry in _COMPRESSIONS if re.match(entry.magic_pattern, head)), None)
