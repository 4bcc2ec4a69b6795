from contextlib import closing
from types import SimpleNamespace

from analytics.api.analyzer import AnalysisSettings
from analytics.core.times import HOUR
from analytics.query.rules import Rule
from replay.engine.config import RecorderConfig, ReplayConfig
from replay.playback.alert_sink import HistoryFilter
from replay.playback.playback import Playback
from tests.support.jetstream_server import (
    JetstreamServer,
    append_bytes,
    encode_lines,
    make_commit,
    make_commit_stream,
)
from tests.support.stream_factories import START_TIMESTAMP
from tests.support.waiting import wait_until

COMMITS = make_commit_stream()
DELETE_INDEX = [commit["commit"]["operation"] for commit in COMMITS].index("delete")
BEFORE_DELETE, FROM_DELETE = COMMITS[:DELETE_INDEX], COMMITS[DELETE_INDEX:]
CASCADE_TIME = START_TIMESTAMP + 4800
SETTINGS = AnalysisSettings(step=300, rules=(Rule.from_term("bridge", 10),))


def wait_for_timestamp(playback, timestamp):
    wait_until(
        lambda: playback.error_message or (playback.snapshot_log.live_timestamp or 0) >= timestamp
    )
    assert playback.error_message is None


async def test_rewound_cursor_stays_while_live_alerts_are_delivered(open_monitor, tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(BEFORE_DELETE))
    delivered, history_filter = [], HistoryFilter()
    sink = SimpleNamespace(
        submit_update=lambda update: delivered.extend(history_filter.select_alerts(update)),
        error_message="",
    )
    with Playback(ReplayConfig((path,), settings=SETTINGS, follow=True)) as playback:
        async with open_monitor(source=playback, alert_sink=sink) as monitor:
            await monitor.wait_for_text("live", "Header")
            await monitor.press("space", "[")
            await monitor.wait_for_text("behind now")
            position = monitor.cursor.position
            late_commit = make_commit(START_TIMESTAMP, "slow", "x", "late")
            append_bytes(path, encode_lines([*FROM_DELETE, late_commit]))
            wait_for_timestamp(playback, START_TIMESTAMP + 3.9 * HOUR)
            assert "end go live" in await monitor.wait_for_text("1 late")
            assert monitor.cursor.position == position
            assert ("surge", "bridge") in {(alert.kind, alert.subject) for alert in delivered}
            assert len(set(delivered)) == len(delivered)
            await monitor.press("end")
            await monitor.wait_for_text("03:55", "Header")
            assert monitor.cursor.is_live


async def test_live_deletion_redacts_earlier_snapshots(open_monitor, tmp_path):
    with closing(JetstreamServer(2)) as server:
        server.commits += BEFORE_DELETE
        recorder = RecorderConfig(server.url, tmp_path)
        config = ReplayConfig((tmp_path,), settings=SETTINGS, follow=True, recorder_config=recorder)
        with Playback(config) as playback:
            wait_for_timestamp(playback, CASCADE_TIME)
            async with open_monitor(CASCADE_TIME, source=playback) as monitor:
                await monitor.wait_for_text("lighthouse secrets", "CascadeTable")
                server.commits += FROM_DELETE
                await monitor.wait_for_text("[deleted]", "CascadeTable")
                for keys in ("0", "5", "2\n", "slighthouse\n"):
                    await monitor.type_text(keys)
                    assert "secrets" not in await monitor.wait_for_lookups()


async def test_replay_never_shows_post_that_is_deleted_later(open_monitor, analyze_file, tmp_path):
    account_deletion = {
        "did": "did:plc:keeper",
        "time_us": COMMITS[-1]["time_us"],
        "kind": "account",
        "account": {"active": False, "status": "deleted"},
    }
    for name, messages in (("post", FROM_DELETE), ("account", [account_deletion])):
        (path := tmp_path / name).write_bytes(encode_lines(BEFORE_DELETE + messages))
        async with open_monitor(CASCADE_TIME, source=analyze_file(path)) as monitor:
            assert "secrets" not in await monitor.wait_for_text("[deleted]")


async def test_rule_added_on_live_monitor_alerts_without_restart(open_monitor, tmp_path):
    (path := tmp_path / "posts.jsonl").write_bytes(encode_lines(BEFORE_DELETE))
    config = ReplayConfig((path,), settings=AnalysisSettings(step=300), follow=True)
    with Playback(config) as playback:
        wait_for_timestamp(playback, CASCADE_TIME)
        async with open_monitor(source=playback) as monitor:
            await monitor.type_text('w"bridge" -is:reply=10\n5')
            await monitor.wait_for_lookups()
            assert "is:reply" not in monitor.get_text("AlertTable")
            append_bytes(path, encode_lines(FROM_DELETE))
            wait_for_timestamp(playback, START_TIMESTAMP + 3.9 * HOUR)
            await monitor.wait_for_text('"bridge" -is:reply', "AlertTable")
