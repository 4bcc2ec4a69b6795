import polars as pl

from analytics.core.times import HOUR
from replay.engine.analysis_cache import iter_snapshot_blocks
from replay.engine.config import ReplayConfig
from replay.playback.warm_up import iter_blocks_after_warm_up
from tests.support.stream_factories import START_TIMESTAMP, make_background_posts


def test_warm_up_reports_increasing_fractions_and_changes_no_snapshot(write_file, monkeypatch):
    monkeypatch.setattr("replay.engine.batching.MAX_BATCH_STEPS", 30)
    path = write_file(make_background_posts(4).select("id", "time", "author", "text").write_csv())
    config = ReplayConfig((path,), start_timestamp=START_TIMESTAMP + 3 * HOUR)
    store, fractions = config.open_store(), []
    frames = [block.frame for block in iter_blocks_after_warm_up(store, config, fractions.append)]
    assert len(fractions) > 2 and fractions == sorted(fractions)
    assert 0 < fractions[0] < 0.5 < fractions[-1] <= 1
    assert pl.concat(frames).equals(pl.concat(b.frame for b in iter_snapshot_blocks(store, config)))
