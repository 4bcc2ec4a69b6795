"""Reads a text file as blocks of UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

lazy import chardet

from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.sources.archives import ARCHIVE_ERRORS, SKIP_DAMAGED_ARCHIVE, SourceFile
from replay.sources.file_types import FileType, detect_file_type

BLOCK_BYTES = 8 << 20  # large enough to amortize the overhead of a polars call
SAMPLE_BYTES = 1 << 16
MAX_DETECTION_BYTES = 200_000  # as in chardet
MAX_RECORD_BYTES = 32 << 20  # the longest real line, a full API page, is about 3 MB
SKIP_RECORD_TOO_LONG = f"record over {MAX_RECORD_BYTES >> 20} MB"

_UNICODE_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
)
# The Windows code pages, which spreadsheets write. Given every candidate, chardet often takes
# short Windows-1252 text for a DOS or Macintosh code page.
_LEGACY_ENCODINGS = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp874", "cp932", "gb18030", "cp949", "big5"),
)
# Added to chardet's confidence. A few accents score about equally in several code pages, and this
# one is by far the most common; a short phrase in another language already exceeds the margin.
_CONFIDENCE_PRIORS = {"Windows-1252": 0.025}


def read_utf8_blocks(
    file: SourceFile, encoding: str | None, counters: ImportCounters
) -> Iterator[bytes]:
    """Yield the content of `file` as UTF-8. `encoding` is the value of --encoding."""
    blocks = _read_blocks(file, counters)
    first_block = next(blocks, b"")
    return transcode_to_utf8(chain([first_block], blocks), first_block, encoding, counters)


def transcode_to_utf8(
    blocks: Iterable[bytes], sample: bytes, encoding: str | None, counters: ImportCounters
) -> Iterator[bytes]:
    """Convert `blocks` from the encoding of `sample`. UTF-8 is passed through unvalidated."""
    source_encoding = _detect_encoding(sample, encoding)
    if source_encoding == "utf-8":
        yield from blocks
        return
    if not encoding and source_encoding.lower() not in _UNICODE_ENCODINGS:
        counters.notes.add(
            f"Text that is not UTF-8 was read as {source_encoding}; --encoding changes that."
        )
    try:
        for text in codecs.iterdecode(blocks, source_encoding, "replace"):
            yield text.encode(errors="replace")
    except UnicodeError:
        raise InputError(
            f"{counters.file_name} is not in {source_encoding}. Give another --encoding."
        ) from None


def decode_text(data: bytes, counters: ImportCounters) -> str:
    """Decode UTF-8, with U+FFFD and a note for invalid bytes."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        counters.notes.add("Bytes that are not UTF-8 were replaced; --encoding changes that.")
        return data.decode(errors="replace")


def _detect_encoding(sample: bytes, encoding: str | None) -> str:
    """`encoding` replaces only the legacy candidates, since one run may mix in Unicode files."""
    if not encoding and detect_file_type(sample) is FileType.JSON:
        return "utf-8"  # required by RFC 8259
    sample = sample[:MAX_DETECTION_BYTES]
    # chardet excludes UTF-8 at the first invalid byte. In a code page, most sequences are invalid.
    text = sample.decode(errors="ignore")
    if len(text) - len(text.encode("ascii", "ignore")) >= max(len(sample) - len(text.encode()), 1):
        return "utf-8-sig" if sample.startswith(codecs.BOM_UTF8) else "utf-8"
    if b"\0" not in sample and not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # ASCII lines would outweigh the others.
        sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    candidates = (*_UNICODE_ENCODINGS, *(() if encoding else _LEGACY_ENCODINGS))
    results = sample and chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=candidates, no_match_encoding=None
    )
    scores = {
        name: result["confidence"] + _CONFIDENCE_PRIORS.get(name, 0)
        for result in results or ()
        if (name := result["encoding"])
    }
    return max(scores, key=scores.__getitem__, default=encoding or "utf-8")


def _read_blocks(file: SourceFile, counters: ImportCounters) -> Iterator[bytes]:
    """Yield blocks of `BLOCK_BYTES`, up to the end of `file` or its first corrupt byte."""
    # A read that fails discards what it had decompressed, so compressed reads are kept small.
    max_read_bytes = BLOCK_BYTES if file.is_on_disk else 1 << 17
    chunks: list[bytes] = []
    size = 0
    try:
        while chunk := file.stream.read1(min(BLOCK_BYTES - size, max_read_bytes)):
            chunks.append(chunk)
            size += len(chunk)
            if size == BLOCK_BYTES:
                yield b"".join(chunks)
                chunks, size = [], 0
    except ARCHIVE_ERRORS:
        counters.record_skip(SKIP_DAMAGED_ARCHIVE)
    if chunks:
        yield b"".join(chunks)
