"""The glyph, style and description of each of the five trend classes."""

from dataclasses import dataclass

from rich.text import Text

from analytics.api.snapshot import Event, Forecast
from tui.formatting.numbers import format_compact_number
from tui.formatting.text_layout import style_text


@dataclass(frozen=True)
class Arrow:
    glyph: str
    style: str
    meaning: str


# In the order of `Forecast.probabilities`.
ARROWS = {
    "DEC3": Arrow("▼▼▼", "falling", "down by more than three quarters"),
    "DEC2": Arrow("▼▼", "falling", "down by a half to three quarters"),
    "DEC1": Arrow("▼", "falling", "down by a quarter to a half"),
    "FLAT": Arrow("►", "level", "level, or down by up to a quarter"),
    "INC": Arrow("▲", "rising", "up, by any amount"),
}


# Replaces the arrow and the count of a forecast that is not reliable.
NO_ARROW = Arrow("no forecast", "muted", "too few posts to predict")


def get_arrow(forecast: Forecast) -> Arrow:
    return ARROWS[forecast.trend] if forecast.is_reliable else NO_ARROW


def describe_phase(event: Event) -> str:
    """`event.phase` describes the past. Return a turning point if the arrow has the other sign."""
    is_rising, style = event.phase in ("emerging", "growing"), get_arrow(event.forecast).style
    if style == ("falling" if is_rising else "rising"):
        return "peaking" if is_rising else "recovering"
    return "growing" if is_rising and event.is_cold_start else event.phase


def render_arrow(trend: str) -> Text:
    return Text.assemble((ARROWS[trend].glyph, ARROWS[trend].style))


def render_forecast_cell(forecast: Forecast) -> Text:
    """Return the arrow and the count, such as "▲  690", in the width of `NO_ARROW.glyph`."""
    if not forecast.is_reliable:
        return style_text(NO_ARROW.glyph, NO_ARROW.style)
    arrow, count = ARROWS[forecast.trend], format_compact_number(forecast.count)
    return Text.assemble((f"{arrow.glyph:>6}", arrow.style), f"{count:>5}")


def get_trend_probability(forecast: Forecast) -> float:
    """Return the predicted class's probability, capped so that it never displays as 100%."""
    return min(forecast.probabilities[list(ARROWS).index(forecast.trend)], 0.99)
