"""The interface through which services report progress and warnings."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from replay.core.import_statistics import ImportCounters

type ProgressCallback = Callable[[float], None]  # takes the completed fraction


class Reporter(Protocol):
    def log_message(self, message: str) -> None: ...

    def show_progress(
        self, label: str, *, is_streaming: bool = False
    ) -> AbstractContextManager[ProgressCallback]:
        """`is_streaming` means that results are output while the task runs."""


class DeduplicatingLogger:
    """Drops empty messages and consecutive duplicates."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter, self._previous_message = reporter, ""

    def log_message(self, message: str) -> bool:
        """Return whether `message` was logged."""
        is_new = bool(message) and message != self._previous_message
        self._previous_message = message
        if is_new:
            self._reporter.log_message(message)
        return is_new


def log_import_counters(counters: ImportCounters, reporter: Reporter) -> None:
    for note in sorted(counters.notes):
        reporter.log_message(note)
    if counters.skip_counts:
        reporter.log_message(format_skip_counts(counters.skip_counts))


def format_skip_counts(skip_counts: Mapping[str, int]) -> str:
    return f"Skipped: {', '.join(f'{n:,} {reason}' for reason, n in skip_counts.items())}."
