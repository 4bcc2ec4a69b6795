"""Online calibration of the size forecast to the current stream, by the chain ladder method.

Cascades are sampled at each of SAMPLED_AGES. The growth between two later AGES, less its part of
the prior's forecast, is an increment of the prior's residual that is known long before the cascade
expires. Each stratum (sampled age, small or not, root seen or not) has a regression on those.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from analytics.api.analyzer import Prior
from analytics.cascades.interval_calibration import IntervalCalibrator
from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.cascades.open_cascades import MIN_CASCADE_SIZE, OpenCascades
from analytics.cascades.outages import UNCONFIRMED, OutageDetector
from analytics.cascades.residual_regression import MISSING_KEY, Increments, ResidualRegression
from analytics.cascades.size_forecast import (
    compute_size_features,
    get_age_scale,
    predict_log_growth,
)
from analytics.cascades.size_index import SizeIndex
from analytics.cascades.tree_algorithms import exclusive_cumsum_by_group, stable_argsort
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import FloatArray, IntArray, mark_run_starts
from analytics.core.frames import hash_to_key
from analytics.core.times import DAY, HOUR, MINUTE

# The added second makes each an exclusive cutoff.
AGES = 1 + np.r_[MINUTE * np.array([0, 2, 10, 25, 60, 120, 360]), DAY, CASCADE_TTL_SECONDS]
# The typical part of the log growth that remains at each age. It matters only until all are known.
REMAINING_FRACTIONS = np.array([1, 0.5, 0.25, 0.18, 0.12, 0.08, 0.04, 0.015, 0])
SAMPLED_AGES = np.array([0, 1, 2, 4, 6, 7])  # indices into AGES
SAMPLED_SECONDS: IntArray = AGES[SAMPLED_AGES]
AGE_EDGES = np.sqrt(SAMPLED_SECONDS[:-1] * SAMPLED_SECONDS[1:])  # use the nearest sampled age
# At each age, the first cascades of the stream and of each hour are sampled, which bounds the cost.
# The second limit is for small cascades, which are numerous and alike.
INITIAL_SAMPLES, HOURLY_SAMPLES = np.array([2000, 300]), np.array([4, 1])
PRIORITY_STRATA = 2, *range(4, 4 * len(SAMPLED_AGES), 4)  # root seen: a first post, or not small
MAX_FORECAST_LAG = HOUR  # how long before the latest `start` a forecast's cutoff may be
SIZE_KNOTS = np.log(10 * 2 ** np.arange(6))[:, None]  # of a linear spline in the log size
# Late growth is rare and heavy-tailed. So by sampled age, the regression's penalties are multiplied
# by a factor, and a forecast is soft-thresholded, or its noise would lose to "no more growth".
PENALTY_FACTORS, GROWTH_THRESHOLDS = (1, 1, 1, 1, 4, 10), (0, 0, 0, 0, 0.015, 0.015)
GROWTH_SMOOTHING = 0.05
FIRST_WORD_PATTERN = r"\w{4,}"  # with no capture group, which would make it several times slower


# Arrays by name, with one row for each forecast. `_compute_inputs` lists those of every table.
type _Columns = dict[str, np.ndarray]


class _StratumModel:
    def __init__(self, stratum: int, feature_count: int) -> None:
        age_index = int(SAMPLED_AGES[stratum // 4])
        remaining = REMAINING_FRACTIONS[age_index:]
        fractions = -np.diff(remaining) / remaining[0]
        self._regression = ResidualRegression(
            fractions, feature_count, stratum in PRIORITY_STRATA, PENALTY_FACTORS[stratum // 4]
        )
        self._growth_threshold = GROWTH_THRESHOLDS[stratum // 4]
        self._intervals, self._last_horizon = IntervalCalibrator(), len(fractions) - 1

    def add_examples(self, examples: _Columns, min_cutoff: int) -> None:
        increments = Increments(*(examples[name] for name in Increments._fields))
        self._regression.add_examples(increments, min_cutoff)
        if len(rows := np.flatnonzero(examples["horizon"] == self._last_horizon)):
            complete = _select_rows(examples, rows)
            available_at = complete["available_at"]
            forecasts = self._shift_forecasts(available_at, complete)
            self._intervals.add_outcomes(available_at, forecasts, complete["sizes"], min_cutoff)

    def predict_log_growth(self, cutoffs: IntArray, inputs: _Columns) -> FloatArray:
        return self._intervals.scale_intervals(cutoffs, self._shift_forecasts(cutoffs, inputs))

    def _shift_forecasts(self, cutoffs: IntArray, inputs: _Columns) -> FloatArray:
        residuals = self._regression.predict(cutoffs, inputs["features"], inputs["group_keys"])
        prior = inputs["log_growth"].T
        mean = np.maximum(prior[0] + inputs["scale"] * residuals - self._growth_threshold, 0)
        factors = (mean + GROWTH_SMOOTHING) / (prior[0] + GROWTH_SMOOTHING)
        return np.vstack([mean, factors * prior[1:]])


class GrowthCalibrator:
    def __init__(self, prior: Prior) -> None:
        self._prior = prior
        self._outages = OutageDetector()
        # Each recent timestamp, and the number of posts before it.
        self._timestamps, self._post_counts = np.zeros(0, np.int64), np.zeros(1, np.int64)
        # By (sampled age, small or not): the cascades so far, and those in the latest hour.
        self._total_counts, self._hourly_counts = np.zeros((2, 2 * len(SAMPLED_AGES)), np.int64)
        self._samples: _Columns = {}
        self._pending: _Columns = {}  # examples that an outage may still invalidate
        self._models: dict[int, _StratumModel] = {}  # by stratum

    def update_examples(
        self, cascades: OpenCascades, timestamps: IntArray, start: int, end: int
    ) -> None:
        """Call after adding the posts in [start, end) to `cascades`, with their `timestamps`."""
        self._outages.add_timestamps(timestamps)
        self._count_posts(timestamps, start)
        index = SizeIndex(cascades.members, start)
        if len((due := self._select_samples(index, start, end))[0]):
            self._add_samples(cascades, *due)
        if self._samples:
            examples = self._create_examples(index, start, end)
            self._confirm_examples(_append_columns(self._pending, examples), start)
            is_open = self._samples["opened"] + AGES[-1] > end
            self._samples = _select_rows(self._samples, np.flatnonzero(is_open))

    def predict_log_growth(self, trees: CascadeTrees, statistics: pl.DataFrame) -> FloatArray:
        """Return the prior's three rows, calibrated. See MAX_FORECAST_LAG for the cutoffs."""
        inputs, cutoffs = self._compute_inputs(trees, statistics), statistics["cutoff"].to_numpy()
        log_growth = np.empty((3, len(cutoffs)))
        for model, rows in self._iter_strata(inputs["stratum"], inputs["features"].shape[1]):
            log_growth[:, rows] = model.predict_log_growth(
                cutoffs[rows], _select_rows(inputs, rows)
            )
        return log_growth

    def _iter_strata(
        self, strata: IntArray, feature_count: int
    ) -> Iterator[tuple[_StratumModel, IntArray]]:
        """Yield the model and the rows of each stratum. Rows with a negative one are skipped."""
        for stratum in np.flatnonzero(np.bincount(strata[strata >= 0])).tolist():
            if stratum not in self._models:
                self._models[stratum] = _StratumModel(stratum, feature_count)
            yield self._models[stratum], np.flatnonzero(strata == stratum)

    def _count_posts(self, timestamps: IntArray, start: int) -> None:
        first = self._timestamps.searchsorted(start - DAY - MAX_FORECAST_LAG)
        run_starts = np.flatnonzero(mark_run_starts(timestamps))
        counts = self._post_counts[-1] + np.append(run_starts, len(timestamps))
        self._timestamps = np.r_[self._timestamps[first:], timestamps[run_starts]]
        self._post_counts = np.r_[self._post_counts[first:-1], counts]

    def _compute_inputs(self, trees: CascadeTrees, statistics: pl.DataFrame) -> _Columns:
        sizes, rates, cutoffs, started_at, opened_at, is_undated = (
            statistics[c].to_numpy()
            for c in ("size", "rate", "cutoff", "started", "opened", "is_undated")
        )
        ages, size_features = cutoffs - started_at, compute_size_features(trees, statistics)
        log_growth = predict_log_growth(trees, statistics, self._prior, size_features)
        age_scale, age_indices = get_age_scale(ages), AGE_EDGES.searchsorted(cutoffs - opened_at)
        now, hour_ago, day_ago = (
            self._post_counts[self._timestamps.searchsorted(cutoffs - t)] for t in (0, HOUR, DAY)
        )
        relative_rate = (np.maximum(now - hour_ago - rates, 0) + 5) / ((now - day_ago) / 24 + 5)
        features = [
            # With the first two, the regression can replace the prior by a constant at little cost.
            np.ones(len(sizes)),
            log_growth[0] / age_scale,
            np.log(relative_rate) * (age_indices > 0),  # a first post may be sampled days later
            sizes**-0.5,
            np.maximum(np.log(sizes) - SIZE_KNOTS, 0),
            size_features,
        ]
        is_root_unseen = is_undated | (started_at < opened_at)
        return {
            "stratum": 4 * age_indices + 2 * (sizes < MIN_CASCADE_SIZE) + is_root_unseen,
            "features": np.ascontiguousarray(np.vstack(features).T),
            "group_keys": _compute_group_keys(statistics),
            "scale": age_scale * (ages <= CASCADE_TTL_SECONDS),  # the unit of the residual
            "log_growth": log_growth.T,  # the prior's mean, low quantile and high quantile
        }

    def _select_samples(self, index: SizeIndex, start: int, end: int) -> tuple[IntArray, ...]:
        """Return the cascade id, the index into AGES and the time of each sample in (start, end].

        A forecast assumes a response, so a first post is sampled when it gets one.
        """
        cutoffs = index.opened_at[:, None] + SAMPLED_SECONDS
        cutoffs[:, 0] = index.answered_at + 1
        rows, columns = np.nonzero((start < cutoffs) & (cutoffs <= end))
        order = stable_argsort(cutoffs[rows, columns])
        rows, columns = rows[order], columns[order]
        cutoffs = cutoffs[rows, columns]
        is_answered = index.answered_at[rows] < cutoffs
        rows, columns, cutoffs = rows[is_answered], columns[is_answered], cutoffs[is_answered]
        is_small = (index.get_sizes(rows, cutoffs) < MIN_CASCADE_SIZE) & (columns > 0)

        kinds, kind_count = 2 * columns + is_small, len(self._total_counts)
        hours = (cutoffs - 1) // HOUR - start // HOUR
        [ranks], [hourly_ranks] = (
            exclusive_cumsum_by_group(groups, np.ones_like(kinds))
            for groups in (kinds, hours * kind_count + kinds)
        )
        is_sampled = ranks + self._total_counts[kinds] < INITIAL_SAMPLES[kinds % 2]
        hourly_ranks += self._hourly_counts[kinds] * (hours == 0)
        is_sampled |= hourly_ranks < HOURLY_SAMPLES[kinds % 2]
        last_hour = end // HOUR - start // HOUR
        self._total_counts = self._total_counts + np.bincount(kinds, minlength=kind_count)
        self._hourly_counts = self._hourly_counts * (last_hour == 0) + np.bincount(
            kinds[hours == last_hour], minlength=kind_count
        )
        rows, columns, cutoffs = rows[is_sampled], columns[is_sampled], cutoffs[is_sampled]
        return index.cascade_ids[rows], SAMPLED_AGES[columns], cutoffs

    def _add_samples(
        self, cascades: OpenCascades, ids: IntArray, age_indices: IntArray, sampled_at: IntArray
    ) -> None:
        unique_ids, tree_indices = np.unique(ids, return_inverse=True)
        trees = CascadeTrees(cascades, unique_ids)
        opened_at = trees.opened_at[tree_indices]
        statistics = trees.get_statistics(tree_indices, opened_at + AGES[age_indices])
        samples = self._compute_inputs(trees, statistics)
        samples |= {"id": ids, "opened": opened_at, "age": age_indices, "sampled_at": sampled_at}
        # The scale is 0 for a root older than the TTL.
        samples = _select_rows(samples, np.flatnonzero(samples["scale"]))
        self._samples = _append_columns(self._samples, samples)

    def _create_examples(self, index: SizeIndex, start: int, end: int) -> _Columns:
        """Return an increment for each sample and later age that becomes known in (start, end]."""
        samples = self._samples
        known_at = np.maximum(samples["opened"][:, None] + AGES, samples["sampled_at"][:, None])
        is_later = samples["age"][:, None] < np.arange(len(AGES))
        rows, ages = np.nonzero((start < known_at) & (known_at <= end) & is_later)
        index_rows = index.find_cascades(samples["id"][rows])
        order = np.flatnonzero(index_rows >= 0)  # the others were evicted
        known_at = known_at[rows, ages]
        time_order = stable_argsort(known_at[order])
        order = order[time_order]
        rows, ages, index_rows = rows[order], ages[order], index_rows[order]
        opened_at, sampled_ages = samples["opened"][rows], samples["age"][rows]
        age_indices: IntArray = np.stack([sampled_ages, ages - 1, ages])
        sizes = index.get_sizes(index_rows, opened_at + AGES[age_indices])
        fractions = -np.diff(REMAINING_FRACTIONS)[ages - 1] / REMAINING_FRACTIONS[sampled_ages]
        examples = _select_rows(samples, rows)
        errors = np.log(sizes[2] / sizes[1]) - fractions * examples["log_growth"][:, 0]
        return examples | {
            "known_at": known_at[order],
            "horizon": ages - sampled_ages - 1,
            "residual": errors / examples["scale"],
            "sizes": sizes[::2].T,
        }

    def _confirm_examples(self, examples: _Columns, start: int) -> None:
        known_at = examples["known_at"]
        available_at = self._outages.get_confirmation_times(known_at)
        self._pending = _select_rows(examples, np.flatnonzero(available_at == UNCONFIRMED))
        is_valid = self._outages.is_uninterrupted(examples["opened"], known_at)
        strata = np.where(is_valid & (available_at != UNCONFIRMED), examples["stratum"], -1)
        examples = examples | {"available_at": available_at}
        for model, rows in self._iter_strata(strata, examples["features"].shape[1]):
            model.add_examples(_select_rows(examples, rows), start - MAX_FORECAST_LAG)


def _append_columns(columns: _Columns, rows: _Columns) -> _Columns:
    return {name: np.concatenate([columns[name], rows[name]]) for name in columns} or rows


def _select_rows(columns: _Columns, rows: IntArray) -> _Columns:
    return {name: column.take(rows, axis=0) for name, column in columns.items()}


def _compute_group_keys(statistics: pl.DataFrame) -> IntArray:
    versions = statistics["root_version"].to_numpy()
    root_rows = np.zeros(versions.max(initial=0) + 1, np.int64)  # any row of each root version
    root_rows[versions] = np.arange(len(versions))
    is_used = np.bincount(versions, minlength=1) > 0
    first_word = pl.col("text").str.extract(FIRST_WORD_PATTERN, 0).str.to_lowercase()
    used_rows: IntArray = root_rows[is_used]
    keys = statistics[["author", "text"]][used_rows].select(
        pl.when(string.is_not_null())
        .then(2 * hash_to_key(string) + column)
        .otherwise(MISSING_KEY)
        .alias(str(column))
        for column, string in enumerate([pl.col("author"), first_word])
    )
    key_rows: IntArray = is_used.cumsum() - 1
    return keys.to_numpy().take(key_rows.take(versions), axis=0)
