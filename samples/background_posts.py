"""Background posts: a Poisson process for each topic, with a weekly rate profile."""

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray
from analytics.core.times import DAY, HOUR, MINUTE
from samples.ground_truth import Activity
from samples.population import Population
from samples.posts import create_skeletons, sample_links, sample_virality
from samples.scenario import Scenario, TopicSpec

# The relative number of users online in each hour of the day.
WEEKDAY_PROFILE = (
    8, 5, 3, 2, 2, 3, 6, 11, 14, 15, 15, 16, 18, 18, 16, 16, 17, 19, 20, 21, 22, 21, 18, 13,
)  # fmt: skip
WEEKEND_PROFILE = (11, 8, 5, 3, 2, 2, 3, 5, 9, 13, 16, 18, *WEEKDAY_PROFILE[12:])
WEEK = 7 * DAY
DAILY_VOLUME_SIGMA = 0.04  # log-normal


def compute_weekly_profile(topic: TopicSpec) -> FloatArray:
    """Return the rate in each hour from Monday 00:00, normalized to a mean of 1."""
    weekend = topic.weekend_profile or topic.weekday_profile or WEEKEND_PROFILE
    hours = np.array([topic.weekday_profile or WEEKDAY_PROFILE] * 5 + [weekend] * 2, dtype=float)
    rate: FloatArray = (hours * np.array(topic.day_factors)[:, None]).ravel()
    return rate / float(rate.mean())


def generate_background_posts(
    scenario: Scenario,
    population: Population,
    days: int,
    posts_per_day: float,
    storm_offsets: range,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Return post skeletons at a mean rate of `posts_per_day`, except during `storm_offsets`."""
    offsets = np.arange(0, days * DAY, MINUTE)
    is_storm = (offsets >= storm_offsets.start) & (offsets < storm_offsets.stop)
    daily_factor = rng.lognormal(0, DAILY_VOLUME_SIGMA, days)[offsets // DAY]
    total_weight = sum(topic.weight for topic in scenario.topics.values())
    rate = daily_factor * posts_per_day * MINUTE / DAY / total_weight
    hour_midpoints = np.arange(HOUR / 2, WEEK, HOUR)

    def generate_topic_posts(name: str, topic: TopicSpec) -> pl.DataFrame:
        profile = np.interp(offsets, hour_midpoints, compute_weekly_profile(topic), period=WEEK)
        storm_factor = np.where(is_storm, topic.storm_factor, 1)
        counts = rng.poisson(rate * topic.weight * profile * storm_factor)
        count = int(counts.sum())
        return create_skeletons(
            np.repeat(offsets, counts) + rng.uniform(0, MINUTE, count),
            population.sample_authors(count, rng),
            topic=pl.lit(name),
            virality=sample_virality(topic.mean_virality, count, rng),
            link=sample_links(topic.link_host, count, rng) if topic.link_host else pl.lit(None),
        )

    return pl.concat([generate_topic_posts(*item) for item in scenario.topics.items()])


def describe_activities(scenario: Scenario) -> tuple[Activity, ...]:
    grammar, forms = scenario.grammar, ("post", "reply", "quote")
    vocabularies = {
        name: grammar.collect_words(f"{name}.{form}" for form in forms) for name in scenario.topics
    }
    shared_words = grammar.collect_words(["retort"])

    def find_exclusive_words(name: str) -> set[str]:
        others = (words for other, words in vocabularies.items() if other != name)
        return vocabularies[name].difference(shared_words, *others)

    return tuple(
        Activity(
            name,
            topic.seeds,
            tuple(sorted(find_exclusive_words(name))),
            tuple(compute_weekly_profile(topic).round(3).tolist()),
            topic.storm_factor,
        )
        for name, topic in scenario.topics.items()
        if topic.seeds
    )
