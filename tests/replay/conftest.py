import json
from itertools import count

import pytest

from replay.core.read_options import ReadOptions
from replay.store.loader import open_store


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    """An empty import cache, private to the test."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "trendtop" / "recordings"


@pytest.fixture
def write_file(tmp_path, cache_directory):
    """Write bytes, text, or a list of records as JSON Lines, to a new file with no extension."""
    file_numbers = count()

    def write_content(content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / f"recording-{next(file_numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def import_files(write_file):
    """Import one file for each argument, and return the `ImportSummary` and the posts as dicts."""

    def import_contents(*contents, **options):
        store = open_store([write_file(content) for content in contents], ReadOptions(**options))
        return store.summary, store.scan_posts().collect().to_dicts()

    return import_contents


@pytest.fixture
def small_partitions(monkeypatch):
    """Lower the size limits, so that a few rows span many blocks, runs, passes and partitions."""
    monkeypatch.setattr("replay.sources.decoding.BLOCK_BYTES", 400)
    monkeypatch.setattr("replay.store.importer.MAX_IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr("replay.store.external_sort.PARTITION_POSTS", 8)
    monkeypatch.setattr("replay.store.external_sort.SAMPLING_STRIDE", 2)
    monkeypatch.setattr("replay.store.external_sort.MAX_IDS_PER_PASS", 15)
