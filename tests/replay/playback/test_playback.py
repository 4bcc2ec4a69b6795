import os

import pytest

from analytics.core.times import DAY, HOUR, MINUTE
from replay.engine.config import ReplayConfig
from replay.playback.playback import Playback
from tests.support.tui_recording import START, make_tweet, write_jsonl
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("cache_directory")


def test_snapshot_log_spans_the_requested_range_and_idle_gaps_are_not_active_time(tmp_path):
    timestamps = [START + day * DAY + 30 for day in range(10)]
    path = write_jsonl(
        tmp_path / "posts.jsonl",
        [make_tweet(timestamp, "diarist", "hello") for timestamp in timestamps],
    )
    with Playback(
        ReplayConfig((path,), start_timestamp=START + 2 * DAY, end_timestamp=START + 5 * DAY)
    ) as playback:
        snapshot_log = playback.snapshot_log
        wait_until(lambda: snapshot_log.is_complete or playback.error_message)
        recording = playback.recording
        assert snapshot_log.first_timestamp == recording.start_timestamp == START + 2 * DAY + MINUTE
        assert snapshot_log.last_timestamp == recording.end_timestamp == START + 4 * DAY + MINUTE
        assert snapshot_log.get_snapshot(snapshot_log.last_timestamp).post_count == 5
        assert recording.active_seconds == 3 * HOUR
    assert playback.error_message is None


def test_killed_worker_sets_the_error_message(tmp_path):
    os.mkfifo(path := tmp_path / "silent.jsonl")
    with Playback(ReplayConfig((path,))) as playback:
        playback.worker.process.kill()
        wait_until(lambda: playback.error_message)
        assert "killed" in playback.error_message
        assert not playback.snapshot_log.is_complete


def test_live_store_of_a_killed_worker_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(state_directory := tmp_path / "state"))
    tweets = [make_tweet(START + n * MINUTE, "diarist", "hello") for n in range(9)]
    with Playback(
        ReplayConfig((write_jsonl(tmp_path / "posts.jsonl", tweets),), follow=True)
    ) as playback:
        wait_until(lambda: playback.status and playback.status.live_timestamp)
        playback.worker.process.kill()
        assert list(state_directory.rglob("*.parquet"))
    assert not list(state_directory.rglob("*.parquet"))
