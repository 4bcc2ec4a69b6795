from datetime import timedelta

import numpy as np
import polars as pl

from analytics.core.schema import PARENT_ID
from samples.scenario import START

TIME = pl.col("time")
WORDS = pl.col("text").str.to_lowercase().str.extract_all("[a-z][a-z']+")


def match_activity_words(activity):
    return WORDS.list.set_intersection(list(activity.words)).list.len() > 0


def test_each_activity_has_exclusive_words(background_only):
    assert {"coffee", "commuting", "nightlife"} <= {
        a.name for a in background_only.ground_truth.activities
    }
    posts = background_only.posts.with_columns(background_only.topics)
    for activity in background_only.ground_truth.activities:
        matches = posts.filter(match_activity_words(activity))
        used = set(matches.select(WORDS.explode()).to_series()) & set(activity.words)
        assert len(used) >= 25
        assert set(activity.seeds) <= used
        assert (matches["topic"] == activity.name).mean() > 0.95


def test_activity_volume_matches_weekly_profile(background_only):
    hour = (TIME.dt.weekday().cast(int) - 1) * 24 + TIME.dt.hour()
    for activity in background_only.ground_truth.activities:
        hours = (
            background_only.posts.filter(PARENT_ID.is_null(), match_activity_words(activity))
            .select(hour)
            .to_series()
        )
        assert np.corrcoef(np.bincount(hours, minlength=168), activity.weekly_profile)[0, 1] > 0.9


def test_storm_reduces_activities_and_increases_total_volume(simulation):
    storm = simulation.ground_truth.storm
    week = pl.duration(days=7)

    def compute_weekly_ratio(posts, end):
        current, previous = (
            posts.filter(t.is_between(storm.onset, end)) for t in (TIME, TIME + week)
        )
        return len(current) / len(previous)

    assert compute_weekly_ratio(simulation.posts, storm.onset + pl.duration(hours=2)) > 1.8
    for activity in simulation.ground_truth.activities:
        posts = simulation.posts.filter(simulation.topics == activity.name)
        assert compute_weekly_ratio(posts, storm.end) < 0.5


def find_bursting_words(posts):
    """Return words with far more authors than in the same hour of other days, Monday-Thursday."""
    counts = (
        posts.filter(
            pl.col("repost_of").is_null(), TIME.is_between(START, START + timedelta(days=4))
        )
        .with_columns(pl.col("text").str.replace_all(r"@\w+", ""))
        .with_columns(word=WORDS)
        .explode("word")
        .group_by("word", day=TIME.dt.day(), hour=TIME.dt.hour())
        .agg(author_count=pl.col("author").n_unique())
    )
    author_count = pl.col("author_count").cast(float)
    expected = (author_count.sum().over("word", "hour") - author_count + 1) / 3
    surprise = author_count * (author_count / expected).log() - author_count + expected
    return set(counts.filter(author_count > 4 * expected, surprise > 25)["word"])


def test_words_burst_only_with_events(simulation, background_only):
    assert {"earthquake", "sinkhole"} <= find_bursting_words(simulation.posts)
    assert find_bursting_words(background_only.posts) == set()
