import threading
from queue import Queue

import pytest

from replay.lookups.executor import LookupExecutor


@pytest.fixture
def notifications():
    return Queue()


@pytest.fixture
def executor(notifications):
    executor = LookupExecutor(lambda: notifications.put(None))
    yield executor
    executor.close()


def fail_if_called():
    raise AssertionError("this query should not have run")


def test_new_request_replaces_the_queued_one(executor, notifications):
    release, executed = threading.Event(), []
    assert executor.request_result("slow", None, 0, release.wait) is None
    for timestamp in (1, 2, 3):
        assert (
            executor.request_result(
                "posts", "a", timestamp, lambda value=timestamp: executed.append(value) or value
            )
            is None
        )
    release.set()
    notifications.get(timeout=60), notifications.get(timeout=60)
    assert executor.request_result("posts", "a", 3, fail_if_called) == 3
    assert executed == [3]


@pytest.mark.parametrize(
    ("subject", "timestamp", "expected"),
    [("a", 130, "old"), ("a", 161, None), ("a", 99, None), ("b", 100, None)],
    ids=["recent", "stale", "future", "other subject"],
)
def test_cached_result_needs_the_same_subject_and_a_valid_age(
    executor, notifications, subject, timestamp, expected
):
    executor.request_result("posts", "a", 100, lambda: "old")
    notifications.get(timeout=60)
    release = threading.Event()
    result = executor.request_result("posts", subject, timestamp, release.wait, max_age_seconds=60)
    release.set()
    assert result == expected


def test_query_is_not_repeated_within_refresh_seconds(executor, notifications):
    executor.request_result("posts", "a", 100, lambda: "old")
    notifications.get(timeout=60)
    assert executor.request_result("posts", "a", 130, fail_if_called, refresh_seconds=30) == "old"
    executor.close()
    assert notifications.empty()
