from types import SimpleNamespace

import pytest

from analytics.api.snapshot import Forecast
from tui.formatting.arrows import describe_phase


@pytest.mark.parametrize(
    ("phase", "trend", "is_reliable", "expected"),
    [
        ("growing", "DEC2", True, "peaking"),
        ("emerging", "DEC1", True, "peaking"),
        ("tail", "INC", True, "recovering"),
        ("growing", "INC", True, "growing"),
        ("growing", "FLAT", True, "growing"),
        ("fading", "DEC3", True, "fading"),
        ("growing", "DEC2", False, "growing"),
    ],
)
def test_phase_never_contradicts_arrow(phase, trend, is_reliable, expected):
    forecast = Forecast(trend, (0.2,) * 5, 20, 10, 30, (), is_reliable)
    event = SimpleNamespace(phase=phase, forecast=forecast, is_cold_start=False)
    assert describe_phase(event) == expected
