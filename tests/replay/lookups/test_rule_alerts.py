from analytics.query.rules import Rule
from replay.engine.config import ReplayConfig
from replay.lookups.rule_alerts import RuleAlertTracker
from replay.store.deletions import DELETED_TEXT
from tests.support.jetstream_server import encode_lines, make_commit
from tests.support.stream_factories import START_TIMESTAMP


def test_rule_above_threshold_alerts_when_added_and_later_deletion_is_redacted(tmp_path):
    commits = [make_commit(START_TIMESTAMP + n, "ann", f"p{n}", f"flood {n}") for n in range(5)]
    deletion = {
        "did": commits[0]["did"],
        "time_us": commits[-1]["time_us"] + 1,
        "kind": "account",
        "account": {"active": False, "status": "deleted"},
    }
    (before := tmp_path / "before.jsonl").write_bytes(encode_lines(commits))
    (after := tmp_path / "after.jsonl").write_bytes(encode_lines([*commits, deletion]))
    rules, now = [Rule("floods", "flood", 3)], START_TIMESTAMP + 600
    tracker = RuleAlertTracker(ReplayConfig((before,)))
    assert tracker.synchronize(rules, now) == []

    tracker.advance_to(ReplayConfig((before,)).open_store(), now)
    (entry,) = tracker.synchronize(rules, now)
    assert (entry.timestamp, entry.alert.subject) == (now, "floods")
    assert entry.alert.post.text.startswith("flood")

    tracker.advance_to(ReplayConfig((after,)).open_store(), now)
    assert tracker.synchronize(rules, now) == []
    assert [alert.post.text for alert in tracker.get_open_alerts(now)] == [DELETED_TEXT]
    assert entry.alert.post.text not in repr(tracker.entries)
