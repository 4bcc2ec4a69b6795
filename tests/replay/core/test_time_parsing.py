from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replay.core.time_parsing import parse_duration, parse_time_input

LONDON = ZoneInfo("Europe/London")
NOW = datetime(2020, 3, 28, 12, 30, tzinfo=LONDON)  # the Saturday before the clocks went forward


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("18:49", "2020-03-28 18:49"),
        (" 6:49 PM ", "2020-03-28 18:49"),
        ("12am", "2020-03-28 00:00"),
        ("9:05:30", "2020-03-28 09:05:30"),
        ("+10m", "2020-03-28 12:40"),
        ("10 minutes", "2020-03-28 12:40"),
        ("-1h30m", "2020-03-28 11:00"),
        ("+1d", "2020-03-29 13:30"),
        ("2013-04-15", "2013-04-15 00:00"),
        ("2013-04-15 18:49", "2013-04-15 18:49"),
        ("2013-04-15T18:49", "2013-04-15 18:49"),
        ("15 Apr 18:49", "2020-04-15 18:49"),
        ("April 15, 2013 6pm", "2013-04-15 18:00"),
        ("29 feb", "2020-02-29 00:00"),
        ("tue 9am", "2020-03-31 09:00"),
        ("sat 9:00", "2020-03-28 09:00"),
    ],
)
def test_omitted_parts_default_to_now(text, expected):
    assert (
        parse_time_input(text, NOW)
        == datetime.fromisoformat(expected).replace(tzinfo=LONDON).timestamp()
    )


@pytest.mark.parametrize("text", ["", "soon", "25:00", "13pm", "03/04", "18", "31 feb", "+10"])
def test_invalid_or_ambiguous_time_is_rejected(text):
    assert parse_time_input(text, NOW) is None


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from([*"0129:-+ tmhd", "pm", "apr", "0001", "9999", "sun"])))
def test_arbitrary_input_never_raises(parts):
    assert isinstance(parse_time_input("".join(parts), NOW), int | None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("90s", 90), (" 5 Mins", 300), ("1h30m", 5400), ("1 hour 1 sec", 3601), ("2w", 1_209_600)],
)
def test_parse_duration_returns_seconds(text, expected):
    assert parse_duration(text) == expected


@pytest.mark.parametrize("text", ["", "5", "h", "-5m", "1.5h", "500ms", "1h30"])
def test_parse_duration_rejects_invalid_text(text):
    assert parse_duration(text) is None
