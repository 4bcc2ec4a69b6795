"""Headlines, developments and ranking on synthetic streams."""

import numpy as np
import polars as pl
import pytest

from analytics.core.times import HOUR, MINUTE
from analytics.events.analyzer import EventAnalyzer
from analytics.events.background_topics import find_background_topics
from analytics.text.tokenizer import tokenize_posts
from tests.support.stream_factories import (
    FOOTBALL_WORDS,
    START_TIMESTAMP,
    make_background_posts,
    make_event_posts,
    make_posts,
    make_sentences,
    merge_posts,
    run_engine,
    unnest_snapshots,
)

ONSET = 20 * HOUR
BACKGROUND = make_background_posts(26)
STATEMENT = "The harbour bridge has collapsed after a barge hit a girder."


def detect_events(*posts, step=60):
    return unnest_snapshots(run_engine(merge_posts(*posts), [EventAnalyzer], step=step))


def get_first_row(events, offset):
    return events.filter(timestamp=offset).row(0, named=True)


def get_developments(events):
    return events.filter(pl.col("updated").dt.epoch("s") == pl.col("timestamp") + START_TIMESTAMP)


def make_reactions(start, words, count, seconds):
    """Each post has all of `words` and three background words, in lowercase and in random order."""
    rng = np.random.default_rng(start)
    texts = [" ".join(rng.permutation([*words, *s.split()])) for s in make_sentences(rng, count, 3)]
    offsets = np.linspace(start, start + seconds, count, endpoint=False).astype(int)
    name = f"{words[0]}{start}"
    return make_posts(offsets, texts, [f"{name}_{n}" for n in range(count)], name)


@pytest.fixture(scope="module")
def bridge_posts():
    statement = make_posts(
        [ONSET + 200], [f"BREAKING: {STATEMENT} https://a.example/1"], ["desk"], "s"
    )
    return merge_posts(BACKGROUND, make_event_posts(ONSET, count=90, minutes=45), statement)


def test_headline_is_the_statement_and_names_its_post(bridge_posts):
    row = get_first_row(detect_events(bridge_posts), ONSET + 30 * MINUTE)
    assert (row["headline"], row["post"]["author"]) == (STATEMENT, "desk")


@pytest.mark.parametrize(
    "text",
    [
        "Harbour bridge collapse: divers say barge girder was sabotaged by Smithson today.",
        "The harbour bridge collapse is fake say the divers at the barge and girder.",
    ],
)
def test_one_account_cannot_write_the_headline(bridge_posts, text):
    offsets = ONSET + 15 * MINUTE + 10 * np.arange(30)
    texts = [f"{filler}. {text}" for filler in make_sentences(np.random.default_rng(0), 30, 2)]
    events = detect_events(bridge_posts, make_posts(offsets, texts, ["troll"] * 30, "troll"))
    assert len(events) > 30
    assert not events["headline"].str.contains("Smithson|fake").any()


def test_new_event_outranks_a_larger_one_and_then_sinks():
    large = make_event_posts(ONSET, count=600, minutes=300)
    new = make_event_posts(ONSET + 3 * HOUR, FOOTBALL_WORDS, count=30, minutes=60)
    events = detect_events(BACKGROUND, large, new)
    first_rows = events.filter(pl.col("timestamp").is_first_distinct())
    first_rows = first_rows.filter(pl.col("timestamp").is_between(ONSET + HOUR, ONSET + 5 * HOUR))
    leaders = first_rows["words"].list.first().is_in(FOOTBALL_WORDS).rle().struct.unnest()
    assert leaders["value"].to_list() == [False, True, False]  # two swaps: no flicker
    assert leaders["len"][0] < 2 * 60 + 15


def test_large_event_stays_listed_with_one_id_while_it_is_large():
    background = make_background_posts(50)
    events = detect_events(background, make_event_posts(ONSET, count=1800, minutes=1800), step=600)
    rows = events.filter(pl.col("words").list.contains("bridge"))
    assert rows["id"].n_unique() == 1
    assert set(range(ONSET + 600, ONSET + 30 * HOUR, 600)) <= set(rows["timestamp"])


@pytest.fixture(scope="module")
def match_posts():
    """A dense stream in which one player scores twice, and another right after the first goal."""
    goals = [(20, "okafor"), (23, "lindqvist"), (50, "okafor")]
    reactions = [make_reactions(m * MINUTE, [name, "goal"], 200, 2 * MINUTE) for m, name in goals]
    return merge_posts(make_background_posts(1, rate=9000), *reactions), goals


def test_each_goal_is_first_and_is_one_development(match_posts):
    posts, goals = match_posts
    events = detect_events(posts)
    developments = get_developments(events)
    assert len(developments) == len(goals)
    for (minute, name), entry in zip(goals, developments.iter_rows(named=True), strict=True):
        assert entry["timestamp"] == (minute + 1) * MINUTE
        assert name in entry["headline"]
        assert name in get_first_row(events, (minute + 2) * MINUTE)["headline"]


def test_each_major_development_alerts_with_its_headline(match_posts):
    posts, goals = match_posts
    alerts = unnest_snapshots(run_engine(posts, step=60), "alerts")
    alerts = alerts.filter(kind="event", state="raised").unique("id", maintain_order=True)
    assert len(alerts) == len(goals)
    for (_, name), subject, post in zip(goals, alerts["subject"], alerts["post"], strict=True):
        assert name in subject == post["text"]


def test_recording_that_begins_inside_an_event_shows_it_at_once():
    events = detect_events(make_background_posts(2), make_event_posts(0, count=240, minutes=120))
    assert get_first_row(events, 5 * MINUTE)["words"][0] == "bridge"
    assert get_first_row(events, 2 * HOUR)["words"][0] == "bridge"
    assert len(get_developments(events)) == 1


@pytest.mark.parametrize("stagger", [0, 10 * MINUTE])
@pytest.mark.parametrize("step", [60, 600])
def test_one_shared_new_word_does_not_merge_events(stagger, step):
    stories = [
        make_reactions(
            ONSET + k * stagger + k, ["breaking", f"quake{k}", f"port{k}"], 200, 50 * MINUTE
        )
        for k in range(4)
    ]
    rows = detect_events(BACKGROUND, *stories, step=step).filter(timestamp=ONSET + HOUR)
    for k, story in enumerate(stories):
        row = rows.row(by_predicate=pl.col("words").list.contains(f"quake{k}"), named=True)
        assert row["count"] == (story["time"].dt.epoch("s") < START_TIMESTAMP + ONSET + HOUR).sum()
        assert f"quake{k}" in row["first_post"]["text"]


def test_background_topics_are_sentences_about_what_several_accounts_discuss():
    texts = [
        "The farmers market moves to Dock Road next week",
        "good people at the farmers market",
        "Farmers market strawberries are in",
        *["RT @desk: The library opens late on weekdays from now on"] * 2,
    ]
    posts = make_posts([10, 20, 30, 40, 50], texts, list("abcde"), "topic")
    topics = find_background_topics(tokenize_posts(posts), 2)
    assert [(topic.headline, topic.count) for topic in topics] == [
        (texts[0], 3),
        ("The library opens late on weekdays from now on", 2),
    ]
    assert find_background_topics(tokenize_posts(posts.clear()), 2) == ()


def test_shared_phrase_in_long_distinct_posts_is_an_event():
    phrase = "chemical plant warehouse roof leaking"
    texts = [f"{text} {phrase}" for text in make_sentences(np.random.default_rng(1), 20, 14)]
    posts = make_posts(ONSET + 30 * np.arange(20), texts, [f"u{n}" for n in range(20)], "phrase")
    assert get_first_row(detect_events(BACKGROUND, posts), ONSET + 10 * MINUTE)["count"] == 20


def test_keyword_of_the_whole_stream_raises_no_alert_and_stops_being_listed():
    posts = make_background_posts(14).with_columns(text=pl.col("text") + " seagulls")
    snapshots = run_engine(merge_posts(posts))
    assert unnest_snapshots(snapshots, "alerts").is_empty()
    assert unnest_snapshots(snapshots)["timestamp"].max() < 13 * HOUR


def test_sympathy_does_not_displace_the_statement(bridge_posts):
    fillers = make_sentences(np.random.default_rng(2), 200, 2)
    texts = [
        f"{text}. Praying for everyone at the bridge tonight #PrayForHarbour" for text in fillers
    ]
    offsets = ONSET + 20 * MINUTE + 6 * np.arange(200)
    prayers = make_posts(offsets, texts, [f"p{n}" for n in range(200)], "prayer")
    events = detect_events(bridge_posts, prayers)
    assert not events["headline"].str.contains("Praying").any()
