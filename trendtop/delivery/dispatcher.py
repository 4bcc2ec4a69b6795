"""Routes alerts to their targets, each of which has its own outbox and thread."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from analytics.api.alerts import create_alert
from analytics.query.rules import Rule
from replay.core.errors import InputError
from replay.engine.config import ReplayConfig
from replay.playback.alert_sink import AlertUpdate
from trendtop.delivery.outbox import Outbox
from trendtop.delivery.outbox_writer import OutboxWriter
from trendtop.delivery.sender import Sender
from trendtop.delivery.targets import CommandTarget, DeliveryError, Target, create_url_target
lazy from trendtop.delivery.metrics import serve_metrics


@dataclass(frozen=True, repr=False)
class DeliveryConfig:
    command: str | None = None
    urls: Sequence[str] = ()
    saved_urls: Sequence[str] = ()  # like the targets of rules, used only for a live source
    metrics_address: str | None = None


@dataclass(frozen=True)
class Route:
    address: str = field(repr=False)  # the URL or the command
    target: Target
    rule_names: frozenset[str] | None = None  # None for every alert


class Dispatcher:
    """The implementation of `AlertSink`."""

    def __init__(self, channels: Sequence[tuple[OutboxWriter, Sender]]) -> None:
        self._channels = channels
        self.senders = [sender for _, sender in channels]
        self.latest_update = AlertUpdate(())

    @property
    def error_message(self) -> str:
        messages = (
            writer.error_message or sender.error_message for writer, sender in self._channels
        )
        return "; ".join(dict.fromkeys(filter(None, messages)))

    @property
    def write_error(self) -> str:
        return max((writer.error_message for writer, _ in self._channels), default="")

    def submit_update(self, update: AlertUpdate) -> None:
        self.latest_update = update
        for writer, sender in self._channels:
            if writer.write_update(update):
                sender.wake_up()

    def reset(self) -> None:
        for writer, _ in self._channels:
            writer.reset()

    def wait_until_settled(self) -> dict[str, int]:
        """Return the number of undelivered alerts of each target that has some, by label."""
        for sender in self.senders:
            sender.wake_up()
            sender.wait_until_settled()
        return {s.target.label: n for s in self.senders if (n := s.outbox.count_pending())}


@contextmanager
def open_dispatcher(
    delivery: DeliveryConfig,
    config: ReplayConfig,
    log_message: Callable[[str], object],
    output_fd: int,
) -> Iterator[Dispatcher]:
    """A recording gets outboxes in memory, and none of the targets of the settings file."""
    settings = config.settings
    all_rules = settings.rules + settings.event_rules
    saved_urls, rules = (delivery.saved_urls, all_rules) if config.follow else ((), ())
    routes = _create_routes(delivery.command, [*delivery.urls, *saved_urls], rules, output_fd)
    with ExitStack() as stack:
        channels = []
        for route in routes:
            outbox = Outbox(_get_outbox_path(config, route.address) if config.follow else None)
            stack.callback(outbox.close)
            writer = OutboxWriter(outbox, route.rule_names, [rule.name for rule in settings.rules])
            channels.append(
                (writer, sender := Sender(route.target, outbox, settings.zone, log_message))
            )
            stack.callback(sender.stop)
        dispatcher = Dispatcher(channels)
        if (address := delivery.metrics_address) is not None:
            stack.enter_context(
                serve_metrics(address, dispatcher.senders, lambda: dispatcher.latest_update)
            )
        yield dispatcher


def send_test_alert(
    delivery: DeliveryConfig, rules: Sequence[Rule], zone: str, output_fd: int
) -> Iterator[tuple[str, str | None]]:
    """Try every target once. Yield its label, and the error message or None."""
    urls = [*delivery.urls, *delivery.saved_urls]
    if not (routes := _create_routes(delivery.command, urls, rules, output_fd)):
        raise InputError("There is no target to test. Give --notify URL or --on-alert COMMAND.")
    alert = create_alert(int(time.time()), "test", "trendtop test", None, None, 0, os.getpid())
    for route in routes:
        try:
            route.target.send_alert(alert, zone)
        except DeliveryError as error:
            yield route.target.label, str(error)
        else:
            yield route.target.label, None


def _create_routes(
    command: str | None, urls: Sequence[str], rules: Sequence[Rule], output_fd: int
) -> list[Route]:
    routes = [Route(command, CommandTarget(command, output_fd))] if command else []
    for number, url in enumerate(dict.fromkeys([*urls, *(*rule.targets for rule in rules)]), 1):
        rule_names = frozenset(rule.name for rule in rules if url in rule.targets)
        target = create_url_target(url, number)
        routes.append(Route(url, target, None if url in urls else rule_names))
    return routes


def _get_outbox_path(config: ReplayConfig, address: str) -> Path:
    """It depends on the source and the target, so that it outlives a change of the rules."""
    paths = sorted(str(path.absolute()) for path in config.paths)
    key = json.dumps([paths, config.languages, config.place, config.query, address])
    name = hashlib.sha256(key.encode()).hexdigest()[:32]
    return platformdirs.user_state_path("trendtop") / "outbox" / f"{name}.sqlite"
