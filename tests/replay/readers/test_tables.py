import csv
import gzip
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from io import BytesIO, StringIO

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from replay.core.errors import InputError
from replay.store.loader import open_store
from tests.replay.formats.format_examples import ID_AT_NOON, NOON

START = datetime(2020, 5, 14, tzinfo=UTC)
HEADER = ["id", "created_at", "user", "text", "followers"]
ROWS = [
    [
        str(index),
        (START + timedelta(minutes=index)).isoformat(),
        "zoë",
        f'a, "b";\ncafé {index}',
        "1234",
    ]
    for index in range(1, 21)
]


def format_csv(rows, header=HEADER, **dialect):
    csv.writer(output := StringIO(), **{"lineterminator": "\n"} | dialect).writerows(
        [header, *rows]
    )
    return output.getvalue()


def serialize_binary(write):
    frame = pl.DataFrame(ROWS, HEADER, orient="row").cast({"id": int, "followers": float})
    write(
        frame.with_columns(pl.col("created_at").str.to_datetime(time_zone="UTC")),
        output := BytesIO(),
    )
    return output.getvalue()


def write_workbook(frame, output):
    local = frame.with_columns(pl.col("created_at").dt.replace_time_zone(None))
    local.write_excel(output, position="B4")


def write_database(connection):
    connection.executescript("""
        CREATE TABLE users (id, name, created_at, followers, description);
        INSERT INTO users VALUES (1, 'zoë', '2012-01-01 10:00:00', 5, 'Notes from the quay');
        CREATE TABLE [my "posts"] (id INTEGER, created_at, user, text, followers REAL);
        CREATE VIEW recent AS SELECT * FROM [my "posts"];""")
    connection.executemany('INSERT INTO [my "posts"] VALUES (?, ?, ?, ?, ?)', ROWS)
    connection.commit()


def serialize_database():
    with closing(sqlite3.connect(":memory:")) as connection:
        write_database(connection)
        return connection.serialize()


CLEAN_CSV = format_csv(ROWS)
SERIALIZED_TABLES = {
    "semicolons": format_csv(ROWS, delimiter=";"),
    "tabs": format_csv(ROWS, delimiter="\t"),
    "all quoted": format_csv(ROWS, quoting=csv.QUOTE_ALL),
    "windows line ends": CLEAN_CSV.replace("\n", "\r\n"),
    "macintosh line ends": CLEAN_CSV.replace("\n", "\r"),
    "no last line end": CLEAN_CSV.rstrip(),
    "byte-order mark": CLEAN_CSV.encode("utf-8-sig"),
    "utf-16": CLEAN_CSV.encode("utf-16"),
    "title": 'My "export"\nDate,14 May\n\n' + CLEAN_CSV,
    "header spelling": format_csv(ROWS, [" ID", "Created At ", "USER", "Text", "Followers"]),
    "empty rows": format_csv([item for row in ROWS for item in (row, [], [""] * 5, ["  "])]),
    "trailing separators": format_csv([[*row, "", ""] for row in ROWS]),
    "numbers": format_csv([[f"{row[0]}.0", *row[1:4], "1,234"] for row in ROWS]),
    "parquet": serialize_binary(pl.DataFrame.write_parquet),
    "xlsx": serialize_binary(write_workbook),
    "sqlite": serialize_database(),
    "compressed sqlite": gzip.compress(serialize_database()),
}


@pytest.mark.parametrize("name", SERIALIZED_TABLES)
def test_every_serialization_gives_the_same_posts(import_files, small_partitions, name):
    summary, posts = import_files(SERIALIZED_TABLES[name])
    assert [(post["id"], post["author"], post["text"], post["followers"]) for post in posts] == [
        (row[0], row[2], row[3], 1234) for row in ROWS
    ]
    assert (summary.first, summary.skipped) == (START + timedelta(minutes=1), {})


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('ab,;"\n\t é', max_size=150), min_size=1, max_size=12), st.sampled_from(",;\t")
)
def test_text_round_trips_across_block_boundaries(import_files, small_partitions, texts, separator):
    rows = [[*row[:3], f"<{item}>", "1"] for row, item in zip(ROWS, texts, strict=False)]
    _, posts = import_files(format_csv(rows, delimiter=separator))
    assert [post["text"] for post in posts] == [row[3] for row in rows]


@pytest.mark.parametrize("quoted", [True, False])
@pytest.mark.parametrize(
    "broken_row", ['99,2020-05-14,x,"cut sho', "99,2020-05-14,x,too,many,cells", "99,20"]
)
def test_broken_row_is_skipped_with_its_line_number(
    import_files, small_partitions, broken_row, quoted
):
    rows = ROWS if quoted else [[*row[:3], "plain", "1"] for row in ROWS]
    preceding = format_csv(rows[:9])
    summary, posts = import_files(f"{preceding}{broken_row}\n" + format_csv(rows[10:], rows[9]))
    assert [post["text"] for post in posts] == [row[3] for row in rows]
    assert [skip.line for skip in summary.examples] == [preceding.count("\n") + 1]


def test_quotes_in_unquoted_table_are_literal(import_files):
    texts = ['"Open', 'a 5" nail', '"Go" he said', 'a 6" nail']
    _, posts = import_files(
        "time\ttext\n" + "".join(f"2020-05-1{i}\t{item}\n" for i, item in enumerate(texts))
    )
    assert [post["text"] for post in posts] == texts


def test_overlong_row_is_skipped(import_files):
    summary, _ = import_files(format_csv([ROWS[0], [*ROWS[1][:3], "x" * 2_000_000, "1"], ROWS[2]]))
    assert (summary.posts, summary.skipped) == (2, {"broken row": 1})


@pytest.mark.parametrize("cell", [' "a ""b"", c"', r'"a \"b\", c"', '"a "b" , c"'])
def test_nonstandard_quote_escaping_is_repaired(import_files, cell):
    _, [post] = import_files(f"time,text,user\n2020-05-14,{cell},ann\n")
    assert (post["text"].replace(" ,", ","), post["author"]) == ('a "b", c', "ann")


def test_truncated_last_row_is_skipped(import_files):
    summary, _ = import_files(CLEAN_CSV + "99,2020-05-1")
    assert (summary.posts, summary.skipped) == (20, {"broken row": 1})


def test_column_option_overrides_the_selection(import_files):
    table = "time,Wann,Was\n2019-01-01,2020-05-14,hallo\n"
    with pytest.raises(InputError, match="no column is named 'Wo'"):
        import_files(table, columns={"time": "Wann", "place": "Wo"})
    _, [post] = import_files(table, columns={"time": "wann", "text": "Was"})
    assert (post["time"], post["text"]) == (START, "hallo")


@pytest.mark.parametrize("rounded_id", ["906000000000001000", "9.06E+17", "9,06E+17", "9.06e17"])
def test_posts_with_the_same_rounded_id_stay_distinct(import_files, small_partitions, rounded_id):
    rows = [[rounded_id, *row[1:]] for row in ROWS] + [
        [rounded_id, *ROWS[0][1:3], "same second", "1"]
    ]
    summary, posts = import_files(format_csv(rows + rows[::3]))
    assert (summary.posts, summary.duplicates) == (21, 7)
    assert len({post["id"] for post in posts}) == 21


def test_colliding_row_numbers_across_files_lose_no_post(import_files):
    other_rows = [[*row[:2], "someone_else", "something else", "1"] for row in ROWS]
    summary, posts = import_files(
        CLEAN_CSV, format_csv(other_rows), format_csv([[*row[:4], "99"] for row in ROWS])
    )
    assert (summary.posts, summary.duplicates) == (40, 20)
    assert len({post["id"] for post in posts}) == 40


def test_similar_copies_of_a_short_id_are_merged(import_files):
    truncated = [[*row[:3], row[3][:3], "1"] for row in ROWS]
    late = [[row[0], f"{START.replace(year=START.year + 1):%FT%TZ}", *row[2:]] for row in ROWS]
    summary, posts = import_files(format_csv(late), format_csv(truncated), CLEAN_CSV)
    assert (summary.posts, summary.duplicates) == (20, 40)
    assert posts == import_files(CLEAN_CSV)[1]


def test_rounded_id_detection_is_independent_of_other_rows(import_files):
    exact = [[f"9060000000000123{index:02}", *row[1:]] for index, row in enumerate(ROWS * 2, 1)]
    rounded = [["906000000000001000", *ROWS[0][1:3], item, "1"] for item in ("one", "two")]
    summary, posts = import_files(format_csv(exact + rounded))
    assert summary.posts == 42
    assert import_files(format_csv(exact), format_csv(rounded))[1] == posts


@pytest.mark.parametrize("exact_id", ["5e12", "906000000000012345"])
def test_copies_of_an_exact_id_are_merged(import_files, exact_id):
    _, posts = import_files(
        format_csv([[exact_id, *ROWS[0][1:3], item, "1"] for item in ("short", "longer")])
    )
    assert [(post["id"], post["text"]) for post in posts] == [(exact_id, "longer")]


@pytest.mark.parametrize("placeholder", ["0", "-1", "False", "0.0"])
def test_placeholder_parent_id_becomes_null(import_files, placeholder):
    header = "id,time,in_reply_to_status_id,retweet_id"
    _, [post] = import_files(f"{header}\n906000000000012345,{START},{placeholder},{placeholder}\n")
    assert (post["reply_to"], post["repost_of"], post["repost"]) == (None, None, False)


def test_row_zero_is_a_valid_parent(import_files):
    _, posts = import_files(f"id,time,parent\n0,{START},-1\n1,{START},0\n")
    assert [post["reply_to"] for post in posts] == [None, "0"]


def test_workbook_with_numeric_ids_and_separate_date_and_time(import_files):
    rows = {"id": [9.06e17] * 2, "date": [START.date()] * 2, "time": [time(9, 30)] * 2}
    pl.DataFrame(rows | {"text": ["one", "two"]}).write_excel(output := BytesIO())
    summary, _ = import_files(output.getvalue())
    assert (summary.posts, summary.first) == (2, START.replace(hour=9, minute=30))


def test_workbook_with_only_dates_takes_time_of_day_from_ids(import_files):
    pl.DataFrame({"id": [ID_AT_NOON], "date": [NOON.date()]}).write_excel(output := BytesIO())
    assert import_files(output.getvalue())[0].first == NOON


def test_small_tables_are_batched_and_skips_keep_file_and_line(import_files, monkeypatch):
    monkeypatch.setattr("replay.readers.small_files.MAX_BATCH_FILES", 5)
    rows = [f"p{n},2024-05-14 10:{n:02}:00,word {n}\n" for n in range(14)]
    files = ["id,time,text\n" + row for row in rows]
    files[3] = "text;id;time\nword 3;p3;2024-05-14 10:03:00\n"
    files[7] += "x,soon,late\n"
    files[8] = files[8].replace("\n", "\ny,too,many,cells\n", 1)
    summary, posts = import_files(*files, "id,time,text\nz,too,many,cells\n")
    locations = sorted((int(skip.file.rpartition("-")[2]), skip.line) for skip in summary.examples)
    assert locations == [(7, 3), (8, 2), (14, 2)]
    assert posts == import_files("id,time,text\n" + "".join(rows))[1]


def test_database_is_read_with_its_write_ahead_log(write_file):
    with closing(sqlite3.connect(path := write_file(b""))) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        write_database(connection)
        summary = open_store([path]).summary
    assert (summary.format, summary.posts, summary.duplicates) == ("SQLite", 20, 0)


def test_parquet_time_in_another_zone_is_converted_to_utc(import_files):
    frame = pl.DataFrame({"time": [NOON], "text": ["one"]})
    frame.with_columns(pl.col("time").dt.convert_time_zone("Asia/Tokyo")).write_parquet(
        output := BytesIO()
    )
    summary, _ = import_files(output.getvalue())
    assert (summary.first, summary.notes) == (NOON, ())
