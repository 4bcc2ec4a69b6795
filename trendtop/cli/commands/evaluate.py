"""`trendtop evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from replay.core.errors import InputError
from trendtop.cli.option_parsers import parse_age
from trendtop.cli.options import (
    AgeOption,
    AnalysisOptions,
    FollowsOption,
    JsonOption,
    PairsOption,
    expand_options,
)
from trendtop.console.progress import ConsoleReporter
lazy from trendtop.console.cascades import print_cascade_evaluation
lazy from trendtop.console.diffusion import print_diffusion_evaluation
lazy from trendtop.console.follows import print_follow_evaluation
lazy from trendtop.console.trends import print_trend_evaluation
lazy from trendtop.export.writers import write_ascii_json, write_json
lazy from trendtop.services.cascades import evaluate_cascades, merge_cascade_scores
lazy from trendtop.services.diffusion import evaluate_diffusion
lazy from trendtop.services.follows import evaluate_follows
lazy from trendtop.services.trends import evaluate_trends


@expand_options
def run_evaluate(
    task: Annotated[
        Literal["trends", "cascades", "spread", "follows"],
        Argument(metavar="KIND", help="What to score: trends, cascades, spread or follows."),
    ],
    options: AnalysisOptions,
    test_path: Annotated[
        Path | None,
        Option("--test-on", metavar="FILE", help="Also train on FILE... and test on this one."),
    ] = None,
    age: AgeOption = "1h",
    post_count: Annotated[
        int | None,
        Option("--first", min=1, max=10**6, metavar="K", help="Predict at the Kth post instead."),
    ] = None,
    follows_path: FollowsOption = None,
    pairs_path: PairsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score every model and baseline on your own recording."""
    if task != "trends" and (test_path or options.prior_path):
        raise InputError(f"'evaluate {task}' fits and scores on FILE. Omit --test-on and --prior.")
    if task != "follows" and pairs_path:
        raise InputError("--pairs applies only to 'trendtop evaluate follows'. Omit it.")
    config, reporter = options.build_replay_config(), ConsoleReporter()
    match task:
        case "trends":
            trends = evaluate_trends(config, test_path, reporter)
            (write_json if as_json else print_trend_evaluation)(trends)
        case "cascades":
            scores = evaluate_cascades(config, parse_age(age), post_count, reporter)
            if as_json:
                write_json(merge_cascade_scores(scores))
            else:
                print_cascade_evaluation(scores)
        case "spread":
            diffusion = evaluate_diffusion(config, follows_path, reporter)
            (write_ascii_json if as_json else print_diffusion_evaluation)(diffusion)
        case "follows":
            follows = evaluate_follows(config, follows_path, pairs_path, reporter)
            (write_json if as_json else print_follow_evaluation)(follows)
