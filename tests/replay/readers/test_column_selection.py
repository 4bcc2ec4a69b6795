"""Each layout is one set of posts, as some tool might write it."""

# ruff: noqa: E501

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from io import BytesIO

import polars as pl
import pytest
from xlsxwriter import Workbook

from replay.core.errors import InputError
from replay.formats.adapter import TWITTER_EPOCH_MS
from tests.replay.readers.test_tables import format_csv

START = datetime(2021, 6, 18, 9, 11, 13, tzinfo=UTC)
HANDLES = ["ferry_desk7", "baker41", "tram_fan_x9", "owl"]
TOPICS = ["the north ferry", "tram line four", "our footbridge", "the quay market"]


@dataclass(frozen=True)
class Row:
    """The attributes are the values that a layout can refer to."""

    index: int

    def format_cells(self, template):
        return [cell.format(**self.get_values()) for cell in template.split("|")]

    def get_values(self):
        time, account = START + timedelta(minutes=17 * self.index), self.index % len(HANDLES)
        id = (int(time.timestamp()) * 1000 + 250 - TWITTER_EPOCH_MS << 22) + 1234
        parent = Row(self.index - 2).get_values() if self.index % 3 == 2 else {}
        return {
            "n": self.index + 1,
            "time": time,
            "t": f"{time:%F %T}",
            "unix": int(time.timestamp()),
            "china": f"{time + timedelta(hours=8):%F %T}",
            "later": f"{time + timedelta(days=40, seconds=self.index):%F %T}",
            "joined": f"{2010 + account}-03-17 09:20:05",
            "id": id,
            "discord_id": id - (1_420_070_400_000 - TWITTER_EPOCH_MS << 22),
            "code": f"k{self.index * 7919 + 100_000:x}z",
            "url": f"https://x.com/{HANDLES[account]}/status/{id}",
            "handle": HANDLES[account],
            "name": f"Riverton Local {account % 2}",
            "user_id": 1_310_000_101 + 1117 * account,
            "bio": f"Notes and pictures from the quay by a resident of {account + 10} years",
            "text": f"Update {self.index}, {TOPICS[self.index % 4]} is delayed by fog",
            "label": ["very_negative", "neutral", "not_sure"][self.index % 3],
            "parent": parent.get("id", ""),
            "parent_code": parent.get("code", ""),
            "parent_discord_id": parent.get("discord_id", ""),
        }


ROWS = [Row(index) for index in range(16)]
# The header, the cells, and the expected fields besides the time and the text.
LAYOUTS = {
    "German": ("Nr|Datum|Uhrzeit|Verfasser|Beitrag", "{n}|{time:%d.%m.%Y}|{time:%T}|{handle}|{text}", "author"),
    "Russian": ("Автор|Дата публикации|Дата регистрации|Текст", "{handle}|{t}|{joined}|{text}", "author"),
    "Korean": ("작성자|작성일|내용|좋아요", "{handle}|{t}|{text}|{n}", "author"),
    "Finnish, with no known word": ("Tunnus|Kirjoittaja|Liittynyt|Aika|Viesti|Kuvaus|Vastaus", "{id}|{handle}|{joined}|{t}|{text}|{bio}|{parent}", "author reply_to"),
    "no header": ("", "{label}|{id}|{time:%a %b %d %T +0000 %Y}|@{handle}|{text}|{parent}", "author reply_to"),
    "no header, Unix time": ("", "{unix}|{label}|{text}", ""),
    "no header, only ids": ("", "{id}|{text}", ""),
    "no header, account id like a Unix time": ("", "{user_id}|{t}|{text}", ""),
    "account date under the usual name": ("screen_name|created_at|sent|text", "{handle}|{joined}|{t}|{text}", "author"),
    "only the account's date": ("id|username|created_at|text", "{id}|{handle}|{joined}|{text}", "author"),
    "only the account's date, and no author": ("id|created_at|text", "{id}|{joined}|{text}", ""),
    "concatenated names": ("NOMEDEUSUARIO|DATAEHORA|TEXTO", "{handle}|{t}|{text}", "author"),
    "local Excel serial date": ("id|date|text", "{id}|44365.75{n}|{text}", ""),
    "relative time": ("id|time|text", "{id}|{n}h ago|{text}", ""),
    "mentioned account": ("艾特用户|用户名|正文|时间", "x{n}|{handle}|{text}|{t}", "author"),
    "repeated name after a join": ("name|created_at|text|screen_name|created_at", "{name}|{joined}|{text}|{handle}|{t}", "author"),
    "collection time": ("timestamp|link|tweet", "{later}|{url}|{text}", ""),
    "collection time beside the post's": ("scraped_at|when|user_bio|says", "{later}|{t}|{bio}|{text}", ""),
    "local time labeled as UTC": ("id|created_at|text", "{id}|{china}+00:00|{text}", ""),
    "account id as id": ("id|date|text", "{user_id}|{t}|{text}", ""),
    "Discord, whose ids have another epoch": ("ID|Author|Date|Content|Reference", "{discord_id}|{handle}|{t}|{text}|{parent_discord_id}", "author reply_to"),
    "comments under one post": ("post_id|post_text|comment_id|comment_text|commenter_name|comment_time|parent_comment_id", "abc123xyz|A question about the harbor|{code}|{text}|{handle}|{t}|{parent_code}", "author reply_to"),
    "YouTube": ("videoId|commentId|authorDisplayName|textOriginal|publishedAt|updatedAt|parentId", "dQx|{code}|@{handle}|{text}|{t}|{later}|{parent_code}", "author reply_to"),
    "TikTok": ("id|desc|createTime|authorMeta/name|diggCount", "6975{n:03}431234567891|{text}|{unix}|{handle}|{n}", "author"),
    "Instagram": ("shortCode|ownerFullName|ownerUsername|caption|timestamp", "{code}|{name}|{handle}|{text}|{t}", "author"),
    "preprocessed copy of the text": ("fecha|texto_clean|texto_original", "{t}|{text} and more|{text}", ""),
    "Weibo": ("微博id|博主昵称|微博内容|发布时间", "{code}|{handle}|{text}|{china}", "author"),
}  # fmt: skip


def format_layout(header, template):
    rows = [row.format_cells(template) for row in ROWS]
    return format_csv(rows, header.split("|")) if header else format_csv(rows[1:], rows[0])


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_gives_the_expected_posts(import_files, name):
    header, template, fields = LAYOUTS[name]
    summary, posts = import_files(format_layout(header, template))
    expected = [row.get_values() for row in ROWS]
    assert [(post["time"].replace(microsecond=0), post["text"]) for post in posts] == [
        (values["time"], values["text"]) for values in expected
    ]
    assert [post["author"] for post in posts] == [
        values["handle"] if "author" in fields else None for values in expected
    ]
    assert [post["reply_to"] for post in posts] == [
        posts[index - 2]["id"] if "reply_to" in fields and values["parent"] else None
        for index, values in enumerate(expected)
    ]
    assert summary.skipped == {}


@pytest.mark.parametrize(
    ("header", "template", "message"),
    [
        ("alku|loppu|text", "{t}|{later}|{text}", "'alku' and 'loppu'.*--column time="),
        ("time|kysymys|vastaus", "{t}|{text}|{text}?", "'kysymys' and 'vastaus'.*--column text="),
        ("scraped_at|text", "{later}|{text}", "among scraped_at, text.*--column time="),
        ("user|created_at|text", "{handle}|{joined}|{text}", "among user, created_at, text"),
        ("id|text", "{code}|{text}", "among id, text. No column has dates"),
        ("time|text", "{n}h|{text}", "The columns are time, text"),
    ],
)
def test_selection_error_names_the_columns(import_files, header, template, message):
    with pytest.raises(InputError, match=message):
        import_files(format_layout(header, template))


def test_two_possible_authors_are_noted_and_neither_is_read(import_files):
    summary, _ = import_files(format_layout("time|a|b|text", "{t}|@{handle}|@x{n}|{text}"))
    assert "author" not in summary.fields
    assert any("'a' and 'b'" in note for note in summary.notes)


def test_summary_has_the_original_column_names_and_notes_a_missing_text(import_files):
    summary, _ = import_files(format_layout("Posted On|User Name|place", "{t}|{handle}|{bio}"))
    assert summary.columns == {
        "time": ("Posted On",),
        "author": ("User Name",),
        "place": ("place",),
    }
    assert any("events need" in note for note in summary.notes)


def test_title_rows_before_an_unknown_header_are_ignored(import_files):
    table = format_layout("Aika|Viesti|Kanava|Luokka", "{t}|{text}|web|{label}")
    summary, _ = import_files("Raportti\nLuotu,2021-07-01\n\n" + table)
    assert (summary.posts, summary.first, summary.skipped) == (len(ROWS), START, {})


def test_sheets_of_posts_are_read_and_a_sheet_of_accounts_is_not(import_files):
    sheets = [
        ("id|created_at|screen_name|tweets|followers|bio", "{user_id}|{joined}|{handle}|9|5|{bio}"),
        ("date|text", "{t}|{text}"),
        ("fecha|comentario", "{later}|{text}"),
    ]
    with Workbook(output := BytesIO()) as workbook:
        for header, template in sheets:
            rows = [row.format_cells(template) for row in ROWS]
            pl.DataFrame(rows, header.split("|"), orient="row").write_excel(workbook)
    summary, _ = import_files(output.getvalue())
    assert (summary.posts, summary.first) == (2 * len(ROWS), START)


def test_text_ids_of_mixed_lengths_are_not_taken_for_account_ids(import_files):
    ids = [f"reply-to-a-long-thread-{n}" if n % 2 else f"post-{n}" for n in range(40)]
    rows = (f"{id},2024-03-04T00:{n:02}:00Z,fog at the pier\n" for n, id in enumerate(ids))
    _, posts = import_files("id,time,text\n" + "".join(rows))
    assert [post["id"] for post in posts] == ids
