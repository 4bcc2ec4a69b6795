"""Sampling and eviction in dense streams, which must not depend on batch boundaries."""

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from analytics.core.times import HOUR
from analytics.events import analyzer, burst_detection, clustering, independent_mentions
from analytics.events.analyzer import EventAnalyzer
from analytics.events.sampling import RateLimitedSampler
from tests.support.stream_factories import (
    BACKGROUND_WORDS,
    BRIDGE_WORDS,
    make_background_posts,
    make_event_posts,
    merge_posts,
    run_engine,
    unnest_snapshots,
)


def make_hashes(count):
    return np.random.default_rng(1).integers(2**31, size=count)


@given(st.lists(st.integers(0, 400), max_size=200), st.integers(0, 200), st.integers(1, 30))
@example([60, 60], 1, 1)
def test_sampler_keeps_all_posts_below_limit_for_any_split(timestamps, split, limit):
    timestamps, hashes = np.sort(np.array(timestamps, dtype=np.int64)), make_hashes(len(timestamps))
    expected = RateLimitedSampler(limit).compute_weights(timestamps, hashes)
    sampler = RateLimitedSampler(limit)
    first = sampler.compute_weights(timestamps[:split], hashes[:split])
    second = sampler.compute_weights(timestamps[split:], hashes[split:])
    assert [*first, *second] == expected.tolist()
    counts = np.bincount(timestamps // 60 + 1, minlength=1)
    is_below_limit = np.maximum(counts[timestamps // 60 + 1], counts[timestamps // 60]) <= limit
    assert (expected[is_below_limit] == 1).all()


def test_sample_is_bounded_unbiased_and_uniform_within_minute():
    timestamps = np.sort(np.random.default_rng(0).integers(1200, size=400_000))
    weights = RateLimitedSampler(500).compute_weights(timestamps, make_hashes(len(timestamps)))
    assert weights.sum() == pytest.approx(len(timestamps), rel=0.03)
    sample = timestamps[(weights > 0) & (timestamps >= 60)]
    assert len(sample) == pytest.approx(19 * 500, rel=0.1)
    assert (sample % 60).mean() == pytest.approx(29.5, abs=1)


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(analyzer, "MAX_POSTS_PER_MINUTE", 40)
    monkeypatch.setattr(independent_mentions, "MAX_POSTS_PER_MINUTE", 15)
    monkeypatch.setattr(burst_detection, "MAX_HISTORY_POSTS", 2000)
    monkeypatch.setattr(clustering, "MAX_ACTIVE_CLUSTERS", 3)
    monkeypatch.setattr(clustering, "MAX_ENDED_CLUSTERS", 2)


def make_dense_stream():
    """Six simultaneous events, of which the bridge event is by far the largest."""
    others = [[word + "x" for word in BACKGROUND_WORDS[n * 6 : n * 6 + 6]] for n in range(5)]
    return merge_posts(
        make_background_posts(6, rate=4000),
        make_event_posts(4 * HOUR, BRIDGE_WORDS, count=4000, minutes=120),
        *(make_event_posts(4 * HOUR, words, count=500, minutes=60) for words in others),
    )


def test_largest_event_survives_eviction_with_accurate_counts(low_limits):
    events = unnest_snapshots(run_engine(make_dense_stream(), [EventAnalyzer]))
    assert events["timestamp"].value_counts()["count"].max() == 3
    bridge = events.filter(pl.col("words").list.contains("bridge"), pl.col("timestamp") >= 5 * HOUR)
    assert (len(bridge), bridge["id"].n_unique()) == (13, 1)
    assert bridge["count"].to_list() == pytest.approx([2000] * 13, rel=0.1)


def test_output_at_limits_is_independent_of_batch_size(low_limits):
    posts = make_dense_stream()
    actual = run_engine(posts, [EventAnalyzer], split_rows=range(0, len(posts), 700))
    assert_frame_equal(actual, run_engine(posts, [EventAnalyzer]), check_exact=True)
