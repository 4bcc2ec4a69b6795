"""`trendtop watch`."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Annotated, Literal

from typer import Option

from replay.core.errors import InputError
from trendtop.cli.monitor_options import MonitorOptions
from trendtop.cli.options import (
    BellOption,
    MetricsOption,
    NotifyOption,
    OnAlertOption,
    expand_options,
)
lazy from trendtop.cli.local_monitor import run_monitor
lazy from trendtop.delivery.dispatcher import DeliveryConfig


@expand_options
def run_watch(
    options: MonitorOptions,
    on_alert: OnAlertOption = None,
    urls: NotifyOption = None,
    metrics_address: MetricsOption = None,
    bell: BellOption = False,
    theme: Annotated[
        Literal["dark", "light", "terminal"] | None,
        Option("--theme", help="The color theme; 'terminal' uses the terminal's palette."),
    ] = None,
    ascii_only: Annotated[
        bool | None, Option("--ascii/--unicode", help="Draw with ASCII characters only.")
    ] = None,
    locked: Annotated[
        bool, Option("--locked", help="For other people: no saving, and none of your settings.")
    ] = False,
) -> None:
    """Replay a recording on the monitor."""
    with _redact_errors() if locked else nullcontext():
        display_options = replace(options.build_display_options(), is_guest=locked)
        if locked:
            options.ignore_user_settings()
        if sys.stdout.isatty() and sys.stderr.isatty():  # Textual writes to stderr
            gc.disable()  # imports create no garbage; `run_monitor` enables it again
            config, preferences = options.build_replay_config(), options.build_screen_preferences()
            preferences.theme = theme or preferences.theme
            preferences.ascii = preferences.ascii if ascii_only is None else ascii_only
            delivery = DeliveryConfig(on_alert, urls or (), preferences.notify, metrics_address)
            return run_monitor(config, preferences, display_options, delivery, bell)
        if not options.follow:
            options.build_replay_config().open_store()  # an input error is more useful to report
    raise InputError("The monitor needs a terminal. For a pipe or a file, use 'trendtop analyze'.")


@contextmanager
def _redact_errors() -> Iterator[None]:
    """Replace the message of an `InputError`, which can contain the host's paths."""
    try:
        yield
    except InputError:
        raise InputError("The monitor failed. Run it without --locked to see the cause.") from None
