import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.accounts.follow_graph import FollowGraph
from analytics.accounts.link_prediction.neighborhoods import (
    MAX_CONTACTS,
    NearestNeighbors,
    UndirectedGraph,
)

ACCOUNTS = "abcdefgh"
EDGES = st.lists(st.tuples(*[st.sampled_from(ACCOUNTS)] * 2), max_size=40)


def make_graph(edges):
    pairs = pl.DataFrame(edges, {"follower": pl.String, "followee": pl.String}, orient="row")
    return FollowGraph.from_pairs(pairs, pl.Series(list(ACCOUNTS)))


@settings(max_examples=30)
@given(EDGES)
def test_common_contacts_match_networkx(edges):
    graph = make_graph(edges)
    oracle = nx.from_numpy_array(graph.followee_matrix.toarray(), create_using=nx.DiGraph)
    pairs = [(u, v) for u in oracle for v in oracle if u != v]
    features = UndirectedGraph(graph).count_common_contacts(*np.array(pairs).T)
    for name, first, second in (
        ("common_followees", oracle.succ, oracle.succ),
        ("common_followers", oracle.pred, oracle.pred),
        ("two_hop_paths", oracle.succ, oracle.pred),
        ("reverse_two_hop_paths", oracle.pred, oracle.succ),
    ):
        assert features[name].tolist() == [len({*first[u]} & {*second[v]}) for u, v in pairs]
    expected = [value for *_, value in nx.resource_allocation_index(oracle.to_undirected(), pairs)]
    assert features["common_contacts_weighted"] == pytest.approx(expected)


@settings(max_examples=30)
@given(EDGES)
def test_nearest_neighbors_match_dense_cosine_matrix(edges):
    graph, size = make_graph(edges), len(ACCOUNTS)
    adjacency = graph.followee_matrix.toarray() + np.eye(size)
    vectors = np.hstack([adjacency, adjacency.T])
    vectors /= vectors.sum(axis=0) ** 0.25
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T - np.eye(size)
    result = NearestNeighbors(graph).find_neighbors(np.arange(size))
    neighbors, similarity = (array[:, :size] for array in result)
    assert similarity == pytest.approx(-np.sort(-cosines), abs=1e-4)
    neighbor_cosines = np.take_along_axis(cosines, neighbors, axis=1) * (similarity > 0)
    assert neighbor_cosines == pytest.approx(similarity, abs=1e-4)


def test_common_followers_of_high_degree_accounts_are_estimated_from_sample():
    names = [f"user{index:05}" for index in range(20_000)]
    graph = make_graph(
        [(name, "a") for name in names[:15_000]] + [(name, "b") for name in names[5_000:]]
    )
    undirected = UndirectedGraph(graph)
    assert np.diff(undirected.sample.indptr).max() == MAX_CONTACTS
    features = undirected.count_common_contacts(np.array([0, 0]), np.array([1, 2]))
    assert features["common_followers"] == pytest.approx([10_000, 0], rel=0.02)
    _, similarity = NearestNeighbors(graph).find_neighbors(graph.get_ids(pl.Series(["user09000"])))
    assert 0 < np.count_nonzero(similarity) < 10
