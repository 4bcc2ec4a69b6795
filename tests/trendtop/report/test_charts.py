from datetime import datetime
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from analytics.core.times import DAY, HOUR
from trendtop.report.charts import MAX_TIME_TICKS, Axes, build_volume_chart
from trendtop.report.volume_histogram import VolumeHistogram

LONDON = ZoneInfo("Europe/London")


@given(st.integers(0, 2 * 10**9), st.integers(1, 4000 * DAY), st.floats(0, 1e8))
def test_axes_contain_data_and_limit_tick_count(start, duration, max_count):
    axes = Axes(start, start + duration, max_count)
    chart = axes.build_chart(LONDON)
    assert 0 <= axes.scale_y(max_count) <= axes.scale_y(0) == 100
    assert 2 <= len(chart.y_ticks) <= 6 and len(chart.x_ticks) <= MAX_TIME_TICKS + 1
    assert all(0 <= x <= 100 for x, _ in chart.x_ticks)


def test_ticks_use_local_time_across_daylight_saving_change():
    start = int(datetime(2024, 3, 31, tzinfo=LONDON).timestamp())
    chart = Axes(start, start + 23 * HOUR, 1).build_chart(LONDON)
    ticks = {label: x for x, label in chart.x_ticks}
    assert (ticks["31 Mar"], ticks["12:00"], ticks["1 Apr"]) == (0, round(1100 / 23, 2), 100)


def test_volume_chart_aligns_bars_with_bins_and_omits_unknown_baseline():
    histogram = VolumeHistogram("tea", HOUR, [0, HOUR, 2 * HOUR], [0, 4], [None, 1])
    chart = build_volume_chart(histogram, LONDON)
    assert chart.paths == {"posts": "M50,100 50,0 100,0 100,100h0", "usual": "M50,75 100,75h0"}
