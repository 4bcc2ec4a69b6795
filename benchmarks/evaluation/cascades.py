"""Cascade size forecasts on the latest 30% of each data set or news event, which is left out.

The prior is fitted on the others, and the calibration's penalty is chosen on the other data sets.
The baselines are fitted on the data set's own cascades that had expired before the scored ones
began. An event is replayed alone, and its baselines are fitted on the other event.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch, Prior
from analytics.cascades import residual_regression
from analytics.cascades.evaluation import (
    TRAIN_FRACTION,
    collect_complete_trees,
    predict_boosted_sizes,
    replay_size_forecasts,
)
from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.cascades.open_cascades import MIN_CASCADE_SIZE
from analytics.cascades.training import fit_size_examples, sample_size_examples
from analytics.cascades.trees import CascadeTrees
from analytics.core.times import DAY, HOUR, MINUTE
from evaluation.protocol import Figure, bootstrap_figure, iter_folds, select_in_folds
from replay.engine.batching import iter_batches
from replay.engine.config import ReplayConfig

DATA_SETS = {
    "PHEME": "trees/pheme.csv.zst",
    "Twitter15": "trees/twitter15.csv.zst",
    "Weibo": "streams/weibo-2013.csv.zst",
    "Congress": "streams/congress-2020.csv.zst",
    "Bitcoin": "streams/bitcoin-2018.csv.zst",
}
NEW_YEAR_2015 = 1_420_070_400
PHEME_EVENTS = {"Ferguson": (0, NEW_YEAR_2015), "Charlie Hebdo": (NEW_YEAR_2015, 2**40)}
AGES = {"first post": 0, "5m": 5 * MINUTE, "1h": HOUR, "12h": 12 * HOUR, "3d": 3 * DAY}
PENALTIES = 4, 12, 40
MIN_CASCADES = 10  # on each side of the split
MAX_TEST_CASCADES = 2000
MIN_TOTAL_ERROR = 1e-6

type TimeRange = tuple[int, int]


def compute_figures(data_directory: Path) -> Iterator[Figure]:
    stores = {n: ReplayConfig((data_directory / p,)).open_store() for n, p in DATA_SETS.items()}
    batches = {n: list(iter_batches(s.iter_batches(None, None), HOUR)) for n, s in stores.items()}
    samples = {name: sample_size_examples(batches[name]) for name in batches}
    trees = {name: collect_complete_trees(batches[name]) for name in batches}
    results: dict[int, dict[str, pl.DataFrame]] = {penalty: {} for penalty in PENALTIES}
    for name, _, training in iter_folds(samples):
        prior, rows = fit_size_examples(training), _select_test_rows(trees[name], None)
        for penalty in PENALTIES:
            results[penalty][name] = _add_forecasts(
                rows, batches[name], trees[name], prior, penalty
            )
    ratios = {
        p: {n: _compute_log_ratios(r) for n, r in rows.items()} for p, rows in results.items()
    }
    penalties = select_in_folds(ratios, lambda log_ratios: -log_ratios.mean())
    print(f"cascades: penalties: {penalties}")
    for name, penalty in penalties.items():
        yield from _iter_figures(name, results[penalty][name])

    pheme_sample = samples.pop("PHEME")
    for name, event in PHEME_EVENTS.items():
        other_event = pheme_sample.filter(~pl.col("opened").is_between(*event))
        prior = fit_size_examples([other_event, *samples.values()])
        is_in_event = pl.col("timestamp").is_between(*event)
        replayed = [replace(b, posts=b.posts.filter(is_in_event)) for b in batches["PHEME"]]
        rows = _select_test_rows(trees["PHEME"], event)
        rows = _add_forecasts(rows, replayed, trees["PHEME"], prior, penalties["PHEME"])
        yield from _iter_figures(name, rows)


def _select_test_rows(trees: CascadeTrees, event: TimeRange | None) -> pl.DataFrame:
    """Return the statistics of each test cascade at each age, with the baselines' forecasts."""
    indices, frames = np.arange(len(trees.opened_at)), []
    final_sizes = trees.get_sizes(indices, trees.opened_at + CASCADE_TTL_SECONDS + 1)
    for label, age in AGES.items():
        rows = trees.get_statistics(indices, trees.opened_at + age + 1)
        rows = rows.with_columns(actual=final_sizes, label=pl.lit(label))
        rows = rows.filter(
            ~pl.col("is_undated"), pl.col("size") >= (MIN_CASCADE_SIZE if age else 1)
        )
        tree, cutoffs, sizes, actual, opened_at = (
            rows[c].to_numpy() for c in ("tree", "cutoff", "size", "actual", "opened")
        )
        is_scored = rows["opened"].is_between(*event or (0, np.inf)).to_numpy()
        test = np.flatnonzero(is_scored)[int(TRAIN_FRACTION * is_scored.sum()) :]
        if len(test) < MIN_CASCADES:
            continue
        has_expired = opened_at + CASCADE_TTL_SECONDS <= opened_at[test[0]]
        if len(train := np.flatnonzero(~is_scored if event else has_expired)) >= MIN_CASCADES:
            growth = np.log(actual / sizes)[train]
            rows = rows.with_columns(
                boosted=predict_boosted_sizes(trees, tree, cutoffs, train, growth),
                usual=sizes * np.exp(growth.mean()),
            )
            frames.append(rows[test[:: 1 + len(test) // MAX_TEST_CASCADES]])
    return pl.concat(frames)


def _add_forecasts(
    rows: pl.DataFrame, batches: list[Batch], trees: CascadeTrees, prior: Prior, penalty: int
) -> pl.DataFrame:
    with patch.object(residual_regression, "STANDARDIZED_PENALTY", penalty):
        forecasts = replay_size_forecasts(batches, AnalysisSettings(HOUR, prior=prior), trees, rows)
    return rows.hstack(forecasts.select(pl.col("size").alias("default"), "low", "high"))


def _compute_errors(rows: pl.DataFrame) -> np.ndarray:
    models = pl.col("default", "boosted", "usual", "size")
    return rows.select((models.log1p() - pl.col("actual").log1p()) ** 2).to_numpy()


def _compute_log_ratios(rows: pl.DataFrame) -> np.ndarray:
    return np.log(
        [_divide_by_trivial(_compute_errors(part)) for part in rows.partition_by("label")]
    )


def _iter_figures(name: str, rows: pl.DataFrame) -> Iterator[Figure]:
    for (label,), test in rows.group_by("label", maintain_order=True):
        errors = _compute_errors(test)
        yield bootstrap_figure(f"{name}, {label}, over trivial", errors, _divide_by_trivial)
        if label == "1h":
            yield bootstrap_figure(f"{name}, 1h, MSLE", errors[:, 0])
            yield bootstrap_figure(f"{name}, 1h, over boosted trees", errors, _divide_by_boosted)
            is_covered = test["actual"].is_between(test["low"], test["high"])
            yield bootstrap_figure(f"{name}, 1h, coverage", is_covered)


def _divide_by_boosted(errors: np.ndarray) -> float:
    return errors[:, 0].sum() / errors[:, 1].sum()


def _divide_by_trivial(errors: np.ndarray) -> float:
    """In a resample in which no cascade grows, "no more growth" has no error."""
    totals = errors.sum(axis=0) + MIN_TOTAL_ERROR
    return totals[0] / totals[2:].min()
