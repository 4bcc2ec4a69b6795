"""`trendtop serve`."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from replay.core.errors import InputError
from replay.core.time_parsing import parse_duration
from trendtop.cli.monitor_options import MonitorOptions
from trendtop.cli.options import expand_options
from trendtop.ssh.config import ServerConfig
lazy from trendtop.ssh.server import run_server

LOOPBACK = "127.0.0.1"


def _create_option(name: str, help: str, **settings: Any) -> Any:
    return Option(name, help=help, rich_help_panel="Serving", **settings)


@expand_options
def run_serve(
    options: MonitorOptions,
    host: Annotated[
        str, _create_option("--host", "Address to listen on; 0.0.0.0 is all.", metavar="ADDRESS")
    ] = LOOPBACK,
    port: Annotated[
        int, _create_option("--port", "0 selects a free port.", min=0, max=65535, metavar="N")
    ] = 2222,
    keys_path: Annotated[
        Path | None,
        _create_option("--authorized-keys", "Default: ~/.ssh/authorized_keys.", metavar="FILE"),
    ] = None,
    is_public: Annotated[
        bool, _create_option("--public", "Require no key of viewers, and mask.")
    ] = False,
    is_unmasked: Annotated[
        bool, _create_option("--no-mask", "With --public, show account names and links.")
    ] = False,
    presenter_keys_path: Annotated[
        Path | None,
        _create_option("--presenter", "Public keys that may log in as presenter@.", metavar="FILE"),
    ] = None,
    max_viewers: Annotated[
        int, _create_option("--viewers", "Maximum concurrent viewers.", min=1, max=200, metavar="N")
    ] = 20,
    idle: Annotated[
        str | None,
        _create_option("--idle", "Disconnect after this long idle: 1h.", metavar="SPAN|never"),
    ] = None,
) -> None:
    """Serve the monitor over SSH."""
    if is_public and keys_path:
        raise InputError("--public and --authorized-keys are mutually exclusive.")
    if is_unmasked and (options.mask or options.hide):
        raise InputError("--no-mask cannot be combined with --mask or --hide. Omit one.")
    options.mask |= is_public and not is_unmasked
    if not host.strip():  # as from an unset shell variable; it would bind every address
        raise InputError(f"--host is empty. Try {LOOPBACK}, or 0.0.0.0 for all addresses.")
    # A private tour may be an unattended display.
    idle = idle or ("never" if options.tour and not is_public else "1h")
    if not (idle_seconds := math.inf if idle.lower() == "never" else parse_duration(idle)):
        raise InputError(f"--idle {idle} is not a duration. Try 30m, 12h or never.")
    keys_path = None if is_public else keys_path or Path.home() / ".ssh/authorized_keys"
    config = ServerConfig(host, port, keys_path, presenter_keys_path, max_viewers, idle_seconds)
    display = options.build_display_options()
    options.ignore_user_settings()
    run_server(options.build_replay_config(), display, config)
