import numpy as np
import polars as pl
import pytest

from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.cascades.training import fit_cascade_prior, iter_ended_cascades, sample_size_examples
from analytics.core.times import DAY, HOUR
from replay.engine.priors import read_prior
from tests.analytics.cascades.cascade_factories import (
    get_cascades_by_time,
    get_last_cascades,
    make_batches,
    make_post,
    run_analyzer,
)


def make_star_cascades(count, seed, interval_seconds=3 * HOUR):
    """Return the posts and the final sizes of cascades with log-normal sizes and delays."""
    rng, posts, final_sizes = np.random.default_rng(seed), [], {}
    for n in range(count):
        root, start = f"root{n}", n * interval_seconds
        delays = rng.lognormal(rng.normal(8.5, 0.7), 1.5, int(rng.lognormal(4, 0.6))).astype(int)
        delays = delays[delays <= CASCADE_TTL_SECONDS].tolist()
        posts.append(make_post(root, start))
        posts += [make_post(f"{n}.{k}", start + d, repost_of=root) for k, d in enumerate(delays)]
        final_sizes[root] = 1 + len(delays)
    return posts, final_sizes


@pytest.fixture(scope="module")
def prior():
    posts, _ = make_star_cascades(400, seed=0)
    return fit_cascade_prior(make_batches(posts, range(0, 60 * DAY, 20 * DAY)))


def forecast_at_one_hour(**settings):
    posts, final_sizes = make_star_cascades(300, seed=1)
    rows = [
        (final_sizes[c.root], c.size, c.final.size, c.final.low, c.final.high)
        for timestamp, cascades in get_cascades_by_time(posts, step=HOUR, **settings).items()
        for c in cascades
        if timestamp - c.started.timestamp() == HOUR
    ]
    return np.array(rows).T


def test_held_out_error_is_lowest_for_fit_then_fallback_then_zero_growth(prior):
    actual, current, fitted, low, high = forecast_at_one_hour(prior=prior)
    fallback = forecast_at_one_hour()[2]
    errors = [np.mean(np.log(predicted / actual) ** 2) for predicted in (fitted, fallback, current)]
    assert errors[0] < errors[1] * 0.8 and errors[1] < errors[2]
    assert np.mean((low <= actual) & (actual <= high)) == pytest.approx(0.8, abs=0.08)


def test_prior_has_array_names_of_file_format(prior):
    assert set(prior) == {
        *("cascades.inputs", "cascades.first", "cascades.second"),
        *("placement.observed", "placement.structural"),
    }


def test_default_prior_ignores_follower_counts_and_fit_keeps_format_1_shape(prior):
    assert prior["cascades.first"].shape == (26, 35)
    posts = [make_post("a", 0), *(make_post(f"{t}", t, repost_of="a") for t in range(1, 50))]
    [actual] = get_last_cascades(
        [post | {"followers": 10**6} for post in posts], prior=read_prior()
    )
    assert actual.final == get_last_cascades(posts, prior=read_prior())[0].final


@pytest.mark.parametrize("use_prior", [True, False])
def test_forecast_quantiles_are_ordered_and_at_least_current_size(prior, use_prior):
    posts, _ = make_star_cascades(20, seed=2)
    snapshots = get_cascades_by_time(posts, prior=prior if use_prior else {})
    rows = [c for cascades in snapshots.values() for c in cascades]
    assert rows and all(c.size <= c.final.low <= c.final.size <= c.final.high for c in rows)


def test_forecasts_are_independent_of_batch_boundaries(prior):
    posts, _ = make_star_cascades(20, seed=3)
    expected = run_analyzer(posts, prior=prior)
    assert run_analyzer(posts, range(0, 3 * DAY, 9000), prior=prior).equals(expected)


def test_forecast_for_root_older_than_ttl_is_current_size(prior):
    posts = [make_post(id, CASCADE_TTL_SECONDS + 99, repost_of="a", parent_time=0) for id in "bc"]
    [c] = get_last_cascades(posts, prior=prior)
    assert (c.final.low, c.final.size, c.final.high) == (3, 3, 3)


def test_too_few_complete_cascades_give_no_size_model():
    assert fit_cascade_prior([]) == {}
    isolated_posts = [make_post("a", 0), make_post("b", 2 * CASCADE_TTL_SECONDS)]
    assert fit_cascade_prior(make_batches(isolated_posts)) == {}
    posts, _ = make_star_cascades(20, seed=0, interval_seconds=DAY)
    assert "cascades.first" not in fit_cascade_prior(make_batches(posts))


def test_two_post_cascades_give_empty_prior():
    posts = [make_post(f"{n}", n * HOUR, reply_to=f"missing{n}") for n in range(500)]
    assert fit_cascade_prior(make_batches(posts)) == {}


def make_daily_cascades(start_day, stop_day, interval_seconds=600):
    timestamps = range(start_day * DAY, stop_day * DAY, interval_seconds)
    return [make_post(f"{t}", t, reply_to=f"day{t // DAY}") for t in timestamps]


def get_complete_sizes(batches):
    complete = [cascades for cascades, is_complete in iter_ended_cascades(batches) if is_complete]
    rows = pl.concat(c.members.join(c.roots, on="cascade") for c in complete)
    return dict(rows["root"].value_counts().iter_rows())


def test_cascades_open_at_end_of_recording_are_censored():
    assert get_complete_sizes(make_batches(make_daily_cascades(0, 9))) == {"day0": 145, "day1": 145}


@pytest.mark.parametrize("split_times", [(), (9 * DAY, 50 * DAY)])
def test_cascades_open_at_outage_are_censored(split_times):
    posts = make_daily_cascades(0, 9) + make_daily_cascades(100, 108)
    assert set(get_complete_sizes(make_batches(posts, split_times))) == {"day0", "day1", "day100"}


@pytest.mark.parametrize("split_times", [(), range(0, 20 * DAY, DAY // 2)])
def test_remainder_of_interrupted_cascade_is_censored(split_times):
    timestamps = [*range(0, 3000, 30), *range(DAY, 2 * DAY, 600)]
    posts = [make_post(f"r{t}", t, reply_to="censored") for t in timestamps]
    sizes = get_complete_sizes(make_batches(posts + make_daily_cascades(1, 12), split_times))
    assert "censored" not in sizes and "day1" in sizes


def test_sparse_posts_do_not_hide_end_of_dense_recording():
    dense = [make_post(f"dense{t}", 20 * DAY + t, reply_to="censored") for t in range(600)]
    sizes = get_complete_sizes(make_batches(dense + make_daily_cascades(0, 40, HOUR)))
    assert "censored" not in sizes and {"day0", "day30"} <= set(sizes)


def test_each_recording_ends_its_own_cascades():
    recordings = (make_batches(make_daily_cascades(*days)) for days in ((100, 108), (0, 9)))
    samples = [sample_size_examples(batches) for batches in recordings]
    assert set(pl.concat(samples)["root"]) == {"day0", "day1", "day100"}
