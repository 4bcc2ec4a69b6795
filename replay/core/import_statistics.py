"""Counts of the posts that an import read and of the records that it skipped."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

MAX_EXAMPLES_PER_REASON = 3


@dataclass(frozen=True)
class SkippedRecord:
    reason: str
    file: str
    line: int | None


@dataclass(frozen=True)
class ImportSummary:
    """The field names here and in `SkippedRecord` are the keys of `inspect --json`."""

    format: str
    posts: int
    duplicates: int
    reposts: int
    first: datetime
    last: datetime
    skipped: dict[str, int] = field(default_factory=dict)  # record count by reason
    examples: tuple[SkippedRecord, ...] = ()
    fields: tuple[str, ...] = ()  # the schema columns that have at least one value
    notes: tuple[str, ...] = ()  # assumptions to show to the user, one line each
    date_orders: tuple[str, ...] = ()  # the orders that an unambiguous date confirmed
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the sources of each field


@dataclass
class ImportCounters:
    """Mutable counters. Each parse task has its own, and `add` merges them."""

    file_name: str = ""
    format_counts: Counter[str] = field(default_factory=Counter)  # posts by format name
    skip_counts: Counter[str] = field(default_factory=Counter)  # records by reason
    skip_examples: list[SkippedRecord] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)
    date_orders: set[str] = field(default_factory=set)  # as in `ImportSummary`
    ambiguous_date: str | None = None  # the file and text of a date with two valid orders
    day_counts: Counter[int] = field(default_factory=Counter)  # posts by Unix day
    textless_count: int = 0  # rows of tables that have no text, parent or link column
    deletions: list[pl.DataFrame] = field(default_factory=list)  # see `replay.store.deletions`
    archive_details: list[pl.DataFrame] = field(default_factory=list)  # see `twitter_archive`
    source_columns: set[tuple[str, str]] = field(default_factory=set)  # field and column name
    column_hint: str = ""  # describes the columns of a table that gave no posts
    outlier_days: frozenset[int] = frozenset()  # posts on these days are skipped

    def record_skip(self, reason: str, line: int | None = None) -> None:
        self.skip_counts[reason] += 1
        if self.skip_counts[reason] <= MAX_EXAMPLES_PER_REASON:
            self.skip_examples.append(SkippedRecord(reason, self.file_name, line))

    def record_skips(self, reason: str, lines: list[int]) -> None:
        for line in lines[:MAX_EXAMPLES_PER_REASON]:
            self.record_skip(reason, line)
        self.skip_counts[reason] += len(lines[MAX_EXAMPLES_PER_REASON:])

    def add(self, other: ImportCounters) -> None:
        for example in other.skip_examples:
            reasons = [existing.reason for existing in self.skip_examples]
            if reasons.count(example.reason) < MAX_EXAMPLES_PER_REASON:
                self.skip_examples.append(example)
        self.format_counts += other.format_counts
        self.skip_counts += other.skip_counts
        self.day_counts += other.day_counts
        self.deletions += other.deletions
        self.textless_count += other.textless_count
        self.notes |= other.notes
        self.source_columns |= other.source_columns
        self.column_hint = self.column_hint or other.column_hint
        self.date_orders |= other.date_orders
        self.ambiguous_date = self.ambiguous_date or other.ambiguous_date
