"""Parses option values. Each error names the option and its value."""

import math
import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from replay.core.errors import InputError
from replay.core.time_parsing import parse_duration
lazy from analytics.core.times import DAY, HOUR
lazy from analytics.query.matching import compile_query
lazy from analytics.query.parser import QueryError
lazy from analytics.query.rules import Rule
lazy from trendtop.config.settings_file import find_time_zone, parse_rule
lazy from tui.state.preferences import parse_watch_term, split_terms


def parse_age(text: str) -> int:
    if not (seconds := parse_duration(text)) or seconds > 7 * DAY:
        raise InputError(f"--age {text} is not a duration of up to seven days. Try 10m, 1h or 7d.")
    return seconds


def parse_retention(text: str | None) -> int | None:
    if text is None:
        return None
    if not (seconds := parse_duration(text)) or seconds < HOUR:
        raise InputError(f"--keep {text} is not a duration of an hour or more. Try 12h or 7d.")
    return seconds


def parse_step(text: str) -> int:
    if not (seconds := parse_duration(text)) or DAY % seconds:
        raise InputError(f"--every {text} is not a step that divides a day. Try 30s, 5m or 1h.")
    return seconds


def parse_allowed_lateness(text: str | None) -> int | None:
    if text is None:
        return None
    if not (seconds := parse_duration(text)):
        raise InputError(f"--allowance {text} is not a positive duration. Try 5s or 2m.")
    return seconds


def parse_speed(text: str) -> float:
    if text.lower() == "max":
        return math.inf
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)x?", text.strip().lower())
    if not match or float(match[1]) < 1:
        raise InputError(f"--speed {text} is not a speed. Try 1 for real time, 600, or max.")
    return float(match[1])


def parse_time_zone(text: str) -> str:
    if zone := find_time_zone(text):
        return zone
    raise InputError(f"--tz {text} is not a time zone. Try a name such as Europe/London.")


def parse_timestamp(
    text: str | None, zone: str, option: str, *, end_of_day: bool = False
) -> int | None:
    """Return Unix seconds. With `end_of_day`, a date without a time means the next midnight."""
    if text is None:
        return None
    try:
        if len(text := text.strip()) > len("2024-05-14"):
            value = datetime.fromisoformat(text)
        else:
            value = datetime.combine(date.fromisoformat(text) + timedelta(days=end_of_day), time())
        return int(value.replace(tzinfo=value.tzinfo or ZoneInfo(zone)).timestamp())
    except ValueError, OverflowError:
        raise InputError(
            f"{option} {text} is not a time. Write it as 2024-05-14 or '2024-05-14 18:30'."
        ) from None


def parse_column_mapping(values: list[str]) -> dict[str, str]:
    """Parse FIELD=NAME values into column names by field."""
    columns = {}
    for field, _, name in (value.partition("=") for value in values):
        if not name:
            raise InputError(f"--column {field} names no column. Write it as --column time=NAME.")
        columns[field.strip().lower()] = name
    return columns


def validate_query(query: str) -> str:
    try:
        compile_query(query)
    except QueryError as error:
        raise InputError(str(error)) from None
    return query


def parse_watch_terms(values: list[str]) -> list[Rule]:
    """Each value is a comma-separated list."""
    try:
        return [parse_watch_term(text) for value in values for text in split_terms(value)]
    except InputError as error:
        raise InputError(f"--watch: {error}") from None


def parse_rules(values: list[str]) -> list[Rule]:
    """Parse NAME=QUERY values."""
    rules = []
    for name, separator, query in (value.partition("=") for value in values):
        if not separator:
            raise InputError(f"--rule {name} has no name. Try --rule 'weather=flood OR storm'.")
        rules.append(parse_rule(name, query))
    return rules
