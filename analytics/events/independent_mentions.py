"""Filters term mentions for independence, which separates news from spam.

A mention is *independent* if its post's text is new and its author has not recently used the term.
So any number of posts from two accounts give two mentions, and a thousand copies of a text give
one. It is also *original* unless it is inside a quotation or its post follows a template.
"""

import numpy as np
import polars as pl

from analytics.core.arrays import BoolArray, IntArray, mark_run_starts
from analytics.core.frames import hash_to_key
from analytics.core.times import HOUR, MINUTE
from analytics.events.duplicates import DuplicateDetector
from analytics.events.incident_mentions import add_concept_mentions
from analytics.events.sampling import RateLimitedSampler

TEXT_WINDOW_SECONDS = 6 * HOUR
AUTHOR_WINDOW_SECONDS = 2 * HOUR
SHINGLE_LENGTH = 3  # content words
MIN_QUOTATION_LENGTH = 5  # consecutive content words covered by repeated shingles
MIN_TEMPLATE_FRACTION = 0.6  # of a post's words, covered by repeated shingles
# The windows use gap-adjusted time, in which no interval between posts is longer than this.
# Otherwise every bot would count as independent at once after a gap in collection.
MAX_GAP_SECONDS = 5 * MINUTE
# Denser streams are sampled, so the cost of a step and the scale of a score do not depend on rate.
MAX_POSTS_PER_MINUTE = 240
# A repeated run that is less than this fraction of a post is a shared phrase, not a quotation.
MAX_SHARED_PHRASE_FRACTION = 1 / 3


class IndependentMentionFilter:
    def __init__(self, deduplicate: bool) -> None:
        """With `deduplicate=False`, every mention is independent and original, as in the paper."""
        self._has_concepts = deduplicate
        self._texts = DuplicateDetector(TEXT_WINDOW_SECONDS if deduplicate else -1)
        self._author_terms = DuplicateDetector(AUTHOR_WINDOW_SECONDS if deduplicate else -1)
        self._shingles = DuplicateDetector(TEXT_WINDOW_SECONDS if deduplicate else -1)
        self._adjusted_time = self._last_timestamp = 0
        self._sampler = RateLimitedSampler(MAX_POSTS_PER_MINUTE)

    def extract_mentions(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Return independent mentions: `post` (a `serial`), `timestamp`, `key`, `is_original`."""
        text_key = hash_to_key(pl.col("text_fingerprint"))
        posts = posts.select(
            "timestamp", "account", key="term_hashes", post="serial", text=text_key
        )
        posts = posts.filter(pl.col("key").list.len() > 0)
        times = self._to_gap_adjusted_time(posts["timestamp"].to_numpy())
        is_duplicate = self._texts.mark_batch(posts["text"].to_numpy(), times)
        posts = posts.with_columns(adjusted_time=times).filter(~is_duplicate)
        weights = self._sampler.compute_weights(
            posts["timestamp"].to_numpy(), posts["text"].to_numpy()
        )

        mentions = posts.filter(weights > 0).drop("text").explode("key", empty_as_null=False)
        columns = (mentions[name].to_numpy() for name in ("key", "post", "adjusted_time"))
        mentions = mentions.with_columns(is_original=~self._mark_copied_words(*columns))
        if self._has_concepts:
            mentions = add_concept_mentions(mentions)
        author_terms = mentions["key"].to_numpy() ^ mentions["account"].to_numpy()
        is_repeat = self._author_terms.mark_batch(
            author_terms, mentions["adjusted_time"].to_numpy()
        )
        return mentions.select("post", "timestamp", "key", "is_original").filter(~is_repeat)

    def _mark_copied_words(self, keys: IntArray, serials: IntArray, times: IntArray) -> BoolArray:
        """Mark the words of quotations, and all words of a post that follows a template."""
        starts = np.flatnonzero(serials[: 1 - SHINGLE_LENGTH] == serials[SHINGLE_LENGTH - 1 :])
        shingles = np.zeros(len(starts), dtype=np.int64)
        for offset in range(SHINGLE_LENGTH):
            shingles = (shingles * 1_000_003 + keys[starts + offset]) & (2**31 - 1)
        repeated = starts[self._shingles.mark_batch(shingles, times[starts])]

        def mark_repeated_runs(length: int) -> BoolArray:
            extra = length - SHINGLE_LENGTH
            candidates = repeated[: len(repeated) - extra]
            run_starts = candidates[repeated[extra:] - candidates == extra]
            mask = np.zeros(len(keys), dtype=bool)
            mask[run_starts[:, None] + np.arange(length)] = True
            return mask

        post_indices = np.cumsum(mark_run_starts(serials)) - 1
        lengths, is_quoted = np.bincount(post_indices), mark_repeated_runs(MIN_QUOTATION_LENGTH)
        repeated_counts = np.bincount(post_indices, mark_repeated_runs(SHINGLE_LENGTH))
        is_template = repeated_counts >= MIN_TEMPLATE_FRACTION * lengths
        is_mostly_own = repeated_counts < MAX_SHARED_PHRASE_FRACTION * lengths
        return np.asarray((is_quoted & ~is_mostly_own[post_indices]) | is_template[post_indices])

    def _to_gap_adjusted_time(self, timestamps: IntArray) -> IntArray:
        intervals = np.diff(timestamps, prepend=self._last_timestamp)
        times: IntArray = self._adjusted_time + np.cumsum(np.minimum(intervals, MAX_GAP_SECONDS))
        if len(timestamps):
            self._adjusted_time, self._last_timestamp = int(times[-1]), int(timestamps[-1])
        return times
