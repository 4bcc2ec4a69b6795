"""The weekly baseline (after Grinberg et al. 2013).

It consists of medians by local hour, so it is robust to past bursts and to daylight saving time.
A *day* is a local day, counted from 1970-01-01.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.core.arrays import BoolArray, FloatArray, IntArray, compute_column_medians
from analytics.core.times import DAY, HOUR, MINUTE, to_local_timestamps

BIN_SECONDS = 5 * MINUTE  # independent of the engine's step
BINS_PER_HOUR = HOUR // BIN_SECONDS
HOURS_PER_WEEK = 7 * 24
RETENTION_DAYS = 35  # whole weeks
# A group of days (workdays, the weekend, or one weekday) needs this many for its own median.
MIN_GROUP_DAYS = 2
MIN_RECURRING_GAP_DAYS = 3  # an hour seen only in gaps, on this many days, has a baseline of 0
MIN_UPPER_BOUND_HOURS = 6  # with posts; fewer say too little about the rest of the day
SAMPLES_PER_INTERVAL = 24  # so that a one-day interval samples every hour


@dataclass(frozen=True)
class WeeklyBaseline:
    """Expected post counts. The `estimate_by_*` methods differ within an hour."""

    hourly_rates: FloatArray  # shape (hours from Monday 00:00, series); NaN if never observed

    def estimate_by_interpolation(self, local_starts: IntArray) -> FloatArray:
        """For each bin, interpolate linearly between the midpoints of two hours."""
        rates, shifted = self.hourly_rates, local_starts + BIN_SECONDS // 2 - HOUR // 2
        hours, fractions = get_hour_of_week(shifted), (shifted % HOUR / HOUR)[:, None]
        next_rates = rates[(hours + 1) % HOURS_PER_WEEK]
        return ((1 - fractions) * rates[hours] + fractions * next_rates) / BINS_PER_HOUR

    def estimate_by_overlap(self, local_last_seconds: IntArray) -> FloatArray:
        """For each 60-minute window, weight the two clock hours by their overlap with it."""
        rates, hours = self.hourly_rates, get_hour_of_week(local_last_seconds)
        fractions = (local_last_seconds % HOUR + 1)[:, None] / HOUR
        previous_rates = np.where(fractions < 1, rates[hours - 1], 0)
        return np.asarray(fractions * rates[hours] + (1 - fractions) * previous_rates)

    def estimate_by_window(self, local_end: int, window: int, column: int) -> float | None:
        """For one series, as `estimate_by_overlap` but of any length, and rounded for display."""
        rates = self.hourly_rates[
            get_hour_of_week(np.arange(local_end - window, local_end)), column
        ]
        return None if np.isnan(rates).any() else round(float(rates.mean()) * window / HOUR, 1)

    def estimate_by_sampling(self, start: int, stop: int, zone: str) -> float | None:
        """For one series and any interval, average the rate at evenly spaced timestamps."""
        samples = np.linspace(start, stop, SAMPLES_PER_INTERVAL, endpoint=False, dtype=np.int64)
        rates = self.hourly_rates[get_hour_of_week(to_local_timestamps(pl.Series(samples), zone))]
        return None if np.isnan(rates).any() else float(rates.mean()) * (stop - start) / HOUR

    def estimate_lower_bound(self, local_starts: IntArray) -> FloatArray:
        """For each bin, take the lower of this hour and the next: a daily pause may start early."""
        rates, hours = self.hourly_rates, get_hour_of_week(local_starts)
        next_rates = rates[(hours + 1) % HOURS_PER_WEEK]
        return np.asarray(np.minimum(rates[hours], next_rates) / BINS_PER_HOUR)


class BaselineEstimator:
    """Holds the hourly counts of several series for the past `RETENTION_DAYS`."""

    def __init__(self, series_count: int) -> None:
        self._series_count = series_count
        # By day. Each hour's row has a count for each series, its bins, and its bins in a gap.
        self._days: dict[int, FloatArray] = {}
        self._baselines: dict[int, WeeklyBaseline] = {}  # a cache by day, until `evict_expired`

    def add_bins(self, local_starts: IntArray, counts: FloatArray, in_gap: BoolArray) -> None:
        """Add bins of one day. `counts` has a column for each series."""
        day = int(local_starts[0]) // DAY
        self._baselines.pop(day + 1, None)  # a clock change can return to the previous day
        hours = self._days.setdefault(day, np.zeros((24, self._series_count + 2)))
        rows = np.column_stack([counts, np.ones(len(local_starts)), in_gap])
        np.add.at(hours, local_starts % DAY // HOUR, rows)

    def evict_expired(self, today: int) -> None:
        self._days = {d: hours for d, hours in self._days.items() if d >= today - RETENTION_DAYS}
        self._baselines = {}

    def get_history_days(self, day: int) -> list[int]:
        return [d for d in range(day - RETENTION_DAYS, day) if d in self._days]

    def has_weekday_history(self, day: int) -> bool:
        return any((day - d) % 7 == 0 for d in self.get_history_days(day))

    def has_day_type_history(self, day: int) -> bool:
        """Whether the history has enough workdays or weekend days, whichever `day` is."""
        is_weekend = _get_weekday(np.array([day, *self.get_history_days(day)])) >= 5
        return bool((is_weekend[1:] == is_weekend[0]).sum() >= MIN_GROUP_DAYS)

    def estimate_upper_bound(self, local_starts: IntArray) -> FloatArray:
        """For added bins of one day, return the busiest earlier hour's rate per bin, or NaN."""
        day = int(local_starts[0]) // DAY
        days = self.get_history_days(day)
        counts = np.concatenate([self._days[d][:, :-2] for d in [*days, day]])
        maxima = np.maximum.accumulate(counts)
        maxima[np.cumsum(counts[:, 0] > 0) < MIN_UPPER_BOUND_HOURS] = np.nan
        previous_hours = 24 * len(days) + local_starts % DAY // HOUR - 1
        return np.asarray(maxima[previous_hours.clip(0)] / BINS_PER_HOUR)

    def estimate_baseline(self, day: int) -> WeeklyBaseline:
        """Estimate from the days before `day`: all days, then by day type, then by weekday."""
        if day not in self._baselines:
            self._baselines[day] = self._compute_baseline(day)
        return self._baselines[day]

    def _compute_baseline(self, day: int) -> WeeklyBaseline:
        days, width = self.get_history_days(day), self._series_count
        table = np.reshape([self._days[d] for d in days], (-1, 24, width + 2))
        counts, bin_counts, in_gap = table[..., :-2], table[..., -2:-1], table[..., -1:] > 0
        is_complete = (bin_counts >= BINS_PER_HOUR) & ~in_gap
        rates = np.where(is_complete, counts * BINS_PER_HOUR / np.maximum(bin_counts, 1), np.nan)
        rates = rates.reshape(len(days), 24 * width)
        is_recurring_gap = np.repeat(in_gap.sum(axis=0) >= MIN_RECURRING_GAP_DAYS, width)
        overall = compute_column_medians(rates)
        overall[np.isnan(overall) & is_recurring_gap] = 0

        ages = day - 1 - np.array(days, dtype=np.int64)
        weekdays = _get_weekday(day - 1 - ages)
        workday = _refine_medians(overall, rates[weekdays < 5])
        weekend = _refine_medians(overall, rates[weekdays >= 5])
        weeks = np.full((RETENTION_DAYS // 7, 7, 24 * width), np.nan)
        weeks[ages // 7, weekdays] = rates
        priors = np.concatenate([workday] * 5 + [weekend] * 2)
        week = _refine_medians(priors, weeks.reshape(len(weeks), -1))
        return WeeklyBaseline(week.reshape(HOURS_PER_WEEK, width))


def get_hour_of_week(local_timestamps: IntArray) -> IntArray:
    return _get_weekday(local_timestamps // DAY) * 24 + local_timestamps % DAY // HOUR


def _get_weekday(days: IntArray) -> IntArray:
    return (days + 3) % 7  # day 0 was a Thursday


def _refine_medians(prior: FloatArray, rates: FloatArray) -> FloatArray:
    """Return column medians, with `prior` as an extra row so that two days can reject a burst."""
    has_enough = np.isfinite(rates).sum(axis=0) >= MIN_GROUP_DAYS
    return np.where(has_enough, compute_column_medians(np.vstack([rates, prior])), prior)
