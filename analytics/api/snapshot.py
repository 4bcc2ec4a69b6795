"""The analysis result at the end of one step.

The engine's frames have a column for each field. Column names are the encoded names, which are
also the JSON output and must not change.
"""

from datetime import datetime

from msgspec import Struct, field

from analytics.api.alerts import Alert
from analytics.api.post import Post


class Forecast(Struct, frozen=True):
    """An event's post count in the next hour."""

    trend: str = field(name="class")  # DEC3, DEC2, DEC1, FLAT or INC
    probabilities: tuple[float, ...] = field(name="p")  # of each class, in that order
    count: int
    low: int  # `low` to `high` is an 80% interval
    high: int
    reasons: tuple[str, ...]  # for display, by descending contribution
    is_reliable: bool = field(name="reliable", default=True)  # False if the count is too small


class Event(Struct, frozen=True):
    id: int  # stable across snapshots
    headline: str  # one sentence of `post`, about the latest development
    updated: datetime | None  # when the latest development was detected; None if there is none
    novelty: float  # the burst score of that development against the time just before it
    is_cold_start: bool = field(name="cold_start")  # already under way when the stream began
    label: str  # a short name
    category: str
    incident: float  # the probability that it reports a disaster, accident, attack or outage
    place: str | None  # a gazetteer name on which several accounts agree
    words: tuple[str, ...]  # core words first
    core_word_count: int = field(name="core")
    aspects: tuple[str, ...]  # subtopics, each a few co-occurring words
    links: tuple[str, ...]  # most frequent first
    post: Post  # the source of `headline`
    first_post: Post
    count: int  # supporting posts in the past hour
    accounts: int  # the part of `count` whose account had no supporting post in the hour before
    independent_mentions: int = field(name="voices")  # the part with a new text and author
    reposts: int
    expected_mentions: float = field(name="usual")  # the baseline of `independent_mentions`
    score: float
    started: datetime
    peak: int  # the highest `count` so far
    peaked: datetime
    phase: str  # emerging, growing, fading or tail
    recent: tuple[int, ...]  # supporting posts in each five minutes of the past hour
    history: tuple[int, ...]  # supporting posts in each half hour of the past six hours
    forecast: Forecast


class ForecastOutcome(Struct, frozen=True):
    """A forecast made an hour ago, and the actual count."""

    id: int  # of the event
    forecast_time: datetime = field(name="made")
    count: int  # counted with the event's words at `forecast_time`
    rank: int  # zero-based, at `forecast_time`
    previous_count: int = field(name="before")  # at `forecast_time`
    trend: str  # the class of the change from `previous_count` to `count`
    forecast: Forecast


class ForecastAccuracy(Struct, frozen=True):
    """Cumulative metrics from 0 to 1, of the forecasts and of the best constant prediction."""

    scored: int
    exact: float | None
    within_one: float | None
    credit: float | None
    constant: str | None  # the class with the highest credit in hindsight
    constant_exact: float | None
    constant_within_one: float | None
    constant_credit: float | None


class FinalSize(Struct, frozen=True):
    """A cascade's predicted size at the age of seven days, with an 80% interval."""

    size: int
    low: int
    high: int


class Cascade(Struct, frozen=True):
    root: str  # the id of the first post
    author: str | None
    text: str | None
    started: datetime
    opened: datetime  # first observed; later than `started` if the root was only embedded
    inferred: bool  # linked by duplicate text, because the source has no parent ids
    size: int  # including the root
    rate: int  # posts in the past hour
    depth: int  # the root is 0
    breadth: int
    wiener: float
    growth: tuple[int, ...]  # size at eight evenly spaced times, ending now
    final: FinalSize


class VolumeStats(Struct, frozen=True):
    name: str
    observed: int  # posts in the past hour
    previous_rate: float = field(name="earlier")  # posts an hour in the two hours before that
    expected: float | None  # None until this time of day has a baseline
    expected_next_hour: float | None = field(name="coming")
    baseline_day_count: int = field(name="days")
    hourly_counts: tuple[int | None, ...] = field(name="today")  # by local hour; None if future
    weekly_baseline: tuple[float | None, ...] = field(name="week")  # 168 hours, from Monday
    # The parameters of `analytics.volume.residuals.compute_normal_band`.
    surge_threshold: float | None = field(name="above")
    drop_threshold: float | None = field(name="below")
    min_change_factor: float | None = field(name="factor")


class Snapshot(Struct, frozen=True):
    time: datetime  # the end of the step; only earlier posts are included
    post_count: int = field(name="posts")  # cumulative
    events: tuple[Event, ...]  # by descending attention: new and large first
    outcomes: tuple[ForecastOutcome, ...]
    forecast_accuracy: ForecastAccuracy = field(name="scoreboard")
    cascades: tuple[Cascade, ...]  # by descending rate
    stream_volume: VolumeStats = field(name="rhythm")
    term_volumes: tuple[VolumeStats, ...] = field(name="rhythms")  # rules, then activities
    alerts: tuple[Alert, ...]  # open, or cleared in this step
