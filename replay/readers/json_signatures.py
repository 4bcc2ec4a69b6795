"""Detects the format of a decoded JSON record from the signatures that the adapters declare."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from replay.formats import JSON_FORMATS
from replay.formats.adapter import Format


def detect_format(record: Any) -> Format | None:
    candidates = get_candidate_formats(tuple(record)) if type(record) is dict else ()
    return next((format for format in candidates if compile_signature(format)(record)), None)


@lru_cache(256)
def get_candidate_formats(top_level_keys: tuple[str, ...]) -> list[Format]:
    def has_root(column: str) -> bool:
        return any(re.split(r"[.\[=]", path)[0] in top_level_keys for path in column.split("|"))

    return [format for format in JSON_FORMATS if all(map(has_root, format.signature_columns))]


def get_signature_paths(format: Format) -> list[str]:
    return [path.partition("=")[0] for path in "|".join(format.signature_columns).split("|")]


@cache
def compile_signature(format: Format) -> Callable[[Any], bool]:
    """Return a predicate for records. In a list, only the first item is tested."""
    signature = [
        [
            (path.replace("[]", "").split("."), expected)
            for path, _, expected in (condition.partition("=") for condition in column.split("|"))
        ]
        for column in format.signature_columns
    ]

    def has_signature(record: Any) -> bool:
        for alternatives in signature:
            for path, expected in alternatives:
                value = record
                for key in path:
                    if type(value) is list and value:
                        value = value[0]
                    if type(value) is not dict or key not in value:
                        break
                    value = value[key]
                else:
                    if not expected or value == expected:
                        break
            else:
                return False
        return True

    return has_signature
