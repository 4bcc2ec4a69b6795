"""Developments: the major bursts within an event, such as a goal or an arrest."""

from dataclasses import dataclass, field

import numpy as np

from analytics.core.times import HOUR
from analytics.events.burst_detection import Burst
from analytics.events.cooccurrence import CooccurrenceIndex
from analytics.events.headlines import Headline, select_headline
from analytics.events.term_vectors import PostCorpus, TermVector

MAX_DEVELOPMENT_TERMS = 6
# The headline is selected again whenever the lead term's mentions have grown by this factor.
REVISION_GROWTH_FACTOR = 1.5
# With this many mentions, a new leading term shows that something else has happened to the subject.
MIN_NEW_SUBJECT_MENTIONS, LEADING_TERM_COUNT, SUBJECT_TERM_COUNT = 30, 3, 5
# A term that the headline already has starts a development only after this many of its windows.
REFRACTORY_WINDOWS = 2


@dataclass
class Development:
    timestamp: int  # when it was detected
    lead: Burst  # its best burst, when `vector` was built
    vector: TermVector

    def is_current(self, now: int) -> bool:
        return now - self.timestamp <= self.lead.window


def create_development(
    bursts: list[Burst], timestamp: int, index: CooccurrenceIndex
) -> Development:
    """Describe a development that was detected at `timestamp` by its `bursts`, best first."""
    lead, start = bursts[0], timestamp - bursts[0].window
    keys = np.array([burst.key for burst in bursts[:MAX_DEVELOPMENT_TERMS]])
    vector = index.build_vector(keys, lead.timestamp, onset=start, start=start)
    return Development(timestamp, lead, vector)


@dataclass
class DevelopmentTracker:
    """The latest development of one event, and the event's headline."""

    latest: Development | None = None
    headline: Headline | None = None
    # By (term hash, window): when the term last led a major burst of the event.
    _lead_times: dict[tuple[int, int], int] = field(default_factory=dict)

    def find_onset(self, bursts: list[Burst]) -> list[Burst]:
        """Return those of one step's novel `bursts` that start a development, best first."""
        now = bursts[0].timestamp
        groups = [_select_window(bursts, w) for w in sorted({burst.window for burst in bursts})]
        groups = [group for group in groups if group[0].is_major]
        onset = next((group for group in groups if self._is_onset(group[0])), [])
        self._lead_times = {k: t for k, t in self._lead_times.items() if now - t <= HOUR}
        self._lead_times |= {(group[0].key, group[0].window): now for group in groups}
        return onset

    def start_development(self, latest: Development, corpus: PostCorpus, event: TermVector) -> None:
        self.latest, self.headline = latest, select_headline(latest.vector, corpus, context=event)

    def revise_development(
        self, bursts: list[Burst], index: CooccurrenceIndex, event: TermVector
    ) -> bool:
        """Select the headline again if `bursts` bring enough new posts. Return whether they do."""
        if not (latest := self.latest) or not latest.is_current(bursts[0].timestamp):
            return False
        bursts = _select_window(bursts, latest.lead.window)
        if not bursts or bursts[0].key not in (latest.lead.key, *latest.vector.weights):
            return False
        if bursts[0].mention_count < REVISION_GROWTH_FACTOR * latest.lead.mention_count:
            return False
        self.latest = revised = create_development(bursts, latest.timestamp, index)
        previous = self.headline and self.headline.sentence
        self.headline = select_headline(revised.vector, index.corpus, self.headline, event)
        has_changed = self.headline and self.headline.sentence != previous
        if bursts[0].is_major and has_changed and _has_new_subject(revised, latest):
            revised.timestamp = bursts[0].timestamp
        return True

    def merge_from(self, other: DevelopmentTracker) -> None:
        self._lead_times = other._lead_times | self._lead_times
        if other.latest and not (self.latest and self.latest.timestamp >= other.latest.timestamp):
            self.latest, self.headline = other.latest, other.headline

    def _is_onset(self, burst: Burst) -> bool:
        """Whether `burst` continues no burst of its term in this window or a shorter one."""
        if any(
            key == burst.key and window <= burst.window and burst.timestamp - time <= burst.window
            for (key, window), time in self._lead_times.items()
        ):
            return False
        if not (self.latest and self.headline and burst.key in self.headline.keys):
            return True
        return burst.timestamp - self.latest.timestamp > REFRACTORY_WINDOWS * burst.window


def _has_new_subject(revised: Development, previous: Development) -> bool:
    previous_keys = list(previous.vector.weights)[:SUBJECT_TERM_COUNT]
    has_new_term = any(
        key not in previous_keys for key in list(revised.vector.weights)[:LEADING_TERM_COUNT]
    )
    has_grown = revised.lead.novelty >= REVISION_GROWTH_FACTOR * previous.lead.novelty
    return has_new_term and has_grown and previous.lead.mention_count >= MIN_NEW_SUBJECT_MENTIONS


def _select_window(bursts: list[Burst], window: int) -> list[Burst]:
    return sorted((b for b in bursts if b.window == window), key=lambda b: (-b.novelty, b.key))
