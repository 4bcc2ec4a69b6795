"""Prints timeline entries as they arrive, as a table with a heading for each local date."""

import shutil
from collections.abc import Iterable
from zoneinfo import ZoneInfo

from analytics.text.sanitizer import sanitize_text
from replay.engine.timeline import TimelineEntry
from tui.formatting.attribution import format_attribution
from tui.formatting.text_layout import wrap_text
from tui.formatting.triage import format_triage, is_incident

MIN_HEADLINE_WIDTH = 20


class TimelinePrinter:
    def __init__(self, zone: str, time_format: str) -> None:
        self._zone, self._time_format = ZoneInfo(zone), time_format
        self._heading = ""

    def print_entries(self, entries: Iterable[TimelineEntry]) -> None:
        for entry in entries:
            print(*self._format_entry(entry), sep="\n", flush=True)

    def _format_entry(self, entry: TimelineEntry) -> list[str]:
        time = entry.time.astimezone(self._zone)
        clock_time, lines = time.strftime(self._time_format), []

        def format_margin(time: str = "", event: object = "", count: str = "") -> str:
            return f"{time:{len(clock_time)}}  {event:>5}  {count:>7}  "

        if (heading := f"{time:%A %Y-%m-%d}, UTC{time:%:z}") != self._heading:
            lines += [""] * bool(self._heading)
            lines += [heading, format_margin("time", "event", "posts/h") + "headline"]
            self._heading = heading
        margin = format_margin(clock_time, entry.event_id, f"{entry.count:,}")
        width = max(shutil.get_terminal_size().columns - len(margin), MIN_HEADLINE_WIDTH)
        author = format_attribution(entry.post, entry.headline)
        text = sanitize_text(entry.headline) + (author and f" ({author})")
        if tags := format_triage(entry):
            text = f"{tags}\n{text}" if is_incident(entry) else f"{text} · {tags}"
        first, *others = (line.plain for line in wrap_text(text, width))
        return [*lines, margin + first, *(format_margin() + line for line in others)]
