import numpy as np
import pytest

from analytics.cascades.interval_calibration import IntervalCalibrator
from analytics.cascades.size_forecast import to_final_sizes


@pytest.mark.parametrize("spread", [0.2, 0.5])
def test_coverage_converges_to_80_percent_from_earlier_outcomes(spread):
    final = (100 * np.exp(np.random.default_rng(0).lognormal(0, spread, 1000))).astype(int)
    sizes, forecasts = np.full(1000, 100), np.tile(np.exp([[0], [-0.4], [0.4]]), 1000)
    calibrator, cutoffs = IntervalCalibrator(), np.arange(1000)
    calibrator.add_outcomes(cutoffs, forecasts, np.c_[sizes, final], 0)
    scaled = calibrator.scale_intervals(cutoffs, forecasts)
    _, low, high = to_final_sizes(sizes, scaled).struct.unnest().to_numpy().T
    assert scaled[:, 0] == pytest.approx(forecasts[:, 0])
    assert np.mean(((low <= final) & (final <= high))[200:]) == pytest.approx(0.8, abs=0.03)
