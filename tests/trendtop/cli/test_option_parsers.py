import pytest

from analytics.core.times import DAY, HOUR, MINUTE
from replay.core.errors import InputError
from trendtop.cli.option_parsers import (
    parse_age,
    parse_allowed_lateness,
    parse_retention,
    parse_step,
)


def test_duration_options_accept_compound_durations_and_weeks():
    assert parse_step("1h30m") == HOUR + 30 * MINUTE
    assert parse_allowed_lateness("1m30s") == 90
    assert parse_age("1w") == parse_retention("1 week") == 7 * DAY


@pytest.mark.parametrize("parse", [parse_age, parse_allowed_lateness, parse_retention, parse_step])
@pytest.mark.parametrize("text", ["", "0m", "-5m", "5", "soon"])
def test_invalid_duration_is_rejected(parse, text):
    with pytest.raises(InputError, match=f" {text} is not"):
        parse(text)
