from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from analytics.core.times import DAY, HOUR, to_local_timestamps
from analytics.query.rules import Rule
from analytics.query.terms import Activity
from analytics.volume.analyzer import VolumeAnalyzer
from tests.support.stream_factories import START_TIMESTAMP, make_posts, run_engine


def compute_volume_stats(get_hourly_count, days, zone="UTC", step=1800):
    """Return the stream's statistics by timestamp. `get_hourly_count` takes (day, local hour)."""
    hours = np.arange(days * 24) * HOUR
    local = to_local_timestamps(pl.Series(START_TIMESTAMP + hours), zone) // HOUR % 24
    counts = [get_hourly_count(n // 24, hour) for n, hour in enumerate(local)]
    timestamps = np.concatenate(
        [
            start + np.linspace(0, HOUR, n, endpoint=False)
            for start, n in zip(hours, counts, strict=True)
        ]
    )
    posts = make_posts(timestamps.astype(int), [""] * len(timestamps), None, "p")
    frame = run_engine(posts, [VolumeAnalyzer], zone=zone, step=step)
    return {
        time.timestamp() - START_TIMESTAMP: row
        for time, row in frame.select("time", "rhythm").rows()
    }


def get_ramp_count(day, hour):
    return 20 + 2 * hour


def test_first_day_has_no_baseline():
    noon = compute_volume_stats(get_ramp_count, 1)[12 * HOUR]
    assert (noon["observed"], noon["expected"], noon["days"]) == (42, None, 0)
    assert noon["today"] == [20 + 2 * hour for hour in range(12)] + [None] * 12


def test_regular_day_matches_baseline():
    now = compute_volume_stats(get_ramp_count, 3)[2 * DAY + 12.5 * HOUR]
    assert (now["observed"], now["expected"], now["coming"], now["days"]) == (43, 43, 45, 2)
    assert now["today"][12] == 22


def test_baseline_is_robust_to_bursts_and_gaps():
    def get_anomalous_count(day, hour):
        return {(1, 11): 900, (2, 15): 0, (3, 15): 0, (0, 15): 0}.get(
            (day, hour), get_ramp_count(day, hour)
        )

    assert (
        compute_volume_stats(get_anomalous_count, 5)[4 * DAY + HOUR]["week"]
        == [get_ramp_count(0, hour) for hour in range(24)] * 7
    )


def test_weekend_has_separate_baseline():
    stats = compute_volume_stats(lambda day, hour: 12 if day % 7 >= 5 else 30, 13, step=HOUR)
    assert stats[11 * DAY + 12 * HOUR]["expected"] == 30
    assert stats[12 * DAY + 12 * HOUR]["expected"] == 12


def test_baseline_follows_local_time_across_dst():
    stats = compute_volume_stats(get_ramp_count, 9, "America/New_York", HOUR)
    after_dst = datetime(2024, 3, 11, 16, tzinfo=UTC).timestamp() - START_TIMESTAMP
    assert stats[after_dst]["observed"] == stats[after_dst]["expected"] == get_ramp_count(0, 11)


def test_each_weekday_has_separate_baseline():
    stats = compute_volume_stats(lambda day, hour: 36 if day % 7 == 4 else 12, 19, step=HOUR)
    assert [stats[day * DAY + 12 * HOUR]["expected"] for day in (17, 18)] == [12, 36]


def test_repeated_dst_hour_is_not_counted_twice():
    zone, monday = "America/New_York", 238 * DAY  # the clocks go back on the Sunday after
    posts = make_posts(monday + np.arange(0, 13 * DAY, 300), [""] * 3744, None, "p")
    last = run_engine(posts, [VolumeAnalyzer], zone=zone, step=HOUR)["rhythm"][-1]
    assert last["week"] == [12] * 168


TEXTS = (
    "Flooding here",
    "#flood",
    "floodlights",
    "RT @mayor: tea",
    "@mayors tea kettle",
    "東京の地震だ",
)


@pytest.mark.parametrize(
    ("term", "count"),
    [("flood", 2), ("#Flood", 1), ("@mayor", 2), ("tea  kettle", 1), ("地震", 1), (".*", 0)],
)
def test_watch_terms_and_activities_are_counted(term, count):
    posts = make_posts([0] * 6, TEXTS, ["Mayor", *"abcde"], "p")
    tea = Activity("tea", ("tea", "kettle"))
    stats = run_engine(posts, [VolumeAnalyzer], rules=(Rule.from_term(term),), activities=(tea,))[
        "rhythms"
    ][0]
    assert [(volume["name"], volume["observed"]) for volume in stats] == [(term, count), ("tea", 1)]
