import json
from datetime import datetime, timedelta

import pytest

from tests.support.stream_factories import make_background_posts, make_posts, merge_posts

ROWS = [
    (datetime(2024, 3, 11, 0, 2) + timedelta(minutes=30 * n), 9000 if n == 220 else 1200 + n % 7)
    for n in range(280)
]
TABLE_FORMATS = {
    "plain": ("timestamp,value", lambda time, n: f"{time},{n}"),
    "german": ("Posts\n\nDatetime;Anzahl", lambda time, n: f"{time:%d.%m.%Y %H:%M};{n / 1000:.3f}"),
    "grouped": ("\ufeffCount,Date,Time", lambda time, n: f'"{n:,}",{time:%d/%m/%Y,%I:%M %p}'),
    "decimal": ("time\tvalue", lambda time, n: f"{time:%Y-%m-%dT%H:%M:%SZ}\t{n}.0"),
}


def write_counts(path, table_format="plain", rows=ROWS):
    header, format_row = TABLE_FORMATS[table_format]
    path.write_text("\n".join([header, *(format_row(*row) for row in rows)]), encoding="utf-8")
    return path


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("table_format", TABLE_FORMATS)
def test_count_file_alerts_at_row_time(trendtop, tmp_path, table_format):
    path = write_counts(tmp_path / "counts.csv", table_format, ROWS[::-1] + ROWS[:9])
    raised, cleared = parse_json_lines(trendtop("alerts", path, "--json").out)
    assert (raised["time"], raised["kind"]) == ("2024-03-15T14:02:00+00:00", "surge")
    assert (raised["observed"], raised["window"], cleared["state"]) == (1500, 300, "cleared")


def test_missing_and_invalid_rows_raise_gap_alert(trendtop, tmp_path):
    result = trendtop(
        "alerts",
        write_counts(tmp_path / "c.csv", rows=[*ROWS[:99], (ROWS[99][0], "?"), *ROWS[104:200]]),
    )
    assert [line.split()[1:3] for line in result.out.splitlines()] == [
        ["raised", "gap"],
        ["cleared", "gap"],
    ]
    assert "1 unreadable count" in result.err


def test_conflicting_counts_are_rejected(trendtop, tmp_path):
    result = trendtop("alerts", write_counts(tmp_path / "c.csv", rows=[*ROWS, (ROWS[0][0], 5)]))
    assert result.code == 2
    assert "different counts for 2024-03-11 00:02" in result.err


def test_on_alert_receives_json_without_shell_injection(trendtop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "$(touch a) `touch b` '; touch c \x1b[31m"
    root = make_posts([10], [text], ["otter"], "root")
    reposts = make_posts(
        range(20, 2000, 10), [f"RT @otter: {text}"] * 198, list(map(str, range(198))), "re"
    )
    merge_posts(make_background_posts(4), root, reposts).select(
        "id", "time", "author", "text"
    ).write_csv("p.csv")
    result = trendtop("alerts", "p.csv", "--json", "--on-alert", "cat >> received; exit 3")
    assert "$(touch a)" in result.out
    assert "\x1b" not in result.out
    assert (tmp_path / "received").read_text() == result.out
    assert not any((tmp_path / name).exists() for name in "abc")
    assert (result.code, result.err.count("exit code 3")) == (0, len(parse_json_lines(result.out)))


def test_count_file_is_detected_despite_blank_first_value(trendtop, tmp_path):
    path = write_counts(tmp_path / "c.csv", rows=[(ROWS[0][0], ""), *ROWS[1:]])
    assert parse_json_lines(trendtop("alerts", path, "--json").out)[0]["observed"] == 1500


def test_recording_reports_the_daily_alert_rate_of_every_rule(trendtop, tmp_path):
    timestamps = [0, *range(3600, 3610), 2 * 86_400]
    posts = make_posts(timestamps, ["flood"] * 12, None, "p").select("id", "time", "text")
    posts.write_csv(path := tmp_path / "p.csv")
    result = trendtop("alerts", path, "--watch", "flood=10", "--watch", "tea")
    assert "over 2.0 days: “flood” 0.50 (1), “tea” 0.00 (0)" in result.err
