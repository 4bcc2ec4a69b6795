"""Scores the default model and the baselines on the same held-out pairs."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
lazy from sklearn.metrics import average_precision_score, roc_auc_score
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import StandardScaler
lazy from sklearn.svm import SVC

from analytics.accounts.link_prediction.features import PairFeatureExtractor
from analytics.accounts.link_prediction.holdout import LabeledPairs, generate_holdout_rounds
from analytics.accounts.link_prediction.model import FollowModel
from analytics.core.arrays import FloatArray, IntArray

MIN_PAIRS = 20  # in the test set, and in the SVM's training set
MAX_SVM_EXAMPLES = 4000  # the cost is quadratic, and three features need no more


@dataclass(frozen=True)
class LinkPredictionScore:
    """The field names are JSON keys."""

    auc: float
    average_precision: float
    accuracy: float | None  # None for a baseline that has no decision threshold


def remove_test_follows(test: LabeledPairs) -> LabeledPairs:
    """Remove the positive test pairs from a supplied graph. An inferred graph leaks no labels."""
    graph, size = test.extractor.graph, test.extractor.graph.account_count
    if graph.inferred:
        return test
    positive_keys = (test.follower * size + test.followee)[test.labels]
    mask = ~np.isin(graph.follower * size + graph.followee, positive_keys)
    return replace(test, extractor=replace(test.extractor, graph=graph.filter_follows(mask)))


def hold_out_test_pairs(extractor: PairFeatureExtractor) -> LabeledPairs | None:
    """Return one holdout round, or None if it has fewer than `MIN_PAIRS` pairs."""
    test = next(generate_holdout_rounds(extractor, np.random.default_rng(1)), None)
    return test if test and len(test.labels) >= MIN_PAIRS else None


def score_test_pairs(test: LabeledPairs) -> dict[str, tuple[FloatArray | IntArray, float | None]]:
    """Return each model's scores and threshold; empty with under `MIN_PAIRS` training pairs."""
    rng, extractor, pairs = np.random.default_rng(0), test.extractor, (test.follower, test.followee)
    rounds = generate_holdout_rounds(extractor, rng)
    first_round = next(rounds, None)
    if first_round is None or len(first_round.labels) < MIN_PAIRS:
        return {}
    model, graph = FollowModel.fit(chain([first_round], rounds)), extractor.undirected_graph
    return {
        "default": (model.score_pairs(extractor, *pairs), 0.5),
        "paper_svm": (_score_with_svm(first_round, test, rng), 0),
        "common_contacts": (graph.count_common_contacts(*pairs)["common_contacts"], None),
        "popularity": (graph.follower_counts[test.followee], None),
    }


def evaluate_models(test: LabeledPairs) -> dict[str, LinkPredictionScore]:
    return {
        name: LinkPredictionScore(
            round(roc_auc_score(test.labels, scores), 4),
            round(average_precision_score(test.labels, scores), 4),
            None
            if threshold is None
            else round(float(np.mean((scores > threshold) == test.labels)), 4),
        )
        for name, (scores, threshold) in score_test_pairs(test).items()
    }


def _score_with_svm(
    training: LabeledPairs, test: LabeledPairs, rng: np.random.Generator
) -> FloatArray:
    """Fit the 2013 paper's SVM on popularity, activity and similarity; return decision values."""
    rows = rng.permutation(len(training.labels))[:MAX_SVM_EXAMPLES]
    svm = make_pipeline(StandardScaler(), SVC())
    svm.fit(_extract_svm_features(training, rows), training.labels[rows])
    return np.asarray(svm.decision_function(_extract_svm_features(test, slice(None))))


def _extract_svm_features(pairs: LabeledPairs, rows: IntArray | slice) -> FloatArray:
    follower, followee = pairs.follower[rows], pairs.followee[rows]
    profiles, graph = pairs.extractor.profiles, pairs.extractor.undirected_graph
    popularity = graph.follower_counts[followee] + profiles.incoming_counts[followee]
    activity = profiles.post_counts[follower] + profiles.outgoing_counts[follower]
    similarity = pairs.extractor.compute_similarity(follower, followee)
    return np.column_stack([np.log1p(popularity), np.log1p(activity), similarity])
