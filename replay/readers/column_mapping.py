"""Maps the columns of a table, or the keys of flat JSON records, to the post schema."""

import codecs
import re
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from warnings import catch_warnings

import polars as pl

from replay.core.errors import UnknownFormatError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.formats import TABLE_FORMATS
from replay.formats.adapter import (
    Format,
    decode_snowflake_time,
    extract_status_id,
    is_true,
    strip_html,
)
from replay.formats.generic_table import (
    FIELD_ALIASES,
    combine_date_and_time,
    infer_fields,
    normalize_header,
)
from replay.readers.column_profile import NULL_VALUES, ColumnProfile, split_name, strip_join_suffix
from replay.readers.column_selection import ColumnSelection, select_columns
from replay.readers.normalization import LINE_COLUMN, normalize_posts

SAMPLE_ROWS = 100  # enough for an author or an id to repeat
MAX_LISTED_CHARACTERS = 400  # of column names in a message

_SELECTED_ALIASES = {alias for f in ("id", "time", "author", "text") for alias in FIELD_ALIASES[f]}
_PROTECTED_KEYS = "protected", "userprotected", "authorprotected"
_POST_TYPE_KEYS = "tweettype", "posttype", "type", "relation", "relationship", "tipo"


@dataclass(frozen=True)
class ColumnMapping:
    format: Format
    column_indices: dict[str, int]  # of the columns that `format` reads
    header_names: Sequence[str]
    options: ReadOptions
    notes: tuple[str, ...]
    is_post_table: bool  # a name, not only the values, indicates a text, a parent or links

    def convert_cells(self, cells: pl.DataFrame, counters: ImportCounters) -> pl.DataFrame:
        """Convert the string columns in `column_indices`, with `LINE_COLUMN`, to posts."""
        text_sources = self.format.fields.get("text", pl.lit(None)).meta.root_names()
        text_columns = [name for name in self.column_indices if name in text_sources]
        others = pl.exclude(LINE_COLUMN, *text_columns)
        cells = cells.with_columns(others.str.strip_chars())
        cells = cells.with_columns(
            pl.when(~others.is_in(list(NULL_VALUES))).then(others).name.keep(),
            pl.when(pl.col(text_columns) != "").then(pl.col(text_columns)).name.keep(),
        ).filter(pl.any_horizontal(pl.exclude(LINE_COLUMN).is_not_null()))
        counters.notes.update(self.notes)
        cells = cells.with_columns(_decode_bytes_literals(cells[name]) for name in text_columns)
        names = {key: self.header_names[index] for key, index in self.column_indices.items()}
        posts = normalize_posts(cells, self.format, self.options, counters, header_names=names)
        if posts.is_empty():
            counters.column_hint = f"The columns are {_format_names(self.header_names)}"
        if not self.is_post_table:
            counters.textless_count += posts.height
        return posts

    def convert_chunks(self, chunks: list[pl.DataFrame], counters: ImportCounters) -> pl.DataFrame:
        return self.convert_cells(pl.concat(chunks, rechunk=True), counters)


def map_columns(
    names: Sequence[str], sample: Sequence[Sequence[str]], type_name: str, options: ReadOptions
) -> ColumnMapping:
    """`sample` has the first cells of each column, with "" for null.

    Raises `UnknownFormatError` if no column gives a time, or if two fit one field equally well.
    """
    keys, tool = _index_columns(tuple(names))
    columns = [ColumnProfile(*column) for column in zip(keys, names, sample, strict=True)]
    overrides = {
        field: key for field, name in options.columns.items() if (key := _find_key(name, columns))
    }
    selection = select_columns(columns, overrides, tool.fields if tool else ())
    if not (selection.time_keys or selection.snowflake_key or (tool and "time" in tool.fields)):
        validate_overrides(names, options)
        if any(column.is_date for column in columns) or not any(sample):
            fix = "Name it with --column time=NAME."
        else:
            fix = "No column has dates or whole tweet ids, so export the posts with their times."
        raise UnknownFormatError(f"no time column among {_format_names(names)}. {fix}")
    return _build_mapping(tuple(names), selection, type_name, options)


def validate_overrides(names: Sequence[str], options: ReadOptions) -> None:
    for field, name in options.columns.items():
        if normalize_header(name) not in map(normalize_header, names):
            raise UnknownFormatError(
                f"no column is named {name!r}. "
                f"Give --column {field}= one of: {_format_names(names)}."
            )


def _find_key(name: str, columns: Sequence[ColumnProfile]) -> str | None:
    matches = [c for c in columns if normalize_header(c.name) == normalize_header(name)]
    return min(matches, key=lambda column: column.name != name).key if matches else None


@lru_cache(32)
def _index_columns(names: tuple[str, ...]) -> tuple[list[str], Format | None]:
    """Return a unique key for each column, and the adapter of the tool that wrote the table."""
    keys: dict[str, None] = {}
    for index, name in enumerate(names):
        key = normalize_header(strip_join_suffix(name))
        keys[key if key and key not in keys else f"#{index}"] = None
    return list(keys), next((tool for tool in TABLE_FORMATS if _has_signature(tool, keys)), None)


@lru_cache(32)  # files with one layout then share a `Format`, and can be batched
def _build_mapping(
    names: tuple[str, ...], selection: ColumnSelection, type_name: str, options: ReadOptions
) -> ColumnMapping:
    keys, tool = _index_columns(names)
    indices = {key: index for index, key in enumerate(keys)}
    fields = _create_fields(indices, selection)
    if tool:
        overridden = {f for f, name in options.columns.items() if normalize_header(name) in indices}
        fields |= {name: field for name, field in tool.fields.items() if name not in overridden}
    zone = tool.zone if tool else None
    time_names = " ".join(names[indices[key]] for key in selection.time_keys)
    if split_name(time_names) & {"utc", "gmt"} and not re.search(r"[+-] ?\d", time_names):
        zone = "UTC"
    name = f"{tool.name} {type_name}" if tool else type_name
    format = replace(tool or Format(name, (), {}), name=name, fields=fields, zone=zone)
    sources = {c: c if c in indices else normalize_header(c) for c in format.columns}
    used_indices = {column: indices[key] for column, key in sources.items() if key in indices}
    notes = selection.notes
    if "text" not in fields:
        notes += ("No text column was found, and events need one; --column text=NAME names it.",)
    is_post_table = selection.is_text_named or bool(
        fields.keys() & {"reply_to", "repost_of", "links"} or (tool and "text" in fields)
    )
    return ColumnMapping(format, used_indices, names, options, notes, is_post_table)


def _create_fields(indices: Mapping[str, int], selection: ColumnSelection) -> dict[str, pl.Expr]:
    def get_id(key: str) -> pl.Expr:
        return extract_status_id(key) if key in selection.status_url_keys else pl.col(key)

    selected = dict(selection.keys_by_field)
    unselected = indices.keys() - _SELECTED_ALIASES
    fields = infer_fields(unselected.union(selection.text_aliases), selected)
    if "id" in selected:
        fields["id"] = get_id(selected["id"])
    if selection.is_text_html:
        fields["text"] = strip_html(fields["text"])
    type_key = next((key for key in _POST_TYPE_KEYS if key in indices), None)
    if type_key and "repost" not in selected:
        is_repost = pl.col(type_key).str.contains(r"^(?i)(rt|retweet|repost|reblog|boost)(ed)?$")
        fields["repost"] = pl.when(is_repost).then(True).otherwise(fields.get("repost"))
    if protected_key := next((key for key in _PROTECTED_KEYS if key in indices), None):
        fields["is_private"] = is_true(protected_key)
    if selection.time_keys:
        fields["time"] = combine_date_and_time(selection.time_keys)
    if selection.snowflake_key:
        id = get_id(selection.snowflake_key)
        time = decode_snowflake_time(id)
        if selection.time_keys:  # whole seconds, as other copies of the tweet have
            is_precise = ~id.str.ends_with("0" * 9)  # not rounded by more than a second
            time = pl.coalesce(pl.when(is_precise).then(time.str.head(10)), fields["time"])
        fields["time"] = time
    return fields


def _has_signature(format: Format, keys: Container[str]) -> bool:
    alternatives = (column.split("|") for column in format.signature_columns)
    return all(any(normalize_header(name) in keys for name in group) for group in alternatives)


def _format_names(names: Sequence[str]) -> str:
    text = ", ".join(" ".join(name.split()) for name in names if name.strip())
    return text if len(text) <= MAX_LISTED_CHARACTERS else text[:MAX_LISTED_CHARACTERS] + "…"


def _decode_bytes_literals(texts: pl.Series) -> pl.Series:
    """Many scripts wrote `text.encode()`, which Python 3 prints as b'caf\\xc3\\xa9'."""
    indices = texts.str.contains("^ ?b['\"]").arg_true()
    if not len(indices):
        return texts
    return texts.scatter(indices, [_decode_bytes_literal(text.strip()) for text in texts[indices]])


def _decode_bytes_literal(text: str) -> str:
    if re.fullmatch(r"""b(['"])[ -~]*\1""", text):
        with suppress(ValueError), catch_warnings(action="ignore"):
            return codecs.decode(text[2:-1], "unicode_escape").encode("latin-1").decode()
    return text
