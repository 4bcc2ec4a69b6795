"""Lists the files under a path, and extracts them from compression, zip and tar layers."""

import lzma
import os
import re
import struct
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.sources.file_types import HEAD_BYTES, FileType, detect_compression, detect_file_type

MAX_CONTAINER_DEPTH = 4  # a zip of a tar of gzip files has depth 3
ARCHIVE_ERRORS = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError),
)
SKIP_DAMAGED_ARCHIVE = "cut or damaged archive"

_ZIP_LOCAL_HEADER = struct.Struct("<4s4xH8xL4xHH")

type _Members = Iterator[tuple[str, Any]]  # the name and stream of each


@dataclass(frozen=True)
class SourceFile:
    name: str
    stream: Any  # binary, buffered and seekable; the standard library has no such type
    head: bytes
    is_on_disk: bool  # False inside an archive or a compression layer

    @property
    def path(self) -> Path | None:
        """The path at which another process can open the same bytes."""
        name = getattr(self.stream, "name", None) if self.is_on_disk else None
        return path if isinstance(name, str) and (path := Path(name).resolve()).exists() else None


def list_files(path: Path) -> list[Path]:
    """Return `path` if it is a file, or else the sorted non-hidden files below it."""
    if not path.exists():
        raise InputError(f"{path}: no such file or directory. Check the path.")
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.is_file())
    return sorted(file for file in files if not _is_hidden(file.relative_to(path).as_posix()))


def extract_files(
    name: str, stream: Any, counters: ImportCounters, depth: int = 0
) -> Iterator[SourceFile]:
    """Yield the uncompressed files in `stream`. Each is valid until the next is requested."""
    try:
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        if depth > MAX_CONTAINER_DEPTH:
            counters.record_skip("archive nested too deeply")
        elif (members := _open_members(name, stream, head)) is None:
            yield SourceFile(name, stream, head, is_on_disk=not depth)
        else:
            for member_name, member in members:
                with member:
                    yield from extract_files(member_name, member, counters, depth + 1)
    except ARCHIVE_ERRORS:
        counters.record_skip(SKIP_DAMAGED_ARCHIVE)


def _open_members(name: str, stream: Any, head: bytes) -> _Members | None:
    """Return None if `stream` is not a container. An xlsx workbook does not count as one."""
    if compression := detect_compression(head):
        return iter([(name, compression.open_stream(stream))])
    file_type = detect_file_type(head)
    if file_type is FileType.ZIP:
        if not zipfile.is_zipfile(stream):
            return _open_truncated_zip(name, stream)
        archive = zipfile.ZipFile(stream)
        paths = sorted(set(archive.namelist()))
        if "xl/workbook.xml" in paths:
            stream.seek(0)
            return None
        return ((f"{name}/{path}", archive.open(path)) for path in paths if _is_zip_input(path))
    if file_type is FileType.TAR:
        tar = tarfile.TarFile(fileobj=stream)
        entries = (entry for entry in tar if entry.isfile() and not _is_hidden(entry.name))
        return ((f"{name}/{entry.name}", tar.extractfile(entry)) for entry in entries)
    return None


class _TruncatedZipMember(zipfile.ZipExtFile):
    """Returns the bytes before a truncation, which `ZipExtFile.read` discards with its EOFError."""

    def read(self, size: int | None = -1) -> bytes:
        remaining = sys.maxsize if size is None or size < 0 else size
        chunks = []
        try:
            while remaining and (chunk := self.read1(min(remaining, self.MAX_N))):
                chunks.append(chunk)
                remaining -= len(chunk)
        except EOFError:
            if not chunks:
                raise
        return b"".join(chunks)


def _open_truncated_zip(name: str, stream: Any) -> _Members:
    """Follow the local file headers of a zip whose central directory is missing."""
    offset, header_size = 0, _ZIP_LOCAL_HEADER.size
    while stream.seek(offset) == offset and len(header := stream.read(header_size)) == header_size:
        magic, method, size, name_length, extra_length = _ZIP_LOCAL_HEADER.unpack(header)
        if detect_file_type(magic) is not FileType.ZIP:
            break
        info = zipfile.ZipInfo(stream.read(name_length).decode(errors="replace"))
        offset = stream.seek(extra_length, os.SEEK_CUR) + size
        info.compress_type, info.file_size = method, sys.maxsize
        info.compress_size = size or sys.maxsize  # 0 if the zip was written to a pipe
        info.CRC = None  # type: ignore[assignment]
        if _is_zip_input(info.filename):
            yield f"{name}/{info.filename}", _TruncatedZipMember(stream, "r", info)
    raise EOFError


def _is_zip_input(path: str) -> bool:
    return not path.endswith("/") and not _is_hidden(path)


def _is_hidden(path: str) -> bool:
    return re.search(r"(^|/)(\.[^./]|__MACOSX/)", path) is not None
