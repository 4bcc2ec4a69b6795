"""Compact formats for numbers and durations."""

import math

from analytics.core.times import DAY, HOUR, MINUTE

YEAR = 365 * DAY


def format_compact_number(number: float) -> str:
    """Return at most four characters: 7, 840, 2.1k, 35k, 1.2M."""
    if number < 999.5:
        return f"{number:.0f}"
    scaled, unit = (number / 1e3, "k") if number < 999_500 else (number / 1e6, "M")
    return f"{scaled:.1f}{unit}" if scaled < 9.95 else f"{scaled:.0f}{unit}"


def format_range(low: float, high: float) -> str:
    return f"{format_compact_number(low)}–{format_compact_number(high)}"


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_duration(seconds: float) -> str:
    """Return at most six characters: 34m, 3h10m, 2d4h, 45d, 3.5y."""
    seconds = max(int(seconds), 0)
    if seconds < HOUR:
        return f"{seconds // MINUTE}m"
    if seconds < DAY:
        return f"{seconds // HOUR}h{seconds % HOUR // MINUTE:02}m"
    if seconds < 10 * DAY:
        return f"{seconds // DAY}d{seconds % DAY // HOUR}h"
    return f"{seconds // DAY}d" if seconds < YEAR else f"{seconds / YEAR:.1f}y"


def format_time_ago(seconds: float) -> str:
    if seconds < MINUTE:
        return "just now"
    if seconds < 2 * HOUR:
        return f"{seconds // MINUTE:.0f} min ago"
    return f"{seconds // HOUR:.0f} h ago" if seconds < 2 * DAY else f"{seconds // DAY:.0f} days ago"


def format_percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{fraction:.0%}"


def format_speed(speed: float) -> str:
    return "max" if speed == math.inf else f"{speed:g}x"


def format_multiple(ratio: float) -> str:
    return f"{ratio:.1f}×" if ratio < 9.95 else f"{format_compact_number(ratio)}×"


def format_deviation(observed: float, expected: float) -> str:
    return "normally none" if expected < 1 else f"{format_multiple(observed / expected)} normal"
