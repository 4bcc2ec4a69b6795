import gzip
import os

import pytest
from polars.testing import assert_frame_equal

from analytics.core.times import HOUR
from analytics.text.pseudonymizer import Pseudonymizer
from replay.live import checkpoint, live_store, snapshot_archive
from tests.replay.live.test_ingest_loop import (
    COMMITS,
    assert_matches_replay,
    make_regular_commits,
    replay_file,
)
from tests.support.jetstream_server import append_bytes, encode_lines
from tests.support.stream_factories import START_TIMESTAMP

DATA = encode_lines(COMMITS)


@pytest.fixture
def imports(monkeypatch, cache_directory):
    """Has an item for each import of a history."""
    calls, import_posts = [], live_store.import_posts

    def record_import(*arguments, **options):
        calls.append(True)
        return import_posts(*arguments, **options)

    monkeypatch.setattr(live_store, "import_posts", record_import)
    monkeypatch.setattr(checkpoint, "MIN_SAVE_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "MAX_SAVE_TIME_FRACTION", 1)
    return calls


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(make_regular_commits(0, HOUR)))
    return path


def test_restarts_match_a_replay(start_live_run, path, imports, monkeypatch):
    monkeypatch.setattr(snapshot_archive, "MIN_FILE_SNAPSHOTS", 8)
    size = len(DATA) // 4 + 1  # splits lines
    path.write_bytes(DATA[:size])
    run = start_live_run(path)
    append_bytes(path, DATA[size : 2 * size])
    run.poll()
    for start in 2 * size, 3 * size:
        append_bytes(path, DATA[start : start + size])
        run = start_live_run(path)
    assert len(imports) == 1
    assert_matches_replay(run, replay_file(path))
    assert run.update.status.late_count == 0


def test_notice_after_a_checkpoint_hides_stored_text(start_live_run, path, imports):
    index = next(n for n, c in enumerate(COMMITS) if c["commit"]["operation"] == "delete")
    path.write_bytes(encode_lines(COMMITS[:index]))
    assert "lighthouse secrets" in start_live_run(path).snapshots.write_json()
    append_bytes(path, encode_lines(COMMITS[index : index + 1]))
    resumed = start_live_run(path, only_after_deletion=False)
    assert "lighthouse secrets" not in resumed.snapshots.write_json()
    assert len(imports) == 1
    masked = start_live_run(path, pseudonymizer=Pseudonymizer())
    assert "did:plc" not in masked.snapshots.write_json()


def test_csv_and_compressed_files_resume(start_live_run, tmp_path, imports):
    def format_rows(start, end):
        return "".join(f"{START_TIMESTAMP + t},a{t}\n" for t in range(start, end, 20)).encode()

    (directory := tmp_path / "posts").mkdir()
    (directory / "a.csv").write_bytes(b"time,text\n" + format_rows(0, HOUR))
    (directory / "b.csv.gz").write_bytes(gzip.compress(b"time,text\n" + format_rows(7, HOUR)))
    start_live_run(directory)
    append_bytes(directory / "a.csv", format_rows(HOUR, 2 * HOUR))
    append_bytes(directory / "b.csv.gz", gzip.compress(format_rows(HOUR + 7, 2 * HOUR)))
    assert_matches_replay(start_live_run(directory), replay_file(directory))
    assert len(imports) == 1


@pytest.mark.parametrize("change", ["rewritten", "replaced", "older posts", "corrupt", "step"])
def test_unusable_checkpoint_is_ignored(start_live_run, path, imports, cache_directory, change):
    start_live_run(path)
    step = 600 if change == "step" else 300
    if change == "rewritten":
        path.write_bytes(path.read_bytes().replace(b"u%d" % (START_TIMESTAMP + 1800), b"x" * 11))
    elif change == "replaced":
        path.write_bytes(encode_lines(make_regular_commits(0, 2 * HOUR, name="b")))
    elif change == "older posts":
        append_bytes(path, encode_lines(make_regular_commits(-HOUR, 0)))
    elif change == "corrupt":
        next(cache_directory.glob(f"*/{checkpoint.STATE_FILE}")).write_bytes(b"corrupt")
    assert_matches_replay(start_live_run(path, step), replay_file(path, step))
    assert len(imports) == 2


def test_late_posts_in_the_backlog_are_counted(start_live_run, path, imports):
    start_live_run(path)
    append_bytes(path, encode_lines(make_regular_commits(0, 30, name="b")))
    append_bytes(path, encode_lines(make_regular_commits(HOUR, 2 * HOUR)))
    assert [start_live_run(path).update.status.late_count for _ in range(2)] == [3, 3]


def test_posts_of_an_expired_file_are_not_restored(start_live_run, tmp_path, imports):
    (directory := tmp_path / "posts").mkdir()
    (expired := directory / "a.jsonl").write_bytes(encode_lines(make_regular_commits(0, HOUR)))
    os.utime(expired, (START_TIMESTAMP + HOUR,) * 2)
    start_live_run(directory)
    (directory / "b.jsonl").write_bytes(encode_lines(make_regular_commits(2 * HOUR, 3 * HOUR)))
    before = start_live_run(directory).snapshots
    expired.unlink()
    run = start_live_run(directory)
    assert len(imports) == 1
    assert run.update.store.count_posts(None, START_TIMESTAMP + HOUR - 300) == 0
    assert run.snapshots.height < before.height
    assert_frame_equal(run.snapshots, before.tail(run.snapshots.height))
