"""Simulated events and the spam flood: the time and the topic of each original post."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray, IntArray
from analytics.core.times import DAY, HOUR, MINUTE
from samples.background_posts import WEEKDAY_PROFILE
from samples.ground_truth import Aspect, SimulatedEvent, SpamFlood
from samples.population import Population
from samples.posts import create_skeletons, sample_links, sample_virality
from samples.scenario import EventSpec, Scenario

SCHEDULE_SECONDS = 12 * DAY  # a longer stream repeats the events with this period
DELAY_SIGMA = 1.2  # log-normal: a sharp rise and a slow decay
P90_TO_MEDIAN_RATIO = np.exp(1.2816 * DELAY_SIGMA)
SECOND_PEAK_DURATION_RATIO = 0.4  # shorter than the first, since the audience is already attentive
LAGGING_FRACTION = 0.3  # of posts are about the previous aspect
LINK_FRACTION = 0.1  # of posts link to their aspect's article
MEAN_VIRALITY = 0.18
HEADLINE_VIRALITY = 0.075  # multiplied by the square root of the event's post count
PREVIEW_VIRALITY_FACTOR = 0.15  # for a headline that precedes a scheduled event
HEADLINE_DELAY_SECONDS = 6 * MINUTE

SPAM_OFFSET = 8 * DAY + 21 * HOUR  # within the 12-day schedule
SPAM_POST_COUNT = 700  # at the sample's scale, where it doubles a normal evening's volume
SPAM_DURATION_SECONDS = 45 * MINUTE


@dataclass(frozen=True)
class ScheduledEvent:
    name: str
    spec: EventSpec
    offset: int


def schedule_events(scenario: Scenario, days: int) -> list[ScheduledEvent]:
    return [
        ScheduledEvent(name, spec, offset)
        for name, spec in scenario.events.items()
        if spec.kind != "storm"
        for offset in range(spec.offset, days * DAY, SCHEDULE_SECONDS)
    ]


def generate_event_posts(
    event: ScheduledEvent,
    index: int,
    population: Population,
    scale: float,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Return skeletons of residents' posts, and of one news outlet's headline for each aspect."""
    spec, aspect_count = event.spec, len(event.spec.aspects)
    count = max(round(spec.post_count * scale), aspect_count)
    offsets = _warp_delays(event.offset, np.sort(_sample_delays(spec, count, rng)))
    latest_aspect = np.arange(count) * aspect_count // count
    first_rows = np.searchsorted(latest_aspect, np.arange(aspect_count))
    aspect = _sample_aspects(latest_aspect, spec, rng)
    aspect[first_rows] = latest_aspect[first_rows]

    topics = pl.Series([f"{event.name}/{name}" for name in spec.aspects])
    outlets = rng.integers(population.outlet_count, size=aspect_count)
    outlet_names = population.accounts["author"][outlets]
    article_links = pl.concat([sample_links(name, 1, rng) for name in outlet_names])
    posts = create_skeletons(
        offsets,
        population.sample_authors(count, rng),
        topic=topics[aspect],
        virality=sample_virality(MEAN_VIRALITY, count, rng),
        link=article_links[aspect],
    )
    headline_offsets = offsets[first_rows] + HEADLINE_DELAY_SECONDS
    headlines = create_skeletons(
        headline_offsets,
        outlets,
        topic=topics,
        form=pl.lit("headline"),
        virality=pl.Series(_compute_headline_virality(spec)),
        link=article_links,
    )
    has_link = (rng.random(count) < LINK_FRACTION) & (offsets > headline_offsets[aspect])
    posts = posts.with_columns(link=pl.when(pl.Series(has_link)).then("link"))
    return pl.concat([posts, headlines]).with_columns(event_index=pl.lit(index, pl.Int64))


def describe_event(event: ScheduledEvent, posts: pl.DataFrame) -> SimulatedEvent:
    """Build the ground truth of `event` from its `posts`, which must be sorted by time."""
    originals = posts.filter(pl.col("parent").is_null())
    aspects = tuple(
        Aspect(topic.partition("/")[2], rows["time"][0], tuple(rows["id"]))
        for (topic,), rows in originals.group_by("topic", maintain_order=True)
    )
    spec, onset = event.spec, aspects[0].onset
    return SimulatedEvent(event.name, spec.kind, onset, spec.keywords, aspects, len(posts))


def _sample_delays(spec: EventSpec, count: int, rng: np.random.Generator) -> FloatArray:
    """Return the seconds from the event's start to each post. Aspects have equal post counts."""
    duration, aspect_size = spec.duration_hours * HOUR, -(-count // len(spec.aspects))
    delays = rng.lognormal(np.log(duration / P90_TO_MEDIAN_RATIO), DELAY_SIGMA, count)
    if spec.kind == "scheduled":
        delays[:aspect_size] = -duration * rng.beta(1, 3, aspect_size)
    else:
        delays[0] = 0
    if spec.second_peak_hours:
        delays[-aspect_size:] *= SECOND_PEAK_DURATION_RATIO
        delays[-aspect_size:] += spec.second_peak_hours * HOUR
    return delays


def _warp_delays(start: int, delays: FloatArray) -> FloatArray:
    """Convert `delays` to offsets, stretching the hours with fewer users online than at `start`."""
    hours = np.arange(-24, 24 * 30) + start // HOUR
    profile = np.array(WEEKDAY_PROFILE)
    speed = np.minimum(profile[hours % 24] / WEEKDAY_PROFILE[start // HOUR % 24], 1)
    warped_hours = (np.cumsum(speed) - speed) * HOUR
    warped_offsets: FloatArray = np.interp(start, hours * HOUR, warped_hours) + delays
    return np.interp(warped_offsets, warped_hours, hours * HOUR).round()


def _compute_headline_virality(spec: EventSpec) -> FloatArray:
    ranks = np.arange(1, len(spec.aspects) + 1)
    virality: FloatArray = HEADLINE_VIRALITY * np.sqrt(spec.post_count / ranks)
    if spec.kind == "scheduled":
        virality[0] *= PREVIEW_VIRALITY_FACTOR
    return virality


def _sample_aspects(latest: IntArray, spec: EventSpec, rng: np.random.Generator) -> IntArray:
    # The first aspect of a scheduled event is a preview, which stops once the event starts.
    earliest = np.minimum(latest, int(spec.kind == "scheduled"))
    return np.maximum(latest - (rng.random(len(latest)) < LAGGING_FRACTION), earliest)


def generate_spam_posts(
    offset: int, population: Population, scale: float, rng: np.random.Generator
) -> pl.DataFrame:
    """A few accounts repeat a few texts, which get no responses."""
    count = max(round(SPAM_POST_COUNT * scale), 1)
    return create_skeletons(
        offset + rng.uniform(0, SPAM_DURATION_SECONDS, count),
        rng.choice(population.spammers, count),
        topic=pl.lit("flood"),
        virality=pl.lit(0),
        link=pl.lit(sample_links("snazzlecoin", 1, rng).item()),
    )


def describe_spam_flood(posts: pl.DataFrame, keywords: tuple[str, ...]) -> SpamFlood:
    spam = posts.filter(topic="flood")
    accounts = tuple(spam["author"].unique().sort())
    return SpamFlood(spam["time"][0], spam["time"][-1], keywords, accounts, len(spam))
