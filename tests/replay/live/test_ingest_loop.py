import gzip
import os
import random
import time
from itertools import pairwise

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from analytics.api.analyzer import AnalysisSettings
from analytics.core.times import DAY, HOUR, MINUTE
from analytics.text.pseudonymizer import Pseudonymizer
from replay.core.errors import InputError
from replay.engine.alert_log import AlertLog, extract_alert_entries
from replay.engine.config import ReplayConfig
from replay.live import partition_log, reorder_buffer
from replay.lookups.search import search_posts
from replay.playback.update_stream import UpdateStream
from tests.support.jetstream_server import (
    append_bytes,
    encode_lines,
    make_commit,
    make_commit_stream,
)
from tests.support.stream_factories import (
    START_TIMESTAMP,
    make_background_posts,
    merge_posts,
    unnest_snapshots,
)

COMMITS = make_commit_stream()


def replay_file(path, step=300, **options):
    with UpdateStream() as updates:
        stream = updates.iter_updates(
            ReplayConfig(
                (path,), settings=AnalysisSettings(step=step), only_after_deletion=True, **options
            ),
            float,
        )
        return pl.concat(update.snapshots for update in stream if update.snapshots.height)


def assert_matches_replay(run, expected):
    actual = run.snapshots
    assert_frame_equal(actual, expected.head(actual.height))
    assert actual.height >= expected.height - 2


def make_regular_commits(start_offset, end_offset, interval=10, name="a"):
    timestamps = range(START_TIMESTAMP + start_offset, START_TIMESTAMP + end_offset, interval)
    return [make_commit(t, f"u{t}", f"{name}{t}", "quiet day") for t in timestamps]


def get_alert_states(run):
    log = AlertLog()
    return [
        (entry.alert.kind, entry.alert.state)
        for frame in run.frames
        for entry in log.add_entries(extract_alert_entries(frame))
    ]


@pytest.mark.parametrize(
    ("history_fraction", "early_release_posts"),
    [(0, reorder_buffer.EARLY_RELEASE_POSTS), (0.4, reorder_buffer.EARLY_RELEASE_POSTS), (0.1, 3)],
)
def test_live_run_matches_replay_for_any_write_boundaries(
    start_live_run, tmp_path, monkeypatch, history_fraction, early_release_posts
):
    monkeypatch.setattr(reorder_buffer, "EARLY_RELEASE_POSTS", early_release_posts)
    data, path = encode_lines(COMMITS), tmp_path / "posts.jsonl"
    first = int(history_fraction * len(data))
    offsets = [first, *sorted(random.Random(0).sample(range(first, len(data)), 5)), len(data)]
    path.write_bytes(data[:first])
    run = start_live_run(path)
    for start, end in pairwise(offsets):
        append_bytes(path, data[start:end])
        status = run.poll()
    expected = replay_file(path)
    assert expected["events"].list.len().sum() and expected["cascades"].list.len().sum()
    assert_matches_replay(run, expected)
    assert (status.late_count, status.future_count) == (0, 0)
    assert run.update.store.summary.skipped == {"delete notice": 1}


def test_growing_csv_with_multiline_cells_matches_replay(start_live_run, tmp_path):
    rows = (f'{n};{START_TIMESTAMP + 20 * n};"caf\xe9 ""{n}""\nopen"\r\n' for n in range(1, 100))
    data, path = ("Export\r\nid;time;text\r\n" + "".join(rows)).encode(), tmp_path / "posts.csv"
    offsets = [data.index(f'""{n}""\n'.encode()) + len(f'""{n}""\n') for n in (20, 50)]
    path.write_bytes(data[: offsets[0]])
    run = start_live_run(path)
    for chunk in (data[offsets[0] : offsets[1]], data[offsets[1] :]):
        append_bytes(path, chunk)
        run.poll()
    assert_matches_replay(run, replay_file(path))
    run.poll(delay_seconds=10 * MINUTE)
    store = run.update.store
    assert store.scan_posts().collect()["text"].to_list() == [
        f'café "{n}"\nopen' for n in range(1, 100)
    ]
    assert not store.summary.skipped


def test_csv_header_is_reused_after_rotation(start_live_run, tmp_path):
    (path := tmp_path / "posts.csv").write_text(f"time,text\n{START_TIMESTAMP},first\n")
    run = start_live_run(path)
    path.write_text("".join(f"{START_TIMESTAMP + n},later\n" for n in range(1, 9)))
    assert run.poll().buffered_count == 9


def test_copytruncate_rotation_loses_no_lines(start_live_run, tmp_path):
    parts = [encode_lines(make_regular_commits(n * HOUR, (n + 1) * HOUR)) for n in range(3)]
    (path := tmp_path / "posts.jsonl").write_bytes(parts[0] + parts[1][:20])
    run = start_live_run(path)
    (tmp_path / "posts.jsonl.0").write_bytes(
        encode_lines(make_regular_commits(-9000, 0, name="other"))
    )
    os.utime(tmp_path / "posts.jsonl.0", (0, 0))
    (tmp_path / "posts.jsonl.1").write_bytes(parts[0] + parts[1])
    path.write_bytes(parts[2])
    assert run.poll().late_count == 0
    (complete_path := tmp_path / "whole").write_bytes(b"".join(parts))
    assert_matches_replay(run, replay_file(complete_path))


def test_date_order_is_inferred_from_live_rows(start_live_run, tmp_path):
    (path := tmp_path / "posts.csv").write_text("time,text\n")
    run = start_live_run(path)
    for day in ("31/03", "01/04"):
        append_bytes(path, "".join(f"{day}/2024 {n + 10}:00,{day}\n" for n in range(12)).encode())
        run.poll()
    assert run.update.store.summary.last.month == 4


@pytest.mark.parametrize("days", ["31/03 01/04", "03/31 04/01", "12/03 31/03 01/04"])
def test_date_order_of_the_history_applies_to_live_rows(start_live_run, tmp_path, days):
    rows = ["".join(f"{day}/2024 {n + 10}:00,{day}\n" for n in range(12)) for day in days.split()]
    (path := tmp_path / "posts.csv").write_text("time,text\n" + "".join(rows[:-1]))
    run = start_live_run(path)
    append_bytes(path, rows[-1].encode())
    run.poll()
    assert f"{run.update.store.summary.last:%d %b}" == "01 Apr"


def test_delayed_source_gets_snapshots_for_steps_assumed_idle(start_live_run, tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(make_regular_commits(0, HOUR)))
    run = start_live_run(path)
    live_timestamp = run.poll(delay_seconds=6 * MINUTE).live_timestamp
    append_bytes(
        path,
        encode_lines(make_regular_commits(HOUR, HOUR + 30 * MINUTE)),
    )
    assert run.poll().live_timestamp > live_timestamp
    times = run.snapshots["time"]
    assert times.equals(replay_file(path)["time"].head(len(times)))


def test_explicit_file_with_unknown_format_raises(start_live_run, tmp_path):
    (path := tmp_path / "prices.csv").write_text("fruit,price\npear,2\n")
    run = start_live_run(path)
    assert "no time column" in run.update.status.error_message
    append_bytes(path, b"plum,3\n" * 40)
    with pytest.raises(InputError, match="no time column"):
        run.poll()


def test_new_files_of_any_type_are_read_from_a_directory(start_live_run, tmp_path, monkeypatch):
    monkeypatch.setattr("replay.live.file_tail.STABLE_FILE_SECONDS", 0)
    run = start_live_run(tmp_path)
    (tmp_path / "notes.txt").write_text("Dear diary.\n")
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(encode_lines(make_regular_commits(0, 50))))
    pl.DataFrame({"time": [START_TIMESTAMP + 60], "text": "x"}).write_parquet(
        tmp_path / "b.parquet"
    )
    (tmp_path / "c.json").write_text(f'[\n {{"time": {START_TIMESTAMP + 70},\n "text": "y"}}\n]\n')
    assert run.poll(delay_seconds=1).buffered_count == 7


def test_late_posts_and_duplicates_are_counted_separately(start_live_run, tmp_path):
    posts = make_regular_commits(0, HOUR)
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(posts[:200]))
    run = start_live_run(path)
    append_bytes(
        path,
        encode_lines(
            [*posts[190:], posts[3], make_commit(START_TIMESTAMP + 5, "slow", "x", "late")]
        ),
    )
    assert run.poll().late_count == 1
    assert run.update.store.summary.duplicates == 11


def test_slightly_out_of_order_posts_are_not_late(start_live_run, tmp_path):
    rng, path = random.Random(1), tmp_path / "posts.jsonl"
    posts = make_regular_commits(0, 300, interval=1)
    posts.sort(key=lambda post: post["time_us"] + rng.uniform(0, 8e6))
    path.touch()
    run = start_live_run(path, step=60)
    for start in range(0, len(posts), 7):
        append_bytes(path, encode_lines(posts[start : start + 7]))
        status = run.poll()
    assert status.late_count == 0
    assert_matches_replay(run, replay_file(path, step=60))


@pytest.mark.parametrize("in_history", [False, True])
@pytest.mark.parametrize("outlier", ["next day", "now", "next year"])
def test_future_dated_post_does_not_advance_the_watermark(
    start_live_run, tmp_path, outlier, in_history
):
    timestamp = {"next day": START_TIMESTAMP + DAY, "now": time.time() - 2 * HOUR}.get(
        outlier, time.time() + 3e7
    )
    posts, path = (
        make_regular_commits(0, 900),
        tmp_path / "posts.jsonl",
    )
    first_lines = encode_lines([*posts[:40], make_commit(timestamp, "outlier", "x", "tomorrow")])
    path.write_bytes(first_lines * in_history)
    run = start_live_run(path)
    append_bytes(path, first_lines * (not in_history))
    run.poll()
    append_bytes(path, encode_lines(posts[40:]))
    status = run.poll()
    assert (status.late_count, status.future_count) == (0, 1)
    assert run.snapshots["posts"].to_list() == [30, 60]


def test_idle_source_raises_a_gap_alert_and_clears_it_on_resume(start_live_run, tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(make_regular_commits(0, 2 * HOUR)))
    run = start_live_run(path)
    status = run.poll(delay_seconds=20 * MINUTE)
    assert status.idle_seconds >= 20 * MINUTE
    assert status.live_timestamp >= START_TIMESTAMP + 2 * HOUR + 15 * MINUTE
    assert get_alert_states(run) == [("gap", "raised")]
    append_bytes(
        path,
        encode_lines(make_regular_commits(2 * HOUR + 21 * MINUTE, 3 * HOUR)),
    )
    assert run.poll().idle_seconds == 0
    assert get_alert_states(run) == [("gap", "raised"), ("gap", "cleared")]
    assert_matches_replay(run, replay_file(path))


def test_backlog_of_a_delayed_source_is_committed(start_live_run, tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(make_regular_commits(0, 2 * HOUR)))
    run = start_live_run(path)
    run.poll(delay_seconds=20 * MINUTE)
    speculative_count = run.snapshots.height
    append_bytes(path, encode_lines(make_regular_commits(2 * HOUR, 3 * HOUR)))
    assert run.poll().late_count == 0
    assert get_alert_states(run) == [("gap", "raised"), ("gap", "cleared")]
    actual = run.snapshots[speculative_count:].drop("alerts")
    assert_frame_equal(actual, replay_file(path).drop("alerts").join(actual, on="time", how="semi"))
    assert run.snapshots["time"].is_sorted() and run.snapshots["time"].is_unique().all()


def test_language_and_start_options_match_replay(start_live_run, tmp_path):
    rows = [f"{START_TIMESTAMP + 30 * n},{'en' if n % 3 else 'fr'},post {n}\n" for n in range(120)]
    (path := tmp_path / "posts.csv").write_text("time,lang,text\n" + "".join(rows[:70]))
    options = {"languages": ("FR",), "start_timestamp": START_TIMESTAMP + 900}
    run = start_live_run(path, **options)
    append_bytes(path, "".join(rows[70:]).encode())
    run.poll()
    assert_matches_replay(run, replay_file(path, **options))


def test_deleted_post_is_removed_from_later_snapshots_and_search(start_live_run, tmp_path):
    deletion_index = next(
        n for n, commit in enumerate(COMMITS) if commit["commit"]["operation"] == "delete"
    )
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(COMMITS[:deletion_index]))
    run = start_live_run(path)
    assert len(search_posts(run.update.store, "lighthouse", (), START_TIMESTAMP + DAY)) == 1
    append_bytes(path, encode_lines(COMMITS[deletion_index:]))
    run.poll()
    assert not search_posts(run.update.store, "lighthouse", (), START_TIMESTAMP + DAY)
    is_after = pl.col("time").dt.epoch("s") > START_TIMESTAMP + 5400
    assert "lighthouse secrets" in run.snapshots.filter(~is_after).write_json()
    assert "lighthouse secrets" not in run.snapshots.filter(is_after).write_json()
    assert "[deleted]" in unnest_snapshots(run.snapshots.filter(is_after), "cascades")["text"]


def test_pseudonymizer_and_deletions_apply_to_live_posts(start_live_run, tmp_path):
    (path := tmp_path / "posts.jsonl").touch()
    run = start_live_run(path, pseudonymizer=Pseudonymizer())
    append_bytes(path, encode_lines(COMMITS))
    run.poll()
    assert "did:plc" not in run.snapshots.write_json()
    assert "[deleted]" in unnest_snapshots(run.snapshots, "cascades")["text"]


def test_partition_log_is_bounded_in_files_and_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(partition_log, "PARTITION_POSTS", 100)
    monkeypatch.setattr(partition_log, "RETIRED_FILE_TTL_SECONDS", 0)
    posts, log = (
        merge_posts(make_background_posts(10)),
        partition_log.PartitionLog(tmp_path, (), max_bytes=30_000),
    )
    for batch in posts.iter_slices(3):
        log.append(batch)
        assert (
            len(list(tmp_path.iterdir()))
            == len(log.partitions)
            <= partition_log.MAX_UNCOMPACTED_FILES + 3
        )
    ids = pl.concat(pl.read_parquet(tmp_path / part.file_name) for part in log.partitions)["id"]
    assert 100 < len(ids) < 400
    assert ids.equals(posts["id"].tail(len(ids)))


@pytest.mark.parametrize(
    ("is_real_time", "lead_seconds", "count", "in_history"),
    [
        (True, DAY, 100, False),
        (True, HOUR, 500, False),
        (True, 30, 200, False),
        (True, HOUR, 700, True),
        (False, 30 * DAY, 3, False),
        (False, DAY, 200, False),
        (False, DAY, 200, True),
    ],
)
def test_future_dated_burst_makes_no_later_post_late(
    start_live_run, tmp_path, is_real_time, lead_seconds, count, in_history
):
    end, path = time.time() if is_real_time else START_TIMESTAMP, tmp_path / "posts.jsonl"

    def append_posts(timestamps):
        commits = (make_commit(t, f"u{n}", f"k{t}", "fog") for n, t in enumerate(timestamps))
        append_bytes(path, encode_lines(commits))

    append_posts(end - n for n in range(300, 0, -1))
    run = None if in_history else start_live_run(path, step=10)
    append_posts([end + lead_seconds] * count)
    run = run or start_live_run(path, step=10)
    run.poll(delay_seconds=4)
    append_posts([end + 4] * 10)
    status = run.poll()
    assert status.late_count == 0 and status.live_timestamp <= end + 10
    assert status.future_count == (count if lead_seconds > MINUTE else 0)
    assert not get_alert_states(run)
