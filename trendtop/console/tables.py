"""Builds Rich tables whose cells are literal, sanitized text: never markup."""

from collections.abc import Iterable
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from analytics.text.sanitizer import sanitize_text


def build_table(
    columns: Iterable[Column | str], rows: Iterable[Iterable[str]], **table_options: Any
) -> Table:
    table_options.setdefault("box", box.SIMPLE)
    table = Table(*columns, title_justify="left", **table_options)
    for row in rows:
        table.add_row(*(Text(sanitize_text(cell)) for cell in row))
    return table


def create_numeric_columns(headings: Iterable[str], *, no_wrap: bool = False) -> list[Column]:
    return [Column(heading, justify="right", no_wrap=no_wrap) for heading in headings]


def format_metric(value: float | None, digits: int = 3) -> str:
    return "" if value is None else f"{value:.{digits}f}"
