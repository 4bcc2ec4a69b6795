"""The timeline: each development of an event, as it was known when it was detected."""

from datetime import datetime, timedelta
from itertools import starmap

import msgspec
import polars as pl
from msgspec import Struct, field

from analytics.api.post import Post

REPEAT_INTERVAL = timedelta(hours=6)  # after this long, the same headline is a new entry


class TimelineEntry(Struct, frozen=True):
    """The encoded field names are the JSON output and the CSV headers."""

    time: datetime  # of the snapshot from which all the other fields are taken
    event_id: int = field(name="event")
    headline: str
    count: int  # the event's posts in the hour before `time`
    post: Post  # the source of `headline`
    category: str
    incident: float
    place: str | None
    independent_mentions: int = field(name="voices")
    label: str  # replaces `headline` if `post` is deleted; not in the JSON output


class TimelineDeduplicator:
    """Drops a development whose headline was listed in the past `REPEAT_INTERVAL`."""

    def __init__(self) -> None:
        self._listed_times: dict[str, datetime] = {}  # by headline

    def add_headline(self, time: datetime, headline: str) -> bool:
        """Return whether to list `headline`. `time` must not decrease between calls."""
        self._listed_times = {
            text: listed
            for text, listed in self._listed_times.items()
            if time - listed < REPEAT_INTERVAL
        }
        if is_new := headline not in self._listed_times:
            self._listed_times[headline] = time
        return is_new

    def select_rows(self, snapshots: pl.DataFrame) -> pl.DataFrame:
        """Return the `TimelineEntry` rows of the next frame of `snapshots`, without repeats."""
        rows = _select_timeline_rows(snapshots)
        is_new = starmap(self.add_headline, rows.select("time", "headline").rows())
        return rows.filter(pl.Series(list(is_new), dtype=pl.Boolean))


def _select_timeline_rows(snapshots: pl.DataFrame) -> pl.DataFrame:
    """Return a `TimelineEntry` row for each development, by time and then by the event's rank.

    A story that leads when the recording begins may have no development, so its peaks count too.
    """
    event, time = pl.col("events").struct, pl.col("time")
    is_initial_event = event.field("cold_start") & event.field("updated").is_null()
    is_initial_peak = is_initial_event & time.is_first_distinct() & (event.field("peaked") == time)
    return (
        snapshots.select("time", "events")
        .explode("events", empty_as_null=False)
        .filter((event.field("updated") == time) | is_initial_peak)
        .select(
            "time",
            event.field("id").alias("event"),
            event.field("headline", "count", "post", "category", "incident", "place", "voices"),
            event.field("label"),
        )
    )


def convert_timeline_rows(rows: pl.DataFrame) -> list[TimelineEntry]:
    return msgspec.convert(rows.to_dicts(), list[TimelineEntry])


def extract_timeline_entries(snapshots: pl.DataFrame) -> list[TimelineEntry]:
    """Return every development, including the repeats."""
    return convert_timeline_rows(_select_timeline_rows(snapshots))
