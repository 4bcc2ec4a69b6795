"""One user's preferences. A change applies at once, and is saved if there is a store."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from analytics.query.parser import QueryError
from analytics.query.rules import Rule, validate_term
from replay.core.errors import InputError

THEME_NAMES = ("dark", "light", "terminal")


def split_terms(text: str) -> list[str]:
    """Split at commas, except those in quotes and in a number such as 1,000."""
    return [term.strip() for term in re.split(r',(?!\d{3}\b)(?=(?:[^"]*"[^"]*")*[^"]*$)', text)]


def parse_watch_term(text: str, *, is_saved: bool = False) -> Rule:
    """Parse TERM or TERM=N, where N is a threshold in posts per hour. Raises `InputError`.

    With `is_saved`, a term with invalid query syntax is literal text instead of an error.
    """
    match = re.fullmatch(r"([^=]+?)(?: ?= ?([1-9][0-9,]{0,10})(?:/h)?)?", text.strip())
    if not match or not text.isprintable():
        raise InputError(f"“{text}” is not a term. Try flood, #flood, @name or flood=50.")
    rule = Rule.from_term(match[1], int(match[2].replace(",", "")) if match[2] else None)
    try:
        validate_term(rule.query if is_saved else rule.name)
    except QueryError as error:
        raise InputError(str(error)) from None
    return rule


def is_same_term(first: str, second: str) -> bool:
    return first.strip().lower() == second.strip().lower()


class PreferenceStore(Protocol):
    """Persists one change at a time. Each method raises `InputError` if it cannot."""

    def save_theme(self, theme: str) -> None: ...

    def save_watch(self, term: str, watch: Rule | None) -> None:
        """Replace the watch on `term`; None removes it."""

    def save_mute(self, term: str, is_muted: bool) -> None: ...


@dataclass
class Preferences:
    """A failed save calls `on_save_error` with a message or, without that, raises `InputError`."""

    zone: str = "UTC"
    theme: str = THEME_NAMES[0]
    ascii: bool = False
    watches: tuple[Rule, ...] = ()
    rules: tuple[Rule, ...] = ()  # named in the settings file; never changed by the monitor
    mutes: tuple[str, ...] = ()
    notify: tuple[str, ...] = field(default=(), repr=False)  # URLs, which can contain tokens
    keys: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by command name
    activities: dict[str, tuple[str, ...]] = field(default_factory=dict)  # words by activity name
    store: PreferenceStore | None = field(default=None, compare=False)
    on_save_error: Callable[[str], object] | None = field(default=None, compare=False)

    def add_watch(self, watch: Rule) -> None:
        """Replace any existing watch on the same term."""
        others = (other for other in self.watches if not is_same_term(other.name, watch.name))
        self.watches = (*others, watch)
        self._save_change(lambda store: store.save_watch(watch.name, watch))

    def remove_watch(self, term: str) -> None:
        self.watches = tuple(watch for watch in self.watches if not is_same_term(watch.name, term))
        self._save_change(lambda store: store.save_watch(term, None))

    def add_mute(self, term: str) -> None:
        self.mutes = (*(mute for mute in self.mutes if not is_same_term(mute, term)), term)
        self._save_change(lambda store: store.save_mute(term, is_muted=True))

    def remove_mute(self, term: str) -> None:
        self.mutes = tuple(mute for mute in self.mutes if not is_same_term(mute, term))
        self._save_change(lambda store: store.save_mute(term, is_muted=False))

    def set_theme(self, theme: str) -> None:
        self.theme = theme
        self._save_change(lambda store: store.save_theme(theme))

    def _save_change(self, save: Callable[[PreferenceStore], None]) -> None:
        try:
            if self.store:
                save(self.store)
        except InputError as error:
            if self.on_save_error is None:
                raise
            self.on_save_error(str(error))
