"""The footer's text input and status message."""

from collections.abc import Callable
from dataclasses import dataclass

MAX_INPUT_LENGTH = 256
STATUS_MESSAGE_SECONDS = 8.0  # wall time; the message hides the alert banner meanwhile


@dataclass(frozen=True)
class Prompt:
    label: str
    suggestion: str = ""  # the input until it is edited
    on_submit: Callable[[str], object] = lambda text: None
    on_change: Callable[[str], object] = lambda text: None
    on_cancel: Callable[[], object] = lambda: None


class PromptState:
    def __init__(self) -> None:
        self.active: Prompt | None = None
        self.typed_text: str | None = None  # None until the first edit
        self.status_message = ""
        self._status_start_time: float | None = None  # wall time of the first tick that showed it

    @property
    def text(self) -> str:
        if self.typed_text is None:
            return self.active.suggestion if self.active else ""
        return self.typed_text

    def open_prompt(self, prompt: Prompt) -> None:
        self.active, self.typed_text = prompt, None

    def close_prompt(self) -> None:
        self.active = None

    def insert_text(self, text: str) -> None:
        self._set_text((self.typed_text or "") + "".join(filter(str.isprintable, text)))

    def handle_key(self, key: str) -> None:
        """Submit, cancel or edit as in readline. Right and End accept the suggestion."""
        prompt, text = self.active, self.text
        match key:
            case "enter" if prompt:
                self.close_prompt()
                prompt.on_submit(text.strip())
            case "escape" if prompt:
                self.close_prompt()
                prompt.on_cancel()
            case "backspace":
                self._set_text(text[:-1])
            case "ctrl+w":
                self._set_text(text[: text.rstrip().rfind(" ") + 1])
            case "ctrl+u":
                self._set_text("")
            case "right" | "end":
                self._set_text(text)

    def _set_text(self, text: str) -> None:
        if self.active:
            self.typed_text = text[:MAX_INPUT_LENGTH]
            self.active.on_change(self.typed_text.strip())

    def set_status_message(self, message: str) -> None:
        self.status_message, self._status_start_time = message, None

    def expire_status_message(self, wall_time: float) -> None:
        if self._status_start_time is None:
            self._status_start_time = wall_time
        elif wall_time - self._status_start_time > STATUS_MESSAGE_SECONDS:
            self.status_message = ""
