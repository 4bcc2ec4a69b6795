"""The top of the screen: the header line and the seek bar."""

from rich.text import Text

from analytics.text.sanitizer import sanitize_text
from replay.playback.cursor_snapshot import CursorSnapshot
from tui.formatting.alert_marks import ALERT_MARKS
from tui.formatting.charts import get_axis_maximum, render_bars
from tui.formatting.numbers import format_compact_number, format_deviation
from tui.formatting.text_layout import justify_line, style_text
from tui.view_models import HeaderContent, SeekBarContent
from tui.widgets.panel import ClickResult, Panel

HIGHLIGHT_RATIO = 1.5  # between the observed and the expected volume, in either direction
MIN_WIDE_HEADER_WIDTH = 100

type Mark = tuple[str, str]  # glyph and style


class Header(Panel[HeaderContent]):
    def render_content(self, content: HeaderContent, width: int, height: int) -> list[Text]:
        is_wide = width >= MIN_WIDE_HEADER_WIDTH
        name = Text.assemble(
            ("trendtop  " * (is_wide or content.snapshot is None), "key"),
            (content.controller_label and f"{content.controller_label} ", "warning"),
            sanitize_text(content.name),
        )
        if content.snapshot is None:
            return [name]
        time = Text.assemble(
            f"{content.time:%a %d %b %Y} " if is_wide else f"{content.time:%d %b %Y} ",
            (content.time.strftime("%H:%M:%S" if content.shows_seconds else "%H:%M"), "strong"),
            (f" {content.time:%Z}", "muted"),
        )
        status = Text.assemble(
            (content.playback_status, "warning" if content.is_warning else "key"),
            (" loop" if content.is_looping else "", "key"),
        )
        status.pad_right(max(16 * is_wide - status.cell_len, 0))
        parts = time, status, _render_volume(content.snapshot, is_wide)
        return [justify_line(name, Text("   " if is_wide else "  ").join(parts), width)]

    def resolve_click(self, x: int, y: int) -> ClickResult:
        return ClickResult("pause")


def _render_volume(snapshot: CursorSnapshot, is_wide: bool) -> Text:
    """Pad to a fixed width, so that the time on its left does not shift."""
    if (observed := snapshot.posts_per_hour) is None:
        text = style_text("no new posts", "muted")
    else:
        count = f"{observed:,}" if is_wide else format_compact_number(observed)
        text = Text.assemble((count, "strong"), " posts/h")
        if (expected := snapshot.expected_posts_per_hour) is not None:
            is_normal = expected / HIGHLIGHT_RATIO <= observed <= expected * HIGHLIGHT_RATIO
            style = "muted" if is_normal else "warning"
            text.append(f", {format_deviation(observed, expected)}", style)
    text.pad_left(max((29 if is_wide else 24) - text.cell_len, 0))
    return text


class SeekBar(Panel[SeekBarContent]):
    def render_placeholder(self, width: int, height: int) -> list[Text]:
        return [Text()] * (height - 1) + [style_text("·" * width, "faint")]

    def render_content(self, content: SeekBarContent, width: int, height: int) -> list[Text]:
        rates, cursor_x, cursor = content.post_rates, len(content.post_rates), ("┃", "strong")
        bars = render_bars(rates, get_axis_maximum(rates), height)
        lines = [Text.assemble(line, cursor) for line in bars]
        lines[-1].append("·" * (len(content.seek_targets) - cursor_x - 1), "faint")
        gaps = {x: ("╌", "muted") for x, rate in enumerate(rates) if not rate}
        lines[-1] = _overlay_marks(lines[-1], gaps)
        marks = _get_activity_marks(content, lines[0].plain, height > 1 or self.app.no_color)
        lines[0] = _overlay_marks(lines[0], {x: mark for x, mark in marks.items() if x < cursor_x})
        bookmarks = dict.fromkeys(content.bookmark_columns, ("◆", "key"))
        lines[-1] = _overlay_marks(lines[-1], bookmarks | {cursor_x: cursor})
        caption = style_text(content.caption, "warning" if content.is_warning else "muted")
        return [*lines[:-1], justify_line(lines[-1], caption, width)]

    def resolve_click(self, x: int, y: int) -> ClickResult:
        targets = self.model.content.seek_targets if self.model.content else ()
        return ClickResult(seek_target=targets[x] if x < len(targets) else None)


def _get_activity_marks(content: SeekBarContent, line: str, use_glyphs: bool) -> dict[int, Mark]:
    """Without `use_glyphs`, events and cascades only color their bars, which they would hide."""
    marks = {
        x: ("•" if use_glyphs and line[x] == " " else line[x], "forecast")
        for x in content.event_columns
    }
    for x, kind in content.alert_columns:
        glyph, style = ALERT_MARKS[kind]
        marks[x] = glyph if use_glyphs or kind not in ("event", "cascade") else line[x], style
    return marks


def _overlay_marks(line: Text, marks: dict[int, Mark]) -> Text:
    result = Text()
    for part in line.divide(sorted({offset for x in marks for offset in (x, x + 1)} - {0})):
        result.append_text(Text.assemble(marks[x]) if (x := len(result)) in marks else part)
    return result
