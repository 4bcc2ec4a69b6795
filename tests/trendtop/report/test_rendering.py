import errno
import os
import subprocess
import sys
from html.parser import HTMLParser

import polars as pl
import pytest

from analytics.core.times import DAY, HOUR
from tests.support.stream_factories import (
    make_background_posts,
    make_event_posts,
    make_responses,
    merge_posts,
)

MARKUP = "<i>{{7*7}}</i>"
LINKS = 'javascript:void(0) ftp://a.example https://a.example/?b&c. https://a.example/"d http://cu…'
TEXT_SUFFIX = f" {MARKUP}\u202e {LINKS}"


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    def get_attribute_values(self, name):
        return {value for key, value in self.attributes if key == name}


@pytest.fixture
def recording(tmp_path):
    event_posts = make_event_posts(DAY + 12 * HOUR).with_columns(
        pl.col("text") + TEXT_SUFFIX, pl.col("author") + MARKUP
    )
    posts = merge_posts(make_background_posts(48), event_posts, make_responses(event_posts, 60))
    path = tmp_path / "<u>town.jsonl"
    posts.select("id", "time", "author", "text", "repost_of").write_ndjson(path)
    return path


@pytest.fixture
def run_report(trendtop, tmp_path):
    def run_and_parse(*arguments):
        run = trendtop("report", *arguments, "--every", "5m", "-o", tmp_path / "day.html")
        assert run.code == 0, run.err
        return ParsedPage(tmp_path / "day.html")

    return run_and_parse


def test_report_states_period_and_ongoing_events(run_report, recording):
    full_text = run_report(recording).text
    assert "to Wed 6 Mar 2024 00:00, UTC. This is the whole recording. 2,980 posts" in full_text
    assert (
        "What happened 5 Mar 12:" in full_text
        and "Still going on at 6 Mar 00:00 No event." in full_text
    )
    assert "Always saying" in full_text
    shift = run_report(
        recording, "--tz", "Asia/Tokyo", "--from=2024-03-05", "--to=2024-03-05 22:00"
    )
    assert "Tue 5 Mar 2024 00:00 to Tue 5 Mar 2024 22:00, Asia/Tokyo." in shift.text
    assert "whole recording" not in shift.text
    assert "still going on" in shift.text and "Next hour" in shift.text


def test_report_escapes_text_and_loads_no_resources(run_report, recording):
    page = run_report(recording, "--watch", "<s>tea")
    assert not page.tags & {"i", "u", "s", "script", "link", "img"}
    for text in (f"{MARKUP} javascript:void(0)", "<u>town.jsonl", "<s>tea", "ftp://a.example"):
        assert text in page.text
    assert "\u202e" not in page.text and "url(" not in page.text
    assert {link for link in page.get_attribute_values("href") if link[0] != "#"} == {
        "https://a.example/?b&c"
    }
    assert {
        link[1:] for link in page.get_attribute_values("href") if link[0] == "#"
    } <= page.get_attribute_values("id")
    assert any(
        value.startswith("default-src 'none';") for value in page.get_attribute_values("content")
    )


def test_report_explains_empty_sections_for_single_textless_post(run_report, tmp_path):
    (path := tmp_path / "times.csv").write_text("id,time\n1,2024-03-04T10:00:00Z\n")
    text = run_report(path).text
    assert "1 post " in text and "has no text" in text and "has no reposts" in text


def test_report_refuses_to_overwrite_input_file(trendtop, recording, tmp_path):
    (link := tmp_path / "link.html").symlink_to(recording)
    (headlines := tmp_path / "headlines.csv").write_text("category,headline\nSport,derby won\n")
    original_contents = recording.read_bytes(), headlines.read_bytes()
    for input_path, output in (
        (recording, recording),
        (recording, link),
        (tmp_path, recording),
        (tmp_path, link),
        (recording, headlines),
    ):
        run = trendtop("report", input_path, "--headlines", headlines, "-o", output)
        assert run.code == 2 and "one of the input files" in run.err
    assert (recording.read_bytes(), headlines.read_bytes()) == original_contents


def test_report_in_input_directory_can_be_regenerated(run_report, recording):
    run_report(recording.parent)
    assert "2,980 posts" in run_report(recording.parent).text


@pytest.mark.parametrize("name", [".", "absent/day.html"])
def test_error_names_unwritable_output_path(trendtop, recording, name):
    run = trendtop("report", recording, "-o", recording.parent / name)
    assert run.code == 2 and str(recording.parent / name) in run.err


def test_full_disk_preserves_previous_report(trendtop, recording, tmp_path, monkeypatch):
    def fail_to_sync(descriptor):
        os.ftruncate(descriptor, 100)
        raise OSError(errno.ENOSPC, "No space left on device")

    (page := tmp_path / "day.html").write_text("yesterday")
    assert trendtop("inspect", recording).code == 0  # populates the cache
    monkeypatch.setattr(os, "fsync", fail_to_sync)
    run = trendtop("report", recording, "--every", "1h", "-o", page)
    assert run.code == 2 and "day.html: No space left" in run.err
    assert page.read_text() == "yesterday" and set(tmp_path.iterdir()) == {recording, page}


def test_report_does_not_import_textual(recording, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "trendtop", "report", recording]
    run = subprocess.run([*command, "-o", tmp_path / "a.html"], capture_output=True, check=True)
    assert b"jinja2" in run.stderr and b"textual" not in run.stderr


def test_event_section_is_titled_with_headline(run_report, recording):
    title = run_report(recording).text.partition(" 1. ")[2].partition(" The headline at ")[0]
    assert "bridge" in title.lower() and len(title.split()) >= 7
