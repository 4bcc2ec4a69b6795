"""Shares the results of the lookups that every viewer's overview makes."""

from collections import deque
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from replay.playback.snapshot_log import SnapshotLog

MAX_RESULTS = 1024  # for each log

_results: WeakKeyDictionary[SnapshotLog, deque[tuple[Hashable, int, Any]]] = WeakKeyDictionary()
_lock = Lock()


def get_shared_result[Result](
    log: SnapshotLog,
    key: Hashable,
    timestamp: int,
    max_age_seconds: float,
    query: Callable[[], Result],
) -> Result:
    """Return the latest result for `key` from up to `max_age_seconds` before `timestamp`.

    Without one, run `query`. It must depend only on the time, so `log` must not be live.
    """
    with _lock:
        entries = _results.setdefault(log, deque(maxlen=MAX_RESULTS))
        usable = {
            entry_timestamp: result
            for entry_key, entry_timestamp, result in entries
            if entry_key == key and 0 <= timestamp - entry_timestamp <= max_age_seconds
        }
    result: Result = usable[max(usable)] if usable else query()
    if not usable:
        with _lock:
            entries.append((key, timestamp, result))
    return result
