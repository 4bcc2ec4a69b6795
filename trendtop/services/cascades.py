"""Measures the cascades of a recording at a fixed age, and evaluates the cascade models."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import polars as pl

from analytics.api.analyzer import Batch
from analytics.cascades.diffusion_metrics import measure_link_cascades
from analytics.cascades.evaluation import MIN_TRAINING_CASCADES, CascadeEvaluation, CascadeScores
from analytics.cascades.fixed_age import iter_cascades_at_age, measure_cascades, predict_shapes
from analytics.cascades.training import fit_cascade_prior
from analytics.core.times import HOUR, to_datetime
from replay.core.errors import InputError
from replay.engine.batching import iter_batches
from replay.engine.config import ReplayConfig
from replay.engine.driver import iter_replay_batches
from replay.store.deletions import DELETED_TEXT
from replay.store.store import Store
from trendtop.services.inputs import open_recording
from trendtop.services.reporter import Reporter
from trendtop.services.results import CascadeEvaluationResult, MetricsByModel


def stream_link_cascades(
    config: ReplayConfig, age_seconds: int, follows: pl.DataFrame | None, reporter: Reporter
) -> Generator[pl.DataFrame]:
    store = open_recording(config, reporter)
    posts = store.scan_posts(config.start_timestamp, config.end_timestamp)
    yield measure_link_cascades(posts, age_seconds, follows)


def stream_post_cascades(
    config: ReplayConfig,
    age_seconds: int,
    follows: pl.DataFrame | None,
    reporter: Reporter,
    *,
    simulate: bool,
) -> Generator[pl.DataFrame]:
    """Yield a row for each cascade that began in the period. The warm-up only trains the models."""
    store = open_recording(config, reporter)
    config = replace(config, settings=replace(config.settings, step=HOUR))
    first, last = config.get_time_range(store)
    with reporter.show_progress("Measuring", is_streaming=True) as on_progress:
        batches = iter_replay_batches(store, config)
        for cascades in iter_cascades_at_age(batches, config.settings, age_seconds, last + 1):
            if (rows := cascades.rows.filter(pl.col("opened") >= first)).is_empty():
                continue
            cascades = replace(cascades, rows=_redact_deleted_roots(store, rows))
            metrics = measure_cascades(cascades, follows)
            if simulate:
                metrics = metrics.with_columns(predict_shapes(cascades, config.settings.prior))
            yield metrics
            on_progress((rows["cutoff"][-1] - first) / (last + 1 - first))


def _redact_deleted_roots(store: Store, rows: pl.DataFrame) -> pl.DataFrame:
    roots = rows.select("author", id="root", time=to_datetime(pl.col("started")))
    is_deleted = roots.select(store.is_deleted(roots)).to_series()
    return rows.with_columns(text=pl.when(is_deleted).then(pl.lit(DELETED_TEXT)).otherwise("text"))


def evaluate_cascades(
    config: ReplayConfig, age_seconds: int, post_count: int | None, reporter: Reporter
) -> CascadeScores:
    """Predict from each cascade's first `post_count` posts or, if None, at `age_seconds`."""
    store = open_recording(config, reporter).ignore_later_notices()

    def read_batches(end_timestamp: int | None = config.end_timestamp) -> Iterator[Batch]:
        return iter_batches(store.iter_batches(config.start_timestamp, end_timestamp), HOUR)

    with reporter.show_progress("Scoring"):
        evaluation = CascadeEvaluation(read_batches(), age_seconds, post_count)
        if (training_count := len(evaluation.train_indices)) < MIN_TRAINING_CASCADES:
            raise InputError(
                f"Too few cascades to score: {MIN_TRAINING_CASCADES} must be seven days old before "
                f"the last 30% begin, and {training_count} are. Use a longer recording."
            )
        prior = fit_cascade_prior(read_batches(evaluation.split_timestamp))
        settings = replace(config.settings, step=HOUR, prior=prior)
        return evaluation.compute_scores(read_batches(), settings)


def merge_cascade_scores(scores: CascadeScores) -> CascadeEvaluationResult:
    """Merge the metrics of the three prediction tasks by model name."""
    models: MetricsByModel = {}
    for task_metrics in scores.size, scores.parent, scores.shape:
        for model, metrics in task_metrics.items():
            models.setdefault(model, {}).update(metrics)
    return CascadeEvaluationResult(scores.cascades, scores.posts, models)
