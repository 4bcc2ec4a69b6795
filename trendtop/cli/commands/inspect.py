"""`trendtop inspect`."""

from typing import Annotated

from typer import Option

from trendtop.cli.options import JsonOption, SourceOptions, expand_options
from trendtop.console.progress import ConsoleReporter
lazy from analytics.text.entities import count_top_entities
lazy from replay.store.overview import compute_overview
lazy from trendtop.console.import_summary import print_import_summary
lazy from trendtop.export.writers import write_import_summary


@expand_options
def run_inspect(
    options: SourceOptions,
    include_entities: Annotated[
        bool, Option("--tags", help="Also the top hashtags, mentions, cashtags and links.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show what is in a recording, which columns were read, and what was skipped."""
    config = options.build_replay_config()
    with ConsoleReporter().show_progress("Reading") as on_progress:
        store = config.open_store(on_progress)
    entities = count_top_entities(store.scan_posts()) if include_entities else {}
    output_summary = write_import_summary if as_json else print_import_summary
    output_summary(store.summary, compute_overview(store), config.settings.zone, entities)
