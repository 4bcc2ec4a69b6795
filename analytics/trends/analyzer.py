"""Adds a forecast to each event, and trains online on each outcome once its hour has passed."""

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.core.arrays import FloatArray, IntArray
from analytics.core.frames import append_rows, nest_rows, reshape_to_lists, unnest_rows
from analytics.core.times import HOUR, MINUTE
from analytics.trends.accuracy import AccuracyTracker
from analytics.trends.classes import (
    MIN_RELIABLE_COUNT,
    TREND_CLASSES,
    classify_change,
    get_class_limits,
)
from analytics.trends.features import (
    FEATURE_COUNT,
    FEATURE_GROUPS,
    GROUP_MEMBERSHIP,
    compute_features,
    compute_reason_conditions,
)
from analytics.trends.model import CountDistribution, TrendModel, compute_log_change

DECORRELATION_SECONDS = 30 * MINUTE  # closer examples of one event are not independent
UNRELIABLE_EXAMPLE_WEIGHT = 0.4  # the fit favors the forecasts that are displayed
MAX_REASONS = 2
MIN_REASON_CONTRIBUTION = 0.05  # to the log of the forecast count

_REASONS = pl.Series([r for g in FEATURE_GROUPS for r in (g.decrease_reason, g.increase_reason)])


def compute_sample_weights(counts: IntArray, step_seconds: int) -> FloatArray:
    """Return the weight of each example, given its hourly count at forecast time."""
    weights = np.where(counts < MIN_RELIABLE_COUNT, UNRELIABLE_EXAMPLE_WEIGHT, 1)
    return weights * min(1, step_seconds / DECORRELATION_SECONDS)


def get_event_features(snapshots: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each event of each snapshot, with `features` and `reason_conditions`."""
    events = unnest_rows(snapshots, "events")
    volume = pl.col("rhythm").struct.field("observed", "expected", "coming", "earlier")
    rows = events.join(snapshots.select("timestamp", volume), "timestamp", maintain_order="left")
    return events.with_columns(
        features=pl.Series(compute_features(rows)),
        reason_conditions=pl.Series(compute_reason_conditions(rows)),
    )


def join_outcomes(outcomes: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Join each outcome to its row of `events` at forecast time, with that `count` as `before`."""
    return outcomes.join(
        events.rename({"count": "before", "timestamp": "forecast_timestamp"}),
        left_on=["id", pl.col("made").dt.epoch("s")],
        right_on=["id", "forecast_timestamp"],
        maintain_order="left",
    ).select(*outcomes.columns, "before", *events.drop("id", "timestamp", "count").columns)


class TrendAnalyzer:
    """Reads the column `rhythm`, adds forecasts to `events` and `outcomes`, adds `scoreboard`."""

    def __init__(self, settings: AnalysisSettings) -> None:
        self._step_seconds = settings.step
        self._model = TrendModel(FEATURE_COUNT, settings.prior)
        self._accuracy = AccuracyTracker()
        self._pending_features = self._pending_forecasts = pl.DataFrame()  # no outcome yet
        self._queued_examples = pl.DataFrame()  # for the model update at the next whole hour

    def process_batch(self, batch: Batch, snapshots: pl.DataFrame) -> pl.DataFrame:
        events, outcomes = get_event_features(snapshots), unnest_rows(snapshots, "outcomes")
        keys, is_pending = ("timestamp", "id", "count"), pl.col("timestamp") + HOUR > batch.end

        features = append_rows(self._pending_features, events.select(*keys, "features"))
        self._pending_features = features.filter(is_pending)
        examples = append_rows(self._queued_examples, join_outcomes(outcomes, features))
        forecast = self._train_and_forecast(events, examples, batch.end)
        events = events.drop("features", "reason_conditions").with_columns(forecast)

        forecasts = append_rows(self._pending_forecasts, events.select(*keys, "forecast"))
        self._pending_forecasts = forecasts.filter(is_pending)
        outcomes = join_outcomes(outcomes, forecasts)
        counts = outcomes["before"].to_numpy()
        actual = classify_change(counts, outcomes["count"].to_numpy())
        predicted = classify_change(counts, outcomes["forecast"].struct.field("count").to_numpy())
        lengths = outcomes["timestamp"].to_numpy().searchsorted(snapshots["timestamp"], "right")
        accuracy = self._accuracy.add_outcomes(predicted, actual, lengths)

        snapshots = nest_rows(snapshots.drop("events", "outcomes"), events, "events")
        outcomes = outcomes.with_columns(trend=pl.Series(TREND_CLASSES).gather(actual))
        return nest_rows(snapshots, outcomes, "outcomes").with_columns(accuracy)

    def _train_and_forecast(
        self, events: pl.DataFrame, examples: pl.DataFrame, end_timestamp: int
    ) -> pl.Series:
        """Update the model at each whole hour. Each event uses the weights of its own time."""
        available_at = -(-examples["timestamp"].to_numpy() // HOUR) * HOUR
        self._queued_examples = examples.filter(available_at > end_timestamp)
        inputs, previous_counts = examples["features"].to_numpy(), examples["before"].to_numpy()
        targets = compute_log_change(previous_counts, examples["count"].to_numpy())
        sample_weights = compute_sample_weights(previous_counts, self._step_seconds)
        hours = np.unique(available_at[available_at <= end_timestamp])
        weight_history = [self._model.weights]
        for start, stop in available_at.searchsorted(np.column_stack([hours, hours + 1])).tolist():
            rows = slice(start, stop)
            self._model.partial_fit(inputs[rows], targets[rows], sample_weights[rows])
            weight_history.append(self._model.weights)

        features, counts = events["features"].to_numpy(), events["count"].to_numpy()
        weights = np.array(weight_history)[hours.searchsorted(events["timestamp"], "right")]
        terms = (features - self._model.feature_means) * weights[:, 0]
        contributions = np.einsum("ij,jg->ig", terms, GROUP_MEMBERSHIP)
        # A reason is reported only if its statement is true of the event.
        contributions[contributions * events["reason_conditions"].to_numpy() <= 0] = 0
        distribution = CountDistribution.from_features(features, weights, counts)
        return _build_forecasts(distribution, counts, contributions.round(6))


def _build_forecasts(
    distribution: CountDistribution, counts: IntArray, contributions: FloatArray
) -> pl.Series:
    """The class is that of the median, which has a higher expected credit than the modal class."""
    low, median, high = distribution.compute_interval()
    probabilities = np.diff(distribution.compute_cdf(get_class_limits(counts)), prepend=0, append=1)
    classes = classify_change(counts, median)
    # A reason must not contradict the arrow, as "speeding up" would beside a fall.
    directions = np.sign(classes - TREND_CLASSES.index("FLAT"))
    contributions = np.where(contributions * directions[:, None] < 0, 0, contributions)
    top_groups = np.argsort(-abs(contributions), axis=1, kind="stable")[:, :MAX_REASONS]
    top_contributions = np.take_along_axis(contributions, top_groups, axis=1).ravel()
    reasons = _REASONS.gather(2 * top_groups.ravel() + (top_contributions > 0))
    reasons = reasons.set(pl.Series(abs(top_contributions) < MIN_REASON_CONTRIBUTION), None)
    return pl.DataFrame(
        {
            "class": pl.Series(TREND_CLASSES).gather(classes),
            "p": reshape_to_lists(pl.Series(probabilities.round(3).ravel()), len(TREND_CLASSES)),
            "count": median,
            "low": low,
            "high": high,
            "reasons": reshape_to_lists(reasons, MAX_REASONS).list.drop_nulls(),
            "reliable": counts >= MIN_RELIABLE_COUNT,
        }
    ).to_struct("forecast")
