"""Says whether an event is an incident, how well it is confirmed, its category and its place."""

from analytics.alerts.analyzer import MIN_CONFIRMING_ACCOUNTS
from analytics.api.snapshot import Event
from analytics.events.categories import DEFAULT_CATEGORY
from analytics.semantics.word_table import MIN_INCIDENT_PROBABILITY
from analytics.text.sanitizer import sanitize_text
from replay.engine.timeline import TimelineEntry
from tui.formatting.numbers import format_count

INCIDENT_MARK = "!"
HIDDEN_CATEGORIES = DEFAULT_CATEGORY, "Incident"  # the second would repeat or imitate the mark


def is_incident(event: Event | TimelineEntry) -> bool:
    return event.incident >= MIN_INCIDENT_PROBABILITY


def format_incident(event: Event | TimelineEntry) -> str:
    """Return "" for any other event. Reposts and copies do not confirm an incident."""
    if not is_incident(event):
        return ""
    if event.independent_mentions >= MIN_CONFIRMING_ACCOUNTS:
        return "Incident"
    return f"Incident, unconfirmed, {format_count(event.independent_mentions, 'account')}"


def format_subject(event: Event | TimelineEntry) -> str:
    """Return the category and the place, where they are known."""
    category = "" if event.category in HIDDEN_CATEGORIES else sanitize_text(event.category)
    return " · ".join(filter(None, [category, event.place]))


def format_triage(event: Event | TimelineEntry) -> str:
    """Return text such as "! Incident, unconfirmed, 4 accounts · Weather · Boston"."""
    incident = f"{INCIDENT_MARK} {format_incident(event)}" * is_incident(event)
    return " · ".join(filter(None, [incident, format_subject(event)]))
