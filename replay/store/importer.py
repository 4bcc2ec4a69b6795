"""Imports files into a directory of Parquet partitions, parsing while it decompresses."""

import gc
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from replay.core.errors import NoPostsError, UnknownFormatError
from replay.core.import_statistics import ImportCounters, ImportSummary
from replay.core.read_options import ReadOptions
from replay.formats.mastodon import MASTODON
from replay.formats.twitter_v1 import ARCHIVE
from replay.readers import create_parse_tasks, twitter_archive
from replay.readers.small_files import ScheduledTask, SmallFileTask, batch_small_files
from replay.readers.timestamps import resolve_date_order
from replay.sources.archives import extract_files
from replay.sources.file_prefix import FilePrefix
from replay.store import external_sort, parquet
from replay.store.external_sort import SortedRun, TimeRange
from replay.store.outliers import find_outlier_days
from replay.store.post_ids import IdMapping
from replay.store.store import DELETIONS_FILE, Partition, merge_summaries, summarize_posts

WORKER_COUNT = 2  # polars parallelizes each task further, and each worker holds a task in memory
READ_PROGRESS_FRACTION = 0.8  # of the progress bar; sorting takes the rest
MAX_IN_MEMORY_BYTES = 160 << 20  # of sorted runs; most recordings then never spill to disk

type ProgressCallback = Callable[[float], None]  # takes a fraction from 0 to 1
type InputFiles = Mapping[str, Mapping[str, Path | FilePrefix]]  # path argument to files by name
type _TaskResult = tuple[SortedRun | None, ImportCounters]


def import_posts(
    inputs: InputFiles,
    options: ReadOptions,
    directory: Path,
    on_progress: ProgressCallback,
    *,
    is_growing: bool = False,
) -> tuple[ImportSummary, tuple[Partition, ...]]:
    """Write the posts of `inputs` to `directory`. Raises `NoPostsError` if there are none."""
    spill_directory = directory / "runs"
    spill_directory.mkdir()
    create_pass = partial(_ReadPass, inputs, spill_directory, on_progress)
    with _disable_garbage_collector():
        runs, counters = create_pass(options).run()
        date_orders = tuple(sorted(counters.date_orders))
        if order := resolve_date_order(counters):
            options = replace(options, date_order=order)
            runs, counters = create_pass(options).run()
        if outlier_days := find_outlier_days(counters.day_counts, is_growing=is_growing):
            runs, counters = create_pass(options, outlier_days).run()

    runs = _unify_ids(runs, counters)
    conflicts = external_sort.find_conflicting_ids(runs)
    time_ranges = external_sort.plan_partitions(runs)
    write_partition = partial(_write_partition, runs, conflicts, directory)
    results = []
    for done_count, result in enumerate(_map_in_threads(write_partition, time_ranges), 1):
        results += [result] if result else []
        sort_progress = (1 - READ_PROGRESS_FRACTION) * done_count / len(time_ranges)
        on_progress(READ_PROGRESS_FRACTION + sort_progress)
    shutil.rmtree(spill_directory)
    if counters.deletions:
        parquet.write_posts(pl.concat(counters.deletions), directory / DELETIONS_FILE)

    summaries, partitions = zip(*results, strict=True)
    summary = merge_summaries(summaries, summaries[0])
    summary = replace(
        summary,
        format=", ".join(sorted(counters.format_counts)),
        duplicates=counters.format_counts.total() - summary.posts,
        skipped=dict(sorted(counters.skip_counts.items())),
        examples=tuple(counters.skip_examples),
        notes=tuple(sorted(counters.notes)),
        date_orders=date_orders,
        columns={
            field: tuple(sorted(name for key, name in counters.source_columns if key == field))
            for field in summary.fields
            if field in dict(counters.source_columns)
        },
    )
    return summary, partitions


@dataclass
class _ReadPass:
    """One pass over every input file, which produces sorted runs."""

    inputs: InputFiles
    spill_directory: Path
    on_progress: ProgressCallback
    options: ReadOptions
    outlier_days: frozenset[int] = frozenset()
    total_bytes: int = 0
    read_bytes: int = 0
    run_bytes: float = 0
    errors_by_file: dict[str, str] = field(default_factory=dict)
    argument_by_file: dict[str, str] = field(default_factory=dict)  # the key in `inputs`
    arguments_with_text: set[str] = field(default_factory=set)

    def run(self) -> tuple[list[SortedRun], ImportCounters]:
        paths = (path for files in self.inputs.values() for path in files.values())
        self.total_bytes = sum(path.stat().st_size for path in paths)
        results = list(_map_in_threads(self._run_task, batch_small_files(self._iter_tasks())))
        runs, total = [], ImportCounters()
        for run, counters in self._skip_textless_tables(_complete_archives(results)):
            runs += [run] if run else []
            total.add(counters)
        if not runs:
            errors = self.errors_by_file if len(self.inputs) == 1 else {}
            raise NoPostsError(_format_no_posts_message(", ".join(self.inputs), total, errors))
        return runs, total

    def _iter_tasks(self) -> Iterator[ScheduledTask]:
        for argument, files in self.inputs.items():
            for name, path in files.items():
                for task, counters in self._iter_file_tasks(name, path):
                    self.argument_by_file[counters.file_name] = argument
                    if isinstance(task, SmallFileTask):
                        self.arguments_with_text.add(argument)
                    yield task, counters
            # A file without posts is skipped inside a directory, but is an error as an argument.
            if argument in self.errors_by_file:
                raise NoPostsError(f"{argument}: {self.errors_by_file[argument]}")

    def _iter_file_tasks(self, name: str, path: Path | FilePrefix) -> Iterator[ScheduledTask]:
        archive_counters = ImportCounters(name)
        with path.open("rb") as stream:
            for file in extract_files(name, stream, archive_counters):
                file_counters = ImportCounters(file.name, outlier_days=self.outlier_days)
                try:
                    for task in create_parse_tasks(file, self.options, file_counters):
                        yield task, ImportCounters(file.name, outlier_days=self.outlier_days)
                        fraction = min(1, (self.read_bytes + stream.tell()) / self.total_bytes)
                        self.on_progress(READ_PROGRESS_FRACTION * fraction)
                except UnknownFormatError as error:
                    self.errors_by_file[file.name] = str(error)
                    file_counters.notes.clear()
                    file_counters.record_skip("file that holds no posts")
                yield None, file_counters
        yield None, archive_counters
        self.read_bytes += path.stat().st_size

    def _run_task(self, scheduled: ScheduledTask) -> _TaskResult:
        task, counters = scheduled
        if task is None or (posts := task(counters)).is_empty():
            return None, counters
        self.run_bytes += posts.estimated_size()
        directory = self.spill_directory if self.run_bytes > MAX_IN_MEMORY_BYTES else None
        return external_sort.create_sorted_run(posts, directory), counters

    def _skip_textless_tables(self, results: list[_TaskResult]) -> Iterator[_TaskResult]:
        """Skip tables of accounts or counts that share a path argument with posts."""
        totals: dict[str, ImportCounters] = defaultdict(ImportCounters)
        for _, counters in results:
            totals[counters.file_name].add(counters)
        textless_files = set()
        for name, total in totals.items():
            if 0 < total.textless_count == total.format_counts.total():
                textless_files.add(name)
            elif total.format_counts:
                self.arguments_with_text.add(self.argument_by_file[name])
        skipped_files = {
            name
            for name in textless_files
            if self.argument_by_file[name] in self.arguments_with_text
        }
        yield from (result for result in results if result[1].file_name not in skipped_files)
        for name in sorted(skipped_files):
            counters = ImportCounters(name)
            counters.record_skip("table with no text, beside files of posts")
            yield None, counters


def _complete_archives(results: list[_TaskResult]) -> list[_TaskResult]:
    """Apply the details of each Twitter archive to the tweets from the same directory."""
    details: defaultdict[Path, list[pl.DataFrame]] = defaultdict(list)
    for _, counters in results:
        details[Path(counters.file_name).parent] += counters.archive_details
    for index, (run, counters) in enumerate(results):
        frames = details[Path(counters.file_name).parent]
        if run and frames and ARCHIVE.name in counters.format_counts:
            rows = twitter_archive.complete_tweets(run.rows, frames)
            results[index] = replace(run, rows=rows), counters
    return results


def _unify_ids(runs: list[SortedRun], counters: ImportCounters) -> list[SortedRun]:
    """Also updates `counters.deletions`."""
    if not any(name.startswith(MASTODON.name) for name in counters.format_counts):
        return runs
    mapping = IdMapping.from_posts(pl.concat(run.rows for run in runs))
    if mapping.changes.is_empty():
        return runs
    counters.deletions = list(map(mapping.extend_notices, counters.deletions))
    return [replace(run, rows=mapping.update_posts(run.rows)) for run in runs]


def _write_partition(
    runs: list[SortedRun], conflicts: pl.DataFrame, directory: Path, time_range: TimeRange
) -> tuple[ImportSummary, Partition] | None:
    posts = external_sort.merge_runs(runs, time_range, conflicts)
    if posts.is_empty():
        return None
    path = directory / f"{time_range[0]}.parquet"
    parquet.write_posts(posts, path)
    summary = summarize_posts(posts)
    first, last = int(summary.first.timestamp()), int(summary.last.timestamp())
    return summary, Partition(path.name, path.stat().st_size, len(posts), first, last)


def _format_no_posts_message(
    arguments: str, counters: ImportCounters, errors_by_file: Mapping[str, str]
) -> str:
    if len(errors_by_file) == 1:
        return ": ".join(next(iter(errors_by_file.items())))
    if not counters.skip_counts:
        return f"{arguments}: there are no posts in it. Give a recording that contains posts."
    reason, count = counters.skip_counts.most_common(1)[0]
    fix = "" if counters.column_hint else "Check the file"
    if "time" in reason:
        fix = "Name a column that has the date and the time with --column time=NAME"
    advice = ". ".join(filter(None, (counters.column_hint, fix)))
    return f"{arguments}: no posts could be read ({count:,} skipped: {reason}). {advice}."


@contextmanager
def _disable_garbage_collector() -> Iterator[None]:
    """Decoded JSON has no reference cycles, and collection takes a quarter of the decoding time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    with ThreadPoolExecutor(WORKER_COUNT) as pool:
        yield from pool.map(function, items, buffersize=WORKER_COUNT)
