import json

import pytest

from replay.formats import JSON_FORMATS, TABLE_FORMATS
from tests.replay.formats.format_examples import COMMIT, RECORDS, TABLES, V1

UNUSED_ZONE = "Asia/Tokyo"  # no example may depend on --tz


def select_fields(post, expected):
    return {name: post[name] for name in expected}


@pytest.mark.parametrize("name", RECORDS)
def test_json_record_maps_to_expected_post_on_slow_and_fast_decode_paths(import_files, name):
    record, expected = RECORDS[name]
    summary, [post] = import_files([record, record], zone=UNUSED_ZONE)
    assert select_fields(post, expected) == expected
    assert (summary.duplicates, summary.skipped, summary.notes) == (1, {}, ())
    assert import_files(json.dumps([record], indent=2))[1] == [post]


@pytest.mark.parametrize("name", TABLES)
def test_table_row_maps_to_expected_post(import_files, name):
    header, row, expected = TABLES[name]
    _, [post] = import_files(f"{header}\n{row}\n", zone=UNUSED_ZONE)
    assert select_fields(post, expected) == expected


def test_every_format_has_an_example_and_formats_can_be_mixed(import_files):
    records = [record for record, _ in RECORDS.values()]
    summary, _ = import_files(
        records, *(f"{header}\n{row}\n" for header, row, _ in TABLES.values())
    )
    assert summary.posts + summary.duplicates == len(RECORDS) + len(TABLES)
    format_names = {name.removesuffix(" CSV") for name in summary.format.split(", ")}
    assert {format.name for format in JSON_FORMATS + TABLE_FORMATS} <= format_names


def test_record_is_decoded_after_a_record_of_any_other_format(import_files):
    records = [record for record, _ in RECORDS.values()]
    summary, _ = import_files(
        [record for first in records for second in records for record in (first, second)]
    )
    assert summary.posts + summary.duplicates == 2 * len(records) ** 2
    assert summary.skipped == {}


def test_notices_are_skipped_and_counted_by_reason(import_files):
    event = {"did": "did:plc:a", "time_us": 1_600_000_000_000_000}
    summary, _ = import_files(
        [
            V1,
            {"limit": {"track": 5}},
            {"delete": {"status": {"id": 1}}},
            event | {"commit": COMMIT | {"operation": "delete"}},
            event | {"commit": COMMIT | {"collection": "app.bsky.feed.like"}},
            event | {"kind": "identity"},
            {"data": [{"id": "7", "username": "ann", "created_at": "2020-01-01T00:00:00Z"}]},
        ]
    )
    assert summary.posts == 1
    assert summary.skipped == {
        "limit notice": 1,
        "delete notice": 2,
        "like, follow or other activity": 1,
        "account notice": 1,
        "not a post": 1,
    }
