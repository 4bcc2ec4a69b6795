"""The immutable values that presenters return and widgets render. Timestamps are Unix seconds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct, field

from analytics.accounts.activity import AccountActivity
from analytics.api.alerts import Alert
from analytics.api.snapshot import Cascade, Event, ForecastAccuracy, ForecastOutcome, VolumeStats
from analytics.cascades.flattened_tree import FlattenedTree
from analytics.events.background_topics import Topic
from replay.engine.timeline import TimelineEntry
from replay.lookups.accounts.predictions import AccountPredictions
from replay.lookups.coordination import CoordinationMarks
from replay.lookups.events import DuplicateGroup
from replay.lookups.watch_terms import WatchTermStats
from replay.playback.cursor_snapshot import CursorSnapshot
from tui.formatting.charts import Values
from tui.formatting.times import TimeFormatter


@dataclass(frozen=True)
class PanelModel[Content]:
    title: str = ""
    content: Content | None = None
    placeholder: str = ""  # shown if `content` is None
    subtitle: str = ""


class Rows[Row](Struct, frozen=True):
    items: Sequence[Row]
    times: TimeFormatter
    timestamp: int = 0  # when `items` were listed
    selected_index: int = 0
    is_pinned: Sequence[bool] = ()
    seen_timestamp: float = math.inf  # later rows are new to the user


class ImportProgress(Struct, frozen=True):
    message: str
    fraction: float | None = None


class EventList(Struct, frozen=True):
    rows: Rows[Event] | None
    topics: Sequence[Topic]
    topics_start: str  # the time of their earliest post, or "" if they cover the past hour
    coordination: CoordinationMarks


class EventDetails(Struct, frozen=True):
    event: Event
    times: TimeFormatter
    last_listed: int | None  # set if the event has left the list
    developments: Sequence[TimelineEntry]  # newest first
    outcomes: Sequence[ForecastOutcome]
    cascades: Sequence[Cascade]
    posts: Sequence[DuplicateGroup]
    coordination: str  # the evidence that a group drives it, or ""


class CascadeList(Struct, frozen=True):
    rows: Rows[Cascade]
    is_rate_current: bool
    coordination: CoordinationMarks


class CascadeDetails(Struct, frozen=True):
    cascade: Cascade
    times: TimeFormatter
    last_listed: int | None  # set if the cascade has left the list
    age_seconds: float
    is_rate_current: bool
    event: Event | None
    tree: FlattenedTree | None  # of the earliest member, if `cascade` is a claim
    coordination: str  # the evidence that a group drives it, or ""


class CascadeTreeContent(Struct, frozen=True):
    tree: FlattenedTree
    times: TimeFormatter


class VolumeRow(Struct, frozen=True):
    stats: VolumeStats
    is_watch_term: bool
    term: WatchTermStats | None  # set for a watch term whose lookup has finished
    is_fresh: bool  # `stats.observed` and `stats.expected` apply at the cursor
    # One value per local hour, or empty if `stats` is from an earlier day than the cursor.
    observed: Values = ()
    expected: Values = ()
    band_low: Values = ()
    band_high: Values = ()


class VolumeOverview(Struct, frozen=True):
    stream: VolumeRow
    watch_terms: Sequence[VolumeRow]


class HourSummary(Struct, frozen=True):
    snapshot: CursorSnapshot
    term_counts: Sequence[tuple[int, str]]


class AlertRow(Struct, frozen=True):
    timestamp: int
    alert: Alert
    is_open: bool
    is_acknowledged: bool


class AccountRow(Struct, frozen=True):
    """The encoded field names are CSV headers."""

    role: str
    account: str | None  # None if `reason` explains why no account has the role
    reason: str = field(name="why")
    probability: float | None = field(name="p", default=None)
    first_post_time: datetime | None = field(name="joined", default=None)


class AccountDetails(Struct, frozen=True):
    activity: AccountActivity
    times: TimeFormatter
    predictions: AccountPredictions | None
    pending_message: str  # shown while `predictions` is None


class CommandRow(Struct, frozen=True):
    name: str
    keys: str
    description: str


class HeaderContent(Struct, frozen=True):
    name: str
    controller_label: str
    snapshot: CursorSnapshot | None
    time: datetime
    shows_seconds: bool
    playback_status: str
    is_warning: bool
    is_looping: bool


class SeekBarContent(Struct, frozen=True):
    seek_targets: Sequence[int]  # one timestamp per column
    post_rates: Sequence[float]  # one per column before the cursor
    event_columns: Sequence[int]
    alert_columns: Sequence[tuple[int, str]]  # (column, alert kind), in ascending severity
    bookmark_columns: Sequence[int]
    caption: str
    is_warning: bool


class StatusContent(Struct, frozen=True):
    """In descending priority for the left of the line; the last four fields are on the right."""

    message: str
    source_error: str
    delivery_error: str
    snoozed_until: datetime | None
    unacknowledged_alerts: Sequence[Alert]
    accuracy: ForecastAccuracy | None
    live_counts: Mapping[str, int]
    skip_counts: Mapping[str, int]
    notes: Sequence[str]
    info_key: str


class KeyHint(Struct, frozen=True):
    keys: Mapping[str, str]  # by command name
    label: str


class KeyHints(Struct, frozen=True):
    contextual: Sequence[KeyHint]  # in descending priority
    permanent: Sequence[KeyHint]


class PromptInput(Struct, frozen=True):
    text: str
    is_suggestion: bool
