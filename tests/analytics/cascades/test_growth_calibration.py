import numpy as np
import polars as pl
import pytest

from analytics.api.analyzer import AnalysisSettings
from analytics.cascades import growth_calibration
from analytics.cascades.evaluation import replay_size_forecasts
from analytics.cascades.fixed_age import iter_cascades_at_age
from analytics.core.times import DAY, HOUR
from tests.analytics.cascades.cascade_factories import build_trees, make_batches, make_post


def make_cascades(late_counts, start=0):
    """One cascade each half hour: ten posts in its first hour, then its late count in three."""
    posts = []
    for n, late_count in enumerate(late_counts):
        root_time, root = start + n * 1800, f"{start}.{n:03}"
        delays = [*range(400, HOUR + 1, 400), *np.linspace(4000, 4 * HOUR, late_count, dtype=int)]
        posts.append(make_post(root, root_time, author=f"desk{n % 2}"))
        posts += [make_post(f"{root}.{d}", root_time + int(d), reply_to=root) for d in delays]
    return posts


def forecast_sizes(posts, split_times=()):
    end = max(post["timestamp"] for post in posts) + 1
    groups = iter_cascades_at_age(make_batches(posts, split_times), AnalysisSettings(), HOUR, end)
    return pl.concat(group.rows["final"] for group in groups).struct.field("size").to_list()


def test_growth_factor_adapts_before_any_cascade_expires():
    fast, slow = forecast_sizes(make_cascades([90] * 150)), forecast_sizes(make_cascades([0] * 150))
    assert fast[0] == slow[0]
    assert slow[140] < slow[0] * 0.6 and fast[140] > fast[0] * 1.5


def test_growth_factor_depends_on_author():
    small, large = forecast_sizes(make_cascades([0, 90] * 75))[140:142]
    assert large > small * 2


@pytest.mark.parametrize("split_times", [(), range(0, 40 * DAY, 7 * HOUR)])
def test_censored_cascades_give_no_examples(split_times):
    censored = [post for post in make_cascades([90] * 4) if post["timestamp"] <= 3 * HOUR]
    sizes = forecast_sizes(censored + make_cascades([90] * 4, start=30 * DAY), split_times)
    assert sizes[4] == sizes[0]


def test_calibration_is_independent_of_batch_boundaries_and_later_posts():
    posts = make_cascades([n % 7 * 5 for n in range(60)])
    expected = forecast_sizes(posts)
    assert forecast_sizes(posts, range(0, 2 * DAY, 5000)) == expected
    assert forecast_sizes([post for post in posts if post["timestamp"] < DAY])[:45] == expected[:45]


def test_forecast_from_first_post_converges_to_usual_size():
    posts = make_cascades([20] * 150)
    trees, batches = build_trees(posts), make_batches(posts)
    rows = trees.get_statistics(np.array([0, 140]), trees.opened_at[[0, 140]] + 1)
    first, later = replay_size_forecasts(batches, AnalysisSettings(), trees, rows)["size"]
    assert first < 15 and later == pytest.approx(30, rel=0.2)


def test_wrong_prior_is_replaced_by_usual_growth(monkeypatch):
    def predict_constant_growth(trees, statistics, *_):
        return np.full((3, len(statistics)), 3.0)

    monkeypatch.setattr(growth_calibration, "predict_log_growth", predict_constant_growth)
    sizes = forecast_sizes(make_cascades([20] * 500))
    assert sizes[0] > 150 and sizes[490] == pytest.approx(30, rel=0.1)
