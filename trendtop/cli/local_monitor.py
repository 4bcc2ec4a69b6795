"""Runs the monitor on this process's terminal, with its playback, alert sink and exporter."""

import gc
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from replay.core.errors import InputError
from replay.engine.config import ReplayConfig
from replay.lookups.accounts.model_worker import ModelWorker
from replay.playback.playback import Playback
from trendtop.config.settings_file import get_settings_path
from trendtop.delivery.dispatcher import DeliveryConfig, open_dispatcher
from tui.actions.commands import COMMAND_GROUPS
from tui.app.monitor import MonitorApp
from tui.state.keymap import Keymap
from tui.state.options import DisplayOptions
from tui.state.preferences import Preferences

STDIN_DESCRIPTOR = 0  # Textual reads keys from it
HANGUP_POLL_SECONDS = 0.25


def run_monitor(
    config: ReplayConfig,
    preferences: Preferences,
    options: DisplayOptions,
    delivery: DeliveryConfig | None = None,
    rings_bell: bool = False,
) -> None:
    """Block until the user quits. Raises `InputError` if the analysis fails."""
    try:
        Keymap(COMMAND_GROUPS, preferences.keys)  # validates before the worker process starts
    except InputError as error:
        raise InputError(f"{get_settings_path()}: {error}") from None

    model_worker = ModelWorker(config)
    with Playback(config) as playback, ExitStack() as workers:
        workers.callback(model_worker.stop)
        _reopen_stdin_as_terminal()  # after the worker has inherited the original stdin
        # The status bar shows the errors, so nothing is logged.
        sink = workers.enter_context(
            open_dispatcher(
                delivery or DeliveryConfig(), config, lambda _: None, subprocess.DEVNULL
            )
        )
        app = MonitorApp(
            playback,
            model_worker,
            options,
            preferences,
            exporter=None if options.is_guest else partial(write_unique_file, Path()),
            alert_sink=sink,
            rings_bell=rings_bell,
        )
        signal.signal(signal.SIGTERM, lambda *_: app.exit())
        if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # nohup sets SIG_IGN
            # If the terminal has closed, `_exit_on_hangup` exits instead.
            signal.signal(
                signal.SIGHUP, lambda *_: app.exit() if os.isatty(STDIN_DESCRIPTOR) else None
            )
        gc.freeze()  # a full collection that scanned the imported modules would stall the screen
        gc.enable()
        with _exit_on_hangup(model_worker.stop, playback.stop):
            app.run()
        if message := playback.error_message or app.state.error_message:
            raise InputError(message)
        if app.return_code:
            raise SystemExit(app.return_code)


def write_unique_file(directory: Path, file_name: str, text: str) -> str:
    """Write `text` without overwriting a file, adding -2, -3... if needed. Return the name used."""
    requested = path = directory / file_name
    suffixes = count(2)
    while True:
        try:
            with path.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
        except FileExistsError:
            path = requested.with_stem(f"{requested.stem}-{next(suffixes)}")
        else:
            return path.name


def _reopen_stdin_as_terminal() -> None:
    if not os.isatty(STDIN_DESCRIPTOR):
        descriptor = os.open(os.ttyname(sys.stderr.fileno()), os.O_RDONLY | os.O_NOCTTY)
        os.dup2(descriptor, STDIN_DESCRIPTOR)
        os.close(descriptor)


@contextmanager
def _exit_on_hangup(*stop_callbacks: Callable[[], None]) -> Iterator[None]:
    """Exit if the terminal closes, with or without SIGHUP, as when an SSH connection drops.

    This bypasses Textual, which would spin on the closed input and block on the closed output.
    """
    finished = threading.Event()

    def poll_terminal() -> None:
        while not finished.wait(HANGUP_POLL_SECONDS):
            if not os.isatty(STDIN_DESCRIPTOR):
                for stop in stop_callbacks:
                    stop()
                os._exit(1)

    threading.Thread(target=poll_terminal, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
