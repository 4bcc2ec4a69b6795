import polars as pl

from analytics.core.times import DAY
from replay.engine.config import ReplayConfig
from replay.lookups.cascades import load_flattened_tree
from tests.analytics.cascades.cascade_factories import get_last_cascades, make_post

START = 1_700_000_040


def open_posts(posts, directory):
    frame = pl.DataFrame(posts).rename({"timestamp": "time"}).drop("repost")
    frame.write_csv(path := directory / "posts.csv")
    return ReplayConfig((path,)).open_store()


def test_tree_excludes_reposts_of_earlier_copy_and_later_posts(tmp_path):
    copies = [make_post(id, START + day * DAY, text="Bridge shut") for day, id in enumerate("ab")]
    reposts = [
        make_post(f"r{n}", START + n * DAY // 8, text="RT : Bridge shut", repost=True)
        for n in range(63)
    ]
    [cascade] = get_last_cascades(copies + reposts[:60])
    store = open_posts(copies + reposts, tmp_path)
    tree = load_flattened_tree(store, cascade, reposts[60]["timestamp"], {})
    assert (cascade.root, cascade.size) == ("b", 4)
    expected = [post["timestamp"] for post in (copies[1], *reposts[57:60])]
    assert [row.timestamp for row in tree.get_rows(0, 9)] == expected


def test_pruning_unrelated_posts_does_not_change_tree(tmp_path, small_partitions, monkeypatch):
    posts = [make_post("a", START, text="Bridge shut"), make_post("b", START, text="Derby off")]
    for n in range(1, 90):
        posts.append(make_post(f"r{n}", START + n, reply_to=posts[n // 3 * 2 + n % 2]["id"]))
    store, cascade = open_posts(posts, tmp_path), get_last_cascades(posts)[0]
    expected = load_flattened_tree(store, cascade, START + 120, {}).posts
    monkeypatch.setattr("replay.lookups.cascades.MAX_UNRELATED_POSTS", 2)
    assert load_flattened_tree(store, cascade, START + 120, {}).posts.equals(expected)
    assert 30 < len(expected) == cascade.size < len(posts) - 20
