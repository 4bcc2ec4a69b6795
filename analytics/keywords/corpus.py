"""A post-word incidence matrix, and hourly curves of its posts over a day or a week."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from analytics.core.arrays import BoolArray, FloatArray, IntArray
from analytics.core.times import DAY, HOUR, to_local_timestamps
from analytics.volume.baseline import get_hour_of_week

MAX_VOCABULARY_SIZE = 8000  # less frequent words have too few posts for a curve
MIN_ACCOUNTS_PER_WORD = 5  # so that one account's routine is not taken for an activity


@dataclass(frozen=True)
class Corpus:
    words: list[str]  # the seeds, then by descending number of accounts
    incidence: Any  # sparse, with shape (posts, words)
    local_times: IntArray  # each post's local timestamp

    @classmethod
    def from_posts(cls, posts: pl.DataFrame, seeds: Sequence[str], zone: str) -> Self:
        """`posts` has `timestamp`, `words`, and an integer `account`."""
        tokens = posts.select("words", "account").with_row_index()
        tokens = tokens.explode("words", empty_as_null=False)
        vocabulary = (
            tokens.group_by("words")
            .agg(accounts=pl.col("account").n_unique())
            .filter(pl.col("accounts") >= MIN_ACCOUNTS_PER_WORD, ~pl.col("words").is_in(seeds))
            .sort(-pl.col("accounts").cast(pl.Int64), "words")
            .head(MAX_VOCABULARY_SIZE)
        )
        words = [*seeds, *vocabulary["words"]]
        word_index = pl.col("words").cast(pl.Enum(words), strict=False).to_physical()
        rows, columns = (c.to_numpy() for c in tokens.select("index", word_index).drop_nulls())
        ones = np.ones(len(rows), np.float32)
        incidence = sparse.csr_array((ones, (rows, columns)), (len(posts), len(words)))
        return cls(words, incidence, to_local_timestamps(posts["timestamp"], zone))

    def filter_posts(self, mask: BoolArray) -> Self:
        return replace(self, incidence=self.incidence[mask], local_times=self.local_times[mask])

    def split_alternate_days(self) -> tuple[Self, Self]:
        is_odd = self.local_times // DAY % 2 == 1
        return self.filter_posts(is_odd), self.filter_posts(~is_odd)

    def mark_posts_with_any(self, word_indices: Sequence[int]) -> BoolArray:
        indicator = np.zeros(len(self.words), np.float32)
        indicator[list(word_indices)] = 1
        return np.asarray(self.incidence @ indicator > 0)

    def get_hour_slots(self, period_hours: int) -> tuple[IntArray, FloatArray]:
        """Return each post's hour of the period, and how often each hour was recorded (or NaN)."""
        recorded = get_hour_of_week(np.unique(self.local_times // HOUR) * HOUR) % period_hours
        exposures = np.bincount(recorded, minlength=period_hours)
        slots = get_hour_of_week(self.local_times) % period_hours
        return slots, np.where(exposures, exposures, np.nan)

    def compute_hourly_curve(self, mask: BoolArray, period_hours: int) -> FloatArray:
        """Return the mean count of the masked posts in each hour; NaN if it was never recorded."""
        slots, exposures = self.get_hour_slots(period_hours)
        return np.bincount(slots[mask], minlength=period_hours) / exposures


def compute_correlations(curves: FloatArray, reference: FloatArray) -> FloatArray:
    """Return each row's Pearson correlation over the finite columns; 0 for a constant row."""
    is_finite = np.isfinite(reference) & np.isfinite(curves).all(axis=0)
    if not is_finite.any():
        return np.zeros(len(curves))
    x, y = curves[:, is_finite], reference[is_finite]
    x, y = x - x.mean(axis=1, keepdims=True), y - y.mean()
    return np.asarray(x @ y / np.maximum(np.linalg.norm(x, axis=1) * np.linalg.norm(y), 1e-12))
