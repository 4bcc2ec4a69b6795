import json
import re

import polars as pl
import pytest
from rich.cells import cell_len

from analytics.core.times import HOUR
from tests.support.jetstream_server import encode_lines, make_commit
from tests.support.stream_factories import (
    FOOTBALL_WORDS,
    make_background_posts,
    make_event_posts,
    merge_posts,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("timeline") / "posts.csv"
    events = make_event_posts(3 * HOUR, count=200), make_event_posts(5 * HOUR, FOOTBALL_WORDS, 200)
    posts = merge_posts(make_background_posts(7), *events)
    posts.select("id", "time", "author", "text").write_csv(path)
    return path


def parse_output(result):
    assert result.code == 0
    return [json.loads(line) for line in result.out.splitlines()]


def test_entries_are_events_as_known_when_they_were_updated(trendtop, path):
    entries = parse_output(trendtop("timeline", path, "--json"))
    assert entries == [
        {"time": snapshot["time"], "event": event["id"]}
        | {name: event[name] for name in ("headline", "count", "post")}
        | {name: event[name] for name in ("category", "incident", "place", "voices")}
        for snapshot in parse_output(trendtop("analyze", path))
        for event in snapshot["events"]
        if event["updated"] == snapshot["time"]
    ]
    assert "bridge" in entries[0]["headline"] and "derby" in entries[-1]["headline"]
    last_time = entries[-1]["time"]
    truncated = parse_output(trendtop("timeline", path, "--json", "--to", last_time))
    assert truncated == entries


def test_table_wraps_to_terminal_width_in_local_time(trendtop, path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    entry = parse_output(trendtop("timeline", path, "--json", "--tz", "Asia/Tokyo"))[0]
    heading, titles, *lines = trendtop("timeline", path, "--tz", "Asia/Tokyo").out.splitlines()
    assert heading.endswith(f"{entry['time'][:10]}, UTC+09:00")
    assert titles.split() == ["time", "event", "posts/h", "headline"]
    text = f"! Incident, unconfirmed, {entry['voices']} accounts {entry['headline']}"
    expected = f"{entry['time'][11:16]} {entry['event']} {entry['count']} {text}"
    assert " ".join(" ".join(lines).split()).startswith(f"{expected} (@{entry['post']['author']})")
    assert max(map(cell_len, lines)) <= 50


def test_empty_timeline_is_explained_on_stderr(trendtop, tmp_path):
    (path := tmp_path / "posts.csv").write_text("time,text\n2024-05-14T09:00:00Z,fog")
    code, out, err = trendtop("timeline", path, "--json")
    assert (code, out, "timeline is empty" in err) == (0, "", True)


def test_mask_applies_to_headlines_and_authors(trendtop, path, tmp_path):
    (hidden := tmp_path / "hidden.txt").write_text("barge\npenalty\n")
    table = trendtop("timeline", path, "--hide", hidden).out
    assert "bridge" in table and "(@anon" in table
    assert not re.search("barge|penalty|@bridge|@derby", table)


def test_headline_of_post_that_is_deleted_later_is_replaced(trendtop, path, tmp_path):
    commits = [
        make_commit(time.timestamp(), author, id, text)
        for id, time, author, text in pl.read_csv(path, try_parse_dates=True).rows()
    ]
    (stream := tmp_path / "stream.jsonl").write_bytes(encode_lines(commits))
    original = parse_output(trendtop("timeline", stream, "--json"))[0]
    key = original["post"]["id"].rpartition("/")[2]
    author = original["post"]["author"].removeprefix("did:plc:")
    deletion = make_commit(commits[-1]["time_us"] / 1e6, author, key, delete=True)
    stream.write_bytes(encode_lines([*commits, deletion]))
    redacted = parse_output(trendtop("timeline", stream, "--json"))[0]
    assert (redacted["time"], redacted["post"]["text"]) == (original["time"], "[deleted]")
    assert redacted["headline"] != original["headline"]
