"""Event versions (the intervals in which a cluster keeps one description)."""

from typing import Any

import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.core.frames import convert_records
from analytics.core.times import HOUR
from analytics.events.burst_detection import Burst, BurstDetector
from analytics.events.burst_scores import BURST_SCORERS
from analytics.events.categories import CategoryClassifier
from analytics.events.cluster import EventCluster
from analytics.events.clustering import EventClusterer
from analytics.events.cooccurrence import CooccurrenceIndex
from analytics.events.description import DESCRIPTION_SCHEMA, describe_cluster
from analytics.events.term_vectors import PostCorpus
from analytics.semantics.places import find_place

MIN_STABLE_LABEL_POSTS = 15
MAX_PLACE_POSTS = 24  # the latest; more would cost time and change little
MAX_PLACE_AGE_SECONDS = 3 * HOUR

# A version applies to the snapshots with `start <= timestamp < end`. The three lists hold the
# `Burst` fields of each core term.
VERSION_SCHEMA = pl.Schema(
    {
        "id": pl.Int64(),
        "start": pl.Int64(),
        "end": pl.Int64(),
        "development_start": pl.Int64(),  # of the latest one, or else of the event
        "development_window": pl.Int64(),  # null unless a development is new
        "core_keys": pl.List(pl.Int64()),
        "baseline_counts": pl.List(pl.Float64()),
        "baseline_totals": pl.List(pl.Int64()),
        **DESCRIPTION_SCHEMA,
    }
)

type EventVersion = dict[str, Any]  # a row of `VERSION_SCHEMA`, `is_label_stable` and `located_at`


class EventVersionTracker:
    def __init__(self, settings: AnalysisSettings, detector: BurstDetector) -> None:
        self._step_seconds = settings.step
        self._clusterer = EventClusterer(BURST_SCORERS[settings.ranking], detector, settings.step)
        self._classifier = CategoryClassifier(
            settings.category_examples, use_vectors=settings.ranking != "paper"
        )
        self._open_versions: dict[int, EventVersion] = {}  # by event id

    def update_versions(
        self, batch: Batch, bursts: list[Burst], index: CooccurrenceIndex
    ) -> pl.DataFrame:
        """Return the versions that apply to the snapshots of `batch`, clipped to the batch."""
        versions = []
        for now, cluster in self._clusterer.iter_changes(bursts, index, batch):
            assert cluster.id is not None
            if previous := self._open_versions.pop(cluster.id, None):
                versions.append(previous | {"end": now})
            if cluster.terms:
                cluster.refresh_headline(index.corpus, now)
                novel_burst = cluster.novel_burst
                core_bursts = [term.burst for term in cluster.core_terms]
                self._open_versions[cluster.id] = {
                    "id": cluster.id,
                    "start": now,
                    "development_start": cluster.development_start,
                    "development_window": novel_burst.window if novel_burst else None,
                    "core_keys": [burst.key for burst in core_bursts],
                    "baseline_counts": [burst.baseline_count for burst in core_bursts],
                    "baseline_totals": [burst.baseline_total for burst in core_bursts],
                    **describe_cluster(cluster, index.corpus, self._classifier),
                    **_update_place(previous, cluster, index.corpus, now),
                } | _stabilize_label(previous, cluster)
        end = batch.end + self._step_seconds
        versions += [version | {"end": end} for version in self._open_versions.values()]
        frame = convert_records(versions, VERSION_SCHEMA)
        return frame.with_columns(pl.col("start").clip(batch.start + self._step_seconds))


def _update_place(
    previous: EventVersion | None, cluster: EventCluster, corpus: PostCorpus, now: int
) -> dict[str, Any]:
    """Search with exponential backoff since the latest development, because it is costly."""
    if previous:
        age = previous["located_at"] - cluster.development_start
        if now - previous["located_at"] < min(age, MAX_PLACE_AGE_SECONDS):
            return {"place": previous["place"], "located_at": previous["located_at"]}
    texts = corpus.get_texts(cluster.vector.post_rows[-MAX_PLACE_POSTS:])
    return {"place": find_place(texts), "located_at": now}


def _stabilize_label(previous: EventVersion | None, cluster: EventCluster) -> dict[str, Any]:
    """Keep a label that was built from enough posts, while it contains the best core term."""
    best_term = cluster.core_terms[0].text
    if previous and previous["is_label_stable"] and best_term in previous["label"].lower():
        return {"label": previous["label"], "is_label_stable": True}
    return {"is_label_stable": len(cluster.vector.post_rows) >= MIN_STABLE_LABEL_POSTS}
