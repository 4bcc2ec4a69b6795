"""The alert record."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Self

import polars as pl
from msgspec import Struct, structs

from analytics.api.post import POST_DTYPE, Post
from analytics.core.frames import convert_records
from analytics.core.schema import TIME_DTYPE
from analytics.core.times import HOUR, MINUTE
from analytics.query.rules import Severity

RAISED, CLEARED = "raised", "cleared"
# By kind: the severity, the headline of an alert that quotes no post, and the cause.
_DEFAULTS: dict[str, tuple[Severity, str, str]] = {
    "event": ("warning", "{}", "A story is bursting"),
    "cascade": ("info", "{}", "One post is drawing a large part of the stream"),
    "surge": ("warning", "Surge in {}", "Volume is far above normal for this time of day"),
    "drop": ("warning", "Drop in {}", "Volume is far below normal for this time of day"),
    "gap": ("critical", "Gap in {}", "The stream has stopped"),
    "test": ("info", "{}", "Someone ran trendtop alerts --test"),
}


class Alert(Struct, frozen=True):
    time: datetime  # of the transition to `state`
    kind: str  # event, cascade, surge, drop or gap
    state: str  # `RAISED` or `CLEARED`
    subject: str
    observed: float | None  # posts in the past `window`; None when an event or cascade clears
    expected: float | None
    window: int  # seconds
    id: str  # the same in both states
    severity: Severity
    headline: str  # from `post` if there is one; the same as `subject` for an event or a cascade
    reason: str  # a sentence that says why it was raised, without any text from a post
    post: Post | None = None
    rule: str | None = None  # the name of the rule or watch term that raised it
    event_rules: tuple[str, ...] = ()  # the names of the rules that its event matched

    def to_cleared(
        self, timestamp: int, observed: float | None, expected: float | None, window: int
    ) -> Self:
        time = datetime.fromtimestamp(timestamp, UTC)
        return structs.replace(
            self, time=time, state=CLEARED, observed=observed, expected=expected, window=window
        )


def create_alert(
    timestamp: int,
    kind: str,
    subject: str,
    observed: float | None,
    expected: float | None,
    window: int,
    key: object,
    post: Post | None = None,
    *,
    severity: Severity | None = None,
    cause: str | None = None,
    rule: str | None = None,
) -> Alert:
    """Return a raised alert. `key` distinguishes alerts with the same `kind` and `timestamp`."""
    time, alert_id = datetime.fromtimestamp(timestamp, UTC), f"{kind}-{timestamp}-{key}"
    default_severity, headline, default_cause = _DEFAULTS[kind]
    counts = format_counts(observed, expected, window)
    reason = ": ".join(filter(None, [cause or default_cause, counts])) + "."
    details = severity or default_severity, headline.format(subject), reason, post, rule
    return Alert(time, kind, RAISED, subject, observed, expected, window, alert_id, *details)


def format_counts(observed: float | None, expected: float | None, window: int) -> str:
    """Return text such as "412/h, normally 90/h" or "0 in 10 min, normally 25"."""
    if observed is None:
        return ""
    unit = "/h" * (window == HOUR)
    length = f"{window // MINUTE} min" if window % HOUR else f"{window // HOUR} h"
    text = f"{observed:,.0f}{unit or f' in {length}'}"
    if expected is not None:
        text += f", normally {'under 1' if expected < 1 else f'{expected:,.0f}'}{unit}"
    return text


def alerts_to_frame(alerts: Iterable[Alert]) -> pl.DataFrame:
    string, number = pl.String(), pl.Float64()
    dtypes = (
        TIME_DTYPE,
        *[string] * 3,
        number,
        number,
        pl.Int64(),
        *[string] * 4,
        POST_DTYPE,
        string,
        pl.List(string),
    )
    schema = pl.Schema(zip(Alert.__struct_encode_fields__, dtypes, strict=True))
    return convert_records(list(alerts), schema)
