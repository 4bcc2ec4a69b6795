from datetime import UTC, datetime

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.accounts.follow_graph import (
    UNDATED,
    UNKNOWN_ACCOUNT,
    FollowGraph,
    build_follow_graph,
)
from analytics.core.schema import conform_to_schema

NAMES = st.sampled_from("abcde")


def get_edge_timestamps(graph):
    edges = zip(graph.names[graph.follower], graph.names[graph.followee], strict=True)
    return dict(zip(edges, graph.first_seen.tolist(), strict=True))


def make_posts(*overrides):
    rows = [
        {"id": str(index), "time": datetime.fromtimestamp(index, UTC), "repost": False} | fields
        for index, fields in enumerate(overrides)
    ]
    return conform_to_schema(pl.DataFrame(rows)).lazy()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(NAMES, NAMES, st.integers(0, 9))))
def test_from_pairs_deduplicates_edges_and_keeps_earliest_timestamp(rows):
    schema = {"follower": pl.String, "followee": pl.String, "timestamp": pl.Int64}
    graph = FollowGraph.from_pairs(pl.DataFrame(rows, schema, orient="row"))
    expected = {(a, b): timestamp for a, b, timestamp in sorted(rows, reverse=True) if a != b}
    assert get_edge_timestamps(graph) == expected
    earlier = {edge: timestamp for edge, timestamp in expected.items() if timestamp < 5}
    assert get_edge_timestamps(graph.filter_before(5)) == earlier
    assert graph.has_follows(graph.follower, graph.followee).all()
    assert graph.followee_matrix.sum() == len(expected)
    assert (graph.follower_matrix.toarray() == graph.followee_matrix.toarray().T).all()


def test_supplied_graph_has_ids_for_normalized_author_names():
    follows = pl.DataFrame({"follower": ["ann"], "followee": ["bob"]})
    graph = build_follow_graph(make_posts({"author": "Cy", "text": "hi @dee"}), follows)
    assert get_edge_timestamps(graph) == {("ann", "bob"): UNDATED}
    assert not graph.inferred
    ids = graph.get_ids(pl.Series([" @BOB", "cy", "dee", None]))
    assert ids.tolist() == [1, 2, UNKNOWN_ACCOUNT, UNKNOWN_ACCOUNT]
    assert graph.has_follows(np.array([0, 1]), np.array([1, 0])).tolist() == [True, False]


def test_edges_are_inferred_from_reposts_replies_quotes_and_mentions():
    posts = make_posts(
        {"author": "Ann", "text": "with @Bob and @ann"},
        {"author": "cy", "text": "RT @Ann: with @Bob and @ann", "repost": True},
        {"author": "dee", "text": "yes", "reply_to": "0"},
        {"author": "eve", "text": "look", "quote_of": "missing", "parent_author": "Flo"},
        {"author": "gus", "text": "too early", "reply_to": "5"},
        {"author": "ann", "text": "@bob again"},
        {"text": "@bob from nobody"},
    )
    graph = build_follow_graph(posts, None)
    assert graph.inferred
    expected = {("ann", "bob"): 0, ("cy", "ann"): 1, ("dee", "ann"): 2, ("eve", "flo"): 3}
    assert get_edge_timestamps(graph) == expected


def test_posts_without_authors_give_empty_graph():
    graph = build_follow_graph(make_posts({"text": "@bob hello"}), None)
    assert (graph.account_count, graph.followee_matrix.nnz) == (0, 0)
    assert graph.get_ids(pl.Series(["bob"])).tolist() == [UNKNOWN_ACCOUNT]
