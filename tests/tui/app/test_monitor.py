import re
import unicodedata

from analytics.core.times import DAY, HOUR
from tests.support.tui_recording import (
    HOSTILE,
    NOON,
    START,
    TWO_EVENTS_TIME,
    make_tweet,
    write_jsonl,
)
from tui.actions.commands import COMMANDS
from tui.presenters.commands import MAX_HINTS, VIEW_HINTS
from tui.presenters.lookups import LookupClient
from tui.state.preferences import Preferences
from tui.widgets.footer import HintBar


async def test_overview_fits_80_by_24(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME, (80, 24)) as monitor:
        assert "15 May 2024 12:40 UTC" in monitor.get_text("Header")
        assert "× normal" in monitor.get_text("Header")
        assert "day 3 of 3" in monitor.get_text("SeekBar")
        figures = r"(?s)posts/h +next hour.*stadium.*updated .* ago.* @resident.*[▁-█] +40 +[▲►▼]"
        assert re.search(figures, monitor.get_text("EventTable"))
        assert re.search(r"31 .*▂.*▇", monitor.get_text("CascadeTable"))
        assert re.search(
            r"today  [▁-█]{12}▲ .*\n.*normal [▁-█]{24}", monitor.get_text("VolumePanel")
        )
        assert "? help" in monitor.get_text("HintBar")


async def test_only_visible_panels_request_lookups(open_monitor, monkeypatch):
    kinds = set()
    monkeypatch.setattr(LookupClient, "_request_result", lambda _, kind, *a, **k: kinds.add(kind))
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        await monitor.type_text("2")  # its tree panel is displayed only in a very large terminal
        await monitor.wait_for_text("heading for")
        kinds.clear()
        await monitor.type_text(".")
        assert kinds == {"coordination", "pairs"}


async def test_help_scrolls_and_returns_to_previous_view(open_monitor):
    async with open_monitor(size=(80, 24)) as monitor:
        await monitor.press("3", "question_mark")
        assert "up, by any amount" in await monitor.wait_for_text("Keyboard shortcuts")
        await monitor.press("pagedown", "pagedown")
        await monitor.wait_for_text("Timeline and alerts")
        await monitor.press("escape")
        assert "Events" not in await monitor.wait_for_text("Daily rhythm")


async def test_help_lists_every_command_and_hints_name_only_few(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME, (200, 60)) as monitor:
        assert len(monitor.screen.query_one(HintBar).model.content.contextual) <= MAX_HINTS
        await monitor.press("question_mark")
        text = await monitor.wait_for_text("Keyboard shortcuts")
    assert all(command.description in text for command in COMMANDS.values())
    hinted = {name for hints in VIEW_HINTS.values() for names, _ in hints for name in names.split()}
    assert hinted <= COMMANDS.keys()


async def test_key_override_applies_to_bindings_hints_and_help(open_monitor):
    preferences = Preferences(keys={"go_to": ("q",)})
    async with open_monitor(NOON, (200, 60), preferences=preferences) as monitor:
        assert "q go to" in monitor.get_text("HintBar")
        assert "quit" not in monitor.get_text("HintBar")
        await monitor.type_text("tq13:00\n?")
        assert re.search("q +go to a typed time", await monitor.wait_for_text("13:00 UTC"))


async def test_palette_runs_command_in_previous_view(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        await monitor.type_text("2:sort\n")
        await monitor.wait_for_text("largest now", "#cascades")
        await monitor.type_text(":nonsense\n")
        assert monitor.state.navigation.view == "cascades"


async def test_clicks_select_rows_open_rows_and_run_hints(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        events, navigation = monitor.selections.events, monitor.state.navigation
        second_event, lines = events.items[1], monitor.get_text("EventTable").splitlines()
        row_y = next(y for y, line in enumerate(lines) if second_event.headline[:20] in line)
        await monitor.pilot.click("EventTable", offset=(10, row_y))
        assert (events.current, navigation.view) == (second_event, "overview")
        await monitor.pilot.click("EventTable", offset=(10, row_y))
        await monitor.wait_for_text(second_event.label, "#event")
        await monitor.pilot.click("HintBar", offset=(monitor.get_text("HintBar").index("back"), 0))
        assert navigation.view == "overview"


async def test_skipped_lines_are_counted_by_reason(open_monitor, playback):
    skipped = playback.recording.store.summary.skipped
    assert list(skipped.values()) == [1, 1]
    async with open_monitor(size=(80, 24)) as monitor:
        assert "2 skipped" in monitor.get_text("StatusBar")
        await monitor.press("i")
        for reason in skipped:
            await monitor.wait_for_text(f"1 {reason}", "ImportSummaryPanel")


async def test_markup_and_control_characters_are_inert_in_every_view(open_monitor):
    markup = "[/x] [b]:x:[/b]"
    async with open_monitor(TWO_EVENTS_TIME, (200, 50), name=f"{HOSTILE}.jsonl") as monitor:
        assert markup in monitor.get_text("Header")
        for keys, selector in [
            (["0"], "CascadeTable"),
            (["1", "slash", *"ferry", "enter"], "EventSummary"),
            (["enter"], "EventPosts"),
            (["0", "escape", "2"], "CascadeSummary"),
            (["enter"], "#cascade"),
            (["i"], "ImportSummaryPanel"),
        ]:
            await monitor.press(*keys)
            await monitor.wait_for_text(markup, selector)
            text = monitor.get_text().replace("\n", "")
            assert not set(map(unicodedata.category, text)) & {"Cc", "Cf"}


async def test_long_gaps_are_skipped_and_show_no_stale_rates(open_monitor, analyze_file, tmp_path):
    timestamps = [START - years * 365 * DAY + offset for years in (12, 6, 0) for offset in (0, 1)]
    posts = [make_tweet(timestamp, "diarist", f"entry {timestamp}") for timestamp in timestamps]
    sparse = analyze_file(write_jsonl(tmp_path / "sparse.jsonl", posts))
    async with open_monitor(source=sparse, speed=None) as monitor:
        assert " 2 posts/h" in monitor.get_text("Header")
        assert "has no reposts" in monitor.get_text("CascadeTable")
        await monitor.press("}")
        assert " 0 posts/h" in await monitor.wait_for_text("17 May 2012", "Header")
        assert "No posts for 1d0h" in monitor.get_text("EventTable")
        assert "no posts yet" in monitor.get_text("VolumePanel")
        await monitor.press("space")
        await monitor.wait_for_text("2018", "Header")
        assert "Too few posts" in monitor.get_text("EventTable")


async def test_missing_text_and_assumed_zone_are_reported(open_monitor, analyze_file, tmp_path):
    path = tmp_path / "times.csv"
    path.write_text("id,time\n1,2024-05-13 10:00:00\n2,2024-05-13 12:00:00\n")
    source = analyze_file(path)
    async with open_monitor(source=source, size=(100, 40)) as monitor:
        assert "this recording has no text" in monitor.get_text("EventTable")
        assert " note" in monitor.get_text("StatusBar")
        await monitor.press("i")
        await monitor.wait_for_text("were read as UTC", "ImportSummaryPanel")


async def test_monitors_of_one_playback_have_independent_cursors(open_monitor):
    async with open_monitor(NOON) as first:
        async with open_monitor(NOON) as second:
            await second.press("]")
            assert second.state.playback.snapshot.timestamp == NOON + HOUR
        await first.press("[")
        await first.wait_for_text("11:00", "Header")
