import subprocess
from pathlib import Path

import pytest
from msgspec import structs

from analytics.api.alerts import create_alert
from analytics.api.analyzer import AnalysisSettings
from replay.core.errors import InputError
from replay.engine.alert_log import AlertLogEntry
from replay.engine.config import ReplayConfig
from replay.playback.alert_sink import AlertUpdate
from tests.support.stream_factories import START_TIMESTAMP
from tests.support.webhook_server import WebhookServer
from trendtop.config.settings_file import parse_rule
from trendtop.delivery.dispatcher import DeliveryConfig, open_dispatcher


def test_target_receives_only_alerts_of_matching_events():
    alerts = [create_alert(START_TIMESTAMP, "event", name, 9, 1, 3600, name) for name in "ab"]
    alerts[1] = structs.replace(alerts[1], event_rules=("other", "urgent"))
    with WebhookServer() as team:
        rule = parse_rule("urgent", {"query": "is:incident", "targets": team.url})
        settings = AnalysisSettings(event_rules=(rule,))
        config = ReplayConfig((Path("posts.jsonl"),), settings=settings, follow=True)
        with open_dispatcher(DeliveryConfig(), config, print, subprocess.DEVNULL) as dispatcher:
            dispatcher.submit_update(
                AlertUpdate([AlertLogEntry(START_TIMESTAMP, a) for a in alerts])
            )
            dispatcher.wait_until_settled()
    assert team.get_transitions() == [("b", "raised")]


def test_threshold_is_rejected():
    with pytest.raises(InputError, match="threshold counts posts"):
        parse_rule("urgent", {"query": "is:incident", "threshold": 5})
