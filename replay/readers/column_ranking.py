"""Tests on column names, and the choice among candidates, that every field shares."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from replay.readers import column_keywords as keywords
from replay.readers.column_profile import (
    ColumnProfile,
)

_NO_ALIAS_RANK = 1000
NOT_TEXT_VALUE = re.compile(r"(?i)[\d.,+-]+|true|false|https?://\S+")
BOOLEAN_VALUE = re.compile(r"(?i)true|false|yes|no")

type Columns = Sequence[ColumnProfile]


def get_alias_rank(column: ColumnProfile, field: str) -> int:
    rank = column.get_alias_rank(field)
    return _NO_ALIAS_RANK if rank is None else rank


def has_alias(column: ColumnProfile, field: str) -> bool:
    return column.get_alias_rank(field) is not None


def describes_own_post(column: ColumnProfile) -> bool:
    return not column.has_keyword(keywords.OTHER_POST) and not column.has_keyword(keywords.ACCOUNT)


def select_best_columns(
    columns: Columns, get_cost: Callable[[ColumnProfile], Any]
) -> list[ColumnProfile]:
    """Return the columns of the lowest cost, without those that repeat another's values."""
    if len(columns) < 2:
        return list(columns)
    costs = list(map(get_cost, columns))
    lowest = min(costs)
    best = [column for column, cost in zip(columns, costs, strict=True) if cost == lowest]
    return [c for index, c in enumerate(best) if all(c.cells != b.cells for b in best[:index])]
