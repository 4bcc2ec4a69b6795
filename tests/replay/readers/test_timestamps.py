from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from replay.core.errors import InputError
from tests.replay.formats.format_examples import ID_AT_NOON, NOON

EXPECTED_TIME = datetime(2020, 5, 14, 18, 30, tzinfo=UTC)
ZONED = """2020-05-14T18:30:00Z|2020-05-14T18:30:00.000Z|2020-05-14T18:30:00.000000Z|1589481000
    |2020-05-14 20:30:00+02:00|2020-05-14 11:30:00 -0700|2020-05-15T00:00:00+05:30|1589481000000
    |Thu May 14 18:30:00 +0000 2020|Thu May 14 11:30:00 PDT 2020|Thu, 14 May 2020 18:30:00 GMT
    |2020-05-14 18:30:00 UTC|1589481000.0|1589481000000000000|20200514T183000Z
    |Thu May 14 2020 20:30:00 GMT+0200 (Central European Summer Time)"""
LOCAL = """2020-05-14 20:30:00|2020-05-14T20:30:00|2020/05/14 20:30|14/05/2020 20:30
    |5/14/2020 8:30:00 PM|5/14/20 8:30 pm|14.05.2020 20:30|May 14th, 2020 at 8:30 p.m.
    |14-05-2020 20:30:00|14-May-20 20:30
    |8:30 PM - 14 May 2020|2020年5月14日 20:30|43965.854166667|20200514203000"""


def format_csv(*times):
    return "time,text\n" + "".join(f'"{time}",post {index}\n' for index, time in enumerate(times))


def split_examples(examples):
    return [example.strip() for example in examples.split("|")]


@pytest.mark.parametrize("time_text", split_examples(ZONED) + split_examples(LOCAL))
def test_every_format_gives_the_same_time_and_assumed_zone_is_noted(import_files, time_text):
    summary, _ = import_files(format_csv(time_text), zone="Europe/Berlin")
    assert summary.first == EXPECTED_TIME
    assert any("Europe/Berlin" in note for note in summary.notes) == (
        time_text in split_examples(LOCAL)
    )


def test_time_formats_can_be_mixed(import_files):
    all_times = split_examples(ZONED) + split_examples(LOCAL)
    for times in (all_times, split_examples(LOCAL) + split_examples(ZONED)):
        summary, _ = import_files(format_csv(*times), zone="Europe/Berlin")
        assert (summary.posts, summary.first, summary.last) == (
            len(all_times),
            EXPECTED_TIME,
            EXPECTED_TIME,
        )


def test_twelve_am_is_midnight_and_twelve_pm_is_noon(import_files):
    _, posts = import_files(format_csv("2020-05-14 12:05 AM", "2020-05-14 12:05 PM"))
    assert [post["time"].hour for post in posts] == [0, 12]


def test_nonexistent_and_ambiguous_local_times_are_parsed(import_files):
    summary, _ = import_files(
        format_csv("2020-03-29 02:30:00", "2020-10-25 02:30:00"), zone="Europe/Berlin"
    )
    assert [f"{time:%H:%M}" for time in (summary.first, summary.last)] == ["01:30", "00:30"]


@pytest.mark.parametrize("direction", [1, -1])
def test_row_order_resolves_the_repeated_hour(import_files, direction):
    start = datetime(2020, 10, 24, 23, tzinfo=UTC)
    times = [start + timedelta(minutes=7 * index) for index in range(40)]
    cells = [f"{time.astimezone(ZoneInfo('Europe/Berlin')):%F %T}" for time in times]
    _, posts = import_files(format_csv(*cells[::direction]), zone="Europe/Berlin")
    assert [post["time"] for post in posts] == times


@pytest.mark.parametrize("zone", ["America/Vancouver", "Africa/Casablanca", "Asia/Kathmandu"])
def test_local_times_follow_the_rules_of_zoneinfo(import_files, zone):
    times = [datetime(2026, month, 15, 12, tzinfo=ZoneInfo(zone)) for month in range(1, 13)]
    _, posts = import_files(format_csv(*(f"{time:%F %T}" for time in times)), zone=zone)
    assert [post["time"].timestamp() for post in posts] == [time.timestamp() for time in times]


@pytest.mark.parametrize(("name", "hour"), [("created_utc", 18), ("Date (GMT)", 18), ("UTC+9", 9)])
def test_utc_in_the_column_name_overrides_the_zone_option(import_files, name, hour):
    summary, _ = import_files(f"{name},text\n2020-05-14 18:30:00,a\n", zone="Asia/Tokyo")
    assert summary.first == EXPECTED_TIME.replace(hour=hour)


def test_ambiguous_zone_suffix_is_named_in_a_note(import_files):
    summary, _ = import_files(format_csv("2020-05-14 19:30:00 BST"), zone="Europe/London")
    assert summary.first == EXPECTED_TIME
    assert any("BST" in note for note in summary.notes)


def test_ambiguous_date_order_raises_unless_given(import_files):
    with pytest.raises(InputError, match=r"01/02/2020 10:00.*--dates dmy"):
        import_files(format_csv("01/02/2020 10:00"))
    with pytest.raises(InputError, match="--dates"):
        import_files(format_csv("01/02/2020 10:00", "13/02/2020 10:00", "02/13/2020 10:00"))
    summary, _ = import_files(format_csv("01/02/2020 10:00", "02/13/2020 10:00"), date_order="dmy")
    assert (summary.first.month, summary.skipped) == (2, {"unreadable time": 1})


@pytest.mark.parametrize(("unambiguous_date", "month"), [("13/02/2020", 2), ("01/13/2020", 1)])
def test_one_unambiguous_date_in_a_later_block_resolves_the_order(
    import_files, small_partitions, unambiguous_date, month
):
    summary, _ = import_files(format_csv(*["01/02/2020 10:00"] * 40, unambiguous_date))
    assert (summary.posts, summary.first.month, summary.last.month) == (41, month, month)


def test_snowflake_id_resolves_the_order(import_files):
    eight_days_earlier = int(ID_AT_NOON) - (8 * 86_400_000 << 22)
    summary, _ = import_files(f"id,time\n{eight_days_earlier},06/05/2020 12:00\n")
    assert (summary.first.day, summary.first.month) == (6, 5)


def test_invalid_times_are_skipped_by_reason(import_files):
    summary, _ = import_files(
        format_csv(EXPECTED_TIME, "1970-01-01 00:00:00", "0", "0000-01-01T00:00:00Z", "soon", "")
    )
    assert (summary.first, summary.last) == (EXPECTED_TIME, EXPECTED_TIME)
    assert summary.skipped == {"impossible time": 3, "unreadable time": 1, "no time": 1}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("day,time", "2020-05-14,18:30"),
        ("date,hour", "2020-05-14,6:30 PM"),
        ("created_at,time", "14/05/2020,18:30:00"),
        ("created_date,created_time", "20200514,18:30:00"),
        ("date,time", "2020-05-14 18:30:00,18:30:00"),
        ("date,time", "1999-01-01,2020-05-14 18:30:00"),
    ],
)
def test_date_and_time_columns_are_combined(import_files, header, row):
    assert import_files(f"{header}\n{row}\n")[0].first == EXPECTED_TIME


@pytest.mark.parametrize("partial_time", ["2020-05-14", "14:00:00"])
def test_snowflake_id_completes_a_partial_time(import_files, partial_time):
    assert import_files(f"id,date\n{ID_AT_NOON},{partial_time}\n")[0].first == NOON


def test_partial_time_without_id_gives_note_or_error(import_files):
    assert any("midnight" in note for note in import_files(format_csv("2020-05-14"))[0].notes)
    with pytest.raises(InputError, match="the date and the time"):
        import_files(format_csv("14:00:00"))
    with pytest.raises(InputError, match="no time column among id, text"):
        import_files("id,text\n123456789012345,too short to hold a time\n")


def test_two_digit_years_are_expanded(import_files):
    assert import_files(format_csv("14/05/98 18:30"))[0].first == EXPECTED_TIME.replace(year=1998)
    year_first = format_csv("20-05-14 18:30", "20-05-15 18:30")
    with pytest.raises(InputError, match=r"--dates.*ymd"):
        import_files(year_first)
    assert import_files(year_first, date_order="ymd")[0].first == EXPECTED_TIME


def test_outlier_year_is_skipped_and_long_history_is_kept(import_files, small_partitions):
    summary, _ = import_files(
        format_csv("2001-01-01 00:00", *[EXPECTED_TIME] * 20, "2055-01-01 00:00")
    )
    assert (summary.first, summary.last) == (EXPECTED_TIME, EXPECTED_TIME)
    assert [(skip.reason, skip.line) for skip in summary.examples] == [
        ("time far from all others", line) for line in (2, 23)
    ]
    assert import_files(format_csv("2007-01-01 00:00", *[EXPECTED_TIME] * 20))[0].posts == 21
