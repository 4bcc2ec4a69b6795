"""`trendtop timeline`."""

import sys
from contextlib import closing

from trendtop.cli.options import JsonOption, StreamingOptions, expand_options
from trendtop.console.progress import ConsoleReporter, print_message
lazy from analytics.core.times import MINUTE
lazy from replay.engine.timeline import TimelineDeduplicator, convert_timeline_rows
lazy from trendtop.console.timeline import TimelinePrinter
lazy from trendtop.export.writers import write_json_lines
lazy from trendtop.services.streaming import stream_snapshots


@expand_options
def run_timeline(options: StreamingOptions, as_json: JsonOption = False) -> None:
    """Print what happened, in order: each development, with its headline at that time."""
    config = options.build_replay_config()
    zone, entry_count = config.settings.zone, 0
    printer = TimelinePrinter(zone, "%H:%M:%S" if config.settings.step % MINUTE else "%H:%M")
    deduplicator = TimelineDeduplicator()
    with closing(stream_snapshots(config, ConsoleReporter())) as frames:
        for snapshots in frames:
            rows = deduplicator.select_rows(snapshots)
            entry_count += rows.height
            if as_json:
                write_json_lines(rows.drop("label"), zone)
                sys.stdout.flush()
            else:
                printer.print_entries(convert_timeline_rows(rows))
    if not (entry_count or config.follow):
        print_message("The timeline is empty: no story broke or developed in this period.")
