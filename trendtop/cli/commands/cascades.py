"""`trendtop cascades`."""

from contextlib import closing
from typing import Annotated

from typer import Option

from replay.core.errors import InputError
from trendtop.cli.option_parsers import parse_age
from trendtop.cli.options import AgeOption, FollowsOption, JsonOption, PriorOptions, expand_options
from trendtop.console.progress import ConsoleReporter, print_message
lazy from analytics.cascades.open_cascades import MIN_CASCADE_SIZE
lazy from trendtop.console.cascades import print_largest_cascades
lazy from trendtop.export.writers import write_json_lines
lazy from trendtop.services.cascades import stream_link_cascades, stream_post_cascades
lazy from trendtop.services.inputs import read_follow_table


@expand_options
def run_cascades(
    options: PriorOptions,
    age: AgeOption = "1h",
    by_link: Annotated[bool, Option("--links", help="The cascade of each link instead.")] = False,
    simulate: Annotated[
        bool, Option("--simulate", help="Also simulate each tree, to predict its final shape.")
    ] = False,
    follows_path: FollowsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure each cascade at a fixed age, and predict its final size."""
    if by_link and simulate:
        raise InputError("A link's cascade is not one tree. Omit --links or --simulate.")
    age_seconds, config, reporter = parse_age(age), options.build_replay_config(), ConsoleReporter()
    follows = read_follow_table(follows_path, config, reporter)
    if by_link:
        frames = stream_link_cascades(config, age_seconds, follows, reporter)
    else:
        frames = stream_post_cascades(config, age_seconds, follows, reporter, simulate=simulate)
    with closing(frames):
        if as_json:
            cascade_count = 0
            for frame in frames:
                write_json_lines(frame, config.settings.zone)
                cascade_count += len(frame)
        else:
            cascade_count = print_largest_cascades(frames)
    if not cascade_count:
        subject = "link" if by_link else "cascade"
        print_message(f"No {subject} had {MIN_CASCADE_SIZE} posts by that age. Try --age 7d.")
