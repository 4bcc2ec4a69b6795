"""Messages and progress bars on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress

from analytics.text.sanitizer import sanitize_text
lazy from trendtop.services.reporter import ProgressCallback


def print_message(message: str) -> None:
    print(f"trendtop: {sanitize_text(message)}", file=sys.stderr)


class ConsoleReporter:
    def log_message(self, message: str) -> None:
        print_message(message)

    @contextmanager
    def show_progress(
        self, label: str, *, is_streaming: bool = False
    ) -> Iterator[ProgressCallback]:
        """Draw a bar only on a terminal, and not where it would interleave with the results."""
        if not sys.stderr.isatty() or (is_streaming and sys.stdout.isatty()):
            yield lambda fraction: None
            return
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=1)
            yield lambda fraction: bar.update(task, completed=fraction)
