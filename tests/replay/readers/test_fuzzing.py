"""Set FUZZ_ROUNDS for a longer run."""

import gzip
import json
import os
import random
from contextlib import suppress

import pytest

from analytics.core.schema import POST_SCHEMA
from replay.core.errors import InputError
from replay.store.loader import open_store
from tests.replay.formats.format_examples import RECORDS, TABLES
from tests.replay.readers.test_column_selection import LAYOUTS, format_layout
from tests.replay.readers.test_json_search import ROWS, TWEETS, WRAPPERS
from tests.replay.readers.test_tables import SERIALIZED_TABLES
from tests.replay.sources.test_archives import CONTAINERS

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "100"))
BAD_BYTES = [
    b'"',
    b",",
    b"\n",
    b"\r",
    b"{",
    b"}",
    b"[",
    b"\\",
    b"\0",
    b"\xff",
    b"9" * 30,
    b"-",
    b"",
]
BAD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1e300,
    "",
    "\ud800",
    "9" * 19,
    [],
    [[1]],
    [None, {}],
    {},
    {"id": []},
]
DOCUMENTS = [wrap(posts)[-1] for wrap in WRAPPERS.values() for posts in (ROWS, TWEETS)]
BAD_CELLS = ["", "*", "^.*$", "#line", "²" * 19, "9" * 19, "a " * 5000, "1:" * 5000, "10:00", "<p>"]
FILES = [
    *(json.dumps(document, indent=1).encode() for document in DOCUMENTS),
    *(f"{json.dumps(record)}\n".encode() * 3 for record, _ in RECORDS.values()),
    *(json.dumps([record] * 2, indent=1).encode() for record, _ in RECORDS.values()),
    *(f"{header}\n{row}\n{row}\n".encode() for header, row, _ in TABLES.values()),
    *(item.encode() if isinstance(item, str) else item for item in SERIALIZED_TABLES.values()),
    *(pack(SERIALIZED_TABLES["tabs"].encode()) for pack in CONTAINERS.values()),
    gzip.compress(SERIALIZED_TABLES["parquet"]),
]


def corrupt_bytes(rng):
    data = bytearray(rng.choice(FILES))
    for _ in range(rng.randint(1, 6)):
        offset = rng.randrange(len(data) + 1)
        data[offset : offset + rng.choice([0, 1, 1, 9])] = rng.choice(
            [*BAD_BYTES, rng.randbytes(1)]
        )
    return bytes(data[: rng.choice([None, None, rng.randrange(len(data) + 1)])])


def corrupt_values(rng):
    def corrupt_value(value):
        if rng.random() < 0.06:
            return rng.choice(BAD_VALUES)
        if isinstance(value, dict):
            return {key: corrupt_value(item) for key, item in value.items()}
        return [corrupt_value(item) for item in value] if isinstance(value, list) else value

    record = rng.choice([*(record for record, _ in RECORDS.values()), *DOCUMENTS])
    return [corrupt_value(record) for _ in range(rng.choice([1, 8]))]


def corrupt_cells(rng):
    header, template, _ = rng.choice(list(LAYOUTS.values()))
    names, cells = header.split("|"), template.split("|")
    for row in names, cells:
        row[rng.randrange(len(row))] = rng.choice([*BAD_CELLS, *row])
    return format_layout("|".join(names), "|".join(cells))


@pytest.mark.parametrize("create_input", [corrupt_bytes, corrupt_cells, corrupt_values])
def test_corrupt_input_gives_valid_posts_or_input_error(write_file, create_input):
    success_count = 0
    for seed in range(ROUNDS):
        with suppress(InputError):
            store = open_store([write_file(create_input(random.Random(seed)))])
            posts = store.scan_posts().collect()
            assert posts.schema == POST_SCHEMA
            assert posts["id"].drop_nulls().n_unique() == posts.height == store.summary.posts
            assert posts["time"].null_count() == posts["repost"].null_count() == 0
            success_count += 1
    assert success_count > ROUNDS / 3
