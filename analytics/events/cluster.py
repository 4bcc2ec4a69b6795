"""The mutable state of one event: its bursting terms, term vector, development and headline."""

from dataclasses import dataclass, field

import numpy as np

from analytics.api.post import Post
from analytics.core.times import HOUR, MINUTE
from analytics.events.burst_detection import Burst
from analytics.events.cooccurrence import CooccurrenceIndex
from analytics.events.developments import DevelopmentTracker
from analytics.events.headlines import select_headline
from analytics.events.term_vectors import PostCorpus, TermVector

MAX_CORE_TERMS = 8
MAX_VECTOR_AGE_SECONDS = HOUR  # the vector is also rebuilt whenever the core terms change
LEAD_TERM_SECONDS = 15 * MINUTE  # for which a development's lead term is the first core term
# A development keeps the headline while its lead term has this fraction of the best term's score.
MIN_DEVELOPMENT_SCORE_RATIO = 0.25


@dataclass
class BurstingTerm:
    text: str
    burst: Burst
    score: float  # the latest
    peak_score: float = 0

    def update_score(self, score: float) -> None:
        self.score, self.peak_score = score, max(self.peak_score, self.score, score)

    @property
    def importance(self) -> float:
        """The peak keeps the terms that define an event ahead of those of the past hour."""
        return self.score * max(self.score, self.peak_score)


@dataclass(eq=False)
class EventCluster:
    terms: dict[int, BurstingTerm]  # by term hash; empty once the event has ended
    vector: TermVector
    first_burst: Burst
    updated_at: int  # when `vector` was built, or the event ended
    core_terms: list[BurstingTerm]
    id: int | None = None  # assigned when it is first emitted, as is `first_post`
    first_post: Post | None = None
    developments: DevelopmentTracker = field(default_factory=DevelopmentTracker)

    @property
    def max_score(self) -> float:
        return max(term.score for term in self.terms.values())

    @property
    def development_start(self) -> int:
        """The timestamp of the latest development or, without one, of the event's detection."""
        latest = self.developments.latest
        return latest.timestamp if latest else self.first_burst.timestamp

    @property
    def novel_burst(self) -> Burst | None:
        """The lead burst of the latest development, unless that predates the stream."""
        latest = self.developments.latest
        return latest.lead if latest and not latest.lead.is_cold_start else None

    def rank_terms(self, now: int) -> list[BurstingTerm]:
        """Return the lead term of a recent, later development, then the others by importance."""
        latest = self.developments.latest
        earliest = max(now - LEAD_TERM_SECONDS, self.first_burst.timestamp + LEAD_TERM_SECONDS)
        lead_key = latest.lead.key if latest and latest.timestamp > earliest else None
        return sorted(
            self.terms.values(), key=lambda t: (t.burst.key != lead_key, -t.importance, t.text)
        )

    def rebuild_vector(self, index: CooccurrenceIndex, now: int) -> None:
        self.updated_at = now
        if terms := self.rank_terms(now):
            self.core_terms = terms[:MAX_CORE_TERMS]
            onset = min(term.burst.timestamp - term.burst.window for term in terms)
            keys = np.array([term.burst.key for term in terms])
            self.vector = index.build_vector(keys, now, onset)
            if not len(self.vector.post_rows):  # the remaining terms are no longer mentioned
                self.terms = {}

    def refresh_headline(self, corpus: PostCorpus, now: int) -> None:
        """Select from all of the event's posts, unless the latest development is still distinct."""
        tracker, latest = self.developments, self.developments.latest
        if latest and tracker.headline:
            lead = self.terms.get(latest.lead.key)
            min_score = MIN_DEVELOPMENT_SCORE_RATIO * self.max_score
            if latest.is_current(now) or (lead and min_score <= lead.score < self.max_score):
                return
        tracker.headline = select_headline(
            self.vector, corpus, tracker.headline, is_settled=bool(latest)
        )

    def is_stale(self, now: int) -> bool:
        top_words = {term.text for term in self.rank_terms(now)[:MAX_CORE_TERMS]}
        has_changed = top_words != {term.text for term in self.core_terms}
        return has_changed or now - self.updated_at >= MAX_VECTOR_AGE_SECONDS


def create_cluster(burst: Burst, index: CooccurrenceIndex) -> EventCluster | None:
    """Return None if the term is common in this stream, or a variant of a collection term."""
    now = burst.timestamp
    vector = index.build_vector(np.array([burst.key]), now, now - burst.window)
    if not (words := vector.find_words(burst.key)):
        return None
    term = BurstingTerm(words[0], burst, burst.score)
    return EventCluster({burst.key: term}, vector, burst, now, [term])
