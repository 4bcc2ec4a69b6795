"""The glyph, style and severity of each alert kind."""

from rich.text import Text

from analytics.api.alerts import Alert
from analytics.query.rules import SEVERITIES
from analytics.text.sanitizer import sanitize_text
lazy from analytics.alerts.analyzer import MAX_SUBJECT_LENGTH

# In ascending order of priority, among alerts of one severity.
ALERT_MARKS = {
    "cascade": ("»", "warning"),
    "event": ("!", "warning"),
    "surge": ("▲", "rising"),
    "drop": ("▼", "falling"),
    "gap": ("×", "rising"),
}


def get_severity(alert: Alert) -> tuple[int, int]:
    return SEVERITIES.index(alert.severity), list(ALERT_MARKS).index(alert.kind)


def format_alert_subject(alert: Alert) -> str:
    """Add an ellipsis to a cascade's subject that was truncated."""
    is_truncated = alert.kind == "cascade" and len(alert.subject) == MAX_SUBJECT_LENGTH
    return sanitize_text(alert.subject) + "…" * is_truncated


def render_alert_kind(alert: Alert) -> Text:
    glyph, style = ALERT_MARKS[alert.kind]
    return Text.assemble((f"{glyph} {alert.kind}", style))
