"""The TOML settings file: validation, and edits that preserve comments and concurrent changes."""

import fcntl
import os
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import platformdirs
lazy import tomlkit

from analytics.query.matching import compile_event_query, is_event_query
from analytics.query.parser import QueryError
from analytics.query.rules import SEVERITIES, Rule, merge_rules
from analytics.query.terms import STREAM_SERIES_NAME
from replay.core.atomic_write import write_atomically
from replay.core.errors import InputError
from tui.state.preferences import THEME_NAMES, Preferences, is_same_term, parse_watch_term

SETTING_KEYS = (
    "zone",
    "theme",
    "ascii",
    "watches",
    "mutes",
    "notify",
    "keys",
    "activities",
    "rules",
)
RULE_KEYS = ("query", "threshold", "severity", "targets")
MAX_RULE_NAME_LENGTH = 100

type TomlTable = dict[str, Any]


def get_settings_path() -> Path:
    return platformdirs.user_config_path("trendtop") / "settings.toml"


def find_time_zone(name: str) -> str | None:
    """Return the IANA zone name that equals `name`, ignoring case."""
    if name.upper() == "UTC":
        return "UTC"
    zones = available_timezones() - {"localtime", "Factory"}
    return next((zone for zone in zones if zone.lower() == name.lower()), None)


@dataclass(frozen=True)
class SettingsFile:
    """A `PreferenceStore` backed by `path`, which need not exist yet."""

    path: Path = field(default_factory=get_settings_path)

    def load_preferences(self) -> Preferences:
        """Return preferences that save their changes to this file."""
        return self._parse_preferences(self._read_text())

    def save_theme(self, theme: str) -> None:
        with self._edit_document() as document:
            document["theme"] = theme

    def save_watch(self, term: str, watch: Rule | None) -> None:
        text = watch.name if watch else None
        if watch and watch.threshold:
            text = f"{watch.name}={watch.threshold}"
        self._replace_item("watches", lambda item: is_same_term(item.partition("=")[0], term), text)

    def save_mute(self, term: str, is_muted: bool) -> None:
        replacement = term if is_muted else None
        self._replace_item("mutes", lambda item: is_same_term(item, term), replacement)

    def save_activity(self, name: str, words: Sequence[str]) -> None:
        with self._edit_document() as document:
            document.setdefault("activities", {})[name] = list(words)

    def _replace_item(
        self, key: str, predicate: Callable[[str], bool], replacement: str | None
    ) -> None:
        """Edit the array at `key` in place, which preserves the comments inside it."""
        with self._edit_document() as document:
            if isinstance(value := document.get(key), str):
                document[key] = [value]
            items = document.get(key, [])
            indices = [index for index, item in enumerate(items) if predicate(item)]
            if replacement and indices:
                items[indices.pop(0)] = replacement
            elif replacement:
                document.setdefault(key, []).append(replacement)
            for index in reversed(indices):
                del items[index]

    @contextmanager
    def _edit_document(self) -> Iterator[TomlTable]:
        """Read, modify and write under a lock. The file must be valid before and after."""
        try:
            target = self.path.resolve()  # a symbolic link must not be replaced by a file
            target.parent.mkdir(parents=True, exist_ok=True)
            with _lock_directory(target.parent):
                self._parse_preferences(text := self._read_text())
                yield (document := tomlkit.parse(text))
                self._parse_preferences(text := tomlkit.dumps(document))
                if target.exists():
                    target.open("r+").close()  # raises PermissionError for a read-only file
                write_atomically(target, text.encode())
        except OSError as error:
            raise InputError(f"Not saved. Cannot write {self.path}: {error.strerror}.") from None
        except InputError as error:
            raise InputError(f"Not saved. {error}") from None

    def _read_text(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig")
        except FileNotFoundError, NotADirectoryError:
            return ""
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{self.path} is not valid UTF-8. Save it as UTF-8.") from None

    def _parse_preferences(self, text: str) -> Preferences:
        preferences = Preferences(store=self)
        try:
            # Without the newline, tomllib gives no line number for an error in the last line.
            for key, value in tomllib.loads(text + "\n").items():
                _apply_setting(preferences, key, value)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self.path} is not valid TOML: {error}.") from None
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        return preferences


def _apply_setting(preferences: Preferences, key: str, value: Any) -> None:
    match key, value:
        case "zone", str() if zone := find_time_zone(value):
            preferences.zone = zone
        case "zone", _:
            raise InputError(f'zone = {value!r} is not a time zone. Try "Europe/London".')
        case "theme", str() if value.lower() in THEME_NAMES:
            preferences.theme = value.lower()
        case "theme", _:
            raise InputError(f"theme = {value!r} is not one of {', '.join(THEME_NAMES)}.")
        case "ascii", bool():
            preferences.ascii = value
        case "ascii", _:
            raise InputError(f"ascii = {value!r} must be true or false, without quotes.")
        case "watches", _:
            preferences.watches = merge_rules(map(_parse_watch, _parse_strings(key, value)))
        case "mutes", _:
            preferences.mutes = _parse_strings(key, value)
        case "notify", _:
            try:
                preferences.notify = _parse_strings(key, value)
            except InputError:  # its message quotes the value, which can contain tokens
                raise InputError("notify must be a list of URLs.") from None
        case "keys", _:
            preferences.keys = _parse_table(key, value)
        case "activities", dict() if misplaced := value.keys() & SETTING_KEYS:
            name = min(misplaced)
            raise InputError(f"{name} is a setting, not an activity; put it above [{key}].")
        case "activities", _:
            preferences.activities = _parse_table(key, value)
        case "rules", dict() if misplaced := value.keys() & SETTING_KEYS:
            raise InputError(f"{min(misplaced)} is a setting, not a rule; put it above [{key}].")
        case "rules", dict():
            preferences.rules = merge_rules(parse_rule(*item) for item in value.items())
        case "rules", _:
            raise InputError(f"{key} must be a table, under the header [{key}].")
        case _:
            raise InputError(f"{key} is not a setting. Valid keys: {', '.join(SETTING_KEYS)}.")


def _parse_table(key: str, value: Any) -> dict[str, tuple[str, ...]]:
    if not isinstance(value, dict):
        raise InputError(f"{key} must be a table, under the header [{key}].")
    return {name: _parse_strings(f"{key}.{name}", strings) for name, strings in value.items()}


def _parse_strings(key: str, value: Any) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list) and all(isinstance(item, str) and item.strip() for item in items):
        return tuple(items)
    raise InputError(f'{key} = {value!r} must be a list of non-empty strings, as in ["a", "b"].')


def _parse_watch(text: str) -> Rule:
    try:
        return parse_watch_term(text, is_saved=True)
    except InputError as error:
        raise InputError(f"watches: {error}") from None


def parse_rule(name: str, value: Any) -> Rule:
    """`value` is a query, or a table with `RULE_KEYS`. Errors never quote a target URL."""
    name, table = name.strip(), value if isinstance(value, dict) else {"query": value}
    query, threshold, severity = map(table.get, ("query", "threshold", "severity"))
    targets = [targets] if isinstance(targets := table.get("targets", []), str) else targets
    if not (0 < len(name) <= MAX_RULE_NAME_LENGTH and name.isprintable()):
        fault = f"the name must have 1 to {MAX_RULE_NAME_LENGTH} printable characters"
    elif name.lower() == STREAM_SERIES_NAME:
        fault = "the name is reserved for the whole stream"
    elif unknown := table.keys() - RULE_KEYS:
        fault = f"{min(unknown)} is not one of {', '.join(RULE_KEYS)}"
    elif not isinstance(query, str):
        fault = 'query must be a string, such as "flood OR storm"'
    elif threshold is not None and not (type(threshold) is int and threshold > 0):
        fault = f"threshold = {threshold!r} must be a positive integer, in posts an hour"
    elif severity is not None and severity not in SEVERITIES:
        fault = f"severity = {severity!r} is not one of {', '.join(SEVERITIES)}"
    elif not (isinstance(targets, list) and all(isinstance(t, str) and t for t in targets)):
        fault = "targets must be a list of URLs"
    else:
        try:
            if matches_events := is_event_query(query):
                compile_event_query(query)
        except QueryError as error:
            raise InputError(f"Rule “{name}”: {error}") from None
        if not (matches_events and threshold):
            return Rule(name, query, threshold, severity, tuple(targets))
        fault = "threshold counts posts, so it cannot be used with category: or is:incident"
    raise InputError(f"Rule “{name}”: {fault}.")


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Serialize writers. A lock on the file itself would be lost when the file is replaced."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
