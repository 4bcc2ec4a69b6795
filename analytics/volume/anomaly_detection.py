"""Detects surges, drops and gaps in binned counts, from a stream or from a file of counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from zlib import crc32

import numpy as np
import polars as pl
from msgspec import structs

from analytics.api.alerts import Alert, create_alert
from analytics.core.arrays import BoolArray, FloatArray, IntArray, expand_ranges, mark_run_starts
from analytics.core.times import DAY, HOUR, to_local_timestamps
from analytics.query.rules import Rule
from analytics.volume.baseline import BIN_SECONDS, BaselineEstimator
from analytics.volume.gap_detection import GapDetector
from analytics.volume.residuals import (
    ANOMALY_KINDS,
    DROP,
    HOUR_WINDOW_INDEX,
    SURGE,
    WINDOWS,
    DailyResidualMaxima,
    compute_extreme_counts,
    compute_residuals,
)

# Hysteresis: an alert clears after this long below this fraction of the threshold.
CLEAR_RATIO, CLEAR_DELAY_SECONDS = 0.6, 3 * HOUR
# The minimum effect size. The large factor applies to secondary series, which vary more, and to a
# weekday with no history, on which secondary series raise no alerts.
MIN_CHANGE_FACTOR, LARGE_CHANGE_FACTOR = 1.5, 3.0
COLD_START_CHANGE_FACTOR, COLD_START_DAYS = 8.0, 2  # before any day has residuals to fit a tail to
# A nested surge is a further rise within an open surge, against the level of the hour before last.
NESTED_CLEAR_DELAY_SECONDS = HOUR
MIN_OUTER_SURGE_SECONDS = 2 * HOUR  # an earlier rise is still the onset of the outer surge
MAX_IDLE_BINS = DAY // BIN_SECONDS  # further consecutive empty bins are skipped
FIXED_POINT_SCALE = 1024  # makes sums of expected counts exact, for any batch boundaries
MAX_ROW_INTERVAL_RATIO = 1.5  # of the median; a longer interval in a file means missing rows

# The detector has a state for each of these. The first two are indices into `ANOMALY_KINDS`.
NESTED_SURGE, GAP = 2, 3
_ALERT_KINDS = *ANOMALY_KINDS, "surge", "gap"
_CLEAR_DELAYS = np.array([[CLEAR_DELAY_SECONDS]] * 2 + [[NESTED_CLEAR_DELAY_SECONDS]])
_WINDOW_BINS = np.append(WINDOWS, 2 * HOUR) // BIN_SECONDS  # the last is for nested surges


@dataclass(frozen=True)
class SeriesConfig:
    name: str
    rule: Rule | None = None  # with a threshold, `FixedThresholdDetector` raises the surges
    is_secondary: bool = False  # raises no alert while a related one is open

    @property
    def threshold(self) -> int | None:
        return self.rule.threshold if self.rule else None

    @property
    def key(self) -> str:
        """The end of its alerts' ids. Unlike an index, it does not depend on the other series."""
        prefix = "r" if self.rule else "a" if self.is_secondary else "s"
        return f"{prefix}{crc32(self.name.encode(errors='replace')):08x}"

    def create_alert(
        self, timestamp: int, kind: str, observed: float, expected: float | None, window: int
    ) -> Alert:
        values = timestamp, kind, self.name, observed, expected, window, self.key
        if self.rule is None:
            return create_alert(*values, severity="info" if self.is_secondary else None)
        cause = None
        if self.threshold and kind == "surge":
            cause = f"The threshold of {self.threshold:,} posts an hour was reached"
        return create_alert(*values, severity=self.rule.severity, cause=cause, rule=self.name)


class AnomalyDetector:
    """The first series must be the whole stream. Its gaps apply to all series."""

    def __init__(self, series: Sequence[SeriesConfig], zone: str, sensitivity: float) -> None:
        self._series, self._zone, self._sensitivity = series, zone, sensitivity
        self._has_fixed_threshold = np.array([bool(config.threshold) for config in series])
        self.estimator = BaselineEstimator(len(series))
        self._maxima = DailyResidualMaxima(len(series))
        self._gap_detector = GapDetector()
        self._last_nonempty_bin = np.empty(0, dtype=np.int64)  # zero or one element
        self._next_bin = 0
        self._recent_counts = np.zeros((_WINDOW_BINS.max(), len(series)))
        self._recent_expected = np.full_like(self._recent_counts, np.nan)
        self._recent_flags = np.zeros((_WINDOW_BINS.max(), len(ANOMALY_KINDS)))
        self._bins_below_threshold = np.zeros((len(_CLEAR_DELAYS), len(series)), dtype=np.int64)
        self._is_anomalous = np.zeros_like(self._bins_below_threshold, dtype=bool)
        self._open_alerts: dict[tuple[int, int], Alert] = {}  # by kind and series index

    def get_thresholds(self, day: int) -> FloatArray:
        """Return the residual thresholds for a local day, with shape (kinds, windows, series)."""
        return self._maxima.compute_thresholds(day) / self._sensitivity

    def get_change_factors(self, day: int) -> FloatArray:
        """Return the factor by which each series must also differ from its baseline on `day`."""
        primary, secondary = MIN_CHANGE_FACTOR, LARGE_CHANGE_FACTOR
        if not self.estimator.has_weekday_history(day):
            primary, secondary = LARGE_CHANGE_FACTOR, np.inf
        if len(self.estimator.get_history_days(day)) < COLD_START_DAYS:
            primary = COLD_START_CHANGE_FACTOR
        factors = [secondary if config.is_secondary else primary for config in self._series]
        return np.power(factors, 1 / self._sensitivity)

    def evict_expired(self, today: int) -> None:
        self.estimator.evict_expired(today)
        self._maxima.evict_expired(today)

    def process_bins(self, bins: IntArray, counts: FloatArray, end_bin: int) -> list[Alert]:
        """Return the alerts raised or cleared before `end_bin`. Bins not in `bins` are empty."""
        nonempty = np.concatenate([self._last_nonempty_bin, bins])
        successors = np.append(nonempty[1:], end_bin)
        stops = np.minimum(nonempty + MAX_IDLE_BINS, successors)
        all_bins = expand_ranges(np.maximum(nonempty, self._next_bin), stops)[1]
        self._last_nonempty_bin, self._next_bin = nonempty[-1:], end_bin
        dense = np.zeros((len(all_bins), len(self._series)))
        dense[np.searchsorted(all_bins, bins)] = counts
        local = to_local_timestamps(pl.Series(all_bins * BIN_SECONDS), self._zone)
        days = np.split(np.arange(len(all_bins)), np.flatnonzero(mark_run_starts(local // DAY)))[1:]
        return [alert for i in days for alert in self._process_day(all_bins[i], local[i], dense[i])]

    def _process_day(self, bins: IntArray, local: IntArray, counts: FloatArray) -> list[Alert]:
        day = int(local[0]) // DAY
        baseline = self.estimator.estimate_baseline(day)
        lower_bounds = _round_to_fixed_point(baseline.estimate_lower_bound(local))
        is_empty, in_gap = self._gap_detector.detect_gaps(counts[:, 0], lower_bounds[:, 0])
        self.estimator.add_bins(local, counts, in_gap)
        bin_expected = baseline.estimate_by_interpolation(local)
        is_unknown = np.isnan(bin_expected[:, 0])
        if is_unknown.any():
            bin_expected[is_unknown] = self.estimator.estimate_upper_bound(local[is_unknown])
        bin_expected = _round_to_fixed_point(bin_expected)

        observed, self._recent_counts = _sum_windows(self._recent_counts, counts)
        expected, self._recent_expected = _sum_windows(self._recent_expected, bin_expected)
        # Drops are suppressed in a gap, and on a day type with no history, such as a first weekend.
        is_suppressed = in_gap | (not self.estimator.has_day_type_history(day))
        flags = np.column_stack([is_unknown, is_unknown | is_suppressed]).astype(float)
        flag_counts, self._recent_flags = _sum_windows(self._recent_flags, flags)
        is_excluded = flag_counts[:, :-1].swapaxes(1, 2)[..., None] > 0
        is_excluded[is_empty, DROP] = True
        is_excluded[:, DROP, 0] = True  # one low bin may be the start of a gap
        displayed = baseline.estimate_by_overlap(local + BIN_SECONDS - 1)
        ratios = self._compute_threshold_ratios(day, observed, expected, displayed, is_excluded)

        gap_rows = np.flatnonzero(np.diff(in_gap, prepend=(GAP, 0) in self._open_alerts))
        transitions = [(int(row), 0, GAP, bool(in_gap[row]), 0) for row in gap_rows]
        transitions += [
            (row, column, kind, is_start, int(ratios[row, kind, :, column].argmax()))
            for row, kind, column, is_start in self._find_transitions(ratios.max(axis=2))
        ]
        alerts = []
        for row, column, kind, is_start, window in sorted(transitions):
            cell = row, window if is_start or kind == GAP else HOUR_WINDOW_INDEX, column
            length, local_end = int(WINDOWS[cell[1]]), int(local[row]) + BIN_SECONDS
            expected_count = baseline.estimate_by_window(local_end, length, column)
            values = round(float(observed[cell]), 1), expected_count, length
            timestamp, config = int(bins[row] + 1) * BIN_SECONDS, self._series[column]
            if is_start and not self._is_redundant(kind, column, timestamp, ratios[row]):
                alerts.append(config.create_alert(timestamp, _ALERT_KINDS[kind], *values))
                self._open_alerts[kind, column] = alerts[-1]
            elif not is_start and (kind, column) in self._open_alerts:
                alerts.append(self._open_alerts.pop((kind, column)).to_cleared(timestamp, *values))
        return alerts

    def _compute_threshold_ratios(
        self,
        day: int,
        observed: FloatArray,
        expected: FloatArray,
        displayed: FloatArray,
        is_excluded: BoolArray,
    ) -> FloatArray:
        """Record the residuals that are not `is_excluded`, and return the threshold ratios.

        They have shape (bins, kinds, windows, series), with `NESTED_SURGE` as a kind. A ratio of 1
        raises an alert. `displayed` is the hour's baseline as an alert states it.
        """
        hour = HOUR_WINDOW_INDEX
        earlier_observed, earlier_expected = (x[:, -1] - x[:, hour] for x in (observed, expected))
        earlier_factors = np.maximum((earlier_observed + 1) / (earlier_expected + 1), 1)[:, None]
        observed, expected = observed[:, None, :-1], expected[:, :-1]
        references = np.stack([expected, expected, earlier_factors * (expected + 1) - 1], 1)
        references[:, NESTED_SURGE, hour + 1 :] = np.nan
        residuals = compute_residuals(observed, references)
        residuals[:, DROP] *= -1
        recorded = np.where(is_excluded, np.nan, residuals[:, :NESTED_SURGE])
        self._maxima.update(day, recorded)
        residuals[:, DROP] = recorded[:, DROP]

        factors = self.get_change_factors(day)
        change_ratios = np.abs(np.log((observed + 1) / (references + 1))) / np.log(factors)
        thresholds = self.get_thresholds(day)[[SURGE, DROP, SURGE]]
        ratios = np.minimum(residuals / thresholds, change_ratios)
        for kind, scale in (SURGE, 1), (NESTED_SURGE, earlier_factors[:, 0]):
            limits = compute_extreme_counts(scale * (displayed + 1) - 1)
            ratios[:, kind, hour] = np.fmax(ratios[:, kind, hour], observed[:, 0, hour] / limits)
            ratios[:, kind, :, self._has_fixed_threshold | np.isinf(factors)] = 0
        ratios[np.isnan(ratios)] = 0
        return np.asarray(ratios)

    def _is_redundant(self, kind: int, column: int, timestamp: int, ratios: FloatArray) -> bool:
        """Whether an open alert already covers the anomaly that starts at `timestamp`."""
        alerts, is_secondary = self._open_alerts, self._series[column].is_secondary
        if kind == NESTED_SURGE:
            outer = None if is_secondary else alerts.get((SURGE, column))
            return not outer or timestamp - outer.time.timestamp() < MIN_OUTER_SURGE_SECONDS
        return is_secondary and bool(
            ((kind, 0) in alerts and ratios[kind, :, 0].max() >= CLEAR_RATIO)
            or any(k == kind and self._series[other].is_secondary for k, other in alerts)
        )

    def _find_transitions(self, ratios: FloatArray) -> list[tuple[int, int, int, bool]]:
        """Return (row, kind, series, is_start) for each start and end of an anomaly."""
        rows = np.arange(len(ratios))[:, None, None]

        def find_last_row(mask: BoolArray, default: IntArray) -> IntArray:
            return np.maximum.accumulate(np.where(mask, rows, default))

        bins_below = rows - find_last_row(ratios >= CLEAR_RATIO, -1 - self._bins_below_threshold)
        is_cleared = bins_below >= _CLEAR_DELAYS // BIN_SECONDS
        last_cleared = find_last_row(is_cleared, np.full_like(self._bins_below_threshold, -2))
        states = find_last_row(ratios >= 1, np.where(self._is_anomalous, -1, -2)) > last_cleared
        cells = np.argwhere(np.diff(states, axis=0, prepend=self._is_anomalous[None])).tolist()
        self._bins_below_threshold, self._is_anomalous = bins_below[-1].copy(), states[-1].copy()
        return [(row, kind, column, bool(states[row, kind, column])) for row, kind, column in cells]


def _round_to_fixed_point(values: FloatArray) -> FloatArray:
    return np.round(values * FIXED_POINT_SCALE) / FIXED_POINT_SCALE


def _sum_windows(previous: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the sums over `_WINDOW_BINS` at each of `values`, and the next `previous`."""
    joined = np.concatenate([previous, values])
    is_nan = np.isnan(joined)

    def sum_trailing(terms: FloatArray | BoolArray) -> FloatArray:
        totals, start = terms.cumsum(axis=0), len(previous)
        return np.stack([totals[start:] - totals[start - n : -n] for n in _WINDOW_BINS], axis=1)

    sums = sum_trailing(np.where(is_nan, 0, joined))
    if is_nan.any():
        sums[sum_trailing(is_nan) > 0] = np.nan
    return sums, joined[len(values) :].copy()


def detect_alerts_in_counts(
    timestamps: IntArray, values: FloatArray, name: str, zone: str, sensitivity: float
) -> list[Alert]:
    """Distribute each row's value evenly over its bins. An alert gets the timestamp of its row."""
    first_bins = timestamps // BIN_SECONDS
    median_length = max(round(np.median(np.diff(timestamps)) / BIN_SECONDS), 1)
    lengths = np.diff(first_bins, append=first_bins[-1] + median_length)
    is_too_long = lengths > MAX_ROW_INTERVAL_RATIO * median_length
    lengths = np.where(is_too_long, median_length, np.maximum(lengths, 1))
    rows, row_bins = expand_ranges(first_bins, first_bins + lengths)
    bins, bin_indices = np.unique(row_bins, return_inverse=True)
    counts = np.bincount(bin_indices, (values / lengths)[rows]).astype(float)
    detector = AnomalyDetector([SeriesConfig(name)], zone, sensitivity)

    def align_to_row(alert: Alert) -> Alert:
        start = int(alert.time.timestamp()) - BIN_SECONDS
        row = np.searchsorted(first_bins, start // BIN_SECONDS, side="right") - 1
        has_row = start // BIN_SECONDS < first_bins[row] + lengths[row]
        timestamp = int(timestamps[row]) if has_row else start
        return structs.replace(alert, time=datetime.fromtimestamp(timestamp, UTC))

    return list(map(align_to_row, detector.process_bins(bins, counts[:, None], int(bins[-1]) + 1)))
