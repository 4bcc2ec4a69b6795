import re

from analytics.core.times import HOUR, MINUTE
from analytics.query.rules import Rule
from tests.support.tui_recording import NOON
from tui.state.preferences import Preferences


async def test_volume_view_shows_weekly_baseline_and_its_day_count(open_monitor):
    async with open_monitor(NOON + HOUR, (80, 24)) as monitor:
        await monitor.press("3")
        await monitor.wait_for_text("all posts", "VolumeTable")
        assert re.search("Mon █{24}", await monitor.wait_for_text("Sun", "WeekHeatmap"))
        assert "normal from 2 days" in monitor.get_text("DayChart")


async def test_yesterday_key_focuses_same_hour_of_previous_day(open_monitor):
    preferences = Preferences(watches=(Rule.from_term("ferry"),))
    async with open_monitor(NOON + 20 * MINUTE, preferences=preferences) as monitor:
        await monitor.type_text("y")
        previous_day = await monitor.wait_for_text(" 0  ferry", "HourSummaryPanel")
        assert "Tue 14 May 12:20" in previous_day
        assert "20  all posts" in previous_day
        assert monitor.state.navigation.focused_panel == "yesterday"
        assert re.search(r" 20 .* ferry", monitor.get_text("VolumeTable"))
        await monitor.type_text("3")
        assert monitor.state.navigation.focused_panel == "volumes"
        await monitor.type_text("3")
        assert monitor.state.navigation.view == "overview"
