import gzip
import os
import shutil
from compression import zstd
from contextlib import closing
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.live.chunk_parser import ChunkParser
from replay.live.file_source import FileSource
from replay.live.line_decoder import LineDecoder, split_records
from tests.support.jetstream_server import append_bytes
from tests.support.waiting import wait_until


def make_lines(*numbers):
    return b"".join(b'{"n": %d}\n' % number for number in numbers)


def read_new_bytes(source):
    return b"".join(chunk.data for chunk in source.read_new_data(ImportCounters()))


@pytest.fixture
def log_path(tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(make_lines(1))
    return path


@pytest.fixture(params=["file", "directory"])
def source(request, log_path, monkeypatch):
    monkeypatch.setattr("replay.live.file_source.MAX_LISTING_TIME_FRACTION", float("inf"))
    with closing(FileSource([log_path if request.param == "file" else log_path.parent])) as source:
        assert read_new_bytes(source) == make_lines(1)
        yield source


def test_partial_line_is_buffered_until_complete(log_path, source):
    append_bytes(log_path, make_lines(2) + b'{"n": ')
    assert read_new_bytes(source) == make_lines(2)
    append_bytes(log_path, b"3}")
    assert read_new_bytes(source) == make_lines(3)


def test_renamed_file_is_read_to_eof_before_its_replacement(log_path, source):
    with log_path.open("ab", buffering=0) as writer:
        rotated_path = log_path.rename(log_path.with_suffix(".1"))
        assert read_new_bytes(source) == b""
        writer.write(make_lines(2))
    log_path.write_bytes(make_lines(3))
    os.utime(rotated_path, (log_path.stat().st_mtime - 1,) * 2)
    assert read_new_bytes(source) == make_lines(2, 3)


@pytest.mark.parametrize("numbers", [(), (7,), (7, 8, 9)])
def test_truncated_file_is_reread_even_after_regrowing(log_path, source, numbers):
    log_path.write_bytes(make_lines(*numbers))
    assert read_new_bytes(source) == make_lines(*numbers)
    append_bytes(log_path, make_lines(10))
    assert read_new_bytes(source) == make_lines(10)


def test_closed_idle_file_resumes_at_its_position(log_path, source):
    append_bytes(log_path, b'{"n":')
    os.utime(log_path, (0, 0))
    log_path.with_name("newer").touch()
    assert read_new_bytes(source) == b""
    append_bytes(log_path, b" 2}\n")
    assert read_new_bytes(source) == make_lines(2)


def test_unterminated_csv_row_is_flushed_when_a_newer_file_appears(tmp_path):
    (csv_path := tmp_path / "a.csv").write_bytes(b"time,text\n1,hal")
    os.utime(csv_path, (0, 0))
    with closing(FileSource([tmp_path])) as source:
        assert read_new_bytes(source) == b"time,text\n"
        (tmp_path / "b.csv").touch()
        wait_until(lambda: read_new_bytes(source) == b"1,hal")


def test_saved_positions_resume_a_file_rotated_between_runs(log_path):
    append_bytes(log_path, b'{"n":')
    with closing(FileSource([log_path])) as source:
        read_new_bytes(source)
        positions = source.positions
    append_bytes(log_path, b" 2}\n")
    os.utime(log_path.rename(log_path.with_name("posts.jsonl.1")), (0, 0))
    log_path.write_bytes(make_lines(3))
    with closing(FileSource([log_path], positions)) as source:
        assert read_new_bytes(source) == make_lines(2, 3)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd.compress])
def test_reading_continues_at_the_end_of_the_history(log_path, compress):
    log_path.write_bytes(first := compress(make_lines(1, 2)))
    with closing(FileSource([log_path])) as source:
        (history,) = source.take_history().values()
        append_bytes(log_path, compress(make_lines(3)))
        with history.open("rb") as file:
            assert file.read() == first
        assert read_new_bytes(source) == make_lines(3)


@given(st.sampled_from([bytes, gzip.compress, zstd.compress]), st.sets(st.integers(0, 120)))
def test_decoded_lines_do_not_depend_on_chunk_boundaries(compress, offsets):
    data, decoder = (
        compress(b"\xef\xbb\xbf" + make_lines(1, 2)) + compress(make_lines(3)),
        LineDecoder(""),
    )
    bounds = [0, *sorted(offsets), None]
    chunks = [
        chunk for start, end in pairwise(bounds) for chunk in decoder.decode_bytes(data[start:end])
    ]
    assert b"".join(chunk.data for chunk in chunks) == make_lines(1, 2, 3)


@pytest.mark.parametrize("prefix", [b"", b"\x50\x2a\x4d\x18\x02\0\0\0ab"])
def test_zstd_with_long_window_and_skippable_frame_is_decoded(prefix):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    data = prefix + compressor.compress(make_lines(1)) + compressor.flush()
    assert [chunk.data for chunk in LineDecoder("").decode_bytes(data)] == [make_lines(1)]


def test_history_excludes_an_open_csv_cell_that_follows_a_stray_quote(log_path):
    complete_rows = b'time,text\n1,a 5" nail\n'
    log_path.write_bytes(complete_rows + b'2,"two\n')
    with closing(FileSource([log_path])) as source:
        (history,) = source.take_history().values()
        assert history.st_size == len(complete_rows)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_encoding_of_appended_csv_rows_is_detected(encoding):
    decoder, parser = LineDecoder("posts.csv"), ChunkParser(ReadOptions(), set())
    lines = ["time,text\n", "1600000000,мост упал\n", "1600000001,да\n"]
    chunks = [chunk for line in lines for chunk in decoder.decode_bytes(line.encode(encoding))]
    frames = [frame for chunk in chunks for frame in parser.parse_posts(chunk)]
    assert [frame["text"].item() for frame in frames] == ["мост упал", "да"]


def test_split_records_keeps_quoted_newlines_in_one_row():
    rows = [b'1,"two\n""lines"""\n', b'2,a 5" nail\n', b"3,plain\n"]
    assert split_records(b"".join(rows) + b'4,"open\n', is_json=False) == (rows, b'4,"open\n')


def rotate_log(path, method, suffix):
    target = path.with_name(path.name + suffix)
    if method == "copytruncate":
        shutil.copy(path, target)
        path.write_bytes(b"")
    elif method == "compress":
        target.with_name(f"{target.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    else:
        path.rename(target)


@pytest.mark.parametrize("is_stopped", [False, True])
@pytest.mark.parametrize("rotation_count", [1, 2])
@pytest.mark.parametrize("method", ["rename", "copytruncate", "compress"])
def test_rotated_lines_are_read_exactly_once(log_path, method, rotation_count, is_stopped):
    (expired_path := log_path.with_name("posts.jsonl.9")).write_bytes(make_lines(90))
    os.utime(expired_path, (0, 0))
    append_bytes(log_path, b'{"n":')
    with closing(FileSource([log_path])) as source:
        data = read_new_bytes(source)
        state = source.positions, log_path.stat().st_mtime_ns
        append_bytes(log_path, b" 2}\n")
        log_path.with_name("posts_2.jsonl").write_bytes(make_lines(91))  # another source
        for index in range(rotation_count):
            rotate_log(log_path, method, f".{rotation_count - index}")
            append_bytes(log_path, make_lines(3 + index))
        with closing(FileSource([log_path], *state) if is_stopped else source) as reader:
            counters = ImportCounters()
            data += b"".join(chunk.data for chunk in reader.read_new_data(counters))
            data += read_new_bytes(reader)
    assert (data, counters.notes) == (make_lines(*range(1, 3 + rotation_count)), set())


def test_missing_rotated_copy_is_reported(log_path):
    with closing(FileSource([log_path])) as source:
        read_new_bytes(source)
        positions = source.positions
    log_path.write_bytes(make_lines(3))
    with closing(FileSource([log_path], positions)) as source:
        chunks = list(source.read_new_data(counters := ImportCounters()))
    assert [chunk.data for chunk in chunks] == [make_lines(3)]
    assert "no rotated copy was found" in counters.notes.pop()
