import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import requests

from analytics.api.alerts import create_alert
from analytics.api.analyzer import AnalysisSettings
from analytics.api.post import Post
from analytics.query.rules import Rule
from replay.core.errors import InputError
from replay.engine.alert_log import AlertLogEntry
from replay.engine.config import ReplayConfig
from replay.engine.updates import LiveStatus
from replay.playback.alert_sink import AlertUpdate
from replay.store.loader import open_store
from tests.support.jetstream_server import encode_lines, make_commit, make_commit_stream
from tests.support.stream_factories import START_TIMESTAMP
from tests.support.waiting import wait_until
from tests.support.webhook_server import WebhookServer
from trendtop.delivery.dispatcher import DeliveryConfig, open_dispatcher

RULES = tuple(map(Rule.from_term, "abc"))
LIVE = ReplayConfig((Path("posts.jsonl"),), settings=AnalysisSettings(rules=RULES), follow=True)


def make_entries(subject, raise_offset, clear_offset=None, post=None):
    timestamp = START_TIMESTAMP + raise_offset
    alert = create_alert(timestamp, "surge", subject, 9, 1, 3600, subject, post, rule=subject)
    cleared = [alert.to_cleared(START_TIMESTAMP + clear_offset, 0, 1, 3600)] if clear_offset else []
    return [AlertLogEntry(int(a.time.timestamp()), a) for a in (alert, *cleared)]


def make_update(entries, history_end=0, store=None):
    timestamp = START_TIMESTAMP + history_end
    return AlertUpdate(entries, store, LiveStatus(timestamp, timestamp))


def open_targets(*servers, config=LIVE, log=None, **options):
    delivery = DeliveryConfig(urls=[server.url for server in servers], **options)
    return open_dispatcher(delivery, config, log or (lambda _: None), subprocess.DEVNULL)


def deliver_update(update, *servers, **options):
    with open_targets(*servers, **options) as dispatcher:
        dispatcher.submit_update(update)
        return dispatcher.wait_until_settled()


def test_failing_target_blocks_no_other_and_receives_all_in_order_after_restart(tmp_path):
    entries, messages = [*make_entries("a", 1, 2), *make_entries("b", 3)], []
    expected = [("a", "raised"), ("a", "cleared"), ("b", "raised")]
    with WebhookServer(lambda _: 503) as failing, WebhookServer() as healthy:
        undelivered = deliver_update(make_update(entries), failing, healthy, log=messages.append)
        assert (undelivered, healthy.get_transitions()) == ({"target 1 (http)": 3}, expected)
        failing.get_status = lambda _: 200
        assert deliver_update(make_update(entries, 10), failing, healthy) == {}
    assert failing.get_transitions() == healthy.get_transitions() == expected
    assert messages == ["target 1 (http) is failing: HTTP 503. Retrying."]
    paths = list(tmp_path.rglob("*.sqlite"))
    modes = {(path.parent.stat().st_mode & 0o777, path.stat().st_mode & 0o777) for path in paths}
    assert modes == {(0o700, 0o600)}
    assert not any(b"s3cret" in path.read_bytes() for path in paths)


def test_first_start_sends_open_alerts_and_restart_sends_those_of_the_downtime():
    history = [*make_entries("a", 1, 2), *make_entries("b", 3)]
    downtime = [make_entries("b", 3, 11)[1], *make_entries("c", 12, 13)]
    with WebhookServer() as server:
        deliver_update(make_update(history, 10), server)
        assert server.get_transitions() == [("b", "raised")]
        for history_end in 20, 30:
            deliver_update(make_update(history + downtime, history_end), server)
    assert server.get_transitions()[1:] == [("b", "cleared"), ("c", "raised"), ("c", "cleared")]


def test_restart_clears_an_alert_that_the_analysis_no_longer_raises():
    with WebhookServer() as server:
        deliver_update(make_update(make_entries("a", 1)), server)
        deliver_update(make_update([], 10), server)
    assert server.get_transitions() == [("a", "raised"), ("a", "cleared")]


def test_concurrent_dispatchers_send_each_alert_once():
    with WebhookServer() as server, open_targets(server) as first, open_targets(server) as second:
        for dispatcher in first, second:
            dispatcher.submit_update(make_update(make_entries("a", 1, 2)))
        assert first.wait_until_settled() == second.wait_until_settled() == {}
    assert server.get_transitions() == [("a", "raised"), ("a", "cleared")]


def test_retry_after_header_delays_the_next_attempt():
    statuses = iter([429, 200])
    with WebhookServer(lambda _: next(statuses), {"Retry-After": "1"}) as server:
        with open_targets(server) as dispatcher:
            dispatcher.submit_update(make_update(make_entries("a", 1)))
            wait_until(lambda: len(server.request_times) == 2)
        assert server.request_times[1] - server.request_times[0] >= 1


def test_rejected_alert_is_dropped_only_after_a_later_one_is_accepted():
    server = WebhookServer(lambda body: 400 if body["subject"] == "a" else 200)
    with server, open_targets(server) as dispatcher:
        [sender] = dispatcher.senders
        dispatcher.submit_update(make_update(make_entries("a", 1)))
        wait_until(lambda: sender.failure_count > 7)
        assert (sender.outbox.count_pending(), sender.dropped_count) == (1, 0)
        assert dispatcher.error_message == "target 1 (http) is failing: HTTP 400"
        dispatcher.submit_update(make_update(make_entries("b", 2)))
        wait_until(lambda: sender.dropped_count == 1)
    assert server.get_transitions() == [("b", "raised")]


@pytest.mark.parametrize("is_live", [True, False])
def test_saved_and_rule_targets_receive_only_live_alerts(is_live):
    with WebhookServer() as saved, WebhookServer() as team:
        settings = AnalysisSettings(rules=(Rule("a", "a", targets=(team.url,)),))
        config = replace(LIVE, settings=settings, follow=is_live)
        update = make_update([*make_entries("a", 1), *make_entries("b", 2)])
        deliver_update(update, config=config, saved_urls=[saved.url])
    assert (len(saved.accepted), len(team.accepted)) == ((2, 1) if is_live else (0, 0))


def test_pending_alert_loses_the_text_of_a_deleted_post(tmp_path):
    commits = make_commit_stream()
    is_delete = [commit["commit"]["operation"] == "delete" for commit in commits]
    (path := tmp_path / "before.jsonl").write_bytes(encode_lines(commits[: is_delete.index(True)]))
    posts = open_store([path]).scan_posts().select(Post.__struct_fields__).collect()
    post = Post(*posts.filter(posts["text"].str.contains("lighthouse secrets")).row(0))
    (path := tmp_path / "after.jsonl").write_bytes(encode_lines(commits))
    with WebhookServer(lambda _: 503) as server:
        deliver_update(make_update(make_entries("a", 1, 2, post)), server)
        server.get_status = lambda _: 200
        deliver_update(make_update([], 10, open_store([path])), server)
    assert [(a["subject"], a["post"]["text"]) for a in server.accepted] == [("a", "[deleted]")] * 2


def test_damaged_outbox_is_an_input_error(tmp_path):
    with WebhookServer() as server:
        deliver_update(make_update([]), server)
        next(tmp_path.rglob("*.sqlite")).write_bytes(b"damaged" * 999)
        with pytest.raises(InputError, match="Cannot open the outbox"):
            deliver_update(make_update([]), server)


def test_metrics_report_posts_and_pending_alerts_without_urls(tmp_path):
    (path := tmp_path / "p.jsonl").write_bytes(
        encode_lines([make_commit(START_TIMESTAMP, "a", "k", "x")])
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        WebhookServer(lambda _: 503) as server,
        open_targets(server, metrics_address=str(port)) as dispatcher,
    ):
        dispatcher.submit_update(make_update(make_entries("a", 1), store=open_store([path])))
        text = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=10).text
        with pytest.raises(InputError, match="cannot listen"):
            deliver_update(make_update([]), metrics_address=f"127.0.0.1:{port}")
    values = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    assert float(values["trendtop_posts_total"]) == 1
    assert float(values["trendtop_last_post_timestamp_seconds"]) == START_TIMESTAMP
    assert float(values['trendtop_notifications_pending{target="target 1 (http)"}']) == 1
    assert "s3cret" not in text
