"""Keyword scores, from pointwise mutual information (PMI) or from a reference curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from analytics.core.arrays import BoolArray, FloatArray, IntArray
from analytics.keywords.corpus import Corpus, compute_correlations

DISCOUNT = 3  # PMI overrates rare pairs, so it is scaled by count / (count + DISCOUNT)
RANDOM_SEED_COUNT, STOP_WORD_COUNT = 200, 20  # the top words for random seeds are stop words
CONTEXT_SIZE = 50  # words; a larger context trades precision for recall
BLOCK_WORDS = 64  # rows of the PMI matrix in memory at once
BOOTSTRAP_SAMPLE_COUNT = 100
MIN_MEAN_OVERLAP = 5  # words for each seed, as in the paper


class PmiScorer:
    """Computes rows of the word-by-word PMI matrix on demand, since long posts make it dense."""

    def __init__(self, corpus: Corpus) -> None:
        self._incidence, self._posts_by_word = corpus.incidence, corpus.incidence.T.tocsr()
        self._post_counts = corpus.incidence.sum(axis=0).astype(float)
        words = np.arange(len(corpus.words))
        blocks = np.split(words, range(BLOCK_WORDS, len(words), BLOCK_WORDS))
        contexts = [_select_contexts(self._compute_pmi(block)) for block in blocks]
        self._contexts = sparse.vstack(contexts, format="csr")
        random_seeds = np.random.default_rng(0).permutation(len(words))[:RANDOM_SEED_COUNT]
        self._null_scores = self._compute_pmi(random_seeds).sum(axis=0)

    def _compute_pmi(self, words: IntArray) -> FloatArray:
        """Return the discounted positive PMI, with shape (`words`, vocabulary)."""
        pairs = (self._posts_by_word[words] @ self._incidence).tocoo()
        mask = (pairs.data > 1) & (words[pairs.row] != pairs.col)
        rows, columns, counts = pairs.row[mask], pairs.col[mask], pairs.data[mask]
        row_counts, column_counts = self._post_counts[words], self._post_counts[columns]
        ratios = counts / row_counts[rows] / column_counts * self._incidence.shape[0]
        pmi = np.zeros(pairs.shape)
        pmi[rows, columns] = np.maximum(np.log(ratios), 0) * counts / (counts + DISCOUNT)
        return pmi

    def score_apmi(self, seeds: Sequence[int]) -> FloatArray:
        """Return each word's aggregate PMI: the sum over `seeds`."""
        scores: FloatArray = self._compute_pmi(np.array(seeds)).sum(axis=0)
        null_scores = self._null_scores
        stop_words = np.argsort(-null_scores, kind="stable")[:STOP_WORD_COUNT]
        # A stop word is retained if `seeds` give it as high a score as all the random seeds.
        is_below_null = null_scores[stop_words] > scores[stop_words]
        removed_words = stop_words[is_below_null]
        scores[removed_words] = 0
        return scores

    def score_context_overlap(self, seeds: Sequence[int]) -> FloatArray:
        """Return the mean overlap of each word's context with the contexts of `seeds`.

        The score is the lower quartile over bootstrap samples, so that no single seed dominates.
        """
        overlaps = (self._contexts @ self._contexts[list(seeds)].T).toarray()
        uniform = np.full(len(seeds), 1 / len(seeds))
        samples = np.random.default_rng(0).multinomial(len(seeds), uniform, BOOTSTRAP_SAMPLE_COUNT)
        quartiles = np.quantile(overlaps @ samples.T / len(seeds), 0.25, axis=1)
        return np.asarray(np.where(overlaps.mean(axis=1) >= MIN_MEAN_OVERLAP, quartiles, 0))


def _select_contexts(pmi: FloatArray) -> Any:
    """Return a sparse mask of each row's `CONTEXT_SIZE` highest scores. Ties go by word index."""
    cutoffs = np.sort(pmi, axis=1)[:, -CONTEXT_SIZE:].min(axis=1, keepdims=True)
    rows, columns = np.nonzero((pmi >= cutoffs) & (pmi > 0))
    order = np.lexsort((-pmi[rows, columns], rows))
    top = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < CONTEXT_SIZE]
    return sparse.csr_array((np.ones(len(top)), (rows[top], columns[top])), pmi.shape)


class TemporalScorer:
    """Scores a word by its effect on the correlation of the hourly curve with `reference`."""

    def __init__(self, corpus: Corpus, reference: FloatArray) -> None:
        self._corpus, self._reference = corpus, reference
        self._slots, self._exposures = corpus.get_hour_slots(len(reference))
        self._word_counts = self._count_by_word_and_hour(np.ones(len(self._slots), dtype=bool))

    def compute_gains(self, word_indices: Sequence[int]) -> FloatArray:
        """Return the change in correlation from adding each word. A post counts once."""
        is_covered = self._corpus.mark_posts_with_any(word_indices)
        counts = np.bincount(self._slots[is_covered], minlength=len(self._exposures))
        extended = counts + self._word_counts - self._count_by_word_and_hour(is_covered)
        curves = np.vstack([counts, extended]) / self._exposures
        correlations = compute_correlations(curves, self._reference)
        return np.asarray(correlations[1:] - correlations[0]).round(9)

    def select_greedily(self, seeds: Sequence[int], max_words: int) -> dict[int, float]:
        """Forward selection. Return the gain of each added word, by word index."""
        added: dict[int, float] = {}
        while len(added) < max_words and (gains := self.compute_gains([*seeds, *added])).max() > 0:
            added[int(gains.argmax())] = float(gains.max())
        return added

    def _count_by_word_and_hour(self, mask: BoolArray) -> FloatArray:
        slots = self._slots[mask]
        ones, shape = np.ones(len(slots), np.float32), (len(slots), len(self._exposures))
        one_hot = sparse.csr_array((ones, slots, np.arange(len(slots) + 1)), shape)
        return np.asarray((one_hot.T @ self._corpus.incidence[mask]).T.toarray(), dtype=float)
