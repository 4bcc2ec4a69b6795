import numpy as np
import pytest

from analytics.core.adam import Adam


@pytest.fixture(params=["rescale", "running_mean"])
def optimizer(request):
    return Adam(beta1=0.9, beta2=0.99, epsilon=1e-12, bias_correction=request.param)


def test_adam_minimizes_ill_conditioned_quadratic(optimizer):
    minimum, curvature, position = np.array([2.0, -3.0]), np.array([1e4, 1e-4]), np.zeros(2)
    for step in range(500):
        gradient = curvature * (position - minimum)
        position -= optimizer.compute_update(gradient, 0.1 * (1 - step / 500))
    assert position == pytest.approx(minimum, abs=1e-3)


def test_only_mean_square_is_bias_corrected(optimizer):
    for step in range(1, 200):
        update = optimizer.compute_update(np.array([5.0, -0.01]), 2)
        assert update == pytest.approx(2 * (1 - 0.9**step) * np.array([1, -1]))


@pytest.mark.parametrize(
    ("bias_correction", "square_mean"), [("rescale", (0.75 * 1 + 9) / 1.75), ("running_mean", 5)]
)
def test_bias_correction_sets_weights_of_early_gradients(bias_correction, square_mean):
    optimizer = Adam(beta1=0, beta2=0.75, epsilon=0, bias_correction=bias_correction)
    optimizer.compute_update(np.array([1.0]), 1)
    assert optimizer.compute_update(np.array([3.0]), 1) == pytest.approx(3 / square_mean**0.5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_update_has_dtype_of_gradient(optimizer, dtype):
    assert optimizer.compute_update(np.ones(2, dtype), 0.1).dtype == dtype
