import multiprocessing

import pytest

from analytics.accounts.activity import summarize_participants
from analytics.core.times import MINUTE
from analytics.text.pseudonymizer import Pseudonymizer
from replay.engine.config import ReplayConfig
from replay.lookups.accounts.model_cache import MAX_CACHED_MODELS, AccountModelCache
from replay.lookups.accounts.model_worker import ModelWorker
from replay.lookups.accounts.participants import get_account_activity
from tests.support.community_graph import (
    START_TIMESTAMP,
    make_follows,
    make_mention_posts,
    make_posts,
)
from tests.support.jetstream_server import encode_lines, make_commit

CURSOR = START_TIMESTAMP + 700 * MINUTE


@pytest.fixture
def make_config(write_file):
    def create_config(posts, follows_csv=None, **options):
        path = write_file(posts.select("id", "time", "author", "text").write_csv())
        graph_path = write_file(follows_csv) if follows_csv else None
        return ReplayConfig((path,), follow_graph_path=graph_path, **options)

    return create_config


def run_lookups(config, timestamp, name="chess12"):
    store, models = config.open_store(), AccountModelCache(config)
    posts = store.get_latest_posts(timestamp - 20 * MINUTE, timestamp, 1000)
    return (
        models.predict_participants(store, timestamp, summarize_participants(posts)),
        models.describe_account(store, timestamp, name),
        models.predict_followers(store, timestamp, name),
        get_account_activity(store, name, timestamp),
    )


def test_interests_exclude_terms_of_deleted_post(write_file):
    rows = [("ann", "lighthouse"), ("ann", "ferry"), ("bob", "lighthouse ferry"), ("cy", "tea")]
    commits = [
        make_commit(START_TIMESTAMP + index, author, f"k{index}", text)
        for index, (author, text) in enumerate(rows)
    ]
    deletion = make_commit(START_TIMESTAMP + 9, "ann", "k0", delete=True)
    before, after = (
        ReplayConfig((write_file(encode_lines(stream)),))
        for stream in (commits, [*commits, deletion])
    )
    models = AccountModelCache(before)
    for config, expected in (before, {"ferry", "lighthouse"}), (after, {"ferry"}):
        profile = models.describe_account(config.open_store(), CURSOR, "did:plc:ann")
        assert set(profile.interests) == expected


@pytest.mark.parametrize("has_dated_graph", [False, True])
def test_results_are_independent_of_posts_and_follows_after_cursor(make_config, has_dated_graph):
    posts = make_mention_posts()
    follows = make_follows().with_columns(since=posts["time"])

    def truncate_input(count):
        return make_config(posts[:count], follows[:count].write_csv() if has_dated_graph else None)

    _, profile, followers, _ = expected = run_lookups(truncate_input(None), CURSOR)
    assert profile.interests and followers.followers and not followers.is_heuristic
    assert run_lookups(truncate_input(700), CURSOR) == expected
    assert run_lookups(truncate_input(None), CURSOR + 100 * MINUTE) != expected


def test_cache_reuses_models_only_for_slightly_later_timestamps(make_config):
    config = make_config(make_mention_posts())
    store, models = config.open_store(), AccountModelCache(config)

    def get_training_end(minute):
        profile = models.describe_account(store, CURSOR + minute * MINUTE, "chess12")
        return (profile.training_end - CURSOR) // MINUTE

    assert [get_training_end(minute) for minute in (0, 30, -1, 5, 61)] == [0, 0, -1, 0, 61]
    for index in range(2, 3 + MAX_CACHED_MODELS):  # evicts all earlier entries
        get_training_end(100 * index)
    assert get_training_end(30) == 30


def test_training_window_contains_only_latest_posts(make_config, small_partitions):
    store, end = make_config(make_mention_posts()[:100]).open_store(), START_TIMESTAMP + 60 * MINUTE
    assert store.get_latest_posts(0, end, 20)["id"].cast(int).to_list() == list(range(40, 60))
    assert len(store.get_latest_posts(end - 5 * MINUTE, end, 20)) == 5


def test_pseudonymizer_renames_supplied_graph_consistently_with_posts(make_config):
    config = make_config(make_posts(), make_follows().write_csv(), pseudonymizer=Pseudonymizer())
    name = config.pseudonymizer.mask_term("@chess12")[1:]
    participants, profile, followers, _ = run_lookups(config, START_TIMESTAMP + 150 * MINUTE, name)
    assert "chess" in profile.interests
    assert "shared contacts" in followers.followers[0].reason
    for row in (*participants.next_participants, *followers.followers):
        assert row.account.startswith("anon") and "@" not in row.reason.replace("@anon", "")


def test_worker_recovers_from_invalid_graph_and_kill_but_not_from_stop(make_config):
    config = make_config(make_posts(), "follower,followee\nann,\n")
    worker, store = ModelWorker(config), config.open_store()
    other_processes = {*multiprocessing.active_children()}

    def request_followers():
        return worker.request_predictions("followers", store, CURSOR, "chess12")

    try:
        assert "unreadable" in request_followers().error_message
        [process] = {*multiprocessing.active_children()} - other_processes
        process.kill()
        assert "stopped" in request_followers().error_message
        make_follows().write_csv(config.follow_graph_path)
        assert request_followers().followers
    finally:
        worker.stop()
    assert request_followers().error_message
    assert not {*multiprocessing.active_children()} - other_processes
