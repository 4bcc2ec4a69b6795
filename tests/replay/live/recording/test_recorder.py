import os
import shutil
import socket
import stat
import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from analytics.core.times import DAY, HOUR
from replay.core.errors import InputError
from replay.live.file_tail import FilePosition
from replay.live.recording import jetstream, recorder, websocket
from replay.live.recording.recorder import DirectoryLockedError, Recorder
from replay.store.loader import open_store
from tests.support.jetstream_server import (
    POST,
    REPOST,
    JetstreamServer,
    encode_lines,
    encode_message,
    make_commit,
    read_recorded_messages,
)
from tests.support.stream_factories import START_TIMESTAMP
from tests.support.waiting import wait_until

COMMITS = [make_commit(START_TIMESTAMP + n, f"u{n}", f"k{n}", f"post {n}") for n in range(60)]
MESSAGES = encode_lines(COMMITS).splitlines(keepends=True)


@pytest.fixture(params=[1, 2])
def server(request, monkeypatch):
    monkeypatch.setattr(websocket, "MIN_BACKOFF_SECONDS", 0.01)
    monkeypatch.setattr(websocket, "FLUSH_INTERVAL_SECONDS", 0.02)
    with closing(JetstreamServer(request.param)) as server:
        server.commits += COMMITS
        yield server


@contextmanager
def run_subscriber(url, directory):
    stop, errors = threading.Event(), []
    with Recorder(directory) as writer:
        run = websocket.WebSocketSubscriber(url, writer, errors.append).record_until
        (thread := threading.Thread(target=run, args=(stop,))).start()
        try:
            yield errors
        finally:
            stop.set()
            thread.join()


def record_all_messages(server, directory, url=None):
    with run_subscriber(url or server.url, directory) as errors:
        wait_until(lambda: server.encode_messages()[-1] in read_recorded_messages(directory))
    return errors


def test_reconnection_leaves_no_gap_or_duplicate(server, tmp_path):
    server.disconnect_after = 25
    errors = record_all_messages(server, tmp_path)
    assert read_recorded_messages(tmp_path) == server.encode_messages()
    assert "127.0.0.1: the connection was lost; reconnecting" in errors
    filter_key = "collections" if server.version == 2 else "wantedCollections"
    assert server.queries[0] == {filter_key: [POST, REPOST]}
    expected_cursor = (
        25 if server.version == 2 else COMMITS[24]["time_us"] - jetstream.REWIND_MICROSECONDS
    )
    assert server.queries[1]["cursor"] == [str(expected_cursor)]


def test_stalled_connection_is_reopened(server, tmp_path, monkeypatch):
    monkeypatch.setattr(websocket, "STALL_TIMEOUT_SECONDS", 0.2)
    server.stall_after = 40
    assert any("no message for" in message for message in record_all_messages(server, tmp_path))
    assert read_recorded_messages(tmp_path) == server.encode_messages()


def test_truncated_file_is_readable_and_recording_resumes(server, tmp_path):
    with Recorder(tmp_path) as writer:
        for start in (0, 20):
            writer.write_messages(
                [message + b"\n" for message in server.encode_messages()[start : start + 20]]
            )
        (path,) = writer.list_files()
    os.truncate(path, path.stat().st_size - 9)
    assert open_store([tmp_path]).summary.posts == 20
    record_all_messages(server, tmp_path)
    assert read_recorded_messages(tmp_path) == server.encode_messages()
    summary = open_store([tmp_path]).summary
    assert (summary.posts, summary.duplicates) == (60, 0)


@pytest.mark.parametrize("server", [2], indirect=True)
def test_expired_cursor_falls_back_to_time_and_reports_a_gap(server, tmp_path):
    record_all_messages(server, tmp_path)
    server.commits += [
        make_commit(START_TIMESTAMP + HOUR + n, "later", f"k{n}", "hello") for n in range(9)
    ]
    server.oldest_seq = 65
    assert any("gap" in message for message in record_all_messages(server, tmp_path))
    assert (
        read_recorded_messages(tmp_path)
        == server.encode_messages()[:60] + server.encode_messages()[64:]
    )
    assert int(server.queries[-1]["cursor"][0]) > 1e15  # a time cursor; none would skip the backlog


@pytest.mark.parametrize("server", [2], indirect=True)
def test_different_host_is_resumed_by_time_not_sequence_number(server, tmp_path):
    with Recorder(tmp_path) as writer:
        writer.write_messages([encode_message(COMMITS[30], 2, seq=9000).encode() + b"\n"])
        writer.save_resume_state(recorder.ResumeState("another"))
    record_all_messages(server, tmp_path)
    assert open_store([tmp_path]).summary.posts == 32


def test_wrong_url_raises_without_revealing_its_query(server, tmp_path):
    with Recorder(tmp_path) as writer, pytest.raises(InputError, match="HTTP 404") as error:
        websocket.WebSocketSubscriber(f"{server.url}x?key=secret", writer, print).record_until(
            threading.Event()
        )
    assert "secret" not in str(error.value)


def test_backoff_grows_to_its_maximum(tmp_path, monkeypatch):
    class FakeStopEvent:
        def is_set(self):
            return len(delays) == 9

        def wait(self, seconds):
            delays.append(seconds)

    delays = []
    monkeypatch.setattr(websocket.WebSocketSubscriber, "_record_connection", lambda *_: "down")
    with Recorder(tmp_path) as writer:
        websocket.WebSocketSubscriber("ws://127.0.0.1", writer, str).record_until(FakeStopEvent())
    assert delays[0] <= 1 < delays[2] and 15 <= delays[-1] <= websocket.MAX_BACKOFF_SECONDS


def test_hourly_files_are_private_and_only_expired_ones_are_deleted(tmp_path, monkeypatch):
    directory, now = tmp_path / "recording", time.time()
    with Recorder(directory, retention_seconds=DAY) as writer:
        (directory / "2001-01-01.jsonl.zst").touch()
        for n, hours in enumerate((0, 0, 2, 3, 26)):
            monkeypatch.setattr(recorder.time, "time", lambda hours=hours: now + hours * HOUR)
            writer.write_messages([MESSAGES[n]])
        assert len(writer.list_files()) == 3
        assert {stat.S_IMODE(path.stat().st_mode) for path in writer.list_files()} == {0o600}
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    assert read_recorded_messages(directory) == [message.strip() for message in MESSAGES[2:5]]
    assert (directory / "2001-01-01.jsonl.zst").exists()


def test_second_recorder_cannot_lock_the_directory(tmp_path):
    with Recorder(tmp_path), pytest.raises(DirectoryLockedError), Recorder(tmp_path):
        pass


def test_resume_state_keeps_its_json_format(tmp_path):
    stored = b'{"host":"example","positions":{"7":{"offset":12,"proof":34}}}'
    (path := tmp_path / ".source.json").write_bytes(stored)
    with Recorder(tmp_path) as writer:
        state = writer.resume_state
        assert state == recorder.ResumeState("example", {7: FilePosition(offset=12, checksum=34)})
        writer.save_resume_state(recorder.ResumeState())
        writer.save_resume_state(state)
    assert path.read_bytes() == stored


@pytest.mark.parametrize("server", [2], indirect=True)
def test_control_frames_are_reported_and_not_recorded(server, tmp_path):
    info = {"$type": "network.bsky.jetstream.subscribeEvents#info", "name": "OutdatedCursor"}
    server.first_frames = [{"payload": info}, {"$type": "error", "error": "ConsumerTooSlow\x1b"}]
    errors = record_all_messages(server, tmp_path)
    assert errors[:2] == [
        f"127.0.0.1: {websocket.GAP_MESSAGE} (OutdatedCursor)",
        "127.0.0.1: the server sent ConsumerTooSlow_",
    ]
    assert read_recorded_messages(tmp_path) == server.encode_messages()


def test_reconnection_before_the_first_message_resumes_at_the_first_attempt(server, tmp_path):
    server.disconnect_after, start_us = 0, time.time() * 1e6 - jetstream.REWIND_MICROSECONDS
    with run_subscriber(server.url, tmp_path):
        wait_until(lambda: len(server.queries) >= 3)
    first, second, third = (query.get("cursor") for query in server.queries[:3])
    assert first is None and second == third
    assert start_us - 1 <= int(second[0]) <= time.time() * 1e6 - jetstream.REWIND_MICROSECONDS


@pytest.fixture
def set_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda url: monkeypatch.setenv("https_proxy", url)


def test_socks_proxy_is_used_and_its_failure_is_reported(tmp_path, set_proxy):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(30)
        address = f"127.0.0.1:{proxy.getsockname()[1]}"
        set_proxy(f"socks5h://{address}")
        with run_subscriber(f"ws://{address}/subscribe", tmp_path) as errors:
            with proxy.accept()[0] as connection:
                assert connection.recv(16)[0] == 5  # the SOCKS version
            proxy.close()
            wait_until(lambda: errors)
    assert "SOCKS proxy" in errors[0]


@pytest.mark.parametrize("url", ["ftp://ann:secret@127.0.0.1", "socks5://ann:secret@127.0.0.1:x"])
def test_invalid_proxy_raises_without_revealing_its_password(server, tmp_path, set_proxy, url):
    set_proxy(url)
    with Recorder(tmp_path) as writer, pytest.raises(InputError, match="proxy URL") as error:
        websocket.WebSocketSubscriber(server.url, writer, print).record_until(threading.Event())
    assert "secret" not in str(error.value)


def write_old_file(directory, age_days):
    file_time = datetime.fromtimestamp(time.time() - age_days * DAY, UTC)
    (path := directory / f"{file_time:{recorder.FILE_TIME_FORMAT}}.jsonl.zst").write_bytes(b"x")
    return path


@pytest.mark.parametrize(
    ("earlier_retention", "retention", "expected_ages"),
    [(30 * DAY, None, [2, 10]), (None, None, [2, 10, 40]), (HOUR, None, [2]), (None, DAY, [])],
)
def test_only_explicit_retention_deletes_what_an_earlier_run_retained(
    tmp_path, earlier_retention, retention, expected_ages
):
    with Recorder(tmp_path, earlier_retention):
        paths = {age: write_old_file(tmp_path, age) for age in (2, 10, 40)}
    for _ in range(2):
        with Recorder(tmp_path, retention, default_retention_seconds=4 * DAY):
            assert [age for age, path in paths.items() if path.exists()] == expected_ages


def test_default_retention_expires_its_own_files(tmp_path, monkeypatch):
    with Recorder(tmp_path, default_retention_seconds=DAY) as writer:
        writer.write_messages(MESSAGES[:1])
        later = time.time() + 2 * DAY
        monkeypatch.setattr(recorder.time, "time", lambda: later)
        writer.write_messages(MESSAGES[1:2])
    assert read_recorded_messages(tmp_path) == [MESSAGES[1].strip()]


def test_second_recorder_extends_the_retention_of_the_first(tmp_path):
    with Recorder(tmp_path, DAY) as writer:
        for seconds in 30 * DAY, HOUR:
            with pytest.raises(DirectoryLockedError), Recorder(tmp_path, seconds):
                pass
        path = write_old_file(tmp_path, 10)
        writer.write_messages(MESSAGES)
    assert path.exists()


def test_recording_stops_before_the_disk_is_full(tmp_path, monkeypatch):
    disk = SimpleNamespace(total=10**12, free=recorder.RESERVED_DISK_BYTES + 1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    with Recorder(tmp_path) as writer:
        writer.write_messages(MESSAGES[:1])
        disk.free -= 999
        with pytest.raises(OSError, match="nearly full"):
            writer.write_messages(MESSAGES[1:])
    assert read_recorded_messages(tmp_path) == [MESSAGES[0].strip()]
