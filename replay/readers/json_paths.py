"""Extracts the values at JSON paths as string columns. `Format` defines the path syntax."""

import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Annotated, Any, TypedDict

import msgspec
import polars as pl

from replay.formats.adapter import Record

type PathTree = dict[str, PathTree]  # a trie of path segments

_EMPTY_RECORD: Record = {}
_SCALAR = str | float | bool | Annotated[list[Any], msgspec.Meta(max_length=0)] | None
# MongoDB's Extended JSON wraps a scalar in an object with one of these keys.
_SCALAR_WRAPPERS = frozenset({"$date", "$oid", "$numberLong", "$numberInt", "$numberDouble"})
_SEGMENT = re.compile(r"([^\[]*)(\[(?:(\w+)=(\w+))?\])?")


def build_path_tree(paths: Iterable[str]) -> PathTree:
    root: PathTree = {}
    for path in paths:
        node = root
        for segment in path.split("."):
            node = node.setdefault(segment, {})
    return root


def create_decoder(paths: Iterable[str], scalar_keys: Iterable[str]) -> msgspec.json.Decoder[Any]:
    """Return a decoder for only `paths`, which is several times faster than a full decode.

    It rejects a record that has an object or a nonempty list under any of `scalar_keys`.
    """
    selector = r"([^.]*)\[(\w+)=\w+\]"
    paths = list(paths)
    paths += [re.sub(selector + ".*", r"\1[].\2", path) for path in paths]
    tree = build_path_tree(re.sub(selector, r"\1[]", path) for path in paths)
    return msgspec.json.Decoder(_build_record_type(tree, dict.fromkeys(scalar_keys, _SCALAR)))


def extract_columns(records: list[Any], tree: PathTree, prefix: str = "") -> dict[str, pl.Series]:
    """Return a column for each path in `tree` that at least one record has."""
    if set(map(type, records)) != {dict}:
        records = [record if type(record) is dict else _EMPTY_RECORD for record in records]
    keys = set().union(*records)
    columns = {}
    for segment, subtree in tree.items():
        key, brackets, selector, expected = _SEGMENT.match(segment).groups()  # type: ignore[union-attr]
        if key not in keys:
            continue
        values: list[Any] = list(map(dict.get, records, repeat(key)))
        if selector:
            values = [_find_item(items, selector, expected) if items else None for items in values]
        if brackets and not selector:
            for path in _list_paths(subtree):
                joined = [
                    _join_strings(items, path) if items else None if items is None else ""
                    for items in values
                ]
                columns[".".join([prefix + segment, *path])] = to_string_series(joined)
        elif subtree:
            columns |= extract_columns(values, subtree, f"{prefix}{segment}.")
        else:
            columns[prefix + segment] = to_string_series(values)
    return columns


def flatten_records(records: list[Record]) -> dict[str, list[Any]]:
    """Return all columns. Objects are flattened one level, and lists of strings are joined."""
    columns: dict[str, list[Any]] = {}
    for key, values in _transpose_records(records):
        types = set(map(type, values))
        if dict in types:
            values = list(map(unwrap_scalar, values))
            types = set(map(type, values))
        if dict in types:
            objects = [value if type(value) is dict else _EMPTY_RECORD for value in values]
            columns |= {f"{key}.{name}": column for name, column in _transpose_records(objects)}
        if list in types:
            values = [_join_strings(item, []) if type(item) is list else item for item in values]
        if types != {dict}:
            columns[key] = values
    return columns


def unwrap_scalar(value: Any) -> Any:
    while type(value) is dict and len(value) == 1 and not _SCALAR_WRAPPERS.isdisjoint(value):
        [value] = value.values()
    return value


def to_string_series(values: list[Any]) -> pl.Series:
    first = next((value for value in values if value is not None), "")
    for dtype in (pl.String,) if type(first) is str else (pl.Int64,):
        try:
            series = pl.Series(values, dtype=dtype)
            return series if dtype is pl.String else series.cast(pl.String)
        except TypeError, ValueError, OverflowError:
            continue
    return pl.Series([format_scalar(value) for value in values], dtype=pl.String)


def _build_record_type(tree: PathTree, fields: dict[str, Any]) -> Any:
    if not tree:
        return Any
    for segment, subtree in tree.items():
        key, inner = segment.removesuffix("[]"), _build_record_type(subtree, {})
        if subtree or key not in fields:
            fields[key] = (list[inner] | inner if segment.endswith("[]") else inner) | None  # type: ignore[valid-type]
    return TypedDict("PartialRecord", fields, total=False)  # type: ignore[operator]


def _transpose_records(records: list[Record]) -> Iterator[tuple[str, list[Any]]]:
    for key in sorted(set().union(*records)):
        yield format_scalar(key) or "", list(map(dict.get, records, repeat(key)))


def format_scalar(value: Any) -> str | None:
    value = unwrap_scalar(value)
    if isinstance(value, str | int | float):
        return str(value).encode(errors="replace").decode()  # a lone surrogate is not UTF-8
    return None


def _list_paths(tree: PathTree) -> list[list[str]]:
    paths = [[segment, *tail] for segment, subtree in tree.items() for tail in _list_paths(subtree)]
    return paths or [[]]


def _find_item(items: Any, key: str, expected: str) -> Any:
    for item in items if type(items) is list else ():
        if type(item) is dict and item.get(key) == expected:
            return item
    return None


def _join_strings(items: Any, path: list[str]) -> str | None:
    values = items if type(items) is list else []
    if not path and len(values) == 1 and type(values[0]) is str:
        return values[0]  # fast path for the common case
    for segment in path:
        values = [value.get(segment.removesuffix("[]")) for value in values if type(value) is dict]
        if segment.endswith("[]"):
            values = [item for value in values if type(value) is list for item in value]
    return " ".join([value for value in values if type(value) is str])
