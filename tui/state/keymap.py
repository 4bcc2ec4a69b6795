"""Maps keys to commands, with the overrides from the settings file."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from replay.core.errors import InputError

_NAMED_KEYS = (
    "space|enter|escape|tab|backspace|delete|insert|home|end|page(up|down)|up|down|left|right"
)
_KEY_PATTERN = re.compile(rf"(ctrl\+)?(shift\+)?({_NAMED_KEYS}|f[1-9]|f1[0-2])|ctrl\+[abd-gk-ln-z]")
_CHARACTER_KEYS = set(string.ascii_letters + string.digits + string.punctuation)
_KEY_LABELS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc"}


@dataclass(frozen=True)
class Command[Action = Any]:
    name: str  # public: the key under [keys] in the settings file
    default_keys: str  # separated by spaces
    description: str
    action: Action


class Keymap:
    """A key in `overrides` is removed from the defaults of every other command."""

    def __init__(
        self, groups: Mapping[str, Sequence[Command]], overrides: Mapping[str, Sequence[str]]
    ) -> None:
        self.groups = groups
        self.commands = {command.name: command for group in groups.values() for command in group}
        overridden: dict[str, str] = {}
        for name, keys in overrides.items():
            if name not in self.commands:
                names = ", ".join(self.commands)
                raise InputError(f"keys.{name} is not a command. Valid commands: {names}.")
            for key in keys:
                if key not in _CHARACTER_KEYS and not _KEY_PATTERN.fullmatch(key):
                    raise InputError(f'keys.{name}: {key!r} is not a key. Try "x", "f5" or "end".')
                if overridden.setdefault(key, name) != name:
                    raise InputError(f"keys.{name} and keys.{overridden[key]} both bind {key!r}.")
        self._keys_by_name = {
            name: overrides.get(
                name, [key for key in command.default_keys.split() if key not in overridden]
            )
            for name, command in self.commands.items()
        }
        self._name_by_key = {key: name for name, keys in self._keys_by_name.items() for key in keys}

    def find_command(self, key: str, character: str | None) -> str | None:
        return self._name_by_key.get(key) or self._name_by_key.get(character or "")

    def format_keys(self, name: str) -> str:
        return " ".join(_KEY_LABELS.get(key, key) for key in self._keys_by_name[name])

    def format_first_key(self, name: str) -> str:
        """Return "" if the command is unbound."""
        return self.format_keys(name).partition(" ")[0]
