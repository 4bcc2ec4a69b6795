"""Runs the JSON search and the splitter on random documents. Set FUZZ_ROUNDS for a longer run."""

import json
import random
import tracemalloc

import pytest

from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.readers.json_decoder import group_records_by_format
from replay.readers.json_splitter import split_json_document
from tests.replay.formats.format_examples import ISO, V1
from tests.replay.readers.test_fuzzing import BAD_VALUES, ROUNDS

KEYS = ["id", "date", "text", "title", "user", "data", "columns", "replies", "posts", "0", "\ud800"]
LEAVES = [*BAD_VALUES, ISO, "three plain words", '{"text": ', '"]},', V1]
MAX_PEAK_BYTES = 30 << 20
pytestmark = pytest.mark.timeout(60 + ROUNDS)


def create_value(rng, depth=5):
    choice, size = rng.random(), rng.randrange(5)
    if depth == 0 or choice < 0.3:
        return rng.choice(LEAVES)
    if choice < 0.55:
        return [create_value(rng, depth - 1) for _ in range(size)]
    return {key: create_value(rng, depth - 1) for key in rng.sample(KEYS, size)}


def count_results(document):
    """Return the number of records found or skipped, and assert the memory limit."""
    counters, data = ImportCounters(), json.dumps(document).encode()
    tracemalloc.start()
    try:
        groups = group_records_by_format([(1, data)], ReadOptions(), counters)
        assert tracemalloc.get_traced_memory()[1] < MAX_PEAK_BYTES
    finally:
        tracemalloc.stop()
    return sum(len(lines) for lines, _ in groups.values()) + counters.skip_counts.total()


def test_random_object_is_read_or_counted():
    for seed in range(3 * ROUNDS):
        assert count_results({"root": create_value(random.Random(seed))}) >= 1


@pytest.mark.parametrize("key", ["replies", "data", "text", "0"])
def test_deep_nesting_is_bounded(key):
    document = {}
    for _ in range(400):
        document = {"date": ISO, "title": "a", key: [document]}
    assert count_results(document) >= 1


def test_ragged_table_is_not_expanded():
    columns = {f"c{index}": {"0": 1} for index in range(3000)}
    assert count_results({"long": dict.fromkeys(range(3000), 1)} | columns) == 1


def test_split_documents_are_valid_and_keep_every_item(monkeypatch):
    monkeypatch.setattr("replay.readers.json_splitter.MAX_RECORD_BYTES", 4000)
    for seed in range(ROUNDS // 5):
        rng = random.Random(seed)
        items = [create_value(rng, 2) for _ in range(200)]
        data = json.dumps({"id": 1, "page": {"items": items}}).encode()
        blocks = (data[start : start + 900] for start in range(0, len(data), 900))
        records = split_json_document(blocks, ImportCounters())
        parts = [json.loads(part) for block in records for _, part in block]
        assert len(parts) > 1
        assert [item for part in parts for item in part["page"]["items"]] == items
