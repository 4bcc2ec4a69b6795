"""Decodes JSON records and groups their posts by format, so that one file may mix formats."""

import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import msgspec

from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.formats.adapter import Format, Record
from replay.formats.generic_table import FIELD_ALIASES, normalize_header
from replay.readers.json_paths import create_decoder
from replay.readers.json_search import (
    REPLY_KEYS,
    SKIP_NOT_A_POST,
    SearchResult,
    find_posts,
    list_payload_keys,
)
from replay.readers.json_shapes import CONTAINER_TYPES, detect_post_shape, is_serialized_object
from replay.readers.json_signatures import (
    compile_signature,
    get_candidate_formats,
    get_signature_paths,
)
from replay.readers.json_splitter import SKIP_BROKEN_JSON, RawRecords
from replay.sources.decoding import decode_text

# The skip reason for each control message of Twitter's streaming API, by its top-level key.
_NOTICE_REASONS = {
    "delete": "delete notice",
    "limit": "limit notice",
    "scrub_geo": "location removal notice",
    "status_withheld": "withholding notice",
    "user_withheld": "withholding notice",
    "disconnect": "connection notice",
    "warning": "connection notice",
    "info": "connection notice",
    "errors": "error notice",
}
_DECODE_ERRORS = msgspec.DecodeError, ValueError, RecursionError

# Line numbers and records by format. For an unknown format, the key is the set of field aliases.
type _RecordGroups = dict[Format | frozenset[str], tuple[list[int], list[Record]]]
type _FastDecoder = Callable[[bytes], Record | None]  # returns None for a record of another shape


def group_records_by_format(
    raw_records: RawRecords, options: ReadOptions, counters: ImportCounters
) -> _RecordGroups:
    groups: _RecordGroups = defaultdict(lambda: ([], []))
    decode_fast: _FastDecoder | None = None
    fast_lines: list[int] = []
    fast_records: list[Record] = []
    aliases = {*chain(*FIELD_ALIASES.values()), *map(normalize_header, options.columns.values())}
    is_alias = cache(lambda key: normalize_header(key) in aliases)
    for line, data in raw_records:
        # A record nearly always has the format of the previous one.
        if decode_fast and (record := decode_fast(data)):
            fast_lines.append(line)
            fast_records.append(record)
            continue
        try:
            results = [(value, _search_value(value)) for value in decode_values(data, counters)]
        except ValueError:
            counters.record_skip(SKIP_BROKEN_JSON, line)
            continue
        except RecursionError:
            counters.record_skip("JSON nested too deeply", line)
            continue
        for value, result in results:
            for reason in result.skip_reasons:
                counters.record_skip(reason, line)
            for format, record in result.records:
                lines, records = groups[format or frozenset(filter(is_alias, record))]
                lines.append(line)
                records.append(record)
                if record is value and (format is None or "text" in format.fields):
                    decode_fast = (
                        _create_format_decoder(format) if format else _select_row_decoder(record)
                    )
                    fast_lines, fast_records = lines, records
    return groups


def decode_values(data: bytes, counters: ImportCounters) -> list[Any]:
    """Return the items of an array, or one value. Raises `ValueError` or `RecursionError`."""
    if not data.strip():
        return []
    try:
        value = msgspec.json.decode(data)
    except _DECODE_ERRORS:  # the standard library accepts NaN, lone surrogates and raw tabs
        value = json.loads(decode_text(data, counters).strip("\ufeff\r\n, "), strict=False)
    if type(value) is str and value.startswith("{"):  # double-encoded
        value = json.loads(value, strict=False)
    return value if type(value) is list else [value]


def _search_value(value: Any) -> SearchResult:
    """A top-level object that contains no post is a table row, which may lack a text."""
    result = find_posts(value)
    if result.records or result.skip_reasons:
        return result
    if type(value) is not dict:
        return SearchResult(skip_reasons=[SKIP_NOT_A_POST])
    notices = [reason for key, reason in _NOTICE_REASONS.items() if key in value]
    if notices and len(value) <= 2:
        return SearchResult(skip_reasons=notices[:1])
    return SearchResult([(None, value)])


@cache
def _create_format_decoder(format: Format) -> _FastDecoder:
    paths = [*get_signature_paths(format), *format.page_paths, *format.columns]
    decode = create_decoder(paths, scalar_keys=REPLY_KEYS).decode
    has_signature = compile_signature(format)

    def decode_record(data: bytes) -> Record | None:
        try:
            record = decode(data)
        except _DECODE_ERRORS:
            return None
        return record if has_signature(record) else None

    return decode_record


def _select_row_decoder(row: Record) -> _FastDecoder | None:
    """Return a decoder for rows with the keys of `row`, unless a known format may have them."""
    if get_candidate_formats(keys := tuple(row)):
        return None
    shape = detect_post_shape(row)
    if shape and shape.is_certain:
        searched_keys = *REPLY_KEYS.intersection(keys), *list_payload_keys(keys)
        return _create_row_decoder(keys, (shape.text_key, *searched_keys))
    return _create_row_decoder(keys, keys)


@lru_cache(256)
def _create_row_decoder(keys: tuple[str, ...], scalar_keys: tuple[str, ...]) -> _FastDecoder:
    def decode_row(data: bytes) -> Record | None:
        with suppress(*_DECODE_ERRORS):
            record = msgspec.json.decode(data)
            if type(record) is dict and tuple(record) == keys:
                for key in scalar_keys:
                    value = record[key]
                    if value and (type(value) in CONTAINER_TYPES or is_serialized_object(value)):
                        return None
                return record
        return None

    return decode_row
