"""Opens recordings and follow tables, and reports what was assumed or skipped."""

from pathlib import Path

import polars as pl

from replay.core.import_statistics import ImportSummary
from replay.engine.config import ReplayConfig
from replay.store.store import Store
from trendtop.services.reporter import Reporter, format_skip_counts
lazy from replay.readers.auxiliary.follows import read_follows

INFERRED_GRAPH_MESSAGE = (
    "No --follows was given, so follows are inferred from reposts, replies and mentions."
)


def open_recording(config: ReplayConfig, reporter: Reporter) -> Store:
    with reporter.show_progress("Reading") as on_progress:
        store = config.open_store(on_progress)
    log_import_summary(store.summary, reporter)
    return store


def log_import_summary(summary: ImportSummary, reporter: Reporter) -> None:
    for note in summary.notes:
        reporter.log_message(note)
    if summary.skipped:
        skip_message = format_skip_counts(summary.skipped)
        reporter.log_message(f"{skip_message} 'trendtop inspect' shows where.")


def read_follow_table(
    path: Path | None, config: ReplayConfig, reporter: Reporter
) -> pl.DataFrame | None:
    """Read the `--follows` file, if there is one."""
    if path is None:
        return None
    follows, skipped_count = read_follows(path, config.read_options)
    if skipped_count:
        reporter.log_message(
            f"Skipped {skipped_count:,} rows of {path} with a missing name or an invalid date."
        )
    return config.pseudonymizer.mask_follows(follows) if config.pseudonymizer else follows
