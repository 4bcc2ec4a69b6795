import json
from datetime import UTC, datetime

from replay.core.import_statistics import ImportSummary, SkippedRecord
from replay.store.loader import open_store
from replay.store.overview import FirstPost, PostOverview, compute_overview
from trendtop.console.import_summary import print_import_summary
from trendtop.export.writers import write_import_summary

NOON = datetime(2020, 5, 14, 12, tzinfo=UTC)
SKIPPED_RECORD = SkippedRecord("broken row", "a\x1b[31m.csv", 7)
SUMMARY = ImportSummary(
    "CSV",
    1234,
    5,
    6,
    NOON,
    NOON,
    {"broken row": 9},
    (SKIPPED_RECORD,),
    ("id", "time"),
    ("A note.",),
    columns={"time": ("Date", "Hour")},
)
OVERVIEW = PostOverview(3, 2, FirstPost(NOON, "ann", "two\n\x1b[31mlines"))


def test_json_has_counts_and_times_with_offset(capsys):
    write_import_summary(SUMMARY, OVERVIEW, "Asia/Tokyo", {})
    output = json.loads(capsys.readouterr().out)
    assert (output["posts"], output["duplicates"], output["reposts"]) == (1234, 5, 6)
    assert (output["first"], output["skipped"]) == ("2020-05-14T21:00:00+09:00", {"broken row": 9})
    assert (output["authors"], output["replies"]) == (3, 2)
    assert output["columns"] == {"time": ["Date", "Hour"]}
    assert output["first_post"] == {
        "time": output["first"],
        "author": "ann",
        "text": OVERVIEW.first_post.text,
    }


def test_overview_counts_authors_and_replies_and_hides_a_private_first_post(tmp_path):
    (path := tmp_path / "posts.csv").write_text(
        "id,time,user,text,reply_to,protected\n"
        f"1,{NOON},ann,secret,,True\n2,{NOON},bob,hello,1,False\n3,{NOON},bob,again,,False\n"
    )
    assert compute_overview(open_store([path])) == PostOverview(2, 1, FirstPost(NOON, "ann", None))


def test_table_locates_skipped_records_and_sanitizes_file_names(capsys):
    print_import_summary(SUMMARY, OVERVIEW, "UTC", {})
    rows = {line[:12].strip(): line[12:] for line in capsys.readouterr().out.splitlines()}
    assert (rows["first post"], rows["column"]) == ("ann: two lines", "time from Date, Hour")
    assert rows["skipped"] == "9: broken row (a.csv:7, and more)"
    assert (rows["posts"], rows["has"], rows["note"]) == ("1,234", "id, time", "A note.")
