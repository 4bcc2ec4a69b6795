"""Simulates a stream in four stages: accounts, post skeletons, cascades and text."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from analytics.core.times import DAY, HOUR, to_datetime
from samples.background_posts import describe_activities, generate_background_posts
from samples.cascades import simulate_cascades
from samples.events import (
    SCHEDULE_SECONDS,
    SPAM_OFFSET,
    ScheduledEvent,
    describe_event,
    describe_spam_flood,
    generate_event_posts,
    generate_spam_posts,
    schedule_events,
)
from samples.ground_truth import GroundTruth, Storm
from samples.population import Population, generate_population
from samples.posts import generate_post_texts
from samples.scenario import START, read_scenario

SAMPLE_POSTS_PER_DAY = 10_000  # event and spam sizes are specified at this scale
ORIGINAL_FRACTION = 0.7  # of background posts; the rest are responses
DAILY_POSTS_PER_RESIDENT = 1.5
MIN_RESIDENTS = 100
GEOTAGGED_FRACTION = 0.15
FIRST_POST_ID = 1_000_001
STORM_DURATION_SECONDS = 20 * HOUR


@dataclass(frozen=True)
class Simulation:
    posts: pl.DataFrame  # sorted by time, with column names from `POST_SCHEMA`
    topics: pl.Series  # for each post: a background topic's name, "EVENT/ASPECT" or "flood"
    follows: pl.DataFrame  # follower, followee
    accounts: pl.DataFrame  # author, true `influence`, and median `delay` in seconds
    ground_truth: GroundTruth


def simulate_stream(
    seed: int = 0,
    days: int = 12,
    posts_per_day: int = SAMPLE_POSTS_PER_DAY,
    *,
    events: bool = True,
    flood: bool = True,
    storm: bool = True,
) -> Simulation:
    """Simulate `days` from `START`. The sample recording is the last week of the defaults.

    `posts_per_day` is the approximate background volume. Events, the spam flood and the storm are
    additional, and scale with it. `seed` affects accounts, posts and text, but not the schedule.
    """
    if days < 1 or posts_per_day < 1:
        raise ValueError(f"{days=} and {posts_per_day=} must both be at least 1.")
    scenario, rng = read_scenario(), np.random.default_rng(seed)
    scale, end = posts_per_day / SAMPLE_POSTS_PER_DAY, days * DAY
    resident_count = max(round(posts_per_day / DAILY_POSTS_PER_RESIDENT), MIN_RESIDENTS)
    population = generate_population(scenario, resident_count, rng)

    schedule, storm_offsets = schedule_events(scenario, days) if events else [], range(0)
    if storm:
        storm_start = _align_to_end(scenario.events["storm"].offset, end)
        storm_offsets = range(storm_start, min(storm_start + STORM_DURATION_SECONDS, end))
        schedule.append(ScheduledEvent("storm", scenario.events["storm"], storm_start))
    schedule.sort(key=lambda event: event.offset)

    rate = posts_per_day * ORIGINAL_FRACTION
    skeletons = [generate_background_posts(scenario, population, days, rate, storm_offsets, rng)]
    for index, event in enumerate(schedule):
        skeletons.append(generate_event_posts(event, index, population, scale, rng))
    if flood:
        skeletons.append(
            generate_spam_posts(_align_to_end(SPAM_OFFSET, end), population, scale, rng)
        )
    posts = simulate_cascades(pl.concat(skeletons), population, rng)
    posts = posts.with_columns(text=generate_post_texts(posts, scenario.grammar, population, rng))
    posts = _add_recording_columns(posts, population, rng).filter(pl.col("offset") < end)

    posts_by_event = posts.drop_nulls("event_index").partition_by("event_index", as_dict=True)
    storm_times = (START + timedelta(seconds=s) for s in (storm_offsets.start, storm_offsets.stop))
    ground_truth = GroundTruth(
        tuple(describe_event(schedule[index], rows) for (index,), rows in posts_by_event.items()),
        describe_spam_flood(posts, scenario.spam_keywords) if flood else None,
        Storm(*storm_times) if storm else None,
        describe_activities(scenario),
    )
    return Simulation(
        posts.select(
            *("id", "time", "author", "text", "lang", "reply_to", "repost_of", "quote_of"),
            *("links", "place", "followers", "friends"),
        ),
        posts["topic"],
        population.build_follow_table(),
        population.accounts.select("author", "influence", "delay"),
        ground_truth,
    )


def _align_to_end(offset: int, end: int) -> int:
    """Shift `offset` by whole days to keep its distance from `end`, but not before day 1."""
    return max(offset + end - SCHEDULE_SECONDS, offset % DAY)


def _add_recording_columns(
    posts: pl.DataFrame, population: Population, rng: np.random.Generator
) -> pl.DataFrame:
    """Add ids, times, parents and profile fields, and sort by time."""
    ids = (posts["offset"].rank("ordinal") - 1 + FIRST_POST_ID).cast(pl.String)
    profiles = population.accounts.select("author", "place", "followers", "friends")

    def select_parent_id(*forms: str) -> pl.Expr:
        return pl.when(pl.col("form").is_in(forms)).then(ids[posts["parent"]])

    return (
        posts.hstack(profiles[posts["account"]])
        .with_columns(
            id=ids,
            time=to_datetime(pl.col("offset") + int(START.timestamp())),
            lang=pl.lit("en"),
            reply_to=select_parent_id("reply", "retort"),
            repost_of=select_parent_id("repost"),
            quote_of=select_parent_id("quote"),
            links=pl.concat_list("link").list.drop_nulls(),
            place=pl.when(pl.Series(rng.random(len(posts)) < GEOTAGGED_FRACTION)).then("place"),
        )
        .sort("offset", "row")
    )
