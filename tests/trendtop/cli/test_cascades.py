import json

import numpy as np
import polars as pl
import pytest

import samples
from analytics.core.times import DAY, HOUR
from replay.engine.config import ReplayConfig
from trendtop.services.training import split_recordings

START_TIMESTAMP = 1_700_000_000
UNSAFE_TEXT = "[/x]\x1b[2J\u202e"


def write_posts(path, rows):
    frame = pl.DataFrame(rows, ["id", "time", "author", "text", "reply_to"], orient="row")
    frame.with_columns(pl.col("time") + START_TIMESTAMP).write_csv(path)
    return path


@pytest.fixture
def thread_path(tmp_path):
    parents = [None, "p0", "p0", "p1", "p3", "p0"]
    rows = [
        (f"p{n}", n * 100, f"u{n}", f"{UNSAFE_TEXT} https://example.org/a", p)
        for n, p in enumerate(parents)
    ]
    return write_posts(tmp_path / "thread.csv", rows)


def test_json_has_shape_at_age_and_forecast(trendtop, thread_path):
    result = trendtop("cascades", thread_path, "--age", "400s", "--simulate", "--json")
    row = json.loads(result.out)
    assert [row[name] for name in ("root", "size", "depth", "breadth", "wiener")] == [
        "p0",
        5,
        3,
        2,
        2,
    ]
    assert 5 <= row["final"]["low"] <= row["final"]["size"] <= row["final"]["high"]
    assert row["shape"]["depth"] >= 3 and row["spreaders"][0] == {"author": "u0", "answers": 2}
    assert "\u202e" not in result.out


@pytest.mark.parametrize("options", [["--simulate"], ["--links"]])
def test_table_is_sanitized_and_has_sampling_note(trendtop, thread_path, tmp_path, options):
    (follows := tmp_path / "follows.csv").write_text("follower,followee\nu1,u0\nu2,\n")
    result = trendtop("cascades", thread_path, "--follows", follows, *options)
    assert (
        "F-parts" in result.out and "of the sample" in result.out and "Skipped 1 row" in result.err
    )
    assert "\x1b" not in result.out and "\u202e" not in result.out


def test_follow_graph_adds_f_cascade_metrics(trendtop, thread_path, tmp_path):
    (follows := tmp_path / "follows.csv").write_text("follower,followee\nu1,u0\nu5,u1\nu0,u4\n")
    output = json.loads(trendtop("cascades", thread_path, "--follows", follows, "--json").out)[
        "follows"
    ]
    assert (output["subcascades"], output["largest"], output["depth"]) == (4, 3, 2)


def test_empty_result_and_invalid_options_are_reported(trendtop, thread_path):
    assert "No cascade had 5 posts" in trendtop("cascades", thread_path, "--age", "1m").err
    for arguments, message in [
        (["cascades", thread_path, "--age", "8d"], "up to seven days"),
        (["cascades", thread_path, "--links", "--simulate"], "not one tree"),
        (["evaluate", "cascades", thread_path], "Too few cascades"),
        (["evaluate", "cascades", thread_path, "--first", "1"], "Too few cascades"),
    ]:
        result = trendtop(*arguments)
        assert result.code == 2 and message in result.err


def test_sample_forecasts_beat_no_growth_baseline(trendtop):
    def get_cascades(age):
        lines = trendtop("cascades", samples.RECORDING, "--age", age, "--json").out.splitlines()
        return {row["root"]: row for row in map(json.loads, lines)}

    early_cascades, final_cascades = get_cascades("10m"), get_cascades("7d")
    size, predicted, final = np.log(
        [
            (row["size"], row["final"]["size"], final_cascades[root]["size"])
            for root, row in early_cascades.items()
        ]
    ).T
    assert np.mean((predicted - final) ** 2) < 0.7 * np.mean((size - final) ** 2)


def test_evaluation_compares_default_model_with_baselines(trendtop, tmp_path):
    rng, rows = np.random.default_rng(0), []
    for tree in range(160):
        delays = np.sort(rng.lognormal(rng.normal(8, 0.5), 1.2, rng.integers(8, 30)).astype(int))
        for n, delay in enumerate([0, *delays]):
            parent = f"{tree}.{(n - 1) * (rng.random() < 0.7):02}" if n else None
            rows.append((f"{tree}.{n:02}", tree * 6 * HOUR + int(delay), "u", "", parent))
    result = trendtop(
        "evaluate", "cascades", write_posts(tmp_path / "t.csv", rows), "--first", 5, "--json"
    )
    output = json.loads(result.out)
    models, default = output["models"], output["models"]["default"]
    assert 30 < output["rows"] < 48
    assert max(default["msle"], models["hawkes"]["msle"]) < models["no more growth"]["msle"]
    assert default["top_1"] == pytest.approx(0.7, abs=0.07)
    assert models["always the root"]["placement"] == pytest.approx(0.3, abs=0.07)
    assert default["log_loss"] < models["preferential attachment"]["log_loss"]
    assert default["depth_error"] < models["no more growth"]["depth_error"]


def test_split_recordings_groups_contiguous_files(tmp_path):
    def write_part(name, start, stop):
        rows = [(f"{name}{s}", s, "u", "", None) for s in range(start * DAY, stop * DAY, HOUR)]
        return write_posts(tmp_path / name, rows)

    config = ReplayConfig(
        (
            write_part("b", 2, 4),
            write_part("long", 1, 9),
            write_part("a", 0, 2),
            write_part("shard", 3, 9),
        )
    )
    assert [r.summary.posts // 24 for r in split_recordings(config.open_store(), config)] in (
        [4, 14],
        [14, 4],
    )
