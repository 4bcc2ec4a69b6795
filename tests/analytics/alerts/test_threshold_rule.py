from datetime import UTC, datetime

import polars as pl

from analytics.alerts.threshold_rule import ThresholdRule
from analytics.core.times import DAY, HOUR

POST = {"id": "1", "time": datetime(2024, 1, 1, tzinfo=UTC), "author": "a", "text": "t"}


def run_rule(rule, rows, severities=None, subject="subject {1} {3}"):
    """`rows` are (timestamp, key, threshold_ratio, revision, revision_ratio)."""
    names = "timestamp key threshold_ratio revision revision_ratio subject observed expected post"
    rows = [(*row, subject.format(*row), 1.0, None, POST) for row in rows]
    frame = pl.DataFrame(rows, names.split(), orient="row")
    frame = frame.with_columns(
        severity=pl.Series(severities or ["warning"] * len(rows)), cause=None
    )
    alerts = rule.iter_transitions(frame, frame["timestamp"].to_list())
    return [(int(alert.time.timestamp()), alert.state) for alert in alerts]


def test_only_a_strong_revision_replaces_an_open_alert():
    rows = [(60, "a", 5.0, 1, 5.0), (120, "a", 5.0, 1, 5.0), (180, "a", 5.0, 2, 0.5)]
    transitions = run_rule(ThresholdRule("event"), [*rows, (240, "a", 5.0, 3, 1.5)])
    assert transitions == [(60, "raised"), (240, "cleared"), (240, "raised")]


def test_only_a_higher_severity_replaces_an_open_alert_despite_the_budget():
    rows = [(60 * minute, "a", 1.0, 0, 0.0) for minute in range(1, 6)]
    severities = ["info", "info", "critical", "warning", "critical"]
    transitions = run_rule(ThresholdRule("event", 0), rows, severities)
    assert transitions == [(60, "raised"), (180, "cleared"), (180, "raised")]


def test_budget_limits_weak_alerts_but_never_a_very_strong_one():
    weak = [(hour * HOUR, f"weak{hour}", 1.1, 0, 0.0) for hour in range(30 * 24)]
    transitions = run_rule(ThresholdRule("event", 2), [*weak, (30 * DAY, "strong", 4.0, 0, 0.0)])
    times = [time for time, state in transitions if state == "raised"]
    assert 2 * 30 <= len(times) <= 2.5 * 30
    assert times[-1] == 30 * DAY


def test_revisions_neither_wait_for_the_budget_nor_spend_it():
    revisions = [(60 * minute, "a", 1.0, minute, 1.0) for minute in range(1, 21)]
    transitions = run_rule(ThresholdRule("event", 1), [*revisions, (1260, "b", 1.0, 0, 0.0)])
    assert [time for time, state in transitions if state == "raised"] == list(range(60, 1261, 60))


def test_subject_of_an_open_alert_is_raised_again_only_at_a_higher_severity_or_once_it_clears():
    rows = [(time, key, 2.0, 0, 0.0) for time, key in ((60, "a"), (120, "b"), (2 * HOUR, "b"))]

    def list_raise_times(severities):
        transitions = run_rule(ThresholdRule("event"), rows, severities, subject="Pier on fire")
        return [time for time, state in transitions if state == "raised"]

    assert list_raise_times(["warning"] * 3) == [60, 2 * HOUR]
    assert list_raise_times(["warning", "critical", "critical"]) == [60, 120]
