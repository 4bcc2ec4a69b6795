import pytest

from analytics.core.times import DAY, HOUR, MINUTE
from analytics.query.rules import Rule
from tests.support.tui_recording import NOON, START, TWO_EVENTS_TIME
from tui.state.preferences import Preferences


async def test_seek_keys_move_cursor_in_both_directions(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        for key, expected in [
            ("right", "15 May 2024 12:41"),
            ("left", "15 May 2024 12:40"),
            ("]", "15 May 2024 13:40"),
            ("{", "14 May 2024 13:40"),
            ("[", "14 May 2024 12:40"),
            ("}", "15 May 2024 12:40"),
            ("home", "13 May 2024 00:01"),
            ("end", "15 May 2024 15:58"),
        ]:
            await monitor.press(key)
            await monitor.wait_for_text(expected, "Header")


async def test_speed_keys_change_speed_and_playback_reaches_end(open_monitor):
    async with open_monitor(speed=DAY) as monitor:
        await monitor.press("minus")
        await monitor.wait_for_text("14400x paused", "Header")
        await monitor.press("plus", "plus", "space")
        assert "15:58" in await monitor.wait_for_text("ended", "Header")


async def test_time_prompt_seeks_or_reports_invalid_input(open_monitor):
    async with open_monitor(START, (80, 24)) as monitor:
        await monitor.type_text("t15 May 12:30\n>.")
        await monitor.wait_for_text("15 May 2024 12:41", "Header")
        await monitor.type_text("tsoon\n")
        await monitor.wait_for_text("Not a time: “soon”", "StatusBar")
        await monitor.type_text("t2030-01-01\n")
        await monitor.wait_for_text("runs from 13 May 2024 00:01 to 15 May 2024 15:58", "StatusBar")


async def test_next_event_key_seeks_to_first_snapshot_with_event(open_monitor):
    async with open_monitor(NOON - HOUR) as monitor:
        await monitor.type_text("/stadium\nn")
        await monitor.wait_for_text("stadium", "EventTable")
        await monitor.press("left")
        assert not monitor.selections.events.items
        await monitor.press("escape")
        await monitor.type_text("N")
        assert "ferry" in monitor.selections.events.current.words


async def test_alerts_and_bookmarks_are_seek_targets(open_monitor, playback):
    entries = playback.snapshot_log.alert_log.entries
    alert_timestamp = next(entry.timestamp for entry in entries if entry.timestamp > NOON)
    async with open_monitor(START + DAY) as monitor:
        await monitor.type_text("b)")
        assert monitor.state.playback.snapshot.timestamp == alert_timestamp
        await monitor.wait_for_text("◆", "SeekBar")
        await monitor.type_text("b;l")
        assert monitor.cursor.loop_range == (START + DAY, alert_timestamp)
        await monitor.wait_for_text("14 May 2024 00:00 UTC   ‖ 600x paused loop", "Header")
        await monitor.type_text("g(")
        await monitor.wait_for_text("No earlier alert.", "StatusBar")


async def test_seek_bar_click_seeks_to_column(open_monitor):
    async with open_monitor(NOON, (80, 24)) as monitor:
        for x in (1, 20, 59):
            await monitor.pilot.click("SeekBar", offset=(x, 0))
            assert monitor.get_text("SeekBar").index("┃") == x
        assert monitor.cursor.has_ended


@pytest.mark.parametrize("view_key", "0345fy")
async def test_seeking_and_playing_give_same_screen(open_monitor, view_key):
    preferences = Preferences(watches=(Rule.from_term("ferry"), Rule.from_term("seagulls")))
    async with open_monitor(NOON - HOUR, preferences=preferences) as monitor:
        await monitor.type_text(view_key)
        cursor = monitor.cursor
        while cursor.position < NOON + 100 * MINUTE:
            cursor.advance_to_wall_time(0)
            cursor.toggle_pause()
            cursor.advance_to_wall_time(20 * MINUTE / cursor.speed)
            cursor.toggle_pause()
            monitor.screen.redraw_panels()
        expected = await monitor.wait_for_lookups()
    async with open_monitor(preferences=preferences) as monitor:
        monitor.state.playback.seen_timestamp = NOON - HOUR  # where the first monitor started
        await monitor.type_text(f"{view_key}Gt13:40\n")
        assert await monitor.wait_for_lookups() == expected
