"""Wrapping and alignment of text to a width in terminal cells."""

from collections.abc import Iterable, Mapping

from rich.console import Console
from rich.text import Text

from analytics.text.sanitizer import sanitize_text
from tui.formatting.numbers import format_count

LABEL_WIDTH = 11
SNIPPET_WIDTH = 44  # enough to recognize a post
MAX_POST_LENGTH = 2000  # characters; about one screen

_CONSOLE = Console()  # required by `Text.wrap`; never printed to


def style_text(text: str, style: str) -> Text:
    """Apply `style` as a span, since panels resolve style names only in spans."""
    return Text.assemble((text, style))


def wrap_text(
    text: Text | str, width: int, style: str = "", max_lines: int | None = None
) -> list[Text]:
    """Wrap `text`. If it exceeds `max_lines`, the last line ends with an ellipsis."""
    paragraph = style_text(text, style) if isinstance(text, str) else text.copy()
    lines = list(paragraph.wrap(_CONSOLE, max(width, 2)))
    for line in lines:
        line.rstrip()
    if max_lines is not None and len(lines) > max_lines:
        lines = lines[:max_lines]
        lines[-1].truncate(width - 1)
        lines[-1].remove_suffix("…")
        lines[-1].append("…")
    return lines


def render_field(
    label: str,
    text: Text | str,
    width: int,
    max_lines: int | None = None,
    indent: int = LABEL_WIDTH,
) -> list[Text]:
    """Wrap `text` with `label` in its left margin. Empty text gives no lines."""
    lines = wrap_text(text, width - indent, max_lines=max_lines) if text else []
    return [
        Text.assemble((("" if y else label).ljust(indent), "muted"), line)
        for y, line in enumerate(lines)
    ]


def render_fields(fields: Mapping[str, Text | str], width: int) -> list[Text]:
    return [line for field in fields.items() for line in render_field(*field, width)]


def render_account_counts(counts: Iterable[tuple[str, int]], noun: str) -> Text:
    return Text(", ").join(
        Text.assemble((f"@{sanitize_text(name)}", "author"), f" ({format_count(count, noun)})")
        for name, count in counts
    )


def render_post(author: str | None, text: str | None) -> Text:
    prefix = f"@{sanitize_text(author)} " if author else ""
    body = sanitize_text(text[:MAX_POST_LENGTH]) if text else ("(no text)", "muted")
    return Text.assemble((prefix, "author"), body)


def truncate_snippet(post: Text) -> Text:
    snippet = post.copy()
    snippet.truncate(SNIPPET_WIDTH, overflow="ellipsis")
    return snippet


def center_lines(lines: list[Text], width: int, height: int) -> list[Text]:
    padding = [Text()] * ((height - len(lines)) // 2)
    return padding + [Text.assemble(" " * ((width - line.cell_len) // 2), line) for line in lines]


def justify_line(left: Text, right: Text, width: int) -> Text:
    """Right-align `right`, and pad or truncate `left` to the remaining width."""
    left = left.copy()
    left.truncate(max(width - right.cell_len - 1, 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)
