"""A fixed-length view of a file that is still being written."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, override


@dataclass(frozen=True)
class FilePrefix:
    """Implements `Path.stat` and `Path.open` for the first `st_size` bytes of `file`."""

    file: Path | IO[bytes]  # an open file stays readable after log rotation
    st_size: int

    def stat(self) -> Self:
        return self

    @contextmanager
    def open(self, mode: str) -> Iterator[IO[bytes]]:
        file = self.file
        with file.open(mode) if isinstance(file, Path) else nullcontext(file) as stream:
            yield io.BufferedReader(_BoundedReader(stream.fileno(), self.st_size))


class _BoundedReader(io.RawIOBase):
    def __init__(self, descriptor: int, size: int) -> None:
        self._descriptor, self._size, self._offset = descriptor, size, 0

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = max(offset + (0, self._offset, self._size)[whence], 0)
        return self._offset

    @override
    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer)[: max(self._size - self._offset, 0)]
        byte_count = os.preadv(self._descriptor, [target], self._offset)
        self._offset += byte_count
        return byte_count
