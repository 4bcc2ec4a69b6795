"""Selects the column for each post field, by the names and by a sample of the rows.

A known name is used unless the values contradict it. Any other column must have fitting values.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from replay.core.errors import UnknownFormatError
from replay.formats.generic_table import FIELD_ALIASES
from replay.readers.author_column import find_authors
from replay.readers.column_profile import (
    ColumnProfile,
)
from replay.readers.column_ranking import BOOLEAN_VALUE, Columns, describes_own_post, has_alias
from replay.readers.id_columns import (
    find_named_id,
    find_parents,
    find_snowflakes,
    is_referenced_or_exact,
    is_unnamed_id,
    list_row_identities,
    replaces_time,
)
from replay.readers.text_column import find_texts, has_text_name
from replay.readers.time_columns import complete_time, find_times, is_account_date, rank_times


class AmbiguousColumnsError(UnknownFormatError):
    def __init__(self, field: str, candidates: Columns) -> None:
        names = " and ".join(repr(column.name) for column in candidates[:2])
        super().__init__(
            f"both {names} could be the post's {field}. Select one with --column {field}=NAME."
        )


@dataclass(frozen=True)
class ColumnSelection:
    """Every string but `notes` is a `ColumnProfile.key`."""

    keys_by_field: tuple[tuple[str, str], ...]  # without the time, and a text that has an alias
    text_aliases: tuple[str, ...]
    time_keys: tuple[str, ...]  # several if the date and the time of day are separate
    snowflake_key: str | None  # the tweet ids or status URLs, which take precedence for the time
    status_url_keys: tuple[str, ...]
    is_text_html: bool
    is_text_named: bool  # False if only the values indicate it
    notes: tuple[str, ...]


def select_columns(
    columns: Columns, overrides: Mapping[str, str], adapter_fields: Collection[str]
) -> ColumnSelection:
    """`overrides` maps fields to keys. Raises `AmbiguousColumnsError` for the time or the text."""
    selected = {field: c for field, key in overrides.items() for c in columns if c.key == key}
    free = [column for column in columns if column not in selected.values()]
    notes = []
    urls = [c for c in free if describes_own_post(c) and c.is_status_url and c.is_filled]

    authors = [selected["author"]] if "author" in selected else find_authors(free, urls)
    if len(authors) > 1:
        notes.append(f"No author was read: {AmbiguousColumnsError('author', authors)}")
    author = authors[0] if len(authors) == 1 else None
    free = [column for column in free if column is not author]

    texts = [selected["text"]] if "text" in selected else find_texts(free, author)
    text = texts[0] if texts else None
    has_text_alias = bool(text and "text" not in selected and text.key in FIELD_ALIASES["text"])
    if len(texts) > 1 and not has_text_alias and "text" not in adapter_fields:
        raise AmbiguousColumnsError("text", texts)
    free = [column for column in free if column is not text]

    times = [selected["time"]] if "time" in selected else find_times(free)
    evidence = list_row_identities(text, times)
    id = selected.get("id") or find_named_id(free, evidence)
    snowflakes = find_snowflakes([] if "id" in selected else free, urls, id, times, evidence)
    if "time" in selected:
        snowflakes = None
    elif times := rank_times(times, free, author, snowflakes or id):
        snowflakes = snowflakes or (id if id and replaces_time(id, times[0], author) else None)
        if len(times) > 1 and not snowflakes and "time" not in adapter_fields:
            raise AmbiguousColumnsError("time", times)
        if is_account_date(times[0], author):
            times = []
    if not times and not snowflakes:
        unnamed = (c for c in free if describes_own_post(c) and is_unnamed_id(c, evidence))
        snowflakes = id if id and (id.snowflake_times or not id.cells) else next(unnamed, None)
    if snowflakes and "time" not in adapter_fields:
        if not times:
            notes.append("There is no time column, so times come from the tweet ids.")
        elif times[0].is_date and not times[0].matches_snowflake_dates(snowflakes):
            notes.append(f"Times come from the tweet ids, which contradict {times[0].name!r}.")
    if snowflakes and "id" not in selected and not is_referenced_or_exact(id, free):
        id = snowflakes

    free = [column for column in free if column is not id and column not in times[:1]]
    found = {"id": id, "author": author, "text": None if has_text_alias else text}
    found |= find_parents(free, id) | {"repost": _find_repost_flag(free)} | selected
    return ColumnSelection(
        tuple((field, c.key) for field, c in found.items() if c and field != "time"),
        tuple(column.key for column in texts if has_text_alias),
        tuple(column.key for column in complete_time(times[0], free)) if times else (),
        snowflakes.key if snowflakes else None,
        tuple(column.key for column in (id, snowflakes) if column and column.is_status_url),
        is_text_html=bool(text and any(value.startswith("<p>") for value in text.values)),
        is_text_named=bool(text and (has_text_alias or "text" in selected or has_text_name(text))),
        notes=tuple(notes),
    )


def _find_repost_flag(columns: Columns) -> ColumnProfile | None:
    """With numbers, a column of such a name is a count."""
    if any(has_alias(column, "repost") for column in columns):
        return None
    flags = (column for column in columns if column.key in ("rt", "retweet", "isreblog"))
    return next((column for column in flags if column.matches_pattern(BOOLEAN_VALUE)), None)
