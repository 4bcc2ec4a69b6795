"""The polling loop of a live run: sources, parser, reorder buffer, store, engine."""

import math
import time
from collections.abc import Iterator, Sequence

import polars as pl

from analytics.core.schema import POST_SCHEMA
from analytics.core.times import MINUTE
from replay.core.errors import NoPostsError
from replay.core.read_options import format_input_path
from replay.engine.config import WARM_UP_SECONDS, ReplayConfig
from replay.engine.driver import EngineDriver
from replay.engine.snapshot_blocks import SnapshotBlock
from replay.engine.updates import LiveStatus, Update
from replay.live.analysis import LiveAnalysis
from replay.live.checkpoint import Checkpointer
from replay.live.chunk_parser import ChunkParser
from replay.live.file_source import FileSource
from replay.live.live_store import LiveStore
from replay.live.pipe_source import PipeSource, is_pipe
from replay.live.reorder_buffer import ReorderBuffer
from replay.store import parquet
from replay.store.cache import DirectoryLease
from replay.store.importer import ProgressCallback
from replay.store.store import Store

POLL_INTERVAL_SECONDS = 0.1
HEARTBEAT_SECONDS = 1.0  # between updates when no step ends
DELETION_FLUSH_SECONDS = 5.0  # between deletion files when no step ends
MIN_REPORTED_IDLE_SECONDS = 10
# Speculation starts after one step without a post, clamped to this range.
MIN_IDLE_TIMEOUT_SECONDS, MAX_IDLE_TIMEOUT_SECONDS = 3, MINUTE
# With more than these since a checkpoint, the history is imported instead.
MAX_BACKLOG_POSTS = 1_000_000  # they are sorted in memory
MAX_BACKLOG_LATE_POSTS = 100  # more suggest that a file of older posts was added
MIN_UNSAVED_POSTS = 10_000  # in a backlog, to save a checkpoint right after resuming
RESUMED_PARTITION_COUNT = 5  # the latest, to set the stream clock and to recognize duplicates


class LiveIngestLoop:
    def __init__(
        self,
        config: ReplayConfig,
        sources: Sequence[FileSource | PipeSource],
        lease: DirectoryLease,
    ) -> None:
        self._config, self._sources, self._lease = config, sources, lease
        step = config.settings.step
        self._buffer, self._parser = self._create_buffer(), self._create_parser()
        self._store = LiveStore(config, lease)
        self._checkpointer = None
        # A pipe cannot be read again, and pseudonyms differ in each run.
        if len(sources) == 1 and isinstance(sources[0], FileSource) and not config.pseudonymizer:
            self._checkpointer = Checkpointer(config, sources[0], lease.directory)
        self._analysis: LiveAnalysis | None = None
        self._idle_timeout = min(max(step, MIN_IDLE_TIMEOUT_SECONDS), MAX_IDLE_TIMEOUT_SECONDS)
        if config.recorder_config:  # after a disconnection, the recorder fetches the backlog
            self._idle_timeout = MAX_IDLE_TIMEOUT_SECONDS
        # The buffer's newest timestamp, if the store's provisional posts include all up to it.
        self._provisional_timestamp: float | None = None
        self._history_end_timestamp = -math.inf
        self._has_caught_up = False
        self._deletion_flush_time = 0.0

    def iter_updates(self, on_progress: ProgressCallback) -> Iterator[Update]:
        """Yield updates until all sources are pipes at EOF. The first has no snapshots."""
        watermark = self._restore_checkpoint()
        if watermark is None:
            yield from self._replay_history(on_progress)
        else:
            yield from self._replay_checkpoint(watermark)
        if self._config.recorder_config and self._analysis:  # it is fetching the backlog
            self._buffer.last_arrival_time = time.time()
        on_progress(1)
        last_heartbeat = None
        while not all(source.has_ended for source in self._sources):
            next_poll_time = time.monotonic() + POLL_INTERVAL_SECONDS
            self._read_sources()
            wall_time = time.time()
            yield from self._commit_posts(self._buffer.compute_watermark(wall_time))
            yield from self._speculate_if_idle(wall_time)
            self._has_caught_up = True
            analyzed_until = self._analysis and self._analysis.analyzed_until
            if (heartbeat := (analyzed_until, wall_time // HEARTBEAT_SECONDS)) != last_heartbeat:
                last_heartbeat = heartbeat
                yield self._create_update()
            if not any(source.has_backlog for source in self._sources):
                time.sleep(max(next_poll_time - time.monotonic(), 0))
        yield from self._commit_posts(self._buffer.compute_final_watermark())
        self._has_caught_up = True
        yield self._create_update()

    def _create_buffer(self) -> ReorderBuffer:
        return ReorderBuffer(self._config.settings.step, self._config.allowed_lateness_seconds)

    def _create_parser(self) -> ChunkParser:
        names = set(map(format_input_path, self._config.paths))
        return ChunkParser(self._config.read_options, names)

    def _restore_checkpoint(self) -> int | None:
        """Return the watermark after the posts appended since, or None without a checkpoint."""
        source, checkpointer = self._sources[0], self._checkpointer
        if not (checkpointer and isinstance(source, FileSource)):
            return None
        if (loaded := checkpointer.load_checkpoint()) is None:
            return None
        checkpoint, analysis, buffered_posts = loaded
        buffer, parser = self._create_buffer(), self._create_parser()
        parser.counters.date_orders.update(checkpoint.summary.date_orders)
        for name, prefix in source.get_open_prefixes().items():
            parser.cache_header(name, prefix)
        frames, post_count = [buffered_posts], 0
        while post_count <= MAX_BACKLOG_POSTS:
            for chunk in source.read_new_data(parser.counters):
                frames += parser.parse_posts(chunk)
            post_count = sum(map(len, frames[1:]))
            if not source.has_backlog:
                break
        paths = [self._lease.directory / part.file_name for part in checkpoint.partitions]
        emitted = (
            parquet.scan_posts(paths[-RESUMED_PARTITION_COUNT:], POST_SCHEMA)
            .select("time", "id")
            .collect()
        )
        backlog = pl.concat(frames, how="diagonal")
        watermark = buffer.resume_at(
            checkpoint.watermark, emitted, backlog, source.last_write_time, time.time()
        )
        if source.has_backlog or buffer.late_count > MAX_BACKLOG_LATE_POSTS:
            checkpointer.discard_loaded()
            return None
        if post_count < MIN_UNSAVED_POSTS:
            checkpointer.postpone_save()
        buffer.late_count += checkpoint.late_count
        self._buffer, self._parser, self._analysis = buffer, parser, analysis
        self._store.restore_history(
            checkpoint.summary, checkpoint.partitions, checkpoint.deletion_partitions
        )
        return watermark

    def _replay_checkpoint(self, watermark: int) -> Iterator[Update]:
        self._history_end_timestamp = self._buffer.clock.to_stream_time(time.time())
        self._deletion_flush_time = -math.inf  # the backlog's notices apply to stored snapshots
        yield (update := self._create_update())
        if self._checkpointer and update.store:
            yield from map(
                self._create_update, self._checkpointer.archive.iter_blocks(update.store)
            )
        yield from self._commit_posts(watermark)

    def _save_checkpoint(self) -> None:
        checkpointer, analysis = self._checkpointer, self._analysis
        is_consistent = analysis and analysis.is_committed and not self._parser.has_partial_rows
        if checkpointer and analysis and is_consistent and checkpointer.is_save_due:
            self._deletion_flush_time = -math.inf
            if store := self._create_store_view():
                checkpointer.save_checkpoint(store, analysis, self._buffer)

    def _replay_history(self, on_progress: ProgressCallback) -> Iterator[Update]:
        files = {**source.take_history() for source in self._sources}
        write_time = max(source.last_write_time for source in self._sources)
        try:
            summary = self._store.import_history(files, write_time, self._buffer, on_progress)
        except NoPostsError:
            for source in self._sources:
                source.restart_reading()  # so that the parser counts skips and reports errors
            yield self._create_update()
            return
        # An earlier run may have delivered the alerts in files, but not those in a pipe.
        if not (self._config.follow and all(map(is_pipe, self._config.paths))):
            self._history_end_timestamp = self._buffer.clock.to_stream_time(time.time())
        self._parser.counters.date_orders.update(summary.date_orders)
        for name, file in files.items():
            self._parser.cache_header(name, file)
        yield self._create_update()
        yield from self._analyze_until(int(self._buffer.watermark))
        self._save_checkpoint()

    def _read_sources(self) -> None:
        previous_count = self._buffer.buffered_count
        for source in self._sources:
            for chunk in source.read_new_data(self._parser.counters):
                for posts in self._parser.parse_posts(chunk):
                    self._buffer.add_posts(posts, time.time())
        if self._analysis and previous_count != self._buffer.buffered_count:
            self._analysis.discard_speculation()
            self._provisional_timestamp = None

    def _commit_posts(self, watermark: float) -> Iterator[Update]:
        if watermark > self._buffer.watermark:
            self._store.commit_posts(self._buffer.release_posts(int(watermark)))
            self._provisional_timestamp = None
            yield from self._analyze_until(int(watermark))
            self._save_checkpoint()

    def _speculate_if_idle(self, wall_time: float) -> Iterator[Update]:
        buffer = self._buffer
        watermark = buffer.compute_idle_watermark(wall_time)
        is_idle = wall_time - buffer.last_arrival_time >= self._idle_timeout
        analyzed_until = self._analysis.analyzed_until if self._analysis else buffer.watermark
        if is_idle and watermark > analyzed_until:
            if (newest := buffer.newest_timestamp) != self._provisional_timestamp:
                self._store.set_provisional(buffer.peek_posts(int(watermark)))
                self._provisional_timestamp = newest if newest < watermark else None
            yield from self._analyze_until(int(watermark), is_speculative=True)

    def _analyze_until(self, timestamp: int, *, is_speculative: bool = False) -> Iterator[Update]:
        self._deletion_flush_time = -math.inf  # redaction needs every deletion so far
        if (store := self._create_store_view()) is None:
            return
        self._analysis = analysis = self._analysis or self._start_analysis(store)
        advance = analysis.advance_speculative if is_speculative else analysis.advance_committed
        for snapshots in advance(store, timestamp):
            yield self._create_update(block := SnapshotBlock.from_frame(store, snapshots))
            if self._checkpointer:  # afterwards, to reuse the forms that the consumer computed
                self._checkpointer.add_block(block)

    def _start_analysis(self, store: Store) -> LiveAnalysis:
        settings = self._config.settings
        first = int(store.summary.first.timestamp()) // settings.step * settings.step
        start = max(self._config.start_timestamp or 0, first) // settings.step * settings.step
        self._buffer.watermark = max(self._buffer.watermark, first)
        driver = EngineDriver(store, settings, max(first, start - WARM_UP_SECONDS))
        return LiveAnalysis(driver, start)

    def _create_store_view(self) -> Store | None:
        counters, now = self._parser.counters, time.monotonic()
        if counters.deletions and now >= self._deletion_flush_time + DELETION_FLUSH_SECONDS:
            self._store.deletions.append(pl.concat(counters.deletions))
            counters.deletions, self._deletion_flush_time = [], now
        return self._store.create_view(counters, self._buffer.duplicate_count)

    def _create_update(self, block: SnapshotBlock | None = None) -> Update:
        buffer, wall_time, store = self._buffer, time.time(), self._create_store_view()
        live_timestamp = None
        if self._has_caught_up and self._analysis:
            live_timestamp = self._analysis.analyzed_until
            if block:
                live_timestamp = max(live_timestamp, block.get_time_range()[1])
        idle_seconds = wall_time - buffer.last_arrival_time
        status = LiveStatus(
            live_timestamp,
            self._history_end_timestamp,
            idle_seconds=int(idle_seconds) if idle_seconds >= MIN_REPORTED_IDLE_SECONDS else 0,
            buffered_count=0 if store else buffer.buffered_count,
            late_count=buffer.late_count,
            future_count=buffer.count_future_posts(wall_time),
            error_message=self._parser.error_message,
        )
        return Update(store, block, status, self._config.only_after_deletion)
