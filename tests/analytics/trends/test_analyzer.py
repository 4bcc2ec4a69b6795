import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from analytics.core.times import DAY, HOUR, MINUTE
from analytics.trends.baselines.features import build_histories
from analytics.trends.features import FEATURE_GROUPS
from analytics.trends.training import TRAINING_STEP_SECONDS, collect_examples
from replay.engine.batching import iter_batches
from replay.engine.priors import read_prior
from tests.support.stream_factories import (
    BRIDGE_WORDS,
    START_TIMESTAMP,
    make_background_posts,
    make_event_posts,
    merge_posts,
    run_engine,
    unnest_snapshots,
)


def forecast_event(*counts):
    """Return the forecast for an event with `counts` posts in successive 20-minute intervals."""
    intervals = [
        make_event_posts(DAY + n * 20 * MINUTE, count=count, minutes=20)
        for n, count in enumerate(counts)
    ]
    snapshots = run_engine(merge_posts(make_background_posts(27), *intervals), prior=read_prior())
    events = unnest_snapshots(snapshots).filter(timestamp=DAY + len(counts) * 20 * MINUTE)
    return events["forecast"][0]


def test_default_prior_distinguishes_rise_from_fall_in_first_hour():
    rising, falling = forecast_event(5, 25, 90), forecast_event(90, 25, 5)
    assert rising["count"] > 3 * falling["count"]
    assert "speeding up" in rising["reasons"]
    assert falling["class"] in ("DEC3", "DEC2")
    assert "slowing down" in falling["reasons"]
    assert sum(rising["p"]) == pytest.approx(1, abs=0.003)


def test_model_trains_online_without_prior():
    def make_short_event(index):
        words = [f"{chr(97 + index)}ax{word}" for word in BRIDGE_WORDS]
        return make_event_posts(DAY + index * 7 * HOUR, words, minutes=30)

    posts = merge_posts(make_background_posts(24 * 9, 20), *map(make_short_event, range(26)))
    snapshots = run_engine(posts, step=HOUR)
    outcomes = unnest_snapshots(snapshots, "outcomes")
    large_outcomes = outcomes.filter(pl.col("before") >= 40)
    predicted = large_outcomes["forecast"].struct.field("class")
    assert set(large_outcomes["trend"]) == {"DEC3"}
    assert (outcomes["forecast"][0]["class"], predicted[-1]) == ("FLAT", "DEC3")
    assert snapshots["scoreboard"][-1]["scored"] == len(outcomes)


def test_each_outcome_includes_its_forecast():
    posts = merge_posts(make_background_posts(30), make_event_posts(DAY))
    snapshots = run_engine(posts, prior=read_prior())
    events, outcomes = unnest_snapshots(snapshots), unnest_snapshots(snapshots, "outcomes")
    expected = events.select("id", "forecast", "count", pl.col("timestamp") + HOUR).rows()
    assert outcomes.select("id", "forecast", "before", "timestamp").rows() == expected != []


def test_forecast_of_small_count_is_unreliable():
    posts = merge_posts(make_background_posts(30), make_event_posts(DAY))
    events = unnest_snapshots(run_engine(posts, prior=read_prior()))
    is_reliable = events["forecast"].struct.field("reliable")
    assert (
        events.filter(~is_reliable)["count"].max() < 10 <= events.filter(is_reliable)["count"].min()
    )


def test_prior_with_19_features_loads_and_keeps_its_forecasts(tmp_path):
    weights = np.zeros((2, 19))
    weights[:, 0] = -1
    weights[0, 15] = 5  # the log ratio of accounts to posts
    arrays = {
        "trends.weights": weights,
        "trends.precision": np.stack([np.eye(19)] * 2),
        "trends.typical": np.ones(19),
    }
    np.savez(path := tmp_path / "prior.npz", format=1, **arrays)
    prior = read_prior(path)
    for name, array in arrays.items():
        assert np.array_equal(prior[name][tuple(map(slice, array.shape))], array)
    posts = merge_posts(make_background_posts(26), make_event_posts(DAY))
    events = unnest_snapshots(run_engine(posts, prior=prior)).filter(
        pl.col("timestamp") < DAY + HOUR
    )
    expected = (events["accounts"] + 1) ** 5 / (events["count"] + 1) ** 4
    expected = (expected / np.e - 1).round().clip(0)
    assert events["forecast"].struct.field("count").to_list() == expected.to_list() != []


def test_training_examples_do_not_depend_on_batch_size():
    posts = merge_posts(make_background_posts(30), make_event_posts(DAY, count=300, minutes=120))
    whole, sliced = (
        collect_examples(iter_batches(frames, TRAINING_STEP_SECONDS), "UTC").sort(pl.all())
        for frames in ([posts], posts.iter_slices(len(posts) // 7))
    )
    assert whole["weight"].n_unique() >= 3  # the original, a thinned and a time-scaled copy
    assert_frame_equal(whole, sliced)


def test_baseline_histories_count_only_earlier_posts():
    event_posts = make_event_posts(DAY, count=180, minutes=180)
    event_posts = event_posts.with_columns(followers=pl.lit(7, pl.Int64), links=pl.lit(["a", "b"]))
    posts = merge_posts(make_background_posts(30), event_posts)
    timestamp = START_TIMESTAMP + DAY + 90 * MINUTE
    fields = {"id": 1, "words": ["bridge", "barge"], "core": 1, "aspects": ["barge"]}
    event = pl.DataFrame([{"timestamp": timestamp} | fields])
    histories = build_histories(event, event, iter_batches(posts.iter_slices(500), 60))
    assert np.trim_zeros(histories.posts[0]).tolist() == [60, 30]
    assert histories.followers[0, :3].tolist() == [420, 210, 0]
    assert histories.distinct_links[0, :3].tolist() == [2, 2, 0]
    assert histories.subordinate_words[0, :2].tolist() == [1, 0]
    assert histories.stream_posts.sum() == (posts["time"].dt.epoch("s") < timestamp).sum()


@pytest.mark.parametrize("counts", [(5, 25, 90), (30, 30, 45), (10, 40, 60), (90, 25, 5)])
def test_no_reason_contradicts_the_arrow(counts):
    forecast = forecast_event(*counts)
    increases = {group.increase_reason for group in FEATURE_GROUPS}
    decreases = {group.decrease_reason for group in FEATURE_GROUPS}
    contradictions = {"INC": decreases, "FLAT": set()}.get(forecast["class"], increases)
    assert contradictions.isdisjoint(forecast["reasons"])
