"""`trendtop train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from trendtop.cli.options import PeriodOptions, expand_options
from trendtop.console.progress import ConsoleReporter, print_message
lazy from replay.engine.priors import PRIOR_MODEL_NAMES, serialize_prior
lazy from trendtop.export.output_file import open_output_file
lazy from trendtop.services.inputs import open_recording
lazy from trendtop.services.training import fit_prior


@expand_options
def run_train(
    options: PeriodOptions,
    output_path: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .npz file.")],
) -> None:
    """Fit a prior for --prior on your own recordings."""
    config, reporter = options.build_replay_config(), ConsoleReporter()
    with open_output_file(output_path, config.paths) as write_content:
        store = open_recording(config, reporter)
        with reporter.show_progress("Fitting") as on_progress:
            prior = fit_prior(store, config, on_progress)
        write_content(serialize_prior(prior))
    fitted_models = {name.partition(".")[0] for name in prior}
    for model in PRIOR_MODEL_NAMES:
        status = "fitted" if model in fitted_models else "too few examples, so it stays neutral"
        print_message(f"{model}: {status}.")
