"""What the event details and the cascade details share."""

from rich.text import Text

from tui.formatting.text_layout import style_text, wrap_text
from tui.view_models import CascadeDetails, EventDetails

MIN_TALL_HEIGHT = 16
RESERVED_TEXT_HEIGHT = 26


def get_chart_height(panel_height: int, *, is_open: bool) -> int:
    """Return 0 for a short summary. An open item's chart also fills the spare lines."""
    height = min(panel_height // 4, 12) * (is_open or panel_height >= MIN_TALL_HEIGHT)
    return max(height, (panel_height - RESERVED_TEXT_HEIGHT) * is_open)


def pad_chart(lines: list[Text], unit: str, panel_height: int) -> list[Text]:
    """In a short panel, the line above the chart already has the `unit`."""
    return [style_text(unit, "muted"), *lines, Text()] if panel_height >= MIN_TALL_HEIGHT else lines


def render_coordination(reason: str, width: int) -> list[Text]:
    return (
        wrap_text(f"Driven by a coordinated group: {reason}.", width, "warning") if reason else []
    )


def render_unlisted_warning(details: EventDetails | CascadeDetails, width: int) -> list[Text]:
    if details.last_listed is None:
        return []
    time = details.times.format_short(details.last_listed)
    return wrap_text(f"No longer listed. As it stood at {time}:", width, "warning")
