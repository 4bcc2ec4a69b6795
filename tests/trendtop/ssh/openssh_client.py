"""Drives the real OpenSSH client, isolated from the user's agent, config and known hosts."""

import asyncio
import os
import pty
import re
import signal
import subprocess
import termios
from contextlib import suppress

from tests.support.waiting import wait_until_async

LEAVE_ALTERNATE_SCREEN = "\x1b[?1049l"
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[@-~]")


def generate_key_pair(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)


def build_ssh_options(home, port, key_name):
    settings = {
        "Port": port,
        "IdentityFile": home / key_name if key_name else "none",
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "BatchMode": "yes",
        "StrictHostKeyChecking": "accept-new",
        "UserKnownHostsFile": home / "known_hosts",
        "GlobalKnownHostsFile": "none",
        "LogLevel": "info",
    }
    return ["-F", "none", *(f"-o{name}={value}" for name, value in settings.items())]


class TerminalProcess:
    """A process attached to its own pseudo-terminal."""

    def __init__(self, command, home, term="xterm-256color", size=(120, 40)):
        self._master_fd, slave_fd = pty.openpty()
        termios.tcsetwinsize(self._master_fd, size[::-1])
        os.set_blocking(self._master_fd, False)
        self._output = b""
        self.process = subprocess.Popen(
            command,
            stdin=slave_fd,
            stdout=slave_fd,
            stderr=slave_fd,
            env={"PATH": os.environ["PATH"], "HOME": str(home), "TERM": term},
            start_new_session=True,
        )
        os.close(slave_fd)
        # With a full terminal buffer, ssh blocks and forwards no more keys or resizes.
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._master_fd, self._drain_output)

    @property
    def raw_output(self):
        """The output since the last `send_keys`."""
        self._drain_output()
        return self._output.decode(errors="replace")

    @property
    def text(self):
        return _ESCAPE_SEQUENCE.sub("", self.raw_output)

    async def wait_for_text(self, expected):
        await wait_until_async(
            lambda: expected in self.text,
            describe_state=lambda: f"no {expected!r} in {self.text[-3000:]}",
        )
        return self.text

    async def send_keys(self, keys, expected=""):
        self._drain_output()
        self._output = b""
        unsent = keys if isinstance(keys, bytes) else keys.encode()
        while unsent and self.process.poll() is None:
            with suppress(OSError):
                unsent = unsent[os.write(self._master_fd, unsent) :]
            await asyncio.sleep(0)
        return await self.wait_for_text(expected)

    def resize_terminal(self, width, height):
        termios.tcsetwinsize(self._master_fd, (height, width))
        self.process.send_signal(signal.SIGWINCH)

    async def wait_for_exit(self):
        await wait_until_async(lambda: self._drain_output() or self.process.poll() is not None)
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        self._loop.remove_reader(self._master_fd)
        os.close(self._master_fd)

    def _drain_output(self):
        try:
            while data := os.read(self._master_fd, 1 << 16):
                self._output += data
        except BlockingIOError:
            return
        except OSError:
            pass  # EIO: the process has closed the terminal
        self._loop.remove_reader(self._master_fd)
