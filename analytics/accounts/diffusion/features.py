"""The default model's features of (prefix, candidate account) pairs."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import ndtr

from analytics.accounts.diffusion.candidates import PrefixAffinities
from analytics.accounts.diffusion.history import PRIOR_COUNT, SharingHistory
from analytics.accounts.diffusion.prefixes import CONTEXT_SIZE, CascadePrefixes, ContextSharers
from analytics.accounts.diffusion.sharing_statistics import CYCLES, get_lag_rows
from analytics.accounts.sparse import (
    NOT_FOUND,
    SparseTable,
    split_by_cost,
    sum_by_group,
)
from analytics.core.arrays import FloatArray, IntArray, expand_ranges

RATE_UNIT = 1e-3  # rates are divided by this before log1p, so that smaller rates are near 0


def extract_features(
    affinities: PrefixAffinities, prefix: IntArray, account: IntArray
) -> pl.DataFrame:
    """Return one row for each (`prefix`, `account`) pair. Every value is log1p-transformed."""
    history, prefixes, frames = affinities.history, affinities.prefixes, []
    hops = {"one_hop": affinities.first_hop, "two_hop": affinities.second_hop}
    tables = {f"{name}_probability": SparseTable(matrix.copy()) for name, matrix in hops.items()}
    prefix_columns = _describe_prefixes(history, prefixes)
    for batch in split_by_cost(np.full(len(prefix), CONTEXT_SIZE)):
        pairs = prefix[batch], account[batch]
        timestamp, sharers = prefixes.timestamp[pairs[0]], prefixes.get_context_sharers(pairs[0])
        columns = {
            **_compute_item_votes(history, affinities.similar_items, *pairs),
            **{name: table.get_values(*pairs) / RATE_UNIT for name, table in tables.items()},
            **_aggregate_successions(history, prefixes, sharers, *pairs),
            **_aggregate_follows(history, sharers, account[batch]),
            **_describe_accounts(history, account[batch]),
            **{
                f"{cycle}_lift": history.statistics.compute_cycle_lift(
                    cycle, account[batch], timestamp
                )
                for cycle in CYCLES
            },
            **{name: values[prefix[batch]] for name, values in prefix_columns.items()},
        }
        frames.append(
            pl.DataFrame({name: np.log1p(np.asarray(y, np.float32)) for name, y in columns.items()})
        )
    return pl.concat(frames)


def _describe_prefixes(history: SharingHistory, prefixes: CascadePrefixes) -> dict[str, FloatArray]:
    prefix, sharer, *_ = prefixes.get_context_sharers(np.arange(len(prefixes)))
    activity, context_size = history.statistics.activity[sharer], np.diff(prefixes.context.indptr)
    activity_sum, inactive_count, followers = (
        sum_by_group(prefix, values, len(prefixes))
        for values in (activity, activity == 0, history.follower_counts[sharer])
    )
    return {
        "size": prefixes.size.astype(float),
        "age_seconds": prefixes.age_seconds.astype(float),
        "last_gap_seconds": prefixes.last_gap_seconds.astype(float),
        "mean_sharer_activity": activity_sum / context_size,
        "inactive_sharer_fraction": 10 * inactive_count / context_size,
        "sharer_followers": followers,
    }


def _compute_item_votes(
    history: SharingHistory, similar_items: csr_array, prefix: IntArray, account: IntArray
) -> dict[str, FloatArray]:
    """Count the similar items that each account shared, relative to those items and to its own."""
    pair, entry = expand_ranges(similar_items.indptr[prefix], similar_items.indptr[prefix + 1])
    has_shared = history.shares.find_rows(similar_items.indices[entry], account[pair]) >= 0
    pair, total = pair[has_shared], similar_items.sum(axis=1)[prefix]
    votes = sum_by_group(pair, similar_items.data[entry[has_shared]], len(prefix))
    count = np.bincount(pair, minlength=len(prefix))
    return {
        "similar_item_vote": np.divide(votes, total, out=votes, where=total > 0) / RATE_UNIT,
        "similar_item_fraction": 10 * count / (history.statistics.activity[account] + 1),
    }


def _aggregate_successions(
    history: SharingHistory,
    prefixes: CascadePrefixes,
    sharers: ContextSharers,
    prefix: IntArray,
    account: IntArray,
) -> dict[str, FloatArray]:
    statistics, context = history.statistics, prefixes.context
    entry = statistics.cosharers.pairs.find_pairs(account[sharers.pair], sharers.account)
    rows = np.flatnonzero(entry != NOT_FOUND)  # every term is 0 elsewhere
    pair, sharer, proximity, shares_ago, seconds_ago = sharers.select_rows(rows)
    after, before, direct, simultaneous = statistics.cosharers.weights[entry[rows]].T
    lag_rows = get_lag_rows(sharer, seconds_ago)
    lagged = statistics.lagged_succession.get_values(lag_rows, account[pair])
    rate = 1 / RATE_UNIT / (statistics.activity[sharer] + PRIOR_COUNT)
    size, total = np.diff(context.indptr)[prefix], context.sum(axis=1)[prefix]
    square_total = np.add.reduceat(np.append(context.data, 0) ** 2, context.indptr[:-1])[prefix]
    account_trials = statistics.activity[account] + PRIOR_COUNT
    terms = {  # the term of each sharer, and the divisor of their sum
        "succession": (after * proximity * rate, total),
        "precedence": (before * proximity * rate, total),
        "latest_succession": (after * (shares_ago == 0) * rate, 1),
        "direct_succession": (direct * proximity**2 * proximity * rate, 1),
        "simultaneous": (simultaneous * proximity**2 * rate, square_total),
        "lagged_succession": (lagged / np.sqrt(1 + shares_ago) * rate, 1),
        "cooccurrence": (after + before, RATE_UNIT * account_trials * size),
        "cooccurring_fraction": (np.full(len(pair), 10), size),
    }
    return {
        name: sum_by_group(pair, y, len(prefix)) / divisor for name, (y, divisor) in terms.items()
    }


def _aggregate_follows(
    history: SharingHistory, sharers: ContextSharers, account: IntArray
) -> dict[str, FloatArray]:
    candidate = account[sharers.pair]
    is_followed = history.edge_index.find_pairs(sharers.account, candidate) != NOT_FOUND
    following_counts = np.bincount(sharers.pair[is_followed], minlength=len(account))
    edge = history.edge_index.find_pairs(candidate, sharers.account)
    rows = np.flatnonzero(edge != NOT_FOUND)
    pair, sharer, proximity, _, seconds_ago = sharers.select_rows(rows)
    mu, sigma = (parameter[candidate[rows]] for parameter in history.delays)
    terms = {
        "influence": history.influence[edge[rows]] / RATE_UNIT,
        "followee_fraction": 1 / RATE_UNIT / (history.followee_counts[candidate[rows]] + 1),
        "follower_fraction": 1 / RATE_UNIT / (history.follower_counts[sharer] + 1),
        "followed_sharers": np.ones(len(pair)),
        "recent_followed_sharers": proximity,
        "inactive_followed_sharers": history.statistics.activity[sharer] == 0,
        "pending_exposures": 10 * ndtr((mu - np.log1p(seconds_ago)) / sigma),
    }
    sums = {name: sum_by_group(pair, values, len(account)) for name, values in terms.items()}
    return sums | {"following_sharers": following_counts.astype(float)}


def _describe_accounts(history: SharingHistory, account: IntArray) -> dict[str, ArrayLike]:
    statistics, exposures = history.statistics, history.exposure_counts[account]
    adoptions = history.exposed_adoption_counts[account]
    return {
        "activity": statistics.activity[account],
        "recent_activity": 10 * statistics.recent_activity[account],
        "contact_activity": 10 * history.contact_activity[account],
        "is_inactive": statistics.activity[account] == 0,
        "typical_rank": statistics.typical_rank[account],
        "typical_gap": statistics.typical_gap[account],
        "exposures": exposures,
        "exposed_adoptions": adoptions,
        "adoption_rate": (adoptions + 0.1) / (exposures + 1) / RATE_UNIT,
        "followees": history.followee_counts[account],
        "followers": history.follower_counts[account],
    }
