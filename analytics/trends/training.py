"""Fits the trend model of a prior."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.api.pipeline import run_analyzers
from analytics.core.arrays import FloatArray
from analytics.core.frames import append_rows, unnest_rows
from analytics.core.times import HOUR, MINUTE
from analytics.events.analyzer import EventAnalyzer
from analytics.trends.analyzer import compute_sample_weights, get_event_features, join_outcomes
from analytics.trends.model import TrendModel, compute_log_change
from analytics.volume.analyzer import VolumeAnalyzer

TRAINING_STEP_SECONDS = 10 * MINUTE  # short enough to sample new events, as the monitor does
MIN_EFFECTIVE_EXAMPLES = 20
MAX_EFFECTIVE_EXAMPLES = 1500  # for each recording, so that a long one does not dominate
MAX_EXAMPLES = 50_000  # for each recording


@dataclass(frozen=True)
class Augmentation:
    """A copy of a recording that imitates a sparser or a faster stream."""

    thinning_factor: int  # one post in this many is kept
    speed_factor: int  # a divisor of 10, so that the scaled step is whole minutes
    weight: float

    def transform_batch(self, batch: Batch) -> Batch:
        speed, time = self.speed_factor, pl.col("time")
        posts = batch.posts.filter(pl.col("id").hash() % self.thinning_factor == 0).with_columns(
            time=(time.to_physical() // speed).cast(batch.posts.schema["time"]),
            timestamp=pl.col("timestamp") // speed,
        )
        return Batch(posts, batch.start // speed, batch.end // speed)


AUGMENTATIONS = Augmentation(1, 1, 1), Augmentation(3, 1, 0.3), Augmentation(2, 2, 0.3)


def collect_examples(batches: Iterable[Batch], zone: str) -> pl.DataFrame:
    """Return `features`, `target` and `weight` for one recording's events and augmented copies.

    `batches` must use TRAINING_STEP_SECONDS.
    """
    collectors = [_ExampleCollector(augmentation, zone) for augmentation in AUGMENTATIONS]
    frames = [collector.collect_examples(batch) for batch in batches for collector in collectors]
    if not frames:
        return pl.DataFrame()
    examples = pl.concat(frames)
    stride = 1 + len(examples) // MAX_EXAMPLES
    weight = pl.col("weight") * stride
    weight *= (MAX_EFFECTIVE_EXAMPLES / weight.sum()).clip(upper_bound=1)
    return examples.gather_every(stride).with_columns(weight)


def fit_trend_prior(recordings: Iterable[pl.DataFrame]) -> dict[str, FloatArray]:
    """Fit on results of `collect_examples`. Returns no arrays if there are too few events."""
    frames = [examples for examples in recordings if len(examples)]
    if np.sum([examples["weight"].sum() for examples in frames]) < MIN_EFFECTIVE_EXAMPLES:
        return {}
    return TrendModel.fit_prior(*(column.to_numpy() for column in pl.concat(frames)))


class _ExampleCollector:
    def __init__(self, augmentation: Augmentation, zone: str) -> None:
        self._augmentation = augmentation
        self._step_seconds = TRAINING_STEP_SECONDS // augmentation.speed_factor
        settings = AnalysisSettings(self._step_seconds, zone, activities=())
        self._analyzers = EventAnalyzer(settings), VolumeAnalyzer(settings)
        self._pending_events = pl.DataFrame()  # no outcome yet

    def collect_examples(self, batch: Batch) -> pl.DataFrame:
        """Return the examples whose outcome is in `batch`."""
        batch, step = self._augmentation.transform_batch(batch), self._step_seconds
        snapshots = run_analyzers(self._analyzers, batch, batch.create_snapshots(step))
        events = get_event_features(snapshots).select("timestamp", "id", "count", "features")
        events = append_rows(self._pending_events, events)
        self._pending_events = events.filter(pl.col("timestamp") + HOUR > batch.end)
        examples = join_outcomes(unnest_rows(snapshots, "outcomes"), events)
        counts = examples["before"].to_numpy()
        return examples.select(
            "features",
            target=compute_log_change(counts, examples["count"].to_numpy()),
            weight=self._augmentation.weight * compute_sample_weights(counts, step),
        )
