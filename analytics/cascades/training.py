"""Fits the cascade models of a prior. The size model uses only uncensored cascades."""

from collections.abc import Iterable, Iterator
from importlib import import_module

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from analytics.api.analyzer import Batch
from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.cascades.open_cascades import MAX_MEMBERS, MIN_CASCADE_SIZE, OpenCascades
from analytics.cascades.outages import UNCONFIRMED, OutageDetector
from analytics.cascades.parent_prediction import ParentTrainingSet
from analytics.cascades.size_forecast import compute_size_features, fit_size_model
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import FloatArray, IntArray
from analytics.core.times import MINUTE

# Counts cascades of MIN_CASCADE_SIZE or more. Fewer cannot determine an 80% interval, and a
# recording of two-post cascades would fit a model that predicts no growth.
MIN_CASCADES = 50
# One example for each doubling of the age from one minute; two from ten minutes to a few hours,
# where forecasts matter most; and two in the first minute.
EXAMPLE_AGES = np.r_[1, 8, MINUTE * 2 ** np.arange(14), 12 * MINUTE * 2 ** np.arange(4)]
# An example's sampling weight is its hourly rate up to this, because snapshots list high rates.
MAX_SAMPLING_WEIGHT = 20
MAX_EXAMPLES = 25_000  # split equally among recordings, so that a large one cannot dominate


def fit_cascade_prior(*recordings: Iterable[Batch]) -> dict[str, FloatArray]:
    """Return the arrays of the size model and the parent model, each if it has enough examples.

    Do not merge separate `recordings`, because that would hide that one has ended.
    """
    parent_training_set = ParentTrainingSet()
    samples = [sample_size_examples(batches, parent_training_set) for batches in recordings]
    import_module("scipy.optimize")  # `threadpool_limits` affects only libraries already loaded
    with threadpool_limits(1):  # matrix products this small are much slower on several threads
        return parent_training_set.fit_networks() | fit_size_examples(samples)


def iter_ended_cascades(batches: Iterable[Batch]) -> Iterator[tuple[OpenCascades, bool]]:
    """Yield every cascade of two or more members once, in groups, as (cascades, is_complete).

    A cascade is complete if the recording ran without an outage until its expiry.
    """
    cascades, outages = OpenCascades(), OutageDetector()
    for batch in batches:
        cascades.add_posts(batch.posts)
        outages.add_timestamps(batch.posts["timestamp"].to_numpy())
        ids, expires_at = (cascades.roots[name].to_numpy() for name in ("cascade", "expires_at"))
        is_expired = outages.get_confirmation_times(expires_at + 1) != UNCONFIRMED
        is_complete = outages.is_uninterrupted(expires_at - CASCADE_TTL_SECONDS, expires_at + 1)
        yield from _select_nontrivial(cascades, ids[is_expired & is_complete], True)
        yield from _select_nontrivial(cascades, ids[is_expired & ~is_complete], False)
        # A censored cascade stays until it expires, or its later posts would form a new cascade.
        cascades = cascades.select_cascades(ids[~is_expired])
        cascades.evict_to_capacity(MAX_MEMBERS)
    yield from _select_nontrivial(cascades, cascades.roots["cascade"].to_numpy(), False)


def _select_nontrivial(
    cascades: OpenCascades, cascade_ids: IntArray, is_complete: bool
) -> Iterator[tuple[OpenCascades, bool]]:
    children = cascades.members.filter(pl.col("number") != pl.col("cascade"))
    if len(selected_ids := np.intersect1d(cascade_ids, children["cascade"].unique())):
        yield cascades.select_cascades(selected_ids), is_complete


def _create_size_examples(trees: CascadeTrees) -> pl.DataFrame:
    tree_indices = np.repeat(np.arange(len(trees.cascade_ids)), len(EXAMPLE_AGES))
    ages = np.tile(EXAMPLE_AGES, len(trees.cascade_ids))
    # Hashes replace a random generator, so that the sample does not depend on batch boundaries.
    keys = pl.Series(trees.cascade_ids[tree_indices] * CASCADE_TTL_SECONDS + ages)
    jitter, uniform = (keys.hash(seed).to_numpy() / 2**64 for seed in (0, 1))
    cutoffs = trees.opened_at[tree_indices] + (ages * 2**jitter).astype(np.int64)
    rows = trees.get_statistics(tree_indices, cutoffs)
    rows = rows.with_columns(
        priority=uniform / np.clip(rows["rate"].to_numpy(), 1, MAX_SAMPLING_WEIGHT),
        age=pl.col("cutoff") - pl.col("started"),
    ).filter(pl.col("age") <= CASCADE_TTL_SECONDS)
    final_cutoffs = rows["started"].to_numpy() + CASCADE_TTL_SECONDS + 1
    return rows.select("root", "opened", "size", "priority", "age").with_columns(
        features=pl.Series(np.ascontiguousarray(compute_size_features(trees, rows).T)),
        final=trees.get_sizes(rows["tree"].to_numpy(), final_cutoffs),
    )


def sample_size_examples(
    batches: Iterable[Batch], parent_training_set: ParentTrainingSet | None = None
) -> pl.DataFrame:
    """Return a priority sample from one recording, and add its trees to `parent_training_set`."""
    examples = pl.DataFrame()
    for cascades, is_complete in iter_ended_cascades(batches):
        trees = CascadeTrees(cascades, np.unique(cascades.roots["cascade"]))
        if parent_training_set is not None:
            parent_training_set.add_trees(trees)
        if is_complete:
            examples = pl.concat([examples, _create_size_examples(trees)])
            examples = examples.sort("priority", "opened", "age").head(MAX_EXAMPLES)
    return examples


def fit_size_examples(samples: Iterable[pl.DataFrame]) -> dict[str, FloatArray]:
    """Return the size model's arrays, or none if `samples` have fewer than MIN_CASCADES."""
    if not (samples := [sample for sample in samples if len(sample)]):
        return {}
    # Taking rows in turn from each sample leaves the unused share of a small one to the others.
    examples = pl.concat(sample.with_row_index() for sample in samples)
    examples = examples.sort("index", maintain_order=True).head(MAX_EXAMPLES)
    if examples.filter(pl.col("size") >= MIN_CASCADE_SIZE)["root"].n_unique() < MIN_CASCADES:
        return {}
    features, *columns = (examples[c].to_numpy() for c in ("features", "age", "size", "final"))
    return fit_size_model(np.ascontiguousarray(features.T), *columns)
