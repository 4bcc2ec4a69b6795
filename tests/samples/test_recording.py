import subprocess
import sys
from datetime import timedelta

import polars as pl
import pytest

from replay.engine.alert_log import extract_alert_entries
from replay.engine.config import ReplayConfig
from replay.engine.driver import replay_store
from replay.engine.timeline import extract_timeline_entries
from samples import DEMO_SPEED, DEMO_START, FOLLOWS, GROUND_TRUTH, RECORDING
from samples.ground_truth import GroundTruth


@pytest.fixture(scope="module")
def posts():
    table = pl.read_csv(RECORDING, infer_schema=False)
    return table.with_columns(pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_zone="UTC"))


@pytest.fixture(scope="module")
def ground_truth():
    return GroundTruth.read(GROUND_TRUTH)


def test_recording_covers_seven_days_in_under_8_mb(posts):
    assert RECORDING.stat().st_size < 8_000_000
    assert posts["time"].dt.date().n_unique() == 7


def test_recording_contains_ground_truth_events(posts, ground_truth):
    assert len(ground_truth.events) >= 28
    for event in ground_truth.events:
        for aspect in event.aspects:
            aspect_posts = posts.filter(pl.col("id").is_in(aspect.post_ids))
            assert len(aspect_posts) == len(aspect.post_ids)
            assert aspect_posts["time"].min() == aspect.onset
            assert (
                aspect_posts["text"]
                .str.contains_any(event.keywords, ascii_case_insensitive=True)
                .all()
            )


def test_recording_contains_ground_truth_spam_flood(posts, ground_truth):
    flood = ground_truth.flood
    times = posts.filter(pl.col("author").is_in(flood.accounts))["time"]
    assert (len(times), times.min(), times.max()) == (flood.size, flood.onset, flood.end)


def test_follow_graph_contains_all_repost_edges(posts):
    reposts = posts.join(posts, left_on="repost_of", right_on="id")
    edges = set(reposts.select("author", "author_right").rows())
    assert edges
    assert edges <= set(pl.read_csv(FOLLOWS).select("follower", "followee").rows())


def test_demo_starts_with_history_and_two_active_events(posts, ground_truth):
    assert DEMO_START - posts["time"].min() > timedelta(days=3)
    past_hour = posts.filter(pl.col("time").is_between(DEMO_START - timedelta(hours=1), DEMO_START))
    recent = set(past_hour["id"])
    assert sum(len(recent.intersection(event.post_ids)) >= 30 for event in ground_truth.events) >= 2


def test_large_event_starts_seconds_into_demo_and_storm_a_day_later(ground_truth):
    event = next(
        event
        for event in ground_truth.events
        if event.kind == "breaking" and event.onset > DEMO_START
    )
    first, second = ((a.onset - DEMO_START).total_seconds() / DEMO_SPEED for a in event.aspects[:2])
    assert 0 < first <= 1 and second <= 4
    assert event.size > 2000
    assert timedelta(hours=18) < ground_truth.storm.onset - DEMO_START < timedelta(hours=36)


def test_demo_event_breaks_alerts_and_develops_within_five_seconds(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    start = int(DEMO_START.timestamp())
    config = ReplayConfig((RECORDING,), start_timestamp=start, end_timestamp=start + 5 * DEMO_SPEED)
    snapshots = pl.concat(replay_store(config.open_store(), config))
    entries = [e for e in extract_timeline_entries(snapshots) if "Tollgate" in e.headline]
    assert len({entry.headline for entry in entries}) >= 2
    assert any("Tollgate" in entry.alert.subject for entry in extract_alert_entries(snapshots))


def test_importing_samples_loads_neither_numpy_nor_polars():
    code = "import sys, samples; print({'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
