from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from analytics.api.analyzer import AnalysisSettings
from analytics.core.times import DAY, HOUR
from analytics.events.analyzer import EventAnalyzer
from analytics.query.rules import Rule
from analytics.text.pseudonymizer import Pseudonymizer
from replay.engine.analysis_cache import iter_snapshot_blocks
from replay.engine.config import ReplayConfig
from replay.engine.driver import replay_store
from replay.store import cached_records
from replay.store.cache import get_cache_directory, trim_cache
from tests.replay.engine.test_engine_invariants import make_stream, write_csv

POSTS = make_stream(0, gap_seconds=20 * DAY)
FIRST, LAST = POSTS["time"].dt.epoch("s").gather([0, -1])
BRIDGE, DERBY = Rule.from_term("bridge", 10), Rule.from_term("derby", 5)


@pytest.fixture
def config(tmp_path, cache_directory):
    path = write_csv(POSTS, tmp_path / "posts.csv")
    return ReplayConfig((path,), settings=AnalysisSettings(step=HOUR))


@pytest.fixture
def assert_cache_use(monkeypatch):
    """Compare the output with the engine's, and check whether the event analyzer ran for it."""
    calls, process_batch = [], EventAnalyzer.process_batch

    def record_call(*arguments):
        calls.append(True)
        return process_batch(*arguments)

    def assert_use(config, *, is_hit):
        store = config.open_store()
        calls.clear()
        actual = pl.concat(block.frame for block in iter_snapshot_blocks(store, config))
        assert bool(calls) != is_hit
        assert_frame_equal(actual, pl.concat(replay_store(store, config)), check_exact=True)
        return actual

    monkeypatch.setattr(EventAnalyzer, "process_batch", record_call)
    return assert_use


def with_settings(config, **changes):
    return replace(config, settings=replace(config.settings, **changes))


def list_record_files():
    return list(get_cache_directory().glob(f"*/{cached_records.RECORDS_FILE}"))


def test_one_analysis_serves_every_period_that_it_covers(config, assert_cache_use):
    step_end = (FIRST + 22 * HOUR) // HOUR * HOUR
    assert_cache_use(replace(config, end_timestamp=step_end), is_hit=False)
    assert_cache_use(config, is_hit=False)
    assert_cache_use(replace(config, start_timestamp=LAST - 2 * HOUR), is_hit=True)
    period = replace(config, start_timestamp=FIRST + 90, end_timestamp=step_end + HOUR)
    assert_cache_use(period, is_hit=True)
    assert_cache_use(replace(config, end_timestamp=step_end - 1800), is_hit=False)  # a partial step


def test_changed_settings_filters_and_input_miss_the_cache(config, assert_cache_use):
    assert_cache_use(config, is_hit=False)
    assert_cache_use(with_settings(config, sensitivity=5), is_hit=False)
    assert_cache_use(replace(config, query="bridge"), is_hit=False)
    write_csv(POSTS[:500], config.paths[0])
    assert_cache_use(config, is_hit=False)


def test_new_rule_computes_only_its_series(config, assert_cache_use):
    write_csv(make_stream(0), config.paths[0])  # no idle step
    assert_cache_use(with_settings(config, rules=(DERBY,)), is_hit=False)
    snapshots = assert_cache_use(with_settings(config, rules=(BRIDGE, DERBY)), is_hit=True)
    assert '"rule":"bridge"' in snapshots.write_json()
    assert_cache_use(with_settings(config, rules=(DERBY, BRIDGE)), is_hit=True)


def test_rule_alert_at_an_idle_step_runs_the_engine(tmp_path, cache_directory, assert_cache_use):
    times = [*range(0, 1200, 100), DAY]
    path = tmp_path / "sparse.csv"
    path.write_text("time,text\n" + "".join(f"{FIRST + time},derby\n" for time in times))
    config = ReplayConfig((path,), settings=AnalysisSettings(step=600))
    without_rule = assert_cache_use(config, is_hit=False)
    with_rule = assert_cache_use(with_settings(config, rules=(DERBY,)), is_hit=False)
    assert with_rule.height > without_rule.height


def test_corrupt_entry_is_replaced(config, assert_cache_use):
    assert_cache_use(config, is_hit=False)
    (path,) = list_record_files()
    assert path.parent.stat().st_mode & 0o077 == 0
    path.write_bytes(path.read_bytes()[:-9] + b"corrupted")
    assert_cache_use(config, is_hit=False)
    assert_cache_use(config, is_hit=True)


def test_masked_incomplete_and_oversized_analyses_are_not_cached(config, monkeypatch):
    masked = replace(config, pseudonymizer=Pseudonymizer())
    assert list(iter_snapshot_blocks(masked.open_store(), masked))
    blocks = iter_snapshot_blocks(store := config.open_store(), config)
    next(blocks)
    blocks.close()
    monkeypatch.setattr(cached_records, "MAX_ENTRY_BYTES", 1000)
    assert list(iter_snapshot_blocks(store, config))
    assert not list_record_files()


def test_concurrent_writers_and_eviction_leave_a_reader_intact(config):
    store = config.open_store()
    writers = [iter_snapshot_blocks(store, config) for _ in range(2)]
    expected = pl.concat(block.frame for block, _ in zip(*writers, strict=True))
    assert len(list_record_files()) == 1
    reader = iter_snapshot_blocks(store, config)
    first = next(reader)
    trim_cache(max_bytes=0)
    assert_frame_equal(pl.concat(block.frame for block in [first, *reader]), expected)
    trim_cache(max_bytes=0)
    assert not list_record_files()


def test_late_period_uses_the_whole_analysis_only_if_it_prefers_to(
    config, assert_cache_use, monkeypatch
):
    monkeypatch.setattr("replay.engine.config.MAX_EXTRA_WARM_UP_SECONDS", 0)
    late_config = replace(config, start_timestamp=LAST - HOUR)
    whole = assert_cache_use(config, is_hit=False)
    assert_cache_use(late_config, is_hit=False)

    monkeypatch.setattr(EventAnalyzer, "process_batch", None)
    monitor_config = replace(late_config, prefer_whole_analysis=True)
    blocks = iter_snapshot_blocks(config.open_store(), monitor_config)
    actual = pl.concat(block.frame for block in blocks)
    assert 0 < len(actual) <= 2
    assert_frame_equal(actual, whole.tail(len(actual)), check_exact=True)
