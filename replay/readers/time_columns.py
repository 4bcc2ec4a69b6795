"""Finds and ranks the columns that may hold a post's time."""

import re
from itertools import pairwise

from replay.readers import column_keywords as keywords
from replay.readers.column_profile import (
    NUMERIC_TIME,
    UNIX_TIME,
    ColumnProfile,
)
from replay.readers.column_ranking import (
    Columns,
    describes_own_post,
    get_alias_rank,
    has_alias,
    select_best_columns,
)

MIN_ACCOUNT_DATE_YEARS = 3  # distinct years; a burst of posts by each author has fewer
_YEAR, _YEAR_MS = re.compile(r"\b20[0-3]\d\b"), 365 * 86_400_000


def find_times(columns: Columns) -> list[ColumnProfile]:
    def may_be_time(column: ColumnProfile) -> bool:
        if not describes_own_post(column) or column.has_keyword(keywords.PROCESSING):
            return False
        return has_dates(column) and (column.has_keyword(keywords.TIME) or column.is_filled)

    times = [column for column in columns if has_alias(column, "time") or may_be_time(column)]
    return sorted(times, key=lambda column: get_alias_rank(column, "time"))


def _has_time_name(column: ColumnProfile) -> bool:
    return has_alias(column, "time") or column.has_keyword(keywords.TIME)


def has_dates(column: ColumnProfile) -> bool:
    if _has_time_name(column):
        return column.is_date or column.matches_pattern(NUMERIC_TIME)
    is_id = column.has_keyword(keywords.ID) or has_alias(column, "id")
    return column.is_date or (not is_id and column.matches_pattern(UNIX_TIME))


def rank_times(
    times: Columns, columns: Columns, author: ColumnProfile | None, ids: ColumnProfile | None
) -> list[ColumnProfile]:
    has_time_of_day = len(times) > 1 and any(column.is_time_of_day for column in columns)
    return select_best_columns(
        times,
        lambda column: (
            not has_dates(column),
            not (ids and column.matches_snowflake_dates(ids)),
            is_account_date(column, author),
            not (_has_time_name(column) or column.is_date),
            not _has_time_name(column),
            column.is_date_only and not has_time_of_day,
            not column.is_date_only and len(column.distinct_values) == 1,  # the time of the export
            not column.is_date_only and column.is_constant_within(author),
            get_alias_rank(column, "time"),
            not _is_utc_name(column),
        ),
    )


def _is_utc_name(column: ColumnProfile) -> bool:
    return not column.words.isdisjoint(("utc", "gmt"))


def is_account_date(column: ColumnProfile, author: ColumnProfile | None) -> bool:
    if not column.is_constant_within(author) or column.is_date_only or not column.is_date:
        return False
    years = set(_YEAR.findall(" ".join(column.distinct_values)))
    return len(years) >= MIN_ACCOUNT_DATE_YEARS


def complete_time(time: ColumnProfile, columns: Columns) -> list[ColumnProfile]:
    """Add the columns that may have the date or the time of day that `time` lacks."""
    if not (time.is_date_only or time.is_time_of_day):
        return [time]

    def is_complement(column: ColumnProfile) -> bool:
        if not describes_own_post(column) or column.words & {"duration", "length"}:
            return False
        return column.is_date if time.is_time_of_day else column.is_time_of_day

    others = [
        column
        for column in columns
        if has_alias(column, "time") or column.key in ("day", "hour") or is_complement(column)
    ]
    return [time, *sorted(others, key=lambda column: get_alias_rank(column, "time"))]


def contradicts_id_order(time: ColumnProfile, id: ColumnProfile) -> bool:
    """Whether the year often decreases while ids increase. Random ids span decades."""
    pairs = zip(id.snowflake_times, map(_YEAR.search, time.cells), strict=True)
    rows = sorted((time_ms, year[0]) for time_ms, year in pairs if time_ms and year)
    decrease_count = sum(previous[1] > current[1] for previous, current in pairwise(rows))
    return decrease_count > max(2, len(rows) / 10) and rows[-1][0] - rows[0][0] < _YEAR_MS
