"""Fits the diffusion models and count-based baselines, and scores them on later items."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import polars as pl

from analytics.accounts.diffusion.candidates import CANDIDATES_PER_SOURCE, TOP_RANKED_COUNT
from analytics.accounts.diffusion.default_model import DefaultModel
from analytics.accounts.diffusion.galuba_model import (
    MODEL_VARIANTS,
    GalubaModel,
    sample_training_cases,
)
from analytics.accounts.diffusion.history import PRIOR_COUNT, SharingHistory
from analytics.accounts.diffusion.prefixes import CascadePrefixes, PrefixAccountPairs, sample_evenly
from analytics.accounts.diffusion.shares import Shares, extract_shares
from analytics.accounts.diffusion.sharing_statistics import SharingStatistics
from analytics.accounts.follow_graph import FollowGraph
from analytics.accounts.sparse import sum_by_group
from analytics.core.arrays import BoolArray, FloatArray, IntArray

TRAINING_FRACTION = 0.8  # of the items
MIN_ADOPTIONS = 20  # in the history, and in the test set
TEST_PREFIX_SIZES = (5,)  # at which the sharers' followers are classified
VALIDATION_PREFIX_SIZES = 2, 3, 4, 5, 6, 7  # one size has too few adoptions to set a threshold
TOP_K = 10
MAX_PREFIXES, MAX_EXPANDED_PAIRS, MAX_PAIRS = 20_000, 1_000_000, 200_000  # more are sampled evenly
PREFIXES_PER_BATCH = 2000


@dataclass(frozen=True, eq=False)
class FixedRankingBaseline:
    account_scores: FloatArray

    def select_candidates(self, prefixes: CascadePrefixes) -> PrefixAccountPairs:
        ranking = np.argsort(-self.account_scores)
        return prefixes.merge_candidates(prefixes.select_top_ranked(ranking, TOP_RANKED_COUNT))

    def score_next(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> FloatArray:
        return self.account_scores[account]

    score_later = score_next


@dataclass(frozen=True, eq=False)
class SuccessionBaseline:
    """Scores an account by the rate at which it shared soon after the prefix's sharers."""

    statistics: SharingStatistics

    def select_candidates(self, prefixes: CascadePrefixes) -> PrefixAccountPairs:
        matrix = self.statistics.succession.matrix
        return prefixes.merge_candidates(prefixes.select_neighbors(matrix, CANDIDATES_PER_SOURCE))

    def score_next(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> FloatArray:
        pair, sharer, proximity, *_ = prefixes.get_context_sharers(prefix)
        counts = self.statistics.succession.get_values(sharer, account[pair])
        rates = counts / (self.statistics.activity[sharer] + PRIOR_COUNT)
        return sum_by_group(pair, rates * proximity, len(prefix))

    score_later = score_next


class DiffusionModel(Protocol):
    """Scores (`prefix`, `account`) pairs. A higher score means a more likely share."""

    def select_candidates(self, prefixes: CascadePrefixes) -> PrefixAccountPairs: ...
    def score_next(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> FloatArray: ...
    def score_later(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> FloatArray: ...


@dataclass(frozen=True)
class DiffusionScore:
    """The field names are JSON keys. The last four are None if no follower pair is positive."""

    hits_at_10: float
    hits_at_10_strict: float
    f1: float | None = None
    precision: float | None = None
    recall: float | None = None
    false_positive_rate: float | None = None


@dataclass(frozen=True, eq=False)
class DiffusionEvaluation:
    history: SharingHistory
    test_shares: Shares
    prefix_sizes: tuple[int, ...] = TEST_PREFIX_SIZES

    @classmethod
    def from_posts(cls, posts: pl.LazyFrame, graph: FollowGraph) -> Self:
        """The history is extracted again from the posts before the cutoff, to prevent leakage."""
        cutoff, test_shares = _hold_out_latest_items(extract_shares(posts, graph))
        shares = extract_shares(posts.filter(pl.col("time").dt.epoch("s") < cutoff), graph)
        return cls(SharingHistory(shares, graph.filter_before(cutoff)), test_shares)

    @property
    def has_enough_data(self) -> bool:
        adoption_count = int(self.history.adoption_counts.sum())
        return min(adoption_count, len(self.ranking_prefixes)) >= MIN_ADOPTIONS

    @cached_property
    def ranking_prefixes(self) -> CascadePrefixes:
        """The test prefixes that have a next sharer to predict."""
        rows = np.flatnonzero(self.test_shares.remaining_count)
        return CascadePrefixes(self.test_shares, sample_evenly(rows, MAX_PREFIXES))

    @cached_property
    def follower_pairs(self) -> tuple[CascadePrefixes, IntArray, IntArray]:
        """The prefixes of `prefix_sizes`, paired with followers that have not yet shared."""
        graph, shares = self.history.graph, self.test_shares
        prefixes = CascadePrefixes(
            shares, np.flatnonzero(np.isin(shares.rank + 1, self.prefix_sizes))
        )
        pair_count = self.history.follower_counts[prefixes.context.indices].sum()
        prefixes = prefixes[:: 1 + int(pair_count) // MAX_EXPANDED_PAIRS]
        followers = prefixes.select_neighbors(graph.follower_matrix, graph.account_count)
        prefix, account = prefixes.merge_candidates(followers)
        return prefixes, sample_evenly(prefix, MAX_PAIRS), sample_evenly(account, MAX_PAIRS)

    def evaluate_models(self) -> Iterator[tuple[str, DiffusionScore]]:
        labels = CascadePrefixes.is_later_sharer(*self.follower_pairs)
        for name, model in self.fit_models():
            metrics = []
            if labels.any():
                metrics = _compute_classification_metrics(self.classify_pairs(name, model), labels)
            hit_rates = self.compute_hits(model).mean(axis=0).round(4).tolist()
            yield name, DiffusionScore(*hit_rates, *metrics)

    def classify_pairs(self, name: str, model: DiffusionModel) -> BoolArray:
        """Return which `follower_pairs` are predicted to share. No test label is used.

        The default's scores are probabilities, so they imply a threshold. On splits of the
        histories it beat a validated one, which rests on few adoptions.
        """
        scores = model.score_later(*self.follower_pairs)
        if isinstance(model, DefaultModel):
            return scores >= _select_f1_threshold(scores, scores)
        return scores >= self._validated_thresholds.get(name, 0)

    @cached_property
    def _validated_thresholds(self) -> dict[str, float]:
        validation = self.create_validation()
        return validation.select_thresholds(validation.fit_baselines())

    def create_validation(self) -> DiffusionEvaluation:
        """Split the history again, for choosing thresholds."""
        cutoff, shares = _hold_out_latest_items(self.history.shares)
        history = self.history.filter_before(cutoff)
        return DiffusionEvaluation(history, shares, VALIDATION_PREFIX_SIZES)

    def fit_models(self) -> Iterator[tuple[str, DiffusionModel]]:
        yield "default", DefaultModel(self.history)
        yield from self.fit_baselines()

    def fit_baselines(self) -> Iterator[tuple[str, DiffusionModel]]:
        cases = sample_training_cases(self.history)
        for name, variant in MODEL_VARIANTS.items():
            yield name, GalubaModel.from_history(variant, self.history).fit(*cases)
        statistics = self.history.statistics
        noise = np.random.default_rng(0).random(statistics.account_count)
        yield "succession", SuccessionBaseline(statistics)
        yield "activity", FixedRankingBaseline(statistics.activity + noise)  # random tie-breaking
        yield "random", FixedRankingBaseline(noise)  # the paper's RND

    def select_thresholds(self, models: Iterable[tuple[str, DiffusionModel]]) -> dict[str, float]:
        """Return each model's F1-optimal threshold; empty if either split has no adoption."""
        labels = CascadePrefixes.is_later_sharer(*self.follower_pairs)
        if not (labels.any() and self.history.adoption_counts.any()):
            return {}
        return {
            name: _select_f1_threshold(model.score_later(*self.follower_pairs), labels)
            for name, model in models
        }

    def compute_hits(self, model: DiffusionModel) -> FloatArray:
        """For each ranking prefix, return whether the next sharer is in the top `TOP_K`.

        The first column is lenient: it ignores candidates that share in the same second as the
        next sharer. The second is strict, and orders them by post id.
        """
        hits = np.zeros((len(self.ranking_prefixes), 2))
        for start in range(0, len(hits), PREFIXES_PER_BATCH):
            prefixes = self.ranking_prefixes[start : start + PREFIXES_PER_BATCH]
            prefix, account = model.select_candidates(prefixes)
            is_next = prefixes.is_next_sharer(prefix, account)
            has_next = np.bincount(prefix[is_next], minlength=len(prefixes))[prefix] > 0
            prefix, account, is_next = prefix[has_next], account[has_next], is_next[has_next]
            scores = model.score_next(prefixes, prefix, account)  # the other prefixes are misses
            mask = is_next | ~prefixes.is_tied_with_next(prefix, account)
            rows = start + prefix[is_next]
            hits[rows, 0] = _compute_hit_chances(prefix[mask], scores[mask], is_next[mask])
            hits[rows, 1] = _compute_hit_chances(prefix, scores, is_next)
        return hits


def _compute_hit_chances(prefix: IntArray, scores: FloatArray, is_next: BoolArray) -> FloatArray:
    """Return each next sharer's probability of a hit when equal scores are ordered at random."""
    target_scores = np.full(PREFIXES_PER_BATCH, np.nan)
    target_scores[prefix[is_next]] = scores[is_next]
    higher_count, equal_count = (
        sum_by_group(prefix, mask, PREFIXES_PER_BATCH)[prefix[is_next]]
        for mask in (scores > target_scores[prefix], scores == target_scores[prefix])
    )
    return np.clip((TOP_K - higher_count) / equal_count, 0, 1)


def _hold_out_latest_items(shares: Shares) -> tuple[int, Shares]:
    """Return the cutoff timestamp and the shares of the items that began at or after it."""
    item_starts = shares.timestamp[shares.first_rows]
    cutoff = int(item_starts[int(TRAINING_FRACTION * len(item_starts))]) if len(item_starts) else 0
    return cutoff, shares.filter_rows(np.repeat(item_starts >= cutoff, shares.sizes))


def _select_f1_threshold(scores: FloatArray, labels: BoolArray | FloatArray) -> float:
    """`labels` may be probabilities, which maximizes the expected F1."""
    order = np.argsort(-scores, kind="stable")
    predicted_counts = np.searchsorted(-scores[order], -scores[order], side="right")
    f1 = 2 * np.cumsum(labels[order])[predicted_counts - 1] / (predicted_counts + labels.sum())
    return float(scores[order][f1.argmax()])


def _compute_classification_metrics(predicted: BoolArray, labels: BoolArray) -> list[float]:
    """Return F1, precision, recall and the false positive rate."""
    true_positives, predicted_count, positive_count = (
        int(mask.sum()) for mask in (predicted & labels, predicted, labels)
    )
    ratios = (
        (2 * true_positives, predicted_count + positive_count),
        (true_positives, predicted_count),
        (true_positives, positive_count),
        (predicted_count - true_positives, len(labels) - positive_count),
    )
    return [round(numerator / max(denominator, 1), 4) for numerator, denominator in ratios]
