"""Time formats in the display time zone."""

from dataclasses import dataclass
from datetime import datetime, tzinfo


@dataclass(frozen=True)
class TimeFormatter:
    """Accepts aware datetimes and Unix timestamps."""

    zone: tzinfo
    cursor_timestamp: float

    def to_local(self, time: datetime | float) -> datetime:
        if isinstance(time, datetime):
            return time.astimezone(self.zone)
        return datetime.fromtimestamp(time, self.zone)

    def format_short(self, time: datetime | float) -> str:
        """Return HH:MM on the cursor's date, add the weekday within six days, else the date."""
        local, cursor = self.to_local(time), self.to_local(self.cursor_timestamp)
        if local.date() == cursor.date():
            return f"{local:%H:%M}"
        return f"{local:%a %H:%M}" if abs(cursor - local).days < 6 else f"{local.day} {local:%b %Y}"
