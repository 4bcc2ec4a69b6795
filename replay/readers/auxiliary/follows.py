"""Reads tables with the columns follower and followee: a follow graph, or pairs to score."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from analytics.accounts.names import normalize_name
from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.readers.auxiliary.tables import (
    find_time_column,
    open_option_file,
    parse_timestamps,
    read_table,
)
from replay.sources.archives import SKIP_DAMAGED_ARCHIVE

FOLLOW_COLUMNS = ["follower", "followee"]

_DATE_COLUMN_NAMES = "since", "followedat"  # in addition to the aliases of a post's time
_LABELS = dict.fromkeys(["1", "1.0", "true", "yes"], True)
_LABELS |= dict.fromkeys(["0", "0.0", "-1", "false", "no"], False)


def read_follows(path: Path, options: ReadOptions | None = None) -> tuple[pl.DataFrame, int]:
    """Return the distinct edges, with normalized names, and the number of invalid rows.

    If the table has dates, each edge has its earliest `timestamp`, or null for an empty cell.
    """
    table, counters = _read_pair_table("--follows", path, "follows")
    edges = table.select(normalize_name(pl.col(FOLLOW_COLUMNS)))
    is_valid = pl.all_horizontal(pl.col(FOLLOW_COLUMNS).is_not_null())
    if dates := _parse_dates(table, options or ReadOptions(), counters):
        texts, timestamps = dates
        edges = edges.with_columns(timestamp=timestamps)
        is_valid &= timestamps.is_not_null() | texts.is_null()
    if (edges := edges.filter(is_valid)).is_empty():
        raise _create_empty_error(path, "follows")
    skip_count = len(table) - len(edges) + counters.skip_counts.total()
    edges = edges.sort("timestamp", maintain_order=True) if dates else edges
    return edges.unique(FOLLOW_COLUMNS, keep="first", maintain_order=True), skip_count


def read_pairs(path: Path, labeled: bool = False) -> tuple[pl.DataFrame, int]:
    """Return every pair as written, without "@", and the number of invalid rows.

    With `labeled`, the boolean column `follows` is required and returned.
    """
    table, counters = _read_pair_table("--pairs", path, "pairs")
    columns = [pl.col(FOLLOW_COLUMNS).str.strip_prefix("@").replace("", None)]
    if labeled:
        label = pl.col("follows") if "follows" in table else pl.lit(None, pl.String)
        columns.append(label.str.to_lowercase().replace_strict(_LABELS, default=None))
        if table.select(columns[-1].drop_nulls().n_unique()).item() < 2:
            raise InputError(f"{path} needs a column 'follows', with both 1 and 0 in it.")
    if (pairs := table.select(columns).drop_nulls()).is_empty():
        raise _create_empty_error(path, "pairs")
    return pairs, len(table) - len(pairs) + counters.skip_counts.total()


def validate_follows_file(path: Path) -> None:
    if not is_follow_graph(path, "--follows"):
        error = _create_empty_error(path, "follows")
        raise InputError(f"{error} To watch posts as their file grows, use --follow.")


def is_follow_graph(path: Path, option: str) -> bool:
    """Check only the header, since a large graph takes seconds to read."""
    matches: list[bool] = []

    def record_match(names: Sequence[str], first_row: Sequence[str]) -> bool:
        matches.append(_is_pair_header(names, first_row))
        return False

    with open_option_file(option, path) as stream:
        read_table(stream, record_match, ReadOptions(), ImportCounters(str(path)))
    return any(matches)


def _is_pair_header(names: Sequence[str], first_row: Sequence[str]) -> bool:
    return {*FOLLOW_COLUMNS} <= {*names}


def _read_pair_table(option: str, path: Path, row_noun: str) -> tuple[pl.DataFrame, ImportCounters]:
    counters = ImportCounters(str(path))
    with open_option_file(option, path) as stream:
        table = read_table(stream, _is_pair_header, ReadOptions(), counters)
    if counters.skip_counts[SKIP_DAMAGED_ARCHIVE]:
        raise InputError(f"{path} is cut off or damaged. Copy it again.")
    if table is None:
        raise _create_empty_error(path, row_noun)
    return table, counters


def _create_empty_error(path: Path, row_noun: str) -> InputError:
    return InputError(f"{path} holds no {row_noun}. It needs the header 'follower,followee'.")


def _parse_dates(
    table: pl.DataFrame, options: ReadOptions, counters: ImportCounters
) -> tuple[pl.Series, pl.Series] | None:
    """Return the date cells and their Unix times, or None if no column has a valid date."""
    columns = (pl.col(name) for name in _DATE_COLUMN_NAMES if name in table)
    if (column := next(columns, find_time_column(table.columns, ReadOptions()))) is None:
        return None
    texts = table.select(column.replace("", None)).to_series()
    timestamps = parse_timestamps(texts, options, counters)
    return None if timestamps.is_null().all() else (texts, timestamps)
