"""Streams the snapshots and alerts of a recording or a live source."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice

import polars as pl

from replay.core.import_statistics import ImportCounters
from replay.engine.alert_log import AlertLog, AlertLogEntry
from replay.engine.analysis_cache import compute_output_key
from replay.engine.config import ReplayConfig
from replay.engine.updates import Update
from replay.live.pipe_source import is_pipe
from replay.playback.alert_sink import AlertUpdate
from replay.playback.update_stream import UpdateStream
from replay.store.cached_records import iter_cached_chunks
from replay.store.store import Store
from trendtop.services.inputs import log_import_summary
from trendtop.services.reporter import (
    DeduplicatingLogger,
    ProgressCallback,
    Reporter,
    format_skip_counts,
    log_import_counters,
)
lazy from replay.readers.auxiliary.counts import read_count_series
lazy from trendtop.services.count_alerts import detect_count_alerts

EXCLUSION_LOG_INTERVAL_SECONDS = 60
PIPE_HINT_DELAY_SECONDS = 15  # by then, the user may be waiting for a pipe that never ends


def stream_snapshots(config: ReplayConfig, reporter: Reporter) -> Generator[pl.DataFrame]:
    """Yield non-empty frames of snapshots, in time order."""
    with closing(_stream_updates(config, reporter)) as updates:
        yield from _iter_frames(next(updates).store, updates, config, reporter)


def stream_encoded_snapshots(
    config: ReplayConfig,
    reporter: Reporter,
    encode: Callable[[pl.DataFrame], Iterable[bytes]],
    encoder_key: object,
) -> Generator[bytes]:
    """Yield the output of `encode` for each frame. That of a recording is cached.

    The `repr` of `encoder_key` must identify the code and the parameters of `encode`.
    """
    with closing(_stream_updates(config, reporter)) as updates:
        store = next(updates).store
        frames = _iter_frames(store, updates, config, reporter)
        chunks = chain.from_iterable(map(encode, frames))
        key = store and not config.follow and compute_output_key(store, config, encoder_key)
        with closing(frames):
            yield from iter_cached_chunks(key, chunks) if key else chunks


def _iter_frames(
    store: Store | None, updates: Iterator[Update], config: ReplayConfig, reporter: Reporter
) -> Generator[pl.DataFrame]:
    """`store` is that of the first update, which has no snapshots."""
    frames = (update.snapshots for update in updates if update.block)
    if config.follow or store is None:
        yield from frames
        return
    first, last = config.get_time_range(store)
    with reporter.show_progress("Analyzing", is_streaming=True) as on_progress:
        for snapshots in frames:
            yield snapshots
            on_progress((snapshots["time"][-1].timestamp() - first) / (last + 1 - first))


def stream_alert_updates(config: ReplayConfig, reporter: Reporter) -> Generator[AlertUpdate]:
    """Yield each alert when it is raised and cleared. The input holds posts or counts."""
    counters = ImportCounters()
    counts = (
        None if config.follow else read_count_series(config.paths, config.read_options, counters)
    )
    if counts is not None:
        log_import_counters(counters, reporter)
        alerts = detect_count_alerts(counts, config)
        yield AlertUpdate([AlertLogEntry(int(alert.time.timestamp()), alert) for alert in alerts])
        return
    if config.follow and not all(map(is_pipe, config.paths)):
        reporter.log_message("Following. Of the history's alerts, only the open ones are printed.")
    alert_log = AlertLog()
    with closing(_stream_updates(config, reporter)) as updates:
        for update in updates:
            entries = alert_log.add_entries(update.get_alert_entries())
            yield AlertUpdate(entries, update.store, update.status)


def _stream_updates(config: ReplayConfig, reporter: Reporter) -> Generator[Update]:
    """Also logs the import summary and, for a live source, its errors and excluded posts."""
    error_logger, exclusion_logger = DeduplicatingLogger(reporter), DeduplicatingLogger(reporter)
    next_log_time = 0.0
    with UpdateStream() as stream:
        if config.follow:
            _exit_on_termination_signals(stream)
        with _show_reading_progress(config, reporter) as on_progress:
            updates = stream.iter_updates(config, on_progress)
            update = first_update = next(updates)
        if update.store and not update.status:
            log_import_summary(update.store.summary, reporter)
        # Logs the counts of the latest update, however the run ends.
        stream.callback(lambda: exclusion_logger.log_message(_format_exclusions(update)))
        if config.start_timestamp is not None and not config.follow:
            updates = _show_warm_up_progress(stream, updates, reporter)
        for update in chain([first_update], updates):
            yield update
            if update.status:
                error_logger.log_message(update.status.error_message)
                is_due = time.monotonic() >= next_log_time
                if is_due and exclusion_logger.log_message(_format_exclusions(update)):
                    next_log_time = time.monotonic() + EXCLUSION_LOG_INTERVAL_SECONDS


def _show_warm_up_progress(
    stream: UpdateStream, updates: Iterator[Update], reporter: Reporter
) -> Iterator[Update]:
    with reporter.show_progress("Learning what is normal from earlier posts") as stream.on_warm_up:
        first_updates = list(islice(updates, 1))
    yield from chain(first_updates, updates)


def _exit_on_termination_signals(stack: ExitStack) -> None:
    """Turn SIGTERM and SIGHUP into SystemExit, so that the temporary store gets deleted."""
    for signal_number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(signal_number) == signal.SIG_DFL:  # nohup sets SIG_IGN
            signal.signal(signal_number, lambda received, _: sys.exit(128 + received))
            stack.callback(signal.signal, signal_number, signal.SIG_DFL)


def _format_exclusions(update: Update) -> str:
    if update.status is None or update.store is None:
        return ""
    summary, status = update.store.summary, update.status
    messages = list(summary.notes)
    if summary.skipped:
        messages.append(format_skip_counts(summary.skipped))
    if status.late_count:
        messages.append(f"Dropped as late: {status.late_count:,}; --allowance waits longer.")
    if status.future_count:
        messages.append(f"Buffered as future-dated: {status.future_count:,}.")
    return " ".join(messages)


@contextmanager
def _show_reading_progress(config: ReplayConfig, reporter: Reporter) -> Iterator[ProgressCallback]:
    """Suggests `--follow` if a pipe stays open. Progress starts only after every pipe's EOF."""
    hint = "Reading the pipe to its end first. If it has none, add --follow."
    hint_timer = threading.Timer(PIPE_HINT_DELAY_SECONDS, reporter.log_message, [hint])

    def report_progress(fraction: float) -> None:
        hint_timer.cancel()
        on_progress(fraction)

    with reporter.show_progress("Reading") as on_progress:
        if not config.follow and any(map(is_pipe, config.paths)):
            hint_timer.start()
        try:
            yield report_progress
        finally:
            hint_timer.cancel()
