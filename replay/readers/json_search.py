"""Finds the posts in a decoded JSON value, under any key and at any depth.

A depth-first search stops at each object that is a post, and continues only into its replies, so
an embedded parent is never a post. Records of a known format take precedence. Otherwise the result
is the largest collection of objects that have a time and a text under the same keys.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from replay.formats.adapter import Format, Record
from replay.readers.json_shapes import (
    ACCOUNT_KEY,
    CONTAINER_TYPES,
    SNOWFLAKE_ID,
    PostShape,
    detect_post_shape,
    detect_split_shape,
    find_nested_text,
    index_keys,
    is_serialized_object,
)
from replay.readers.json_signatures import detect_format

SKIP_NOT_A_POST = "not a post"
SKIP_SMALLER_COLLECTION = "outside the largest collection of posts"
REPLY_KEYS = frozenset({"replies", "comments", "children", "answers", "responses", "thread"})

# The skip reason for an object that has one of these keys.
_EXCLUDED_KEYS = {
    **dict.fromkeys(("dmConversation", "direct_message", "message_create"), "direct messages"),
    "thread_path": "direct messages",  # Facebook and Instagram
    "promotedMetadata": "advertisement",
}
_POST_LIST_KEY = re.compile(r"(?i)(posts|tweets|statuses|comments|replies|messages)$")
_PAYLOAD_KEY = re.compile(_POST_LIST_KEY.pattern + r"|^(data|results?|items|list)$")
_AUTHOR_KEYS = "handle", "username", "screen_name"
# The field for which each key of a wrapper is a default. A later key overrides an earlier one.
_INHERITED_FIELDS = {
    **dict.fromkeys(_AUTHOR_KEYS, "author"),
    **dict.fromkeys(("_id", "id", "id_str"), "id"),
}


@dataclass
class SearchResult:
    records: list[tuple[Format | None, Record]] = field(default_factory=list)
    skip_reasons: list[str] = field(default_factory=list)  # one for each omitted object


@dataclass
class _Collection:
    key: str
    rows: list[Record] = field(default_factory=list)


def find_posts(value: Any) -> SearchResult:
    """Raises `RecursionError` if `value` is nested too deeply."""
    search = _Search(SearchResult())
    search.visit_value(value, "", {})
    result, collections = search.result, search.collections
    has_known_format = any(format for format, _ in result.records)
    ranks = {shape: (shape.is_certain, len(found.rows)) for shape, found in collections.items()}
    largest = max(ranks, key=ranks.__getitem__, default=None)
    for shape, collection in collections.items():
        is_named = shape.is_certain and _POST_LIST_KEY.search(collection.key)
        if is_named or (shape == largest and not has_known_format):
            result.records += [(None, row) for row in collection.rows]
        elif shape.is_certain:
            result.skip_reasons += [SKIP_SMALLER_COLLECTION] * len(collection.rows)
    return result


class _Search:
    """`defaults` are the fields that a post inherits from its wrappers if it lacks them."""

    def __init__(self, result: SearchResult) -> None:
        self.result = result
        self.collections: dict[PostShape, _Collection] = {}
        self._found_count = 0

    def visit_value(self, value: Any, key: str, defaults: Record) -> None:
        if is_serialized_object(value):
            with suppress(ValueError):
                value = json.loads(value, strict=False)
        if type(value) is dict:
            self._visit_object(value, key, defaults)
        elif type(value) is list:
            self._visit_items(value, key, {n: v for n, v in defaults.items() if n != "id"})

    def _visit_object(self, record: Record, key: str, defaults: Record) -> None:
        if reason := next((text for name, text in _EXCLUDED_KEYS.items() if name in record), None):
            self.result.skip_reasons.append(reason)
            self._found_count += 1
        elif rows := _transpose_table(record):
            self._visit_items(rows, key, defaults)
        elif format := detect_format(record):
            self.result.records.append((format, record))
            self._found_count += 1
            self._visit_replies(record, {})
            if detect_format(record.get("parent")) is format:  # the ancestors in a thread
                self._visit_object(record["parent"], key, {})
        else:
            self._visit_unknown_object(record, key, defaults)

    def _visit_unknown_object(self, record: Record, key: str, defaults: Record) -> None:
        """An object with a time and a text is a post, unless it is a wrapper of other posts."""
        is_account, start_count = ACCOUNT_KEY.search(key), self._found_count
        shape = None if is_account else detect_post_shape(record)
        names = list(record) if shape is None else _list_wrapped_keys(record, shape)
        child_defaults = defaults | _get_inherited_fields(record) if names else defaults
        for name in names:
            value = record[name]
            if name.isdigit():  # a map from ids or row numbers to items
                id = {"id": name} if SNOWFLAKE_ID.fullmatch(name) else {}
                items = [id | value] if type(value) is dict else value
                self.visit_value(items, key, child_defaults)
            elif type(value) in CONTAINER_TYPES or is_serialized_object(value):
                self.visit_value(value, name, child_defaults)
        if is_account or self._found_count > start_count:
            return
        if not (shape and shape.is_certain) and (text := find_nested_text(record)):
            record = record | {"text": text}
            shape = detect_post_shape(record)
        if shape:
            self._add_row(record, shape, key, defaults)

    def _visit_items(self, items: list[Any], key: str, defaults: Record) -> None:
        """A post with a short or missing text is recognized by the shape of its siblings."""
        start_count, unmatched = self._found_count, []
        for item in items:
            previous_count = self._found_count
            self.visit_value(item, key, defaults)
            if type(item) is dict and self._found_count == previous_count:
                unmatched.append(item)
        if ACCOUNT_KEY.search(key):
            return
        has_posts = self._found_count > start_count
        shapes = (detect_post_shape(item) for item in items if type(item) is dict)
        shape = next(filter(None, shapes), None) if unmatched and has_posts else None
        for item in unmatched:
            if shape in self.collections and shape.time_key in item:
                self._add_row(item, shape, key, defaults)
            elif split_shape := detect_split_shape(item):
                self._add_row(item, split_shape, key, defaults)
            elif has_posts:
                self.result.skip_reasons.append(SKIP_NOT_A_POST)

    def _add_row(self, record: Record, shape: PostShape, key: str, defaults: Record) -> None:
        named_keys = index_keys(tuple(record))
        for name, value in defaults.items():
            if all(record[alias] is None for alias in named_keys[name]):
                record[name] = value
        if "reply_to" in defaults or _get_reply_containers(record):
            record |= {} if _get_id(record) else {"id": _hash_scalars(record)}
        self.collections.setdefault(shape, _Collection(key)).rows.append(record)
        self._found_count += 1
        self._visit_replies(record, {"reply_to": id} if (id := _get_id(record)) else {})

    def _visit_replies(self, record: Record, defaults: Record) -> None:
        """Replies are kept whatever their shape, since their post identifies them."""
        for container in _get_reply_containers(record):
            search = _Search(self.result)
            search.visit_value(container, "", defaults)
            for collection in search.collections.values():
                self.result.records += [(None, row) for row in collection.rows]


def _get_reply_containers(record: Record) -> list[Any]:
    values = (record[key] for key in sorted(REPLY_KEYS.intersection(record)))
    return [value for value in values if value and type(value) in CONTAINER_TYPES]


def list_payload_keys(keys: tuple[str, ...]) -> list[str]:
    """Return the keys under which an API response, with its own time and message, has posts."""
    if index_keys(keys)["author"]:
        return []
    return [key for key in keys if key not in REPLY_KEYS and _PAYLOAD_KEY.search(key)]


def _list_wrapped_keys(record: Record, shape: PostShape) -> list[str]:
    """Return the keys of `record` that may have posts, although it has the shape of a post."""
    if shape.is_certain:
        return list_payload_keys(tuple(record))
    return [
        key
        for key, value in record.items()
        if key not in REPLY_KEYS
        and (_PAYLOAD_KEY.search(key) or (type(value) is list and any(map(_is_post, value[:3]))))
    ]


def _get_inherited_fields(wrapper: Record) -> Record:
    user = wrapper.get("user")
    values = {key: user.get(key) for key in _AUTHOR_KEYS} if type(user) is dict else {}
    values |= wrapper
    return {name: values[key] for key, name in _INHERITED_FIELDS.items() if values.get(key)}


def _is_post(value: Any) -> bool:
    if type(value) is not dict:
        return False
    return bool(detect_format(value) or ((shape := detect_post_shape(value)) and shape.is_certain))


def _get_id(record: Record) -> Any:
    return next(filter(None, map(record.get, index_keys(tuple(record))["id"])), None)


def _hash_scalars(record: Record) -> str:
    scalars = [value for value in record.values() if type(value) not in CONTAINER_TYPES]
    return "~" + blake2b(ascii(scalars).encode(), digest_size=8).hexdigest()


def _transpose_table(record: Record) -> list[Record]:
    """Return the rows of a pandas table in "split" or "columns" orientation, or of lists by key."""
    names, rows = record.get("columns"), record.get("data")
    if type(names) is list and type(rows) is list and set(map(type, rows)) == {list}:
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    columns = list(record.values())
    if len(columns) < 2 or set(map(type, columns)) not in ({dict}, {list}):
        return []
    if type(columns[0]) is dict:
        if not all("".join(column).isdigit() for column in columns):
            return []
        columns = [[column[row] for row in sorted(column)] for column in columns]
    if len(set(map(len, columns))) > 1 or not columns[0]:
        return []
    if all(type(column[0]) in CONTAINER_TYPES for column in columns):
        return []
    return [dict(zip(record, row, strict=True)) for row in zip(*columns, strict=True)]
