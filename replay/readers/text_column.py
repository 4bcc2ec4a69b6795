"""Finds the column that holds a post's text."""

from replay.formats.generic_table import FIELD_ALIASES
from replay.readers import column_keywords as keywords
from replay.readers.column_profile import (
    ColumnProfile,
)
from replay.readers.column_ranking import (
    NOT_TEXT_VALUE,
    Columns,
    get_alias_rank,
    has_alias,
    select_best_columns,
)

MIN_TEXT_LENGTH_RATIO = 1.5  # by which the longest candidate must exceed the next
MIN_TEXT_DISTINCT_FRACTION = 0.3  # reposts repeat a text, but a label repeats far more


def has_text_name(column: ColumnProfile) -> bool:
    return column.has_keyword(keywords.TEXT) and "." not in column.name


def find_texts(columns: Columns, author: ColumnProfile | None) -> list[ColumnProfile]:
    """Return the usable columns with an alias, or else the longest varied text and its ties."""
    has_profiles = any(column.has_keyword(keywords.FOLLOWERS) for column in columns)

    def may_be_text(column: ColumnProfile) -> bool:
        excluded = keywords.NOT_TEXT, keywords.ID, keywords.ACCOUNT, keywords.OTHER_POST
        return not (
            any(map(column.has_keyword, excluded))
            or (has_profiles and column.has_keyword(keywords.DESCRIPTION))
            or any(has_alias(column, field) for field in FIELD_ALIASES if field != "text")
            or not column.values
            or column.matches_pattern(NOT_TEXT_VALUE)
            or column.is_date
            or column.is_time_of_day
        )

    aliased = [c for c in columns if c.key in FIELD_ALIASES["text"]]
    aliased = [c for c in aliased if c.key == "text" or not c.matches_pattern(NOT_TEXT_VALUE)]
    others = [column for column in columns if column not in aliased]
    named = [c for c in others if c.has_keyword(keywords.TEXT) and may_be_text(c)]
    # A table of comments repeats the text of the post that they are under.
    keyword_columns = aliased + named
    prose = [c for c in keyword_columns if len(keyword_columns) > 1 and c.is_filled and c.is_prose]
    min_fraction = max((column.distinct_fraction for column in prose), default=0) / 2
    aliased, named = (
        [c for c in group if not c.values or c.distinct_fraction >= min_fraction]
        for group in (aliased, named)
    )
    if any(c.key != "title" and c.values for c in aliased) or (aliased and not named):
        return sorted(aliased, key=lambda column: get_alias_rank(column, "text"))
    candidates = named or [
        column
        for column in columns
        if may_be_text(column)
        and column.is_prose
        and column.distinct_fraction >= MIN_TEXT_DISTINCT_FRACTION
        and not column.is_constant_within(author)
    ]
    candidates = select_best_columns(
        candidates, lambda column: column.has_keyword(keywords.DERIVED_TEXT)
    )
    lengths = {column: sum(map(len, column.distinct_values)) for column in candidates}
    return [c for c in candidates if lengths[c] * MIN_TEXT_LENGTH_RATIO > max(lengths.values())]
