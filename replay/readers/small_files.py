"""Parses small files in batches. Some collections have one file for each post or each minute."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from replay.core.import_statistics import ImportCounters
from replay.readers.normalization import ParseTask

SMALL_FILE_BYTES = 1 << 19  # below this size, the overhead of polars calls dominates
MAX_BATCH_FILES, MAX_BATCH_BYTES = 500, 6 << 20

type ScheduledTask = tuple[ParseTask | None, ImportCounters]  # None reports only the counters


@dataclass(frozen=True)
class SmallFileTask:
    """A `ParseTask` for a whole small file of posts with text."""

    batch_key: Hashable  # equal for files that can be parsed together
    size_bytes: int
    load_records: Callable[[int, ImportCounters], Any]  # takes an offset for the line numbers
    parse_records: Callable[[list[Any], ImportCounters], pl.DataFrame]  # takes one item per file

    def __call__(self, counters: ImportCounters) -> pl.DataFrame:
        return self.parse_records([self.load_records(0, counters)], counters)


def batch_small_files(tasks: Iterable[ScheduledTask]) -> Iterator[ScheduledTask]:
    batches: dict[Hashable, list[tuple[SmallFileTask, ImportCounters]]] = defaultdict(list)
    file_count = byte_count = 0
    for task, counters in tasks:
        if not isinstance(task, SmallFileTask):
            yield task, counters
            continue
        batches[task.batch_key].append((task, counters))
        file_count, byte_count = file_count + 1, byte_count + task.size_bytes
        if file_count == MAX_BATCH_FILES or byte_count >= MAX_BATCH_BYTES:
            yield from ((partial(_parse_batch, batch), batch[0][1]) for batch in batches.values())
            batches, file_count, byte_count = defaultdict(list), 0, 0
    yield from ((partial(_parse_batch, batch), batch[0][1]) for batch in batches.values())


def _parse_batch(
    batch: list[tuple[SmallFileTask, ImportCounters]], counters: ImportCounters
) -> pl.DataFrame:
    """Each file gets its own range of line numbers, which maps a skipped record to its file."""
    stride = 2 * SMALL_FILE_BYTES
    records = [task.load_records(index * stride, counters) for index, (task, _) in enumerate(batch)]
    posts = batch[0][0].parse_records(records, counters)
    for index, skip in enumerate(counters.skip_examples):
        file_index, line = divmod(skip.line or 0, stride)
        counters.skip_examples[index] = replace(
            skip, file=batch[file_index][1].file_name, line=line
        )
    return posts
