import asyncio
import math
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace

import asyncssh
import pytest

from replay.engine.config import ReplayConfig
from replay.lookups.accounts.model_worker import ModelWorker
from replay.playback.playback import Playback
from tests.support import tui_recording
from tests.support.waiting import wait_until, wait_until_async
from tests.trendtop.ssh.openssh_client import TerminalProcess, build_ssh_options, generate_key_pair
from trendtop.ssh.config import ServerConfig
from trendtop.ssh.server import start_listener
from trendtop.ssh.session_manager import SessionManager
from tui.state.options import DisplayOptions


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("private") / "posts.jsonl"
    return tui_recording.write_jsonl(path, tui_recording.generate_tweets())


@pytest.fixture(scope="session")
def shared_playback(recording):
    with Playback(ReplayConfig((recording,))) as playback:
        wait_until(lambda: playback.snapshot_log.is_complete)
        yield playback


@pytest.fixture
def home(tmp_path):
    """A directory with three key pairs, and a file `keys` that authorizes only `viewer`."""
    for name in "viewer", "unlisted", "presenter":
        generate_key_pair(tmp_path / name)
    (tmp_path / "keys").write_text((tmp_path / "viewer.pub").read_text())
    return tmp_path


class InProcessServer:
    """The real server on a loopback port, in this process so that tests can inspect sessions."""

    def __init__(self, playback, home):
        self._playback, self._home, self._clients = playback, home, []

    async def start(self, **overrides):
        key_paths = self._home / "keys", self._home / "presenter.pub"
        config = replace(ServerConfig("127.0.0.1", 0, *key_paths, 5, math.inf), **overrides)
        display = DisplayOptions("harbour", 1, tui_recording.NOON + 3000)
        model_worker = ModelWorker(self._playback.config)
        self.manager = SessionManager(self._playback, model_worker, display, config)
        host_key = asyncssh.generate_private_key("ssh-ed25519")
        self._listener = await start_listener(self.manager, host_key)
        self._tick_task = asyncio.create_task(self.manager.run_tick_loop())

    def start_client(self, *arguments, program="ssh", key="viewer", **terminal_options):
        options = build_ssh_options(self._home, self._listener.get_port(), key)
        command = [program, *options, *map(str, arguments)]
        self._clients.append(TerminalProcess(command, self._home, **terminal_options))
        return self._clients[-1]

    async def open_session(self, *arguments, user="guest", **client_options):
        """Return a connected client, with the server's `session` and `monitor` as attributes."""
        client = self.start_client(*arguments, f"{user}@127.0.0.1", **client_options)
        await client.wait_for_text("stadium")
        client.session = self.manager.sessions[-1]
        client.monitor = client.session.monitor
        return client

    async def stop(self):
        for client in self._clients:
            client.close()
        await wait_until_async(lambda: not self.manager.sessions)
        assert not self._tick_task.done()
        self._tick_task.cancel()
        self._listener.close()
        self.manager.model_worker.stop()


@pytest.fixture
async def server(shared_playback, home):
    server = InProcessServer(shared_playback, home)
    with redirect_stdout(sys.stdout), redirect_stderr(sys.stderr):
        yield server
        await server.stop()
