"""The engine, which runs the analyzers on batches, and the driver, which feeds it from a store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Analyzer, Batch, PartialBatchAnalyzer
from analytics.api.pipeline import run_analyzers
from analytics.core.schema import POST_SCHEMA
from analytics.core.times import to_datetime
from analytics.registry import ANALYZERS
from replay.core.prefetch import prefetch_items
from replay.engine.batching import create_batch, iter_batches
from replay.engine.config import WARM_UP_SECONDS, ReplayConfig
from replay.store.store import Store


class Engine:
    def __init__(
        self,
        settings: AnalysisSettings,
        analyzer_types: Sequence[type[Analyzer]] = ANALYZERS,
        initial_post_count: int = 0,
    ) -> None:
        self.analyzers = [analyzer_type(settings) for analyzer_type in analyzer_types]
        self._step_seconds = settings.step
        self._post_count = initial_post_count

    def process_batch(self, batch: Batch) -> pl.DataFrame:
        """Return a row with the columns of `Snapshot` for each step that is not idle."""
        return self._run_second_stage(*self._run_first_stage(batch))

    def process_batches(self, batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
        """Pipelined `process_batch`: the first analyzer, the slowest, runs one batch ahead."""
        return starmap(self._run_second_stage, prefetch_items(map(self._run_first_stage, batches)))

    def process_partial_batch(self, batch: Batch) -> None:
        for analyzer in self.analyzers:
            if isinstance(analyzer, PartialBatchAnalyzer):
                analyzer.process_partial_batch(batch)

    def _run_first_stage(self, batch: Batch) -> tuple[Batch, pl.DataFrame]:
        snapshots = batch.create_snapshots(self._step_seconds)
        return batch, run_analyzers(self.analyzers[:1], batch, snapshots)

    def _run_second_stage(self, batch: Batch, snapshots: pl.DataFrame) -> pl.DataFrame:
        snapshots = run_analyzers(self.analyzers[1:], batch, snapshots)
        post_timestamps = batch.posts["timestamp"].to_numpy()
        counts = self._post_count + np.searchsorted(
            post_timestamps, snapshots["timestamp"].to_numpy()
        )
        self._post_count += len(batch.posts)
        time = to_datetime(pl.col("timestamp")).alias("time")
        return snapshots.select(time, pl.Series("posts", counts), pl.exclude("timestamp"))


class EngineDriver:
    """Advances an engine through a store. It keeps no store handle, so it can be deep-copied."""

    def __init__(
        self,
        store: Store,
        settings: AnalysisSettings,
        start_timestamp: int,
        *,
        skip_leading_idle: bool = False,
    ) -> None:
        """`start_timestamp` must be a step boundary, unless `skip_leading_idle` is set.

        With that flag, the engine starts at the step of the first post from `start_timestamp` on.
        """
        self._engine = Engine(settings, initial_post_count=store.count_posts(None, start_timestamp))
        self._step_seconds = settings.step
        self._skip_leading_idle = skip_leading_idle
        self._partial_batches: list[Batch] = []  # of the step that starts at `position`
        self.position = start_timestamp  # the end of the last complete step

    def advance_to(
        self, store: Store, timestamp: int, *, post_cutoff: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yield the snapshots of the steps that end by `timestamp`, and preprocess a partial step.

        The complete steps exclude the posts from `post_cutoff` on.
        """
        store = store.ignore_later_notices()
        step_start = timestamp // self._step_seconds * self._step_seconds
        if step_start > self.position:
            batches = self._iter_batches(
                store, step_start, min(step_start, post_cutoff or step_start)
            )
            yield from self._engine.process_batches(batches)
        if timestamp > step_start:
            self._engine.process_partial_batch(self._read_partial_batch(store, timestamp))

    def _iter_batches(self, store: Store, end: int, post_cutoff: int) -> Iterator[Batch]:
        """Yield contiguous batches from `position` to `end`, and advance `position`."""
        if self._partial_batches:
            start, step_end = self.position, self.position + self._step_seconds
            self._read_partial_batch(store, step_end)
            posts = pl.concat(batch.posts for batch in self._partial_batches)
            self._partial_batches, self.position = [], step_end
            yield Batch(posts, start, step_end)
        for batch in iter_batches(
            store.iter_batches(self.position, post_cutoff), self._step_seconds
        ):
            start = batch.start if self._skip_leading_idle else self.position
            self.position, self._skip_leading_idle = batch.end, False
            yield replace(batch, start=start)
        if self.position < end:
            start, self.position = self.position, end
            yield create_batch(POST_SCHEMA.to_frame(), start, end)

    def _read_partial_batch(self, store: Store, end: int) -> Batch:
        start = self._partial_batches[-1].end if self._partial_batches else self.position
        batch = create_batch(store.scan_posts(start, end).collect(), start, end)
        self._partial_batches.append(batch)
        return batch


def replay_store(
    store: Store, config: ReplayConfig, time_range: tuple[int, int] | None = None
) -> Iterator[pl.DataFrame]:
    """Compute the snapshots of `config.get_snapshot_range`. Warm-up frames are empty."""
    start, end = config.get_snapshot_range(store, time_range)
    warm_up_start = config.get_warm_up_start(store)
    driver = EngineDriver(store, config.settings, warm_up_start, skip_leading_idle=True)
    for snapshots in driver.advance_to(store, end, post_cutoff=config.end_timestamp):
        yield snapshots.filter(pl.col("time").dt.epoch("s") > start)


def iter_replay_batches(store: Store, config: ReplayConfig) -> Iterator[Batch]:
    """Return the batches of the warm-up and of the replay."""
    first, _ = config.get_time_range(store)
    store = store.ignore_later_notices()
    frames = store.iter_batches(first - WARM_UP_SECONDS, config.end_timestamp)
    return iter_batches(frames, config.settings.step)
