"""Detects corruption of the files in a cache entry, with a fast non-cryptographic hash."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import msgspec
import xxhash

CHECKSUMS_FILE = "checksums.json"


def compute_checksum(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def write_checksums(directory: Path, known_checksums: Mapping[str, str] | None = None) -> None:
    """Store the checksums of the files in `directory`. Files added later are not verified.

    A file whose name is in `known_checksums` is not read.
    """
    known = known_checksums or {}
    paths = (path for path in directory.iterdir() if path.is_file() and path.name != CHECKSUMS_FILE)
    checksums = {path.name: known.get(path.name) or compute_checksum(path) for path in paths}
    (directory / CHECKSUMS_FILE).write_bytes(msgspec.json.encode(checksums))


def read_checksums(directory: Path) -> dict[str, str]:
    return msgspec.json.decode((directory / CHECKSUMS_FILE).read_bytes(), type=dict[str, str])


def verify_checksums(directory: Path) -> bool:
    """Return whether every file that `write_checksums` saw in `directory` is unchanged."""
    try:
        stored = read_checksums(directory)
        return all(compute_checksum(directory / name) == value for name, value in stored.items())
    except OSError, ValueError, msgspec.DecodeError:
        return False
