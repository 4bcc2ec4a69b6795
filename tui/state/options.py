"""Command-line options that control how a playback is displayed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DisplayOptions:
    name: str
    speed: float | None = None  # None derives it from the recording's length
    start_time: int | None = None  # Unix seconds
    tour: bool = False
    is_guest: bool = False  # hides the host's paths, and limits watch terms and mutes
