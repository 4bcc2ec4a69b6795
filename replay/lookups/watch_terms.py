"""Volume and forecast of watch terms at any time, from the store and the engine's analyzers."""

from copy import deepcopy
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.api.snapshot import Forecast, VolumeStats
from analytics.core.arrays import IntArray
from analytics.core.frames import (
    append_rows,
    copy_rows_since,
    hash_to_key,
    nest_rows,
    reshape_to_lists,
    unnest_rows,
)
from analytics.core.schema import ACCOUNT_ID
from analytics.core.times import DAY, HOUR, to_datetime
from analytics.query.rules import Rule
from replay.engine.config import WARM_UP_SECONDS, ReplayConfig
from replay.store.store import Store
lazy from analytics.api.pipeline import run_analyzers
lazy from analytics.events.duplicates import mark_duplicates
lazy from analytics.events.support import HISTORY_BIN_COUNT, HISTORY_SECONDS
lazy from analytics.trends.analyzer import TrendAnalyzer
lazy from analytics.volume.analyzer import VolumeAnalyzer
lazy from replay.engine.batching import read_rule_batch

MAX_CACHED_STATES = 30  # a query before the oldest takes one or two seconds


@dataclass(frozen=True)
class WatchTermStats:
    volume: VolumeStats
    history: tuple[int, ...]  # posts in each half hour of the past six hours
    forecast: Forecast


class WatchTermLookup:
    """Each query resumes from the latest cached state before its timestamp. Not thread-safe."""

    def __init__(self, store: Store, config: ReplayConfig, rules: tuple[Rule, ...]) -> None:
        self.watch_terms = rules
        self.store = store  # replaced by the caller as a live source grows
        self._config = config
        self._states: dict[int, _AnalysisState] = {}  # by watermark

    def get_at_time(self, timestamp: int) -> list[WatchTermStats]:
        store = self.store
        if not self._states:
            start = min(
                self._config.get_warm_up_start(store),
                self._config.get_time_range(store)[0] - WARM_UP_SECONDS,
            )
            settings = replace(
                self._config.settings, step=HOUR, rules=self.watch_terms, activities=()
            )
            self._states[start] = _AnalysisState(settings, start)
        state = self._states[max(watermark for watermark in self._states if watermark < timestamp)]
        # Stopping at partitions bounds the memory, and at midnight the cost of later queries.
        stops = {partition.first_timestamp // HOUR * HOUR for partition in store.partitions}
        for stop in sorted(stops | {timestamp // DAY * DAY}):
            if state.watermark < stop < timestamp:
                state = deepcopy(state)
                state.advance_to(store, stop)
                self._states[stop] = state
                if len(self._states) > MAX_CACHED_STATES:
                    del self._states[list(self._states)[1]]  # the oldest but the initial state
        snapshot = deepcopy(state).advance_to(store, timestamp, is_final=True).row(-1, named=True)
        rows = [
            {"volume": volume, "history": event["history"], "forecast": event["forecast"]}
            for volume, event in zip(snapshot["rhythms"], snapshot["events"], strict=True)
        ]
        return msgspec.convert(rows, list[WatchTermStats])


class _AnalysisState:
    """The analyzers after all posts before `watermark`. It holds no store, so it can be copied."""

    def __init__(self, settings: AnalysisSettings, start_timestamp: int) -> None:
        self.watermark = start_timestamp
        self._rules = settings.rules
        self._volume_analyzer = VolumeAnalyzer(settings)
        self._analyzers = _TermEventAnalyzer(settings, start_timestamp), TrendAnalyzer(settings)

    def advance_to(self, store: Store, end: int, *, is_final: bool = False) -> pl.DataFrame:
        """Return a snapshot for each whole hour with a post, and for `end` if `is_final`.

        `end` may be within an hour only if `is_final`, after which the state is unusable.
        """
        batch, self.watermark = read_rule_batch(store, self._rules, self.watermark, end), end
        timestamps = sorted({*_get_whole_hours(batch), *[end] * is_final})
        requested = pl.DataFrame({"timestamp": timestamps}, {"timestamp": pl.Int64})
        snapshots = self._volume_analyzer.process_batch(batch, requested)  # adds rows in gaps
        snapshots = snapshots.join(requested, "timestamp", maintain_order="left")
        return run_analyzers(self._analyzers, batch, snapshots)


class _TermEventAnalyzer:
    """Adds each watch term as an event, with hourly outcomes, for `TrendAnalyzer` to forecast."""

    def __init__(self, settings: AnalysisSettings, start_timestamp: int = 0) -> None:
        self._rules, self._start_timestamp = settings.rules, start_timestamp
        self._recent_matches = [pl.DataFrame() for _ in settings.rules]

    def process_batch(self, batch: Batch, snapshots: pl.DataFrame) -> pl.DataFrame:
        columns = "timestamp", hash_to_key(ACCOUNT_ID).alias("account")
        matches = [
            append_rows(recent, batch.posts.filter(rule.build_predicate()).select(columns))
            for recent, rule in zip(self._recent_matches, self._rules, strict=True)
        ]
        self._recent_matches = [copy_rows_since(m, batch.end - HISTORY_SECONDS) for m in matches]
        events, timestamp = self._create_events(snapshots, matches), pl.col("timestamp")
        outcomes = events.filter(timestamp.is_in(_get_whole_hours(batch).implode()))
        outcomes = outcomes.select(timestamp, "id", "count", made=to_datetime(timestamp - HOUR))
        return nest_rows(nest_rows(snapshots, events, "events"), outcomes, "outcomes")

    def _create_events(self, snapshots: pl.DataFrame, matches: list[pl.DataFrame]) -> pl.DataFrame:
        """Return the `Event` columns that the trend model reads. `peak` covers HISTORY_SECONDS."""
        post_times = [posts["timestamp"].to_numpy() for posts in matches]
        account_times = [
            times[~mark_duplicates(posts["account"].to_numpy(), times, HOUR)]
            for posts, times in zip(matches, post_times, strict=True)
        ]

        def count_in_bins(times_by_term: list[IntArray], seconds: int, bin_count: int) -> pl.Series:
            offsets = np.linspace(-seconds, 0, bin_count + 1).astype(int)
            edges = snapshots["timestamp"].to_numpy()[:, None] + offsets
            counts = np.stack([np.diff(t.searchsorted(edges)) for t in times_by_term], axis=1)
            return reshape_to_lists(pl.Series(counts.ravel()), bin_count)

        return unnest_rows(snapshots, "rhythms").select(
            "timestamp",
            id=pl.int_range(pl.len()) % len(matches),
            count="observed",
            voices="observed",
            accounts=count_in_bins(account_times, HOUR, 1).list.first(),
            usual=pl.coalesce("expected", "earlier"),
            started=to_datetime(pl.lit(self._start_timestamp, pl.Int64)),
            peak=count_in_bins(post_times, HISTORY_SECONDS, HISTORY_SECONDS // HOUR).list.max(),
            recent=count_in_bins(post_times, HOUR, HISTORY_BIN_COUNT),
            history=count_in_bins(post_times, HISTORY_SECONDS, HISTORY_BIN_COUNT),
        )


def _get_whole_hours(batch: Batch) -> pl.Series:
    hour_ends = batch.create_snapshots(HOUR)["timestamp"]
    return hour_ends.filter(hour_ends <= batch.end)
