import time
from types import SimpleNamespace

import pytest

from tests.support.tui_recording import NOON, TWO_EVENTS_TIME
from tui.actions import tour
from tui.actions.tour import Tour, select_breaking_event


def test_breaking_event_is_newest_rising_candidate():
    phases = ["fading", "growing", "emerging", "emerging"]
    events = [SimpleNamespace(phase=phase, started=index) for index, phase in enumerate(phases)]
    selected = [select_breaking_event(events[:count]) for count in range(5)]
    assert selected == [None, *events[:3], events[2]]


@pytest.fixture
def short_intervals(monkeypatch):
    monkeypatch.setattr(tour, "VIEW_SECONDS", 0.5)
    monkeypatch.setattr(tour, "SELECTION_SECONDS", 0.1)


async def test_tour_selects_breaking_event_and_cycles_views(open_monitor, short_intervals):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        monitor.selections.events.move_by(1)
        assert "ferry" in monitor.selections.events.current.words
        monitor.screen.set_controller(Tour(1, None))
        await monitor.wait_for_text("tour", "Header")
        assert "stadium" in await monitor.wait_for_text("Posts in the past hour")
        await monitor.wait_for_text("lighthouse")
        await monitor.wait_for_text("normal week")


async def test_tour_restarts_at_end(open_monitor, short_intervals):
    async with open_monitor() as monitor:
        await monitor.press("G")
        monitor.screen.set_controller(Tour(1, NOON))
        await monitor.press("F")
        await monitor.wait_for_text("12:00:0", "Header")


async def test_input_suspends_tour_until_idle_timeout(open_monitor):
    async with open_monitor(NOON) as monitor:
        monitor.screen.set_controller(Tour(1, None))
        await monitor.type_text("/half typed")
        assert "tour" not in await monitor.wait_for_text("UTC", "Header")
        monitor.state.control.record_input(time.monotonic() - Tour.info.idle_timeout_seconds)
        await monitor.wait_for_text("take over")
        assert (monitor.state.prompt.active, monitor.state.filters.filter_text) == (None, "")
