"""Input paths, and the options that resolve ambiguities in the input files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

STDIN = Path("-")

DateOrder = Literal["dmy", "mdy", "ymd"]  # not a `type` statement, because Typer inspects it


@dataclass(frozen=True)
class ReadOptions:
    zone: str = "UTC"
    """`--tz`: the time zone of times that have no UTC offset."""

    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    """`--column time=NAME`: maps a field of the post schema to a table column."""

    date_order: DateOrder | None = None
    """`--dates`: how to parse 01/02/2024. None infers the order from the recording."""

    encoding: str | None = None
    """`--encoding`: the encoding of files that are not Unicode. None detects it."""


def format_input_path(path: Path) -> str:
    """Return the name of an input in messages, without the surrogates of a non-UTF-8 path."""
    return "standard input" if path == STDIN else str(path).encode(errors="replace").decode()
