import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.core.times import DAY, HOUR
from analytics.query.rules import Rule
from analytics.volume.analyzer import VolumeAnalyzer
from analytics.volume.fixed_threshold import FixedThresholdDetector
from replay.engine.alert_log import extract_alert_entries
from tests.support.stream_factories import START_TIMESTAMP, make_posts, merge_posts, run_engine

END = 20 * HOUR


@given(st.lists(st.integers(0, 90), max_size=30), st.integers(1, 6), st.integers(0, 100))
def test_transitions_match_a_count_at_every_second(ticks, threshold, split_tick):
    timestamps, split = np.array(sorted(ticks), dtype=np.int64) * 600, split_tick * 600
    seconds = np.arange(1, END + 1)
    counts = timestamps.searchsorted(seconds) - timestamps.searchsorted(seconds - HOUR)
    expected, clear_time = [], None
    for second in seconds[counts >= 0.6 * threshold].tolist():
        if clear_time and clear_time < second:
            expected, clear_time = [*expected, (clear_time, False)], None
        if not clear_time and counts[second - 1] >= threshold:
            expected.append((second, True))
        if expected and expected[-1][1]:
            clear_time = second + 3 * HOUR
    detector = FixedThresholdDetector(threshold)
    actual = [*detector.iter_transitions(timestamps[timestamps < split], split)]
    actual += detector.iter_transitions(timestamps[timestamps >= split], END)
    assert actual == expected + [(clear_time, False)] * bool(clear_time)


@pytest.mark.parametrize("step", [60, HOUR])
def test_alert_has_exact_time_rule_severity_and_typical_post(step):
    background = make_posts(np.arange(0, 2 * DAY, 600), ["flood insurance advert"] * 288, None, "b")
    texts = [f"Flood on Elm Street, cars trapped {n}" for n in range(50)]
    burst = make_posts(DAY + 2 * HOUR + 61 + np.arange(50), texts, None, "f")
    rules = Rule("tea", "tea"), Rule("river", "flood", 50, "critical")
    posts = merge_posts(background, burst)

    def detect_alerts(rules):
        frame = run_engine(posts, [VolumeAnalyzer], rules=rules, step=step)
        return [entry.alert for entry in extract_alert_entries(frame) if entry.alert.rule]

    raised, cleared = detect_alerts(rules)
    assert raised.time.timestamp() - START_TIMESTAMP == DAY + 2 * HOUR + 61 + 44
    assert (raised.subject, raised.severity, cleared.post) == ("river", "critical", raised.post)
    assert raised.headline == raised.post.text and "Elm Street" in raised.headline
    assert raised.reason == "The threshold of 50 posts an hour was reached: 50/h, normally 6/h."
    assert detect_alerts(rules[1:])[0].id == raised.id
