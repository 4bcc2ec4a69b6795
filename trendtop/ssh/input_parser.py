"""Parses a client's terminal input into Textual events, on demand."""

import asyncio
from collections import deque

from textual import constants, events
from textual._xterm_parser import XTermParser
from textual.message import Message

MAX_REPEATS = 15  # bounds the time for which one session delays the others

# Other events, such as a resize by escape sequence, would bypass the server's limits.
_ALLOWED_EVENTS = (
    events.Key
    | events.Paste
    | events.MouseDown
    | events.MouseUp
    | events.MouseScrollDown
    | events.MouseScrollUp
)


class InputParser:
    def __init__(self) -> None:
        self._parser = XTermParser()
        self._characters: deque[str] = deque()
        self._events: deque[Message] = deque()
        self._partial_length = 0  # characters consumed since the last event, as within a paste
        self._has_input = asyncio.Event()

    @property
    def buffered_count(self) -> int:
        """The number of received characters that have not yet produced an event."""
        return len(self._characters) + self._partial_length

    def feed_text(self, text: str) -> None:
        self._characters += text
        self._has_input.set()

    async def read_event(self) -> Message:
        while not isinstance(event := await self._parse_event(), _ALLOWED_EVENTS):
            await asyncio.sleep(0)
        return event

    def read_repeats(self, event: Message) -> list[Message]:
        """Return the repeats of the key `event` that have already arrived, to render at once."""
        repeats: list[Message] = []
        while len(repeats) < MAX_REPEATS and isinstance(event, events.Key) and self._has_event():
            if not (isinstance(key := self._events[0], events.Key) and key.key == event.key):
                break
            repeats.append(self._pop_event())
        return repeats

    def _has_event(self) -> bool:
        """Parse the received characters up to the next event."""
        while self._characters and not self._events:
            self._partial_length += 1
            self._events += self._parser.feed(self._characters.popleft())
        return bool(self._events)

    async def _parse_event(self) -> Message:
        while not self._has_event():
            self._has_input.clear()
            # Only a timeout distinguishes the Escape key from the start of an escape sequence.
            timeout_seconds = constants.ESCAPE_DELAY if self._partial_length else None
            try:
                await asyncio.wait_for(self._has_input.wait(), timeout_seconds)
            except TimeoutError:
                self._events += self._parser.tick()
        return self._pop_event()

    def _pop_event(self) -> Message:
        self._partial_length = 0
        return self._events.popleft()
