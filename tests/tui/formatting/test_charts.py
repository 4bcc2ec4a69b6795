from tui.formatting.charts import (
    render_bars,
    render_forecast_chart,
    render_sparkline,
    resample_values,
)


def test_sparkline_distinguishes_small_values_from_zero():
    assert render_sparkline([None, 0, 1, 500, 1000]).plain == "  ▁▄▇"


def test_multiline_bars_fill_from_the_bottom():
    lines = render_bars([1, 2, 3, 4], maximum=4, height=2)
    assert [line.plain for line in lines] == ["  ▄█", "▄███"]


def test_resample_values_repeats_or_averages():
    assert resample_values([1, None], 4) == [1, 1, None, None]
    assert resample_values([1, 3, 8, None], 2) == [2, 8]


def test_forecast_interval_has_same_scale_as_history():
    lines, band_column = render_forecast_chart([10, 20], 15, 25, 40, horizon=1, width=8, height=4)
    assert [line.plain for line in lines] == [
        "  40┤  ░",
        "    │  ━",
        "    │ █░",
        "   0┤██ ",
    ]
    assert band_column == 7
