import numpy as np
import pytest

from analytics.core.times import DAY, HOUR, MINUTE
from analytics.volume.baseline import BINS_PER_HOUR, HOURS_PER_WEEK, WeeklyBaseline

MONDAY = 4 * DAY


def make_baseline(rate_by_hour, default=0.0):
    rates = np.full((HOURS_PER_WEEK, 1), default)
    rates[list(rate_by_hour), 0] = list(rate_by_hour.values())
    return WeeklyBaseline(rates)


def test_only_interpolation_smooths_a_one_hour_peak():
    baseline, start = make_baseline({9: 120}), MONDAY + 9 * HOUR
    bin_starts = start + 5 * MINUTE * np.arange(BINS_PER_HOUR)
    assert baseline.estimate_by_interpolation(bin_starts).sum() == pytest.approx(90)
    assert baseline.estimate_by_overlap(np.array([start + HOUR - 1])).item() == 120
    assert baseline.estimate_by_sampling(start, start + HOUR, "UTC") == 120


def test_overlap_is_exact_and_sampling_approximate_across_end_of_week():
    baseline, stop = make_baseline({HOURS_PER_WEEK - 1: 120}), MONDAY + MINUTE
    assert baseline.estimate_by_overlap(np.array([stop - 1])).item() == pytest.approx(118)
    assert baseline.estimate_by_sampling(stop - HOUR, stop, "UTC") == 120


def test_estimate_is_unknown_only_if_it_needs_an_unobserved_hour():
    baseline, stop = make_baseline({9: 120}, default=np.nan), MONDAY + 10 * HOUR
    assert baseline.estimate_by_overlap(np.array([stop - 1])).item() == 120
    assert np.isnan(baseline.estimate_by_overlap(np.array([stop])).item())
    assert baseline.estimate_by_sampling(stop - HOUR, stop + HOUR, "UTC") is None
