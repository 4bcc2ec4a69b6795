"""The analyzer protocol, with its settings and its input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import polars as pl

from analytics.core.arrays import FloatArray
from analytics.core.times import get_step_end
from analytics.query.rules import Rule
from analytics.query.terms import DEFAULT_ACTIVITIES, Activity

# Fitted parameters by name, such as "trends.weights". A model whose keys are missing uses defaults.
type Prior = Mapping[str, FloatArray]


@dataclass(frozen=True)
class AnalysisSettings:
    """Everything besides the posts that determines a snapshot."""

    step: int = 60  # seconds between snapshots; a divisor of a day
    zone: str = "UTC"
    top: int = 20  # rows in each ranking
    prior: Prior = field(default_factory=dict)
    ranking: str = "surprise"  # a key of `analytics.events.burst_scores.BURST_SCORERS`
    category_examples: tuple[tuple[str, str], ...] = ()  # (category, text); empty for defaults
    rules: tuple[Rule, ...] = ()  # on posts; each has a volume series
    event_rules: tuple[Rule, ...] = ()  # on events; each routes their alerts
    activities: tuple[Activity, ...] = DEFAULT_ACTIVITIES
    sensitivity: float = 1  # divides the alert thresholds


@dataclass(frozen=True)
class Batch:
    """All posts with `start <= timestamp < end`, for one or more whole steps.

    `posts` is sorted by time and id, and may be empty. It has the columns of `POST_SCHEMA` and of
    `tokenize_posts`, and `timestamp` (`time`, rounded down). Each batch starts where the previous
    one ended, and may span one step or years.
    """

    posts: pl.DataFrame
    start: int
    end: int

    def create_snapshots(self, step_seconds: int) -> pl.DataFrame:
        """Return the end `timestamp` of each step that has a post."""
        step_ends = get_step_end(pl.col("timestamp"), step_seconds)
        return self.posts.select(step_ends.unique(maintain_order=True))


class Analyzer(Protocol):
    """Computes some fields of `Snapshot`, for many steps in one pass.

    Its output must not depend on batch boundaries, a snapshot may use only earlier posts, and the
    state between batches must be bounded and support `copy.deepcopy`.
    """

    def __init__(self, settings: AnalysisSettings) -> None: ...

    def process_batch(self, batch: Batch, snapshots: pl.DataFrame) -> pl.DataFrame:
        """Return `snapshots` with a column for each of this analyzer's fields.

        `snapshots` has a row for each non-idle step, in order, and may be empty. It holds the
        columns of earlier analyzers, and `batch.start < timestamp <= batch.end`.
        """


@runtime_checkable
class PartialBatchAnalyzer(Protocol):
    """An analyzer that reduces live latency by starting on a step before it has ended."""

    def process_partial_batch(self, batch: Batch, /) -> None:
        """`process_batch` receives these posts again, and its result must be unaffected."""
