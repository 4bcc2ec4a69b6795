import pickle
import random
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import pytest

from analytics.api.analyzer import AnalysisSettings
from analytics.api.snapshot import VolumeStats
from analytics.core.times import DAY, HOUR, MINUTE
from analytics.query.rules import Rule
from replay.engine.config import ReplayConfig
from replay.engine.driver import replay_store
from replay.lookups.search import MAX_SEARCH_RESULTS, count_term_matches, filter_muted, search_posts
from replay.lookups.watch_terms import WatchTermLookup

START = 19_000 * DAY
WATCH_TERMS = Rule.from_term("tea"), Rule.from_term("@ada")
GAP = range(START + 2 * DAY - 3 * HOUR, START + 2 * DAY)


def make_posts(end=START + 4 * DAY):
    rng, posts = random.Random(0), []
    for timestamp in range(START, end, 7 * MINUTE):
        text, author = rng.choice(["teas at ten", "steam", "no milk"]), rng.choice(["ada", "bo"])
        if timestamp not in GAP:
            time = datetime.fromtimestamp(timestamp, UTC).isoformat()
            posts.append({"id": str(timestamp), "time": time, "author": author, "text": text})
    return posts


def create_lookup(config):
    return WatchTermLookup(config.open_store(), config, WATCH_TERMS)


@pytest.fixture
def config(write_file, monkeypatch):
    monkeypatch.setattr("replay.store.external_sort.PARTITION_POSTS", 256)
    monkeypatch.setattr("replay.store.external_sort.SAMPLING_STRIDE", 2)
    return ReplayConfig((write_file(make_posts()),), settings=AnalysisSettings(zone="Asia/Kolkata"))


def test_term_volume_matches_full_replay_with_that_term(config):
    replay_config = replace(config, settings=replace(config.settings, rules=WATCH_TERMS))
    frames = [frame for frame in replay_store(config.open_store(), replay_config) if len(frame)]
    snapshot = frames[-1].row(-1, named=True)
    terms = create_lookup(config).get_at_time(int(snapshot["time"].timestamp()))
    volumes = [term.volume for term in terms]
    assert volumes == msgspec.convert(snapshot["rhythms"][:2], list[VolumeStats])
    assert all(volume.expected and volume.surge_threshold for volume in volumes)


def test_result_is_independent_of_earlier_queries_and_later_posts(config, write_file):
    timestamp, lookup = START + 3 * DAY + 10 * HOUR + 17 * MINUTE, create_lookup(config)
    for other in (START + DAY + HOUR, GAP.stop + MINUTE, START + 4 * DAY, START + MINUTE):
        lookup.get_at_time(other)
    truncated = replace(config, paths=(write_file(make_posts(end=timestamp)),))
    assert lookup.get_at_time(timestamp) == create_lookup(truncated).get_at_time(timestamp)


def test_cached_states_can_be_pickled_and_hold_no_store(config):
    lookup, timestamp = create_lookup(config), START + 3 * DAY + HOUR
    expected = lookup.get_at_time(timestamp)
    serialized = pickle.dumps(lookup._states)
    assert b"replay.store" not in serialized
    lookup._states = pickle.loads(serialized)
    assert lookup.get_at_time(timestamp) == expected


def test_term_count_matches_search_results(config):
    store, timestamp = config.open_store(), START + 6 * HOUR
    expected_ids = [post["id"] for post in make_posts(end=timestamp) if "teas" in post["text"]]
    assert [post.id for post in search_posts(store, "TEA", (), timestamp)] == expected_ids[::-1]
    assert count_term_matches(store, WATCH_TERMS, START, timestamp)[0] == len(expected_ids)
    assert sum(create_lookup(config).get_at_time(timestamp)[0].history) == len(expected_ids)


@pytest.mark.parametrize("oldest_first", [False, True])
def test_search_spans_partitions_and_excludes_muted_posts(config, oldest_first):
    store, timestamp = config.open_store(), START + 3 * DAY
    assert len(store.partitions) > 2
    ids = [post["id"] for post in make_posts(end=timestamp) if post["author"] == "bo"]
    results = search_posts(store, "", ["@ada"], timestamp, oldest_first=oldest_first)
    assert [post.id for post in results] == sorted(ids, reverse=not oldest_first)[
        :MAX_SEARCH_RESULTS
    ]


def test_oldest_first_search_begins_at_start(config):
    start, end = START + 2 * DAY + HOUR, START + 3 * DAY
    results = search_posts(config.open_store(), "", (), end, start=start, oldest_first=True)
    assert int(results[0].id) == min(t for p in make_posts() if (t := int(p["id"])) >= start)


def test_mute_matches_whole_words_and_keeps_posts_without_text():
    rows = [("ada", "tea"), ("bo", "steam"), (None, None), ("cy", "ask @Ada")]
    assert filter_muted(rows, ["tea", "@ada"], lambda row: row) == rows[1:3]
