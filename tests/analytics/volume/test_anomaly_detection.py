from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.core.times import DAY, HOUR
from analytics.volume.anomaly_detection import AnomalyDetector, SeriesConfig
from analytics.volume.baseline import BIN_SECONDS
from analytics.volume.residuals import compute_normal_band, compute_residuals
from tests.support.stream_factories import START_TIMESTAMP

HOURS = np.arange(0, 12 * DAY, BIN_SECONDS) / HOUR
NOON = 9 * 24 + 12
STREAM_ONLY = (SeriesConfig("all"),)


def make_counts(*changes, level=40, seed=0):
    """Each change is (start hour, length in hours, rate factor)."""
    rate = level * (1.2 - np.cos(HOURS / 24 * 2 * np.pi))
    for start, length, factor in changes:
        rate[(start <= HOURS) & (start + length > HOURS)] *= factor
    return np.random.default_rng(seed).poisson(rate).astype(float)


def detect_alerts(*columns, series=STREAM_ONLY, splits=(), sensitivity=1):
    detector, counts = AnomalyDetector(series, "UTC", sensitivity), np.column_stack(columns)
    alerts = []
    for start, stop in pairwise([0, *sorted(splits), len(counts)]):
        nonempty = start + np.flatnonzero(counts[start:stop, 0])
        alerts += detector.process_bins(
            START_TIMESTAMP // BIN_SECONDS + nonempty,
            counts[nonempty],
            START_TIMESTAMP // BIN_SECONDS + stop,
        )
    return alerts


def get_transitions(alerts):
    return [(alert.kind, alert.state) for alert in alerts]


def get_hours_after_noon(alert):
    return (alert.time.timestamp() - START_TIMESTAMP) / HOUR - NOON


@pytest.mark.parametrize("level", [0.05, 2, 40, 5000])
def test_stationary_stream_raises_no_alert(level):
    assert detect_alerts(make_counts(level=level)) == []


@pytest.mark.parametrize(
    ("factor", "kind"), [(3, "surge"), (0.2, "drop"), (0, "gap"), (0.002, "gap")]
)
def test_anomaly_raises_and_clears_one_alert(factor, kind):
    raised, cleared = alerts = detect_alerts(make_counts((NOON, 5, factor), level=400))
    assert get_transitions(alerts) == [(kind, "raised"), (kind, "cleared")]
    assert raised.id == cleared.id
    assert 0 < get_hours_after_noon(raised) <= 1
    assert 5 < get_hours_after_noon(cleared) < 15


def test_gradual_decline_to_zero_is_drop_not_gap():
    alerts = detect_alerts(make_counts((NOON, 2, 0.04), (NOON + 2, 1, 0), level=400))
    assert get_transitions(alerts) == [("drop", "raised"), ("drop", "cleared")]


def test_gap_is_detected_on_first_day():
    assert get_transitions(detect_alerts(make_counts((12, 2, 0)))) == [
        ("gap", "raised"),
        ("gap", "cleared"),
    ]


def test_nightly_pause_stops_raising_gap_alerts():
    alerts = detect_alerts(make_counts(*((24 * day + 20, 3, 0) for day in range(12))))
    assert alerts
    assert max(map(get_hours_after_noon, alerts)) < -4 * 24


def test_large_surge_does_not_mask_later_surge():
    alerts = detect_alerts(make_counts((NOON - 48, 1, 100), (NOON, 1, 3)))
    assert get_transitions(alerts) == [("surge", "raised"), ("surge", "cleared")] * 2


def get_surge_hours(counts):
    """Return the hour of each raised surge, from the start of `counts`."""
    raised = [a for a in detect_alerts(counts) if (a.kind, a.state) == ("surge", "raised")]
    return [int(get_hours_after_noon(alert) + NOON) for alert in raised]


def test_repeated_surges_of_decreasing_size_all_alert():
    factors = {NOON - 120: 5, NOON - 72: 3, NOON - 24: 2.5, NOON + 24: 2}
    counts = make_counts(*((hour, 1, factor) for hour, factor in factors.items()))
    assert get_surge_hours(counts) == list(factors)


def test_surge_within_long_surge_raises_and_clears_own_alert():
    counts = make_counts((NOON - 24, 40, 3), (NOON, 1, 3))
    outer, nested, nested_cleared, outer_cleared = detect_alerts(counts)
    assert (outer.id, nested.id) == (outer_cleared.id, nested_cleared.id)
    assert outer.id != nested.id
    assert 0 < get_hours_after_noon(nested) <= 0.25


def test_gradual_onset_raises_one_alert():
    counts = make_counts((NOON, 8, 2), (NOON + 0.5, 7.5, 2), (NOON + 1, 7, 2))
    assert get_surge_hours(counts) == [NOON]


def test_hour_at_22_times_baseline_alerts_after_larger_hours():
    counts = np.ones(len(HOURS))
    for day in range(1, 9):  # at different times of day, which leaves the baseline unchanged
        counts[(day * 24 + 2 * day + 13) == HOURS // 1] = 200
    counts[HOURS // 1 % 24 == 13] = 8  # raises the interpolated baseline of the hour before
    counts[NOON + 24 == HOURS // 1] = 22
    assert get_surge_hours(counts)[-1] == NOON + 24


@pytest.mark.parametrize(("hour", "factor"), [(14, 15), (24 + 3, 15), (48 + 12, 4)])
def test_surge_alerts_in_first_three_days(hour, factor):
    assert get_surge_hours(make_counts((hour, 1, factor))) == [hour]


@pytest.mark.parametrize("first_hour", [2, 9, 17, 23])
def test_daily_cycle_raises_no_alert_after_partial_first_day(first_hour):
    assert detect_alerts(make_counts((0, first_hour, 0), level=400)) == []


def test_small_change_alerts_only_at_high_sensitivity():
    small = make_counts((NOON, 3, 1.3))
    assert detect_alerts(small) == []
    assert any(0 < get_hours_after_noon(alert) < 3 for alert in detect_alerts(small, sensitivity=2))


def test_simultaneous_secondary_drops_raise_one_alert():
    drops = [make_counts((NOON, 5, 0.1), level=5, seed=seed) for seed in (1, 2)]
    series = (
        *STREAM_ONLY,
        SeriesConfig("tea", is_secondary=True),
        SeriesConfig("walks", is_secondary=True),
    )
    alerts = detect_alerts(make_counts(), *drops, series=series)
    assert get_transitions(alerts) == [("drop", "raised"), ("drop", "cleared")]


def test_recovered_stream_drop_does_not_suppress_secondary_drop():
    stream, tea = make_counts((NOON - 2, 1, 0.4)), make_counts((NOON, 3, 0.1), level=5)
    alerts = detect_alerts(
        stream, tea, series=(*STREAM_ONLY, SeriesConfig("tea", is_secondary=True))
    )
    assert [alert.subject for alert in alerts if alert.state == "raised"] == ["all", "tea"]


@settings(max_examples=15)
@given(st.lists(st.integers(1, NOON * 12 + 500), min_size=1, max_size=40))
def test_alerts_are_independent_of_batch_boundaries_and_future_bins(splits):
    surges = (14, 1, 15), (NOON - 20, 13, 4), (NOON - 12, 1, 4)
    counts = make_counts(*surges, (NOON - 60, 30, 0), (NOON + 2, 5, 0.2), (NOON + 20, 1, 0))
    expected = detect_alerts(counts)
    assert {alert.kind for alert in expected} == {"surge", "drop", "gap"}
    assert detect_alerts(counts, splits=splits) == expected
    end = START_TIMESTAMP + splits[0] * BIN_SECONDS
    assert detect_alerts(counts[: splits[0]]) == [a for a in expected if a.time.timestamp() <= end]


def test_normal_band_matches_alert_thresholds():
    low, high = compute_normal_band([100, 10_000, None], 6, 8, 1.5)
    assert compute_residuals(np.array([low[0], high[0]]), 100) == pytest.approx([-6, 8])
    assert [low[1], high[1]] == pytest.approx([10_000 / 1.5, 15_000], abs=1)
    assert low[2] is high[2] is None
    assert compute_normal_band([10], 6, 100, 1.5)[1] == [200]
