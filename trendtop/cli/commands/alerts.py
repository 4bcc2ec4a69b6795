"""`trendtop alerts`."""

import sys
from collections import Counter
from contextlib import closing
from typing import Annotated

from typer import Exit

from replay.core.errors import InputError
from trendtop.cli.options import (
    BellOption,
    DeliveryOption,
    JsonOption,
    MetricsOption,
    NotifyOption,
    OnAlertOption,
    StreamingOptions,
    expand_options,
)
from trendtop.console.progress import ConsoleReporter, print_message
lazy from analytics.api.alerts import RAISED
lazy from replay.playback.alert_sink import HistoryFilter
lazy from trendtop.console.alerts import format_alert_rates, get_alert_source, print_alert
lazy from trendtop.delivery.dispatcher import DeliveryConfig, open_dispatcher, send_test_alert
lazy from trendtop.services.streaming import stream_alert_updates

EXIT_UNDELIVERED = 1


@expand_options
def run_alerts(
    options: StreamingOptions,
    alert_command: OnAlertOption = None,
    urls: NotifyOption = None,
    metrics_address: MetricsOption = None,
    is_test: Annotated[
        bool, DeliveryOption("--test", help="Send a test alert to every target, and exit.")
    ] = False,
    ring_bell: BellOption = False,
    as_json: JsonOption = False,
) -> None:
    """Print alerts as they occur, in a recording or a file of counts (time, value)."""
    delivery = DeliveryConfig(
        alert_command, urls or (), options.preferences.notify, metrics_address
    )
    if is_test:
        return _test_targets(delivery, options)
    config = options.build_replay_config()
    history_filter, raise_counts, store = HistoryFilter(), Counter[str](), None
    with (
        open_dispatcher(delivery, config, print_message, sys.stderr.fileno()) as dispatcher,
        closing(stream_alert_updates(config, ConsoleReporter())) as updates,
    ):
        for update in updates:
            store = update.store
            dispatcher.submit_update(update)
            if dispatcher.write_error:
                raise InputError(f"{dispatcher.write_error}. A restart loses no alert of a file.")
            for alert in history_filter.select_alerts(update):
                print_alert(alert, config.settings.zone, as_json=as_json, ring_bell=ring_bell)
                raise_counts[get_alert_source(alert)] += alert.state == RAISED
        if not (raise_counts or config.follow):
            print_message("No alerts. --sensitivity 2 raises more.")
        elif store and not config.follow:
            first, last = config.get_time_range(store)
            print_message(format_alert_rates(raise_counts, config.settings.rules, last - first))
        undelivered_counts = dispatcher.wait_until_settled()
    for label, count in undelivered_counts.items():
        outcome = "wait for the next start" if config.follow else "were not delivered"
        print_message(f"Alerts for {label} that {outcome}: {count:,}.")
    if undelivered_counts:
        raise Exit(EXIT_UNDELIVERED)
    return None


def _test_targets(delivery: DeliveryConfig, options: StreamingOptions) -> None:
    preferences, has_failed = options.preferences, False
    results = send_test_alert(delivery, preferences.rules, preferences.zone, sys.stderr.fileno())
    for label, error_message in results:
        print(
            f"{label}: {f'failed, {error_message}' if error_message else 'delivered'}", flush=True
        )
        has_failed |= bool(error_message)
    if has_failed:
        raise Exit(EXIT_UNDELIVERED)
