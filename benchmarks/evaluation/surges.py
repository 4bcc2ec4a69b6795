"""Surge and drop alerts, with one series left out.

Inside each fold, the tail settings are those that recall the most injected surges in the other
series within the alert budget. The labelled windows of the Numenta Anomaly Benchmark (NAB) take no
part in that choice. They are scored by its standard profile.

It reads `volumes/` (NAB's count files and a `windows.json`) and the `STREAM_NAMES` in `streams/`.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from analytics.core.times import DAY, HOUR
from analytics.volume import residuals
from analytics.volume.anomaly_detection import detect_alerts_in_counts
from analytics.volume.baseline import BIN_SECONDS
from evaluation.protocol import Figure, bootstrap_figure, select_in_folds
from replay.store.loader import open_store

STREAM_NAMES = "bitcoin-2018", "congress-2020", "london-2020"
CANDIDATES = list(product((12, 14, 16, 18, 20, 24), (1.0, 1.5)))  # see `detect_alarms`
MAX_ALERTS_PER_DAY = 1 / 7
# Each series gets one large incident, and then smaller ones. Sizes are multiples of the usual rate.
FIRST_SURGE_FACTOR, SURGE_FACTORS, SURGE_SECONDS = 30, (3, 5, 10), HOUR
SURGE_INTERVAL_DAYS = 6
FALSE_POSITIVE_WEIGHT = 0.11


@dataclass(frozen=True)
class Series:
    timestamps: np.ndarray
    counts: np.ndarray
    windows: np.ndarray  # the first and last row of each labelled or injected anomaly


def read_series(data_directory: Path) -> dict[str, Series]:
    series, directory = {}, data_directory / "volumes"
    for name, spans in json.loads((directory / "windows.json").read_text()).items():
        rows = pl.read_csv(directory / name, try_parse_dates=True)
        timestamps = rows["timestamp"].dt.epoch("s").to_numpy()
        windows = timestamps.searchsorted(np.array(spans, "datetime64[s]").astype(int))
        series[Path(name).stem] = Series(timestamps, rows["value"].to_numpy(), windows)
    for name in STREAM_NAMES:
        posts = open_store([data_directory / "streams" / f"{name}.csv.zst"]).scan_posts()
        bins = posts.select(pl.col("time").dt.epoch("s") // BIN_SECONDS).collect()["time"]
        counts = np.bincount(bins - bins.min())
        timestamps = (bins.min() + np.arange(len(counts))) * BIN_SECONDS
        series[name] = Series(timestamps, counts, np.empty((0, 2), int))
    return series


def inject_surges(series: Series, factor: float, first_factor: float) -> Series:
    """Add a surge every `SURGE_INTERVAL_DAYS`, at a random time. `windows` omits the first.

    The usual rate is the median for the time of day, or the overall median if that is higher.
    """
    rng, counts = np.random.default_rng(factor), series.counts.copy()
    row_seconds = int(np.median(np.diff(series.timestamps)))
    day_length, length = DAY // row_seconds, SURGE_SECONDS // row_seconds
    starts = np.arange(
        4 * day_length, len(counts) - 2 * day_length, SURGE_INTERVAL_DAYS * day_length
    )
    starts += rng.integers(day_length, size=len(starts))
    rates = np.convolve(counts, np.ones(length) / length, "same")
    for index, start in enumerate(starts):
        usual = max(np.median(rates[start % day_length :: day_length]), np.median(rates))
        extra_rate = ((factor if index else first_factor) - 1) * usual
        counts[start : start + length] += rng.poisson(extra_rate, length)
    return replace(series, counts=counts, windows=starts[1:, None] + [0, length])


def detect_alarms(series: Series, candidate: tuple[int, float], kinds=("surge", "drop")):
    """Return the rows that raise an alert under `candidate`."""
    with patch.multiple(residuals, RETURN_PERIOD_DAYS=candidate[0], MAX_LOG_EXCESS=candidate[1]):
        alerts = detect_alerts_in_counts(
            series.timestamps, series.counts.astype(float), "", "UTC", 1
        )
    times = [a.time.timestamp() for a in alerts if a.state == "raised" and a.kind in kinds]
    return np.unique(series.timestamps.searchsorted(times, side="right") - 1)


def detect_z_score_alarms(series: Series) -> np.ndarray:
    """Alarm at 4 standard deviations from the running mean, with a 12-hour cooldown."""
    counts, rows = pl.Series(series.counts), []
    history = counts.shift().rolling_mean, counts.shift().rolling_std
    mean, deviation = (compute(len(counts), min_samples=2) for compute in history)
    for row in ((counts - mean).abs() > 4 * deviation).arg_true():
        if not rows or series.timestamps[row] - series.timestamps[rows[-1]] > 12 * HOUR:
            rows.append(row)
    return np.array(rows, int)


def measure_recall(series: Series, candidate: tuple[int, float], first_factor: float) -> np.ndarray:
    """Return the recall of injected surges for each of `SURGE_FACTORS`."""
    recalls = []
    for factor in SURGE_FACTORS:
        injected = inject_surges(series, factor, first_factor)
        bounds = detect_alarms(injected, candidate, ["surge"]).searchsorted(injected.windows)
        recalls.append(np.mean(bounds[:, 1] > bounds[:, 0]))
    return np.array(recalls)


def compute_selection_score(rows: np.ndarray) -> float:
    """Each row is a series' alerts a day, then its recalls. Over the budget, fewer alerts win."""
    alert_rate = rows[:, 0].mean()
    return rows[:, 1:].mean() if alert_rate <= MAX_ALERTS_PER_DAY else -alert_rate


def compute_window_scores(series: Series, alarms: np.ndarray) -> np.ndarray:
    """Return each window's NAB score out of 100, less its part of the false positives' cost."""
    alarms = alarms[alarms >= min(0.15 * len(series.counts), 750)]  # NAB's probationary period
    costs, scores = np.full(len(alarms), FALSE_POSITIVE_WEIGHT), []
    for first, last in series.windows:
        hits = alarms[(first <= alarms) & (alarms <= last)]
        earliness = np.tanh(2.5 * (last + 1 - hits) / (last - first + 1)) / np.tanh(2.5)
        scores.append(1 + earliness.max(initial=-1))
        delays = (alarms[alarms >= first] - last).clip(0) / (last - first)
        costs[alarms >= first] = FALSE_POSITIVE_WEIGHT * np.tanh(2.5 * delays)
    return 50 * (np.array(scores) - costs.sum() / len(scores))


def compute_figures(data_directory: Path) -> Iterator[Figure]:
    series = read_series(data_directory)
    alarms, results = {}, {candidate: {} for candidate in CANDIDATES}
    for candidate, (name, one) in product(CANDIDATES, series.items()):
        alarms[candidate, name] = detect_alarms(one, candidate)
        alert_rate = len(alarms[candidate, name]) * DAY / np.ptp(one.timestamps)
        recalls = measure_recall(one, candidate, FIRST_SURGE_FACTOR)
        results[candidate][name] = np.array([[alert_rate, *recalls]])
    selected = select_in_folds(results, compute_selection_score)
    for name, (period, log_excess) in selected.items():
        rate = results[period, log_excess][name][0, 0]
        print(f"{name}: return period {period}, log excess {log_excess}, {rate:.2f} alerts a day")

    for group, prefix in ("tweet series", "Twitter"), ("taxi rides", "nyc"):
        names = [name for name in series if name.startswith(prefix)]
        by_detector = {
            "default": [alarms[selected[name], name] for name in names],
            "z-score": [detect_z_score_alarms(series[name]) for name in names],
        }
        for detector, rows in by_detector.items():
            scores = [compute_window_scores(series[n], r) for n, r in zip(names, rows, strict=True)]
            yield bootstrap_figure(f"NAB score, {group}, {detector}", np.concatenate(scores))

    rows = np.concatenate([results[selected[name]][name] for name in series])
    yield bootstrap_figure("alerts a day", rows[:, 0])
    controls = np.array([measure_recall(one, selected[name], 1) for name, one in series.items()])
    for index, factor in enumerate(SURGE_FACTORS):
        yield bootstrap_figure(f"recall at {factor}x, after a large surge", rows[:, 1 + index])
        yield bootstrap_figure(f"recall at {factor}x, without it", controls[:, index])
