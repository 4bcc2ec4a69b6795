"""The destinations of alerts. No label or error message contains a URL, which may have a token."""

import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import urlencode, urlsplit
from zoneinfo import ZoneInfo

lazy import apprise
lazy import requests
lazy import urllib3

from analytics.api.alerts import CLEARED, Alert
from analytics.text.sanitizer import sanitize_text
from replay.core.errors import InputError
from replay.engine.alert_log import format_alert_json
from replay.formats.post_urls import get_post_url

COMMAND_TIMEOUT_SECONDS = 30
HTTP_TIMEOUT_SECONDS = 10
REJECTION_STATUSES = 400, 409, 413, 422  # these concern the request's body
# Chat services give these characters a meaning, and none to their full-width forms.
_MARKUP_TO_FULL_WIDTH = {ord(character): ord(character) + 0xFEE0 for character in "@<>&*_~`[]|\\"}
_APPRISE_TYPES = {"info": "info", "warning": "warning", "critical": "failure"}


class DeliveryError(Exception):
    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class RejectionError(DeliveryError):
    """The cause may be this alert, so the target may still accept others."""


class Target(Protocol):
    label: str

    def send_alert(self, alert: Alert, zone: str) -> None:
        """Raises `DeliveryError` unless the target has accepted `alert`."""


@dataclass
class CommandTarget:
    """Passes `command` to the shell unmodified, and the alert's JSON only to its stdin."""

    command: str = field(repr=False)
    output_fd: int  # for the command's stdout and stderr
    label: str = "--on-alert"

    def send_alert(self, alert: Alert, zone: str) -> None:
        # A new session has no controlling terminal, and can be killed as a process group.
        with subprocess.Popen(
            self.command,
            shell=True,
            stdin=subprocess.PIPE,
            stdout=self.output_fd,
            stderr=self.output_fd,
            start_new_session=True,
        ) as process:
            try:
                line = format_alert_json(alert, zone) + "\n"
                process.communicate(line.encode(), COMMAND_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise RejectionError(f"timed out after {COMMAND_TIMEOUT_SECONDS} s") from None
        if process.returncode:
            raise RejectionError(f"exit code {process.returncode}")


@dataclass
class WebhookTarget:
    url: str = field(repr=False)
    label: str

    def send_alert(self, alert: Alert, zone: str) -> None:
        try:
            with requests.post(
                self.url,
                format_alert_json(alert, zone),
                headers={"Content-Type": "application/json"},
                timeout=HTTP_TIMEOUT_SECONDS,
                allow_redirects=False,  # a redirected POST becomes a GET without the alert
                stream=True,  # the response's body is not read
            ) as response:
                status, retry_after = response.status_code, response.headers.get("Retry-After")
        except requests.Timeout:
            raise DeliveryError(f"timed out after {HTTP_TIMEOUT_SECONDS} s") from None
        except requests.exceptions.SSLError:
            raise DeliveryError("TLS error") from None
        except requests.RequestException:
            raise DeliveryError("cannot connect") from None
        if not 200 <= status < 300:
            error_type = RejectionError if status in REJECTION_STATUSES else DeliveryError
            raise error_type(f"HTTP {status}", _parse_retry_after(retry_after or "0"))


@dataclass
class AppriseTarget:
    url: str = field(repr=False)
    label: str

    def build_url(self, alert: Alert) -> str:
        """For PagerDuty, make a cleared alert resolve its incident instead of opening another."""
        if urlsplit(self.url).scheme != "pagerduty":
            return self.url
        separator = "&" if "?" in self.url else "?"
        return self.url + separator + urlencode({"action": "map", "dedup": alert.id})

    def send_alert(self, alert: Alert, zone: str) -> None:
        title, body = format_message(alert, zone)
        notify_type = "success" if alert.state == CLEARED else _APPRISE_TYPES[alert.severity]
        notifier = apprise.Apprise(self.build_url(alert))
        if not notifier.notify(body, title, notify_type, body_format="text"):
            raise DeliveryError("not accepted, or cannot connect")


def create_url_target(url: str, number: int) -> Target:
    """`number` identifies the target in messages. Raises `InputError` if `url` is invalid."""
    with suppress(ValueError, requests.RequestException):
        scheme = urlsplit(url).scheme
        if scheme in ("http", "https"):
            requests.Request("POST", url).prepare()
            return WebhookTarget(url, f"target {number} ({scheme})")
        if apprise.Apprise.instantiate(url) is not None:
            return AppriseTarget(url, f"target {number} ({scheme})")
    raise InputError(
        f"Notification target {number} is not a valid http, https or Apprise URL. "
        "Try https://HOST/PATH or ntfys://HOST/TOPIC."
    )


def format_message(alert: Alert, zone: str) -> tuple[str, str]:
    """Return the title and the body for a person, without mentions or markup."""
    state = CLEARED if alert.state == CLEARED else alert.severity
    time = alert.time.astimezone(ZoneInfo(zone)).isoformat(" ", "seconds")
    title = _neutralize_markup(f"{state.capitalize()} {alert.kind}: {alert.subject}")
    lines = [f"It was raised for: {alert.reason}" if alert.state == CLEARED else alert.reason]
    if post := alert.post:
        lines.append(f"Post by {post.author or 'an unknown author'}: {alert.headline}")
    lines = list(map(_neutralize_markup, lines))
    if post and (url := get_post_url(post)):
        lines.append(url.replace("@", "%40"))
    return title, "\n".join([*lines, f"{time}, {_neutralize_markup(alert.id)}"])


def _neutralize_markup(text: str) -> str:
    return sanitize_text(text).translate(_MARKUP_TO_FULL_WIDTH)


def _parse_retry_after(header: str) -> float:
    try:
        return urllib3.Retry().parse_retry_after(header)
    except urllib3.exceptions.InvalidHeader, ValueError, OverflowError:
        return 0
