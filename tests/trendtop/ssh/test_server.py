"""End-to-end tests of `trendtop serve` and `trendtop --locked`."""

import asyncio
import os
import signal
import socket
import sys
from asyncio.subprocess import PIPE
from datetime import UTC, datetime

import pytest

from replay.core.errors import InputError
from tests.trendtop.ssh.openssh_client import (
    LEAVE_ALTERNATE_SCREEN,
    TerminalProcess,
    build_ssh_options,
)
from trendtop.ssh.authorized_keys import read_authorized_keys
from trendtop.ssh.key_authentication import load_host_key

TRENDTOP = sys.executable, "-m", "trendtop"
TIMEOUT_SECONDS = 60
SETTINGS = 'watches = ["hushhush"]\n'


@pytest.fixture
def user_home(home, monkeypatch):
    """A home directory with a settings file, and `viewer` in ~/.ssh/authorized_keys."""
    for name in "XDG_CONFIG_HOME", "XDG_DATA_HOME":
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("HOME", str(home))
    (home / ".ssh").mkdir()
    (home / "keys").rename(home / ".ssh/authorized_keys")
    (home / "trendtop").mkdir()
    (home / "trendtop/settings.toml").write_text(SETTINGS)
    return home


async def assert_no_file_access(client, home):
    await client.wait_for_text("UTC")
    assert "hushhush" not in await client.send_keys("w", "Watch a word")
    await client.send_keys("ferry\rmgulls\rTE", "Saving is turned off")
    assert str(home.parent) not in await client.send_keys("i", "skipped")
    assert (home / "trendtop/settings.toml").read_text() == SETTINGS
    assert not list(home.glob("trendtop-*"))


async def test_serve_defaults_to_loopback_and_user_keys_and_stops_on_sigterm(user_home, recording):
    server = await asyncio.create_subprocess_exec(
        *TRENDTOP, "serve", recording, "--port", "0", stdout=PIPE, stderr=PIPE, cwd=user_home
    )
    try:
        line = await asyncio.wait_for(server.stdout.readline(), TIMEOUT_SECONDS)
        ssh, _, port, host = line.decode().split()
        assert (ssh, host) == ("ssh", "127.0.0.1")
        client = TerminalProcess(
            [ssh, *build_ssh_options(user_home, port, "viewer"), host], user_home
        )
        await assert_no_file_access(client, user_home)
    finally:
        server.send_signal(signal.SIGTERM)
    await client.wait_for_text("The server has stopped")
    assert LEAVE_ALTERNATE_SCREEN in client.raw_output
    # Workers inherit the pipes, so this also waits for them to exit.
    _, log = await asyncio.wait_for(server.communicate(), TIMEOUT_SECONDS)
    assert server.returncode == 0
    assert load_host_key().get_fingerprint().encode() in log
    assert b"Traceback" not in log
    client.close()


async def test_locked_monitor_ignores_settings_and_writes_no_files(
    user_home, recording, monkeypatch
):
    monkeypatch.chdir(user_home)
    variables = [f"{name}={os.environ[name]}" for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME")]
    client = TerminalProcess(["env", *variables, *TRENDTOP, recording, "--locked"], user_home)
    try:
        await assert_no_file_access(client, user_home)
    finally:
        client.close()


def test_host_key_is_generated_once_and_must_be_private(user_home):
    assert load_host_key() == load_host_key()
    path = user_home / "trendtop/host_key"
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    with pytest.raises(InputError, match="accessible to other users"):
        load_host_key()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_authorized_keys_detects_encoding_and_counts_invalid_lines(home, encoding):
    lines = (home / "viewer.pub").read_text(), "# ours\n\n", "ssh-rsa cut\n"
    (home / "keys").write_text("".join(lines), encoding, newline="\r\n")
    authorized_keys = read_authorized_keys(home / "keys")
    assert (authorized_keys.key_count, authorized_keys.invalid_line_count) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--authorized-keys absent", "absent: No such file"),
        ("--authorized-keys viewer", "contains no public key"),
        ("--presenter presenter", "Pass a .pub file"),
        ("--public --authorized-keys viewer.pub", "mutually exclusive"),
        ("--public --no-mask --mask", "--no-mask cannot be combined"),
        ("--idle soon", "not a duration"),
        ("--host=", "--host is empty"),
        ("--hide absent", "after --hide"),
    ],
)
def test_invalid_option_prints_one_error_line(
    trendtop, user_home, recording, monkeypatch, arguments, cause
):
    monkeypatch.chdir(user_home)
    code, out, err = trendtop("serve", recording, *arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(("file", "cause"), [("absent.csv", b"no such"), (None, b"in use")])
async def test_startup_failure_prints_no_ssh_command(user_home, recording, file, cause):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        port = f"--port={occupied_socket.getsockname()[1]}"
        server = await asyncio.create_subprocess_exec(
            *TRENDTOP, "serve", file or recording, port, stdout=PIPE, stderr=PIPE
        )
        out, err = await asyncio.wait_for(server.communicate(), TIMEOUT_SECONDS)
    assert (server.returncode, out, err.count(b"\n")) == (2, b"", 1)
    assert cause in err


async def test_followed_file_is_served_and_its_errors_appear_only_in_log(user_home):
    (path := user_home / "growing.csv").write_text("no header yet\n")
    arguments = path, "--follow", "--every=1s", "--mask", "--tour", "--port=0"
    server = await asyncio.create_subprocess_exec(
        *TRENDTOP, "serve", *arguments, stdout=PIPE, stderr=PIPE
    )
    try:
        line = await asyncio.wait_for(server.stdout.readline(), TIMEOUT_SECONDS)
        ssh, _, port, host = line.decode().split()
        client = TerminalProcess(
            [ssh, *build_ssh_options(user_home, port, "viewer"), host], user_home
        )
        assert "growing" not in await client.wait_for_text("has a problem")
        with path.open("a") as file:
            file.write(f"time,author,text\n{datetime.now(UTC).isoformat()},zelda,ahoy there\n")
        await client.wait_for_text("● live")
        assert "zelda" not in await client.send_keys("f", "ahoy there")
    finally:
        server.terminate()
    _, log = await asyncio.wait_for(server.communicate(), TIMEOUT_SECONDS)
    assert b"growing.csv" in log
    client.close()
