"""The child process that imports and analyzes the input, and its messages to `Playback`."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection

import polars as pl

from replay.core.errors import InputError
from replay.core.read_options import STDIN
from replay.engine.config import ReplayConfig
from replay.engine.redaction import RedactionTracker
from replay.engine.snapshot_blocks import SnapshotPage
from replay.engine.updates import LiveStatus, Update
from replay.playback.cursor import IDLE_GAP_SECONDS
from replay.store.store import Store
lazy from replay.playback.update_stream import UpdateStream


@dataclass(frozen=True)
class RecordingInfo:
    store: Store
    start_timestamp: int  # of the first snapshot
    end_timestamp: int  # of the last snapshot
    active_seconds: int  # approximately the duration without idle gaps


@dataclass(frozen=True)
class WarmUpProgress:
    fraction: float


@dataclass(frozen=True)
class AnalysisFinished:
    error_message: str | None = None


@dataclass(frozen=True)
class HiddenKeysChanged:
    hidden_keys: frozenset[str]  # see `replay.engine.redaction`


class SnapshotLogReset:
    """Standard input, shown live so far, has reached EOF and is now replayed as a recording."""


# A float is the fraction of the input that has been imported.
type WorkerMessage = (
    float
    | RecordingInfo
    | WarmUpProgress
    | SnapshotPage
    | LiveStatus
    | HiddenKeysChanged
    | SnapshotLogReset
    | AnalysisFinished
)


def run_analysis_worker(config: ReplayConfig, connection: Connection) -> None:
    if STDIN in config.paths:
        sys.stdin = os.fdopen(0)  # multiprocessing has replaced it with /dev/null
    with UpdateStream() as stream:
        stream.on_warm_up = lambda fraction: connection.send(WarmUpProgress(fraction))
        try:
            updates = stream.iter_interactive_updates(
                config, lambda fraction: connection.send(float(fraction))
            )
            for message in _iter_messages(updates, config):
                connection.send(message)
        except InputError as error:
            connection.send(AnalysisFinished(str(error)))
        except (Exception, pl.exceptions.PanicException) as error:
            connection.send(
                AnalysisFinished(f"the analysis failed: {type(error).__name__}: {error}")
            )
        else:
            connection.send(AnalysisFinished())
            threading.Event().wait()  # an uncached store is deleted when this process exits


def _iter_messages(
    updates: Iterable[Update | None], config: ReplayConfig
) -> Iterator[WorkerMessage]:
    has_sent_info, tracker = False, RedactionTracker()
    for update in updates:
        if update is None:
            has_sent_info, tracker = False, RedactionTracker()
            yield SnapshotLogReset()
            continue
        if store := update.store:
            if update.status:
                yield _describe_live_store(store, update.status, config)
            elif not has_sent_info:
                yield _describe_complete_store(store, config)
            has_sent_info = True
            if update.status or store.has_notices:
                new_sources = update.block.quote_sources if update.block else None
                if tracker.update_hidden_keys(store, new_sources):
                    yield HiddenKeysChanged(tracker.hidden_keys)  # before the pages that quote them
        if update.block:
            yield from update.block.pages
        if update.status:
            yield update.status


def _describe_complete_store(store: Store, config: ReplayConfig) -> RecordingInfo:
    first, last = config.get_time_range(store)
    interval = pl.col("time").dt.epoch("s") // IDLE_GAP_SECONDS
    active_intervals = (
        store.scan_posts(first, last + 1).select(interval.n_unique()).collect().item()
    )
    start, end = _get_step_end(first, config), _get_step_end(last, config)
    return RecordingInfo(store, start, end, min(active_intervals * IDLE_GAP_SECONDS, end - start))


def _describe_live_store(store: Store, status: LiveStatus, config: ReplayConfig) -> RecordingInfo:
    first, last = int(store.summary.first.timestamp()), int(store.summary.last.timestamp())
    start = _get_step_end(max(first, config.start_timestamp or 0), config)
    end = max(start, _get_step_end(last, config), status.live_timestamp or 0)
    return RecordingInfo(store, start, end, end - start)


def _get_step_end(timestamp: int, config: ReplayConfig) -> int:
    return (timestamp // config.settings.step + 1) * config.settings.step
