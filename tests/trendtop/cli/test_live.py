"""The live commands, each run in a subprocess."""

import json
import os
import random
import re
import resource
import shutil
import signal
from contextlib import closing

import numpy as np
import pytest

from analytics.core.times import DAY, HOUR
from analytics.volume.anomaly_detection import detect_alerts_in_counts
from replay.store.loader import open_store
from tests.support.jetstream_server import (
    JetstreamServer,
    append_bytes,
    encode_lines,
    make_commit,
    make_commit_stream,
    read_recorded_messages,
    start_command,
)
from tests.support.stream_factories import START_TIMESTAMP
from trendtop.cli.commands.bluesky import BlueskyOptions

COMMITS = make_commit_stream()


def make_burst(start, name):
    return [make_commit(start + n, f"{name}{n}", "k", "flood warning") for n in range(30)]


@pytest.mark.parametrize("version", [1, 2])
def test_killed_recorder_resumes_and_follower_matches_replay(trendtop, tmp_path, version):
    options = tmp_path, "--every", "5m"
    with (
        closing(JetstreamServer(version)) as server,
        start_command("analyze", *options, "-f") as live,
    ):
        for signal_number, end in ((signal.SIGKILL, 400), (signal.SIGTERM, None)):
            server.commits[:] = COMMITS[:end]
            with start_command(
                "record", "bluesky", "--url", server.url, "-o", tmp_path
            ) as recorder:
                recorder.wait_until(
                    lambda: read_recorded_messages(tmp_path) == server.encode_messages()
                )
                recorder.process.send_signal(signal_number)
                assert recorder.wait_for_exit() == (0 if end is None else -signal_number)
        replay = trendtop("analyze", *options).out.encode().splitlines(keepends=True)
        live.wait_until(lambda: len(live.stdout_lines) >= len(replay) - 2)
        assert live.stdout_lines[: len(replay) - 2] == replay[:-2]
        live.process.send_signal(signal.SIGINT)
        live.wait_for_exit()
        assert b"Traceback" not in b"".join(live.stderr_lines)


def test_full_disk_is_reported_and_restart_has_no_gap_or_duplicate(tmp_path):
    source_path, directory = tmp_path / "posts.jsonl", tmp_path / "recorded"
    source_path.write_bytes(encode_lines(COMMITS[:20]))
    with start_command("record", source_path, "-o", directory) as recorder:
        recorder.wait_until(lambda: len(read_recorded_messages(directory)) == 20)
        resource.prlimit(recorder.process.pid, resource.RLIMIT_FSIZE, (9000, 9000))
        append_bytes(source_path, encode_lines(COMMITS[20:]))
        assert recorder.wait_for_exit() == 2
        assert (
            len(recorder.stderr_lines) == 1
            and b"written messages are intact" in recorder.stderr_lines[0]
        )
    assert 20 <= open_store([directory]).summary.posts < len(COMMITS) - 1
    with start_command("record", source_path, "-o", directory) as recorder:
        recorder.wait_until(
            lambda: read_recorded_messages(directory) == encode_lines(COMMITS).splitlines()
        )


def test_recorded_csv_has_header_in_each_file(tmp_path):
    rows = [f'{START_TIMESTAMP + n},"two\nlines"\n' for n in range(6)]
    for part in (rows[:4], rows[2:]):
        with start_command("record", "-", "-o", tmp_path) as recorder:
            recorder.process.stdin.write(("time,text\n" + "".join(part)).encode())
            recorder.process.stdin.close()
            assert recorder.wait_for_exit() == 0
    store = open_store([tmp_path])
    assert store.scan_posts().collect()["text"].to_list() == ["two\nlines"] * 6
    assert (store.summary.duplicates, store.summary.skipped) == (0, {})


def test_followed_pipe_streams_snapshots_and_flushes_at_eof(trendtop, tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(COMMITS))
    with start_command("analyze", "-", "--follow", "--every", "5m") as live:
        live.process.stdin.write(encode_lines(random.Random(0).sample(COMMITS[:100], 100)))
        live.wait_until(lambda: live.stdout_lines)
        live.process.stdin.write(encode_lines(COMMITS[100:]))
        live.process.stdin.close()
        assert live.wait_for_exit() == 0
    assert b"".join(live.stdout_lines).decode() == trendtop("analyze", path, "--every", "5m").out


@pytest.mark.parametrize("command", ["cascades", "report"])
def test_deleted_post_is_redacted(trendtop, tmp_path, command):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(COMMITS))
    page = tmp_path / "page.html"
    out = trendtop(command, path, *(["-o", page] if command == "report" else ["--json"])).out
    output = out or page.read_text()
    assert "[deleted]" in output and "lighthouse secrets" not in output


def test_follow_raises_an_alert_that_is_open_at_the_start(tmp_path):
    later = [make_commit(START_TIMESTAMP + 10 * n, "d", f"k{n}", "entry") for n in range(3, 60)]
    path = tmp_path / "posts.jsonl"
    path.write_bytes(encode_lines(make_burst(START_TIMESTAMP, "a") + later))
    with start_command("alerts", path, "--watch", "flood=20", "--json", "--follow") as live:
        live.wait_until(lambda: b"surge" in b"".join(live.stdout_lines))
    surges = [alert for alert in map(json.loads, live.stdout_lines) if alert["kind"] == "surge"]
    assert [(alert["state"], alert["observed"]) for alert in surges] == [("raised", 20)]


def test_follow_raises_only_new_alerts(trendtop, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    path, delivered = tmp_path / "posts.jsonl", tmp_path / "delivered"
    background = [
        make_commit(START_TIMESTAMP + 60 * n, "diarist", f"k{n}", "entry") for n in range(420)
    ]
    commits = sorted(
        background + make_burst(START_TIMESTAMP, "a") + make_burst(START_TIMESTAMP + 6 * HOUR, "b"),
        key=lambda e: e["time_us"],
    )
    path.write_bytes(encode_lines(commits[:330]))
    options = path, "--watch", "flood=20", "--json"
    with start_command("alerts", *options, "--follow", "--on-alert", f"cat >> {delivered}") as live:
        live.wait_until(lambda: any(tmp_path.rglob("*.parquet")))  # the history is imported
        append_bytes(path, encode_lines(commits[330:]))
        live.wait_until(lambda: delivered.exists() and b"surge" in delivered.read_bytes())
        live.wait_until(lambda: b"surge" in b"".join(live.stdout_lines))
    all_alerts = [json.loads(line) for line in trendtop("alerts", *options).out.splitlines()]
    raised = [a for a in all_alerts if (a["kind"], a["state"]) == ("surge", "raised")]
    assert len(raised) == 2
    for json_lines in (live.stdout_lines, delivered.read_bytes().splitlines()):
        assert [a for a in map(json.loads, json_lines) if a in raised] == raised[1:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze absent.csv --follow", "no such file"),
        ("analyze . --follow --to 2024-01-01", "has no end"),
        ("analyze . --follow --allowance soon", "not a positive duration"),
        ("record absent.jsonl -o recorded", "no such file"),
        ("record . -o recorded", "contains the other"),
        ("record - -o recorded --keep 5m", "an hour or more"),
        ("record http://127.0.0.1 -o recorded", "not a websocket address"),
        ("bluesky --url nowhere", "not a websocket address"),
    ],
)
def test_invalid_option_prints_one_error_line(trendtop, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    code, _, err = trendtop(*arguments.split())
    assert code == 2 and message in err and err.count("\n") == 1
    assert not any(tmp_path.iterdir())


def test_bluesky_has_a_default_retention_only_without_output_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    config = BlueskyOptions().build_replay_config().recorder_config  # opens no connection
    assert config.url == "wss://jetstream1.us-east.bsky.network/subscribe"
    assert config.directory.parent == tmp_path / "trendtop/bluesky"
    assert (config.retention_seconds, config.default_retention_seconds) == (None, 4 * DAY)
    config = BlueskyOptions(output_directory=tmp_path).build_replay_config().recorder_config
    assert (config.retention_seconds, config.default_retention_seconds) == (None, None)


@pytest.mark.parametrize("hour", [0, 12, 23])
def test_default_bluesky_history_suffices_for_a_surge_alert(hour):
    retention = BlueskyOptions().build_replay_config().recorder_config.default_retention_seconds
    timestamps = START_TIMESTAMP + hour * HOUR + np.arange(-retention, HOUR, 300)
    counts = np.random.default_rng(0).poisson(100, len(timestamps)).astype(float)
    counts[-12:] *= 15
    alerts = detect_alerts_in_counts(timestamps, counts, "posts", "UTC", 1.0)
    assert [alert.kind for alert in alerts] == ["surge"]


def test_live_run_continues_after_the_cache_is_deleted(tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(COMMITS[:60]))
    (cache := tmp_path / "cache").mkdir()
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    with start_command("analyze", path, "--follow", env=environment) as command:
        command.wait_until(lambda: command.stdout_lines)
        shutil.rmtree(cache)
        append_bytes(path, encode_lines(COMMITS[60:200]))
        command.wait_until(lambda: len(command.stdout_lines) > 50)


@pytest.mark.parametrize(
    "arguments",
    [
        "posts.csv --follows",
        "--follows posts.csv",
        "analyze posts.csv --follows",
        "analyze posts.csv --follow graph.csv",
        "spread posts.csv --follow graph.csv",
        "follow posts.csv",
    ],
)
def test_follow_and_follows_confusion_names_both_options(
    trendtop, tmp_path, monkeypatch, arguments
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "posts.csv").write_text("time,text\n2024-05-14T09:00:00Z,fog\n")
    (tmp_path / "graph.csv").write_text("follower,followee\nann,bob\n")
    code, _, stderr = trendtop(*arguments.split())
    assert (code, stderr.count("\n")) == (2, 1)
    assert re.search(r"--follow\b", stderr) and "follows" in stderr


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_deletes_temporary_store(tmp_path, signal_number):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(make_commit_stream(1)))
    environment = os.environ | {"XDG_STATE_HOME": str(state := tmp_path / "state")}
    with start_command("analyze", path, "--follow", env=environment) as command:
        command.wait_until(lambda: command.stdout_lines)
        assert list(state.rglob("*.parquet"))
        command.process.send_signal(signal_number)
        assert command.wait_for_exit() == 128 + signal_number
    assert not list(state.rglob("*.parquet"))
    assert b"Traceback" not in b"".join(command.stderr_lines)


def test_signal_logs_final_exclusion_counts(tmp_path):
    def encode_posts(minutes):
        return encode_lines(
            make_commit(START_TIMESTAMP + 60 * n, "ann", f"k{n}", "fog") for n in minutes
        )

    (path := tmp_path / "posts.jsonl").write_bytes(encode_posts(range(9)) + b"{broken}\n")
    with start_command("analyze", path, "--follow") as command:
        command.wait_until(lambda: command.stderr_lines)
        append_bytes(path, encode_posts([-5, *range(9, 30)]))
        command.wait_until(lambda: len(command.stdout_lines) > 20)
        command.process.terminate()
        command.wait_for_exit()
    assert b"late: 1;" in command.stderr_lines[-1]
