"""Reads the table of `--headlines`: example texts for each event category."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.readers.auxiliary.tables import open_option_file, read_table

_COLUMN_ALIASES = ("category", "section", "topic"), ("headline", "title", "text")


def read_category_examples(path: Path) -> tuple[tuple[str, str], ...]:
    """Return (category, text) pairs."""
    counters = ImportCounters(str(path))
    with open_option_file("--headlines", path) as stream:
        table = read_table(
            stream, lambda names, _: all(_find_columns(names)), ReadOptions(), counters
        )
    if counters.skip_counts.total():
        raise InputError(f"{path} has broken rows. Quote the headlines that contain a comma.")
    if table is not None:
        examples = table.select(pl.col(_find_columns(table.columns)).replace("", None)).drop_nulls()
        if len(examples):
            return tuple(examples.rows())
    raise InputError(f"{path} holds no headlines. It needs the columns 'category' and 'headline'.")


def _find_columns(names: Sequence[str]) -> list[str]:
    return [next((name for name in aliases if name in names), "") for aliases in _COLUMN_ALIASES]
