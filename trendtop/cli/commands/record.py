"""`trendtop record`."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from replay.core.errors import InputError
from trendtop.cli.commands.bluesky import (
    DEFAULT_JETSTREAM_URL,
    JetstreamUrlOption,
    normalize_jetstream_url,
)
from trendtop.cli.option_parsers import parse_retention
from trendtop.console.progress import ConsoleReporter, print_message
lazy from replay.core.import_statistics import ImportCounters
lazy from replay.live.recording.local_source import record_local_source
lazy from replay.live.recording.recorder import Recorder
lazy from replay.live.recording.websocket import WebSocketSubscriber, parse_websocket_host
lazy from replay.sources.archives import list_files
lazy from trendtop.services.reporter import DeduplicatingLogger, log_import_counters


def run_record(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="bluesky, wss://..., a file, a directory, or -.")
    ],
    output_directory: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The directory to record to.")
    ],
    url: JetstreamUrlOption = DEFAULT_JETSTREAM_URL,
    retention: Annotated[
        str | None,
        Option("--keep", metavar="SPAN", help="Delete files older than this: 7d. Never, if unset."),
    ] = None,
) -> None:
    """Record a live source to hourly files that can be replayed."""
    if source == "bluesky":
        source = normalize_jetstream_url(url)
    elif url != DEFAULT_JETSTREAM_URL:
        raise InputError("--url applies only to 'record bluesky'. Pass any other URL as SOURCE.")
    if is_remote := "://" in source:
        parse_websocket_host(source)
    elif source != "-":
        _validate_local_source(Path(source), output_directory)
    recorder = Recorder(output_directory, parse_retention(retention))
    counters, reporter = ImportCounters(), ConsoleReporter()
    try:
        with _set_event_on_signals() as stop_event, recorder:
            if sys.stderr.isatty():
                print_message(f"Recording to {output_directory}. Ctrl-C stops it.")
            if is_remote:
                on_error = DeduplicatingLogger(reporter).log_message
                WebSocketSubscriber(source, recorder, on_error).record_until(stop_event)
            else:
                record_local_source(Path(source), recorder, counters, stop_event, print_message)
    except OSError as error:
        message = f"Cannot record to {output_directory}: {error.strerror}. Fix that and restart."
        if recorder.written_count:
            message += " The written messages are intact, and recording resumes after them."
        raise InputError(message) from None
    log_import_counters(counters, reporter)
    print_message(
        f"Recorded {recorder.written_count:,} messages, "
        f"and skipped {recorder.duplicate_count:,} duplicates."
    )


def _validate_local_source(path: Path, output_directory: Path) -> None:
    list_files(path)  # raises if `path` does not exist
    source, target = path.resolve(), output_directory.resolve()
    if source.is_relative_to(target) or target.is_relative_to(source):
        raise InputError(f"One of {path} and {output_directory} contains the other. Change -o.")


@contextmanager
def _set_event_on_signals() -> Iterator[threading.Event]:
    event = threading.Event()
    with ExitStack() as stack:
        for signal_number in signal.SIGINT, signal.SIGTERM:
            # On a thread, because the interrupted code may hold the event's lock.
            previous_handler = signal.signal(
                signal_number, lambda *_: threading.Thread(target=event.set).start()
            )
            stack.callback(signal.signal, signal_number, previous_handler)
        yield event
