"""Authentication, rejected SSH features and connection limits."""

import asyncio

import pytest

from tests.support.waiting import wait_until_async
from tests.trendtop.ssh.openssh_client import LEAVE_ALTERNATE_SCREEN
from trendtop.ssh import connection

DESTINATION = "guest@127.0.0.1"


async def is_rejected(client, expected_message="Permission denied"):
    return await client.wait_for_exit() != 0 and expected_message in client.text


async def test_only_listed_key_is_accepted_and_file_is_reread_at_each_login(server, home):
    await server.start()
    client = await server.open_session()
    await client.send_keys("q")
    assert await client.wait_for_exit() == 0
    assert LEAVE_ALTERNATE_SCREEN in client.raw_output
    assert await is_rejected(server.start_client(DESTINATION, key="unlisted"))
    assert await is_rejected(server.start_client(DESTINATION, key=None))
    (home / "keys").write_text((home / "unlisted.pub").read_text())
    assert await is_rejected(server.start_client(DESTINATION))
    (home / "keys").unlink()
    assert await is_rejected(server.start_client(DESTINATION, key="unlisted"))


@pytest.mark.parametrize("restriction", ['command="backup"', "restrict", 'from="192.0.2.1"'])
async def test_restricted_key_gets_no_monitor(server, home, restriction):
    (home / "keys").write_text(f"{restriction} {(home / 'viewer.pub').read_text()}")
    await server.start()
    client = server.start_client(DESTINATION)
    assert await client.wait_for_exit() != 0
    assert "Events" not in client.text


@pytest.mark.parametrize("public", [True, False])
async def test_presenter_login_always_requires_presenter_key(server, public, caplog):
    caplog.set_level("INFO", "trendtop")
    await server.start(**{"authorized_keys_path": None} if public else {})
    assert not (await server.open_session(key=None if public else "viewer")).session.is_presenter
    assert await is_rejected(server.start_client("presenter@127.0.0.1"))
    await wait_until_async(lambda: caplog.text.count("A login from 127.0.0.1 failed") == 1)


async def test_commands_and_file_transfers_are_rejected(server, home):
    await server.start()
    output_path = home / "output_path"
    assert await is_rejected(
        server.start_client("-t", DESTINATION, "touch", output_path), "exec request failed"
    )
    assert await is_rejected(server.start_client("-T", DESTINATION), "needs a terminal")
    assert await is_rejected(
        server.start_client(DESTINATION, program="sftp"), "subsystem request failed"
    )
    assert (
        await server.start_client(
            "-O", home / "keys", f"{DESTINATION}:{output_path}", program="scp"
        ).wait_for_exit()
        != 0
    )
    assert not output_path.exists()


async def test_port_and_socket_forwarding_are_rejected(server, home):
    await server.start()
    connections = []
    async with await asyncio.start_server(
        lambda *streams: connections.append(streams), "127.0.0.1"
    ) as target_server:
        target = f"127.0.0.1:{target_server.sockets[0].getsockname()[1]}"
        assert await is_rejected(server.start_client("-W", target, DESTINATION), "open failed")
        for bind_address in "0", home / "socket":
            client = server.start_client(
                "-N", "-oExitOnForwardFailure=yes", f"-R{bind_address}:{target}", DESTINATION
            )
            assert await is_rejected(client, "forwarding failed")
    assert not connections
    assert not (home / "socket").exists()


async def test_viewer_limit_rejects_viewers_but_not_presenter(server):
    await server.start(max_viewers=1)
    first = await server.open_session()
    assert await is_rejected(server.start_client(DESTINATION), "viewer limit")
    await server.open_session(user="presenter", key="presenter")
    first.process.kill()
    await wait_until_async(lambda: len(server.manager.sessions) == 1)
    await server.open_session()


async def test_pending_connections_are_limited_and_time_out(server, monkeypatch):
    monkeypatch.setattr(connection, "MAX_PENDING_CONNECTIONS", 1)
    await server.start()
    active = await server.open_session()
    pending = server.start_client("-N", DESTINATION)
    await wait_until_async(lambda: len(server.manager.connections) == 2)
    assert await server.start_client(DESTINATION).wait_for_exit() == 255
    pending.process.kill()
    await wait_until_async(lambda: len(server.manager.connections) == 1)
    monkeypatch.setattr(connection, "LOGIN_TIMEOUT_SECONDS", 0.5)
    assert await server.start_client("-N", DESTINATION).wait_for_exit() == 255
    await active.send_keys("?", "Keyboard shortcuts")


async def test_idle_timeout_restores_terminal_and_prints_reason(server):
    await server.start(idle_timeout_seconds=0.5)
    client = server.start_client(DESTINATION)
    assert await is_rejected(client, "being idle")
    assert client.raw_output.index(LEAVE_ALTERNATE_SCREEN) < client.raw_output.index("being idle")
