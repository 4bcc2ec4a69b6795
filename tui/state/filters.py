"""The text that restricts or extends the lists: filter, search, watch terms and muted terms."""

import re
from collections.abc import Callable, Sequence
from itertools import compress

import polars as pl
from msgspec import structs

from analytics.api.post import Post
from analytics.api.snapshot import Event
from analytics.events.background_topics import Topic
from analytics.query.matching import compile_event_query
from analytics.query.parser import QueryError
from analytics.query.rules import Rule, convert_term_to_query, merge_rules
from replay.engine.timeline import TimelineEntry
from replay.lookups.search import AuthorAndText, filter_muted, match_events, match_texts
from tui.state.preferences import Preferences, is_same_term

MUTED_TEXT = "[muted]"

_EVENT_OPERATOR = re.compile(r"\b(?:category|is|place):", re.IGNORECASE)


class FilterState:
    """Changes to the watch terms and muted terms are also saved to `preferences`."""

    def __init__(self, preferences: Preferences, watch_terms: Sequence[Rule]) -> None:
        self._preferences = preferences
        self.filter_text = self.filter_error = ""
        self._event_predicate: pl.Expr | None = None  # set if `filter_text` has query syntax
        self._is_event_query = False
        self.search_text = ""
        self.palette_text = ""
        self.watch_terms = merge_rules((*preferences.watches, *watch_terms))
        self.muted_terms = preferences.mutes

    @property
    def watch_term_names(self) -> list[str]:
        return [term.name for term in self.watch_terms]

    def get_rule_query(self, name: str) -> str:
        """Return "" if no rule has `name`."""
        return next((rule.query for rule in self.watch_terms if rule.name == name), "")

    def set_filter(self, text: str) -> None:
        """`text` that is not a valid query, as while it is being typed, matches literally."""
        self.filter_text, self.filter_error, self._event_predicate = text, "", None
        self._is_event_query = False
        if not text.strip():
            return
        try:
            predicate = compile_event_query(text)
        except QueryError as error:
            self.filter_error = str(error)
            return
        self._is_event_query = bool(_EVENT_OPERATOR.search(text))
        if self._is_event_query or convert_term_to_query(text) == text:
            self._event_predicate = predicate

    def set_search(self, text: str) -> None:
        self.search_text = text

    def set_palette_filter(self, text: str) -> None:
        self.palette_text = text

    def toggle_watch(self, term: Rule) -> bool:
        """Return whether `term` is now watched."""
        others = tuple(item for item in self.watch_terms if not is_same_term(item.name, term.name))
        if is_added := others == self.watch_terms:
            self.watch_terms = (*others, term)
            self._preferences.add_watch(term)
        else:
            self.watch_terms = others
            self._preferences.remove_watch(term.name)
        return is_added

    def toggle_mute(self, term: str) -> bool:
        """Return whether `term` is now muted."""
        others = tuple(item for item in self.muted_terms if not is_same_term(item, term))
        if is_added := others == self.muted_terms:
            self.muted_terms = (*others, term)
            self._preferences.add_mute(term)
        else:
            self.muted_terms = others
            self._preferences.remove_mute(term)
        return is_added

    def select_matches[Item](
        self, items: Sequence[Item], get_author_and_text: Callable[[Item], AuthorAndText]
    ) -> Sequence[Item]:
        """Filter items that are not events. All of them pass a query on events."""
        if not self.filter_text or self._is_event_query:
            return items
        return list(compress(items, self._match_rows(list(map(get_author_and_text, items)))))

    def match_events(self, events: Sequence[Event | TimelineEntry]) -> list[bool]:
        if self._event_predicate is not None:
            return match_events(events, self._event_predicate)
        return self._match_rows([(None, _join_event_fields(event)) for event in events])

    def _match_rows(self, rows: Sequence[AuthorAndText]) -> list[bool]:
        """Plain words also match as substrings, since the last may be incompletely typed."""
        is_valid = rows and self.filter_text.strip() and not self.filter_error
        matches = match_texts(rows, self.filter_text) if is_valid else [False] * len(rows)
        if self._event_predicate is not None:
            return matches
        words = [word.lstrip("#@") for word in self.filter_text.casefold().split()]
        contents = (" ".join(filter(None, row)).casefold() for row in rows)
        return [
            is_match or all(word in content for word in words)
            for is_match, content in zip(matches, contents, strict=True)
        ]

    def select_events(self, events: Sequence[Event]) -> list[Event]:
        """Return the `events` that match the filter and have no muted word.

        If only the headline's post is muted, as by its author, the event stays under its label.
        """
        events = self.remove_muted(events, lambda event: " ".join([event.headline, *event.words]))
        quotable_ids = {event.id for event in self.remove_muted_headlines(events)}
        events = [event if event.id in quotable_ids else _hide_post(event) for event in events]
        return list(compress(events, self.match_events(events)))

    def select_timeline_entries(self, entries: Sequence[TimelineEntry]) -> list[TimelineEntry]:
        entries = self.remove_muted_headlines(entries)
        return list(compress(entries, self.match_events(entries)) if self.filter_text else entries)

    def select_topics(self, topics: Sequence[Topic]) -> Sequence[Topic]:
        topics = () if self._is_event_query else self.remove_muted_headlines(topics)
        return self.select_matches(topics, lambda topic: (topic.post.author, topic.headline))

    def remove_muted_headlines[Item: Event | Topic | TimelineEntry](
        self, items: Sequence[Item]
    ) -> Sequence[Item]:
        return filter_muted(items, self.muted_terms, _get_author_and_text)

    def remove_muted[Item](
        self, items: Sequence[Item], get_text: Callable[[Item], str]
    ) -> Sequence[Item]:
        """Filter items that have text but no author."""
        return filter_muted(items, self.muted_terms, lambda item: (None, get_text(item)))

    def copy_from(self, other: FilterState) -> None:
        vars(self).update(vars(other), _preferences=self._preferences)


def _join_event_fields(event: Event | TimelineEntry) -> str:
    words = (event.label, *event.words) if isinstance(event, Event) else ()
    return " | ".join([event.headline, event.category, event.place or "", *words])


def _get_author_and_text(item: Event | Topic | TimelineEntry) -> AuthorAndText:
    return item.post.author, f"{item.headline} {item.post.text}"


def _hide_post(event: Event) -> Event:
    post = Post(event.post.id, event.post.time, None, MUTED_TEXT)
    return structs.replace(event, headline=event.label, post=post)
