import numpy as np
import pytest
from scipy.optimize import approx_fprime

from analytics.cascades.quantile_network import (
    HIDDEN_UNITS,
    OUTPUT_COUNT,
    compute_loss_and_gradient,
)


@pytest.mark.parametrize("seed", range(3))
def test_gradient_matches_finite_differences(seed):
    rng = np.random.default_rng(seed)
    inputs, targets = rng.normal(size=(5, 40)), rng.exponential(size=40)
    parameter_count = len(inputs) * (HIDDEN_UNITS + OUTPUT_COUNT) + HIDDEN_UNITS * OUTPUT_COUNT
    parameters, decay = rng.normal(0, 0.5, parameter_count), rng.uniform(0, 0.01, parameter_count)
    arguments = inputs, targets, decay
    expected = approx_fprime(parameters, lambda p: compute_loss_and_gradient(p, *arguments)[0])
    assert compute_loss_and_gradient(parameters, *arguments)[1] == pytest.approx(expected, abs=1e-6)
