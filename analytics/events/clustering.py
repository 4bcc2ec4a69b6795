"""Online agglomerative clustering of bursting terms into events.

Each new term starts a cluster. Clusters with similar term vectors are merged, the most similar
pair first, and the older one keeps its id.
"""

from collections import deque
from collections.abc import Iterator
from itertools import combinations, groupby

import numpy as np

from analytics.api.analyzer import Batch
from analytics.core.times import DAY, HOUR, MINUTE
from analytics.events.burst_detection import Burst, BurstDetector
from analytics.events.burst_scores import BurstScorer
from analytics.events.cluster import EventCluster, create_cluster
from analytics.events.cooccurrence import CooccurrenceIndex
from analytics.events.developments import create_development
from analytics.events.term_vectors import TermVector

MERGE_THRESHOLD = 0.13  # similarity; a higher value splits a new event by hashtag
SAME_DEVELOPMENT_THRESHOLD = 0.3  # the similarity of two clusters' simultaneous developments
RESCORE_INTERVAL_SECONDS = 15 * MINUTE
# A term is scored against its baseline before the burst, so a large event stays active. After this
# long the new level is the baseline, and the term is removed unless it bursts again.
MAX_BURST_SECONDS = 2 * DAY
MAX_COLD_START_SECONDS = 12 * HOUR  # shorter, since the term may be the stream's own keyword
EVENT_RETENTION_SECONDS = 6 * HOUR  # an ended event that resumes within this time keeps its id
ENDED_SIMILARITY_FACTOR = 0.4  # merging with an ended cluster needs a higher similarity
# When a stream changes language or subject, thousands of terms burst at once. Only the
# highest-scoring active clusters and the latest ended ones are retained.
MAX_ACTIVE_CLUSTERS, MAX_ENDED_CLUSTERS = 50, 100


class EventClusterer:
    def __init__(self, scorer: BurstScorer, detector: BurstDetector, step_seconds: int) -> None:
        self._exit_threshold, self._detector = scorer.exit_threshold, detector
        self._enter_threshold = scorer.enter_threshold
        self._rescore_interval = -(-RESCORE_INTERVAL_SECONDS // step_seconds) * step_seconds
        self._clusters: list[EventCluster] = []  # oldest first
        self._last_id = 0

    @property
    def _active_clusters(self) -> list[EventCluster]:
        return [cluster for cluster in self._clusters if cluster.terms]

    def iter_changes(
        self, bursts: list[Burst], index: CooccurrenceIndex, batch: Batch
    ) -> Iterator[tuple[int, EventCluster]]:
        """Yield (timestamp, cluster) whenever a cluster starts, changes or ends in `batch`."""
        queue = deque(list(group) for _, group in groupby(bursts, lambda burst: burst.timestamp))
        now = batch.start
        while (now := self._get_next_update_time(queue, now)) <= batch.end:
            changed = self._rescore_terms(now) if now % self._rescore_interval == 0 else []
            for cluster in changed:
                cluster.rebuild_vector(index, now)
            step_bursts = queue.popleft() if queue and queue[0][0].timestamp == now else []
            changed += self._add_clusters(step_bursts, index)
            changed = self._merge_clusters(changed, index, now)
            changed += self._track_developments(step_bursts, index)
            for cluster in dict.fromkeys(changed):
                if cluster.id is None and cluster.terms:
                    cluster.id = self._last_id = self._last_id + 1
                    cluster.first_post = index.find_onset_post(cluster.first_burst)
                if cluster.id is not None:
                    yield now, cluster

    def _track_developments(
        self, bursts: list[Burst], index: CooccurrenceIndex
    ) -> list[EventCluster]:
        """Pass the novel `bursts` to their clusters. Return the clusters that have changed."""
        novel = [burst for burst in bursts if burst.novelty >= self._enter_threshold]
        novel.sort(key=lambda burst: -burst.novelty)
        owners = {key: c for c in self._active_clusters for key in c.terms} if novel else {}
        bursts_by_cluster: dict[EventCluster, list[Burst]] = {}
        for burst in novel:
            if cluster := owners.get(burst.key):
                bursts_by_cluster.setdefault(cluster, []).append(burst)
                term = cluster.terms[burst.key]
                term.update_score(max(term.score, burst.score))
        changed = []
        for cluster, own in bursts_by_cluster.items():
            if onset := cluster.developments.find_onset(own):
                changed += self._start_development(cluster, onset, index)
            elif cluster.developments.revise_development(own, index, cluster.vector):
                changed.append(cluster)
        for cluster in dict.fromkeys(changed):
            cluster.rebuild_vector(index, bursts[0].timestamp)
        return changed

    def _start_development(
        self, cluster: EventCluster, bursts: list[Burst], index: CooccurrenceIndex
    ) -> list[EventCluster]:
        """Return the changed clusters. If another has this development, it takes the terms."""
        now = bursts[0].timestamp
        development = create_development(bursts, now, index)
        for other in self._active_clusters:
            existing = other.developments.latest
            if other is cluster or not existing or not existing.is_current(now):
                continue
            if existing.vector.compute_similarity(development.vector) >= SAME_DEVELOPMENT_THRESHOLD:
                other.terms |= {burst.key: cluster.terms.pop(burst.key) for burst in bursts}
                return [cluster, other]
        cluster.developments.start_development(development, index.corpus, cluster.vector)
        return [cluster]

    def _get_next_update_time(self, queue: deque[list[Burst]], now: int) -> int:
        interval = self._rescore_interval
        next_rescore = (now // interval + 1) * interval if self._active_clusters else 1 << 62
        return min(next_rescore, queue[0][0].timestamp) if queue else next_rescore

    def _rescore_terms(self, now: int) -> list[EventCluster]:
        """Remove the terms below the exit threshold. Return the stale and the ended clusters."""
        active, min_score = self._active_clusters, self._exit_threshold
        terms = [term for cluster in active for term in cluster.terms.values()]
        if not terms:
            return []
        columns = zip(*(term.burst for term in terms), strict=True)
        _, keys, _, baselines, totals, *_ = map(np.array, columns)
        scores = self._detector.score_terms(keys, now, baselines, totals)
        for term, score in zip(terms, scores.tolist(), strict=True):
            max_age = MAX_COLD_START_SECONDS if term.burst.is_cold_start else MAX_BURST_SECONDS
            term.update_score(score if now - term.burst.timestamp < max_age else 0)
        for cluster in active:
            cluster.terms = {
                k: term for k, term in cluster.terms.items() if term.score >= min_score
            }
        return [cluster for cluster in active if cluster.is_stale(now)]

    def _add_clusters(self, bursts: list[Burst], index: CooccurrenceIndex) -> list[EventCluster]:
        """Start a cluster for each new term of `bursts` (best first) that would not be evicted."""
        active = self._active_clusters
        active_keys = {key for cluster in active for key in cluster.terms}
        if any(burst.key not in active_keys for burst in bursts):
            active_keys |= _find_ambiguous_keys(active)
        is_full = len(active) >= MAX_ACTIVE_CLUSTERS
        min_score = min(cluster.max_score for cluster in active) if is_full else 0
        added: list[EventCluster] = []
        for burst in bursts:
            if burst.score <= min_score or len(added) == MAX_ACTIVE_CLUSTERS:
                break
            if burst.key not in active_keys and (cluster := create_cluster(burst, index)):
                added.append(cluster)
                active_keys.add(burst.key)
        self._clusters += added
        return added

    def _merge_clusters(
        self, changed: list[EventCluster], index: CooccurrenceIndex, now: int
    ) -> list[EventCluster]:
        """Merge `changed` with similar clusters. Return it with all merged and evicted clusters."""
        if not changed:
            return []
        oldest = now - EVENT_RETENTION_SECONDS
        # A cluster that ended before it had an id was no event, so it must not resume as one.
        clusters = [c for c in self._clusters if c.terms or (c.id and c.updated_at >= oldest)]
        positions = {cluster: position for position, cluster in enumerate(clusters)}

        def find_similar_pairs(cluster: EventCluster) -> dict[tuple[int, int], float]:
            i = positions[cluster]
            return {
                (min(i, j), max(i, j)): similarity
                for other, j in positions.items()
                if i != j and (similarity := _compute_similarity(cluster, other)) >= MERGE_THRESHOLD
            }

        pairs = {p: s for c in changed if c.terms for p, s in find_similar_pairs(c).items()}
        modified = set(changed)
        while pairs:
            closest = max(pairs, key=lambda pair: (pairs[pair], -pair[0], -pair[1]))
            older, newer = (clusters[position] for position in closest)
            older.terms, newer.terms = older.terms | newer.terms, {}
            older.developments.merge_from(newer.developments)
            older.rebuild_vector(index, now)
            del positions[newer]
            modified |= {older, newer}
            pairs = {p: s for p, s in pairs.items() if not set(p) & set(closest)}
            for cluster in self._remove_ambiguous_terms(index, now):
                modified.add(cluster)
                pairs = {p: s for p, s in pairs.items() if positions[cluster] not in p}
                if not cluster.terms:  # it was no event either
                    del positions[cluster]
            if older.terms:
                pairs |= find_similar_pairs(older)
        self._clusters = list(positions)
        modified.update(self._enforce_limits(now))
        return [cluster for cluster in clusters if cluster in modified]

    def _remove_ambiguous_terms(self, index: CooccurrenceIndex, now: int) -> list[EventCluster]:
        """Remove the terms that would link unrelated clusters. Return the clusters that had one."""
        keys = _find_ambiguous_keys(active := self._active_clusters)
        changed = [cluster for cluster in active if not keys.isdisjoint(cluster.terms)]
        for cluster in changed:
            cluster.terms = {key: term for key, term in cluster.terms.items() if key not in keys}
            cluster.rebuild_vector(index, now)
        return changed

    def _enforce_limits(self, now: int) -> list[EventCluster]:
        """End and return the lowest-scoring excess clusters, and drop the oldest ended ones."""
        evicted = sorted(self._active_clusters, key=lambda c: -c.max_score)[MAX_ACTIVE_CLUSTERS:]
        for cluster in evicted:
            cluster.terms, cluster.updated_at = {}, now
        ended = [cluster for cluster in self._clusters if not cluster.terms]
        dropped = set(sorted(ended, key=lambda cluster: -cluster.updated_at)[MAX_ENDED_CLUSTERS:])
        self._clusters = [cluster for cluster in self._clusters if cluster not in dropped]
        return evicted


def _compute_similarity(first: EventCluster, second: EventCluster) -> float:
    similarity = first.vector.compute_similarity(second.vector)
    if not (first.terms and second.terms):
        return ENDED_SIMILARITY_FACTOR * similarity
    return similarity + MERGE_THRESHOLD * first.vector.has_compound_match(second.vector)


def _find_ambiguous_keys(clusters: list[EventCluster]) -> set[int]:
    """Return the terms, such as "breaking", that are dominant in two unrelated `clusters`."""
    vectors_by_key: dict[int, list[TermVector]] = {}
    for cluster in clusters:
        if len(cluster.terms) > 1:
            for key in cluster.vector.dominant_keys:
                vectors_by_key.setdefault(key, []).append(cluster.vector)
    return {
        key
        for key, vectors in vectors_by_key.items()
        for first, second in combinations(vectors, 2)
        if first.has_different_subject(second)
        and first.compute_similarity(second) < MERGE_THRESHOLD
    }
