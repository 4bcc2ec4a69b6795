"""Renders a `PeriodSummary` as one self-contained HTML page."""

import re
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import samples
from analytics.text.sanitizer import sanitize_text
from replay.core.import_statistics import ImportSummary
from replay.engine.alert_log import format_alert_counts
from replay.engine.config import ReplayConfig
from trendtop.report.charts import build_event_chart, build_volume_chart
from trendtop.report.summary import MAX_EVENT_SAMPLES, PeriodSummary
from tui.formatting.alert_marks import format_alert_subject
from tui.formatting.arrows import ARROWS
from tui.formatting.attribution import format_attribution
from tui.formatting.numbers import format_count, format_deviation, format_duration, format_percent
from tui.formatting.triage import format_triage, is_incident

# Only HTTP(S) URLs become hyperlinks, and not those truncated with an ellipsis.
_URL_PATTERN = re.compile(r"""https?://[^\s<>"…]+""", re.IGNORECASE)


def render_report(
    summary: PeriodSummary, config: ReplayConfig, import_summary: ImportSummary
) -> str:
    zone = ZoneInfo(config.settings.zone)
    sample_seconds = max(config.settings.step, (summary.end - summary.start) // MAX_EVENT_SAMPLES)

    def to_local(time: datetime | int) -> datetime:
        return datetime.fromtimestamp(time if isinstance(time, int) else time.timestamp(), zone)

    def format_datetime(time: datetime | int) -> str:
        local = to_local(time)
        return f"{local:%a} {local.day} {local:%b %Y %H:%M}"

    def format_time(time: datetime | int) -> str:
        """Omit the date or the year if it is the same for the whole period."""
        local, first, last = to_local(time), to_local(summary.start), to_local(summary.end - 1)
        if first.date() == last.date() and (local.date() == first.date() or time == summary.end):
            return f"{local:%H:%M}" if local.date() == first.date() else "24:00"
        year = "" if local.year == first.year == last.year else f" {local.year}"
        return f"{local.day} {local:%b}{year} {local:%H:%M}"

    environment = Environment(
        loader=PackageLoader("trendtop.report", "templates"),
        autoescape=True,
        finalize=_sanitize_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "format_alert_counts": format_alert_counts,
        "format_attribution": format_attribution,
        "format_count": format_count,
        "format_triage": format_triage,
        "is_incident": is_incident,
        "format_datetime": format_datetime,
        "format_deviation": format_deviation,
        "format_duration": format_duration,
        "format_number": "{:,.0f}".format,
        "format_percent": format_percent,
        "format_time": format_time,
        "sanitize_text": sanitize_text,
    }
    environment.tests["url"] = _URL_PATTERN.fullmatch
    environment.globals |= {"ARROWS": ARROWS, "format_alert_subject": format_alert_subject}
    return environment.get_template("page.html").render(
        vars(summary),
        config=config,
        import_summary=import_summary,
        is_synthetic=samples.RECORDING.resolve() in [path.resolve() for path in config.paths],
        build_event_chart=partial(
            build_event_chart, sample_seconds=sample_seconds, end=summary.end, zone=zone
        ),
        build_volume_chart=partial(build_volume_chart, zone=zone),
    )


def _sanitize_value(value: object) -> object:
    """Remove control and bidirectional characters, which HTML escaping leaves in."""
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return sanitize_text(str(value)) if is_plain_text else value
