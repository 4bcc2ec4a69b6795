import polars as pl

from analytics.core.times import HOUR
from analytics.query.rules import Rule
from replay.engine.alert_log import extract_alert_entries
from tests.support.stream_factories import (
    FOOTBALL_WORDS,
    START_TIMESTAMP,
    make_background_posts,
    make_event_posts,
    make_posts,
    merge_posts,
    run_engine,
    unnest_snapshots,
)


def collect_alerts(posts, **settings):
    return [entry.alert for entry in extract_alert_entries(run_engine(posts, **settings))]


def test_high_scoring_event_raises_one_alert_that_stays_open_until_cleared():
    frame = run_engine(
        merge_posts(make_background_posts(30), make_event_posts(20 * HOUR, count=200))
    )
    raised, cleared = (entry.alert for entry in extract_alert_entries(frame))
    assert (raised.kind, cleared.state, cleared.id) == ("event", "cleared", raised.id)
    assert "bridge" in raised.subject
    assert len(unnest_snapshots(frame, "alerts")) == 1 + (cleared.time - raised.time).seconds // 300


def test_low_scoring_event_alerts_only_at_high_sensitivity():
    posts = merge_posts(
        make_background_posts(30), make_event_posts(20 * HOUR, FOOTBALL_WORDS, count=7)
    )
    assert collect_alerts(posts) == []
    assert any("derby" in alert.subject for alert in collect_alerts(posts, sensitivity=3))


def test_viral_cascade_raises_one_alert():
    root = make_posts([HOUR], ["look at this"], ["otter"], "root")
    timestamps = range(HOUR + 10, 2 * HOUR, 10)
    authors = [f"fan{timestamp}" for timestamp in timestamps]
    reposts = make_posts(timestamps, ["RT @otter: look at this"] * len(authors), authors, "re")
    alerts = collect_alerts(
        merge_posts(
            make_background_posts(8), root, reposts.with_columns(repost_of=pl.lit("root-0"))
        )
    )
    assert [(a.state, a.subject) for a in alerts if a.kind == "cascade"] == [
        ("raised", "@otter look at this"),
        ("cleared", "@otter look at this"),
    ]


def test_gap_alert_adds_snapshot_for_idle_step():
    raised, cleared = collect_alerts(
        merge_posts(
            make_background_posts(5, 300), make_background_posts(2, 300, start=4000 * HOUR)
        ),
        step=60,
    )
    assert (raised.kind, raised.time.timestamp() - START_TIMESTAMP) == ("gap", 5 * HOUR + 600)
    assert cleared.time.timestamp() - START_TIMESTAMP == 4000 * HOUR + 300


def test_event_rules_annotate_raised_and_cleared_alerts():
    rules = (
        Rule("urgent", "is:incident bridge", severity="critical"),
        Rule("sport", "category:sports"),
    )
    words = "bridge", "explosion", "injured", "ambulance", "smoke", "evacuated"
    posts = merge_posts(make_background_posts(26), make_event_posts(20 * HOUR, words, count=200))
    alerts = collect_alerts(posts, event_rules=rules, split_rows=[1400])
    assert {alert.state for alert in alerts} == {"raised", "cleared"}
    assert {(alert.event_rules, alert.severity) for alert in alerts} == {(("urgent",), "critical")}
