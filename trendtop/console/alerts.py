"""Prints one line for each alert. On a terminal, a long subject is wrapped below it."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from zoneinfo import ZoneInfo

from rich.cells import cell_len

from analytics.api.alerts import RAISED, Alert
from analytics.core.times import DAY
from analytics.query.rules import Rule
from analytics.text.sanitizer import sanitize_text
from replay.engine.alert_log import format_alert_counts, format_alert_json
from tui.formatting.alert_marks import format_alert_subject
from tui.formatting.text_layout import wrap_text

SUBJECT_INDENT = "    "


def print_alert(alert: Alert, zone: str, *, as_json: bool, ring_bell: bool) -> None:
    print(format_alert_json(alert, zone) if as_json else _format_line(alert, zone), flush=True)
    if ring_bell and alert.state == RAISED:
        print("\a", end="", file=sys.stderr, flush=True)


def get_alert_source(alert: Alert) -> str:
    return f"“{alert.rule}”" if alert.rule else f"{alert.kind}s"


def format_alert_rates(raise_counts: Mapping[str, int], rules: Sequence[Rule], seconds: int) -> str:
    """`raise_counts` is by `get_alert_source`. Every rule is listed, also one without an alert."""
    counts = {f"“{rule.name}”": 0 for rule in rules} | dict(sorted(raise_counts.items()))
    days = max(seconds / DAY, 1)  # a shorter recording is not extrapolated
    rates = ", ".join(f"{name} {count / days:,.2f} ({count:,})" for name, count in counts.items())
    return f"Alerts a day (and in all) over {seconds / DAY:,.1f} days: {rates}."


def _format_line(alert: Alert, zone: str) -> str:
    time = alert.time.astimezone(ZoneInfo(zone)).isoformat(timespec="seconds")
    counts, subject = format_alert_counts(alert), format_alert_subject(alert)
    if alert.post and alert.headline != alert.subject:
        subject += f": {sanitize_text(alert.headline)}"
    prefix = f"{time}  {alert.state:7}  {alert.kind:7}  {alert.severity:8}  {counts:30}  "
    width = shutil.get_terminal_size().columns
    if not sys.stdout.isatty() or cell_len(prefix + subject) <= width:
        return prefix + subject
    lines = wrap_text(subject, width - len(SUBJECT_INDENT))
    return "\n".join([prefix.rstrip(), *(SUBJECT_INDENT + line.plain for line in lines)])
