"""Atomic replacement of a file's content."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory


def write_atomically(path: Path, content: bytes) -> None:
    """An existing file keeps its mode. Resolve `path` first, or a symbolic link is replaced."""
    with TemporaryDirectory(prefix=".trendtop-", dir=path.parent) as directory:
        temporary_path = Path(directory, "output")
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)
