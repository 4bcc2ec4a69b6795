"""Cache entries that hold one sequence of binary records, written while it is consumed."""

import shutil
from collections.abc import Iterable, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from replay.store import cache

RECORDS_FILE, METADATA_FILE = "records.bin", "metadata.json"
MAX_ENTRY_BYTES = cache.MAX_CACHE_BYTES // 4  # a larger entry would evict too many imports

_LENGTH_BYTES = 8


class RecordWriter:
    """Publishes the entry `key` if its `with` block ends without an exception.

    An error, such as a full disk, only abandons the entry.
    """

    def __init__(self, key: str, metadata: bytes = b"") -> None:
        self._key, self._size_bytes = key, 0
        self._lease = cache.create_incomplete_entry()
        self.is_active = True
        with self._abandon_on_error():
            (self._lease.directory / METADATA_FILE).write_bytes(metadata)
            (self._lease.directory / RECORDS_FILE).touch()

    def __enter__(self) -> RecordWriter:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None and self.is_active:
            with suppress(OSError):
                if cache.publish_entry(self._lease, self._key):
                    return
        self._abandon_entry()

    def write_record(self, record: bytes) -> None:
        self._size_bytes += len(record)
        if self._size_bytes > MAX_ENTRY_BYTES:
            self._abandon_entry()
        if self.is_active:
            with (
                self._abandon_on_error(),
                (self._lease.directory / RECORDS_FILE).open("ab") as file,
            ):
                write_record(file, record)

    @contextmanager
    def _abandon_on_error(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            self._abandon_entry()

    def _abandon_entry(self) -> None:
        self.is_active = False
        shutil.rmtree(self._lease.directory, ignore_errors=True)


def open_records(key: str) -> Iterator[bytes] | None:
    """Return the records of the entry `key`, or None if it is missing or corrupt."""
    lease = cache.open_entry(key)
    return _iter_leased_records(lease) if lease else None


def iter_cached_chunks(key: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield `chunks` and cache them compressed. If the entry `key` exists, they are not read."""
    if (records := open_records(key)) is not None:
        yield from map(zstd.decompress, records)
        return
    with RecordWriter(key) as writer:
        for chunk in chunks:
            yield chunk
            if writer.is_active:
                writer.write_record(zstd.compress(chunk, 1))


def list_metadata(key_prefix: str) -> Iterable[tuple[str, bytes]]:
    """Yield the key and the unverified metadata of each entry whose key has `key_prefix`."""
    for path in sorted(cache.get_cache_directory().glob(f"{key_prefix}*/{METADATA_FILE}")):
        with suppress(OSError):
            yield path.parent.name, path.read_bytes()


def write_record(file: IO[bytes], record: bytes) -> None:
    file.writelines((len(record).to_bytes(_LENGTH_BYTES), record))


def iter_records(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while header := file.read(_LENGTH_BYTES):
            yield file.read(int.from_bytes(header))


def _iter_leased_records(lease: cache.DirectoryLease) -> Iterator[bytes]:
    """The generator holds `lease`, which prevents eviction while it is read."""
    yield from iter_records(lease.directory / RECORDS_FILE)
