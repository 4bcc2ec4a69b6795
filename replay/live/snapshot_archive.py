"""The snapshots of a live run, kept in immutable files for the run that resumes it."""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from uuid import uuid4

from replay.engine.snapshot_blocks import SnapshotBlock
from replay.store.store import Partition, Store

MIN_FILE_SNAPSHOTS = 512
MAX_ARCHIVE_BYTES = 256 << 20  # four months of a busy stream at one-minute steps
FILES_PER_BLOCK = 8  # applying deletion notices takes a query for each block


class SnapshotArchive:
    """`Partition.post_count` counts the snapshots of a file."""

    def __init__(self, directory: Path, files: Sequence[Partition] = ()) -> None:
        self._directory = directory
        self.files = list(files)
        self._pending: list[SnapshotBlock] = []  # the snapshots after `files`

    def add_block(self, block: SnapshotBlock) -> None:
        block.resolve_quote_sources()  # now, before the files of its store are compacted
        self._pending.append(block)
        if sum(block.frame.height for block in self._pending) >= MIN_FILE_SNAPSHOTS:
            self.files += self.write_pending(self._directory)
            self._pending = []
            while sum(file.size_bytes for file in self.files) > MAX_ARCHIVE_BYTES:
                (self._directory / self.files.pop(0).file_name).unlink()

    def write_pending(self, directory: Path) -> list[Partition]:
        """Write the snapshots that are not yet in `files` to at most one file in `directory`."""
        if not self._pending:
            return []
        block = SnapshotBlock.concatenate_blocks(self._pending)
        self._pending, path = [block], directory / f"{uuid4().hex}.snapshots"
        size_bytes = path.write_bytes(block.encode_record())
        return [Partition(path.name, size_bytes, block.frame.height, *block.get_time_range())]

    def iter_blocks(self, store: Store) -> Iterator[SnapshotBlock]:
        for files in batched(self.files, FILES_PER_BLOCK, strict=False):
            records = [(self._directory / file.file_name).read_bytes() for file in files]
            yield SnapshotBlock.from_records(store, records)
