"""The observed and expected volume of each series at each snapshot, and the volume alerts."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import polars.selectors as cs

from analytics.api.alerts import Alert, alerts_to_frame
from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.core.arrays import FloatArray, IntArray, mark_run_starts
from analytics.core.frames import nest_rows, reshape_to_lists
from analytics.core.times import DAY, HOUR, get_step_end, to_local_timestamps
from analytics.query.terms import STREAM_SERIES_NAME, get_series_rows
from analytics.volume.anomaly_detection import AnomalyDetector, SeriesConfig
from analytics.volume.baseline import BIN_SECONDS, HOURS_PER_WEEK
from analytics.volume.evidence import EvidenceSelector
from analytics.volume.fixed_threshold import FixedThresholdDetector
from analytics.volume.residuals import DROP, HOUR_WINDOW_INDEX, SURGE

PREVIOUS_RATE_HOURS = 2


class VolumeAnalyzer:
    """Adds `rhythm`, `rhythms` and the volume `alerts`, with a snapshot for each alert's step."""

    def __init__(self, settings: AnalysisSettings) -> None:
        self._settings = settings
        self._series = [
            SeriesConfig(STREAM_SERIES_NAME),
            *(SeriesConfig(rule.name, rule) for rule in settings.rules),
            *(SeriesConfig(activity.name, is_secondary=True) for activity in settings.activities),
        ]
        self._fixed_detectors = {
            column: FixedThresholdDetector(config.threshold)
            for column, config in enumerate(self._series)
            if config.threshold
        }
        self._open_fixed_alerts: dict[int, Alert] = {}  # by series index
        self._evidence = [EvidenceSelector() for _ in self._series]
        self._detector = AnomalyDetector(self._series, settings.zone, settings.sensitivity)
        self._counts = PerSecondCounts(len(self._series))
        self._hourly_counts: dict[int, FloatArray] = {}  # by local day; shape (24, series)

    def process_batch(self, batch: Batch, snapshots: pl.DataFrame) -> pl.DataFrame:
        settings = self._settings
        series_rows = get_series_rows(batch.posts, settings.rules, settings.activities)
        timestamps = batch.posts["timestamp"].to_numpy()
        series_timestamps = [timestamps[rows] for rows in series_rows]
        self._counts.add(series_timestamps)
        bins = np.unique(self._counts.timestamps // BIN_SECONDS)
        bins = bins[bins >= batch.start // BIN_SECONDS]
        self._update_hourly_counts(bins * BIN_SECONDS, batch.start)

        end_bin = batch.end // BIN_SECONDS
        bins = bins[bins < end_bin]
        counts = self._counts.count_range(bins * BIN_SECONDS, (bins + 1) * BIN_SECONDS)
        transitions = self._detector.process_bins(bins, counts.astype(float), end_bin)
        transitions += self._iter_fixed_alerts(series_timestamps, batch.end)
        transitions.sort(key=lambda alert: alert.time)
        alerts = alerts_to_frame(self._attach_evidence(transitions, batch.posts, series_rows))
        step_end = get_step_end(pl.col("time").dt.epoch("s") - 1, settings.step)
        alerts = alerts.with_columns(timestamp=step_end)
        steps = pl.DataFrame({"timestamp": np.union1d(alerts["timestamp"], snapshots["timestamp"])})
        if len(steps) > len(snapshots):
            snapshots = steps.join(snapshots, on="timestamp", how="left", maintain_order="left")
            snapshots = snapshots.with_columns(cs.list().fill_null([]))

        stats = self._compute_stats(snapshots["timestamp"]).to_struct()
        stats = reshape_to_lists(stats, len(self._series))
        min_day = batch.end // DAY - 2  # a local day can differ from the UTC day by one
        self._detector.evict_expired(min_day)
        self._counts.evict_before(batch.end - (1 + PREVIOUS_RATE_HOURS) * HOUR)
        self._hourly_counts = {d: c for d, c in self._hourly_counts.items() if d >= min_day}
        snapshots = snapshots.with_columns(rhythm=stats.list.first(), rhythms=stats.list.slice(1))
        return nest_rows(snapshots, alerts, "alerts")

    def _iter_fixed_alerts(self, series_timestamps: list[IntArray], end: int) -> Iterator[Alert]:
        for column, detector in self._fixed_detectors.items():
            for timestamp, is_raised in detector.iter_transitions(series_timestamps[column], end):
                now = np.array([timestamp])
                local = int(to_local_timestamps(pl.Series(now - 1), self._settings.zone)[0])
                baseline = self._detector.estimator.estimate_baseline(local // DAY)
                observed = float(self._counts.count_range(now - HOUR, now)[0, column])
                values = observed, baseline.estimate_by_window(local + 1, HOUR, column), HOUR
                if is_raised:
                    alert = self._series[column].create_alert(timestamp, "surge", *values)
                    yield self._open_fixed_alerts.setdefault(column, alert)
                else:
                    yield self._open_fixed_alerts.pop(column).to_cleared(timestamp, *values)

    def _attach_evidence(
        self, alerts: list[Alert], posts: pl.DataFrame, series_rows: list[IntArray]
    ) -> list[Alert]:
        for config, selector, rows in zip(self._series, self._evidence, series_rows, strict=True):
            alerts = [
                selector.attach_evidence(alert, posts, rows)
                if alert.kind == "surge" and alert.id.endswith(f"-{config.key}")
                else alert
                for alert in alerts
            ]
            selector.add_posts(posts, rows)
        return alerts

    def _update_hourly_counts(self, starts: IntArray, batch_start: int) -> None:
        days, seconds = np.divmod(to_local_timestamps(pl.Series(starts), self._settings.zone), DAY)
        counts = self._counts.count_range(np.maximum(starts, batch_start), starts + BIN_SECONDS)
        for day in np.unique(days).tolist():
            hourly = self._hourly_counts.setdefault(day, np.zeros((24, len(self._series))))
            np.add.at(hourly, seconds[days == day] // HOUR, counts[days == day])

    def _compute_stats(self, timestamps: pl.Series) -> pl.DataFrame:
        """Return the columns of `VolumeStats`, with a row for each snapshot and series."""
        width, detector, now = len(self._series), self._detector, timestamps.to_numpy()
        count_range = self._counts.count_range
        local = to_local_timestamps(timestamps - 1, self._settings.zone)
        is_day_start = mark_run_starts(local // DAY)
        days, day_indices = (local[is_day_start] // DAY).tolist(), np.cumsum(is_day_start) - 1
        baselines = [detector.estimator.estimate_baseline(day) for day in days]
        weeks = np.reshape([b.hourly_rates.T for b in baselines], (-1, width, HOURS_PER_WEEK))
        week_lists = reshape_to_lists(_to_nullable(weeks).cast(pl.Float32), HOURS_PER_WEEK)
        by_day = [detector.get_thresholds(day)[:, HOUR_WINDOW_INDEX] for day in days]
        thresholds = np.reshape(by_day, (-1, 2, width))[day_indices]
        factors = np.reshape([detector.get_change_factors(day) for day in days], (-1, width))
        day_counts = np.array([len(detector.estimator.get_history_days(d)) for d in days], np.int64)

        def estimate_hour(offset: int) -> pl.Series:
            pairs = zip(baselines, np.split(local, np.flatnonzero(is_day_start))[1:], strict=True)
            estimates = [baseline.estimate_by_overlap(times + offset) for baseline, times in pairs]
            return _to_nullable(np.vstack([np.empty((0, width)), *estimates]).round(1))

        hours, zeros = local % DAY // HOUR, np.zeros((24, width))
        hourly = np.reshape([self._hourly_counts.get(day, zeros) for day in days], (-1, 24, width))
        hourly = hourly[day_indices]
        hourly[np.arange(len(now)), hours] = count_range(now - (local % HOUR + 1), now)
        hourly[np.arange(24) > hours[:, None]] = np.nan
        previous_counts = count_range(now - (1 + PREVIOUS_RATE_HOURS) * HOUR, now - HOUR)
        series_indices = np.tile(np.arange(width), len(now))
        return pl.DataFrame(
            {
                "name": pl.Series([series.name for series in self._series])[series_indices],
                "observed": count_range(now - HOUR, now).ravel(),
                "earlier": previous_counts.ravel() / PREVIOUS_RATE_HOURS,
                "expected": estimate_hour(0),
                "coming": estimate_hour(HOUR),
                "days": np.repeat(day_counts[day_indices], width),
                "today": reshape_to_lists(_to_nullable(hourly.swapaxes(1, 2)).cast(pl.Int64), 24),
                "week": week_lists[np.repeat(day_indices, width) * width + series_indices],
                "above": _to_nullable(thresholds[:, SURGE]),
                "below": _to_nullable(thresholds[:, DROP]),
                "factor": _to_nullable(np.where(np.isinf(factors), np.nan, factors)[day_indices]),
            }
        )


def _to_nullable(values: FloatArray) -> pl.Series:
    return pl.Series(values.ravel(), nan_to_null=True)


class PerSecondCounts:
    """Prefix sums of several series by second, whose size does not depend on the post rate."""

    def __init__(self, series_count: int) -> None:
        self.timestamps = np.empty(0, dtype=np.int64)  # the seconds that have a post
        self._prefix_sums = np.zeros((1, series_count), dtype=np.int64)

    def add(self, series: Sequence[IntArray]) -> None:
        """Append each series' sorted post timestamps. The first is a superset of the others."""
        seconds = series[0][mark_run_starts(series[0])]
        sums = np.column_stack([timestamps.searchsorted(seconds, "right") for timestamps in series])
        self.timestamps = np.concatenate([self.timestamps, seconds])
        self._prefix_sums = np.concatenate([self._prefix_sums, self._prefix_sums[-1] + sums])

    def evict_before(self, timestamp: int) -> None:
        first = self.timestamps.searchsorted(timestamp)
        self.timestamps = self.timestamps[first:].copy()
        self._prefix_sums = self._prefix_sums[first:].copy()

    def count_range(self, starts: IntArray, stops: IntArray) -> IntArray:
        """Count the posts with `start <= timestamp < stop`, with a column for each series."""
        start, stop = self._prefix_sums[self.timestamps.searchsorted([starts, stops])]
        return np.asarray(stop - start)
