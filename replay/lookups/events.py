"""Lookups about events: their posts, the topics outside them, and their forecast results."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from analytics.api.post import Post
from analytics.api.snapshot import Event, ForecastOutcome
from analytics.core.times import HOUR
from replay.playback.snapshot_log import SnapshotLog
from replay.store.store import Store
lazy from analytics.events.background_topics import Topic, find_background_topics
lazy from analytics.events.support import filter_supporting_posts
lazy from analytics.text.sentences import compute_style, extract_sentences, format_sentence
lazy from analytics.text.tokenizer import build_stem_prefilter, hash_terms, tokenize_posts

MAX_DUPLICATE_GROUPS = 100  # more than a user scrolls through
MAX_SCANNED_POSTS, MAX_TOKENIZED_POSTS = 500_000, 30_000  # bound the latency in a dense stream
MAX_TOPICS = 40  # fills a tall panel
MIN_TOPIC_POSTS = 100  # if the past hour has fewer, earlier posts are included
FORECAST_HISTORY_HOURS = 6  # the range of an event's chart


@dataclass(frozen=True)
class DuplicateGroup:
    """The earliest of `copies` posts that have the same text fingerprint."""

    time: datetime
    author: str | None
    text: str | None
    copies: int


@dataclass(frozen=True)
class BackgroundTopics:
    topics: Sequence[Topic]
    start: datetime | None  # of the earliest post, if that is before the past hour


@dataclass(frozen=True)
class ForecastResult:
    event: Event  # when the forecast was made
    outcome: ForecastOutcome


def find_supporting_posts(store: Store, event: Event, start: int, end: int) -> pl.DataFrame:
    prefilter = build_stem_prefilter(event.words[: event.core_word_count])
    candidates = store.get_latest_posts(start, end, MAX_SCANNED_POSTS, prefilter)
    return filter_supporting_posts(candidates.tail(MAX_TOKENIZED_POSTS), event)


def group_event_posts(store: Store, event: Event, timestamp: int) -> list[DuplicateGroup]:
    """Group the supporting posts of the hour before `timestamp`: largest first, then newest."""
    groups = (
        tokenize_posts(find_supporting_posts(store, event, timestamp - HOUR, timestamp))
        .sort("time", "id")
        .group_by("text_fingerprint")
        .agg(pl.col("id", "time", "author", "text").first(), copies=pl.len())
        .sort("copies", "time", "id", descending=True)
        .select("time", "author", "text", "copies")
    )
    return [DuplicateGroup(*row) for row in groups.head(MAX_DUPLICATE_GROUPS).rows()]


def find_other_topics(store: Store, events: Sequence[Event], timestamp: int) -> BackgroundTopics:
    """Return the topics of the latest posts that have no core word of `events`."""
    hour_count = store.count_posts(timestamp - HOUR, timestamp)
    max_posts = min(max(hour_count, MIN_TOPIC_POSTS), MAX_TOKENIZED_POSTS)
    posts = tokenize_posts(store.get_latest_posts(0, timestamp, max_posts))
    is_extended = posts.height > 0 and posts["time"][0].timestamp() < timestamp - HOUR
    start = posts["time"][0] if is_extended else None
    if core_words := [*event.words[: event.core_word_count] for event in events]:
        core_hashes = hash_terms(pl.lit(core_words, pl.List(pl.String)))
        posts = posts.filter(
            pl.col("term_hashes").list.set_intersection(core_hashes).list.len() == 0
        )
    topics = find_background_topics(posts, MAX_TOPICS, max(hour_count / MAX_TOKENIZED_POSTS, 1))
    return BackgroundTopics(topics or _quote_latest_posts(posts), start)


def _quote_latest_posts(posts: pl.DataFrame) -> list[Topic]:
    """Return a sentence of each of the latest texts, for when none of `posts` is a statement."""
    rows = (
        posts.drop_nulls("text")
        .with_columns(copies=pl.len().over("text"))
        .unique("text", keep="last", maintain_order=True)
        .select("id", "time", "author", "text", "copies")
    )
    return [
        Topic(format_sentence(max(sentences, key=compute_style)), Post(id, time, author, text), n)
        for id, time, author, text, n in rows.tail(MAX_TOPICS).reverse().rows()
        if (sentences := extract_sentences(text))
    ]


def get_forecast_results(snapshot_log: SnapshotLog, timestamp: int) -> list[ForecastResult]:
    """Return the forecasts that resolved at `timestamp` and whole hours before, newest first."""
    results = []
    for end in range(timestamp, timestamp - FORECAST_HISTORY_HOURS * HOUR, -HOUR):
        resolved = snapshot_log.find_latest_timestamp(end) == end and snapshot_log.get_snapshot(end)
        if resolved and (issued := snapshot_log.get_snapshot(end - HOUR)):
            outcomes = {outcome.id: outcome for outcome in resolved.outcomes}
            events = (event for event in issued.events if event.id in outcomes)
            results += [ForecastResult(event, outcomes[event.id]) for event in events]
    return [result for result in results if result.event.forecast.is_reliable]
