"""`trendtop follows`."""

from typing import Annotated

from typer import Option

from replay.core.errors import InputError
from trendtop.cli.options import (
    FollowsOption,
    JsonOption,
    PairsOption,
    PeriodOptions,
    expand_options,
)
from trendtop.console.progress import ConsoleReporter
lazy from trendtop.console.follows import print_follow_suggestions, print_scored_pairs
lazy from trendtop.export.writers import write_csv, write_json_lines
lazy from trendtop.services.follows import predict_account_follows, score_follow_pairs
lazy from trendtop.services.results import ScoredPairs


@expand_options
def run_follows(
    options: PeriodOptions,
    account: Annotated[
        str | None, Option("--account", metavar="NAME", help="By default, the most followed.")
    ] = None,
    follows_path: FollowsOption = None,
    pairs_path: PairsOption = None,
    max_rows: Annotated[
        int, Option("--top", metavar="N", min=1, max=1000, help="Accounts in each list.")
    ] = 10,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV instead of a table.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List an account's likely new followers and whom it would follow, or score pairs."""
    if as_csv and as_json:
        raise InputError("--csv and --json are mutually exclusive. Omit one.")
    if pairs_path and account is not None:
        raise InputError("--pairs and --account are mutually exclusive. Omit one.")
    config, reporter = options.build_replay_config(), ConsoleReporter()
    result = (
        score_follow_pairs(config, follows_path, pairs_path, reporter)
        if pairs_path
        else predict_account_follows(config, follows_path, account, max_rows, reporter)
    )
    if as_json:
        write_json_lines(result.rows.with_columns(inferred=result.is_inferred))
    elif as_csv:
        write_csv(result.rows)
    elif isinstance(result, ScoredPairs):
        print_scored_pairs(result)
    else:
        print_follow_suggestions(result)
