"""Finds the days of a recording that are so far from the rest that their dates must be wrong."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np


class _OutlierRule(NamedTuple):
    max_fraction: float  # of the posts, at each end of the recording
    min_leading_gap_days: float
    min_trailing_gap_days: float


_DISTANT_RULE = _OutlierRule(0.25, 15 * 365, 15 * 365)
# A collection often has a few old posts that were replied to, but rarely a few much later ones.
_STRAY_RULES = _OutlierRule(0.01, math.inf, 365), _OutlierRule(0.001, 365, 30)
MAX_STRAY_POSTS = 20  # at each end; more are taken for another collection session


def find_outlier_days(day_counts: Counter[int], *, is_growing: bool = False) -> frozenset[int]:
    """`day_counts` has the posts by Unix day. If `is_growing`, the last posts may be the first
    after an outage, so only `_DISTANT_RULE` applies to them.
    """
    days = np.array(sorted(day_counts))
    totals = np.cumsum([day_counts[day] for day in days.tolist()])
    gaps, counts_before, counts_after = np.diff(days), totals[:-1], totals[-1] - totals[:-1]
    outliers: set[int] = set()
    for rule in _DISTANT_RULE, *_STRAY_RULES:
        is_stray_rule = rule in _STRAY_RULES
        max_count = min(
            rule.max_fraction * totals[-1], MAX_STRAY_POSTS if is_stray_rule else math.inf
        )
        is_leading, is_trailing = counts_before <= max_count, counts_after <= max_count
        # In a long, sparse recording, a long gap is normal.
        is_long = gaps > gaps[~is_leading & ~is_trailing].sum() * is_stray_rule
        is_trailing &= not (is_growing and is_stray_rule)
        starts = days[1:][is_leading & is_long & (gaps > rule.min_leading_gap_days)]
        ends = days[:-1][is_trailing & is_long & (gaps > rule.min_trailing_gap_days)]
        is_outlier = (days < starts.max(initial=days[0])) | (days > ends.min(initial=days[-1]))
        outliers.update(days[is_outlier].tolist())
    return frozenset(outliers)
