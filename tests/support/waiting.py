"""Polling for a condition that another thread or process makes true."""

import asyncio
import time

POLL_INTERVAL_SECONDS = 0.01


def _iter_poll_intervals(condition, timeout_seconds, describe_state):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, (
            f"condition is still false after {timeout_seconds} s\n{describe_state()}"
        )
        yield POLL_INTERVAL_SECONDS


def wait_until(condition, timeout_seconds=60, describe_state=str):
    """Poll `condition()` until it is true. On timeout, fail with the text of `describe_state()`."""
    for seconds in _iter_poll_intervals(condition, timeout_seconds, describe_state):
        time.sleep(seconds)


async def wait_until_async(condition, timeout_seconds=60, describe_state=str):
    """`wait_until`, without blocking the event loop."""
    for seconds in _iter_poll_intervals(condition, timeout_seconds, describe_state):
        await asyncio.sleep(seconds)
