"""Runs the four expansion methods, and evaluates each with the paper's metrics."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from analytics.core.arrays import FloatArray
from analytics.keywords.corpus import Corpus, compute_correlations
from analytics.keywords.scoring import PmiScorer, TemporalScorer

METHODS = "temporal", "apmi", "context", "hybrid"
REFERENCE_METHODS = "temporal", "hybrid"  # these require a reference curve


class ScoredKeyword(Struct, frozen=True):
    word: str
    score: float
    posts: int


class ExpansionStep(Struct, frozen=True):
    """The coverage and quality of the seeds plus the first `words` added words."""

    words: int
    posts: int
    similarity: float | None  # correlation on held-out days


class Expansion(Struct, frozen=True):
    method: str
    words: list[ScoredKeyword]
    sizes: list[ExpansionStep]  # from the seeds alone to all added words
    robustness: float | None  # the mean fraction of `words` retained when one seed is left out
    curve: list[float]  # mean posts in each hour; NaN if it was never recorded


def expand_keywords(
    corpus: Corpus, seed_indices: list[int], reference: FloatArray | None, max_words: int
) -> list[Expansion]:
    """`seed_indices` index `corpus.words`. `reference` is a curve of 24 or 168 hours."""
    pmi = PmiScorer(corpus)
    train, test = corpus.split_alternate_days()
    full_scorer, train_scorer = (
        None if reference is None else TemporalScorer(c, reference) for c in (corpus, train)
    )
    post_counts, hours = corpus.incidence.sum(axis=0), 24 if reference is None else len(reference)

    def select_words(
        method: str, seeds: Sequence[int], temporal: TemporalScorer | None
    ) -> dict[int, float]:
        if method == "temporal" and temporal:
            return temporal.select_greedily(seeds, max_words)
        scores = pmi.score_apmi(seeds) if method == "apmi" else pmi.score_context_overlap(seeds)
        if method == "hybrid" and temporal:
            scores *= temporal.compute_gains(seeds) >= 0  # 0 if the word only occurs with a seed
        scores[list(seeds)] = 0
        best = np.argsort(-scores, kind="stable")[:max_words]
        return {int(word): float(scores[word]) for word in best if scores[word] > 0}

    def compute_similarity(added: list[int]) -> float | None:
        """With no reference, compare the added posts with the posts of the seeds."""
        mask, target = test.mark_posts_with_any(seed_indices + added), reference
        if target is None:
            has_seed = test.mark_posts_with_any(seed_indices)
            mask, target = mask & ~has_seed, test.compute_hourly_curve(has_seed, hours)
        if not (mask.any() and len(train.local_times)):
            return None
        curve = test.compute_hourly_curve(mask, hours)
        return round(float(compute_correlations(curve[None], target)[0]), 3)

    def compute_robustness(method: str, added: set[int]) -> float | None:
        if len(seed_indices) < 2 or not added:
            return None
        subsets = ([seed for seed in seed_indices if seed != omitted] for omitted in seed_indices)
        overlaps = [len(added & select_words(method, s, full_scorer).keys()) for s in subsets]
        return round(float(np.mean([overlap / len(added) for overlap in overlaps])), 2)

    def run_method(method: str) -> Expansion:
        scores = select_words(method, seed_indices, full_scorer)
        added, train_added = list(scores), list(select_words(method, seed_indices, train_scorer))
        sizes = sorted({min(n, len(added)) for n in (0, max_words // 4, max_words // 2, max_words)})
        masks = {size: corpus.mark_posts_with_any(seed_indices + added[:size]) for size in sizes}
        words = [
            ScoredKeyword(corpus.words[i], round(scores[i], 6), int(post_counts[i])) for i in added
        ]
        steps = [
            ExpansionStep(n, int(masks[n].sum()), compute_similarity(train_added[:n]))
            for n in sizes
        ]
        curve = corpus.compute_hourly_curve(masks[len(added)], hours).round(2).tolist()
        return Expansion(method, words, steps, compute_robustness(method, set(added)), curve)

    return [run_method(m) for m in METHODS if reference is not None or m not in REFERENCE_METHODS]
