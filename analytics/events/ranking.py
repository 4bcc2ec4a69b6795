"""Orders the events of each snapshot for attention: new and large first, sinking with age."""

import numpy as np
import polars as pl

from analytics.core.arrays import expand_ranges
from analytics.core.times import HOUR, MINUTE
from analytics.events.burst_detection import BurstDetector
from analytics.events.description import DESCRIPTION_SCHEMA
from analytics.semantics.word_table import MIN_INCIDENT_PROBABILITY

# Core terms are correlated, so each after the best adds only this fraction of its score.
SECONDARY_TERM_WEIGHT = 0.3
# Attention is in units of log(score). It depends on time only through smooth functions, so two
# events exchange ranks once rather than at every step.
MAX_RANKED_SCORE = 300
DEVELOPMENT_BONUS, INCIDENT_BONUS = 3.5, 1.5
MIN_HALF_LIFE, MAX_HALF_LIFE = 4 * MINUTE, 20 * MINUTE  # of the bonus; twice the burst's window
AGE_PENALTY = 0.5  # times log(1 + hours since the latest development)


def _build_attention() -> pl.Expr:
    age = pl.col("timestamp") - pl.col("development_start")
    half_life = (2 * pl.col("development_window")).clip(MIN_HALF_LIFE, MAX_HALF_LIFE)
    is_incident = pl.col("incident") >= MIN_INCIDENT_PROBABILITY
    bonus = (
        (DEVELOPMENT_BONUS + INCIDENT_BONUS * is_incident) * 0.5 ** (age / half_life)
    ).fill_null(0)
    size = pl.col("score").clip(1, MAX_RANKED_SCORE).log()
    return (size + bonus - AGE_PENALTY * (age / HOUR).log1p()).round(4)


def rank_events(
    versions: pl.DataFrame, detector: BurstDetector, step_seconds: int, max_events: int
) -> pl.DataFrame:
    """Return the top `max_events` of each snapshot, best first. `version` indexes `versions`."""
    bounds = (versions[name].to_numpy() // step_seconds for name in ("start", "end"))
    version, steps = expand_ranges(*bounds)
    now = steps * step_seconds

    stops = np.cumsum(term_counts := versions["core_keys"].list.len().cast(pl.Int64).to_numpy())
    row, term = expand_ranges((stops - term_counts)[version], stops[version])
    keys, baselines, baseline_totals = (
        versions[name].explode(empty_as_null=False).to_numpy()[term]
        for name in ("core_keys", "baseline_counts", "baseline_totals")
    )
    term_scores = detector.score_terms(keys, now[row], baselines, baseline_totals)
    best = np.zeros(len(now))
    np.maximum.at(best, row, term_scores)
    scores = best + SECONDARY_TERM_WEIGHT * (np.bincount(row, term_scores, len(now)) - best)
    frequencies = np.bincount(row, baselines / baseline_totals, len(now))
    expected_mentions = frequencies * detector.count_posts(now - HOUR, now)

    rows = (
        versions.select("id", "incident", "development_start", "development_window")[version]
        .with_columns(timestamp=now, version=version, score=scores.round(1))
        .with_columns(usual=expected_mentions.astype(float).round(1))
        .filter(best > 0)
        .sort("timestamp", -_build_attention(), -pl.col("score"), "id")
        .filter(pl.int_range(pl.len()).over("timestamp") < max_events)
        .select("timestamp", "version", "id", "score", "usual")
    )
    return rows.hstack(versions.select(DESCRIPTION_SCHEMA.names())[rows["version"]])
