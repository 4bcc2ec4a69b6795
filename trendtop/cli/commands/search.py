"""`trendtop search`."""

from typing import Annotated

from typer import Argument, Option

from replay.core.errors import InputError
from trendtop.cli.option_parsers import validate_query
from trendtop.cli.options import JsonOption, PeriodOptions, expand_options
from trendtop.console.progress import ConsoleReporter, print_message
lazy from replay.lookups.search import iter_matching_posts
lazy from trendtop.console.posts import print_posts
lazy from trendtop.export.writers import write_json_lines, write_posts_csv
lazy from trendtop.services.inputs import open_recording


@expand_options
def run_search(
    search_query: Annotated[
        str, Argument(metavar="QUERY", help="Such as '(flood OR storm) -is:retweet'.")
    ],
    options: PeriodOptions,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV instead of a table.")] = False,
) -> None:
    """List the posts that match a query, oldest first."""
    if as_json and as_csv:
        raise InputError("--json and --csv cannot be combined. Choose one.")
    validate_query(search_query)
    config = options.build_replay_config()
    if config.pseudonymizer:
        search_query = config.pseudonymizer.mask_term(search_query)
    store, zone = open_recording(config, ConsoleReporter()), config.settings.zone
    time_range, match_count = (config.start_timestamp, config.end_timestamp), 0
    if as_csv:
        print("id,time,author,text", flush=True)
    for posts in iter_matching_posts(store, search_query, *time_range):
        match_count += len(posts)
        if as_csv:
            write_posts_csv(posts, zone)
        else:
            (write_json_lines if as_json else print_posts)(posts, zone)
    if not match_count:
        print_message(f"No post matches.{store.describe_missing_fields(search_query)}")
