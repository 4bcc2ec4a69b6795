import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import samples
from analytics.core.times import DAY, HOUR
from replay.engine.priors import read_prior
from tests.support.stream_factories import (
    FOOTBALL_WORDS,
    make_background_posts,
    make_event_posts,
    make_responses,
    merge_posts,
)

CONTROL_CHARACTERS = " \x1b[31m\x9b2J\u202e\u2028\x85"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    event_posts = merge_posts(
        make_event_posts(DAY + 12 * HOUR),
        make_event_posts(DAY + 12 * HOUR, FOOTBALL_WORDS, count=20),
    )
    event_posts = event_posts.with_columns(pl.col("text") + CONTROL_CHARACTERS + "!")
    posts = merge_posts(make_background_posts(48), event_posts, make_responses(event_posts, 60))
    path = tmp_path_factory.mktemp("cli") / "posts.csv"
    posts.select("id", "time", "author", "text", "reply_to", "repost_of").write_csv(path)
    return path


def parse_json_lines(result):
    assert result.code == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_analyze_prints_documented_fields(trendtop, recording):
    snapshots = parse_json_lines(trendtop("analyze", recording, "--every", "1h"))
    assert [snapshots[0]["time"], snapshots[-1]["time"]] == [
        "2024-03-04T01:00:00+00:00",
        "2024-03-06T00:00:00+00:00",
    ]
    assert snapshots[-1]["posts"] == 48 * 60 + 120
    assert snapshots[0]["rhythm"]["expected"] is None
    now, next_hour = snapshots[36:38]
    event = now["events"][0]
    assert event["words"][0] == "bridge"
    assert event["forecast"].keys() >= {"class", "p", "count", "low", "high"}
    assert (event["id"], now["time"]) in {(o["id"], o["made"]) for o in next_hour["outcomes"]}
    assert now["cascades"][0].keys() >= {"root", "size", "depth", "breadth", "wiener", "final"}


def test_analyze_escapes_control_characters(trendtop, recording):
    result = trendtop("analyze", recording, "--every", "1h")
    assert not set(result.out) & set(
        CONTROL_CHARACTERS.replace("[31m", "").replace("2J", "").strip(" ")
    )
    assert CONTROL_CHARACTERS in parse_json_lines(result)[36]["events"][0]["post"]["text"]


def test_top_truncates_lists_without_changing_forecasts(trendtop, recording):
    top_1, top_9 = (
        parse_json_lines(trendtop("analyze", recording, "--every", "1h", "--top", n))
        for n in (1, 9)
    )
    assert len(top_9[36]["events"]) == len(top_9[37]["outcomes"]) == 2
    assert top_1[36]["events"] == top_9[36]["events"][:1]
    assert top_1[37]["outcomes"] == top_9[37]["outcomes"][:1]


def test_period_uses_time_zone_and_warms_up(trendtop, recording):
    arguments = "analyze", recording, "--every", "1h", "--tz", "asia/tokyo"
    period_snapshots = parse_json_lines(
        trendtop(*arguments, "--from", "2024-03-05 21:00", "--to", "2024-03-05")
    )
    assert [snapshot["time"][11:] for snapshot in period_snapshots] == [
        "22:00:00+09:00",
        "23:00:00+09:00",
        "00:00:00+09:00",
    ]
    assert period_snapshots == parse_json_lines(trendtop(*arguments))[36:39]


def test_inspect_counts_posts_per_entity(trendtop, tmp_path):
    texts = "#Flood #flood @desk", "#flood #rain $ABC example.com/Map", ""
    rows = (f"2024-03-04T00:0{n}:00Z,{text}\n" for n, text in enumerate(texts))
    (path := tmp_path / "tags.csv").write_text("time,text\n" + "".join(rows))
    (summary,) = parse_json_lines(trendtop("inspect", path, "--tags", "--json"))
    assert summary["hashtags"] == {"flood": 2, "rain": 1}
    assert (summary["mentions"], summary["cashtags"]) == ({"desk": 1}, {"abc": 1})
    assert summary["links"] == {"example.com/Map": 1}
    assert "flood 2, rain 1" in trendtop("inspect", path, "--tags").out


def test_headlines_option_assigns_categories(trendtop, recording, tmp_path):
    path = tmp_path / "news.csv"
    path.write_text(
        "\ufeffFront pages\r\n\r\n Title ;Category\r\nBridge shut;Roads\r\nDerby won;Games\r\n"
    )
    events = parse_json_lines(trendtop("analyze", recording, "--every", "1h", "--headlines", path))[
        36
    ]["events"]
    assert [event["category"] for event in events] == ["Roads", "Games"]


@pytest.mark.parametrize("command", ["watch", "inspect", "analyze"])
@pytest.mark.parametrize("content", [None, b"", b"\x00\x01\x02 not posts", b"a,b\n1,2\n"])
def test_invalid_file_prints_one_error_line(trendtop, tmp_path, command, content):
    path = tmp_path / "invalid.csv"
    if content is not None:
        path.write_bytes(content)
    code, out, err = trendtop(command, path)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert "invalid.csv" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--every", "7m"], "divides a day"),
        (["--every", "0m"], "divides a day"),
        (["--tz", "Mars/Olympus"], "not a time zone"),
        (["--from", "yesterday"], "not a time"),
        (["--to", "9999-12-31"], "not a time"),
        (["--from", "2031-01-01"], "runs from 2024-03-04"),
        (["--to", "0001-01-02"], "runs from 2024-03-04"),
        (["--column", "time"], "time=NAME"),
        (["--top", "0"], "--top"),
        (["--loud"], "--loud"),
        (["--prior", "absent.npz"], "absent.npz"),
        (["--prior", __file__], "not a prior"),
        (["--headlines", __file__], "no headlines"),
    ],
)
def test_invalid_option_prints_one_error_line(trendtop, recording, arguments, message):
    code, out, err = trendtop("analyze", recording, *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_watch_without_terminal_suggests_analyze(trendtop, recording):
    assert "trendtop analyze" in trendtop(recording).err
    assert "not a speed" in trendtop(recording, "--speed", "fast").err


def test_prior_with_wrong_shape_is_rejected(trendtop, recording, tmp_path):
    np.savez(path := tmp_path / "invalid.npz", format=1, **{"trends.weights": np.zeros(3)})
    assert "does not fit" in trendtop("analyze", recording, "--prior", path).err


def test_training_on_too_few_examples_gives_neutral_prior(trendtop, recording, tmp_path):
    result = trendtop("train", recording, "-o", path := tmp_path / "prior")
    assert "trends: too few examples" in result.err
    assert read_prior(path) == {}
    assert parse_json_lines(trendtop("analyze", recording, "--every", "1h", "--prior", path))
    assert "Too few forecasts" in trendtop("evaluate", "trends", recording).err


def test_training_does_not_overwrite_input(trendtop, recording):
    before = recording.read_bytes()
    assert "one of the input files" in trendtop("train", recording, "-o", recording).err
    assert recording.read_bytes() == before


def test_trained_prior_beats_constant_baseline_on_later_days(trendtop, tmp_path):
    prior = tmp_path / "prior.npz"
    assert (
        "trends: fitted"
        in trendtop("train", samples.RECORDING, "--to", "2024-05-14", "-o", prior).err
    )
    options = "--from", "2024-05-15", "--every", "20m", "--prior", prior, "--json"
    (report,) = parse_json_lines(trendtop("evaluate", "trends", samples.RECORDING, *options))
    models = report["models"]
    assert report["rows"] > 100
    assert models["default"]["credit"] > models["constant"]["credit"] + 0.02
    assert {"svm", "naive_bayes", "arma", "var", "hybrid_weights_as_scales"} <= models.keys()
    assert {
        "feature groups",
        "history length",
        "training size",
        "rank",
        "category",
        "phase",
    } <= report["tables"].keys()


def test_headless_command_does_not_import_textual(recording):
    command = [sys.executable, "-X", "importtime", "-m", "trendtop", "analyze", recording]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "polars" in imports
    assert "textual" not in imports and "sklearn" not in imports
