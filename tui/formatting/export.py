"""Export formats: a panel's rows as CSV, and a screenshot as SVG."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import Any

import msgspec

from analytics.text.sanitizer import sanitize_text

FONTS = '"DejaVu Sans Mono", Menlo, Consolas, monospace'
FONT_SIZE = "font-size: 20.265px"  # makes the advance width of `FONTS` equal Rich's cell width

# In many locales a spreadsheet also starts a cell, and so a formula, after a semicolon.
_FORMULA_START = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-=+@－＝＋＠])""")


def format_csv(records: Sequence[object], zone: tzinfo) -> str:
    """Return one row per record. Nested fields become columns with dotted names."""
    builtins = msgspec.to_builtins(list(records), builtin_types=[datetime])
    rows = [dict(_flatten_value("", record, zone)) for record in builtins]
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return "\ufeff" + buffer.getvalue()  # Excel detects UTF-8 only by the byte order mark


def escape_csv_cell(text: str) -> str:
    """Sanitize `text` and prevent formula injection."""
    return _FORMULA_START.sub("'", sanitize_text(text))


def _flatten_value(name: str, value: Any, zone: tzinfo) -> Iterator[tuple[str, object]]:
    match value:
        case dict():
            for key, child in value.items():
                yield from _flatten_value(f"{name}.{key}".lstrip("."), child, zone)
        case list() | tuple():
            separator = "; " if any(isinstance(item, str) for item in value) else " "
            items = ("." if item is None else str(item) for item in value)
            yield name, escape_csv_cell(separator.join(items))
        case str():
            yield name, escape_csv_cell(value)
        case datetime():
            yield name, value.astimezone(zone).isoformat()
        case _:
            yield name, value


def use_system_fonts(svg: str) -> str:
    """Replace Rich's web font, so that opening the file makes no network request."""
    head, separator, body = svg.partition("</style>")
    head = re.sub(r"@font-face \{.*?\}", "", head, flags=re.S)
    head = head.replace("Fira Code, monospace", FONTS).replace("font-size: 20px", FONT_SIZE)
    return head.replace("<svg ", '<svg xml:space="preserve" ', 1) + separator + body
