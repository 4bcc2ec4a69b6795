"""The features of the default trend model. Each group of features supplies one forecast reason.

Every feature is a ratio or is clipped, so a fit transfers between streams of different volume.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray
from analytics.core.times import HOUR

# The stream had a gap if its previous rate is below GAP_VOLUME_RATIO of its current rate. An
# event's earlier rate is then imputed as GAP_IMPUTED_RATIO of its current rate, instead of zero.
GAP_VOLUME_RATIO, GAP_IMPUTED_RATIO = 0.05, 0.4


@dataclass(frozen=True, eq=False)
class FeatureGroup:
    increase_reason: str
    decrease_reason: str
    condition: pl.Expr  # positive where `increase_reason` is true, negative for `decrease_reason`


def _get_log_ratio(numerator: pl.Expr, denominator: pl.Expr, smoothing: float = 1) -> pl.Expr:
    return ((numerator + smoothing) / (denominator + smoothing)).log().fill_null(0)


def _get_relative_rate(rate: pl.Expr) -> pl.Expr:
    return _get_log_ratio(rate, _count).clip(-3)


def _get_ewma_rate(decay_minutes: float) -> pl.Expr:
    """Return posts per hour, with weights that fall by a factor of e in `decay_minutes`."""
    weights = np.exp(np.arange(12) * 5 / decay_minutes)
    weights *= 12 / weights.sum()
    return pl.sum_horizontal(pl.col("recent").list.get(i) * weights[i] for i in range(12))


def _get_past_rate(min_hours_ago: int, max_hours_ago: int) -> pl.Expr:
    """Return posts per hour."""
    hours = max_hours_ago - min_hours_ago
    post_count = pl.col("history").list.slice(12 - 2 * max_hours_ago, 2 * hours).list.sum()
    had_gap = pl.col("earlier") < GAP_VOLUME_RATIO * pl.col("observed")
    return pl.when(had_gap).then(GAP_IMPUTED_RATIO * _count).otherwise(post_count / hours)


_count = pl.col("count")
_COMMON_COLUMNS = {
    "acceleration": _get_log_ratio(_get_ewma_rate(12), _count, smoothing=2),
    "past_ratio": _get_log_ratio(_get_past_rate(1, 3), _count).clip(-3),
    "noise": 3 / (_count + 1).sqrt(),
}
_acceleration, _past_ratio, _noise = map(pl.col, _COMMON_COLUMNS)
_past_rates = [_get_past_rate(*hours) for hours in ((1, 2), (2, 3), (3, 6))]
_baseline_ratio = _get_log_ratio(pl.col("usual"), pl.col("voices")).clip(-4)
_account_ratio = _get_log_ratio(pl.col("accounts"), _count)
_expected_change, _observed_change = (
    _get_log_ratio(pl.col("coming"), pl.col(column), smoothing=10).clip(-1, 1)
    for column in ("expected", "observed")
)
_age_hours = (pl.col("timestamp") - pl.col("started").dt.epoch("s")) / HOUR
_stream_change = _get_log_ratio(pl.col("earlier"), pl.col("observed"), smoothing=10).clip(-1.5, 1.5)
# The count that the event's share of the stream, one to three hours ago, would give now.
_count_at_past_share = _get_past_rate(1, 3) / _stream_change.exp()
_blended_rate = 0.35 * _get_ewma_rate(20) + 0.35 * _count_at_past_share + 0.3 * pl.col("usual")

FEATURE_GROUPS = _SPEED, _PERSISTENCE, _ACCOUNTS, _BASELINE, _DAILY_CYCLE = (
    FeatureGroup("speeding up", "slowing down", _acceleration),
    FeatureGroup(
        "it was already busy before this hour", "a sudden spike, and those pass", _past_ratio + 1
    ),
    FeatureGroup("new accounts keep joining", "the same accounts repeat it", _account_ratio + 0.15),
    FeatureGroup("its words are always in use", "far above its usual level", _baseline_ratio + 1.5),
    FeatureGroup(
        "the stream gets busier at this hour",
        "the stream gets quieter at this hour",
        _expected_change,
    ),
)

# Prior files store weights in this order, after the intercept. Only append: see `migrate_prior`.
_FEATURES: tuple[tuple[FeatureGroup | None, pl.Expr], ...] = (
    (None, _noise),
    (_SPEED, _get_log_ratio(_get_ewma_rate(7), _count, smoothing=2)),
    (_SPEED, _get_log_ratio(_get_ewma_rate(20), _count, smoothing=2)),
    (_SPEED, _acceleration.clip(0)),
    (_SPEED, _acceleration * _noise),  # at low counts, acceleration is mostly sampling noise
    (_SPEED, _acceleration * _past_ratio),
    *((_PERSISTENCE, _get_relative_rate(rate)) for rate in _past_rates),
    (_PERSISTENCE, _get_log_ratio(0.4 * _get_ewma_rate(10) + 0.4 * _get_past_rate(1, 6), _count)),
    (_PERSISTENCE, _get_relative_rate(2 * pl.col("history").list.median())),
    (_PERSISTENCE, _get_log_ratio(_count, pl.col("peak")).clip(-3)),
    (_PERSISTENCE, _stream_change),
    (_PERSISTENCE, _age_hours.clip(0, 24).log1p()),
    (_ACCOUNTS, _account_ratio),
    (_BASELINE, _baseline_ratio),
    (_DAILY_CYCLE, _expected_change),
    (_DAILY_CYCLE, _observed_change),
    (None, _count.clip(1, 1000).log() / 2),
    (_PERSISTENCE, (-_age_hours.clip(0)).exp()),
    (_PERSISTENCE, _get_relative_rate(2 * pl.col("history").list.head(10).list.min())),
    (_PERSISTENCE, _get_relative_rate(_count_at_past_share).clip(upper_bound=1)),
    (None, _get_relative_rate(_blended_rate * _expected_change.exp()).clip(upper_bound=1)),
)
FEATURE_COUNT = 1 + len(_FEATURES)
# Shape (features, groups).
GROUP_MEMBERSHIP = np.array(
    [[group is g for g in FEATURE_GROUPS] for group in (None, *(group for group, _ in _FEATURES))]
)


def compute_features(events: pl.DataFrame) -> FloatArray:
    """`events` has `timestamp` and the columns of `Event` and of the stream's `VolumeStats`."""
    features = _evaluate_expressions(events, [feature for _, feature in _FEATURES])
    return np.column_stack([np.ones(len(events)), features])


def compute_reason_conditions(events: pl.DataFrame) -> FloatArray:
    return _evaluate_expressions(events, [group.condition for group in FEATURE_GROUPS])


def _evaluate_expressions(events: pl.DataFrame, expressions: list[pl.Expr]) -> FloatArray:
    columns = (column.cast(pl.Float64).alias(str(i)) for i, column in enumerate(expressions))
    return events.with_columns(**_COMMON_COLUMNS).select(columns).to_numpy().round(6)
