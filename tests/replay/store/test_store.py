import pickle
from functools import partial

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analytics.core.schema import POST_SCHEMA
from analytics.core.times import DAY
from replay.core.errors import InputError
from replay.engine.config import WARM_UP_SECONDS, ReplayConfig
from replay.engine.driver import replay_store
from replay.store.loader import open_store

START = 1_600_000_000
ROWS = st.lists(
    st.tuples(
        st.sampled_from(["", *"abcdefghijklmnop"]), st.integers(0, 30), st.text("xy", max_size=2)
    ),
    min_size=2,
    max_size=60,
)


def format_csv(rows):
    return "id,time,text\n" + "".join(f"{id},{START + time},{text}\n" for id, time, text in rows)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(ROWS, st.randoms())
def test_earliest_copy_is_kept_in_any_input_order(import_files, small_partitions, rows, rng):
    # Without the option, a column whose ids have such different copies is not taken for the id.
    import_files = partial(import_files, columns={"id": "id"})
    summary, posts = import_files(format_csv(rows))
    earliest = {
        id or (time, text): time for id, time, text in sorted(rows, key=lambda row: -row[1])
    }
    actual = [(int(post["time"].timestamp()) - START, post["id"]) for post in posts]
    assert actual == sorted(actual)
    assert [time for time, _ in actual] == sorted(earliest.values())
    assert all(earliest[id] == time for time, id in actual if id in earliest)
    assert summary.duplicates == len(rows) - len(earliest)

    rng.shuffle(rows)
    split_index = rng.randrange(1, len(rows))
    assert (
        import_files(format_csv(rows[:split_index]), format_csv(rows[split_index - 1 :]))[1]
        == posts
    )
    early = [row for row in rows if row[1] <= actual[len(actual) // 2][0]]
    prefix_posts = import_files(format_csv(early))[1]
    assert prefix_posts == posts[: len(prefix_posts)]


def test_all_queries_agree_on_a_time_range(write_file, small_partitions):
    store = open_store([write_file(format_csv((index, index // 2, "x") for index in range(100)))])
    store = pickle.loads(pickle.dumps(store))
    assert len(store.partitions) > 5
    for start, end, count in ((0, 50, 100), (7, 23, 32), (49, 99, 2), (-9, 1, 2), (60, 70, 0)):
        posts = store.scan_posts(START + start, START + end).collect()
        assert (posts.height, posts.schema) == (count, POST_SCHEMA)
        assert pl.concat([posts.clear(), *store.iter_batches(START + start, START + end)]).equals(
            posts
        )
        assert store.count_posts(START + start, START + end) == count
        assert store.get_latest_posts(START + start, START + end, 11).equals(posts.tail(11))
        timestamps = posts["time"].dt.epoch("s")
        expected_range = (timestamps.min(), timestamps.max()) if count else None
        assert store.get_time_range(START + start, START + end) == expected_range


def test_progress_increases_to_one(write_file, small_partitions):
    fractions = []
    open_store(
        [write_file(format_csv((index, index, "x") for index in range(99)))],
        on_progress=fractions.append,
    )
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 5
    assert fractions[-1] == 1


def test_language_and_place_filter_posts_and_summary(write_file):
    rows = ["1,pt-BR,São Paulo", "2,pt,Porto", "3,en,Port Town", "4,,"]
    store = open_store(
        [write_file("id,lang,place,time\n" + "".join(f"{row},{START}\n" for row in rows))]
    )
    assert store.filter_posts(["PT"]).scan_posts().collect()["id"].to_list() == ["1", "2"]
    assert store.filter_posts(["pt", "en"], "port").summary.posts == 2
    with pytest.raises(InputError, match="No post matches --lang"):
        store.filter_posts(["fr"])
    with pytest.raises(InputError, match="gives no place"):
        open_store([write_file(format_csv([(1, 1, "x")]))]).filter_posts(place="Porto")


@pytest.mark.parametrize("limit", ["POSTS", "SECONDS"])
def test_late_start_reads_only_the_warm_up_partitions(
    write_file, small_partitions, monkeypatch, limit
):
    monkeypatch.setattr(f"replay.engine.config.MAX_EXTRA_WARM_UP_{limit}", 100)
    store = open_store([write_file(format_csv((day, day * DAY, "x") for day in range(365)))])
    config = ReplayConfig((), start_timestamp=START + 300 * DAY, end_timestamp=START + 302 * DAY)
    snapshots = pl.concat(replay_store(store, config))
    for partition in store.partitions[1:]:
        if (
            partition.last_timestamp < config.start_timestamp - WARM_UP_SECONDS - 8 * DAY
            or partition.first_timestamp > config.end_timestamp
        ):
            (store.lease.directory / partition.file_name).unlink()
    assert len(list(store.lease.directory.glob("*.parquet"))) < 8
    assert pl.concat(replay_store(store, config)).equals(snapshots)
    assert snapshots["posts"][-1] == 302
