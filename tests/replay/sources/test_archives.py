import bz2
import gzip
import lzma
import random
import tarfile
import zipfile
from compression import zstd
from io import BytesIO, TextIOWrapper
from pathlib import Path

import pytest

from replay.core.errors import InputError
from replay.store.loader import open_store

RNG = random.Random(0)
TEXTS = [RNG.randbytes(60).hex() for _ in range(4000)]
TABLE = (
    "time,text\n" + "".join(f"{1_600_000_000 + i},{t}\n" for i, t in enumerate(TEXTS))
).encode()


def create_zip(data):
    with zipfile.ZipFile(output := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._posts", "junk")
        archive.writestr("directory/posts", data)
    return output.getvalue()


def create_tar(data):
    with tarfile.open(fileobj=(output := BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("./posts")
        member.size = len(data)
        archive.addfile(member, BytesIO(data))
    return output.getvalue()


def compress_with_long_window(data):
    stream = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return stream.compress(data) + stream.flush()


CONTAINERS = {
    "gzip": gzip.compress,
    "gzip appended to": lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:]),
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": zstd.compress,
    "zstd with a long window": compress_with_long_window,
    "zip": create_zip,
    "tar": create_tar,
    "gzip in zip": lambda data: create_zip(gzip.compress(data)),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_container_is_read_completely_or_up_to_truncation(import_files, name):
    data = CONTAINERS[name](TABLE)
    summary, posts = import_files(data)
    assert ([post["text"] for post in posts], summary.skipped) == (TEXTS, {})
    summary, posts = import_files(data[: len(data) * 3 // 4])
    assert 2000 < len(posts) < 4000
    assert [post["text"] for post in posts] == TEXTS[: len(posts)]
    assert list(summary.skipped) == ["cut or damaged archive"]


def test_excessive_nesting_raises(import_files):
    data = TABLE
    for _ in range(9):
        data = gzip.compress(data, 0)
    with pytest.raises(InputError, match="nested too deeply"):
        import_files(data)


def test_directory_import_counts_files_without_posts(tmp_path, cache_directory):
    (directory := tmp_path / "posts [1]" / "deep").mkdir(parents=True)
    (directory / "a.gz").write_bytes(gzip.compress(TABLE))
    (directory / "README").write_text("Some notes.")
    (directory / ".hidden").write_text("time\n1500000000\n")
    summary = open_store([directory.parent]).summary
    assert (summary.posts, summary.skipped) == (4000, {"file that holds no posts": 1})


def test_textless_tables_next_to_posts_are_skipped(tmp_path, cache_directory):
    (directory := tmp_path / "study").mkdir()
    (directory / "users.csv").write_text("id,screen_name,created_at\n5,ann,2019-01-01\n")
    (directory / "counts.csv").write_text("timestamp,value\n2020-01-01,5\n")
    (directory / "follows.csv").write_text("follower,followee\nann,bob\n")
    (directory / "map.png").write_bytes(b"\x89PNG\r\n\x1a\n\0" + RNG.randbytes(5000))
    assert open_store([directory]).summary.posts == 2  # only the time is needed
    (directory / "posts.csv").write_bytes(TABLE)
    summary = open_store([directory]).summary
    assert (summary.posts, sum(summary.skipped.values())) == (4000, 4)


def test_standard_input_is_cached_by_content(cache_directory, monkeypatch):
    for data, posts in ((create_zip(TABLE), 4000), (b"time\n1600000000\n", 1)):
        monkeypatch.setattr("sys.stdin", TextIOWrapper(BytesIO(data)))
        assert open_store([Path("-")]).summary.posts == posts


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"time,text\n", "no posts"),
        (b"Dear diary.\n", "not a recording"),
        (b"\x89PNG\r\n\x1a\n\0\0,\0", "not a recording"),
        (b'{"weather": "fine"}', "not a post"),
        (b"PAR1 and no more", "damaged"),
    ],
)
def test_file_without_posts_raises_one_line_error_with_its_name(write_file, content, cause):
    with pytest.raises(InputError, match=rf"^\S+recording-0: [^\n]*{cause}[^\n]*$"):
        open_store([write_file(content)])


def test_missing_file_error_has_its_name(tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        open_store([tmp_path / "absent"])
