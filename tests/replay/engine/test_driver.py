import polars as pl
import pytest
from polars.testing import assert_frame_equal

from analytics.api.analyzer import AnalysisSettings
from analytics.core.times import HOUR
from replay.engine.config import ReplayConfig
from replay.engine.driver import EngineDriver, replay_store
from tests.support.stream_factories import START_TIMESTAMP, make_posts

SETTINGS = AnalysisSettings(step=300)
END = START_TIMESTAMP + 2 * HOUR


@pytest.fixture
def path(write_file):
    """A post every 10 seconds for two hours."""
    offsets = range(0, 2 * HOUR, 10)
    posts = make_posts(offsets, ["quiet day"] * len(offsets), list(map(str, offsets)), "post")
    return write_file(posts.select("id", "time", "author", "text").write_csv())


def test_advancing_in_partial_steps_matches_replay(path):
    config = ReplayConfig((path,), settings=SETTINGS)
    driver = EngineDriver(store := config.open_store(), SETTINGS, START_TIMESTAMP)
    offsets = 100, 200, 300, 1000, 1100, 2 * HOUR
    frames = [*driver.advance_to(store, START_TIMESTAMP + offset) for offset in offsets]
    assert_frame_equal(pl.concat(frames), pl.concat(replay_store(store, config)))
    assert driver.position == END


def test_replay_excludes_posts_after_an_end_inside_a_step(path):
    config = ReplayConfig((path,), settings=SETTINGS, end_timestamp=START_TIMESTAMP + 450)
    assert pl.concat(replay_store(config.open_store(), config))["posts"].to_list() == [30, 45]


def test_time_range_extends_the_replay_into_a_trailing_gap(path):
    config = ReplayConfig((path,), settings=SETTINGS)
    store = config.open_store()
    default = pl.concat(replay_store(store, config))
    extended = pl.concat(replay_store(store, config, (START_TIMESTAMP, END + HOUR)))
    assert default["time"][-1].timestamp() == END
    assert [alert["kind"] for alert in extended["alerts"][-1]] == ["gap"]
