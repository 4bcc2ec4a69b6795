from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from analytics.accounts.link_prediction.evaluation import (
    evaluate_models,
    hold_out_test_pairs,
    remove_test_follows,
)
from analytics.accounts.link_prediction.holdout import LabeledPairs, generate_holdout_rounds
from analytics.accounts.link_prediction.model import FollowModel, fit_follow_model
from analytics.accounts.link_prediction.suggestions import suggest_follows
from tests.support.community_graph import (
    START_TIMESTAMP,
    make_feature_extractor,
    make_follows,
    make_mention_posts,
)


def list_rounds(extractor):
    return list(generate_holdout_rounds(extractor, np.random.default_rng(0)))


@pytest.fixture(scope="module")
def extractor():
    return make_feature_extractor(make_follows())


@pytest.fixture(scope="module")
def model(extractor):
    return fit_follow_model(extractor)


def test_rounds_pair_each_held_out_follow_with_negative_of_same_follower(extractor):
    for pairs in list_rounds(extractor):
        assert (extractor.graph.has_follows(pairs.follower, pairs.followee) == pairs.labels).all()
        assert not pairs.extractor.graph.has_follows(pairs.follower, pairs.followee).any()
        assert (pairs.follower != pairs.followee).all()
        assert pairs.follower[pairs.labels].tolist() == pairs.follower[~pairs.labels].tolist() != []


@pytest.mark.parametrize("inferred", [True, False])
def test_temporal_holdout_removes_later_follows_and_posts(inferred):
    follows = make_follows().with_columns(timestamp=START_TIMESTAMP + 60 * pl.int_range(pl.len()))
    full = make_feature_extractor(None if inferred else follows, make_mention_posts())
    [pairs] = list_rounds(full)
    graph, profiles = pairs.extractor.graph, pairs.extractor.profiles
    first_seen = full.graph.followee_matrix.astype(np.int64)
    first_seen.data = full.graph.first_seen
    assert first_seen[pairs.follower, pairs.followee][pairs.labels].min() > graph.first_seen.max()
    assert profiles.post_counts.sum() == len(graph.first_seen)
    assert not profiles.interaction_counts[pairs.follower, pairs.followee].any()


def test_max_rounds_limits_training_set(extractor, model):
    expected = FollowModel.fit(list_rounds(extractor)[:1]).network_weight
    assert fit_follow_model(extractor, max_rounds=1).network_weight == expected
    assert expected < model.network_weight


def test_default_model_outperforms_svm_and_popularity(extractor):
    scores = evaluate_models(hold_out_test_pairs(extractor))
    assert scores["default"].auc > 0.85
    assert scores["default"].auc > scores["paper_svm"].auc > scores["popularity"].auc


def test_blend_outperforms_network_alone_on_small_training_set(extractor):
    test = hold_out_test_pairs(extractor)
    pairs = list_rounds(test.extractor)[0]
    rows = np.random.default_rng(0).permutation(len(pairs.labels))[:50]
    sample = LabeledPairs(
        pairs.extractor, pairs.follower[rows], pairs.followee[rows], pairs.labels[rows]
    )
    blend = FollowModel.fit([sample])
    blend_auc, network_auc = (
        roc_auc_score(test.labels, model.score_pairs(test.extractor, test.follower, test.followee))
        for model in (blend, replace(blend, network_weight=1))
    )
    assert blend_auc > network_auc


def test_auc_is_near_one_half_on_random_graph():
    names = np.random.default_rng(0).integers(0, 400, (2, 5000)).astype(str)
    follows = pl.DataFrame({"follower": names[0], "followee": names[1]})
    test = hold_out_test_pairs(make_feature_extractor(follows))
    # Hard negatives are three hops away. Use negatives distributed like the positives instead.
    positives = test.followee[test.labels]
    followee = np.r_[positives, np.random.default_rng(1).permutation(positives)]
    scores = evaluate_models(replace(test, followee=followee))
    assert scores["default"].auc == pytest.approx(0.5, abs=0.07)


def test_remove_test_follows_removes_only_positive_pairs(extractor):
    follower, followee = extractor.graph.follower[:4], extractor.graph.followee[:4]
    test = remove_test_follows(LabeledPairs(extractor, follower, followee, np.arange(4) < 2))
    assert test.extractor.graph.has_follows(follower, followee).tolist() == [
        False,
        False,
        True,
        True,
    ]


def test_score_is_independent_of_other_pairs(extractor, model):
    follower, followee = np.arange(40), np.arange(40, 0, -1)
    expected = model.score_pairs(extractor, follower, followee)[7]
    actual = model.score_pairs(extractor, follower[7:8], followee[7:8])
    assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("as_followee", [True, False])
def test_suggestions_are_new_follows_in_community_with_correct_reasons(
    extractor, model, as_followee
):
    [account] = extractor.graph.get_ids(pl.Series(["chess12"]))
    suggestions = suggest_follows(extractor, model, int(account), as_followee, 3)
    edges, scores = set(make_follows().rows()), [row.p for row in suggestions]
    assert scores == sorted(scores, reverse=True)
    assert len(suggestions) == 3
    for row in suggestions:
        assert (row.followee if as_followee else row.follower) == "chess12"
        assert row.follower[:5] == row.followee[:5] == "chess"
        assert (row.follower, row.followee) not in edges
        assert ("follow back" in row.reason) == ((row.followee, row.follower) in edges)
        assert "shared contacts" in row.reason
