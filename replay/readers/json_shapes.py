"""Recognizes a post of no known format by its time and text. `column_mapping` maps its fields."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from replay.formats.adapter import Record
from replay.formats.generic_table import FIELD_ALIASES, normalize_header
from replay.readers import column_keywords as keywords
from replay.readers.column_profile import has_keyword
from replay.readers.json_paths import unwrap_scalar

CONTAINER_TYPES = frozenset({dict, list})
# An account has a creation time and a biography, which resemble a post's time and text.
ACCOUNT_KEY = re.compile(
    r"(?i)(?:^|_)(user|author|account|owner|creator|actor|profile|member|follower|sender|from|channel)"
    r"s?(_?(info|data|details|list))?$"
)
_DATE = re.compile(
    r"\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]\d{2}|[A-Za-z]{3,9},? .*\b(19|20)\d\d\b"
    r"|\d\d? \w+,? (19|20)\d\d\b"
)
_UNIX_TIME = re.compile(r"[12]\d{9}(\d{3}){0,3}(\.\d+)?")
SNOWFLAKE_ID = re.compile(r"\d{17,19}")
_PROSE = re.compile(r"\w\W*\s\W*\w+\W*\s\W*\w|[\u0e00-\u0e7f\u3040-\u9fff]{6}")
_MAX_TIME_LENGTH = 64

# Words that give a key its field, and words that prevent that.
_FIELD_KEYWORDS = {
    "time": (keywords.TIME, keywords.PROCESSING),
    "text": (keywords.TEXT, keywords.NOT_TEXT | keywords.ID | keywords.TIME | keywords.ACCOUNT),
    "author": (keywords.AUTHOR, keywords.OTHER_POST),
}


class PostShape(NamedTuple):
    time_key: str
    text_key: str
    is_certain: bool  # the text was identified by its key, and not only by its value


def detect_post_shape(record: Record) -> PostShape | None:
    """Return None unless `record` has both a time and a text among its own values."""
    named_keys = index_keys(tuple(record))
    text_keys = (key for key in named_keys["text"] if _is_text(record[key]))
    text_key = min(text_keys, key=_is_title, default=None)
    time_key = next((key for key in named_keys["time"] if _is_time(record[key], True)), None)
    time_key = time_key or next((key for key, value in record.items() if _is_time(value)), None)
    if text_key and not time_key:
        tweet_ids = (key for key in named_keys["id"] if SNOWFLAKE_ID.fullmatch(str(record[key])))
        time_key = next(tweet_ids, None)
    if not time_key:
        return None
    if text_key:
        return PostShape(time_key, text_key, is_certain=not _is_title(text_key))
    texts = (key for key, value in record.items() if _is_prose(value))
    text_key = max(texts, key=lambda key: len(record[key]), default=None)
    return PostShape(time_key, text_key, is_certain=False) if text_key else None


def detect_split_shape(record: Record) -> PostShape | None:
    """Detect a post whose time is in a nested object, such as `meta.created`."""
    merged: Record = {}
    for key, value in record.items():
        if type(value) is dict and not ACCOUNT_KEY.search(key):
            merged |= value
    shape = detect_post_shape(merged | record) if merged else None
    return shape if shape and shape.is_certain else None


def find_nested_text(record: Record) -> str | None:
    """Return the text in a structure such as `caption.edges[0].node.text`."""
    for key in (*index_keys(tuple(record))["text"], "data"):
        value = record.get(key)
        while value and type(value) in CONTAINER_TYPES:
            items = value if type(value) is list else list(value.values())
            text_keys = index_keys(tuple(value))["text"] if type(value) is dict else []
            if texts := [value[name] for name in text_keys if _is_text(value[name])]:
                return str(texts[0])
            value = items[0] if len(items) == 1 else None
    return None


def is_serialized_object(value: Any) -> bool:
    return type(value) is str and value.startswith('{"')


@lru_cache(256)
def index_keys(keys: tuple[str, ...]) -> dict[str, list[str]]:
    """Map each post field to those of `keys` that may have it: first aliases, then keywords."""
    by_name = {normalize_header(key): key for key in keys}
    index = {
        field: [by_name[alias] for alias in aliases if alias in by_name]
        for field, aliases in FIELD_ALIASES.items()
    }
    for field, (included, excluded) in _FIELD_KEYWORDS.items():
        index[field] += [
            k for k in keys if has_keyword(k, included) and not has_keyword(k, excluded)
        ]
    return index


def _is_title(key: str) -> bool:
    return key.lower() == "title"


def _is_text(value: Any) -> bool:
    return type(value) is str and not is_serialized_object(value)


def _is_prose(value: Any) -> bool:
    return _is_text(value) and not _is_time(value) and _PROSE.search(value, 0, 200) is not None


def _is_time(value: Any, has_time_key: bool = False) -> bool:
    """Under the key of a time, any value with a digit counts. The time parser validates it."""
    value = unwrap_scalar(value)
    if type(value) not in (str, int, float) or len(text := str(value)) > _MAX_TIME_LENGTH:
        return False
    if has_time_key:
        return any(map(str.isdigit, text))
    return bool(_DATE.match(text) or (len(text) < 17 and _UNIX_TIME.fullmatch(text)))
