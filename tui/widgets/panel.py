"""The base class of all panels, which repaints only the lines that changed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from tui.formatting.glyphs import replace_letter_joiners
from tui.formatting.text_layout import center_lines, wrap_text
from tui.view_models import PanelModel
from tui.widgets.themes import STYLES

MAX_PLACEHOLDER_WIDTH = 64


@dataclass(frozen=True)
class ClickResult:
    """What the screen should do in response to a click."""

    command: str | None = None
    row_index: int | None = None
    seek_target: int | None = None


class Panel[Content](Widget):
    """Lines are `Text`, never markup, and their span styles are keys of `STYLES`."""

    ALLOW_SELECT = False

    def __init__(self, name: str, get_model: Callable[[int, int], PanelModel[Content]]) -> None:
        """`get_model` takes the content width and height, and is called only while visible."""
        super().__init__(name=name)
        self._get_model = get_model
        self.model = PanelModel[Content]()
        self._strips: list[Strip] = []
        self._border_labels = ("", "")
        self._rendered_size = Size()

    def render_content(self, content: Content, width: int, height: int) -> list[Text]:
        raise NotImplementedError

    def render_model(self, width: int, height: int) -> list[Text]:
        if self.model.content is None:
            return self.render_placeholder(width, height)
        return self.render_content(self.model.content, width, height)

    def render_placeholder(self, width: int, height: int) -> list[Text]:
        lines = wrap_text(self.model.placeholder, min(width, MAX_PLACEHOLDER_WIDTH), "muted")
        return center_lines(lines, width, height)

    def get_subtitle(self) -> str:
        return self.model.subtitle

    def get_records(self, content: Content) -> Sequence[object]:
        """Return the rows for CSV export. Their field names are the headers."""
        return ()

    def export_records(self) -> Sequence[object]:
        content = self._get_model(*self.size).content
        return () if content is None else self.get_records(content)

    def get_page_size(self) -> int:
        """Return the number of rows by which a page key moves the selection."""
        return 0

    def move_viewport(self, rows: int, pages: int) -> None:
        """Scroll, if the panel is scrollable."""

    def resolve_click(self, x: int, y: int) -> ClickResult:
        return ClickResult()

    def refresh_model(self) -> None:
        if self._rendered_size != self.size or not self.size:
            if self._rendered_size:  # hidden or resized: `render_lines` will render it again
                self._rendered_size = Size()
                self.refresh()
            return
        previous = self._strips
        self._update_strips()
        for y, (old, new) in enumerate(zip_longest(previous, self._strips, fillvalue=Strip([]))):
            if old != new:
                changed_width = self._rendered_size.width - _measure_common_suffix(old, new)
                self.refresh(Region(0, y, changed_width, 1))

    def _update_strips(self) -> None:
        width, height = self._rendered_size = self.size
        self.model = self._get_model(width, height)
        lines = self.render_model(width, height)[:height] if self.size else []
        base_style = self.rich_style
        self._strips = [self._build_strip(line, width, base_style) for line in lines]
        if self._border_labels != (labels := (self.model.title, self.get_subtitle())):
            self._border_labels = labels
            self.border_title, self.border_subtitle = (Text(s) if s else None for s in labels)

    def _build_strip(self, line: Text, width: int, base_style: Style) -> Strip:
        styles = STYLES[self.app.theme]
        spans = [Span(start, end, styles[str(name)]) for start, end, name in line.spans]
        styled = Text(replace_letter_joiners(line.plain), spans=spans)
        styled.truncate(width, overflow="ellipsis", pad=True)
        segments = Segment.apply_style(styled.render(self.app.console), base_style)
        return Strip(_merge_whitespace_styles(segments)).simplify()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        if self.parent and self.parent.display:  # False if its view was just closed
            self.refresh_model()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.refresh_model())

    def render_line(self, y: int) -> Strip:
        if y < len(self._strips):
            return self._strips[y]
        return Strip.blank(self.size.width, self.rich_style)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._rendered_size != self.size:  # so that a view is complete in its first frame
            self._update_strips()
        # Textual puts each painted strip in a reference cycle. A copy is collected in the young
        # generation, whereas a cached strip would need a full collection, which stalls the screen.
        return [Strip(line, line.cell_length) for line in super().render_lines(crop)]


class ScrollablePanel[Content](Panel[Content], can_focus=True):
    _first_line = 0
    _has_lines_below = False

    def render_model(self, width: int, height: int) -> list[Text]:
        lines = super().render_model(width, height)
        self._first_line = max(min(self._first_line, len(lines) - height), 0)
        self._has_lines_below = len(lines) > self._first_line + height
        return lines[self._first_line :]

    def get_subtitle(self) -> str:
        if self.model.subtitle or not self._has_lines_below:
            return self.model.subtitle
        if self.has_focus:
            return "↓ more"
        return "tab for more" if self.can_focus else "enter for more"

    def on_hide(self) -> None:
        self._first_line = 0

    def move_viewport(self, rows: int, pages: int) -> None:
        self._first_line += rows + pages * self.size.height


def _measure_common_suffix(old: Strip, new: Strip) -> int:
    """Return the width in cells. A common prefix is no use: Textual repaints from column 0."""
    if old.cell_length != new.cell_length:
        return 0
    pairs = zip(reversed(old), reversed(new), strict=False)
    return sum(segment.cell_length for segment, _ in takewhile(lambda p: p[0] == p[1], pairs))


def _merge_whitespace_styles(segments: Iterable[Segment]) -> Iterator[Segment]:
    """Give whitespace the preceding style if it looks the same: a change costs about 25 bytes."""
    previous = None
    for text, style, _ in segments:
        if not (text.isspace() and previous and style and _has_same_background(previous, style)):
            previous = style
        yield Segment(text, previous)


def _has_same_background(a: Style, b: Style) -> bool:
    return (a.bgcolor, a.underline, a.reverse) == (b.bgcolor, b.underline, b.reverse)
