from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from analytics.core.schema import PARENT_ID, POST_SCHEMA
from samples.scenario import START
from samples.simulator import simulate_stream


def test_simulation_is_determined_by_seed():
    first, repeated, other = (
        simulate_stream(seed, days=3, posts_per_day=2000) for seed in (5, 5, 6)
    )
    assert_frame_equal(first.posts, repeated.posts)
    assert_frame_equal(first.follows, repeated.follows)
    assert first.ground_truth == repeated.ground_truth
    assert first.posts["text"].head(20).to_list() != other.posts["text"].head(20).to_list()


def test_posts_match_schema_and_have_unique_ids(simulation):
    assert simulation.posts.schema == {name: POST_SCHEMA[name] for name in simulation.posts.columns}
    assert simulation.posts["id"].is_unique().all()
    assert simulation.accounts["author"].is_unique().all()


@pytest.mark.parametrize(("days", "posts_per_day"), [(1, 1), (1, 3000), (4, 50), (26, 300)])
def test_times_are_sorted_and_in_range_at_any_size(days, posts_per_day):
    times = simulate_stream(0, days, posts_per_day).posts["time"]
    assert times.is_sorted()
    assert times[0] >= START
    assert times[-1] < START + timedelta(days=days)


def test_zero_days_raises_value_error():
    with pytest.raises(ValueError, match="days=0"):
        simulate_stream(days=0)


def test_background_only_has_requested_volume_and_no_events(background_only):
    assert len(background_only.posts) == pytest.approx(7 * 10_000, rel=0.1)
    assert (
        background_only.ground_truth.events,
        background_only.ground_truth.flood,
        background_only.ground_truth.storm,
    ) == ((), None, None)
    assert not background_only.topics.str.contains("/|flood").any()


def test_originals_rarely_repeat_and_have_long_tailed_vocabulary(simulation):
    texts = simulation.posts.filter(PARENT_ID.is_null())["text"].str.to_lowercase()
    word_counts = texts.str.extract_all("[a-z]+").explode().value_counts()["count"]
    assert texts.n_unique() > 0.97 * len(texts)
    assert (word_counts <= 3).sum() > 2000


def test_texts_contain_no_template_syntax(simulation):
    assert simulation.posts.filter(
        pl.col("text").str.contains(r"(?i)[\[\]{}|$]|@friend|  ")
    ).is_empty()


def test_links_match_text_and_use_reserved_domain(simulation):
    assert simulation.posts["links"].equals(
        simulation.posts["text"].str.extract_all(r"https?://\S+")
    )
    assert (
        simulation.posts["links"]
        .explode()
        .drop_nulls()
        .str.contains(r"^https://\w+\.example/")
        .all()
    )


def test_spam_flood_comes_from_few_dedicated_accounts(simulation):
    flood = simulation.ground_truth.flood
    spam = simulation.posts.filter(pl.col("author").is_in(flood.accounts))
    assert len(flood.accounts) < 10
    assert len(spam) == flood.size > 500
    assert spam["time"].is_between(flood.onset, flood.end).all()
    assert spam["text"].str.contains_any(flood.keywords, ascii_case_insensitive=True).all()
