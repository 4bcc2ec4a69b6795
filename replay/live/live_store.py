"""A store that starts with the history of a live source and grows as posts are released."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from replay.core.import_statistics import ImportCounters, ImportSummary
from replay.engine.config import ReplayConfig
from replay.live.partition_log import PartitionLog
from replay.live.reorder_buffer import ReorderBuffer
from replay.sources.file_prefix import FilePrefix
from replay.store.cache import DirectoryLease
from replay.store.importer import ProgressCallback, import_posts
from replay.store.store import Partition, Store, merge_summaries, summarize_posts

MAX_POST_BYTES = 4 << 30  # beyond the history; about ten million posts
MAX_DELETION_BYTES = 1 << 30  # deletions are far smaller and fewer, so they outlast their posts


class LiveStore:
    def __init__(self, config: ReplayConfig, lease: DirectoryLease) -> None:
        self._config, self._lease = config, lease
        self._posts = PartitionLog(lease.directory, (), MAX_POST_BYTES)
        self.deletions = PartitionLog(lease.directory, (), MAX_DELETION_BYTES)
        self._history_summary: ImportSummary | None = None
        self._committed_summary: list[ImportSummary] = []  # these two have at most one element
        self._provisional_summary: list[ImportSummary] = []

    def import_history(
        self,
        files: Mapping[str, FilePrefix],
        write_time: float,
        buffer: ReorderBuffer,
        on_progress: ProgressCallback,
    ) -> ImportSummary:
        """Import `files`, and move their open steps to `buffer`. May raise `NoPostsError`."""
        config, directory = self._config, self._lease.directory
        inputs = {", ".join(map(str, config.paths)): files}
        summary, partitions = import_posts(
            inputs, config.read_options, directory, on_progress, is_growing=True
        )
        # Two partitions, because the last may contain only posts with wrong timestamps.
        latest_posts = Store(summary, partitions[-2:], self._lease).scan_posts().collect()
        watermark = buffer.resume_from(latest_posts, write_time, time.time())
        sealed = [part for part in partitions[:-2] if part.last_timestamp < watermark]
        unsealed = partitions[len(sealed) :]
        posts = Store(summary, unsealed, self._lease).ignore_later_notices().scan_posts().collect()
        buffer.add_history(posts)
        for partition in unsealed:
            (directory / partition.file_name).unlink()
        self._posts = PartitionLog(directory, sealed, MAX_POST_BYTES)
        self._history_summary = summary
        is_buffered = pl.col("time").dt.epoch("s") >= watermark
        buffered, committed = posts.filter(is_buffered), posts.filter(~is_buffered)
        self._posts.append(committed)
        if post_count := summary.posts - buffered.height:
            reposts = summary.reposts - int(buffered["repost"].sum())
            last = summarize_posts(committed).last if committed.height else summary.first
            self._committed_summary = [
                replace(summary, posts=post_count, reposts=reposts, last=last)
            ]
        return summary

    def restore_history(
        self,
        summary: ImportSummary,
        partitions: Sequence[Partition],
        deletion_partitions: Sequence[Partition],
    ) -> None:
        """Continue a store whose files are already in the directory."""
        directory = self._lease.directory
        self._posts = PartitionLog(directory, partitions, MAX_POST_BYTES)
        self.deletions = PartitionLog(directory, deletion_partitions, MAX_DELETION_BYTES)
        self._history_summary, self._committed_summary = summary, [summary]

    def commit_posts(self, posts: pl.DataFrame) -> None:
        self._posts.append(posts)
        self._provisional_summary = []
        if posts.height:
            added = summarize_posts(posts)
            self._committed_summary = [merge_summaries([*self._committed_summary, added], added)]

    def set_provisional(self, posts: pl.DataFrame) -> None:
        """Include `posts`, whose steps are still open, until the next call or commit."""
        self._posts.set_provisional(posts)
        self._provisional_summary = [summarize_posts(posts)] if posts.height else []

    def create_view(self, counters: ImportCounters, duplicate_count: int) -> Store | None:
        """Return an immutable store, or None if empty. The arguments exclude the history."""
        if not (summaries := self._committed_summary + self._provisional_summary):
            return None
        history = self._history_summary or replace(summaries[0], format="")
        formats = {*filter(None, history.format.split(", ")), *counters.format_counts}
        summary = replace(
            merge_summaries(summaries, history),
            format=", ".join(sorted(formats)),
            duplicates=history.duplicates + duplicate_count,
            skipped=dict(sorted((Counter(history.skipped) + counters.skip_counts).items())),
            date_orders=tuple(sorted(counters.date_orders)),
            notes=tuple(sorted({*history.notes, *counters.notes})),
        )
        return Store(
            summary,
            self._posts.partitions,
            self._lease,
            languages=tuple(language.strip().lower() for language in self._config.languages),
            place=self._config.place,
            query=self._config.query,
            pseudonymizer=self._config.pseudonymizer,
            deletion_partitions=self.deletions.partitions,
        )
