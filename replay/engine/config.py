"""The inputs and options of a replay or a live run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from zoneinfo import ZoneInfo

from analytics.api.analyzer import AnalysisSettings
from analytics.core.times import DAY
from analytics.text.pseudonymizer import Pseudonymizer
from replay.core.errors import InputError
from replay.core.read_options import ReadOptions
from replay.store.loader import open_store
from replay.store.store import Store

WARM_UP_SECONDS = 14 * DAY  # of posts analyzed before the first snapshot, for the baselines
# If the earlier posts are within both limits, they are analyzed too, so periods share snapshots.
# Beyond them, the first look at a late period would take as long as the whole recording.
MAX_EXTRA_WARM_UP_POSTS, MAX_EXTRA_WARM_UP_SECONDS = 1_500_000, 30 * DAY


@dataclass(frozen=True)
class RecorderConfig:
    """A websocket to record while its output directory is followed."""

    url: str
    directory: Path
    retention_seconds: int | None = None  # from --keep
    default_retention_seconds: int | None = None  # if both are None, no file expires


@dataclass(frozen=True)
class ReplayConfig:
    paths: tuple[Path, ...]
    read_options: ReadOptions = field(default_factory=ReadOptions)
    settings: AnalysisSettings = field(default_factory=AnalysisSettings)
    start_timestamp: int | None = None
    end_timestamp: int | None = None  # exclusive
    languages: tuple[str, ...] = ()
    place: str | None = None
    query: str | None = None
    pseudonymizer: Pseudonymizer | None = None
    only_after_deletion: bool = False  # a snapshot from before a notice keeps the post's text
    # Use the whole recording's analysis if it is cached, rather than a shorter warm-up. The output
    # then depends on the cache, so only the monitor does this.
    prefer_whole_analysis: bool = False
    follow_graph_path: Path | None = None
    follow: bool = False  # read `paths` as they grow
    allowed_lateness_seconds: int | None = None  # None adapts to the observed delays
    recorder_config: RecorderConfig | None = None

    def open_store(self, on_progress: Callable[[float], None] | None = None) -> Store:
        store = open_store(self.paths, self.read_options, on_progress)
        store = store.filter_posts(self.languages, self.place, self.query)
        self.get_time_range(store)  # raises InputError if the range is empty
        if self.pseudonymizer:  # a file name often contains an account name
            examples = tuple(replace(record, file="masked") for record in store.summary.examples)
            store = replace(store, summary=replace(store.summary, examples=examples))
        return replace(store, pseudonymizer=self.pseudonymizer)

    def get_time_range(self, store: Store) -> tuple[int, int]:
        """Return the timestamps of the first and the last post to replay."""
        if self.start_timestamp is None and self.end_timestamp is None:
            return int(store.summary.first.timestamp()), int(store.summary.last.timestamp())
        if time_range := store.get_time_range(self.start_timestamp, self.end_timestamp):
            return time_range
        first, last = (
            f"{time.astimezone(ZoneInfo(self.settings.zone)):%Y-%m-%d %H:%M %Z}"
            for time in (store.summary.first, store.summary.last)
        )
        raise InputError(
            f"no posts between --from and --to: the recording runs from {first} to {last}"
        )

    def get_warm_up_start(self, store: Store) -> int:
        """Return the timestamp from which the engine reads posts."""
        first = int(store.summary.first.timestamp())
        start = self.get_time_range(store)[0] - WARM_UP_SECONDS
        if start - first > MAX_EXTRA_WARM_UP_SECONDS:
            return start
        is_truncated = start > first and store.count_posts(None, start) > MAX_EXTRA_WARM_UP_POSTS
        return start if is_truncated else first

    def get_snapshot_range(
        self, store: Store, time_range: tuple[int, int] | None = None
    ) -> tuple[int, int]:
        """Return the exclusive start and the inclusive end of the snapshots to replay.

        `time_range` extends them to idle steps before and after the posts.
        """
        first, last = self.get_time_range(store)
        start, end = time_range or (first, last)
        step = self.settings.step
        return start, max(end, last + step) // step * step
