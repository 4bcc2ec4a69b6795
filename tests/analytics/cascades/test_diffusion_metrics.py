import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.cascades.diffusion_metrics import (
    get_tree_posts,
    measure_follow_graph,
    measure_link_cascades,
    summarize_diffusion,
)
from tests.analytics.cascades.cascade_factories import (
    build_trees,
    make_frame,
    make_post,
    make_trees,
)

NAMES = st.sampled_from("abcdefg")


def make_follows(pairs):
    return pl.DataFrame(list(pairs), {"follower": pl.String, "followee": pl.String}, orient="row")


def summarize_tree(trees):
    posts = get_tree_posts(trees, np.array([0]), np.array([len(trees.members)]))
    return summarize_diffusion(posts).row(0, named=True)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), NAMES), min_size=1), st.sets(st.tuples(NAMES, NAMES)))
def test_f_cascades_match_networkx(rows, follows):
    posts = pl.DataFrame(sorted(rows), ["timestamp", "author"], orient="row")
    posts = posts.with_columns(tree=0, repost=False, credited_author=pl.lit(None, pl.String))
    first_times = {author: timestamp for timestamp, author in sorted(rows, reverse=True)}
    dag = nx.DiGraph((a, b) for b, a in follows if first_times.get(a, 9) < first_times.get(b, -1))
    dag.add_nodes_from(first_times)
    sizes = [len(component) for component in nx.weakly_connected_components(dag)]
    roots = {node for node in dag if not dag.in_degree(node)}
    distances = [d for d in nx.multi_source_dijkstra_path_length(dag, roots).values() if d]
    actual = measure_follow_graph(posts, make_follows(follows)).row(0, named=True)
    assert (actual["accounts"], actual["subcascades"]) == (len(dag), len(sizes))
    assert (actual["largest"], actual["depth"]) == (max(sizes), max(distances, default=0))
    mean_distance = pytest.approx(np.mean(distances), abs=1e-3) if distances else None
    assert actual["distance"] == mean_distance


def test_mean_distance_and_log_normal_delay_fit():
    summary, log_delays = summarize_tree(make_trees([[0, 1, 2, 0]])), np.log([1, 1, 1, 4])
    assert summary["distance"] == 7 / 4
    assert summary["delay"]["median"] == round(np.exp(log_delays.mean()))
    assert summary["delay"]["sigma"] == round(log_delays.std(), 2)


def test_link_has_rt_cascade_and_f_cascade():
    links = ["https://example.org/a"]
    posts = [
        make_post("1", 0, author="Ann", links=links),
        make_post("2", 100, author="bob", repost=True, text="RT @ann: look", links=links),
        make_post("3", 200, author="cy", repost_of="2", links=links),
        make_post("4", 300, author="di", links=links),
        make_post("5", 400, author="eve", repost=True, text="RT @di: look", links=links),
        make_post("6", 401, author="late", links=links),
        make_post("7", 5, author="Ann", links=["https://example.org/b"]),
    ]
    follows = make_follows([("bob", "ann"), ("cy", "ann"), ("di", "cy"), ("ann", "di")])
    [row] = measure_link_cascades(make_frame(posts).lazy(), 400, follows).to_dicts()
    assert (row["root"], row["size"], row["subcascades"], row["depth"]) == ("1", 5, 2, 2)
    assert row["delay"] == {"median": 100, "sigma": 0}
    # bob follows the credited author, cy does not, and eve is not in the follow graph.
    assert [row["follows"][key] for key in ("subcascades", "largest", "unfollowed")] == [2, 4, 0.5]


def test_posts_without_links_give_no_rows():
    posts = make_frame([make_post("1", 0)]).lazy()
    assert measure_link_cascades(posts, 400, make_follows([("a", "b")])).is_empty()


@pytest.mark.parametrize(("embedded", "median"), [({"parent_time": 0}, 200), ({}, None)])
def test_delay_after_placeholder_root_requires_its_timestamp(embedded, median):
    trees = build_trees([make_post(f"{t}", t, repost_of="a", **embedded) for t in (100, 400)])
    assert summarize_tree(trees)["delay"]["median"] == median
