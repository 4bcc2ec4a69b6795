"""Reads a large, uncompressed JSON Lines file in worker processes, since decoding holds the GIL."""

import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, cycle, pairwise
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

import polars as pl

from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.core.worker_process import WorkerProcess
from replay.readers.json_reader import read_json_records
from replay.readers.json_splitter import split_json_lines
from replay.readers.normalization import ParseTask
from replay.sources.archives import SourceFile
from replay.sources.file_types import FileType, detect_file_type

MIN_FILE_BYTES = 256 << 20  # a smaller file takes little longer than starting the processes
RANGE_BYTES, MAX_RANGE_RECORDS = 64 << 20, 50_000
BLOCK_BYTES = 2 << 20  # the allocator reuses blocks of this size, without page faults
MAX_PROCESS_COUNT = 4  # each takes about 200 MB


@dataclass(frozen=True)
class _Job:
    path: Path
    byte_ranges: list[tuple[int, int]]  # each holds whole lines
    options: ReadOptions
    counters: ImportCounters  # empty; copied for each range


def is_range_readable(file: SourceFile, options: ReadOptions) -> bool:
    """Whether `create_range_tasks` applies to `file`, which holds JSON Lines."""
    is_utf8 = not options.encoding and detect_file_type(file.head) is FileType.JSON
    is_large = file.path is not None and file.path.stat().st_size >= MIN_FILE_BYTES
    return is_utf8 and is_large and _get_process_count() > 1


def create_range_tasks(
    file: SourceFile, head: bytes, options: ReadOptions, counters: ImportCounters
) -> Iterator[ParseTask]:
    """Yield a completed task for each range, in order. `head` is the first block of `file`."""
    assert file.path is not None
    record_bytes = len(head) // (head.count(b"\n") + 1)
    range_bytes = min(RANGE_BYTES, MAX_RANGE_RECORDS * (record_bytes + 1))
    byte_ranges = list(pairwise(_find_line_boundaries(file.stream, range_bytes)))
    empty_counters = ImportCounters(file.name, outlier_days=counters.outlier_days)
    process_count, line_offset = _get_process_count(), 0
    with ExitStack() as stack:
        connections = []
        for index in range(process_count):
            job = _Job(file.path, byte_ranges[index::process_count], options, empty_counters)
            worker = WorkerProcess(_run_job, job, niceness=0)
            connections.append(stack.enter_context(worker.connection))
            stack.callback(worker.stop, timeout_seconds=0)
        for (_, stop), connection in zip(byte_ranges, cycle(connections)):
            try:
                posts, range_counters, line_count = connection.recv()
            except EOFError, OSError:
                raise InputError(
                    f"{file.name}: a process that was reading it stopped. "
                    "Check that the file still exists and that memory is free."
                ) from None
            range_counters.skip_examples = [
                replace(skip, line=skip.line + line_offset) for skip in range_counters.skip_examples
            ]
            line_offset += line_count
            file.stream.seek(stop)  # the importer's progress is the stream's position
            yield partial(_return_posts, posts, range_counters)


def _get_process_count() -> int:
    return min(os.process_cpu_count() or 1, MAX_PROCESS_COUNT)


def _find_line_boundaries(stream: IO[bytes], range_bytes: int) -> list[int]:
    """Return 0, the start of a line about every `range_bytes`, and the size of `stream`."""
    boundaries, size = [0], stream.seek(0, os.SEEK_END)
    while boundaries[-1] < size:
        stream.seek(boundaries[-1] + range_bytes)
        while (part := stream.readline(BLOCK_BYTES)) and not part.endswith(b"\n"):
            pass
        boundaries.append(min(stream.tell(), size))
    return boundaries


def _run_job(job: _Job, connection: Connection) -> None:
    gc.disable()  # decoded JSON has no reference cycles
    with job.path.open("rb", buffering=0) as stream:
        for start, stop in job.byte_ranges:
            stream.seek(start)
            offsets = [*range(start, stop, BLOCK_BYTES), stop]
            blocks = (stream.read(end - offset) for offset, end in pairwise(offsets))
            counters = deepcopy(job.counters)
            records = chain.from_iterable(split_json_lines(blocks, counters))
            line_counter = count()
            counted_records = (record for record, _ in zip(records, line_counter, strict=False))
            posts = read_json_records(counted_records, job.options, counters)
            connection.send((posts, counters, next(line_counter)))


def _return_posts(
    posts: pl.DataFrame, range_counters: ImportCounters, counters: ImportCounters
) -> pl.DataFrame:
    counters.add(range_counters)
    return posts
