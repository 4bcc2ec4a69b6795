import numpy as np
import pytest

from analytics.cascades.residual_regression import MISSING_KEY, Increments, ResidualRegression

FRACTIONS = np.array([0.5, 0.5])


def make_examples(horizons, offsets=0):
    """The complete residual is 0.5 + the third feature, and 2 more for author 7."""
    rng, count = np.random.default_rng(0), len(horizons)
    features = np.c_[np.ones(count), np.zeros(count), rng.uniform(-1, 1, count)]
    group_keys = np.c_[rng.integers(20, size=count), np.full(count, MISSING_KEY)]
    residuals = (0.5 + features[:, 2] + 2 * (group_keys[:, 0] == 7)) / 2 + offsets
    return Increments(np.arange(count), horizons, features, group_keys, residuals)


def fit_regression(examples):
    regression = ResidualRegression(FRACTIONS, 3, has_priority=True)
    regression.add_examples(examples, 0)
    return regression


def predict_residuals(regression, cutoff):
    features = np.array([[1, 0, -1], [1, 0, 1], [1, 0, 0.0]])
    group_keys = np.array([[0, MISSING_KEY], [0, MISSING_KEY], [7, MISSING_KEY]])
    return regression.predict(np.full(3, cutoff), features, group_keys).tolist()


def test_complete_residual_is_sum_of_earlier_increments():
    regression = fit_regression(make_examples(np.arange(3000) % 2))
    assert predict_residuals(regression, 0) == [0, 0, 0]
    # The group penalty shrinks the effect of author 7 by an eighth.
    assert predict_residuals(regression, 3000) == pytest.approx([-0.5, 1.5, 2.25], abs=0.2)


def test_mean_of_first_horizon_is_extrapolated_until_second_is_observed():
    horizons = np.r_[np.zeros(2000, int), np.arange(2000) % 10 == 0]
    regression = fit_regression(make_examples(horizons, offsets=-3.0 * horizons))
    before, after = (np.mean(predict_residuals(regression, t)[:2]) for t in (2000, 4000))
    assert (before, after) == pytest.approx((0.5, -2.5), abs=0.25)


def test_recent_shift_is_followed_faster_than_long_memory():
    examples = make_examples(np.arange(6000) % 2, offsets=np.arange(6000) > 5200)
    assert np.mean(predict_residuals(fit_regression(examples), 6000)[:2]) > 0.5 + 1


def test_predictions_are_independent_of_chunk_boundaries():
    examples = make_examples(np.arange(5000) % 2)
    whole, incremental = fit_regression(examples), ResidualRegression(FRACTIONS, 3, True)
    for start in range(0, 5000, 701):
        incremental.add_examples(examples.select_rows(slice(start, start + 701)), start - 100)
        for cutoff in start - 100, start + 700:
            assert predict_residuals(incremental, cutoff) == predict_residuals(whole, cutoff)
