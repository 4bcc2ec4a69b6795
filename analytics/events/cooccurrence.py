"""Finds the posts that mention bursting terms, and the terms that co-occur in them."""

import numpy as np
import polars as pl

from analytics.api.post import Post
from analytics.core.arrays import IntArray, expand_ranges
from analytics.core.times import HOUR
from analytics.events.burst_detection import LONG_DRIFT, Burst, BurstDetector
from analytics.events.burst_scores import compute_log_likelihood_ratio
from analytics.events.inverted_index import InvertedIndex
from analytics.events.term_vectors import PostCorpus, TermVector

MIN_CENTRAL_POSTS = 10


class CooccurrenceIndex:
    """Queries on the independent posts and mentions of one batch and the hour before it."""

    def __init__(
        self, posts: pl.DataFrame, mentions: pl.DataFrame, detector: BurstDetector
    ) -> None:
        self.corpus = PostCorpus(posts)
        self._detector = detector
        self._timestamps = posts["timestamp"].to_numpy()
        rows = posts["serial"].to_numpy().searchsorted(mentions["post"])
        self._mentions = InvertedIndex(mentions["key"].to_numpy(), rows)

    def find_onset_post(self, burst: Burst) -> Post:
        """Return the post at the maximum-likelihood change point of the past hour's mentions."""
        now = burst.timestamp
        _, rows = self._find_mentions(np.array([burst.key]), now - HOUR, now)
        counts = np.arange(len(rows), 0, -1)
        totals = self._detector.count_posts(self._timestamps[rows], now)
        baselines = burst.baseline_count, burst.baseline_total
        scores = compute_log_likelihood_ratio(counts, totals, baselines, LONG_DRIFT)
        return self.corpus.get_post(int(rows[scores.round(6).argmax()]))

    def build_vector(self, keys: IntArray, now: int, onset: int, start: int = 0) -> TermVector:
        """Return the vector of the past hour's posts from `start` on that mention `keys`.

        `keys` are best first. Lift is relative to the stream before `onset`, so that a large event
        does not become its own baseline.
        """
        rows = self._find_central_posts(keys, max(start, now - HOUR), now)
        return self.corpus.build_vector(
            rows, keys, lambda terms: self._detector.get_frequencies(terms, now, onset)
        )

    def _find_central_posts(self, keys: IntArray, start: int, stop: int) -> IntArray:
        """Return the rows that mention `keys[0]` or two other keys; if too few, any key.

        A secondary term may also be bursting because of another event.
        """
        key_indices, rows = self._find_mentions(keys, start, stop)
        if not len(rows):
            return rows
        first_row = rows.min()
        votes = np.bincount(rows - first_row, 1 + (key_indices == 0))
        central = np.flatnonzero(votes > 1)
        return first_row + (central if len(central) >= MIN_CENTRAL_POSTS else np.flatnonzero(votes))

    def _find_mentions(self, keys: IntArray, start: int, stop: int) -> tuple[IntArray, IntArray]:
        """Return (index into `keys`, post row) for each mention from `start` until `stop`."""
        row_bounds = self._timestamps.searchsorted([[start], [stop]])
        key_indices, offsets = expand_ranges(*self._mentions.find_offsets(keys, row_bounds))
        return key_indices, self._mentions.get_values(offsets)
