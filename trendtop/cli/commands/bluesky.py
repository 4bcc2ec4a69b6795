"""`trendtop bluesky`: the `watch` command on a Jetstream websocket."""

from dataclasses import dataclass, field, replace
from inspect import unwrap
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlsplit

from typer import Option
lazy import platformdirs

from replay.core.read_options import DateOrder
from trendtop.cli.commands.watch import run_watch
from trendtop.cli.monitor_options import MonitorOptions
from trendtop.cli.option_parsers import parse_retention
from trendtop.cli.options import expand_options
from tui.state.options import DisplayOptions
lazy from replay.engine.config import RecorderConfig, ReplayConfig
lazy from replay.live.recording.websocket import parse_websocket_host

DEFAULT_JETSTREAM_URL = "wss://jetstream1.us-east.bsky.network/subscribe"
DEFAULT_RETENTION = "4d"  # surge and drop alerts need three full earlier days

JetstreamUrlOption = Annotated[
    str, Option("--url", metavar="ADDRESS", help="A Jetstream instance, of version 1 or 2.")
]


def normalize_jetstream_url(url: str) -> str:
    """Validate `url`. If it has no path, add that of Jetstream version 1."""
    parse_websocket_host(url)
    parts = urlsplit(url)
    return url if parts.path.strip("/") else parts._replace(path="/subscribe").geturl()


@dataclass
class BlueskyOptions(MonitorOptions):
    # `init=False` removes an inherited option from the command.
    files: list[Path] | None = field(default=None, init=False)
    follow: bool = field(default=True, init=False)
    end: str | None = field(default=None, init=False)
    columns: list[str] | None = field(default=None, init=False)
    date_order: DateOrder | None = field(default=None, init=False)
    encoding: str | None = field(default=None, init=False)
    place: str | None = field(default=None, init=False)

    url: JetstreamUrlOption = DEFAULT_JETSTREAM_URL
    output_directory: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Record here, by default without expiry."),
    ] = None
    retention: Annotated[
        str | None,
        Option(
            "--keep",
            metavar="SPAN",
            help=f"History to keep. Without -o, {DEFAULT_RETENTION} or a longer earlier value.",
        ),
    ] = None

    def __post_init__(self) -> None:
        self.url = normalize_jetstream_url(self.url)
        self.files = [self.output_directory or _get_default_directory(self.url)]

    def build_display_options(self) -> DisplayOptions:
        return replace(super().build_display_options(), name="Bluesky")

    def build_replay_config(self) -> ReplayConfig:
        config = super().build_replay_config()
        default = None if self.output_directory else DEFAULT_RETENTION
        durations = map(parse_retention, (self.retention, default))
        recorder_config = RecorderConfig(self.url, config.paths[0], *durations)
        return replace(config, recorder_config=recorder_config)


def _get_default_directory(url: str) -> Path:
    """One for each host, so that a private instance's posts never mix with the public ones."""
    host = quote(parse_websocket_host(url), safe="")
    return platformdirs.user_state_path("trendtop") / "bluesky" / host


run_bluesky = expand_options(unwrap(run_watch), BlueskyOptions)
run_bluesky.__doc__ = "Watch Bluesky live."
