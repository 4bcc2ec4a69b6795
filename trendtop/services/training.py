"""Fits a prior on the user's recordings."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from analytics.api.analyzer import Batch, Prior
from analytics.cascades.outages import MIN_OUTAGE_SECONDS
from analytics.cascades.training import fit_cascade_prior
from analytics.trends.training import TRAINING_STEP_SECONDS, collect_examples, fit_trend_prior
from replay.core.errors import InputError
from replay.engine.batching import iter_batches
from replay.engine.config import ReplayConfig
from replay.store.store import Store


def fit_prior(store: Store, config: ReplayConfig, on_progress: Callable[[float], None]) -> Prior:
    """`on_progress` receives the completed fraction. Each of the two passes counts as half."""

    recordings, post_count = split_recordings(store, config), 0
    total_count = 2 * sum(recording.summary.posts for recording in recordings)

    def iter_recording_batches(recording: Store) -> Iterator[Batch]:
        nonlocal post_count
        frames = recording.iter_batches(config.start_timestamp, config.end_timestamp)
        for batch in iter_batches(frames, TRAINING_STEP_SECONDS):
            yield batch
            post_count += len(batch.posts)
            on_progress(post_count / total_count)

    trend_prior = fit_trend_prior(
        collect_examples(iter_recording_batches(recording), config.settings.zone)
        for recording in recordings
    )
    return trend_prior | fit_cascade_prior(*map(iter_recording_batches, recordings))


def split_recordings(merged_store: Store, config: ReplayConfig) -> list[Store]:
    """Group `config.paths` into recordings, oldest first, so that one cannot hide another's end.

    A path joins a group if it starts or ends within MIN_OUTAGE_SECONDS of that group's end.
    """

    def open_paths(*paths: Path) -> Store:
        return replace(config, paths=paths, start_timestamp=None, end_timestamp=None).open_store()

    if len(config.paths) == 1 or Path("-") in config.paths:  # standard input is read only once
        return [merged_store]
    time_ranges = []
    for path in dict.fromkeys(config.paths):
        with suppress(InputError):  # no posts; any other error would have failed `merged_store`
            summary = open_paths(path).summary
            time_ranges.append((summary.first.timestamp(), summary.last.timestamp(), path))
    group_ends: dict[tuple[Path, ...], float] = {}
    for first, last, path in sorted(time_ranges):
        gaps = {g: min(abs(first - end), abs(last - end)) for g, end in group_ends.items()}
        group = next((g for g, gap in gaps.items() if gap <= MIN_OUTAGE_SECONDS), ())
        group_ends[(*group, path)] = max(group_ends.pop(group, last), last)
    return [merged_store] if len(group_ends) == 1 else [open_paths(*group) for group in group_ends]
