"""Checkpoints of a run that follows files, so that a restart reads only what was appended.

A checkpoint is a cache entry. It has the state of the analysis, and hard links to the immutable
files of the live store and of the snapshot archive.
"""

import math
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

import msgspec
import polars as pl

from replay.core.import_statistics import ImportSummary
from replay.engine.analysis_cache import compute_analysis_key
from replay.engine.config import ReplayConfig
from replay.engine.driver import Engine, EngineDriver
from replay.engine.snapshot_blocks import SnapshotBlock
from replay.engine.state_codec import StateCodec
from replay.live.analysis import LiveAnalysis
from replay.live.file_source import FileSource, FileState
from replay.live.reorder_buffer import ReorderBuffer
from replay.live.snapshot_archive import SnapshotArchive
from replay.store import cache
from replay.store.cached_records import iter_records, write_record
from replay.store.checksums import read_checksums
from replay.store.store import DELETIONS_FILE, Partition, Store

MANIFEST_FILE, STATE_FILE = "checkpoint.json", "state.bin"
MIN_SAVE_INTERVAL_SECONDS = 60
MAX_SAVE_TIME_FRACTION = 0.01  # no post is read during a save
MAX_POST_BYTES = cache.MAX_CACHE_BYTES * 3 // 5  # the oldest posts beyond this are omitted


class Checkpoint(msgspec.Struct, frozen=True):
    watermark: int  # the posts before it are in `partitions`, and have been analyzed
    late_count: int
    summary: ImportSummary
    partitions: tuple[Partition, ...]
    deletion_partitions: tuple[Partition, ...]
    snapshot_files: tuple[Partition, ...]
    input_files: dict[str, FileState]
    expired_until: float = 0  # input files that were last written by then have been deleted

    def drop_expired(self, input_names: Iterable[str]) -> Checkpoint | None:
        """Omit the posts and snapshots from input files that are not in `input_names` any more.

        No post is later than the last write to its file. Returns None if none would be left.
        """
        missing = [self.input_files[name] for name in self.input_files.keys() - input_names]
        until = max([self.expired_until, *(file.mtime_ns / 1e9 for file in missing)])
        partitions = [part for part in self.partitions if part.last_timestamp > until]
        while sum(part.size_bytes for part in partitions) > MAX_POST_BYTES:
            del partitions[0]
        if not partitions:
            return None
        summary = self.summary
        if len(partitions) < len(self.partitions):
            post_count = sum(part.post_count for part in partitions)
            first = datetime.fromtimestamp(partitions[0].first_timestamp, UTC)
            reposts = summary.reposts * post_count // summary.posts  # an estimate
            summary = replace(summary, posts=post_count, reposts=reposts, first=first)
        return msgspec.structs.replace(
            self,
            summary=summary,
            partitions=tuple(partitions),
            snapshot_files=tuple(f for f in self.snapshot_files if f.last_timestamp > until),
            expired_until=until,
        )

    def list_file_names(self, directory: Path) -> list[str]:
        files = *self.partitions, *self.deletion_partitions, *self.snapshot_files
        names = [file.file_name for file in files]
        return [*names, DELETIONS_FILE] if (directory / DELETIONS_FILE).exists() else names


class Checkpointer:
    """Saves and loads the checkpoint of `config`, for a live store in `directory`.

    A failure to write ends the saving, and the run continues.
    """

    def __init__(self, config: ReplayConfig, source: FileSource, directory: Path) -> None:
        self._config, self._source, self._directory = config, source, directory
        paths = [path.resolve() for path in config.paths]
        self._key = compute_analysis_key(config, paths, config.read_options, config.start_timestamp)
        self.archive = SnapshotArchive(directory)
        self._previous: Checkpoint | None = None
        self._checksums: dict[str, str] = {}  # of the immutable files in `_previous`
        self._next_save_time = -math.inf

    @cached_property
    def _codec(self) -> StateCodec:
        return StateCodec(Engine(self._config.settings), (Engine, EngineDriver, LiveAnalysis))

    def load_checkpoint(self) -> tuple[Checkpoint, LiveAnalysis, pl.DataFrame] | None:
        """Restore the files, and seek the source. Also returns the posts that were buffered.

        Unless it returns None, call `discard_loaded` before reading the input from its start.
        """
        if (lease := cache.open_entry(self._key)) is None:
            return None
        try:
            manifest = (lease.directory / MANIFEST_FILE).read_bytes()
            checkpoint = msgspec.json.decode(manifest, type=Checkpoint).drop_expired(
                self._source.get_file_states()
            )
            if checkpoint and self._source.seek_to(checkpoint.input_files):
                records = list(iter_records(lease.directory / STATE_FILE))
                analysis, buffered_posts = self._codec.decode_state(records)
                names = checkpoint.list_file_names(lease.directory)
                for name in names:
                    _link_or_copy(name, [lease.directory], self._directory)
                self._remember_checkpoint(checkpoint, lease.directory, names)
                self.archive = SnapshotArchive(self._directory, checkpoint.snapshot_files)
                return checkpoint, analysis, buffered_posts
        except OSError, ValueError:
            pass
        self.discard_loaded()
        return None

    def discard_loaded(self) -> None:
        for path in self._directory.iterdir():
            path.unlink()
        self._source.seek_to({})
        self.archive = SnapshotArchive(self._directory)
        self._previous, self._checksums = None, {}

    def add_block(self, block: SnapshotBlock) -> None:
        if self._next_save_time < math.inf:
            with self._stop_saving_on_error():
                self.archive.add_block(block)

    def postpone_save(self) -> None:
        self._next_save_time = time.monotonic() + MIN_SAVE_INTERVAL_SECONDS

    @property
    def is_save_due(self) -> bool:
        return time.monotonic() >= self._next_save_time

    def save_checkpoint(self, store: Store, analysis: LiveAnalysis, buffer: ReorderBuffer) -> None:
        """`store` and `buffer` must hold every post and notice that the source has yielded."""
        start_time, lease = time.monotonic(), cache.create_incomplete_entry()
        with self._stop_saving_on_error():
            try:
                self._write_entry(lease, store, analysis, buffer)
            finally:
                if lease.directory.name != self._key:
                    shutil.rmtree(lease.directory, ignore_errors=True)
            interval = (time.monotonic() - start_time) / MAX_SAVE_TIME_FRACTION
            self._next_save_time = start_time + max(interval, MIN_SAVE_INTERVAL_SECONDS)

    def _write_entry(
        self,
        lease: cache.DirectoryLease,
        store: Store,
        analysis: LiveAnalysis,
        buffer: ReorderBuffer,
    ) -> None:
        input_files, previous = self._source.get_file_states(), self._previous
        checkpoint = Checkpoint(
            int(buffer.watermark),
            buffer.late_count,
            store.summary,
            store.partitions,
            store.deletion_partitions,
            (*self.archive.files, *self.archive.write_pending(lease.directory)),
            previous.input_files if previous else {},
            previous.expired_until if previous else 0,
        ).drop_expired(input_files)
        published = lease.directory.with_name(self._key)
        if checkpoint is None:
            cache.remove_unless_leased(published)
            return
        checkpoint = msgspec.structs.replace(checkpoint, input_files=input_files)
        (lease.directory / MANIFEST_FILE).write_bytes(msgspec.json.encode(checkpoint))
        with (lease.directory / STATE_FILE).open("wb") as file:
            self._codec.encode_state((analysis, buffer.posts), partial(write_record, file))
        names = checkpoint.list_file_names(self._directory)
        for name in names:
            if not (lease.directory / name).exists():
                # Across file systems, only the previous entry can be linked to.
                sources = [self._directory, *[published] * (name in self._checksums)]
                _link_or_copy(name, sources, lease.directory)
        if cache.publish_entry(lease, self._key, self._checksums):
            self._remember_checkpoint(checkpoint, lease.directory, names)

    def _remember_checkpoint(self, checkpoint: Checkpoint, entry: Path, names: list[str]) -> None:
        checksums = read_checksums(entry)
        self._previous, self._checksums = checkpoint, {name: checksums[name] for name in names}

    @contextmanager
    def _stop_saving_on_error(self) -> Iterator[None]:
        try:
            yield
        except OSError, TypeError, OverflowError:  # a full disk, or state that cannot be stored
            self._next_save_time = math.inf


def _link_or_copy(name: str, source_directories: list[Path], target_directory: Path) -> None:
    for directory in source_directories:
        with suppress(OSError):
            os.link(directory / name, target_directory / name)
            return
    shutil.copyfile(source_directories[0] / name, target_directory / name)
