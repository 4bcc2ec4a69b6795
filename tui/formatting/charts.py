"""Charts made of block characters. Style names are keys of `tui.widgets.themes.STYLES`."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from rich.text import Text

from tui.formatting.numbers import format_compact_number
from tui.formatting.text_layout import style_text

BLOCKS = " ▁▂▃▄▅▆▇█"
GRADIENT_STYLES = ("cool", "warm", "hot")  # bottom to top
AXIS_WIDTH = 5
AXIS_TICK_INTERVAL = 4  # lines

type Values = Sequence[float | None]  # None is an unknown value, rendered blank


def resample_values(values: Values, width: int) -> Values:
    """Return `width` values, each the mean of the known values that its column covers."""
    edges = [column * len(values) // width for column in range(width + 1)] if width else []
    bins = (values[start : max(stop, start + 1)] for start, stop in pairwise(edges))
    groups = ([value for value in group if value is not None] for group in bins)
    return [fmean(group) if group else None for group in groups]


def get_axis_maximum(*series: Values) -> float:
    return max((value for values in series for value in values if value), default=1)


def render_bars(
    values: Values, maximum: float, height: int = 1, style: str | None = None
) -> list[Text]:
    """Render one column per value, top line first. A positive value is always visible."""
    eighths = [max(round(value / maximum * 8 * height), 1) if value else 0 for value in values]
    return [
        style_text(
            "".join(BLOCKS[min(max(count - 8 * level, 0), 8)] for count in eighths),
            style or GRADIENT_STYLES[level * len(GRADIENT_STYLES) // height],
        )
        for level in reversed(range(height))
    ]


def render_sparkline(
    values: Values, style: str | None = None, maximum: float | None = None
) -> Text:
    """Scale `maximum` to 7/8 of a cell, so that sparklines in adjacent rows do not touch."""
    return render_bars(values, (maximum or get_axis_maximum(values)) * 8 / 7, style=style)[0]


def render_progress_bar(fraction: float, width: int) -> Text:
    filled_width = round(min(max(fraction, 0), 1) * width)
    return Text.assemble(("━" * filled_width, "cool"), ("╌" * (width - filled_width), "faint"))


def render_forecast_chart(
    history: Values,
    low: float,
    middle: float,
    high: float,
    horizon: float,
    width: int,
    height: int,
    *,
    show_interval: bool = True,
) -> tuple[list[Text], int]:
    """Render `history` as bars, then the interval `low` to `high`, `horizon` values long.

    Returns the lines and the column at which the interval starts.
    """
    plot_width = max(width - AXIS_WIDTH, 2)
    band_width = max(round(plot_width * horizon / (len(history) + horizon)), 1)
    columns = resample_values(history, plot_width - band_width)
    maximum = get_axis_maximum(columns, [high])
    low_y, middle_y, high_y = (
        height - 1 - min(int(value / maximum * height), height - 1) for value in (low, middle, high)
    )
    lines = []
    for y, bars in enumerate(render_bars(columns, maximum, height)):
        glyph = "━" if y == middle_y else "░" if high_y <= y <= low_y else " "
        band = (glyph if show_interval else " ") * band_width
        lines.append(Text.assemble(render_y_axis(y, height, maximum), bars, (band, "forecast")))
    return lines, AXIS_WIDTH + len(columns)


def render_y_axis(y: int, height: int, maximum: float) -> Text:
    """Render line `y` of the axis. An inner tick has the value at the middle of its line."""
    label = format_compact_number(maximum) if y == 0 else "0" if y == height - 1 else ""
    if not label and y % AXIS_TICK_INTERVAL == 0 and y < height - 2 and maximum >= height:
        label = format_compact_number(maximum * (height - y - 0.5) / height)
    return style_text(label.rjust(AXIS_WIDTH - 1) + ("┤" if label else "│"), "muted")


def render_x_axis(*ticks: tuple[int, str]) -> Text:
    """Render (column, label) pairs, omitting a label that would touch the previous one."""
    line = ""
    for column, label in ticks:
        if not line or column > len(line):
            line = line.ljust(column) + label
    return style_text(line, "muted")
