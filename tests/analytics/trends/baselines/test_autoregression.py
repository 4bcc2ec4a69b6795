import numpy as np
import pytest
from scipy.signal import lfilter

from analytics.trends.baselines.models import predict_arma, predict_var

NOISE = np.random.default_rng(0).normal(size=(3, 4000))


def test_autoregression_matches_least_squares():
    series = 5 + NOISE[:, :48].cumsum(axis=1)
    for row, predicted in zip(series, predict_var([series], 2), strict=True):
        weights, *_ = np.linalg.lstsq(np.column_stack([np.ones(46), row[1:-1], row[:-2]]), row[2:])
        assert predicted == pytest.approx(weights @ [1, row[-1], row[-2]], abs=0.01)


def test_arma_uses_last_innovation():
    series = lfilter([1, 0.4], [1, -0.6], NOISE)
    assert predict_arma(series) == pytest.approx(0.6 * series[:, -1] + 0.4 * NOISE[:, -1], abs=0.1)


def test_var_uses_leading_series():
    lagged = np.roll(NOISE, 2, axis=1)
    assert predict_var([lagged, NOISE], 2) == pytest.approx(NOISE[:, -2], abs=0.01)
