"""Writes raw messages to a directory, in one zstd file for each hour.

Each write appends one complete frame, and no run appends to the file of an earlier run. So
everything written before a crash stays readable.
"""

import errno
import fcntl
import os
import shutil
import time
from collections import deque
from collections.abc import Iterator, Sequence
from compression import zstd
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec

from analytics.core.times import HOUR
from replay.core.errors import InputError
from replay.live.file_tail import COMPRESSED_READ_BYTES, FilePosition
from replay.live.line_decoder import LineDecoder, split_records
from replay.live.recording import retention
from replay.sources.archives import ARCHIVE_ERRORS

FILE_TIME_FORMAT = "%Y-%m-%dT%H%M%SZ"  # the time of the first write, in UTC
FILE_PATTERN = "????-??-??T??????Z.*.zst"
RESUME_STATE_FILE = ".source.json"  # hidden, so that a replay ignores it
DEDUPLICATION_WINDOW = 200_000  # messages, at least; more than a reconnection ever repeats
MAX_RECENT_MESSAGES = 100  # searched for a resume cursor
# Recording stops before the free space falls below the smaller of these.
RESERVED_DISK_BYTES, RESERVED_DISK_FRACTION = 10**9, 0.05


class ResumeState(msgspec.Struct, frozen=True):
    """The content of `RESUME_STATE_FILE`. It may lag behind the messages, but never leads them."""

    host: str | None = msgspec.field(default=None, name="host")
    positions: dict[int, FilePosition] = msgspec.field(default={}, name="positions")  # by inode


class DirectoryLockedError(InputError):
    """Another recorder holds the lock on the directory."""


class Recorder:
    def __init__(
        self,
        directory: Path,
        retention_seconds: int | None = None,
        default_retention_seconds: int | None = None,
    ) -> None:
        """Expired files are deleted. `resolve_retention_policy` explains the two durations."""
        self._directory = directory
        self._retention = retention_seconds, default_retention_seconds
        self._file_descriptor: int | None = None
        self._file_key: tuple[float, bytes] | None = None  # (hour, header) of the open file
        self._seen_hashes: deque[set[int]] = deque([set(), set()], maxlen=2)  # two generations
        self.resume_state = ResumeState()
        self.resume_time_ns: int | None = None  # when an earlier run saved `resume_state`
        self.recent_messages: list[bytes] = []  # of earlier runs
        self.written_count = self.duplicate_count = 0

    def __enter__(self) -> Self:
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._directory_descriptor = os.open(self._directory, os.O_RDONLY)
        stored = retention.load_retention_policy(self._directory)
        policy = retention.resolve_retention_policy(stored, *self._retention)
        with ExitStack() as on_failure:
            on_failure.callback(os.close, self._directory_descriptor)
            try:
                fcntl.flock(self._directory_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if stored and policy and policy.seconds > stored.seconds:  # for the lock's holder
                    extended = msgspec.structs.replace(stored, seconds=policy.seconds)
                    self._replace_file(retention.RETENTION_FILE, extended)
                message = f"{self._directory} already has a recorder. Give another -o."
                raise DirectoryLockedError(message) from None
            if policy != stored:
                (self._directory / retention.RETENTION_FILE).unlink(missing_ok=True)
            self._prune_files(policy)  # before any write, since the disk may be full
            self._check_free_space(0)
            if policy and policy != stored:
                self._replace_file(retention.RETENTION_FILE, policy)
            self._load_state()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._close_file()
        os.close(self._directory_descriptor)

    def list_files(self) -> list[Path]:
        return sorted(filter(_parse_file_timestamp, self._directory.glob(FILE_PATTERN)))

    def write_messages(self, messages: Sequence[bytes], header: bytes = b"") -> None:
        """Append newline-terminated `messages`, without duplicates. CSV rows need a `header`."""
        older, newer = self._seen_hashes
        unseen = [
            message
            for message in dict.fromkeys(messages)
            if hash(message) not in newer and hash(message) not in older
        ]
        self.duplicate_count += len(messages) - len(unseen)
        if not unseen:
            return
        now, data = time.time(), b"".join(unseen)
        if self._file_descriptor is None or self._file_key != (now // HOUR, header):
            self._close_file()
            self._prune_files(retention.load_retention_policy(self._directory))
            self._file_descriptor = self._create_file(now, "csv" if header else "jsonl")
            self._file_key = now // HOUR, header
            data = header + data
        frame = memoryview(zstd.compress(data))
        self._check_free_space(len(frame))
        while frame:
            frame = frame[os.write(self._file_descriptor, frame) :]
        os.fsync(self._file_descriptor)
        self.written_count += len(unseen)
        newer.update(map(hash, unseen))
        if len(newer) >= DEDUPLICATION_WINDOW:
            self._seen_hashes.append(set())

    def save_resume_state(self, state: ResumeState) -> None:
        if state != self.resume_state:
            self._replace_file(RESUME_STATE_FILE, state)
            self.resume_state = state

    def _replace_file(self, name: str, content: msgspec.Struct) -> None:
        """Write `content` as JSON, atomically."""
        temporary_path = self._directory / f"{name}.new"
        temporary_path.touch(0o600)
        with temporary_path.open("wb") as file:
            file.write(msgspec.json.encode(content))
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(self._directory / name)

    def _check_free_space(self, write_bytes: int) -> None:
        """Raise `OSError` if writing `write_bytes` would use the reserved space."""
        disk = shutil.disk_usage(self._directory)
        reserved = min(RESERVED_DISK_BYTES, RESERVED_DISK_FRACTION * disk.total)
        if disk.total and disk.free - write_bytes < reserved:  # some file systems report no size
            message = f"the disk is nearly full, and its last {reserved / 1e6:,.0f} MB are reserved"
            raise OSError(errno.ENOSPC, message)

    def _load_state(self) -> None:
        with suppress(OSError, msgspec.DecodeError):
            state_path = self._directory / RESUME_STATE_FILE
            self.resume_state = msgspec.json.decode(state_path.read_bytes(), type=ResumeState)
            self.resume_time_ns = state_path.stat().st_mtime_ns
        for path in reversed(self.list_files()):
            messages = deque(_read_complete_messages(path), DEDUPLICATION_WINDOW)
            self._seen_hashes[0].update(map(hash, messages))
            self.recent_messages = [*messages, *self.recent_messages][-MAX_RECENT_MESSAGES:]
            if len(self._seen_hashes[0]) >= DEDUPLICATION_WINDOW:
                break

    def _create_file(self, now: float, extension: str) -> int:
        """Return the descriptor of a file whose name sorts last, even if the clock went back."""
        previous = max(map(_parse_file_timestamp, self.list_files()), default=0)
        file_time = datetime.fromtimestamp(max(int(now), previous + 1), UTC)
        path = self._directory / f"{file_time:{FILE_TIME_FORMAT}}.{extension}.zst"
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        os.fsync(self._directory_descriptor)
        return descriptor

    def _close_file(self) -> None:
        if self._file_descriptor is not None:
            os.close(self._file_descriptor)
            self._file_descriptor = None

    def _prune_files(self, policy: retention.RetentionPolicy | None) -> None:
        """Delete expired files, and those that a crash or a full disk left empty."""
        for path in self.list_files():
            timestamp = _parse_file_timestamp(path)
            is_expired = (
                policy and policy.start_timestamp <= timestamp < time.time() - policy.seconds - HOUR
            )
            if is_expired or not path.stat().st_size:
                path.unlink(missing_ok=True)


def _parse_file_timestamp(path: Path) -> int:
    """Return 0 if the name does not match `FILE_TIME_FORMAT`."""
    with suppress(ValueError):
        file_time = datetime.strptime(path.name.partition(".")[0], FILE_TIME_FORMAT)
        return int(file_time.replace(tzinfo=UTC).timestamp())
    return 0


def _read_complete_messages(path: Path) -> Iterator[bytes]:
    decoder, partial_row = LineDecoder(path.name), b""
    with path.open("rb") as file, suppress(*ARCHIVE_ERRORS):
        while raw := file.read(COMPRESSED_READ_BYTES):
            for chunk in decoder.decode_bytes(raw):
                records, partial_row = split_records(partial_row + chunk.data, chunk.is_json)
                yield from records
