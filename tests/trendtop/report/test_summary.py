from collections import Counter

import numpy as np
import polars as pl
import pytest

from analytics.api.alerts import alerts_to_frame, create_alert
from analytics.api.analyzer import AnalysisSettings
from analytics.core.frames import nest_rows
from analytics.core.times import DAY, HOUR
from analytics.query.rules import Rule
from analytics.trends.classes import TREND_CLASSES
from replay.engine.config import ReplayConfig
from replay.engine.timeline import extract_timeline_entries
from tests.support.stream_factories import (
    FOOTBALL_WORDS,
    START_TIMESTAMP,
    make_background_posts,
    make_event_posts,
    make_responses,
    merge_posts,
    run_engine,
    unnest_snapshots,
)
from trendtop.report import aggregators
from trendtop.report.summary import summarize_period

BRIDGE_OFFSET, MATCH_OFFSET = DAY + 6 * HOUR, DAY + 13 * HOUR
EVENT_POSTS = merge_posts(
    make_event_posts(BRIDGE_OFFSET, count=90),
    make_event_posts(MATCH_OFFSET, FOOTBALL_WORDS, count=30),
)
POSTS = merge_posts(make_background_posts(48), EVENT_POSTS, make_responses(EVENT_POSTS, 120))


@pytest.fixture(scope="module")
def snapshots():
    return run_engine(POSTS).with_columns(timestamp=pl.col("time").dt.epoch("s"))


@pytest.fixture
def summarize_posts(tmp_path):
    def run(start_offset, end_offset, posts=POSTS, **settings):
        path = tmp_path / f"{len(posts)}.csv"
        posts.select("id", "time", "author", "text", "reply_to", "repost_of").write_csv(path)
        config = ReplayConfig(
            (path,),
            settings=AnalysisSettings(step=300, **settings),
            start_timestamp=START_TIMESTAMP + start_offset,
            end_timestamp=START_TIMESTAMP + end_offset,
        )
        return summarize_period(config.open_store(), config, lambda fraction: None)

    return run


def test_summary_distinguishes_finished_and_ongoing_events(summarize_posts, snapshots):
    summary = summarize_posts(DAY, MATCH_OFFSET + HOUR)
    bridge, match = summary.event_sections
    assert "bridge" in bridge.event.words and bridge.ongoing is None
    assert "derby" in match.event.words and match.ongoing in summary.final.events
    counts = unnest_snapshots(snapshots).filter(id=bridge.event.id)["count"]
    assert bridge.peak.count == counts.max()
    assert all("bridge" in post.text for post in bridge.posts) and len(bridge.posts) == 3
    outcomes = unnest_snapshots(snapshots, "outcomes").filter(id=bridge.event.id)["count"]
    assert [sample.outcome for sample in bridge.samples] == outcomes.to_list()
    assert {sample.outcome for sample in match.samples} == {None}


def test_summary_ignores_posts_after_period(summarize_posts):
    end = BRIDGE_OFFSET + HOUR + 77
    truncated = POSTS.filter(pl.col("time").dt.epoch("s") < START_TIMESTAMP + end)
    assert summarize_posts(DAY, end) == summarize_posts(DAY, end, truncated)


def test_accuracy_covers_only_forecasts_made_and_resolved_in_period(summarize_posts, snapshots):
    start, end = BRIDGE_OFFSET + HOUR, MATCH_OFFSET + 2 * HOUR
    outcomes = unnest_snapshots(snapshots, "outcomes")
    resolved = outcomes.filter(pl.col("timestamp").is_between(start + HOUR + 1, end))
    predicted = np.array([TREND_CLASSES.index(row["class"]) for row in resolved["forecast"]])
    actual = np.array([TREND_CLASSES.index(trend) for trend in resolved["trend"]])
    summary = summarize_posts(start, end)
    assert 0 < summary.accuracy.scored == len(resolved) < len(outcomes)
    assert summary.accuracy.exact == pytest.approx(np.mean(predicted == actual), abs=1e-4)
    best_credit = max(np.mean(1 - abs(constant - actual) / 4) for constant in range(5))
    assert summary.accuracy.constant_credit == pytest.approx(best_credit, abs=1e-4)
    pairs = resolved.select("forecast", "count").rows()
    assert summary.covered_count == sum(row["low"] <= count <= row["high"] for row, count in pairs)


def test_histogram_counts_each_post_in_its_bin(summarize_posts):
    start, end = 20 * HOUR + 7, 2 * DAY - HOUR - 11
    summary = summarize_posts(start, end, zone="Asia/Kathmandu", rules=(Rule.from_term("derby"),))
    stream, watched = summary.histograms
    assert (stream.edges[0], stream.edges[-1]) == (START_TIMESTAMP + start, START_TIMESTAMP + end)
    timestamps = POSTS["time"].dt.epoch("s").to_numpy()
    assert stream.counts == np.diff(timestamps.searchsorted(stream.edges)).tolist()
    assert sum(watched.counts) == POSTS["text"].str.contains("derby").sum()
    assert stream.expected[0] is None
    posts_per_bin = 60 * stream.bin_seconds / HOUR
    assert np.mean(stream.expected[-40:-1]) == pytest.approx(posts_per_bin, rel=0.2)


def test_no_posts_at_end_of_period_leaves_gap_alert_open(summarize_posts):
    posts = merge_posts(
        make_background_posts(4 * 24, rate=120), make_background_posts(1, start=5 * DAY)
    )
    summary = summarize_posts(3 * DAY, 4 * DAY + 8 * HOUR, posts)
    assert summary.final.posts_per_hour == 0
    assert any(item.alert.kind == "gap" and not item.cleared_at for item in summary.incidents)


@pytest.mark.parametrize("batch_size", [7, 100, 1000])
def test_top_events_and_cascades_do_not_depend_on_batch_size(snapshots, monkeypatch, batch_size):
    monkeypatch.setattr(aggregators, "MAX_EVENTS", 1)
    monkeypatch.setattr(aggregators, "MAX_CASCADES", 2)
    events, cascades = aggregators.EventAggregator(HOUR), aggregators.CascadeAggregator()
    for batch in snapshots.iter_slices(batch_size):
        events.add(batch)
        cascades.add(batch)
    totals = unnest_snapshots(snapshots).group_by("id").agg(pl.col("score").ceil().sum())
    (history,) = events.get_top_histories()
    assert (history["id"][0], history["weight"].sum()) == totals.sort("score").row(-1)
    assert events.event_count == len(totals) > 1
    assert len(events._rows) == len(history) < 8
    by_root = unnest_snapshots(snapshots, "cascades").group_by("root")
    expected = by_root.agg(pl.max("rate"), pl.last("size")).sort(-pl.col("rate"), "root").head(2)
    assert cascades.rows.select("root", "peak_rate", "size").rows() == expected.rows()


@pytest.mark.parametrize("batch_size", [7, 1000])
def test_full_timeline_retains_entry_of_largest_event(snapshots, monkeypatch, batch_size):
    monkeypatch.setattr(aggregators, "MAX_TIMELINE_ENTRIES", 1)
    timeline = aggregators.TimelineAggregator()
    for batch in snapshots.iter_slices(batch_size):
        timeline.add(batch)
    entries, (retained,) = extract_timeline_entries(snapshots), timeline.get_entries()
    assert retained in entries and "bridge" in retained.headline
    assert timeline.entry_count == len(entries) > 1


def test_alert_aggregator_counts_all_alerts_but_evicts_old_cleared_ones():
    alerts, gap = aggregators.AlertAggregator(), create_alert(0, "gap", "all posts", 0, 9, HOUR, "")
    for timestamp in range(1, 50):
        surge = create_alert(timestamp, "surge", "tea", 9, 1, HOUR, "")
        rows = alerts_to_frame([gap, surge, surge.to_cleared(timestamp, 1, 1, HOUR)])
        rows = rows.with_columns(timestamp=pl.lit(timestamp, pl.Int64))
        snapshot = pl.DataFrame({"timestamp": [timestamp], "time": [surge.time]})
        alerts.add(nest_rows(snapshot, rows, "alerts"))
    assert alerts.kind_counts == Counter(gap=1, surge=49)
    assert len(alerts.incidents) == aggregators.MAX_CLEARED_ALERTS + 1
    assert alerts.incidents[gap.id].cleared_at is None
