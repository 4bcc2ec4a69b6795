"""Runs an iterator one item ahead, on another thread."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor


def prefetch_items[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Compute the next item while the caller processes the current one. No item may be None."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, items, None)
        while (item := future.result()) is not None:
            future = executor.submit(next, items, None)
            yield item
