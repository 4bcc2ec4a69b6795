from datetime import UTC, datetime, timedelta

import polars as pl

from replay.engine.timeline import REPEAT_INTERVAL, TimelineDeduplicator


def test_headline_is_listed_again_only_after_repeat_interval():
    deduplicator, time = TimelineDeduplicator(), datetime(2024, 5, 14, tzinfo=UTC)
    assert deduplicator.add_headline(time, "Bridge closed")
    assert deduplicator.add_headline(time + timedelta(minutes=31), "Ferry runs")
    assert not deduplicator.add_headline(time + timedelta(minutes=32), "Bridge closed")
    assert deduplicator.add_headline(time + REPEAT_INTERVAL, "Bridge closed")


def test_story_that_leads_from_the_start_is_listed_at_its_peaks():
    times = [datetime(2024, 5, 14, 0, minute, tzinfo=UTC) for minute in range(4)]

    def create_event(headline, peaked, updated=None, *, cold_start=True):
        fields = dict.fromkeys(
            ("id", "count", "post", "category", "incident", "place", "voices"), 1
        )
        state = {"peaked": peaked, "updated": updated, "cold_start": cold_start}
        return {"headline": headline, "label": "", **fields, **state}

    events = [
        [create_event("Pier on fire", times[0]), create_event("Second row", times[0])],
        [create_event("Past its peak", times[0])],
        [create_event("Began later", times[2], cold_start=False)],
        [create_event("Pier has collapsed", times[0], updated=times[3])],
    ]
    rows = TimelineDeduplicator().select_rows(
        pl.DataFrame({"time": times, "events": events}, strict=False)
    )
    assert rows["headline"].to_list() == ["Pier on fire", "Pier has collapsed"]
