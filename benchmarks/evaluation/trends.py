"""Trend forecasts on each stream, with a prior that was fitted on the other streams only."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch, Prior
from analytics.api.pipeline import run_analyzers
from analytics.core.frames import unnest_rows
from analytics.core.times import HOUR
from analytics.events.analyzer import EventAnalyzer
from analytics.trends.analyzer import TrendAnalyzer
from analytics.trends.classes import classify_change, compute_credit
from analytics.trends.model import PRECISION_KEY
from analytics.trends.training import TRAINING_STEP_SECONDS, collect_examples, fit_trend_prior
from analytics.volume.analyzer import VolumeAnalyzer
from evaluation.protocol import Figure, bootstrap_figure, iter_folds, select_in_folds
from replay.engine.config import ReplayConfig
from replay.engine.driver import iter_replay_batches

STREAM_FILES = (
    "london-2020.csv.zst",
    "bitcoin-2018.csv.zst",
    "congress-2020.csv.zst",
    "weibo-2013.csv.zst",
    "zilliqa-2018.csv.zst",
    "boston-2013.csv",
    "sandy-2012.csv",
    "charlie-hebdo-2015.jsonl.zst",
    "ferguson-2014.jsonl.zst",
)
PRECISION_FACTORS = 1, 1 / 3, 3  # candidates for the weight of the prior, relative to the default
CLUSTER_SECONDS = 6 * HOUR  # forecasts within one such block are resampled together
# The columns of an array of observations.
PREDICTED, ACTUAL, PROBABILITY, IS_COVERED, IS_RELIABLE, CLUSTER = range(6)


@dataclass(frozen=True)
class Stream:
    examples: pl.DataFrame  # for the priors of the other streams
    snapshots: pl.DataFrame  # hourly, without forecasts


def compute_figures(data_directory: Path) -> Iterator[Figure]:
    paths = [data_directory / "streams" / name for name in STREAM_FILES]
    return score_streams({path.name.partition(".")[0]: read_stream(path) for path in paths})


def read_stream(path: Path) -> Stream:
    path.stat()  # raises FileNotFoundError
    config = ReplayConfig((path,), settings=AnalysisSettings(TRAINING_STEP_SECONDS))
    store = config.open_store()
    examples = collect_examples(iter_replay_batches(store, config), config.settings.zone)
    config = ReplayConfig((path,), settings=AnalysisSettings(HOUR, activities=()))
    analyzers = EventAnalyzer(config.settings), VolumeAnalyzer(config.settings)
    snapshots = pl.concat(
        run_analyzers(analyzers, batch, batch.create_snapshots(HOUR))
        for batch in iter_replay_batches(store, config)
    )
    return Stream(examples, snapshots)


def score_streams(streams: Mapping[str, Stream]) -> Iterator[Figure]:
    results: dict[float, dict[str, np.ndarray]] = {factor: {} for factor in PRECISION_FACTORS}
    for name, stream, others in iter_folds(streams):
        prior = fit_trend_prior(other.examples for other in others)
        for factor, by_stream in results.items():
            scaled_prior = prior | {PRECISION_KEY: factor * prior[PRECISION_KEY]}
            by_stream[name] = collect_observations(stream.snapshots, scaled_prior)
    statistics = {
        "credit": compute_mean_credit,
        "constant credit": compute_constant_credit,
        "gain": compute_gain,
        "calibration error": compute_calibration_error,
        "80% interval coverage": lambda rows: rows[:, IS_COVERED].mean(),
    }
    for name, factor in select_in_folds(results, compute_mean_credit).items():
        rows = results[factor][name]
        label = f"{name}, all {len(rows):,} forecasts, gain"
        yield bootstrap_figure(label, rows, compute_gain, rows[:, CLUSTER])
        rows = rows[rows[:, IS_RELIABLE] > 0]
        for metric, statistic in statistics.items():
            label = f"{name}, {len(rows):,} arrows, {metric}"
            yield bootstrap_figure(label, rows, statistic, rows[:, CLUSTER])


def collect_observations(snapshots: pl.DataFrame, prior: Prior) -> np.ndarray:
    """Return a row for each forecast that has an outcome, from the stream's first hour."""
    batch = Batch(pl.DataFrame(), 0, snapshots["timestamp"][-1])
    snapshots = TrendAnalyzer(AnalysisSettings(HOUR, prior=prior)).process_batch(batch, snapshots)
    outcomes = unnest_rows(snapshots, "outcomes")
    counts, forecast = outcomes["before"].to_numpy(), outcomes["forecast"].struct
    predicted = classify_change(counts, forecast["count"].to_numpy())
    columns = (
        predicted,
        classify_change(counts, outcomes["count"].to_numpy()),
        forecast["p"].list.get(pl.Series(predicted)),
        outcomes["count"].is_between(forecast["low"], forecast["high"]),
        forecast["reliable"],
        outcomes["timestamp"] // CLUSTER_SECONDS,
    )
    return np.column_stack(columns)


def compute_mean_credit(rows: np.ndarray) -> float:
    return float(compute_credit(rows[:, PREDICTED], rows[:, ACTUAL]).mean())


def compute_constant_credit(rows: np.ndarray) -> float:
    """The best constant class in hindsight is the median."""
    return float(compute_credit(np.median(rows[:, ACTUAL]), rows[:, ACTUAL]).mean())


def compute_gain(rows: np.ndarray) -> float:
    return compute_mean_credit(rows) - compute_constant_credit(rows)


def compute_calibration_error(rows: np.ndarray) -> float:
    """Return the mean absolute error of the predicted class's probability, over its quintiles."""
    errors = rows[:, PROBABILITY] - (rows[:, PREDICTED] == rows[:, ACTUAL])
    quintiles = np.array_split(errors[rows[:, PROBABILITY].argsort()], min(5, len(rows)))
    return float(np.mean([abs(quintile.mean()) for quintile in quintiles]))
