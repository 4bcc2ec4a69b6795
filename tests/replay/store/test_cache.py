import os
import subprocess
import sys

import pytest

from replay.core.read_options import ReadOptions
from replay.store import cache
from replay.store.cache import clear_cache
from replay.store.loader import IMPORTER_PACKAGES, open_store

TABLE = "time,text\n2020-05-14 12:00:00,first\n"
IMPORT_SCRIPT = """
import sys, pathlib
from replay.store import open_store
store = open_store([pathlib.Path(sys.argv[1])], on_progress=progress)  # holds the lease
print(store.scan_posts().collect().height)
"""


def read_texts(path):
    return open_store([path]).scan_posts().collect()["text"].to_list()


def start_import_process(path, setup="progress = None"):
    command = [sys.executable, "-c", setup + IMPORT_SCRIPT, path]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_second_open_uses_the_private_cache(write_file, cache_directory, monkeypatch):
    summary = open_store([path := write_file(TABLE)]).summary
    monkeypatch.setattr("replay.store.loader.import_posts", None)
    assert open_store([path]).summary == summary
    assert not any(
        directory.stat().st_mode & 0o077
        for directory in (cache_directory, *cache_directory.iterdir())
    )


def test_changed_file_or_options_are_imported_again(write_file):
    path = write_file(TABLE)
    assert read_texts(path) == ["first"]
    original_stat = path.stat()
    path.write_text(TABLE.replace("first", "other"))
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert read_texts(path) == ["other"]
    assert open_store([path], ReadOptions(zone="Asia/Tokyo")).summary.first.hour == 3


@pytest.mark.parametrize("pattern", ["*/*.parquet", "*/manifest.json"])
def test_corrupt_entry_is_imported_again(write_file, cache_directory, pattern):
    read_texts(path := write_file(TABLE))
    next(cache_directory.glob(pattern)).write_bytes(b"cut")
    assert read_texts(path) == ["first"]


@pytest.mark.parametrize("pattern", ["[0-9]*.parquet", "manifest.json", "checksums.json"])
def test_entry_with_one_flipped_bit_is_imported_again(write_file, cache_directory, pattern):
    summary = open_store([path := write_file(TABLE)]).summary
    cached_path = next(cache_directory.glob(f"*/{pattern}"))
    intact = cached_path.read_bytes()
    for index in range(0, len(intact), len(intact) // 5):
        data = bytearray(intact)
        data[index] ^= 1
        cached_path.write_bytes(data)
        assert (open_store([path]).summary, read_texts(path)) == (summary, ["first"])
        assert cached_path.read_bytes() != data


def test_open_store_ignores_and_deletes_incomplete_import(write_file, cache_directory):
    path = write_file(TABLE)
    start_import_process(
        path, "import os; progress = lambda fraction: fraction > 0.9 and os._exit(1)"
    ).communicate()
    assert [entry.name[:4] for entry in cache_directory.iterdir()] == ["new-"]
    assert read_texts(path) == ["first"]
    assert len(list(cache_directory.iterdir())) == 1


def test_processes_can_import_one_file_concurrently(write_file):
    path = write_file(TABLE)
    processes = [start_import_process(path) for _ in range(3)]
    assert [process.communicate() for process in processes] == [("1\n", "")] * 3


def test_full_disk_raises_input_error_and_leaves_no_entry(write_file, cache_directory):
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (500, 500)); progress = None"
    _, stderr = start_import_process(write_file(TABLE), limit).communicate()
    assert "InputError: The posts could not be stored" in stderr.splitlines()[-1]
    assert list(cache_directory.iterdir()) == []


def test_unwritable_cache_falls_back_to_temporary_directory(write_file, monkeypatch):
    path = write_file(TABLE)
    monkeypatch.setenv("XDG_CACHE_HOME", str(path))  # a file, so not even root can write below it
    assert read_texts(path) == ["first"]


def test_trim_cache_evicts_least_recently_used_unless_leased(write_file, cache_directory):
    leased, old, recent = (open_store([write_file(TABLE)]) for _ in range(3))
    directories = [store.lease.directory for store in (leased, old, recent)]
    for age, directory in enumerate(directories):
        os.utime(directory, (age, age))
    del old, recent
    cache.trim_cache(sum(file.stat().st_size for file in cache_directory.glob("*/*")) - 1)
    assert [directory.exists() for directory in directories] == [True, False, True]
    assert clear_cache() > 0
    assert list(cache_directory.iterdir()) == directories[:1]
    assert leased.scan_posts().collect().height == 1


def test_editing_a_nested_module_changes_the_cache_key(write_file, tmp_path, monkeypatch):
    (subpackage := tmp_path / "example_readers" / "nested").mkdir(parents=True)
    (subpackage / "reader.py").write_text("VERSION = 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("replay.store.loader.IMPORTER_PACKAGES", ["example_readers"])
    directory = open_store([path := write_file(TABLE)]).lease.directory
    assert open_store([path]).lease.directory == directory
    (subpackage / "reader.py").write_text("VERSION = 2")
    assert open_store([path]).lease.directory != directory


def test_hash_source_code_rejects_a_missing_package():
    with pytest.raises(ModuleNotFoundError, match="renamed_package"):
        cache.hash_source_code(["replay.renamed_package"])


def test_cache_key_covers_every_package_that_the_readers_load():
    script = "import sys, replay.readers; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    own_modules = (name for name in modules if name.startswith(("analytics.", "replay.")))
    assert {".".join(name.split(".")[:2]) for name in own_modules} <= set(IMPORTER_PACKAGES)
