"""The Prometheus endpoint of `--metrics`."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from replay.core.errors import InputError
from replay.engine.updates import LiveStatus
from replay.playback.alert_sink import AlertUpdate
from trendtop.delivery.sender import Sender

LOOPBACK = "127.0.0.1"


@dataclass(eq=False)
class _MonitorCollector(Collector):
    senders: Sequence[Sender]
    get_latest_update: Callable[[], AlertUpdate]

    def collect(self) -> Iterator[Metric]:
        update = self.get_latest_update()
        summary, status = update.store and update.store.summary, update.status or LiveStatus()
        yield CounterMetricFamily(
            "trendtop_posts", "Posts read, including the history.", summary.posts if summary else 0
        )
        yield CounterMetricFamily(
            "trendtop_late_posts", "Posts dropped as late.", status.late_count
        )
        yield GaugeMetricFamily(
            "trendtop_last_post_timestamp_seconds",
            "Time of the newest post, or 0.",
            summary.last.timestamp() if summary else 0,
        )
        yield GaugeMetricFamily(
            "trendtop_last_step_timestamp_seconds",
            "End of the last analyzed step, or 0 while the history is analyzed.",
            status.live_timestamp or 0,
        )
        name, labels = "trendtop_notifications", ["target"]
        families: tuple[GaugeMetricFamily | CounterMetricFamily, ...] = (
            GaugeMetricFamily(f"{name}_pending", "Alerts in the outbox.", labels=labels),
            CounterMetricFamily(f"{name}_sent", "Alerts accepted.", labels=labels),
            CounterMetricFamily(f"{name}_failed", "Failed attempts.", labels=labels),
            CounterMetricFamily(f"{name}_dropped", "Alerts rejected for good.", labels=labels),
        )
        for sender in self.senders:
            pending_count = sender.outbox.count_pending()
            values = pending_count, sender.sent_count, sender.failure_count, sender.dropped_count
            for family, value in zip(families, values, strict=True):
                family.add_metric([sender.target.label], value)
        yield from families


def parse_listen_address(address: str) -> tuple[str, int]:
    """Parse PORT, HOST:PORT or [IPV6]:PORT. The default host is the loopback address."""
    match = re.fullmatch(r"(?:\[?([\w.:%-]*?)\]?:)?([0-9]{1,5})", address)
    if not match or not 0 < int(match[2]) < 1 << 16:
        raise InputError(f"--metrics {address!r} is not PORT or HOST:PORT. Try 9464.")
    return match[1] or LOOPBACK, int(match[2])


@contextmanager
def serve_metrics(
    address: str, senders: Sequence[Sender], get_latest_update: Callable[[], AlertUpdate]
) -> Iterator[None]:
    host, port = parse_listen_address(address)
    registry = CollectorRegistry()
    registry.register(_MonitorCollector(senders, get_latest_update))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "invalid host")
        raise InputError(f"--metrics cannot listen on {host}:{port}: {cause}.") from None
    with server:
        try:
            yield
        finally:
            server.shutdown()
