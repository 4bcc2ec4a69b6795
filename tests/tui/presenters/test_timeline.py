from analytics.core.times import MINUTE
from tests.support.tui_recording import NOON, TWO_EVENTS_TIME


async def test_timeline_ends_at_cursor_and_enter_seeks_to_entry(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME, (80, 24)) as monitor:
        await monitor.type_text("7")
        table = monitor.get_text("TimelineTable")
        assert table.index("stadium") < table.index("ferry")
        await monitor.type_text("j")
        entry = monitor.selections.timeline.current
        await monitor.type_text("\n")
        await monitor.wait_for_text(f"{entry.time:%H:%M} UTC", "Header")
        event = monitor.selections.events.current
        assert (event.id, event.headline) == (entry.event_id, entry.headline)
        await monitor.type_text("7")
        assert "stadium" not in monitor.get_text("TimelineTable")


async def test_headlines_are_new_until_timeline_has_been_viewed(open_monitor):
    async with open_monitor(NOON + 20 * MINUTE, (80, 24)) as monitor:
        assert " new " not in monitor.get_text("EventTable")
        await monitor.type_text(">>")
        assert "1 new headline" in await monitor.wait_for_text("since 12:20", "EventTable")
        await monitor.type_text("7")
        table = await monitor.wait_for_text("new 12:3", "TimelineTable")
        assert "ferry" in table and "new 12:0" not in table
        await monitor.type_text("5?")
        await monitor.press("escape")
        await monitor.wait_for_text("new 12:3", "TimelineTable")
        await monitor.press("escape")
        assert "since 12:20" not in monitor.get_text("EventTable")


async def test_filter_and_mutes_apply_to_timeline(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        await monitor.type_text("7/ferry\n")
        assert "stadium" not in await monitor.wait_for_text("ferry", "TimelineTable")
        await monitor.type_text("mferry\n")
        await monitor.wait_for_text("No headline so far", "TimelineTable")


async def test_open_event_lists_only_its_own_developments(open_monitor, playback):
    async with open_monitor(TWO_EVENTS_TIME, (200, 50)) as monitor:
        await monitor.type_text("j\n")
        entry = playback.snapshot_log.get_timeline(TWO_EVENTS_TIME)[1]
        expected = f"timeline   {entry.time:%H:%M} {entry.headline[:15]}"
        assert "stadium" not in await monitor.wait_for_text(expected, "#event > EventDetail")


def test_hidden_post_is_removed_from_timeline(playback, monkeypatch):
    log = playback.snapshot_log
    entry = log.get_timeline(TWO_EVENTS_TIME)[0]
    monkeypatch.setattr(log, "hidden_keys", frozenset([entry.post.id]))
    redacted = log.get_timeline(TWO_EVENTS_TIME)[0]
    assert (redacted.headline, redacted.post.text) == (entry.label, "[deleted]")
