import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from analytics.accounts.diffusion.default_model import (
    PRIOR_INTERCEPT,
    PRIOR_MEANS,
    LogisticObjective,
    fit_logistic_regression,
)

STEP = 1e-5


def compute_central_differences(function, point):
    steps = STEP * np.eye(len(point))
    return np.array([function(point + step) - function(point - step) for step in steps]) / (
        2 * STEP
    )


@pytest.mark.parametrize("row_count", [0, 1, 60])
def test_logistic_gradient_and_hessian_match_finite_differences(row_count):
    rng = np.random.default_rng(0)
    objective = LogisticObjective(
        inputs=rng.normal(size=(row_count, 5)),
        labels=rng.integers(2, size=row_count).astype(float),
        weights=rng.uniform(1, 8, row_count),
        prior_mean=rng.normal(size=5),
        prior_precision=rng.uniform(0.1, 20, 5),
    )
    point, evaluate = rng.normal(size=5), objective.compute_loss_and_gradient
    expected_gradient = compute_central_differences(lambda x: evaluate(x)[0], point)
    expected_hessian = compute_central_differences(lambda x: evaluate(x)[1], point)
    assert evaluate(point)[1] == pytest.approx(expected_gradient, rel=1e-6)
    assert objective.compute_hessian(point) == pytest.approx(expected_hessian, rel=1e-6, abs=1e-7)


def test_logistic_regression_without_examples_predicts_with_prior_mean():
    features = pl.DataFrame(dict.fromkeys(["other", *reversed(PRIOR_MEANS)], (1.0,)))
    features = features.with_columns(influence=3.0)
    predict = fit_logistic_regression(features.clear(), np.zeros(0), np.zeros(0))
    log_odds = PRIOR_INTERCEPT + sum(mean * features[name][0] for name, mean in PRIOR_MEANS.items())
    assert predict(features) == pytest.approx([expit(log_odds)])
