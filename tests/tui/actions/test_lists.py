import re

from analytics.core.times import MINUTE
from tests.support.tui_recording import NOON, TWO_EVENTS_TIME
from trendtop.config.settings_file import SettingsFile
from tui.state.preferences import Preferences


async def test_filter_applies_to_lists_until_cleared(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        await monitor.press("slash", *"STAD", "enter")
        assert "ferry" not in await monitor.wait_for_text("stadium", "EventTable")
        assert "No cascade matches the filter" in monitor.get_text("CascadeTable")
        await monitor.press("slash", *"q1 ?", "enter")
        await monitor.wait_for_text("No event matches the filter", "EventTable")
        await monitor.press("escape")
        await monitor.wait_for_text("ferry", "EventTable")


async def test_filter_takes_queries_and_inflections(open_monitor):
    expected_words = {
        "ferry OR stadium": {"ferry", "stadium"},
        "-ferry": {"stadium"},
        "blackouts": {"stadium"},
        '"stad"': set(),
        "stad*": {"stadium"},
        "ferry OR": set(),
    }
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        for query, expected in expected_words.items():
            monitor.state.filters.set_filter(query)
            monitor.screen.redraw_panels()
            words = {word for event in monitor.selections.events.items for word in event.words}
            assert words & {"ferry", "stadium"} == expected, query
        await monitor.type_text("/")
        await monitor.press("ctrl+u", *"lighthouse OR fog", "enter")
        await monitor.wait_for_text("keeper", "CascadeTable")


async def test_search_ends_at_cursor_and_enter_seeks_to_post(open_monitor):
    async with open_monitor(NOON + 10 * MINUTE, (80, 24)) as monitor:
        await monitor.type_text("saground\n")
        posts = await monitor.wait_for_text("“aground”: 10 so far", "PostTable")
        assert re.findall(r"12:0(\d)", posts) == list("9876543210")
        await monitor.type_text("o")
        await monitor.wait_for_text("▌12:00", "PostTable")
        await monitor.type_text("\n")
        await monitor.wait_for_text("12:01 UTC", "Header")


async def test_feed_follows_cursor_unless_frozen(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        await monitor.type_text("f")
        await monitor.wait_for_text("▌12:39", "PostTable")
        await monitor.type_text("h>")
        assert "12:49" not in await monitor.wait_for_text("held at 12:40", "PostTable")
        await monitor.type_text("h")
        await monitor.wait_for_text("12:49", "PostTable")


async def test_rewinding_past_freeze_time_unfreezes_lists(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        await monitor.type_text("h]")
        await monitor.wait_for_text(" 40 ", "EventTable")
        await monitor.type_text("[[")
        await monitor.wait_for_text("Nothing unusual", "EventTable")


async def test_new_watch_term_has_history_and_forecast_and_is_saved(open_monitor, tmp_path):
    path = tmp_path / "settings.toml"
    async with open_monitor(
        TWO_EVENTS_TIME, (80, 24), preferences=SettingsFile(path).load_preferences()
    ) as monitor:
        await monitor.type_text("wseagulls, ferry\n")
        panel = await monitor.wait_for_text(" 20 ", "VolumePanel")
        assert re.search(r"20 +[▲►▼]+ +\d+ seagulls.*\n.* 40 +[▲►▼]+ +\d+ ferry", panel)
        await monitor.type_text("3j")
        await monitor.wait_for_text("normal from 2 days", "DayChart")
        await monitor.type_text("w\n")
        assert "seagulls" not in monitor.get_text("#volume")
    assert [term.name for term in SettingsFile(path).load_preferences().watches] == ["ferry"]


async def test_mute_hides_events_cascades_and_posts_from_one_user(open_monitor):
    preferences = Preferences()
    async with open_monitor(TWO_EVENTS_TIME, preferences=preferences) as monitor:
        await monitor.type_text("mstadium, lighthouse\n")
        tables = monitor.get_text("EventTable") + monitor.get_text("CascadeTable")
        assert not re.search("stadium|lighthouse", tables)
        await monitor.type_text("f")
        assert "stadium" not in await monitor.wait_for_text("ferry", "PostTable")
        async with open_monitor(TWO_EVENTS_TIME) as other:
            await other.wait_for_text("stadium", "EventTable")
    async with open_monitor(TWO_EVENTS_TIME, preferences=preferences) as monitor:
        await monitor.type_text("mSTADIUM\n")
        await monitor.wait_for_text("stadium", "EventTable")


async def test_pinned_row_stays_first_in_any_sort_order(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        events = monitor.selections.events
        await monitor.type_text("ooo")
        await monitor.wait_for_text("newest first", "EventTable")
        assert ["stadium" in event.words for event in events.items] == [True, False]
        await monitor.type_text("jp")
        assert ["stadium" in event.words for event in events.items] == [False, True]
        assert "ferry" in events.current.words


async def test_copied_post_has_no_control_characters(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        await monitor.type_text("2c")
        assert monitor.app.clipboard.endswith("lighthouse tours")
        assert monitor.app.clipboard.isprintable()
        await monitor.type_text("C")
        await monitor.wait_for_text("There is no link to copy here.", "StatusBar")


async def test_search_and_mute_take_queries_and_report_errors(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME, (80, 24)) as monitor:
        await monitor.type_text("s(ferry OR stadium\n")
        await monitor.wait_for_text("Missing ) at the end", "StatusBar")
        await monitor.press("end")
        await monitor.type_text(") -stadium\n")
        assert "stadium" not in (await monitor.wait_for_text("aground", "PostTable")).split("”")[1]
        await monitor.type_text("1mform:ann\n")
        await monitor.wait_for_text("Unknown operator", "StatusBar")
        await monitor.type_text("mstadium OR lighthouse\n")
        assert "stadium" not in await monitor.wait_for_text("ferry", "EventTable")


async def test_added_rule_alerts_once_and_is_cleared_when_dropped(open_monitor):
    async with open_monitor(NOON, (80, 24)) as monitor:
        await monitor.type_text("wferry OR barge=15\n5>")
        await monitor.wait_for_lookups()
        assert "barge" not in monitor.get_text("AlertTable")
        await monitor.type_text(">>")
        await monitor.wait_for_text("ferry OR barge", "AlertTable")
        await monitor.type_text(">")
        await monitor.wait_for_lookups()
        playback = monitor.app.state.playback
        assert "ferry OR barge" in [alert.subject for alert in playback.snapshot.open_alerts]
        await monitor.type_text("wferry OR barge\n>")
        assert [entry.alert.state for entry in playback.rule_alerts.entries] == [
            "raised",
            "cleared",
        ]
        assert "ferry OR barge" not in [alert.subject for alert in playback.snapshot.open_alerts]


async def test_pinned_rules_are_compared_with_selected_row(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME, (80, 24)) as monitor:
        await monitor.type_text("wseagulls, ferry\n3")
        await monitor.wait_for_lookups()
        await monitor.type_text("jpjj")
        chart = await monitor.wait_for_text("seagulls, ferry", "DayChart")
        assert re.search(r"(?s)seagul.+ 0┤.*ferry +0┤", chart)
