"""Records a websocket, reconnecting with exponential backoff after errors and stalls."""

import logging
import random
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus

from websockets.exceptions import InvalidProxy, InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol
from websockets.uri import parse_uri

from replay.core.errors import InputError
from replay.live.recording import jetstream
from replay.live.recording.recorder import Recorder, ResumeState
from replay.sources.decoding import MAX_RECORD_BYTES

FLUSH_INTERVAL_SECONDS = 0.5  # smaller zstd frames compress badly
STALL_TIMEOUT_SECONDS = 15  # Jetstream sends about 100 messages a second
MIN_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 0.5, 30
NOTICE_SECONDS = 60  # for which successful writes do not clear a notice from the server
GAP_MESSAGE = "the resume cursor is outdated, so the recording has a gap"

_NEWLINES_TO_SPACES = bytes.maketrans(b"\r\n", b"  ")  # in JSON, a raw newline is whitespace
_PROXY_HINT = "Check https_proxy and socks_proxy."
_NULL_LOGGER = logging.Logger("websockets", logging.CRITICAL)  # the default prints tracebacks


def parse_websocket_host(url: str) -> str:
    """Return the only part of `url` that may be shown or saved; the rest may hold credentials."""
    try:
        return parse_uri(url).host
    except InvalidURI, ValueError:
        raise InputError("That is not a websocket address. Write it as wss://host/path.") from None


class WebSocketSubscriber:
    def __init__(
        self, url: str, recorder: Recorder, on_error: Callable[[str], object], resume: bool = True
    ) -> None:
        """`on_error` gets a message for each failure, and "" after each successful write."""
        self._url, self._host = url, parse_websocket_host(url)
        self._jetstream_version = jetstream.detect_version(url)
        self._recorder, self._on_error = recorder, on_error
        self._cursor = jetstream.find_last_cursor(recorder.recent_messages) if resume else None
        if self._cursor and recorder.resume_state.host not in (None, self._host):
            self._cursor = replace(self._cursor, seq=None)
        self._has_connected = False
        self._notice, self._notice_expiry_time = "", 0.0

    def record_until(self, stop: threading.Event) -> None:
        backoff = MIN_BACKOFF_SECONDS
        while not stop.is_set():
            previous_count = self._recorder.written_count
            reason = self._record_connection(stop)
            has_progressed = self._recorder.written_count > previous_count
            backoff = (
                MIN_BACKOFF_SECONDS if has_progressed else min(2 * backoff, MAX_BACKOFF_SECONDS)
            )
            if not stop.is_set():
                self._on_error(f"{self._host}: {reason}; reconnecting")
                stop.wait(backoff * random.uniform(0.5, 1))

    def _record_connection(self, stop: threading.Event) -> str:
        """Connect once, and return the reason why the connection failed or ended."""
        url = jetstream.build_subscription_url(self._url, self._cursor)
        self._cursor = self._cursor or jetstream.create_initial_cursor(self._url, time.time())
        try:
            connection = connect(
                url,
                subprotocols=[Subprotocol("xrpc.v1.json")]
                if self._jetstream_version == 2
                else None,
                max_size=MAX_RECORD_BYTES,
                max_queue=1024,
                close_timeout=1,
                logger=_NULL_LOGGER,
                legacy=True,
            )
        except InvalidStatus as error:
            return self._handle_http_error(error.response.status_code, bytes(error.response.body))
        except InvalidProxy as error:  # its string has the proxy's password
            raise InputError(f"The proxy URL is invalid: {error.msg}. {_PROXY_HINT}") from None
        except (OSError, WebSocketException) as error:
            return f"cannot connect ({getattr(error, 'strerror', None) or error})"
        except ValueError:
            raise InputError(f"The proxy URL is invalid. {_PROXY_HINT}") from None
        with connection:
            self._has_connected = True
            return self._receive_messages(connection, stop)

    def _handle_http_error(self, status: int, body: bytes) -> str:
        if b"CursorTooOld" in body and self._cursor:
            # Fall back to a time cursor, which the server clamps to its oldest message.
            self._cursor = None if self._cursor.seq is None else replace(self._cursor, seq=None)
            self._set_notice(GAP_MESSAGE)
            return GAP_MESSAGE
        is_transient = status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS
        if not (is_transient or self._has_connected):
            raise InputError(f"{self._host} refused with HTTP {status}. Check the address.")
        return f"refused with HTTP {status}"

    def _receive_messages(self, connection: ClientConnection, stop: threading.Event) -> str:
        last_message_time, reason = time.monotonic(), ""
        while not (reason or stop.is_set()):
            messages, deadline = [], time.monotonic() + FLUSH_INTERVAL_SECONDS
            try:
                while (timeout := deadline - time.monotonic()) > 0:
                    messages.append(connection.recv(timeout, decode=False))
            except TimeoutError:
                pass
            except WebSocketException:
                reason = "the connection was lost"
            is_stalled = time.monotonic() - last_message_time > STALL_TIMEOUT_SECONDS
            if messages:
                reason = self._save_messages(messages, reason)
                last_message_time = time.monotonic()
            # Other websockets may be idle for long, so only their pings detect a stall.
            elif is_stalled and (self._cursor or self._jetstream_version):
                reason = f"no message for {STALL_TIMEOUT_SECONDS} s"
        return reason

    def _save_messages(self, messages: list[bytes], close_reason: str) -> str:
        """Record all but control frames. Return `close_reason`, with any that the server gave."""
        lines, frame_name = [], None
        for message in messages:
            if name := self._jetstream_version and jetstream.parse_control_frame(message):
                frame_name, notice = name, f"the server sent {name}"
                self._set_notice(f"{GAP_MESSAGE} ({name})" if name == "OutdatedCursor" else notice)
            else:
                lines.append(message.rstrip().translate(_NEWLINES_TO_SPACES) + b"\n")
                frame_name = None
        self._recorder.write_messages(lines)
        self._cursor = jetstream.find_last_cursor(lines) or self._cursor
        if lines:
            self._recorder.save_resume_state(ResumeState(self._host))
            self._on_error(self._notice if time.monotonic() < self._notice_expiry_time else "")
        return f"{close_reason} ({frame_name})" if close_reason and frame_name else close_reason

    def _set_notice(self, text: str) -> None:
        self._notice = f"{self._host}: {text}"
        self._notice_expiry_time = time.monotonic() + NOTICE_SECONDS
        self._on_error(self._notice)
