"""Runs one viewer's queries in the background, and caches the latest results of each kind."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from threading import Semaphore
from typing import Any

_QUERY_SLOTS = Semaphore(3)  # shared by all viewers, to bound memory


@dataclass(frozen=True)
class _Request:
    subject: Hashable
    timestamp: int
    future: Future[Any]


class LookupExecutor:
    def __init__(self, on_result: Callable[[], object], *, is_remote: bool = False) -> None:
        """`on_result` is called on another thread. Remote queries run in another process."""
        self._slot = nullcontext() if is_remote else _QUERY_SLOTS
        self._on_result = on_result
        self._executor = ThreadPoolExecutor(1, "lookups")
        self._is_closed = False
        self._expired_kinds: set[str] = set()
        self._requests: dict[str, list[_Request]] = {}  # for each kind, oldest first

    def request_result[Result](
        self,
        kind: str,
        subject: Hashable,
        timestamp: int,
        query: Callable[[], Result],
        *,
        refresh_seconds: float = 0,
        max_age_seconds: float = 0,
    ) -> Result | None:
        """Return the latest result for `subject` from up to `max_age_seconds` before `timestamp`.

        Never blocks. Unless the last request is at most `refresh_seconds` old, `query` replaces
        any queued query of the same `kind`. Ages are in stream time.
        """

        def is_within(request: _Request, seconds: float) -> bool:
            return request.subject == subject and 0 <= timestamp - request.timestamp <= seconds

        requests = self._requests.get(kind, [])
        is_fresh = requests and is_within(requests[-1], refresh_seconds)
        if kind in self._expired_kinds or not is_fresh:
            self._expired_kinds.discard(kind)
            requests = [request for request in requests if not request.future.cancel()][-2:]
            future = self._executor.submit(self._run_query, query)
            requests.append(_Request(subject, timestamp, future))
            future.add_done_callback(lambda _: future.cancelled() or self._on_result())
            self._requests[kind] = requests
        for request in reversed(requests):
            if request.future.done() and is_within(request, max(refresh_seconds, max_age_seconds)):
                result: Result = request.future.result()
                return result
        return None

    def expire_results(self) -> None:
        """Make the next request of each kind run its query. Old results stay available."""
        self._expired_kinds = set(self._requests)

    def close(self) -> None:
        """Never blocks, because the calling thread may also render other viewers."""
        self._is_closed = True
        self._executor.shutdown(wait=False, cancel_futures=True)

    def _run_query[Result](self, query: Callable[[], Result]) -> Result | None:
        with self._slot:
            return None if self._is_closed else query()
