"""Detects terms whose relative frequency among independent mentions has risen sharply.

With relative frequencies, a daily peak or a restart after a gap is no burst. Each term is compared
with its own history, so a term that is common in this stream acts as a stop word in any language.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from analytics.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_column_medians,
    mark_run_starts,
)
from analytics.core.times import DAY, HOUR, MINUTE
from analytics.events.burst_scores import BurstScorer
from analytics.events.incident_mentions import MAX_CONCEPT_KEY
from analytics.events.inverted_index import InvertedIndex

HISTORY_DAYS = 10
MAX_HISTORY_POSTS = 750_000  # independent posts; over two days at the maximum sampling rate
# Time scales in seconds. The long ones suit sparse streams, and are tested against the history.
# The shortest suits dense ones, and is tested against the minutes before it.
LONG_WINDOWS, SHORT_WINDOW = (HOUR, 10 * MINUTE), 2 * MINUTE
WINDOWS = (*LONG_WINDOWS, SHORT_WINDOW)
# Term frequencies are overdispersed, so the null hypothesis allows a rise by this factor.
LONG_DRIFT, SHORT_DRIFT = 2.0, 1.25
MIN_SHORT_RISE, MAX_SURGE = 1.5, 4
RECENT_WINDOW_COUNT = 8  # novelty is measured against this many windows before the latest
# With fewer earlier posts than this, a term bursts when it is in `COLD_START_FREQUENCY` of the
# posts, and lasts while it exceeds `GENERAL_FREQUENCY`, which few content words do in general text.
MIN_HISTORY_POSTS = 100
COLD_START_FREQUENCY, GENERAL_FREQUENCY, GENERAL_SAMPLE_SIZE = 0.08, 0.02, 10_000
COLD_START_LENIENCY = 2  # divides the threshold, since most words are far rarer than that
# A major burst has this novelty, and this much for each post in its window. The latter is about a
# Kullback-Leibler divergence, so it means the same at any rate.
MAJOR_NOVELTY, MAJOR_NOVELTY_PER_POST = 13, 0.06
MIN_MAJOR_ORIGINAL_FRACTION = 0.2  # of its mentions; the rest may quote or follow a template
MIN_MENTIONS = 3
# A text that is copied with small changes has one original mention: a cascade, not an event.
MIN_ORIGINAL_MENTIONS = 2
TIME_OF_DAY_TOLERANCE = 30 * MINUTE  # for daily patterns such as "good morning"

_TOTAL_KEY = 0  # the key under which every independent post is counted once

type _Baselines = tuple[FloatArray, IntArray]  # mentions of each term, and all posts


class Burst(NamedTuple):
    timestamp: int  # the end of the step in which it was detected
    key: int  # the term's hash
    score: float
    baseline_count: float  # mentions of the term before the burst
    baseline_total: int  # independent posts in the same period
    window: int  # seconds
    mention_count: int  # in the window
    novelty: float  # the score against the recent past; near 0 on a plateau
    is_major: bool
    is_cold_start: bool  # scored without a history


class BurstDetector:
    def __init__(self, scorer: BurstScorer, step_seconds: int) -> None:
        self._scorer, self._step_seconds = scorer, step_seconds
        # Each index maps a term hash to the timestamps of its mentions.
        self._history = InvertedIndex()
        self._totals = InvertedIndex()
        self._recent = InvertedIndex()  # from an hour before the batch, so faster to search
        self._recent_originals = InvertedIndex()

    def detect_bursts(self, mentions: pl.DataFrame, batch_start: int) -> list[Burst]:
        """Index a batch's `mentions`. Return its bursts, by timestamp and descending score."""
        self._index_mentions(mentions, batch_start)
        keys, ends = self._find_candidates(HOUR, batch_start)
        # A lower bound on each term's baseline throughout the batch takes one search per term.
        is_first = mark_run_starts(keys)
        history_start = self._get_history_start(int(ends.max(initial=batch_start)))
        bounds = self._history.count_range(keys[is_first], history_start, batch_start - HOUR)
        bounds = bounds[np.cumsum(is_first) - 1]
        bursts = [b for w in LONG_WINDOWS for b in self._test_long_window(keys, ends, bounds, w)]
        bursts += self._test_short_window(batch_start)
        return sorted(bursts, key=lambda burst: (burst.timestamp, -burst.score, burst.key))

    def score_terms(
        self, keys: IntArray, now: IntArray | int, baselines: FloatArray, baseline_totals: IntArray
    ) -> FloatArray:
        """Return each term's best score over `WINDOWS`, against the baseline of its burst."""
        windows = np.array(WINDOWS)[:, None]
        counts = self._recent.count_range(keys, now - windows, now)
        totals = self.count_posts(now - windows, now)
        scores = self._score_window(counts, totals, (baselines, baseline_totals), windows)
        return np.asarray(scores.max(axis=0))

    def count_posts(self, start: IntArray | int, stop: IntArray | int) -> IntArray:
        """Count the independent posts with `start <= timestamp < stop`."""
        return self._totals.count_range(_TOTAL_KEY, start, stop)

    def get_frequencies(self, keys: IntArray, now: int, onset: int) -> FloatArray:
        """Return the fraction of the history's posts before `onset` that mention each term."""
        start = self._get_history_start(now)
        if (total := self.count_posts(start, onset)) < MIN_HISTORY_POSTS:
            return np.full(len(keys), GENERAL_FREQUENCY)
        return np.asarray(np.maximum(self._history.count_range(keys, start, onset), 1) / total)

    def _index_mentions(self, mentions: pl.DataFrame, batch_start: int) -> None:
        oldest = batch_start - HISTORY_DAYS * DAY - HOUR - TIME_OF_DAY_TOLERANCE
        oldest = max(oldest, int(self._get_size_cutoff(batch_start)))
        keys, timestamps, posts, is_original = (
            mentions[name].to_numpy() for name in ("key", "timestamp", "post", "is_original")
        )
        post_times = timestamps[mark_run_starts(posts)]
        totals = InvertedIndex(np.full(len(post_times), _TOTAL_KEY), post_times)
        self._totals.merge_from(totals, oldest)
        self._history.merge_from(new := InvertedIndex(keys, timestamps), oldest)
        self._recent.merge_from(new, batch_start - HOUR)
        originals = InvertedIndex(keys[is_original], timestamps[is_original])
        self._recent_originals.merge_from(originals, batch_start - HOUR)

    def _get_history_start(self, now: IntArray | int) -> IntArray:
        return np.asarray(np.maximum(now - HISTORY_DAYS * DAY, self._get_size_cutoff(now)))

    def _get_size_cutoff(self, now: IntArray | int) -> IntArray:
        """Return the timestamp `MAX_HISTORY_POSTS` posts before `now`, or 0 if there are fewer."""
        if len(self._totals) < MAX_HISTORY_POSTS:
            return np.zeros(np.shape(now), np.int64)
        offsets = self._totals.find_offsets(_TOTAL_KEY, now) - MAX_HISTORY_POSTS
        return np.where(offsets < 0, 0, self._totals.get_values(np.maximum(offsets, 0)))

    def _find_candidates(self, window: int, batch_start: int) -> list[IntArray]:
        """Return (key, step end) for each step with a mention that completes `MIN_MENTIONS`."""
        keys, timestamps = self._recent.find_dense_runs(MIN_MENTIONS, window, batch_start)
        ends = (timestamps // self._step_seconds + 1) * self._step_seconds
        return _filter_arrays(mark_run_starts(keys) | mark_run_starts(ends), keys, ends)

    def _index_steps(self, ends: IntArray) -> tuple[IntArray, IntArray]:
        """Return sorted step ends that include `ends`, and the index of each of `ends` in them."""
        first, last = (ends.min(), ends.max()) if len(ends) else (0, 0)
        if last - first > len(ends) * self._step_seconds:  # too sparse to list every step
            return np.unique(ends, return_inverse=True)
        return np.arange(first, last + 1, self._step_seconds), (ends - first) // self._step_seconds

    def _score_window(
        self, counts: IntArray, totals: IntArray, baselines: _Baselines, window: IntArray | int
    ) -> FloatArray:
        """Score with a Bonferroni correction for the number of windows in an hour."""
        drift = np.where(window == SHORT_WINDOW, SHORT_DRIFT, LONG_DRIFT)
        scores = self._scorer.compute_score(counts, totals, baselines, drift)
        return np.round(scores - np.log(HOUR / window), 3)

    def _count_baselines(self, keys: IntArray, starts: IntArray, stops: IntArray) -> _Baselines:
        counts = self._history.count_range(keys, starts, stops).astype(float)
        return counts, self.count_posts(starts, stops)

    def _test_long_window(
        self, keys: IntArray, ends: IntArray, min_baselines: IntArray, window: int
    ) -> list[Burst]:
        """Test each (key, step end) pair against the history, the cheapest test first."""
        steps, step_indices = self._index_steps(ends)
        history_starts = self._get_history_start(steps)
        totals = self.count_posts(steps - window, steps)[step_indices]
        baseline_totals = self.count_posts(history_starts, steps - window)[step_indices]
        counts = self._recent.count_range(keys, ends - window, ends)
        mask = counts * baseline_totals >= LONG_DRIFT * min_baselines * totals
        mask = (mask | (baseline_totals < MIN_HISTORY_POSTS)) & (counts >= MIN_MENTIONS)
        keys, ends, counts, totals, baseline_totals, step_indices = _filter_arrays(
            mask, keys, ends, counts, totals, baseline_totals, step_indices
        )
        history = self._history.count_range(keys, history_starts[step_indices], ends - window)
        baselines = history.astype(float), baseline_totals
        mask = np.where(
            baseline_totals < MIN_HISTORY_POSTS,
            counts >= COLD_START_FREQUENCY * totals,
            self._score_window(counts, totals, baselines, window) >= self._scorer.enter_threshold,
        )
        keys, ends, counts, totals = _filter_arrays(mask, keys, ends, counts, totals)
        return self._create_bursts(keys, ends, counts, totals, window)

    def _test_short_window(self, batch_start: int) -> list[Burst]:
        window = SHORT_WINDOW
        keys, ends = self._find_candidates(window, batch_start)
        counts = self._recent.count_range(keys, ends - window, ends)
        lag, (steps, step_indices) = (RECENT_WINDOW_COUNT + 1) * window, self._index_steps(ends)
        totals = self.count_posts(steps - window, steps)[step_indices]
        recent_totals = self.count_posts(steps - lag, steps - window)[step_indices]
        recent = self._recent.count_range(keys, ends - lag, ends - window).astype(float)
        scores = self._score_short_window(counts, totals, (recent, recent_totals))
        mask = scores >= self._scorer.enter_threshold
        keys, ends, counts, totals = _filter_arrays(mask, keys, ends, counts, totals)
        return self._create_bursts(keys, ends, counts, totals, window)

    def _score_short_window(
        self, counts: IntArray, totals: IntArray, baselines: _Baselines
    ) -> FloatArray:
        """Score the terms that have risen both in rate and as a fraction of the stream.

        A surge of the whole stream is evidence too, so its square root discounts the baseline.
        """
        recent, recent_totals = baselines
        surge = np.clip(RECENT_WINDOW_COUNT * totals / np.maximum(recent_totals, 1), 1, MAX_SURGE)
        has_risen = counts * RECENT_WINDOW_COUNT > MIN_SHORT_RISE * recent
        has_risen &= counts * recent_totals > MIN_SHORT_RISE * recent * totals
        discounted = recent / np.sqrt(surge), recent_totals
        return np.where(has_risen, self._score_window(counts, totals, discounted, SHORT_WINDOW), 0)

    def _create_bursts(
        self, keys: IntArray, ends: IntArray, counts: IntArray, totals: IntArray, window: int
    ) -> list[Burst]:
        """Return the candidates that are no daily pattern and no copies, with their novelty."""
        starts = self._get_history_start(ends)
        baselines, baseline_totals = self._count_baselines(keys, starts, ends - window)
        daily_baselines = self._get_daily_frequencies(keys, ends, window) * baseline_totals
        baselines = np.maximum(baselines, daily_baselines)
        is_cold_start = baseline_totals < MIN_HISTORY_POSTS
        baselines[is_cold_start] = GENERAL_FREQUENCY * GENERAL_SAMPLE_SIZE
        baseline_totals[is_cold_start] = GENERAL_SAMPLE_SIZE
        scores = self._score_window(counts, totals, (baselines, baseline_totals), window)

        starts = np.maximum(starts, ends - (RECENT_WINDOW_COUNT + 1) * window)
        recent, recent_totals = self._count_baselines(keys, starts, ends - window)
        if window == SHORT_WINDOW:
            novelty = self._score_short_window(counts, totals, (recent, recent_totals))
            is_daily = counts * baseline_totals <= LONG_DRIFT * daily_baselines * totals
            scores = np.where(is_daily, 0, novelty)
        else:
            # Few recent posts cannot show that a term is rare, so use the history's sample size.
            recent = np.maximum(baselines, recent / np.maximum(recent_totals, 1) * baseline_totals)
            novelty = self._score_window(counts, totals, (recent, baseline_totals), window)
            # The subjects of the first minutes are developments; those of the first hour are not.
            novelty[is_cold_start] = scores[is_cold_start] * (window < HOUR)

        originals = self._recent_originals.count_range(keys, ends - window, ends)
        min_novelty = np.where(keys <= MAX_CONCEPT_KEY, self._scorer.enter_threshold, MAJOR_NOVELTY)
        is_major = novelty >= np.maximum(min_novelty, MAJOR_NOVELTY_PER_POST * totals)
        is_major &= originals >= MIN_MAJOR_ORIGINAL_FRACTION * counts
        originals = self._recent_originals.count_range(keys, ends - HOUR, ends)
        threshold = self._scorer.enter_threshold / np.where(is_cold_start, COLD_START_LENIENCY, 1)
        mask = (scores >= threshold) & (originals >= MIN_ORIGINAL_MENTIONS)
        windows = np.full(len(keys), window)
        statistics = scores, baselines, baseline_totals, windows, counts, novelty
        columns = ends, keys, *statistics, is_major, is_cold_start
        return list(map(Burst, *(column[mask].tolist() for column in columns), strict=True))

    def _get_daily_frequencies(self, keys: IntArray, ends: IntArray, window: int) -> FloatArray:
        """Return each term's median relative frequency at this time of day on earlier days."""
        earlier = ends - DAY * np.arange(1, HISTORY_DAYS + 1)[:, None]
        bounds = [earlier - window - TIME_OF_DAY_TOLERANCE, earlier + TIME_OF_DAY_TOLERANCE]
        starts, stops = np.maximum(bounds, self._get_size_cutoff(ends))
        counts = self._history.count_range(keys, starts, stops)
        totals = self.count_posts(starts, stops)
        frequencies: FloatArray = counts / np.where(totals > 0, totals, np.nan)
        return np.nan_to_num(compute_column_medians(frequencies))


def _filter_arrays(mask: BoolArray, *arrays: IntArray) -> list[IntArray]:
    indices = np.flatnonzero(mask)
    return [array[indices] for array in arrays]
