"""`trendtop analyze`."""

import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Option

from trendtop.cli.options import StreamingOptions, expand_options
from trendtop.console.progress import ConsoleReporter
lazy from replay.store.cache import hash_source_code
lazy from trendtop.export.writers import encode_snapshots
lazy from trendtop.services.streaming import stream_encoded_snapshots


@expand_options
def run_analyze(
    options: StreamingOptions,
    max_events: Annotated[
        int, Option("--top", metavar="N", min=1, max=1000, help="Events and cascades in each line.")
    ] = 10,
) -> None:
    """Print the monitor's snapshots as JSON Lines."""
    config = options.build_replay_config()
    # Up to the default length, the rankings are prefixes of those that other commands cache.
    settings = replace(config.settings, top=max(max_events, config.settings.top))
    config = replace(config, settings=settings, only_after_deletion=True)  # no future
    encode = partial(encode_snapshots, max_events=max_events, zone=settings.zone)
    encoder_key = max_events, hash_source_code(["trendtop.export"])
    chunks = stream_encoded_snapshots(config, ConsoleReporter(), encode, encoder_key)
    with closing(chunks):
        for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            sys.stdout.flush()
