import re
from types import SimpleNamespace

import pytest

from analytics.core.times import HOUR
from tests.support.tui_recording import NOON


async def test_banner_shows_until_acknowledged_and_enter_seeks_to_alert(open_monitor):
    async with open_monitor(NOON + HOUR, (80, 24)) as monitor:
        await monitor.wait_for_text("! event", "StatusBar")
        await monitor.press("a")
        await monitor.pilot.pause()
        assert "event" not in monitor.get_text("StatusBar")
        await monitor.press("5")
        table = await monitor.wait_for_text("blackout", "AlertTable")
        time = re.search(r"(\d\d:\d\d) +! event +seen", table)[1]
        await monitor.press("enter")
        await monitor.wait_for_text(f"{time} UTC", "Header")
        await monitor.wait_for_text("blackout", "EventTable")


async def test_alerts_are_delivered_once_despite_rewinding(open_monitor, playback):
    delivered = []
    sink = SimpleNamespace(submit_update=lambda u: delivered.extend(u.entries), error_message="x!")
    async with open_monitor(NOON - HOUR, alert_sink=sink) as monitor:
        await monitor.press("end", "home", "end")
        await monitor.wait_for_text("x!", "StatusBar")
    entries = playback.snapshot_log.alert_log.entries
    assert delivered == [entry for entry in entries if entry.timestamp >= NOON - HOUR] != []


@pytest.mark.parametrize(("keys", "expected_count"), [("]", 1), ("z]", 0)])
async def test_snooze_suppresses_bell_for_an_hour(open_monitor, monkeypatch, keys, expected_count):
    calls = []
    monkeypatch.setattr("textual.app.App.bell", lambda app: calls.append(app))
    async with open_monitor(NOON, rings_bell=True) as monitor:
        await monitor.press(*keys)
    assert len(calls) == expected_count
