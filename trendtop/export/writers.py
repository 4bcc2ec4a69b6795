"""Writes results to standard output as JSON, JSON Lines or CSV."""

import json
import sys
from collections.abc import Iterator
from zoneinfo import ZoneInfo

import msgspec
import polars as pl
lazy import numpy as np

from analytics.text.entities import EntityCounts
from replay.core.import_statistics import ImportSummary
from replay.store.overview import PostOverview
lazy from trendtop.services.results import KeywordResult
lazy from tui.formatting.export import escape_csv_cell

ROWS_PER_WRITE = 500  # a snapshot can take 20 kB, and several times that during encoding

# C1 controls, bidirectional marks and line separators. JSON allows them unescaped, but terminals
# interpret them and some parsers split lines at them.
_UNSAFE_CODE_POINTS = [
    *range(0x7F, 0xA0), 0x61C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A),
]  # fmt: skip
_ESCAPES = {chr(code): f"\\u{code:04x}" for code in _UNSAFE_CODE_POINTS}


def write_json(result: object) -> None:
    """Write compact UTF-8 JSON, with null for NaN."""
    print(msgspec.json.encode(result).decode())


def write_ascii_json(result: object) -> None:
    """Write JSON with all non-ASCII characters escaped, which is safe for untrusted text."""
    print(json.dumps(msgspec.to_builtins(result)))


def write_import_summary(
    summary: ImportSummary, overview: PostOverview, zone: str, entities: EntityCounts
) -> None:
    first, last = (
        time.astimezone(ZoneInfo(zone)).isoformat(timespec="seconds")
        for time in (summary.first, summary.last)
    )
    output = msgspec.to_builtins(summary) | msgspec.to_builtins(overview)
    output["first_post"]["time"] = first
    write_ascii_json(output | {"first": first, "last": last} | entities)


def write_keywords(result: KeywordResult) -> None:
    reference = result.reference and np.round(result.reference, 2).tolist()
    write_json(msgspec.structs.replace(result, reference=reference))


def encode_snapshots(snapshots: pl.DataFrame, max_events: int, zone: str) -> Iterator[bytes]:
    """Return the public fields of each snapshot as chunks of JSON lines."""
    volume_fields = pl.col("rhythm").struct.field("observed", "expected", "coming", "days")
    series_fields = pl.element().struct.field("name", "observed", "expected")
    rows = snapshots.select(
        "time",
        "posts",
        pl.col("events").list.head(max_events),
        pl.col("outcomes").list.filter(pl.element().struct.field("rank") < max_events),
        "scoreboard",
        pl.col("cascades").list.head(max_events),
        "alerts",
        rhythm=pl.struct(volume_fields),
        rhythms=pl.col("rhythms").list.eval(pl.struct(series_fields)),
    )
    return _encode_json_lines(rows, zone)


def write_json_lines(rows: pl.DataFrame, zone: str = "UTC") -> None:
    sys.stdout.buffer.writelines(_encode_json_lines(rows, zone))  # polars hides BrokenPipeError


def _encode_json_lines(rows: pl.DataFrame, zone: str) -> Iterator[bytes]:
    """Datetimes, including nested ones, are converted to `zone`."""
    rows = rows.cast({name: _set_time_zone(dtype, zone) for name, dtype in rows.schema.items()})
    for chunk in rows.iter_slices(ROWS_PER_WRITE):
        lines = chunk.to_struct().struct.json_encode().cast(pl.Binary)
        yield _escape_unsafe_characters(b"\n".join([*lines.to_list(), b""]))


def _escape_unsafe_characters(encoded: bytes) -> bytes:
    """Searching only the bytes from DEL up is much faster than a multi-pattern search."""
    codes = np.frombuffer(encoded, np.uint8)
    candidates = codes[np.flatnonzero(codes >= 0x7F)].tobytes().decode()
    for character, escape in _ESCAPES.items():
        if character in candidates:
            encoded = encoded.replace(character.encode(), escape.encode())
    return encoded


def write_posts_csv(posts: pl.DataFrame, zone: str) -> None:
    """Write rows without a header, with `time` in `zone`."""
    time = pl.col("time").dt.convert_time_zone(zone).dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    write_csv(posts.with_columns(time), include_header=False)


def write_csv(rows: pl.DataFrame, *, include_header: bool = True) -> None:
    """Strings are escaped against spreadsheet formula injection."""
    escaped = rows.with_columns(pl.col(pl.String).map_elements(escape_csv_cell, pl.String))
    sys.stdout.buffer.write(
        escaped.write_csv(include_header=include_header, float_scientific=False).encode()
    )


def _set_time_zone(dtype: pl.DataType, zone: str) -> pl.DataType:
    if isinstance(dtype, pl.List):
        return pl.List(_set_time_zone(dtype.inner, zone))  # type: ignore[arg-type]
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: _set_time_zone(inner, zone) for name, inner in dtype})  # type: ignore[arg-type]
    return pl.Datetime("us", zone) if isinstance(dtype, pl.Datetime) else dtype
