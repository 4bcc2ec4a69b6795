import random

import msgspec
import polars as pl
import pytest

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.api.snapshot import Snapshot
from analytics.core.schema import conform_to_schema
from analytics.core.times import DAY, HOUR, MINUTE, to_datetime
from analytics.text.tokenizer import tokenize_posts
from replay.engine.driver import Engine
from replay.engine.snapshot_blocks import SNAPSHOTS_PER_PAGE, paginate_snapshots
from replay.playback.cursor_snapshot import CursorSnapshot
from replay.playback.snapshot_log import MAX_CACHED_PAGES, SnapshotLog

# A post every ten minutes, for more pages than are cached.
TIMESTAMPS = range(0, (MAX_CACHED_PAGES + 2) * SNAPSHOTS_PER_PAGE * 10 * MINUTE, 10 * MINUTE)


@pytest.fixture(scope="module")
def snapshots():
    timestamp = pl.col("timestamp")
    timestamps = pl.DataFrame({"timestamp": TIMESTAMPS})
    posts = conform_to_schema(
        timestamps.select(id=timestamp.cast(str), time=to_datetime(timestamp), repost=False)
    )
    return Engine(AnalysisSettings()).process_batch(
        Batch(tokenize_posts(posts).hstack(timestamps), 0, TIMESTAMPS.stop)
    )


@pytest.fixture(scope="module")
def snapshot_log(snapshots):
    snapshot_log = SnapshotLog()
    for frame in (snapshots[:0], snapshots[:1], snapshots[1:100], snapshots[100:]):
        for page in paginate_snapshots(frame):
            snapshot_log.append_page(page)
    yield snapshot_log
    snapshot_log.close()


def test_snapshots_round_trip_through_pages(snapshot_log, snapshots):
    for row in snapshots.sample(fraction=0.3, shuffle=True, seed=0).iter_rows(named=True):
        timestamp = row["time"].timestamp()
        assert snapshot_log.get_snapshot(timestamp) == msgspec.convert(row, Snapshot)
        assert snapshot_log.get_snapshot(timestamp + 599) == msgspec.convert(row, Snapshot)


def test_no_snapshot_exists_before_the_first(snapshot_log):
    assert snapshot_log.get_snapshot(59) is None
    assert CursorSnapshot.from_log(snapshot_log, 0) is None


def test_count_posts_between_two_timestamps(snapshot_log):
    assert snapshot_log.count_posts_between(DAY, DAY + 2 * HOUR) == 12


def test_idle_step_recomputes_posts_per_hour(snapshot_log):
    counts = [
        CursorSnapshot.from_log(snapshot_log, snapshot_log.last_timestamp + age).posts_per_hour
        for age in (0, 1800, HOUR)
    ]
    assert counts == [6, 3, 0]


def test_stale_baseline_is_not_reported(snapshot_log):
    assert (
        CursorSnapshot.from_log(
            snapshot_log, snapshot_log.last_timestamp + MINUTE
        ).expected_posts_per_hour
        == 6
    )
    assert (
        CursorSnapshot.from_log(
            snapshot_log, snapshot_log.last_timestamp + HOUR
        ).expected_posts_per_hour
        is None
    )


def test_page_excludes_the_strings_of_other_rows(snapshots):
    texts = pl.Series([random.Random(n).randbytes(100).hex() for n in range(len(snapshots))])
    with_texts = snapshots.with_columns(texts=pl.concat_list(texts))
    plain_size, size_with_texts = (
        len(next(paginate_snapshots(frame[500:501])).compressed_snapshots)
        for frame in (snapshots, with_texts)
    )
    assert size_with_texts < plain_size + 1000
