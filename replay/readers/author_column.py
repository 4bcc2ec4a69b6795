"""Finds the column that holds a post's author."""

import re

from replay.formats.generic_table import FIELD_ALIASES
from replay.readers import column_keywords as keywords
from replay.readers.column_profile import (
    MIN_MATCH_FRACTION,
    STATUS_URL,
    ColumnProfile,
)
from replay.readers.column_ranking import (
    BOOLEAN_VALUE,
    NOT_TEXT_VALUE,
    Columns,
    get_alias_rank,
    has_alias,
    select_best_columns,
)

_HANDLE = re.compile(r"(?s)@?(?!x?[\d.E+]+$)[^\s,:/]+|\{.*|[A-Z]\w+\(\w+=.*|https://[\w.]+/\w+")
_PREFIXED_HANDLE = re.compile(r"@[\w.@-]+")
_PLAIN_HANDLE = re.compile(r"[A-Za-z_][\w.-]{2,29}")


def find_authors(columns: Columns, urls: Columns) -> list[ColumnProfile]:
    """Prefer the handle in the status URL, then any handle, then a display name or a number."""
    for url in urls[:1]:
        handles = [STATUS_URL.sub(r"\1", cell).lower() for cell in url.cells]
        for column in sorted(columns, key=lambda column: get_alias_rank(column, "author")):
            pairs = zip(handles, column.cells, strict=True)
            match_count = sum(handle == cell.lstrip("@").lower() != "" for handle, cell in pairs)
            if match_count >= MIN_MATCH_FRACTION * len(handles):
                return [column]
    if named := [c for c in columns if has_alias(c, "author") or _has_author_name(c)]:
        named.sort(key=lambda column: get_alias_rank(column, "author"))
        return [next((column for column in named if column.matches_pattern(_HANDLE)), named[0])]
    unnamed = [
        column
        for column in columns
        if not any(map(column.has_keyword, (keywords.OTHER_POST, keywords.NOT_TEXT, keywords.ID)))
        and not any(has_alias(column, field) for field in FIELD_ALIASES)
        and not column.has_keyword(keywords.TEXT)
        and _has_handles(column)
    ]
    return select_best_columns(unnamed, lambda column: not column.matches_pattern(_PREFIXED_HANDLE))


def _has_author_name(column: ColumnProfile) -> bool:
    return (
        column.has_only_keywords(keywords.AUTHOR_NAME)
        and any(keyword in word for word in column.words for keyword in keywords.AUTHOR)
        and not column.is_date
        and not column.matches_pattern(BOOLEAN_VALUE)
        and (column.has_keyword(keywords.ID) or not column.matches_pattern(NOT_TEXT_VALUE))
    )


def _has_handles(column: ColumnProfile) -> bool:
    """Unlike labels, handles are many and have digits. Unlike ids, they vary in length."""
    names = column.distinct_values
    return column.is_filled and (
        column.matches_pattern(_PREFIXED_HANDLE)
        or (
            column.matches_pattern(_PLAIN_HANDLE)
            and len(names) >= min(20, max(3, len(column.values) / 4))
            and len(set(map(len, names))) >= 3
            and sum(bool(re.search(r"\d", name)) for name in names) >= len(names) / 10
        )
    )
