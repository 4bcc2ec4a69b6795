import re
from dataclasses import replace

from msgspec import structs

from analytics.core.times import HOUR, MINUTE
from replay.engine.config import ReplayConfig
from replay.playback.playback import Playback
from tests.support.tui_recording import (
    NOISE_WORDS,
    NOON,
    START,
    TWO_EVENTS_TIME,
    generate_tweets,
    make_tweet,
    write_jsonl,
)


async def test_selection_tracks_event_when_ranks_change(open_monitor):
    async with open_monitor(NOON + 25 * MINUTE) as monitor:
        await monitor.press("up")
        event = monitor.selections.events.current
        assert "ferry" in event.words
        await monitor.type_text(">>>")
        rows = monitor.get_text("EventTable").splitlines()
        assert "stadium" in rows[2]
        assert "ferry" in next(row for row in rows if "▌" in row)
        assert event.label in monitor.get_text("EventSummary").splitlines()[0]


async def test_event_view_shows_details_and_no_post_after_cursor(open_monitor):
    async with open_monitor(NOON + 20 * MINUTE, (160, 50)) as monitor:
        event = monitor.selections.events.current
        await monitor.press("enter")
        posts = await monitor.wait_for_text("12:19", "EventPosts")
        assert re.findall(r"12:(\d\d) ", posts)[:3] == ["19", "18", "17"]
        details = monitor.get_text("EventDetail")
        assert f" {event.forecast.count} next hour" in details
        assert f"{event.phase}, began 12:0" in details
        assert "20 posts in the hour to 12:20" in details
        assert re.search(r"first seen 12:00 @", details)
        assert "chance of being right" in details
        await monitor.press("escape")
        await monitor.wait_for_text("Cascades")


async def test_cold_start_event_shows_no_start_time(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME, (80, 24)) as monitor:
        playback = monitor.state.playback
        event = structs.replace(playback.snapshot.events[0], is_cold_start=True, updated=None)
        snapshot = structs.replace(playback.snapshot.snapshot, events=(event,))
        playback.snapshot = replace(playback.snapshot, snapshot=snapshot)
        for key in "x", "enter":
            await monitor.press(key)
            assert "began 12:" not in await monitor.wait_for_text("began before the recording")


async def test_accuracy_view_compares_forecasts_with_outcomes(open_monitor):
    async with open_monitor(START + 5 * MINUTE) as monitor:
        await monitor.press("4")
        await monitor.wait_for_text("Nothing to score yet")
        monitor.cursor.seek_to(TWO_EVENTS_TIME)
        await monitor.press("]")
        accuracy = monitor.state.playback.snapshot.snapshot.forecast_accuracy
        panel = await monitor.wait_for_text("always saying", "AccuracyPanel")
        assert re.search(
            rf"right arrow +{accuracy.exact:.0%} .* {accuracy.constant_exact:.0%} ", panel
        )
        # The ferry event has 40 posts before 12:40, and 20 after.
        results = await monitor.wait_for_text("12:40", "ForecastResults")
        assert re.search(r"12:40 +40 .* 20 +▼ ", results)


async def test_empty_event_list_shows_reason_and_background_topics(open_monitor):
    async with open_monitor(START + 5 * MINUTE) as monitor:
        assert "normal: 5 of the" in monitor.get_text("EventTable")
        assert "no earlier day" in monitor.get_text("VolumePanel")
        monitor.cursor.seek_to(NOON - 10 * MINUTE)
        await monitor.press(".")
        await monitor.wait_for_text("Nothing unusual", "EventTable")
        table = await monitor.wait_for_text("not events: common topics since", "EventTable")
        assert re.search(r"\d posts? .*seagulls.* @resident", table)


async def test_muting_headline_author_keeps_event_under_its_label(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME, (80, 24)) as monitor:
        event = monitor.selections.events.current
        assert f"@{event.post.author}" in monitor.get_text("EventTable")
        await monitor.type_text(f"m@{event.post.author}\n")
        table = monitor.get_text("EventTable")
        assert event.label in table
        assert event.headline not in table and f"@{event.post.author} " not in table


async def test_selected_row_is_scrolled_fully_into_view(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME, (80, 10)) as monitor:
        await monitor.press("down")
        table = monitor.get_text("EventTable")
        assert table.count("▌") == 3 and "2 of 2" in table


async def test_incident_is_marked_and_found_by_query(open_monitor, analyze_file, tmp_path):
    tweets = [t for t in generate_tweets() if NOON - 6 * HOUR < int(t["id_str"][:10]) < NOON]
    words = iter(NOISE_WORDS)
    for n in range(14):
        for topic in "explosion injured in Leeds", "penalty goalkeeper football":
            text = f"{next(words)} {topic.replace(' ', f' {next(words)} ', 1)}"
            tweets.append(make_tweet(NOON + 30 * n, f"{topic[0]}{n}", text))
    source = analyze_file(write_jsonl(tmp_path / "incident.jsonl", tweets))
    async with open_monitor(NOON + 4 * MINUTE, size=(80, 24), source=source) as monitor:
        rows = await monitor.wait_for_text(
            "Incident, unconfirmed, 8 accounts · Leeds", "EventTable"
        )
        assert re.search(r"! .*explosion", rows, re.IGNORECASE) and "Sports" in rows
        await monitor.type_text("/is:incident place:leeds\n")
        await monitor.wait_for_lookups()
        assert [event.place for event in monitor.selections.events.items] == ["Leeds"]
        monitor.state.filters.set_filter("is:incident lang:fr")
        await monitor.press("down")
        await monitor.wait_for_text("Operator for posts", "EventTable")
    async with open_monitor(NOON + 7 * MINUTE, source=source) as monitor:
        await monitor.wait_for_text("Incident · Leeds", "EventTable")


async def test_event_that_group_drives_is_marked(open_monitor, analyze_file, tmp_path):
    tweets = [t for t in generate_tweets() if NOON - 6 * HOUR < int(t["id_str"][:10]) < NOON + HOUR]
    text = "ferry aground because the mayor sold the harbour dredger"
    tweets += [make_tweet(NOON + 20 * MINUTE + n, f"member{n}", text) for n in range(60)]
    source = analyze_file(write_jsonl(tmp_path / "group.jsonl", tweets))
    async with open_monitor(NOON + 25 * MINUTE, source=source) as monitor:
        await monitor.wait_for_text("Driven by a coordinated group", "EventTable")
        await monitor.press("enter")
        await monitor.wait_for_text("group: 60 accounts", "EventDetail")


async def test_timeline_and_go_to_report_loading_before_first_snapshot(open_monitor, tmp_path):
    source = Playback(ReplayConfig((tmp_path / "posts.jsonl",)))  # its worker is never started
    async with open_monitor(source=source, expected_header="posts.jsonl") as monitor:
        await monitor.press("7")
        screen = await monitor.wait_for_text("Timeline")
        assert "Reading the recording: 0%" in screen
        assert "so far" not in screen
        await monitor.press("t")
        await monitor.wait_for_text("Still loading.")


async def test_warm_up_shows_progress_until_start_time_is_analyzed(
    open_monitor, playback, monkeypatch
):
    log = playback.snapshot_log
    monkeypatch.setattr(log, "is_complete", False)
    start_time = 2 * log.last_timestamp - log.first_timestamp
    async with open_monitor(start_time, expected_header="trendtop") as monitor:
        await monitor.wait_for_text("earlier posts: 50%", "EventTable")
        monkeypatch.setattr(log, "is_complete", True)
        await monitor.wait_for_text("UTC", "Header")
