"""Parsers for the durations and times that a user types."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_TERM = r"([0-9]{1,6}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?"
_TIME = r"(?:(?<![0-9])([0-9]{1,2}(?::[0-9]{2}){1,2}|[0-9]{1,2}(?= ?[ap]m)) ?([ap]m)?)?"
_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_DATE_FORMATS = "%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"  # 03/04 is ambiguous


def parse_duration(text: str) -> int | None:
    """Return the seconds in a duration such as 90s, 1h30m or "2 weeks", or None if invalid."""
    text = text.strip().lower()
    if not re.fullmatch(rf"(?:{_TERM})+", text):
        return None
    return sum(int(count) * _UNIT_SECONDS[unit[0]] for count, unit in re.findall(_TERM, text))


def parse_time_input(text: str, now: datetime) -> int | None:
    """Return the Unix time of +10m, -1h30m, 18:49, 6pm, tue 9:00, 15 Apr or 2013-04-15 18:49.

    Omitted parts of the date and the time zone come from `now`. Invalid text gives None.
    """
    text = " ".join(text.lower().replace(",", " ").split())
    if (seconds := parse_duration(re.sub("^[+-]", "", text))) is not None:
        return int(now.timestamp()) + (-seconds if text[0] == "-" else seconds)
    if text and (match := re.fullmatch(rf"(.*?)(?:(?<=[0-9])t)? ?{_TIME}", text)):
        with suppress(ValueError, OverflowError):
            day = _parse_date(match[1], now.date())
            time_of_day = _parse_time(match[2] or "0", match[3])
            return int(datetime.combine(day, time_of_day, now.tzinfo).timestamp())
    return None


def _parse_date(text: str, today: date) -> date:
    if not text:
        return today
    for weekday, name in enumerate(_WEEKDAYS):
        if len(text) >= 3 and name.startswith(text):
            return today + timedelta((weekday - today.weekday()) % 7)
    for candidate in (text, f"{text} {today.year}"):
        for date_format in _DATE_FORMATS:
            with suppress(ValueError):
                return date.strptime(candidate, date_format)
    raise ValueError(f"{text!r} matches no date format")


def _parse_time(text: str, meridiem: str | None) -> time:
    hour, minute, second = [*map(int, text.split(":")), 0, 0][:3]
    if meridiem and not 1 <= hour <= 12:
        raise ValueError(f"hour {hour} is not between 1 and 12")
    return time(hour % 12 + 12 * (meridiem == "pm") if meridiem else hour, minute, second)
