"""Jetstream messages of both versions, a loopback server for them, and a trendtop subprocess."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from replay.live.line_decoder import LineDecoder
from tests.support.stream_factories import (
    START_TIMESTAMP,
    make_background_posts,
    make_event_posts,
    merge_posts,
)
from tests.support.waiting import wait_until

POST, REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
ENDPOINTS = {1: "/subscribe", 2: "/xrpc/network.bsky.jetstream.subscribeEvents"}
MIN_TIME_CURSOR = 1e15  # a smaller cursor is a sequence number


def make_post_uri(author, key):
    return f"at://did:plc:{author}/{POST}/{key}"


def make_commit(timestamp, author, key, text=None, repost_of=None, delete=False):
    post = {"text": text, "createdAt": "1999-01-01T00:00:00Z"}
    record = {"subject": {"uri": repost_of}} if repost_of else post
    commit = {"collection": REPOST if repost_of else POST, "rkey": key}
    commit |= {"operation": "delete"} if delete else {"operation": "create", "record": record}
    return {"did": f"did:plc:{author}", "time_us": round(timestamp * 1e6), "commit": commit}


def encode_message(commit, version=1, seq=0):
    if version == 1:
        return json.dumps(commit)
    time = datetime.fromtimestamp(commit["time_us"] / 1e6, UTC)
    header = {"seq": seq, "did": commit["did"], "time": f"{time:%Y-%m-%dT%H:%M:%S.%fZ}"}
    return json.dumps({"$type": "message", "payload": header | commit["commit"]})


def encode_lines(commits):
    return "".join(encode_message(commit) + "\n" for commit in commits).encode()


def make_commit_stream(hours=4):
    """Return background posts, an event, and a cascade whose root is deleted at 01:30."""
    posts = merge_posts(
        make_background_posts(hours, rate=120), make_event_posts(7200, count=60, minutes=60)
    )
    commits = [
        make_commit(time.timestamp(), author, id, text)
        for id, time, author, text in posts.select("id", "time", "author", "text").rows()
    ]
    start, root_uri = START_TIMESTAMP + 3600, make_post_uri("keeper", "regret")
    commits += [
        make_commit(start, "keeper", "regret", "lighthouse secrets"),
        *(make_commit(start + 9 * n, f"fan{n}", "r", repost_of=root_uri) for n in range(1, 151)),
        make_commit(start + 1800, "keeper", "regret", delete=True),
    ]
    return sorted(commits, key=lambda commit: commit["time_us"])


class JetstreamServer:
    """Sends `commits` from the client's cursor on, and any appended later. Seq starts at 1."""

    def __init__(self, version=1):
        self.version, self.commits, self.queries = version, [], []
        self.disconnect_after = self.stall_after = None  # messages on each connection
        self.first_frames = []  # sent at the start of each connection
        self.oldest_seq = 0  # version 2 rejects an older cursor
        self._stop = threading.Event()
        self._server = serve(
            self._send_commits, "127.0.0.1", 0, process_request=self._check_request
        )
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}{ENDPOINTS[version]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._stop.set()
        self._server.shutdown()

    def encode_messages(self):
        return [
            encode_message(commit, self.version, seq).encode()
            for seq, commit in enumerate(self.commits, 1)
        ]

    def _check_request(self, connection, request):
        self.queries.append(query := parse_qs(urlsplit(request.path).query))
        if urlsplit(request.path).path != ENDPOINTS[self.version]:
            return connection.respond(404, "")
        if self.version == 2 and "wantedCollections" in query:
            return connection.respond(400, "InvalidRequest")
        if self.version == 2 and int(query.get("cursor", [self.oldest_seq])[0]) < self.oldest_seq:
            return connection.respond(400, '{"error": "CursorTooOld"}')
        return None

    def _send_commits(self, connection):
        cursor = int(parse_qs(urlsplit(connection.request.path).query).get("cursor", [0])[0])
        if cursor >= MIN_TIME_CURSOR:
            cursor = 1 + sum(commit["time_us"] < cursor for commit in self.commits)
        index = first_index = max(cursor, self.oldest_seq, 1) - 1
        with suppress(ConnectionClosed):
            for frame in self.first_frames:
                connection.send(json.dumps(frame))
            while not self._stop.is_set() and index - first_index != self.disconnect_after:
                if index < len(self.commits) and index - first_index != self.stall_after:
                    connection.send(encode_message(self.commits[index], self.version, index + 1))
                    index += 1
                else:
                    self._stop.wait(0.01)


def read_recorded_messages(directory):
    paths = sorted(Path(directory).glob("*.zst"))
    chunks = (chunk for path in paths for chunk in LineDecoder("").decode_bytes(path.read_bytes()))
    return b"".join(chunk.data for chunk in chunks).splitlines()


def append_bytes(path, data):
    with path.open("ab") as file:
        file.write(data)


class RunningCommand:
    """A subprocess whose output lines are collected as they are written."""

    def __init__(self, process):
        self.process, self.stdout_lines, self.stderr_lines = process, [], []
        self._readers = [
            threading.Thread(target=self.stdout_lines.extend, args=(process.stdout,)),
            threading.Thread(target=self.stderr_lines.extend, args=(process.stderr,)),
        ]
        for reader in self._readers:
            reader.start()

    def wait_until(self, condition):
        """Fail with the standard error of the process if it exits before `condition()` is true."""
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert condition(), b"".join(self.stderr_lines).decode()

    def wait_for_exit(self):
        exit_code = self.process.wait(60)
        for reader in self._readers:
            reader.join()
        return exit_code


@contextmanager
def start_command(*arguments, **popen_options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    argv = [sys.executable, "-m", "trendtop", *map(os.fspath, arguments)]
    with subprocess.Popen(argv, bufsize=0, **pipes, **popen_options) as process:
        command = RunningCommand(process)
        try:
            yield command
        finally:
            process.kill()
            command.wait_for_exit()
