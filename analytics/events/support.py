"""Finds and counts the posts that support an event.

A post supports an event if it has a core word and enough of its words are the event's. The second
condition excludes posts that are stuffed with trending hashtags.
"""

import numpy as np
import polars as pl

from analytics.api.snapshot import Event
from analytics.core.arrays import BoolArray, IntArray, expand_ranges, mark_run_starts
from analytics.core.frames import reshape_to_lists
from analytics.core.times import HOUR, MINUTE
from analytics.events.duplicates import mark_duplicates
from analytics.events.inverted_index import InvertedIndex
from analytics.text.tokenizer import hash_terms, tokenize_posts

MIN_WORD_FRACTION = 1 / 15  # of a post's words; the paper's "contribution"
HISTORY_SECONDS = 6 * HOUR
HISTORY_BIN_COUNT = 12

_FILTER_SIZE = 1 << 17  # a power of two, so that a bit mask gives the remainder
_VERSION_TIME_STRIDE = 1 << 33  # seconds; gives each version a disjoint range of timestamps
# Bin edges, in seconds relative to the snapshot.
_HISTORY_EDGES = np.linspace(-HISTORY_SECONDS, 0, HISTORY_BIN_COUNT + 1).astype(int)
_RECENT_EDGES = np.arange(-HOUR, 1, 5 * MINUTE)
_NEXT_HOUR_EDGES = np.array([0, HOUR])


def find_support_pairs(posts: pl.DataFrame, events: pl.DataFrame) -> tuple[IntArray, IntArray]:
    """Return the sorted (row of `events`, row of `posts`) pairs where the post supports the event.

    `events` has `words`, `core`, and the range of post rows to search, `start` to `stop`.
    """
    words = pl.col("words")
    terms = (
        events.with_row_index("event")
        .with_columns(key=hash_terms(words), index=pl.int_ranges(words.list.len()))
        .explode("key", "index", empty_as_null=False)
        .select("event", "start", "stop", "key", is_core=pl.col("index") < pl.col("core"))
    )
    first_row = int(events["start"].to_numpy().min(initial=len(posts)))
    word_counts: IntArray = posts["term_hashes"].list.len().fill_null(0).to_numpy()
    post_keys = posts["term_hashes"][first_row:].explode(empty_as_null=False, keep_nulls=False)
    index = _index_terms(post_keys.to_numpy(), word_counts, first_row, terms["key"].to_numpy())
    keys, starts, stops, event = (
        terms[name].to_numpy().astype(np.int64) for name in ("key", "start", "stop", "event")
    )
    term, offsets = expand_ranges(index.find_offsets(keys, starts), index.find_offsets(keys, stops))
    # The lowest bit is 0 for a core word, which sorts a post's core words first.
    packed = index.get_values(offsets) << 1 | ~terms["is_core"].to_numpy()[term]
    matches = InvertedIndex(event[term], packed)
    event, packed = matches.keys, matches.values
    post = packed >> 1
    firsts = np.flatnonzero(mark_run_starts(event) | mark_run_starts(post))
    match_counts = np.diff(firsts, append=len(post))
    event, post, has_core = event[firsts], post[firsts], packed[firsts] & 1 == 0
    is_support = has_core & (match_counts >= MIN_WORD_FRACTION * word_counts[post])
    return event[is_support], post[is_support]


def _index_terms(
    post_keys: IntArray, word_counts: IntArray, first_row: int, query_keys: IntArray
) -> InvertedIndex:
    """Map `query_keys`, and a few other terms, to their posts from `first_row` on."""
    is_queried = np.zeros(_FILTER_SIZE, dtype=bool)  # a Bloom filter with one hash function
    is_queried[query_keys & (_FILTER_SIZE - 1)] = True
    offsets = np.flatnonzero(is_queried.take(post_keys & (_FILTER_SIZE - 1)))
    rows = np.arange(first_row, len(word_counts)).repeat(word_counts[first_row:])
    return InvertedIndex(post_keys[offsets].astype(np.int64), rows[offsets])


def filter_supporting_posts(posts: pl.DataFrame, event: Event) -> pl.DataFrame:
    """Return the rows of `posts`, which need not be tokenized, that support `event`."""
    query = {"words": [event.words], "core": event.core_word_count, "start": 0, "stop": len(posts)}
    return posts[find_support_pairs(tokenize_posts(posts.select("text")), pl.DataFrame(query))[1]]


def count_supporting_posts(rows: pl.DataFrame, posts: pl.DataFrame) -> pl.DataFrame:
    """Return the count fields of `Event` for `rows` (`timestamp`, `version`, `words`, `core`).

    `posts` starts `HISTORY_SECONDS` before the first row, and each counts as its `weight`.
    `next_hour_count` is partial where `posts` ends within that hour.
    """
    timestamps = posts["timestamp"].to_numpy()
    versions = (
        rows.group_by("version")
        .agg(pl.col("words", "core").first(), first=pl.min("timestamp"), last=pl.max("timestamp"))
        .sort("version")
    )
    versions = versions.with_columns(
        start=timestamps.searchsorted(versions["first"].to_numpy() - HISTORY_SECONDS),
        stop=timestamps.searchsorted(versions["last"].to_numpy() + HOUR),
    )
    version, post = find_support_pairs(posts, versions)
    index = InvertedIndex(version, timestamps[post])

    row_versions = versions["version"].to_numpy().searchsorted(rows["version"].to_numpy())[:, None]
    now = rows["timestamp"].to_numpy()[:, None]
    recent, history, next_hour = (
        index.find_offsets(row_versions, now + edges)
        for edges in (_RECENT_EDGES, _HISTORY_EDGES, _NEXT_HOUR_EDGES)
    )
    past_hour = recent[:, [0, -1]]

    accounts, weights, is_independent, is_repost = (
        posts[name].to_numpy()[post] for name in ("account", "weight", "is_independent", "repost")
    )
    is_repeat = mark_duplicates(accounts, version * _VERSION_TIME_STRIDE + timestamps[post], HOUR)
    cumulative = _compute_prefix_sums(weights)
    return pl.DataFrame(
        {
            "count": _sum_bins(cumulative, past_hour),
            "accounts": _sum_bins(_compute_prefix_sums(weights * ~is_repeat), past_hour),
            "voices": _sum_bins(_compute_prefix_sums(is_independent), past_hour),
            "reposts": _sum_bins(_compute_prefix_sums(weights * is_repost), past_hour),
            "recent": reshape_to_lists(_sum_bins(cumulative, recent), HISTORY_BIN_COUNT),
            "history": reshape_to_lists(_sum_bins(cumulative, history), HISTORY_BIN_COUNT),
            "next_hour_count": _sum_bins(cumulative, next_hour),
        }
    )


def _compute_prefix_sums(values: IntArray | BoolArray) -> IntArray:
    return np.append(0, np.cumsum(values, dtype=np.int64))


def _sum_bins(prefix_sums: IntArray, edges: IntArray) -> pl.Series:
    return pl.Series(np.diff(prefix_sums[edges]).ravel())
