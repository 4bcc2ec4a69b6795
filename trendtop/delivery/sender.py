"""The thread that sends one outbox to its target, in order and with exponential back-off."""

import threading
from collections.abc import Callable

from analytics.core.times import HOUR, MINUTE
from trendtop.delivery.outbox import Outbox
from trendtop.delivery.targets import DeliveryError, RejectionError, Target

MIN_RETRY_SECONDS, MAX_RETRY_SECONDS, MAX_RETRY_AFTER_SECONDS = 1.0, MINUTE, HOUR
MAX_BLOCKING_FAILURES = 5  # in a row, after which a rejected alert no longer blocks later ones
MAX_AWAITED_FAILURES = 4  # in a row, after which a command whose input has ended exits
# Pending alerts wait this long for the source, which may say that their posts were deleted.
STARTUP_TIMEOUT_SECONDS = 10
POLL_INTERVAL_SECONDS = 10  # for alerts that another process added and did not send
STOP_TIMEOUT_SECONDS = 1  # for the attempt in progress, which is otherwise repeated on restart


class Sender:
    def __init__(
        self, target: Target, outbox: Outbox, zone: str, log_message: Callable[[str], object]
    ) -> None:
        self.target, self.outbox = target, outbox
        self._zone, self._log_message = zone, log_message
        self.error_message = ""
        self.sent_count = self.failure_count = self.dropped_count = 0
        self._consecutive_failures = self._last_accepted_sequence = 0
        self._is_stalled = False
        self._wake_event, self._stop_event = threading.Event(), threading.Event()
        self._round_ended = threading.Condition()
        self._thread = threading.Thread(target=self._send_until_stopped, daemon=True)
        self._thread.start()

    def wake_up(self) -> None:
        self._wake_event.set()

    def wait_until_settled(self) -> None:
        """Block until the outbox is empty, or the target has failed repeatedly."""
        with self._round_ended:
            self._round_ended.wait_for(lambda: self._is_stalled or not self.outbox.count_pending())

    def stop(self) -> None:
        self._stop_event.set()
        self._wake_event.set()
        self._thread.join(STOP_TIMEOUT_SECONDS)

    def _send_until_stopped(self) -> None:
        self._wake_event.wait(STARTUP_TIMEOUT_SECONDS)
        while not self._stop_event.is_set():
            self._wake_event.clear()
            delay = 0.0
            try:
                with self.outbox.lock_sending():
                    self._send_pending()
            except DeliveryError as error:
                delay = self._record_failure(error)
            except Exception as error:  # its message may contain the URL
                delay = self._record_failure(DeliveryError(type(error).__name__))
            has_failed_often = self._consecutive_failures >= MAX_AWAITED_FAILURES
            with self._round_ended:
                self._is_stalled = bool(delay) and (has_failed_often or delay > MAX_RETRY_SECONDS)
                self._round_ended.notify_all()
            if delay:
                self._stop_event.wait(delay)
            elif not self._stop_event.is_set():
                self._wake_event.wait(POLL_INTERVAL_SECONDS)

    def _send_pending(self) -> None:
        """A durable alert is dropped only if it is rejected again after a later one is accepted."""
        sequence = 0
        rejections: dict[str, RejectionError] = {}  # by alert id
        while not self._stop_event.is_set() and (rows := self.outbox.get_pending(sequence, 1)):
            sequence, alert = rows.popitem()
            if alert.id in rejections:
                continue
            try:
                self.target.send_alert(alert, self._zone)
            except RejectionError as error:
                if self.outbox.path and sequence > self._last_accepted_sequence:
                    if self._consecutive_failures < MAX_BLOCKING_FAILURES:
                        raise
                    rejections[alert.id] = error
                    continue
                self.dropped_count += 1
                self.error_message = f"{self.target.label} rejected an alert: {error}"
                self._log_message(f"{self.error_message}. Dropped {alert.state} {alert.id}.")
            else:
                self._record_success(sequence)
            with self.outbox.begin_transaction():
                self.outbox.mark_sent(sequence, alert)
            sequence, rejections = 0, {}
        if rejections:
            raise rejections.popitem()[1]

    def _record_success(self, sequence: int) -> None:
        if self._consecutive_failures:
            self._log_message(f"{self.target.label} is accepting alerts again.")
        self.sent_count += 1
        self.error_message, self._consecutive_failures = "", 0
        self._last_accepted_sequence = max(self._last_accepted_sequence, sequence)

    def _record_failure(self, error: DeliveryError) -> float:
        """Return the delay before the next attempt."""
        message = f"{self.target.label} is failing: {error}"
        if message != self.error_message and not self._stop_event.is_set():
            self._log_message(f"{message}. Retrying.")
        backoff = MIN_RETRY_SECONDS * 2.0 ** min(self._consecutive_failures, 30)
        self.error_message = message
        self.failure_count += 1
        self._consecutive_failures += 1
        retry_after = min(error.retry_after_seconds, MAX_RETRY_AFTER_SECONDS)
        return max(min(backoff, MAX_RETRY_SECONDS), retry_after)
