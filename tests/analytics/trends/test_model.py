import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from analytics.trends.accuracy import AccuracyTracker
from analytics.trends.classes import classify_change, get_class_limits
from analytics.trends.model import RIDGE_PRECISION, CountDistribution, TrendModel

TRUE_WEIGHTS = np.array([[-0.3, 0.8, 0.0], [-1.2, 0.0, 0.4]])


def make_examples(count, weights=TRUE_WEIGHTS, seed=0):
    rng = np.random.default_rng(seed)
    features = np.column_stack([np.ones(count), rng.normal(size=(count, 2))])
    return features, rng.logistic(features @ weights[0], np.exp(features @ weights[1]))


@given(st.integers(1, 400), st.integers(0, 900))
def test_classes_match_paper_definition(count, next_count):
    change = (next_count - count) / count
    expected = sum(change >= limit for limit in (-0.75, -0.5, -0.25)) + (change > 0)
    assert classify_change(np.array([count]), np.array([next_count])) == expected


def test_fit_matches_scipy_minimize():
    features, targets = make_examples(500)
    default_weights = TrendModel(3, {}).weights

    def compute_loss(parameters):
        weights = parameters.reshape(2, 3)
        location, log_scale = weights @ features.T
        log_likelihood = stats.logistic.logpdf(targets, location, np.exp(log_scale)).sum()
        return RIDGE_PRECISION / 2 * np.square(weights - default_weights).sum() - log_likelihood

    expected = optimize.minimize(compute_loss, default_weights.ravel()).x.reshape(2, 3)
    prior = TrendModel.fit_prior(features, targets, np.ones(500))
    assert set(prior) == {"trends.weights", "trends.precision", "trends.typical"}
    assert prior["trends.weights"] == pytest.approx(expected, abs=0.01)


def test_online_updates_correct_wrong_prior():
    examples = make_examples(5000, TRUE_WEIGHTS * [[-1], [1]])
    model = TrendModel(3, TrendModel.fit_prior(*examples, np.ones(5000)))
    for hour in range(600):
        model.partial_fit(*make_examples(20, seed=hour), np.ones(20))
    assert model.weights == pytest.approx(TRUE_WEIGHTS, abs=0.1)


def test_offset_is_recalibrated_after_few_outcomes():
    model = TrendModel(3, TrendModel.fit_prior(*make_examples(5000), np.ones(5000)))
    shifted_weights = TRUE_WEIGHTS + np.array([[0.4, 0, 0], [0, 0, 0]])
    for hour in range(10):
        model.partial_fit(*make_examples(4, shifted_weights, seed=hour), np.ones(4))
    # These 40 outcomes are an eighth of the prior's weight, yet correct half of the offset.
    assert 0.2 < model.weights[0, 0] - TRUE_WEIGHTS[0, 0] < 0.4


@given(st.integers(1, 10**6), st.floats(-5, 3), st.floats(0.02, 1.6))
def test_class_count_and_interval_are_consistent(count, log_change, scale):
    counts = np.array([count])
    distribution = CountDistribution(np.log1p(counts) + log_change, np.array([scale]))
    low, median, high = distribution.compute_interval()
    cdf = np.concatenate([[0], distribution.compute_cdf(get_class_limits(counts))[0], [1]])
    [class_index] = classify_change(counts, median)
    assert 0 <= low <= median <= high
    assert (np.diff(cdf) >= 0).all()
    assert cdf[class_index] <= 0.5 + 1e-9 and cdf[class_index + 1] >= 0.5 - 1e-9


def test_interval_has_80_percent_coverage():
    rng = np.random.default_rng(0)
    distribution = CountDistribution(rng.uniform(2, 5, 20_000), np.full(20_000, 0.3))
    actual = np.expm1(rng.logistic(distribution.location, distribution.scale)).round()
    low, _, high = distribution.compute_interval()
    assert np.mean((low <= actual) & (actual <= high)) == pytest.approx(0.8, abs=0.01)


def test_accuracy_accumulates_and_includes_best_constant():
    tracker = AccuracyTracker()
    tracker.add_outcomes(np.array([0, 2]), np.array([0, 3]), np.array([], dtype=int))
    before, after = tracker.add_outcomes(np.array([0, 4]), np.array([3, 4]), np.array([0, 2]))
    assert (before["scored"], before["exact"], before["credit"]) == (2, 0.5, 0.875)
    assert after == {
        "scored": 4,
        "exact": 0.5,
        "within_one": 0.75,
        "credit": 0.75,
        "constant": "FLAT",
        "constant_exact": 0.5,
        "constant_within_one": 0.75,
        "constant_credit": 0.75,
    }
