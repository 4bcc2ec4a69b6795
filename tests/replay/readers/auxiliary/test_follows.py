import gzip

import polars as pl
import pytest

from replay.core.errors import InputError
from replay.core.read_options import ReadOptions
from replay.readers.auxiliary.follows import read_follows, read_pairs

CLEAN_CSV = "follower,followee\nann,bob\n007,ann\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN_CSV.encode(),
        gzip.compress(CLEAN_CSV.encode()),
        CLEAN_CSV.encode("utf-16"),
        CLEAN_CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        b"Who follows whom\nsince;Followee;Follower\n1;@Bob; ann\n\n2;ANN;007\n3;bob;ann\n",
    ],
)
def test_every_serialization_gives_the_same_edges(tmp_path, data):
    (path := tmp_path / "follows").write_bytes(data)
    pairs, skip_count = read_follows(path)
    assert (pairs.rows(), skip_count) == ([("ann", "bob"), ("007", "ann")], 0)


def test_invalid_rows_are_counted(tmp_path):
    (path := tmp_path / "follows").write_text(CLEAN_CSV + "cy,\na,b,c\n")
    assert read_follows(path)[1] == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "holds no follows"),
        (b"ann,bob\n", "holds no follows"),
        (b"\0\xff\x01", "holds no follows"),
        (b"follower,followee\n", "holds no follows"),
        (gzip.compress(CLEAN_CSV.encode() * 99)[:-12], "cut off"),
    ],
)
def test_invalid_graph_error_states_the_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "follows").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_follows(tmp_path / "follows")


@pytest.mark.parametrize("name", ["since", "Date", "created_at"])
def test_dated_edge_keeps_its_earliest_time_in_the_given_zone(tmp_path, name):
    rows = "a,b,2021-01-02 01:00\nA,b,2021-01-01 01:00\nb,a,\nc,a,soon\n"
    (path := tmp_path / "follows").write_text(f"follower,followee,{name}\n{rows}")
    pairs, skip_count = read_follows(path, ReadOptions("Europe/Paris"))
    assert (pairs.rows(), skip_count) == ([("b", "a", None), ("a", "b", 1_609_459_200)], 1)


def test_large_graph_is_read_completely(tmp_path):
    rows = "".join(f"a{n},b\n" for n in range(45_000))
    (path := tmp_path / "follows").write_text(f"follower,followee\n{rows}x,y,z\n")
    pairs, skip_count = read_follows(path)
    assert (len(pairs), skip_count) == (45_000, 1)


def test_pairs_keep_case_order_and_duplicates(tmp_path):
    rows = "@Bob,ann,1\nann,Cy,FALSE\nBob,ann,yes\nann,,1\ncy,ann,maybe\n"
    (path := tmp_path / "pairs").write_text(f"follower,followee,follows\n{rows}")
    assert read_pairs(path)[0]["follower"].to_list() == ["Bob", "ann", "Bob", "cy"]
    pairs, skip_count = read_pairs(path, labeled=True)
    assert (pairs["follows"].to_list(), skip_count) == ([True, False, True], 2)


@pytest.mark.parametrize("text", [CLEAN_CSV, "follower,followee,follows\na,b,1\nb,c,1\n"])
def test_labeled_pairs_require_both_labels(tmp_path, text):
    (path := tmp_path / "pairs").write_text(text)
    with pytest.raises(InputError, match="both 1 and 0"):
        read_pairs(path, labeled=True)


@pytest.mark.parametrize("first_cell", ["ann", ' "ann"'])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_ragged_rows_are_handled_the_same_with_and_without_quotes(
    tmp_path, first_cell, line_ending
):
    rows = ["follower,followee", f"{first_cell},bob, ,", " , ", "cy", "cy,ann,,more", "007, ann"]
    (path := tmp_path / "follows").write_bytes(line_ending.join(rows).encode())
    pairs, skip_count = read_follows(path)
    assert (pairs.rows(), skip_count) == ([("ann", "bob"), ("007", "ann")], 2)


def test_unclosed_quote_does_not_consume_later_rows(tmp_path):
    rows = [f"a{index},b\n" for index in range(100)]
    rows[10] = '"' + rows[10]
    (path := tmp_path / "follows").write_text("follower,followee\n" + "".join(rows))
    pairs, skip_count = read_follows(path)
    assert (len(pairs), skip_count) == (100, 0)


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_excel])
def test_graph_is_read_from_binary_tables(tmp_path, write):
    edges = pl.DataFrame({"Follower": ["ann", "cy"], "Followee": [" bob", None]})
    write(edges, path := tmp_path / "follows.xlsx")
    pairs, skip_count = read_follows(path)
    assert (pairs.rows(), skip_count) == ([("ann", "bob")], 1)


def test_table_over_the_size_limit_raises(tmp_path, monkeypatch):
    monkeypatch.setattr("replay.readers.auxiliary.tables.MAX_TABLE_BYTES", 5)
    (path := tmp_path / "follows").write_text(CLEAN_CSV)
    with pytest.raises(InputError, match="size limit"):
        read_follows(path)
