import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui.formatting.numbers import format_compact_number, format_deviation, format_duration


@pytest.mark.parametrize(
    ("number", "expected"),
    [(0, "0"), (999, "999"), (999.6, "1.0k"), (2140, "2.1k"), (9960, "10k"), (999_600, "1.0M")],
)
def test_compact_number_rounds_into_next_unit(number, expected):
    assert format_compact_number(number) == expected


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (59, "0m"),
        (3600, "1h00m"),
        (86_399, "23h59m"),
        (187_200, "2d4h"),
        (4e6, "46d"),
        (4e8, "12.7y"),
    ],
)
def test_duration_has_at_most_two_units(seconds, expected):
    assert format_duration(seconds) == expected


@settings(derandomize=True)
@given(st.integers(0, 999_000_000))
def test_formats_fit_column_widths(number):
    assert len(format_compact_number(number)) <= 4
    assert len(format_duration(number)) <= 6


@pytest.mark.parametrize(
    ("observed", "baseline", "expected"),
    [
        (138, 100, "1.4× normal"),
        (999, 1000, "1.0× normal"),
        (2500, 100, "25× normal"),
        (3, 0, "normally none"),
    ],
)
def test_deviation_is_multiple_of_baseline(observed, baseline, expected):
    assert format_deviation(observed, baseline) == expected
