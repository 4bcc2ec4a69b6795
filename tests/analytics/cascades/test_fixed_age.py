import polars as pl
import pytest

from analytics.api.analyzer import AnalysisSettings
from analytics.cascades.fixed_age import iter_cascades_at_age
from analytics.cascades.membership import CASCADE_TTL_SECONDS
from tests.analytics.cascades.cascade_factories import make_batches, make_post

AFTER_EXPIRY = range(2 * CASCADE_TTL_SECONDS, 2 * CASCADE_TTL_SECONDS + 9)


def measure_at_age(posts, age_seconds, split_times=()):
    """Return (root, size, age) for each cascade."""
    batches, end = make_batches(posts, split_times), max(post["timestamp"] for post in posts) + 1
    groups = iter_cascades_at_age(batches, AnalysisSettings(), age_seconds, end)
    age = pl.col("cutoff") - pl.col("started") - 1
    return [row for group in groups for row in group.rows.select("root", "size", age).rows()]


def make_replies(timestamps, **fields):
    return [make_post(f"r{time}", time, reply_to="a", **fields) for time in timestamps]


@pytest.mark.parametrize("split_times", [(), (60, 120, 180)])
def test_age_is_inclusive_and_minimum_size_is_five(split_times):
    posts = [make_post("a", 0), *make_replies([1, 2, 3, 120, 121])]
    assert measure_at_age(posts, 120, split_times) == [("a", 5, 120)]
    assert measure_at_age(posts, 119, split_times) == []


def test_younger_cascade_is_measured_at_end_of_recording():
    assert measure_at_age([make_post("a", 0), *make_replies([1, 2, 3, 70])], 3600) == [("a", 5, 70)]


def test_age_of_embedded_root_starts_at_its_own_timestamp():
    posts = make_replies([100, 101, 102, 103, 151], parent_time=50)
    assert measure_at_age(posts, 100) == [("a", 5, 100)]
    assert measure_at_age(posts, 40) == []


@pytest.mark.parametrize("split_times", [(), (CASCADE_TTL_SECONDS,)])
def test_reopened_cascade_is_reported_once(split_times):
    posts = [make_post("a", 0), *make_replies([1, 2, 3, 4, *AFTER_EXPIRY])]
    assert measure_at_age(posts, 60, split_times) == [("a", 5, 60)]


@pytest.mark.parametrize("split_times", [(), (CASCADE_TTL_SECONDS,)])
def test_post_with_first_reply_after_expiry_is_not_reported(split_times):
    assert measure_at_age([make_post("a", 0), *make_replies(AFTER_EXPIRY)], 60, split_times) == []
