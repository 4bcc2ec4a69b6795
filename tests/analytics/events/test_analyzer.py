"""Event detection on synthetic streams."""

import numpy as np
import polars as pl
import pytest

from analytics.core.times import DAY, HOUR, MINUTE
from analytics.events.analyzer import EventAnalyzer
from tests.support.stream_factories import (
    BACKGROUND_WORDS,
    BRIDGE_WORDS,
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

ONSET = 2 * DAY + 12 * HOUR
BACKGROUND = make_background_posts(72)


def detect_events(*event_posts, background=BACKGROUND, **settings):
    return unnest_snapshots(
        run_engine(merge_posts(background, *event_posts), [EventAnalyzer], **settings)
    )


def filter_by_words(events, words):
    return events.filter(pl.col("words").list.head(3).list.set_intersection(words).list.len() > 0)


def test_background_posts_give_at_most_one_false_event():
    assert detect_events()["id"].n_unique() <= 1


@pytest.mark.parametrize("seed", range(3))
def test_event_is_detected_early_with_stable_id(seed):
    rows = filter_by_words(detect_events(make_event_posts(ONSET, seed=seed), step=60), BRIDGE_WORDS)
    assert rows["id"].n_unique() == 1
    assert rows["timestamp"].is_unique().all()
    assert rows["count"][0] <= 5
    assert rows["started"][0].timestamp() == START_TIMESTAMP + ONSET


@pytest.mark.parametrize("rate", [20, 20_000])
def test_defaults_work_for_sparse_and_dense_streams(rate):
    hours = 48 if rate < 100 else 3
    events = detect_events(
        make_event_posts((hours - 1) * HOUR, minutes=50),
        background=make_background_posts(hours, rate),
    )
    assert set(events["id"]) == set(filter_by_words(events, BRIDGE_WORDS)["id"]) != set()


def test_simultaneous_events_are_separate():
    events = detect_events(
        make_event_posts(ONSET, BRIDGE_WORDS), make_event_posts(ONSET, FOOTBALL_WORDS)
    ).filter(timestamp=ONSET + HOUR)
    assert sorted(events["words"].list.first()) == ["bridge", "derby"]
    for words in events["words"]:
        assert not (set(words) & set(BRIDGE_WORDS) and set(words) & set(FOOTBALL_WORDS))


def test_shared_word_does_not_merge_events():
    first = make_event_posts(ONSET, (*BRIDGE_WORDS, "police"), count=300, minutes=150)
    other = make_event_posts(ONSET + HOUR, (*FOOTBALL_WORDS[:3], "police"), count=150)
    events = detect_events(first, other, step=60).filter(timestamp=ONSET + 2 * HOUR)
    assert sorted(events["words"].list.first()) == ["bridge", "derby"]


def test_first_post_ignores_earlier_background_mention():
    timestamps = [*range(0, ONSET - HOUR, 2 * HOUR), ONSET - 40 * MINUTE]
    texts = [f"bridge {text}" for text in make_sentences(np.random.default_rng(0), len(timestamps))]
    background_mentions = make_posts(timestamps, texts, None, "walk")
    rows = filter_by_words(
        detect_events(
            background_mentions,
            make_event_posts(ONSET, ("bridge", *BACKGROUND_WORDS[:200]), count=200),
        ),
        BRIDGE_WORDS,
    )
    assert rows["started"][0].timestamp() == START_TIMESTAMP + ONSET


def test_event_keeps_id_while_words_drift():
    stages = (
        BRIDGE_WORDS,
        ("divers", "bridge", "survivor", "inquest"),
        ("inquest", "survivor", "coroner", "verdict"),
    )
    events = detect_events(
        *(make_event_posts(ONSET + n * 90 * MINUTE, words) for n, words in enumerate(stages))
    )
    rows = filter_by_words(events, [word for words in stages for word in words])
    assert rows["id"].n_unique() == 1
    assert "bridge" not in rows["words"][-1]


def test_follow_up_by_same_accounts_merges_into_event():
    first = make_event_posts(ONSET, count=90, minutes=90)
    follow_up = make_event_posts(
        ONSET + HOUR, ("inquest", "coroner", "verdict"), count=20, minutes=30
    )
    follow_up = follow_up.with_columns(
        pl.col("text") + " bridge collapse", author=first["author"][:20]
    )
    events = detect_events(first, follow_up, step=60)
    assert filter_by_words(events, ["bridge", "inquest"])["id"].n_unique() == 1


def test_compound_hashtag_merges_into_event():
    tagged = make_event_posts(ONSET + 20 * MINUTE, ("bridgedown", "awful", "scenes", "prayers"))
    events = detect_events(make_event_posts(ONSET), tagged)
    assert filter_by_words(events, ["bridge", "bridgedown"])["id"].n_unique() == 1


def test_event_larger_than_history_stays_listed():
    events = detect_events(
        make_event_posts(4 * HOUR, count=1200, minutes=600), background=make_background_posts(14)
    )
    assert filter_by_words(events, BRIDGE_WORDS).filter(timestamp=13 * HOUR)["count"].item() == 120


def test_ended_event_is_removed():
    assert (
        filter_by_words(detect_events(make_event_posts(ONSET)), BRIDGE_WORDS)["timestamp"].max()
        <= ONSET + 150 * MINUTE
    )


def test_event_of_mostly_reposts_is_detected():
    originals = make_event_posts(ONSET, count=4, minutes=20)
    texts = [f"RT @news: {text}" for text in originals["text"]] * 50
    timestamps = ONSET + 20 * MINUTE + 10 * np.arange(200)
    reposts = make_posts(timestamps, texts, [f"fan{n}" for n in range(200)], "rt")
    rows = filter_by_words(detect_events(originals, reposts), BRIDGE_WORDS).filter(
        timestamp=ONSET + HOUR
    )
    assert rows.select("count", "reposts", "voices").row(0) == (204, 200, 4)


@pytest.mark.parametrize(
    ("accounts", "template"),
    [
        (2, "Quuxcoin megadrop giveaway, claim your voucher {n}"),
        (300, "Quuxcoin megadrop giveaway, claim your voucher {n} https://q.example/{n}"),
        (300, "{word}: Quuxcoin megadrop giveaway, claim your voucher"),
        (2, "{word} quuxcoin {word}ish megadrop"),
        (5, "{word} quuxcoin {word}ish megadrop"),
    ],
)
def test_spam_is_not_an_event(accounts, template):
    words = make_sentences(np.random.default_rng(0), 300, 1)
    texts = [template.format(n=n, word=word) for n, word in enumerate(words)]
    authors = [f"bot{n % accounts}" for n in range(300)]
    spam = make_posts(ONSET + 12 * np.arange(300), texts, authors, "flood")
    assert filter_by_words(detect_events(spam), ["quuxcoin", "megadrop", "giveaway"]).is_empty()


def test_daily_pattern_is_an_event_only_on_first_day():
    greeting = "morning", "sunrise", "breakfast", "awake"
    mornings = [make_event_posts(day * DAY + 7 * HOUR, greeting, minutes=45) for day in range(3)]
    rows = filter_by_words(detect_events(*mornings), greeting)
    assert 0 < rows["timestamp"].max() < DAY


def test_restart_after_gap_is_not_an_event():
    def make_ticker_posts(start, hours):
        return make_event_posts(
            start, ("ticker", "quote", "bid", "spread"), hours * 40, hours * 60, accounts=8
        ).with_columns(author=pl.format("bot{}", pl.int_range(pl.len()) % 8))

    background = merge_posts(
        make_background_posts(30),
        make_background_posts(5, start=2 * DAY),
        make_ticker_posts(0, 30),
        make_ticker_posts(2 * DAY, 5),
    )
    assert detect_events(background=background).filter(pl.col("timestamp") > 2 * DAY).is_empty()


def test_event_is_detected_in_unspaced_script():
    rng = np.random.default_rng(0)
    contexts = ["".join(map(chr, row)) for row in rng.integers(0x4E00, 0x5200, (20, 8))]
    texts = [f"{text[:4]}地震{text[4:]}" for text in contexts]
    quake = make_posts(ONSET + 60 * np.arange(20), texts, [f"u{n}" for n in range(20)], "quake")
    assert "地震" in detect_events(quake).filter(timestamp=ONSET + 30 * MINUTE)["words"].item()


def test_counts_and_outcomes_match_brute_force():
    posts = merge_posts(BACKGROUND, make_event_posts(ONSET, count=120, minutes=150))
    frame = run_engine(posts, [EventAnalyzer])
    word_sets = [
        (t.timestamp() - START_TIMESTAMP, set(text.split()))
        for t, text in posts.select("time", "text").rows()
    ]
    outcome_counts = {
        (o["id"], o["made"].timestamp() - START_TIMESTAMP): o["count"]
        for o in unnest_snapshots(frame, "outcomes").to_dicts()
    }
    events = filter_by_words(unnest_snapshots(frame), BRIDGE_WORDS).to_dicts()
    assert len(events) > 30
    for event in events:
        core, now = set(event["words"][: event["core"]]), event["timestamp"]

        def count_posts(start, stop, core=core):
            return sum(start <= t < stop and bool(words & core) for t, words in word_sets)

        assert event["count"] == sum(event["recent"]) == count_posts(now - HOUR, now)
        assert sum(event["history"]) == count_posts(now - 6 * HOUR, now)
        assert outcome_counts[event["id"], now] == count_posts(now, now + HOUR)


def test_event_phases_and_peak_follow_counts():
    stages = (
        make_event_posts(ONSET, count=100, minutes=100),
        make_event_posts(ONSET + 100 * MINUTE, count=20, minutes=120),
    )
    rows = filter_by_words(detect_events(*stages), BRIDGE_WORDS)
    assert rows["phase"].unique(maintain_order=True).to_list() == [
        "emerging",
        "growing",
        "fading",
        "tail",
    ]
    assert rows["peak"].to_list() == rows["count"].cum_max().to_list()
    assert (
        rows["peaked"][-1].timestamp()
        == START_TIMESTAMP + rows["timestamp"][rows["count"].arg_max()]
    )


def test_event_has_label_category_links_and_posts():
    event_posts = make_event_posts(ONSET).with_columns(
        links=pl.lit(["https://news.example/bridge"])
    )
    event = (
        filter_by_words(detect_events(event_posts), BRIDGE_WORDS)
        .filter(timestamp=ONSET + HOUR)
        .row(0, named=True)
    )
    assert "bridge" in event["label"]
    assert event["category"] == "Incident"
    assert event["links"] == ["https://news.example/bridge"]
    assert event["first_post"]["id"] == event_posts["id"][0]
    assert event["post"]["id"] in event_posts["id"]


def test_paper_ranking_lists_both_event_and_spam():
    spam = make_event_posts(ONSET, FOOTBALL_WORDS, accounts=1)
    events = detect_events(make_event_posts(ONSET), spam, ranking="paper")
    assert len(filter_by_words(events, BRIDGE_WORDS)) > 0
    assert len(filter_by_words(events, FOOTBALL_WORDS)) > 0
    assert filter_by_words(detect_events(spam), FOOTBALL_WORDS).is_empty()
