"""Every background query of the monitor, and the policy for reusing earlier results."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import ClassVar
from weakref import WeakSet

import polars as pl

from analytics.api.snapshot import Cascade, Event
from analytics.core.times import HOUR, MINUTE
from replay.lookups.accounts.model_worker import ModelWorker, PredictionKind
from replay.lookups.accounts.predictions import AccountPredictions
from replay.lookups.coordination import CoordinationMarks, find_coordination_marks
from replay.lookups.events import (
    BackgroundTopics,
    DuplicateGroup,
    ForecastResult,
    find_other_topics,
    get_forecast_results,
    group_event_posts,
)
from replay.lookups.executor import LookupExecutor
from replay.lookups.search import SearchResult, count_term_matches, search_posts
from replay.lookups.shared_results import get_shared_result
from replay.lookups.watch_terms import WatchTermLookup, WatchTermStats
from replay.store import Store
from tui.state.monitor import MonitorState
lazy from analytics.accounts.activity import AccountActivity, TopAccounts
lazy from analytics.cascades.claims import get_members, merge_claims
lazy from analytics.cascades.flattened_tree import FlattenedTree
lazy from replay.lookups.accounts.participants import (
    Participants,
    get_account_activity,
    get_cascade_participants,
    get_event_participants,
)
lazy from replay.lookups.accounts.top_accounts import TopAccountCounter
lazy from replay.lookups.cascades import load_flattened_tree, match_events_to_cascades

REFRESH_WALL_SECONDS = 2.0  # a list must stay unchanged long enough to be read
MAX_REFRESH_SECONDS = 15 * MINUTE  # stream time; most queries cover the past hour
# One viewer's refreshes take a tenth of a core, so they are less frequent with many viewers.
VIEWERS_PER_REFRESH_FACTOR, MAX_REFRESH_FACTOR = 4, 3
MAX_MODEL_RESULT_AGE_SECONDS = 6 * HOUR  # stream time that can pass while a model is fitted


class LookupClient:
    """No method blocks: each returns None or an empty result until its query has finished."""

    _open_clients: ClassVar[WeakSet[LookupClient]] = WeakSet()

    def __init__(
        self, state: MonitorState, model_worker: ModelWorker, on_result: Callable[[], object]
    ) -> None:
        """`on_result` is called from a worker thread."""
        self._state, self._playback = state, state.playback
        self._model_worker = model_worker
        self._executor = LookupExecutor(on_result)
        self._model_executor = LookupExecutor(on_result, is_remote=True)
        self._redaction_version = 0
        self._term_lookup: WatchTermLookup | None = None
        self._term_lookup_key: object = None
        self._account_counter: TopAccountCounter | None = None
        self._counted_log: object = None
        self._open_clients.add(self)

    def close(self) -> None:
        self._open_clients.discard(self)
        self._executor.close()
        self._model_executor.close()

    def get_pending_message(self, purpose: str = "see this", progress: str = "Looking…") -> str:
        return f"Pause to {purpose}." if self._playback.is_fast_forwarding else progress

    def request_event_posts(self) -> list[DuplicateGroup] | None:
        events = self._state.selections.events
        if (event := events.current) is None:
            return None
        timestamp = events.timestamp
        query = partial(group_event_posts, event=event, timestamp=timestamp)
        return self._request_result("posts", event.id, timestamp, query, is_shared=True)

    def request_background_topics(self) -> BackgroundTopics | None:
        if (snapshot := self._playback.list_snapshot) is None:
            return None
        events, timestamp = snapshot.events, snapshot.timestamp
        return self._request_result(
            "topics",
            None,
            timestamp,
            lambda store: find_other_topics(store, events, timestamp),
            allow_stale=not events,
            is_shared=True,
        )

    def request_forecast_results(self) -> list[ForecastResult] | None:
        if (snapshot := self._playback.snapshot) is None:
            return None
        query = partial(get_forecast_results, self._playback.snapshot_log, snapshot.timestamp)
        return self._request_result("forecasts", None, snapshot.timestamp, lambda _: query())

    def request_event_cascade_pairs(self) -> Sequence[tuple[Event, Cascade]]:
        snapshot = self._playback.snapshot
        if snapshot is None or not (snapshot.events and snapshot.cascades):
            return ()
        events, cascades, timestamp = snapshot.events, snapshot.cascades, snapshot.timestamp
        pairs = self._request_result(
            "pairs",
            None,
            timestamp,
            lambda _: match_events_to_cascades(events, merge_claims(cascades, timestamp)),
            is_shared=True,
        )
        return pairs or ()

    def request_coordination_marks(self) -> CoordinationMarks:
        snapshot = self._playback.list_snapshot
        if snapshot is None or not (snapshot.events or snapshot.cascades):
            return CoordinationMarks()
        query, timestamp = partial(find_coordination_marks, snapshot=snapshot), snapshot.timestamp
        marks = self._request_result("coordination", None, timestamp, query, is_shared=True)
        return marks or CoordinationMarks()

    def request_cascade_tree(self) -> FlattenedTree | None:
        cascades = self._state.selections.cascades
        if (cascade := cascades.current) is None:
            return None
        timestamp, prior = cascades.timestamp, self._playback.source.config.settings.prior
        return self._request_result(
            "tree",
            _get_subject_key(cascade),
            timestamp,
            lambda store: load_flattened_tree(store, get_members(cascade)[0], timestamp, prior),
        )

    def request_search_results(self) -> list[SearchResult] | None:
        if (snapshot := self._playback.list_snapshot) is None:
            return None
        text, mutes = self._state.filters.search_text, self._state.filters.muted_terms
        oldest_first, timestamp = bool(self._state.selections.posts.sort_order), snapshot.timestamp
        start = self._playback.source.config.start_timestamp or 0
        return self._request_result(
            "search",
            (text, mutes, oldest_first),
            timestamp,
            lambda store: search_posts(
                store, text, mutes, timestamp, start=start, oldest_first=oldest_first
            ),
            allow_stale=True,
        )

    def request_watch_term_stats(self) -> dict[str, WatchTermStats]:
        """Return the statistics by term name."""
        playback, terms = self._playback, self._state.filters.watch_terms
        if not (terms and playback.snapshot and (recording := playback.source.recording)):
            self._term_lookup = None
            return {}
        if self._term_lookup is None or self._term_lookup_key != (terms, playback.snapshot_log):
            self._term_lookup = WatchTermLookup(recording.store, playback.source.config, terms)
            self._term_lookup_key = terms, playback.snapshot_log
        self._term_lookup.store = recording.store  # a live store is replaced as it grows
        timestamp = playback.snapshot.timestamp
        query = partial(self._term_lookup.get_at_time, timestamp)
        stats = self._request_result("terms", terms, timestamp, lambda _: query(), allow_stale=True)
        return {term.volume.name: term for term in stats or ()}

    def request_rule_alerts(self) -> None:
        """Advance the tracker of added rules, which queues its alerts."""
        tracker, timestamp = self._playback.rule_alerts, self._playback.alert_timestamp
        if (tracker.rules or tracker.entries) and timestamp:
            query = partial(tracker.advance_to, timestamp=timestamp)
            self._request_result("rule alerts", tracker.rules, timestamp, query, allow_stale=True)

    def request_term_counts(self, timestamp: int) -> Sequence[int]:
        """Return each watch term's post count in the hour before `timestamp`."""
        terms = self._state.filters.watch_terms
        counts = self._request_result(
            "counts",
            terms,
            timestamp,
            lambda store: count_term_matches(store, terms, timestamp - HOUR, timestamp),
        )
        return counts or ()

    def request_participants(self) -> Participants | None:
        subject, recording = self._state.participants_subject, self._playback.source.recording
        item, timestamp = subject.current, subject.timestamp
        if item is None or recording is None or "author" not in recording.store.summary.fields:
            return None

        def run_query(store: Store) -> Participants:
            if isinstance(item, Event):
                return get_event_participants(store, item, timestamp)
            return get_cascade_participants(store, get_members(item)[0], timestamp)

        return self._request_result("participants", _get_subject_key(item), timestamp, run_query)

    def request_top_accounts(self) -> TopAccounts | None:
        if (snapshot := self._playback.list_snapshot) is None:
            return None
        if self._account_counter is None or self._counted_log is not self._playback.snapshot_log:
            self._counted_log = self._playback.snapshot_log
            start = self._playback.source.config.start_timestamp or 0
            self._account_counter = TopAccountCounter(start)
        counter, end = self._account_counter, snapshot.timestamp
        # Each counted chunk changes the key, so other queries run between the chunks.
        key = counter, counter.chunk_count
        return self._request_result("top accounts", key, end, partial(counter.advance_to, end=end))

    def get_counted_timestamp(self) -> int:
        """Return how far `request_top_accounts` has counted, or 0 before its first chunk."""
        counter = self._account_counter
        return counter.position if counter and counter.chunk_count else 0

    def request_account_activity(self, account: str) -> AccountActivity | None:
        if (snapshot := self._playback.list_snapshot) is None:
            return None
        timestamp = snapshot.timestamp
        return self._request_result(
            "activity",
            account,
            timestamp,
            lambda store: get_account_activity(store, account, timestamp),
        )

    def request_next_participants(self, participants: Participants) -> AccountPredictions | None:
        key = _get_subject_key(self._state.participants_subject.current)
        timestamp, accounts = participants.timestamp, participants.accounts
        return self._request_predictions("next_participants", key, timestamp, accounts)

    def request_account_predictions(
        self, kind: PredictionKind, account: str
    ) -> AccountPredictions | None:
        if (snapshot := self._playback.list_snapshot) is None:
            return None
        return self._request_predictions(kind, account, snapshot.timestamp, account)

    def _request_predictions(
        self, kind: PredictionKind, key: Hashable, timestamp: int, subject: str | pl.DataFrame
    ) -> AccountPredictions | None:
        return self._request_result(
            kind,
            key,
            timestamp,
            lambda store: self._model_worker.request_predictions(kind, store, timestamp, subject),
            uses_model=True,
        )

    def _request_result[Result](
        self,
        kind: str,
        key: Hashable,
        timestamp: int,
        query: Callable[[Store], Result],
        *,
        allow_stale: bool = False,
        uses_model: bool = False,
        is_shared: bool = False,
    ) -> Result | None:
        """Return the result for `timestamp`, or a recent earlier one while `query` runs.

        With `allow_stale`, results are also returned at high speeds, when they can be hours old.
        With `uses_model`, the query runs on its own executor and delays no other query.
        With `is_shared`, another viewer's result serves, unless later input could change it.
        """
        playback, cursor = self._playback, self._playback.cursor
        speed = cursor.effective_speed
        allow_stale &= cursor.is_playing and cursor.seek_target is None and speed < math.inf
        recording = playback.source.recording
        if recording is None or (playback.is_fast_forwarding and not allow_stale):
            return None
        if self._redaction_version != playback.redaction_version:
            self._redaction_version = playback.redaction_version
            self._executor.expire_results()
        max_age_seconds = MAX_MODEL_RESULT_AGE_SECONDS if uses_model else HOUR
        refresh_seconds = min(REFRESH_WALL_SECONDS * speed, MAX_REFRESH_SECONDS)
        load_factor = math.ceil(len(self._open_clients) / VIEWERS_PER_REFRESH_FACTOR)
        refresh_seconds *= min(load_factor, MAX_REFRESH_FACTOR)
        run_query: Callable[[], Result] = partial(query, recording.store)
        if is_shared and not playback.source.status:
            run_query = partial(
                get_shared_result,
                playback.snapshot_log,
                (kind, key),
                timestamp,
                refresh_seconds,
                run_query,
            )
        try:
            return (self._model_executor if uses_model else self._executor).request_result(
                kind,
                key,
                timestamp,
                run_query,
                refresh_seconds=refresh_seconds,
                max_age_seconds=max(
                    max_age_seconds, REFRESH_WALL_SECONDS * speed if allow_stale else 0
                ),
            )
        except OSError:
            if playback.source.status:  # the live store replaced a partition during the query
                self._executor.expire_results()
            else:
                self._state.set_fatal_error("the cache was deleted during the replay; restart it")
            return None


def _get_subject_key(item: Event | Cascade | None) -> Hashable:
    return (item.root, item.opened) if isinstance(item, Cascade) else item and item.id
