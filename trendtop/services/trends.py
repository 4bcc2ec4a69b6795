"""Collects the trend forecasts of a replay, and scores them against the baselines."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from analytics.api.pipeline import run_analyzers
from analytics.core.frames import unnest_rows
from analytics.core.times import HOUR, MINUTE
from analytics.events.analyzer import EventAnalyzer
from analytics.trends.analyzer import TrendAnalyzer
from analytics.trends.baselines.features import EventHistories, build_histories
from analytics.trends.baselines.models import BaselineModels
from analytics.trends.classes import MIN_RELIABLE_COUNT, TREND_CLASSES
from analytics.trends.evaluation import TrendEvaluation, TrendScore
from analytics.trends.training import TRAINING_STEP_SECONDS, collect_examples, fit_trend_prior
from analytics.volume.analyzer import VolumeAnalyzer
from replay.core.errors import InputError
from replay.engine.config import ReplayConfig
from replay.engine.driver import iter_replay_batches
from replay.store.store import Store
from trendtop.services.inputs import open_recording
from trendtop.services.reporter import Reporter
from trendtop.services.results import TrendEvaluationResult

SAMPLE_INTERVAL_SECONDS = 20 * MINUTE  # closer forecasts are strongly correlated
MIN_EXAMPLES = 40
MAX_EXAMPLES = 6000  # the cost of an SVM is quadratic


def evaluate_trends(
    config: ReplayConfig, test_path: Path | None, reporter: Reporter
) -> TrendEvaluationResult:
    """Evaluate within the recording and, if `test_path` is given, across the two recordings."""
    store = open_recording(config, reporter)
    if test_path:
        test_config = replace(config, paths=(test_path,), start_timestamp=None, end_timestamp=None)
        test_store = open_recording(test_config, reporter)
    with reporter.show_progress("Scoring"):
        scores = _score_within_recording(store, config)
        if test_path:
            scores += _score_across_recordings(store, config, test_store, test_config)
    tables = {name: list(rows) for name, rows in groupby(scores, lambda score: score.table)}
    models = {
        score.model: {"credit": score.credit, "exact": score.exact, "macro_f1": score.macro_f1}
        for score in tables["learners"]
    }
    return TrendEvaluationResult(tables["learners"][0].rows, models, tables)


def _score_within_recording(store: Store, config: ReplayConfig) -> list[TrendScore]:
    """Train the baselines on the first half of the forecasts, and score the second half."""
    examples, histories = _collect_examples(store, config)
    timestamps = examples["timestamp"].to_numpy()
    split_timestamp = timestamps[len(timestamps) // 2]
    train_indices = np.flatnonzero(timestamps + HOUR <= split_timestamp)
    _check_example_count(len(train_indices) * 2)
    baselines = BaselineModels(examples, histories, train_indices)
    return list(TrendEvaluation(baselines, timestamps >= split_timestamp).score_all_tables())


def _score_across_recordings(
    train_store: Store, train_config: ReplayConfig, test_store: Store, test_config: ReplayConfig
) -> list[TrendScore]:
    """Fit the baselines and the prior on one recording, and score them on another."""
    settings = replace(train_config.settings, step=TRAINING_STEP_SECONDS)
    batches = iter_replay_batches(train_store, replace(train_config, settings=settings))
    prior = fit_trend_prior([collect_examples(batches, settings.zone)])
    test_config = replace(test_config, settings=replace(test_config.settings, prior=prior))
    train_examples, train_histories = _collect_examples(train_store, train_config)
    test_examples, test_histories = _collect_examples(test_store, test_config)
    examples = pl.concat([train_examples, test_examples])
    histories = EventHistories(*map(np.vstack, zip(train_histories, test_histories, strict=True)))
    is_test = np.arange(len(examples)) >= len(train_examples)
    baselines = BaselineModels(examples, histories, np.flatnonzero(~is_test))
    evaluation = TrendEvaluation(baselines, is_test)
    return list(evaluation.score_main_models("another recording", test_config.paths[0].name))


def _collect_examples(store: Store, config: ReplayConfig) -> tuple[pl.DataFrame, EventHistories]:
    events, outcomes = map(pl.concat, zip(*_iter_forecasts(store, config), strict=True))
    examples = events.join(outcomes, on=["id", "timestamp"]).filter(
        pl.col("count") >= MIN_RELIABLE_COUNT, pl.col("timestamp") > config.get_time_range(store)[0]
    )
    _check_example_count(len(examples))
    examples = examples.sort("timestamp", "rank").gather_every(1 + len(examples) // MAX_EXAMPLES)
    return examples, build_histories(examples, events, iter_replay_batches(store, config))


def _iter_forecasts(
    store: Store, config: ReplayConfig
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yield each batch's events, with their predicted class indices, and outcomes."""
    settings = config.settings
    analyzers = EventAnalyzer(settings), VolumeAnalyzer(settings)
    trend_analyzers = TrendAnalyzer(settings), TrendAnalyzer(replace(settings, prior={}))
    is_sampled = pl.col("timestamp") % SAMPLE_INTERVAL_SECONDS == 0
    trend_class = pl.col("forecast").struct.field("class").cast(pl.Enum(TREND_CLASSES))
    class_index = trend_class.to_physical().cast(pl.Int64)
    for batch in iter_replay_batches(store, config):
        snapshots = run_analyzers(analyzers, batch, batch.create_snapshots(settings.step))
        events, no_prior_events = (
            unnest_rows(analyzer.process_batch(batch, snapshots), "events")
            for analyzer in trend_analyzers
        )
        events = events.select(
            "timestamp", "id", "words", "core", "count", "aspects", "category", "phase",
            default=class_index, default_no_prior=no_prior_events.select(class_index).to_series(),
        )  # fmt: skip
        outcomes = unnest_rows(snapshots, "outcomes").select(
            "id", "rank", timestamp=pl.col("made").dt.epoch("s"), next_count="count"
        )
        yield events.filter(is_sampled), outcomes.filter(is_sampled)


def _check_example_count(example_count: int) -> None:
    if example_count < MIN_EXAMPLES:
        raise InputError(
            f"Too few forecasts to score: {example_count} are usable, and {MIN_EXAMPLES} are "
            f"required, over several hours, of events with {MIN_RELIABLE_COUNT} or more posts an "
            "hour. Use a longer recording."
        )
