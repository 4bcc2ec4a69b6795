"""Volume alerts for a time series of counts."""

import sys

import polars as pl

from analytics.api.alerts import Alert
from analytics.volume.anomaly_detection import detect_alerts_in_counts
from replay.core.errors import InputError
from replay.engine.config import ReplayConfig


def detect_count_alerts(counts: pl.DataFrame, config: ReplayConfig) -> list[Alert]:
    """`counts` has `timestamp` and `value`. Returns the alerts in the time range of `config`."""
    settings, path = config.settings, config.paths[0]
    if settings.rules or settings.event_rules or config.languages or config.place or config.query:
        raise InputError(
            "A file of counts has no posts for a rule, --query, --lang or --place to match."
        )
    alerts = detect_alerts_in_counts(
        counts["timestamp"].to_numpy(),
        counts["value"].to_numpy(),
        "counts" if str(path) == "-" else path.name,
        settings.zone,
        settings.sensitivity,
    )
    start, end = config.start_timestamp or 0, config.end_timestamp or sys.maxsize
    return [alert for alert in alerts if start <= alert.time.timestamp() < end]
