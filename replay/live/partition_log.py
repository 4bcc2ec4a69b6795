"""An append-only sequence of Parquet files, bounded in number by compaction and in total size."""

import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

import polars as pl

from replay.store import parquet
from replay.store.external_sort import PARTITION_POSTS
from replay.store.store import Partition

MAX_UNCOMPACTED_FILES = 20
RETIRED_FILE_TTL_SECONDS = 60  # a lookup may still be reading a replaced file


class PartitionLog:
    """Files are immutable, so a `Store` made from `partitions` can be read in any process."""

    def __init__(self, directory: Path, partitions: Sequence[Partition], max_bytes: int) -> None:
        """The oldest files are evicted once the log has grown by `max_bytes`."""
        self._directory = directory
        self._max_bytes = max_bytes + _sum_bytes(partitions)
        self._sealed = list(partitions)
        self._uncompacted: list[Partition] = []
        self._provisional: list[Partition] = []
        self._retired: deque[tuple[float, Partition]] = deque()

    @property
    def partitions(self) -> tuple[Partition, ...]:
        return (*self._sealed, *self._uncompacted, *self._provisional)

    def append(self, posts: pl.DataFrame) -> None:
        self.set_provisional(posts.clear())
        self._uncompacted += self._write_partition(posts)
        is_full = sum(partition.post_count for partition in self._uncompacted) >= PARTITION_POSTS
        if len(self._uncompacted) > (1 if is_full else MAX_UNCOMPACTED_FILES):
            paths = [self._directory / partition.file_name for partition in self._uncompacted]
            frames = [pl.read_parquet(path, glob=False) for path in paths]
            compacted = self._write_partition(pl.concat(frames, how="diagonal"))
            self._retire_partitions(self._uncompacted)
            self._uncompacted = compacted
        if is_full:
            self._sealed, self._uncompacted = self._sealed + self._uncompacted, []
            while _sum_bytes(self._sealed) > self._max_bytes and len(self._sealed) > 1:
                self._retire_partitions([self._sealed.pop(0)])

    def set_provisional(self, posts: pl.DataFrame) -> None:
        """Include `posts` until the next call of this method or of `append`."""
        self._retire_partitions(self._provisional)
        self._provisional = self._write_partition(posts)

    def _write_partition(self, posts: pl.DataFrame) -> list[Partition]:
        if posts.is_empty():
            return []
        parquet.write_posts(posts, path := self._directory / f"{uuid4().hex}.parquet")
        first, last = posts["time"].dt.epoch("s").sort().gather([0, -1])
        return [Partition(path.name, path.stat().st_size, len(posts), first, last)]

    def _retire_partitions(self, partitions: Sequence[Partition]) -> None:
        now = time.monotonic()
        self._retired.extend((now, partition) for partition in partitions)
        while self._retired and self._retired[0][0] <= now - RETIRED_FILE_TTL_SECONDS:
            (self._directory / self._retired.popleft()[1].file_name).unlink(missing_ok=True)


def _sum_bytes(partitions: Sequence[Partition]) -> int:
    return sum(partition.size_bytes for partition in partitions)
