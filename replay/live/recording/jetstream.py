"""Subscription URLs and resume cursors for versions 1 and 2 of Bluesky's Jetstream."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from replay.formats.bluesky import POST_COLLECTION, REPOST_COLLECTION

REWIND_MICROSECONDS = 2_000_000  # instances assign different times to the same post
MAX_FRAME_NAME_LENGTH = 64


@dataclass(frozen=True)
class JetstreamCursor:
    time_us: int
    seq: int | None = None  # version 2 only; valid on one instance


class _Payload(msgspec.Struct):
    seq: int
    time: datetime


class _Message(msgspec.Struct):
    time_us: int | None = None
    payload: _Payload | None = None


class _InfoPayload(msgspec.Struct):
    type: str = msgspec.field(name="$type")
    name: str


class _ControlFrame(msgspec.Struct):
    error: str | None = None
    payload: _InfoPayload | None = None


def parse_control_frame(data: bytes) -> str | None:
    """Return the name of a version 2 error or `#info` frame, and None for any other message."""
    if b'"error"' not in data and b'#info"' not in data:
        return None
    with suppress(msgspec.DecodeError, RecursionError):
        frame = msgspec.json.decode(data, type=_ControlFrame)
        info = frame.payload
        if name := info.name if info and info.type.endswith("#info") else frame.error:
            return re.sub(r"\W", "_", name[:MAX_FRAME_NAME_LENGTH], flags=re.ASCII)  # it is printed
    return None


def create_initial_cursor(url: str, timestamp: float) -> JetstreamCursor | None:
    """Return where a subscription without a cursor started. None if `url` needs no cursor."""
    if not detect_version(url) or "cursor" in dict(parse_qsl(urlsplit(url).query)):
        return None
    return JetstreamCursor(int(timestamp * 1e6))


def detect_version(url: str) -> int | None:
    """Return None if `url` is not a Jetstream endpoint."""
    path = urlsplit(url).path.rstrip("/")
    return 2 if path.endswith("jetstream.subscribeEvents") else 1 if path == "/subscribe" else None


def find_last_cursor(messages: Sequence[bytes]) -> JetstreamCursor | None:
    for data in reversed(messages):
        with suppress(msgspec.DecodeError, RecursionError):
            message = msgspec.json.decode(data, type=_Message)
            if payload := message.payload:
                return JetstreamCursor(int(payload.time.timestamp() * 1e6), payload.seq)
            if message.time_us:
                return JetstreamCursor(message.time_us)
    return None


def build_subscription_url(url: str, cursor: JetstreamCursor | None) -> str:
    """Add `cursor` to `url`, and a filter for posts and reposts unless `url` has a filter."""
    parts, version = urlsplit(url), detect_version(url)
    if not (version or cursor):
        return url
    query = parse_qsl(parts.query, keep_blank_values=True)
    filter_key = "collections" if version == 2 else "wantedCollections"
    if version and filter_key not in dict(query):
        query += [(filter_key, POST_COLLECTION), (filter_key, REPOST_COLLECTION)]
    if cursor:  # version 2 accepts a sequence number or a time
        uses_seq = cursor.seq is not None and version != 1
        value = cursor.seq if uses_seq else cursor.time_us - REWIND_MICROSECONDS
        query = [*(pair for pair in query if pair[0] != "cursor"), ("cursor", str(value))]
    return parts._replace(query=urlencode(query)).geturl()
