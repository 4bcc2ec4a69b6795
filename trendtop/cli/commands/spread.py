"""`trendtop spread`."""

from typing import Annotated

from typer import Option

from trendtop.cli.options import FollowsOption, JsonOption, PeriodOptions, expand_options
from trendtop.console.progress import ConsoleReporter
lazy from trendtop.console.diffusion import print_diffusion
lazy from trendtop.export.writers import write_ascii_json
lazy from trendtop.services.diffusion import DiffusionRequest, predict_diffusion


@expand_options
def run_spread(
    options: PeriodOptions,
    link: Annotated[
        str | None, Option("--link", metavar="URL", help="Who is likely to share this link next.")
    ] = None,
    account: Annotated[
        str | None, Option("--account", metavar="NAME", help="Which links it is likely to share.")
    ] = None,
    seed_count: Annotated[
        int | None,
        Option("--seeds", min=1, max=200, metavar="K", help="The K accounts with most reach."),
    ] = None,
    include_automated: Annotated[
        bool, Option("--implausible", help="Which accounts behave like spam or bots.")
    ] = False,
    include_coordinated: Annotated[
        bool, Option("--coordinated", help="Which groups of accounts post in concert.")
    ] = False,
    include_summary: Annotated[
        bool, Option("--graph", help="The graph's degrees, activity and mean path length.")
    ] = False,
    follows_path: FollowsOption = None,
    max_rows: Annotated[
        int, Option("--top", metavar="N", min=1, max=100_000, help="Rows in each list.")
    ] = 10,
    as_json: JsonOption = False,
) -> None:
    """Predict who will share a link, choose seed accounts, and detect automation."""
    config = options.build_replay_config()
    request = DiffusionRequest(
        link, account, seed_count, include_automated, include_summary, include_coordinated
    )
    result = predict_diffusion(config, follows_path, request, max_rows, ConsoleReporter())
    if as_json:
        write_ascii_json(result)
    else:
        print_diffusion(result, config.settings.zone)
