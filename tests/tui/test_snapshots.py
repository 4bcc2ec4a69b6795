"""Snapshot tests of the main views. The data is hard-coded, so model changes do not affect them."""

import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec import structs

from analytics.api.post import Post
from analytics.api.snapshot import Cascade, Event, FinalSize, Forecast, VolumeStats
from tests.support.tui_recording import NOON
from tui.presenters.lookups import LookupClient
from tui.state.preferences import Preferences

NOW = datetime.fromtimestamp(NOON, UTC)
BASELINE = tuple(20.0 + 10 * min(hour, 24 - hour) for hour in range(24))
HOURLY_COUNTS = (*map(int, BASELINE[:11]), 400, *[None] * 12)
VOLUME = VolumeStats("all posts", 400, 120, 130, 140, 9, HOURLY_COUNTS, BASELINE * 7, 6, 6, 1.5)
EVENTS = [
    ("pier on fire", "INC", (0, 0, 0, 0, 0, 0, 1, 0, 2, 9, 60, 180)),
    ("regatta called off", "FLAT", (0, 0, 0, 4, 20, 45, 50, 48, 52, 47, 50, 49)),
    ("whale off the point", "DEC1", (0, 0, 0, 0, 8, 90, 70, 55, 44, 35, 30, 24)),
    ("tram strike", "DEC2", (5, 60, 99, 80, 61, 47, 36, 27, 20, 15, 12, 8)),
    ("fog", "DEC3", (70, 90, 60, 40, 28, 20, 14, 10, 7, 5, 4, 2)),
]


def make_event(rank, label, trend, history):
    count, start_time = sum(history[-2:]), NOW - timedelta(minutes=50 * (rank + 1))
    post = Post(str(rank), start_time, "coastwatch", f"Have you heard? {label}, they say")
    predicted = count * (5 - rank) // 4
    return Event(
        id=rank,
        headline=f"{label.capitalize()} is reported near the harbour",
        updated=start_time,
        novelty=count,
        is_cold_start=False,
        incident=0.9 if rank == 0 else 0,
        place="Brighton" if rank in (0, 2) else None,
        label=label,
        category="Other",
        words=(label.split()[0],),
        core_word_count=1,
        aspects=("crews", "smoke"),
        links=("https://news.example/1",),
        post=post,
        first_post=post,
        count=count,
        accounts=count,
        independent_mentions=count // 2,
        reposts=count // 3,
        expected_mentions=1,
        score=count,
        started=start_time,
        peak=count,
        peaked=NOW,
        phase="fading" if rank else "growing",
        recent=tuple(history[index] // 6 for index in (-2, -1) for _ in range(6)),
        history=history,
        forecast=Forecast(
            trend,
            (0.2,) * 5,
            predicted,
            predicted // 2,
            predicted * 2,
            ("speeding up",),
            count >= 10,
        ),
    )


def make_cascade(root, author, text):
    start, growth = NOW - timedelta(minutes=40), (1, 4, 9, 20, 38, 60, 75, 84)
    final = FinalSize(210, 120, 480)
    return Cascade(root, author, text, start, start, False, 84, 80, 3, 61, 2.4, growth, final)


@pytest.mark.parametrize(
    ("name", "keys", "size"),
    [
        ("overview", [], (80, 24)),
        ("ascii", [], (80, 24)),
        ("event", ["enter"], (100, 30)),
        ("cascades", ["2"], (80, 24)),
        ("rhythm", ["3"], (100, 40)),
    ],
)
async def test_view_matches_snapshot(open_monitor, monkeypatch, name, keys, size):
    monkeypatch.setattr(LookupClient, "request_background_topics", lambda _: None)
    async with open_monitor(NOON, size, preferences=Preferences(ascii=name == "ascii")) as monitor:
        playback = monitor.state.playback
        snapshot = structs.replace(
            playback.snapshot.snapshot,
            time=NOW,
            events=tuple(make_event(rank, *values) for rank, values in enumerate(EVENTS)),
            cascades=(
                make_cascade("1", "keeper", "Tours today"),
                make_cascade("2", "cook", "Chips are back"),
            ),
            stream_volume=VOLUME,
            term_volumes=(),
        )
        playback.snapshot = replace(playback.snapshot, snapshot=snapshot, age_seconds=0)
        monitor.screen.redraw_panels()
        await monitor.press(*keys)
        lookup_text = "No posts in this hour" if name == "event" else ""
        actual = await monitor.wait_for_text(lookup_text, "ContentSwitcher") + "\n"
    path = Path(__file__).with_name("snapshots") / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(actual, encoding="utf-8")
    assert actual == path.read_text(encoding="utf-8")
