import numpy as np
import pytest

from analytics.accounts.diffusion import default_model
from analytics.accounts.diffusion.evaluation import DiffusionEvaluation
from analytics.accounts.follow_graph import build_follow_graph
from tests.analytics.accounts.diffusion.factories import make_link, make_posts


def make_evaluation(rows):
    posts = make_posts(rows)
    return DiffusionEvaluation.from_posts(posts, build_follow_graph(posts, None))


def compute_hit_rates(account_scores, gap_seconds=1):
    """Evaluate fixed scores on one test item that 20 accounts adopt `gap_seconds` apart."""
    first_shares = [(item, "z", make_link(item)) for item in range(5)]
    adoptions = [(9 + rank * gap_seconds, f"c{rank:02}", make_link(4)) for rank in range(20)]
    hits = make_evaluation(first_shares + adoptions).compute_hits(StubModel(account_scores))
    return tuple(hits.mean(axis=0).round(4))


class StubModel:
    def __init__(self, account_scores):
        self.account_scores = account_scores

    def select_candidates(self, prefixes):
        count = len(self.account_scores)
        return prefixes.merge_candidates(prefixes.select_top_ranked(np.arange(count), count))

    def score_next(self, prefixes, prefix, account):
        return self.account_scores[account]


def test_models_outperform_baselines_on_simulated_diffusion(evaluation, monkeypatch):
    monkeypatch.setattr(default_model, "MAX_PREFIXES", 600)
    scores = dict(evaluation.evaluate_models())
    for name in "default", "at_least_one", "linear_threshold", "linear_threshold_reduced":
        assert scores[name].f1 > scores["activity"].f1 + 0.05
    assert scores["default"].hits_at_10 > 2 * scores["activity"].hits_at_10
    assert scores["random"].hits_at_10 < 0.1


def test_history_excludes_all_information_after_cutoff():
    earlier = [
        (100 * item + rank, f"u{rank}", f"{make_link(item)} @u{rank + 1}")
        for item in range(8)
        for rank in range(3)
    ]
    later = [
        (900, "u2", make_link(8)),
        (901, "u0", f"RT @u2: {make_link(8)}"),  # a new edge
        (902, "u7", make_link(0)),  # a new share of an earlier item
        (903, "u2", "RT : the bridge is shut"),  # makes an earlier post an item
        (904, "u0", make_link(9)),
        (905, "u0", make_link(10)),
    ]
    evaluation = make_evaluation([*earlier, (750, "u1", "the bridge is shut"), *later])
    assert (len(evaluation.history.shares), len(evaluation.history.graph.follower)) == (24, 3)
    assert len(evaluation.test_shares.first_rows) == 3


@pytest.mark.parametrize(
    ("gap_seconds", "scores", "expected"),
    [
        (1, -np.arange(21.0), (1, 1)),
        (1, np.arange(21.0), (0.5, 0.5)),
        (0, np.arange(21.0), (1, 0.5)),
    ],
)
def test_lenient_hit_rate_ignores_sharers_with_equal_timestamp(gap_seconds, scores, expected):
    assert compute_hit_rates(scores, gap_seconds) == expected


def test_equal_scores_get_hit_rate_of_random_order():
    expected = np.mean([min(10 / candidate_count, 1) for candidate_count in range(1, 21)])
    assert compute_hit_rates(np.ones(21))[0] == pytest.approx(expected, abs=1e-4)


def test_default_threshold_maximizes_expected_f1(evaluation, monkeypatch):
    scores = np.full(len(evaluation.follower_pairs[1]), 0.001)
    scores[:20], scores[20:40], scores[40:60] = 0.9, 0.6, 0.1
    monkeypatch.setattr(default_model, "MAX_PREFIXES", 10)
    monkeypatch.setattr(default_model.DefaultModel, "score_later", lambda *_: scores)
    predicted = evaluation.classify_pairs("default", default_model.DefaultModel(evaluation.history))
    assert np.flatnonzero(predicted).tolist() == list(range(40))
