from collections import Counter

import polars as pl
import pytest

from analytics.core.times import HOUR
from replay.engine.config import ReplayConfig
from replay.lookups.accounts import top_accounts
from replay.lookups.accounts.top_accounts import MAX_TOP_ACCOUNTS, TopAccountCounter
from tests.support.stream_factories import (
    START_TIMESTAMP,
    make_background_posts,
    make_responses,
    merge_posts,
)

ORIGINALS = make_background_posts(6).with_columns(pl.col("author").str.head(6))
# Without "RT @name", the author of an original comes only from its id, often in an earlier chunk.
POSTS = merge_posts(ORIGINALS, make_responses(ORIGINALS, 100).with_columns(text=pl.lit("yes")))


@pytest.fixture
def store(write_file, monkeypatch):
    monkeypatch.setattr("replay.store.external_sort.PARTITION_POSTS", 32)
    monkeypatch.setattr("replay.store.external_sort.SAMPLING_STRIDE", 2)
    monkeypatch.setattr(top_accounts, "MIN_CHUNK_POSTS", 20)
    path = write_file(POSTS.select("id", "time", "author", "text", "repost_of").write_csv())
    return ReplayConfig((path,)).open_store()


def count_to(counter, store, end):
    while (top := counter.advance_to(store, end)) is None:
        pass
    return top


def rank_names(names):
    return sorted(Counter(names).items(), key=lambda row: (-row[1], row[0]))[:MAX_TOP_ACCOUNTS]


def test_rankings_cover_all_posts_from_start_to_cursor_after_any_seek(store):
    start = START_TIMESTAMP + HOUR
    counter, authors = TopAccountCounter(start), dict(POSTS.select("id", "author").rows())
    for end in (start + 3 * HOUR, start + 9 * HOUR, start + HOUR):
        top = count_to(counter, store, end)
        posts = POSTS.filter(pl.col("time").dt.epoch("s").is_between(start, end, "left"))
        assert top.most_active == rank_names(posts["author"])
        assert top.most_reposted == rank_names(map(authors.get, posts["repost_of"].drop_nulls()))
    assert counter.chunk_count > 5


def test_totals_are_bounded(store, monkeypatch):
    monkeypatch.setattr(top_accounts, "MAX_TRACKED_ACCOUNTS", 12)
    top = count_to(TopAccountCounter(0), store, START_TIMESTAMP + 9 * HOUR)
    assert len(top.most_active) == 12
    assert top.most_active[0] == rank_names(POSTS["author"])[0]
