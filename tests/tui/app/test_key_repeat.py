from unittest.mock import Mock

from analytics.core.times import HOUR
from tests.support.tui_recording import NOON


async def test_queued_repeats_of_a_key_share_redraws(open_monitor, monkeypatch):
    async with open_monitor(NOON) as monitor:
        position, redraw = monitor.cursor.position, Mock(wraps=monitor.screen.redraw_panels)
        monkeypatch.setattr(monitor.screen, "redraw_panels", redraw)
        await monitor.type_text("[" * 20)
        assert monitor.cursor.position == position - 20 * HOUR
        assert 2 <= redraw.call_count < 10
        assert "16:00" in monitor.get_text("Header")
