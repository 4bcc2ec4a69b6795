"""Starts the SSH listener, prints how to connect, and serves until SIGINT or SIGTERM."""

import asyncio
import gc
import ipaddress
import logging
import os
import signal
import socket
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import asyncssh

from analytics.text.sanitizer import sanitize_text
from replay.core.errors import InputError
from replay.engine.config import ReplayConfig
from replay.lookups.accounts.model_worker import ModelWorker
from replay.playback.playback import Playback
from trendtop.ssh.authorized_keys import read_authorized_keys
from trendtop.ssh.config import (
    KEEPALIVE_SECONDS,
    MAX_AUTH_ATTEMPTS,
    MAX_PENDING_PER_ADDRESS,
    PRESENTER_USERNAME,
    ServerConfig,
)
from trendtop.ssh.connection import ConnectionHandler
from trendtop.ssh.key_authentication import load_host_key
from trendtop.ssh.session_manager import SessionManager
from tui.app.screen import TICK_SECONDS
from tui.formatting.numbers import format_count
from tui.state.options import DisplayOptions

ALLOWED_ENVIRONMENT_VARIABLES = ["COLORTERM", "NO_COLOR", "LANG", "LC_ALL", "LC_CTYPE"]
SHUTDOWN_TIMEOUT_SECONDS = 3.0  # for sessions to restore their clients' terminals
SWITCH_INTERVAL_SECONDS = 0.001  # how long a lookup thread may hold the GIL and delay rendering
# With twenty sessions, a full garbage collection pauses all of them for 200 ms. The default
# thresholds trigger one per second, and these about one per minute.
GC_THRESHOLDS = 2000, 10, 250


def run_server(replay_config: ReplayConfig, display: DisplayOptions, config: ServerConfig) -> None:
    access_lines = _describe_access(config)
    host_key = load_host_key()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("trendtop").setLevel(logging.INFO)
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    gc.freeze()
    gc.set_threshold(*GC_THRESHOLDS)
    # Each monitor redirects these streams, and sessions do not end in LIFO order.
    with (
        redirect_stdout(sys.stdout),
        redirect_stderr(sys.stderr),
        Playback(replay_config) as playback,
    ):
        manager = SessionManager(playback, ModelWorker(replay_config), display, config)
        try:
            asyncio.run(_serve_until_signal(manager, host_key, access_lines))
        finally:
            manager.model_worker.stop()
        if playback.error_message:
            raise InputError(playback.error_message)


async def _serve_until_signal(
    manager: SessionManager, host_key: asyncssh.SSHKey, access_lines: list[str]
) -> None:
    task = asyncio.create_task(_accept_connections(manager, host_key, access_lines))
    for signal_number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(signal_number, task.cancel)
    with suppress(asyncio.CancelledError):
        await task
    for session in manager.sessions:
        session.close("The server has stopped.")
    with suppress(TimeoutError):
        async with asyncio.timeout(SHUTDOWN_TIMEOUT_SECONDS):
            await asyncio.gather(*(session.task for session in manager.sessions))
            await asyncio.gather(*(connection.wait_closed() for connection in manager.connections))


async def _accept_connections(
    manager: SessionManager, host_key: asyncssh.SSHKey, access_lines: list[str]
) -> None:
    playback = manager.playback
    # Report invalid input files before printing a command that the user would share.
    while not (
        playback.import_progress or playback.recording or playback.status or playback.error_message
    ):
        await asyncio.sleep(TICK_SECONDS / 10)
    if playback.error_message:
        return
    listener = await start_listener(manager, host_key)
    try:
        _print_instructions(manager.config, listener, host_key, access_lines)
        await manager.run_tick_loop()
    finally:
        listener.close()


async def start_listener(
    manager: SessionManager, host_key: asyncssh.SSHKey
) -> asyncssh.SSHAcceptor:
    host, port = manager.config.host, manager.config.port
    try:
        return await asyncssh.listen(
            host,
            port,
            server_factory=partial(ConnectionHandler, manager),
            server_host_keys=[host_key],
            config=None,
            gss_host=None,
            agent_forwarding=False,
            line_editor=False,
            errors="replace",
            accept_env=ALLOWED_ENVIRONMENT_VARIABLES,
            max_startups=None,  # `ConnectionHandler` also counts logins that start no session
            per_source_max_startups=MAX_PENDING_PER_ADDRESS,
            max_auth_tries=MAX_AUTH_ATTEMPTS,
            keepalive_interval=KEEPALIVE_SECONDS,
        )
    except (OSError, UnicodeError) as error:
        errno = getattr(error, "errno", None) or 0
        cause = os.strerror(errno) if errno > 0 else "no such address"
        raise InputError(
            f"Cannot listen on {host} port {port}: {cause}. Try another --host or --port."
        ) from None


def _describe_access(config: ServerConfig) -> list[str]:
    """Return lines that say who can log in. Raise `InputError` if a key file is unusable."""
    viewers = "anyone, with no key"
    if path := config.authorized_keys_path:
        viewers = _describe_key_file(path, "Pass a file to --authorized-keys, or use --public.")
    lines = [f"Viewers: {viewers}; at most {config.max_viewers}."]
    if path := config.presenter_keys_path:
        presenters = _describe_key_file(path, "Pass a .pub file to --presenter.")
        lines.append(f"Presenter: {presenters}; log in as {PRESENTER_USERNAME}@.")
    return lines


def _describe_key_file(path: Path, error_hint: str) -> str:
    try:
        keys = read_authorized_keys(path)
    except InputError as error:
        raise InputError(f"{error} {error_hint}") from None
    description = f"{format_count(keys.key_count, 'key')} in {path}"
    if keys.invalid_line_count:
        description += f" ({format_count(keys.invalid_line_count, 'line')} not read)"
    return sanitize_text(description)


def _print_instructions(
    config: ServerConfig,
    listener: asyncssh.SSHAcceptor,
    host_key: asyncssh.SSHKey,
    access_lines: list[str],
) -> None:
    host, port = listener.sockets[0].getsockname()[:2]
    address, lines = ipaddress.ip_address(host), list(access_lines)
    if address.is_loopback:
        lines.append("Only this machine can connect. For others, add --host 0.0.0.0.")
    lines += f"Host key: {host_key.get_fingerprint()}", "Ctrl-C stops it. To watch:"
    print(*lines, sep="\n", file=sys.stderr)
    hostname = socket.gethostname() if address.is_unspecified else config.host
    print(f"ssh -p {port} {hostname}", flush=True)
