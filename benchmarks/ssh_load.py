"""Measures key latency of `serve` with many OpenSSH clients on loopback.

usage: python benchmarks/ssh_load.py [FILE...] [--viewers 20] [--size 120x40] [--seconds 30]

The default input is the sample. Each client plays from a different hour and presses one of `KEYS`
about every two seconds. Latency ends when the client outputs the new panel text. Requires Linux.
"""

import argparse
import asyncio
import os
import pty
import re
import statistics
import sys
import tempfile
import termios
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from random import Random

# Each key, with a pattern that appears only in the resulting screen.
KEYS = [("3", "Sat.*Sun"), ("o", "Order:"), ("?", "the overview"), ("0", "today")]
THINK_TIME_SECONDS = 1.0, 3.0  # range of the delay between a response and the next key
QUEUED_KEY_COUNT = 200
IDLE_SECONDS = 20  # after the last viewer has left, for the server to free its memory
ESCAPE_SEQUENCE = re.compile(rb"\x1b\[[0-?]*[@-~]")


class SshClient:
    async def open_session(self, ssh_command: list[str], home: str, size: tuple[int, int]) -> None:
        self.master_fd, slave_fd = pty.openpty()
        termios.tcsetwinsize(slave_fd, size[::-1])
        self.output, self.has_output = b"", asyncio.Event()
        self.latencies, self.frame_times = [], []
        options = "StrictHostKeyChecking=no", f"UserKnownHostsFile={home}/known_hosts"
        self.process = await asyncio.create_subprocess_exec(
            *ssh_command, "-F", "none", "-oPubkeyAuthentication=no", *(f"-o{o}" for o in options),
            stdin=slave_fd, stdout=slave_fd, stderr=slave_fd,
            env={"PATH": os.environ["PATH"], "TERM": "xterm-256color"},
        )  # fmt: skip
        asyncio.get_running_loop().add_reader(self.master_fd, self._read_output)
        await self.wait_for_text("posts/h" if size[0] >= 100 else "/h")

    def close_session(self) -> None:
        asyncio.get_running_loop().remove_reader(self.master_fd)
        self.process.terminate()

    def _read_output(self) -> None:
        data = os.read(self.master_fd, 1 << 16)
        self.output += data
        self.has_output.set()
        if b"trendtop" in data:  # the header, which a tick redraws for its clock
            self.frame_times.append(time.monotonic())

    async def wait_for_text(self, pattern: str, timeout_seconds: float = 120) -> None:
        async with asyncio.timeout(timeout_seconds):
            while not re.search(pattern.encode(), ESCAPE_SEQUENCE.sub(b"", self.output), re.DOTALL):
                self.has_output.clear()
                await self.has_output.wait()

    async def press_keys(self, rng: Random, deadline: float) -> None:
        self.frame_times.clear()
        for key, expected in cycle(KEYS):
            await asyncio.sleep(rng.uniform(*THINK_TIME_SECONDS))
            if (start_time := time.monotonic()) > deadline:
                return
            self.output = b""
            os.write(self.master_fd, key.encode())
            await self.wait_for_text(expected)
            self.latencies.append(time.monotonic() - start_time)


def get_memory(pid: int, field: str) -> list[int]:
    """Return the bytes of `field` for `pid` and its descendants. Shared pages count repeatedly."""
    directory = Path(f"/proc/{pid}")
    size = int(re.search(rf"{field}:\s*(\d+)", (directory / "status").read_text())[1]) * 1024
    children = [
        int(c) for file in directory.glob("task/*/children") for c in file.read_text().split()
    ]
    return [size, *(*get_memory(child, field) for child in children)]


async def run_benchmark(arguments: argparse.Namespace, home: str) -> None:
    count, size = arguments.viewers, tuple(map(int, arguments.size.split("x")))
    server = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "trendtop", "serve", *arguments.files),
        *("--public", "--port", "0", "--viewers", str(count)),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=os.environ | {"XDG_DATA_HOME": home, "XDG_CONFIG_HOME": home},
    )
    viewers = [SshClient() for _ in range(count)]
    try:
        ssh_command = (await server.stdout.readline()).decode().split()
        await viewers[0].open_session(ssh_command, home, size)
        os.write(viewers[0].master_fd, b"G")
        await viewers[0].wait_for_text("ended")  # the analysis has reached its peak memory
        os.write(viewers[0].master_fd, b"{{{6")
        with suppress(TimeoutError):  # likewise the model worker, if it has enough data
            await viewers[0].wait_for_text("learned up to", timeout_seconds=60)
        os.write(viewers[0].master_fd, b"0")
        start_time = time.monotonic()
        await asyncio.gather(
            *(viewer.open_session(ssh_command, home, size) for viewer in viewers[1:])
        )
        print(f"{count - 1} viewers joined at once in {time.monotonic() - start_time:.1f} s")
        for hours, viewer in enumerate(viewers):
            os.write(viewer.master_fd, f"t+{hours + 1}h\r ".encode())
        await asyncio.sleep(count / 4)
        deadline = time.monotonic() + arguments.seconds
        await asyncio.gather(*(v.press_keys(Random(n), deadline) for n, v in enumerate(viewers)))
        peak_memory = get_memory(server.pid, "VmHWM")
        start_time, viewers[0].output = time.monotonic(), b""
        os.write(viewers[0].master_fd, b"]" * QUEUED_KEY_COUNT + b"0?")
        await viewers[0].wait_for_text("the overview")
        print(f"a key behind {QUEUED_KEY_COUNT} seeks: {time.monotonic() - start_time:.2f} s")
        for viewer in viewers:
            viewer.close_session()
        await asyncio.sleep(IDLE_SECONDS)
        idle_memory = get_memory(server.pid, "VmRSS")
    finally:
        server.terminate()
        await server.wait()
    latencies_ms = [1000 * seconds for viewer in viewers for seconds in viewer.latencies]
    frame_rate = (
        statistics.median(len(viewer.frame_times) for viewer in viewers) / arguments.seconds
    )
    print(f"{count} viewers at {arguments.size}, {len(latencies_ms)} keys")
    print(f"key to screen: median {statistics.median(latencies_ms):.0f} ms, ", end="")
    print(f"95th percentile {statistics.quantiles(latencies_ms, n=20)[-1]:.0f} ms (target 200)")
    for label, sizes in ("at the peak", peak_memory), ("with no viewers", idle_memory):
        print(f"memory {label}: server {sizes[0] >> 20} MB, workers {sum(sizes[1:]) >> 20} MB")
    print(f"each viewer's clock is redrawn {frame_rate:.1f} times a second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*")
    parser.add_argument("--viewers", type=int, default=20)
    parser.add_argument("--size", default="120x40")
    parser.add_argument("--seconds", type=float, default=30)
    with tempfile.TemporaryDirectory() as home:
        asyncio.run(run_benchmark(parser.parse_args(), home))
