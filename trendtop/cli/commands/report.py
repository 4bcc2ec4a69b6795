"""`trendtop report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from trendtop.cli.options import AnalysisOptions, expand_options
from trendtop.console.progress import ConsoleReporter, print_message
lazy from trendtop.export.output_file import open_output_file
lazy from trendtop.report.rendering import render_report
lazy from trendtop.report.summary import summarize_period
lazy from trendtop.services.inputs import open_recording


@expand_options
def run_report(
    options: AnalysisOptions,
    output_path: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file.")],
) -> None:
    """Write an HTML report on the whole recording, or on --from to --to."""
    config, reporter = options.build_replay_config(), ConsoleReporter()
    inputs = [*config.paths, *filter(None, (options.prior_path, options.category_examples_path))]
    with open_output_file(output_path, inputs) as write_content:
        store = open_recording(config, reporter)
        with reporter.show_progress("Analyzing") as on_progress:
            summary = summarize_period(store, config, on_progress)
            write_content(render_report(summary, config, store.summary).encode())
    print_message(f"Wrote {output_path}.")
