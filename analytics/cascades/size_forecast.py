"""Forecasts the size of a cascade at the age of CASCADE_TTL_SECONDS.

The network predicts log(final size / current size), divided by a scale that decreases with age.
`statistics` are rows from `CascadeTrees.get_statistics`.
"""

import math

import numpy as np
import polars as pl

from analytics.api.analyzer import Prior
from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.cascades.quantile_network import QuantileNetwork
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import FloatArray, IntArray
from analytics.core.times import HOUR

# The array names in a prior file. They are part of its format.
FEATURE_STATISTICS_KEY = "cascades.inputs"
INPUT_WEIGHTS_KEY = "cascades.first"
OUTPUT_WEIGHTS_KEY = "cascades.second"
# Without a prior, the remaining log growth is a multiple of that in the latest half of the age.
# These approximate the multiple's mean and outer deciles on public reply and repost trees.
FALLBACK_MULTIPLIERS = np.array([[2], [0.3], [4.5]])
MAX_LOG_GROWTH = math.log(10_000)  # applied after calibration
# Growth windows are fractions of the observed duration, so they are comparable across ages.
WINDOW_FRACTIONS = np.array([[1], [4], [8], [12], [15]]) / 16
# The rows of followers, reach, inferred and has-followers. They identify the source, so a network
# that uses them extrapolates badly to another one. Only the online calibration learns from them.
SOURCE_FEATURE_ROWS = [14, 15, 22, 24]


def predict_log_growth(
    trees: CascadeTrees, statistics: pl.DataFrame, prior: Prior, features: FloatArray | None = None
) -> FloatArray:
    """Return the remaining log growth, in three rows: mean, low quantile and high quantile."""
    tree_indices, sizes, cutoffs = (statistics[c].to_numpy() for c in ("tree", "size", "cutoff"))
    ages = cutoffs - statistics["started"].to_numpy()
    if INPUT_WEIGHTS_KEY in prior:
        network = QuantileNetwork(
            prior[FEATURE_STATISTICS_KEY], prior[INPUT_WEIGHTS_KEY], prior[OUTPUT_WEIGHTS_KEY]
        )
        features = compute_size_features(trees, statistics) if features is None else features
        growth = network.predict(features) * get_age_scale(ages)
    else:
        gains = sizes - np.maximum(trees.get_sizes(tree_indices, cutoffs - ages // 2), 1)
        recent_growth = np.log1p(np.maximum(gains, 0.4) / sizes)
        growth = recent_growth * get_age_scale(ages) * FALLBACK_MULTIPLIERS
    return np.where(ages > CASCADE_TTL_SECONDS, 0, growth)


def to_final_sizes(sizes: IntArray, log_growth: FloatArray) -> pl.Series:
    """Return a `FinalSize` struct for each of `sizes`."""
    mean, low, high = sizes * np.exp(np.minimum(log_growth, MAX_LOG_GROWTH))
    mean, low, high = mean.round(), low.round(), np.floor(high)
    columns = {"size": mean, "low": np.minimum(low, mean), "high": np.maximum(high, mean)}
    return pl.DataFrame({name: y.astype(np.int64) for name, y in columns.items()}).to_struct()


def fit_size_model(
    features: FloatArray, ages: IntArray, sizes: IntArray, final_sizes: IntArray
) -> dict[str, FloatArray]:
    features = features.copy()
    features[SOURCE_FEATURE_ROWS] = 0  # `predict` clips each feature to its training range
    network = QuantileNetwork.fit(features, np.log(final_sizes / sizes) / get_age_scale(ages))
    return {
        FEATURE_STATISTICS_KEY: network.feature_statistics,
        INPUT_WEIGHTS_KEY: network.input_weights,
        OUTPUT_WEIGHTS_KEY: network.output_weights,
    }


def compute_size_features(trees: CascadeTrees, statistics: pl.DataFrame) -> FloatArray:
    """Return an array of the shape (features, rows of `statistics`)."""

    def get_column(name: str) -> FloatArray:
        return statistics[name].to_numpy().astype(float)

    tree_indices, sizes, cutoffs = (statistics[c].to_numpy() for c in ("tree", "size", "cutoff"))
    observed_seconds = cutoffs - trees.opened_at[tree_indices]
    ages = np.minimum(cutoffs - get_column("started"), CASCADE_TTL_SECONDS)
    window_starts = cutoffs - (observed_seconds * WINDOW_FRACTIONS).astype(np.int64)
    gains = sizes - trees.get_sizes(tree_indices, window_starts)
    counts = [get_column(name) for name in ("size", "depth", "wiener", "followers", "reach")]
    return np.stack(
        [
            *np.log1p(gains),
            *(3 * gains / sizes),  # scaled to exceed the network's minimum standard deviation
            np.log1p(get_column("rate")),
            *np.log1p(counts),
            np.log(ages),
            np.log(ages / observed_seconds),  # positive if the root predates the first observation
            np.log1p(-ages / (CASCADE_TTL_SECONDS + HOUR)),  # falls steeply near expiry
            np.log((cutoffs - get_column("last_timestamp")) / observed_seconds + 0.01),
            get_column("breadth") / sizes,
            get_column("reposts") / sizes,
            get_column("inferred"),
            get_column("is_undated"),
            get_column("reach") > 0,  # whether the source has follower counts
        ]
    )


def get_age_scale(ages: IntArray) -> FloatArray:
    """Decreases like the remaining growth, so that errors at all ages have equal weight."""
    return np.log1p(CASCADE_TTL_SECONDS / ages) / math.log1p(CASCADE_TTL_SECONDS / HOUR)
