"""Finds the unread data of a log that was rotated by renaming, copying or compression."""

import glob
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from replay.core.read_options import format_input_path
from replay.live.file_tail import FileId, FilePosition, FileTail, get_file_id
from replay.sources.archives import ARCHIVE_ERRORS
from replay.sources.file_types import HEAD_BYTES, detect_compression

MAX_OLDER_FILES = 3  # searched for a position, although they predate the last read

_COMPRESSION_SUFFIX = r"\.(gz|bz2|xz|zst)$"
_ROTATION_INFIX = r"(\.\d+|\.old|[-._]\d{4}-?\d\d-?\d\d[-\d_.:TZ]*)"


class RotatingLog:
    """A path that was given explicitly, so that its rotated files are not listed with it."""

    def __init__(self, path: Path, read_time_ns: int | None = None) -> None:
        """Files modified from `read_time_ns` on are unread. With None, no existing file is."""
        self.path, stat = path, path.stat()
        self.file_id, self.read_time_ns = get_file_id(stat), read_time_ns or stat.st_mtime_ns
        self._known_versions = set() if read_time_ns else _get_versions(self._list_siblings())

    def open_unread_files(
        self, positions: dict[int, FilePosition], open_ids: set[FileId]
    ) -> list[FileTail]:
        """Open the rotated files that are not in `open_ids` and may have unread data.

        A file continues at one of `positions` (by inode) if their checksums match, and that entry
        is removed. Any other is read in full, if its name is that of a rotated file.
        """
        siblings, tails = self._list_siblings(), []
        unread = {p: stat for p, stat in siblings.items() if get_file_id(stat) not in open_ids}
        older = [path for path, stat in unread.items() if stat.st_mtime_ns < self.read_time_ns]
        recent = [path for path in unread if path not in older]
        empty_inodes = {inode for inode, position in positions.items() if not position.offset}
        for path in [*recent, *older[::-1][:MAX_OLDER_FILES]]:
            if tail := self._open_at_position(path, positions):
                tails.append(tail)
                self.read_time_ns = min(self.read_time_ns, unread.pop(path).st_mtime_ns + 1)
        for path, stat in unread.items():
            is_known = (stat.st_ino, stat.st_mtime_ns) in self._known_versions
            is_new = stat.st_mtime_ns >= self.read_time_ns and not is_known
            if (is_new or stat.st_ino in empty_inodes) and self._is_rotated_name(path.name):
                with suppress(FileNotFoundError):
                    tails.append(
                        FileTail(format_input_path(self.path), path.open("rb", buffering=0))
                    )
        self._known_versions = _get_versions(siblings)
        return tails

    def _open_at_position(self, path: Path, positions: dict[int, FilePosition]) -> FileTail | None:
        for open_file in (_open_raw, _open_decompressed) if positions else ():
            with suppress(*ARCHIVE_ERRORS):
                file = open_file(path)
                for inode, position in positions.items():
                    if (tail := FileTail(format_input_path(self.path), file, position)).offset:
                        del positions[inode]
                        return tail
                file.close()
        return None

    def _list_siblings(self) -> dict[Path, os.stat_result]:
        """Return the files that start with the log's stem, oldest first."""
        stats = {}
        for path in self.path.parent.glob(f"{glob.escape(self.path.stem)}*"):
            source = path.with_name(re.sub(_COMPRESSION_SUFFIX, "", path.name))
            is_being_compressed = source != path and source.exists()
            with suppress(OSError):
                if path != self.path and path.is_file() and not is_being_compressed:
                    stats[path] = path.stat()
        by_name = sorted(stats.items(), reverse=True)  # a higher number is older
        return dict(sorted(by_name, key=lambda item: item[1].st_mtime_ns))

    def _is_rotated_name(self, name: str) -> bool:
        stem, suffix = re.escape(self.path.stem), re.escape(self.path.suffix)
        pattern = f"{stem}({suffix}{_ROTATION_INFIX}|{_ROTATION_INFIX}{suffix})"
        return any(re.fullmatch(pattern, n) for n in (name, re.sub(_COMPRESSION_SUFFIX, "", name)))


def _get_versions(stats: dict[Path, os.stat_result]) -> set[tuple[int, int]]:
    return {(stat.st_ino, stat.st_mtime_ns) for stat in stats.values()}


def _open_raw(path: Path) -> IO[bytes]:
    return path.open("rb", buffering=0)


def _open_decompressed(path: Path) -> IO[bytes]:
    """Return a temporary copy with the same mtime. Raises `ValueError` if not compressed."""
    with path.open("rb") as file, tempfile.TemporaryFile() as copy:
        if not (compression := detect_compression(os.pread(file.fileno(), HEAD_BYTES, 0))):
            raise ValueError(f"{path} is not compressed")
        with compression.open_stream(file) as stream:
            shutil.copyfileobj(stream, copy)
        copy.flush()
        os.utime(copy.fileno(), ns=(os.fstat(file.fileno()).st_mtime_ns,) * 2)
        return os.fdopen(os.dup(copy.fileno()), "rb", buffering=0)
