"""Annotates an event's alerts with the rules that the event matches, for routing."""

from collections.abc import Sequence

import polars as pl
from msgspec import structs

from analytics.api.alerts import RAISED, Alert
from analytics.core.frames import unnest_rows
from analytics.query.matching import compile_event_query, select_event_columns
from analytics.query.rules import SEVERITIES, Rule


class EventRuleMatcher:
    """An alert keeps the rules of the time when it was raised, so that they also see it clear."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._matches: dict[str, list[Rule]] = {}  # by the id of an open alert

    def annotate_alerts(self, transitions: list[Alert], snapshots: pl.DataFrame) -> list[Alert]:
        """Set `event_rules`, and raise `severity` to the highest of those rules."""
        return (
            [self._annotate_alert(a, snapshots) for a in transitions]
            if self._rules
            else transitions
        )

    def _annotate_alert(self, alert: Alert, snapshots: pl.DataFrame) -> Alert:
        if alert.state == RAISED:
            rules = self._matches[alert.id] = self._match_rules(alert, snapshots)
        else:
            rules = self._matches.pop(alert.id, [])
        severities = [alert.severity, *(rule.severity for rule in rules if rule.severity)]
        names = tuple(rule.name for rule in rules)
        return structs.replace(
            alert, event_rules=names, severity=max(severities, key=SEVERITIES.index)
        )

    def _match_rules(self, alert: Alert, snapshots: pl.DataFrame) -> list[Rule]:
        if alert.kind not in ("event", "incident") or alert.post is None:
            return []
        events = unnest_rows(snapshots.filter(timestamp=int(alert.time.timestamp())), "events")
        event = select_event_columns(
            events.filter(pl.col("post").struct.field("id") == alert.post.id)
        )
        return [r for r in self._rules if event.select(compile_event_query(r.query).any()).item()]
