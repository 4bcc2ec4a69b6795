import csv
import io
from datetime import UTC, datetime
from functools import partial
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import pytest

from analytics.api.post import Post
from analytics.core.times import MINUTE
from tests.support.tui_recording import NOON
from trendtop.cli.local_monitor import write_unique_file
from tui.formatting.export import format_csv

START_TIME = NOON + 50 * MINUTE
EXPECTED_HEADERS = {
    "2": "root author text started opened inferred size rate depth breadth wiener growth "
    "final.size final.low final.high",
    "3": "name observed earlier expected coming days today week above below factor",
    "5": "second alert.time alert.kind alert.state alert.subject alert.observed alert.expected "
    "alert.window alert.id alert.severity alert.headline alert.reason "
    "alert.post.id alert.post.time alert.post.author alert.post.text alert.rule alert.event_rules",
    "6": "role account why p joined",
    "f": "id time author text links",
    "enter": "time author text copies",
    "2 enter": "author text second repost missing depth below chance",
}


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=1+1", "'=1+1"),
        ("\t\n+1", "'+1"),
        ("\x1b[0m-2", "'-2"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ('a;"=1+1', "a;'\"=1+1"),
        ('say "1+1=2",\nplease; 東京', 'say "1+1=2", please; 東京'),
    ],
)
def test_csv_escapes_formulas(text, expected):
    post = Post("7", datetime(2024, 5, 14, tzinfo=UTC), None, text)
    assert parse_csv(format_csv([post], ZoneInfo("Asia/Tokyo"))) == [
        {"id": "7", "time": "2024-05-14T09:00:00+09:00", "author": "", "text": expected}
    ]


@pytest.mark.parametrize("keys", EXPECTED_HEADERS)
async def test_csv_headers_are_stable(open_monitor, keys):
    exports = []
    async with open_monitor(START_TIME, exporter=lambda _, text: exports.append(text)) as monitor:
        await monitor.press(*keys.split())
        await monitor.wait_for_lookups()
        await monitor.press("e")
    assert list(parse_csv(exports[0])[0]) == EXPECTED_HEADERS[keys].split()


async def test_csv_has_filtered_rows_and_overwrites_no_file(open_monitor, tmp_path):
    (existing := tmp_path / "trendtop-2024-05-15-1250.csv").write_text("original")
    async with open_monitor(START_TIME, exporter=partial(write_unique_file, tmp_path)) as monitor:
        await monitor.press("/", *"ferry", "enter", "e")
        await monitor.wait_for_text("Saved trendtop-2024-05-15-1250-2.csv")
        (event,) = monitor.selections.events.items
    (row,) = parse_csv((tmp_path / "trendtop-2024-05-15-1250-2.csv").read_text())
    assert (row["label"], row["forecast.count"]) == (event.label, str(event.forecast.count))
    assert existing.read_text() == "original"


async def test_svg_is_well_formed_and_has_no_external_font(open_monitor, tmp_path):
    exporter = partial(write_unique_file, tmp_path)
    async with open_monitor(START_TIME, name="<script>&\uffff", exporter=exporter) as monitor:
        await monitor.press("E")
    (path,) = tmp_path.iterdir()
    assert "<script>&" in "".join(ElementTree.parse(path).getroot().itertext())
    assert 'url("http' not in path.read_text()


@pytest.mark.parametrize(("directory", "expected"), [(None, "turned off"), ("absent", "Not saved")])
async def test_failed_export_shows_warning(
    open_monitor, tmp_path, monkeypatch, directory, expected
):
    monkeypatch.chdir(tmp_path)
    exporter = directory and partial(write_unique_file, tmp_path / directory)
    async with open_monitor(START_TIME, exporter=exporter) as monitor:
        await monitor.press("e")
        assert expected in next(iter(monitor.app._notifications)).message
    assert not any(tmp_path.iterdir())
