"""Finds the columns that hold a post's id, a tweet id with a time in it, and its parents' ids."""

import operator
import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from replay.readers import column_keywords as keywords
from replay.readers.column_profile import (
    MIN_MATCH_FRACTION,
    ColumnProfile,
)
from replay.readers.column_ranking import (
    Columns,
    describes_own_post,
    get_alias_rank,
    has_alias,
    select_best_columns,
)
from replay.readers.time_columns import contradicts_id_order, has_dates, is_account_date

MAX_ID_CONFLICT_FRACTION = 0.02  # of the rows; a few may be damaged
_MAY_COLLIDE = re.compile(r"\d{1,7}(\.0)?|\d{13,}000|[\d.,]+[eE]\+?\d+")  # resolved by the store
type _Evidence = list[Sequence[object]]  # values by row, which differ between different posts


def list_row_identities(text: ColumnProfile | None, times: Columns) -> _Evidence:
    time_cells = [column.cells for column in times if not column.is_date_only]
    identities = text.cells if text else [], list(zip(*time_cells, strict=True))
    return [values for values in identities if values]


def _is_post_id(column: ColumnProfile, evidence: _Evidence) -> bool:
    """Whether rows with one id are copies of one post: they agree in some of `evidence`."""
    first_rows: dict[str, tuple[object, ...]] = {}
    conflicts = set()
    for cell, row in zip(column.cells, zip(*evidence, strict=True), strict=False):
        is_different = all(map(operator.ne, row, first_rows.setdefault(cell, row), strict=True))
        if cell and is_different and not _MAY_COLLIDE.fullmatch(cell):
            conflicts.add(row)
    # Twitter's account ids mix a sequence of up to 10 digits with Snowflake ids, in any order.
    digit_counts = [len(value) for value in column.values if value.isdecimal()]
    is_long = [count > 16 for count in digit_counts if not 10 < count <= 16]
    change_count = sum(previous != current for previous, current in pairwise(is_long))
    max_conflict_count = max(1, MAX_ID_CONFLICT_FRACTION * len(column.cells))
    return change_count <= max(4, len(column.values) / 5) and len(conflicts) <= max_conflict_count


def find_named_id(columns: Columns, evidence: _Evidence) -> ColumnProfile | None:
    def has_id_name(column: ColumnProfile) -> bool:
        is_named = column.has_keyword(keywords.POST) or "uri" in column.words
        if not (is_named and column.has_keyword(keywords.ID)):
            return False
        if not column.has_only_keywords(keywords.ID_NAME):
            return False
        is_unique = column.is_filled and column.distinct_fraction >= MIN_MATCH_FRACTION
        return is_unique and not has_alias(column, "reply_to")

    named = (column for column in columns if has_alias(column, "id") or has_id_name(column))
    ids = [column for column in named if _is_post_id(column, evidence)]
    best = select_best_columns(
        ids,
        lambda column: (
            column.distinct_fraction < max(c.distinct_fraction for c in ids) * MIN_MATCH_FRACTION,
            get_alias_rank(column, "id"),
            column.name.startswith("_"),  # assigned by a database
        ),
    )
    return best[0] if best else None


def _has_varied_snowflakes(column: ColumnProfile) -> bool:
    """Consecutive or rounded numbers decode to the same time."""
    times = set(filter(None, column.snowflake_times))
    return 2 * len(times) > len(column.distinct_values)


def is_unnamed_id(column: ColumnProfile, evidence: _Evidence) -> bool:
    is_unnamed = column.words <= {"column"} or column.has_keyword(keywords.TWEET)
    return is_unnamed and _has_varied_snowflakes(column) and _is_post_id(column, evidence)


def find_snowflakes(
    columns: Columns,
    urls: Columns,
    id: ColumnProfile | None,
    times: Columns,
    evidence: _Evidence,
) -> ColumnProfile | None:
    """Other platforms have ids as long, so a name, a URL or a matching date must confirm them."""
    others = [c for c in columns if c not in times and c not in urls and describes_own_post(c)]
    for column in dict.fromkeys([*([id] if id else []), *urls, *others]):
        if (
            column.is_filled
            and _has_varied_snowflakes(column)
            and _is_post_id(column, evidence)
            and (
                column.is_status_url
                or (column is id and column.has_keyword(keywords.TWEET))
                or any(time.matches_snowflake_dates(column) for time in times)
            )
        ):
            return column
    return None


def replaces_time(id: ColumnProfile, time: ColumnProfile, author: ColumnProfile | None) -> bool:
    """Whether `time` is relative, the export's or the account's, while `id` has the post's time."""
    is_constant = len(time.distinct_values) == 1 < len(id.distinct_values) and not time.is_date_only
    return _has_varied_snowflakes(id) and (
        is_constant
        or not has_dates(time)
        or is_account_date(time, author)
        or contradicts_id_order(time, id)
    )


def _count_references(column: ColumnProfile, id: ColumnProfile) -> int:
    """Return the number of cells that have the id of another row."""
    pairs = zip(column.cells, id.cells, strict=True)
    return sum(cell != own_id and cell in id.distinct_values for cell, own_id in pairs)


def is_referenced_or_exact(id: ColumnProfile | None, columns: Columns) -> bool:
    """Whether `id` is to be kept although another column has tweet ids."""
    if id is None:
        return False
    parents = (column for column in columns if any(has_alias(column, f) for f in keywords.PARENTS))
    return not id.matches_pattern(_MAY_COLLIDE) or any(_count_references(c, id) for c in parents)


def find_parents(columns: Columns, id: ColumnProfile | None) -> dict[str, ColumnProfile | None]:
    """Return the parent columns that have no alias. Their values must resemble those of `id`."""
    if id is None or not id.values:
        return {}
    id_length = median(map(len, id.values)) if not id.is_status_url else 19
    aliased = {c: field for field in keywords.PARENTS for c in columns if has_alias(c, field)}
    parents: dict[str, ColumnProfile] = {}
    candidates = [
        column
        for column in columns
        if column not in aliased
        and not (column.has_keyword(keywords.ACCOUNT) or column.has_keyword(keywords.THREAD))
    ]
    counts = {column: _count_references(column, id) for column in candidates}
    for column in sorted(candidates, key=lambda column: -counts[column]):
        fields = (field for field, words in keywords.PARENTS.items() if column.has_keyword(words))
        field = next(fields, None)
        if field and (column.has_keyword(keywords.ID) or column.words & {"to", "of"}):
            has_id_length = all(abs(len(value) - id_length) <= 2 for value in column.values)
            is_parent = counts[column] > 0 or (has_id_length and column.has_keyword(keywords.ID))
        else:  # a count may equal a short id by chance
            is_parent = id_length > 5 and counts[column] >= max(2, len(column.values) / 4)
            is_parent &= bool(field) or not (aliased or column.is_filled)
        if is_parent and (field or "reply_to") not in aliased.values():
            parents.setdefault(field or "reply_to", column)
    return dict(parents)
