"""The retention policy of a recording directory, which later runs must respect."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

RETENTION_FILE = ".retention.json"  # hidden, so that a replay ignores it


class RetentionPolicy(msgspec.Struct, frozen=True):
    """The content of `RETENTION_FILE`. A directory without one never expires."""

    seconds: int
    start_timestamp: int = 0  # earlier files were written without a policy, and do not expire


def load_retention_policy(directory: Path) -> RetentionPolicy | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((directory / RETENTION_FILE).read_bytes(), type=RetentionPolicy)
    return None


def resolve_retention_policy(
    stored: RetentionPolicy | None, explicit_seconds: int | None, default_seconds: int | None
) -> RetentionPolicy | None:
    """Only `explicit_seconds` can expire a file that `stored` retains."""
    if explicit_seconds:
        return RetentionPolicy(explicit_seconds)
    if not default_seconds:
        return None
    if stored:
        return RetentionPolicy(max(stored.seconds, default_seconds), stored.start_timestamp)
    return RetentionPolicy(default_seconds, int(time.time()))
