"""Runs a sequence of analyzers on a batch."""

from collections.abc import Iterable

import polars as pl

from analytics.api.analyzer import Analyzer, Batch


def run_analyzers(
    analyzers: Iterable[Analyzer], batch: Batch, snapshots: pl.DataFrame
) -> pl.DataFrame:
    """Pass `snapshots` through `analyzers` in order, so each can read the earlier ones' columns."""
    for analyzer in analyzers:
        snapshots = analyzer.process_batch(batch, snapshots)
    return snapshots
