import networkx as nx
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.cascades.tree_algorithms import (
    count_shared_edges,
    find_cycle_starts,
    find_matching_rows,
    find_roots_and_depths,
)


@st.composite
def generate_forest(draw):
    """Return a parent array of deep and of wide trees, with the nodes in any order."""
    node_count = draw(st.integers(1, 60))
    parent = [draw(st.just(max(n - 1, 0)) | st.integers(0, n)) for n in range(node_count)]
    order = np.array(draw(st.permutations(range(node_count))))
    return np.argsort(order)[np.array(parent)[order]]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(generate_forest())
def test_depths_and_shared_edges_match_networkx(parent):
    graph = nx.DiGraph(enumerate(parent))
    paths = [{n, *nx.descendants(graph, n)} for n in range(len(parent))]
    roots, depth = find_roots_and_depths(parent)
    assert all(r in path and parent[r] == r for r, path in zip(roots, paths, strict=True))
    assert depth.tolist() == [len(path) - 1 for path in paths]
    expected = [sum(max(len(a & b) - 1, 0) for b in paths[:n]) for n, a in enumerate(paths)]
    assert count_shared_edges(parent, depth).tolist() == expected


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 99), min_size=1, max_size=30))
def test_each_cycle_is_found_once(values):
    parent = np.array(values) % len(values)
    cycles = nx.simple_cycles(nx.DiGraph(enumerate(parent)))
    assert find_cycle_starts(parent).tolist() == sorted(min(c) for c in cycles if len(c) > 1)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(*[st.lists(st.integers(-3, 3).map(lambda n: n << 40) | st.integers(-9, 9))] * 2)
def test_matching_rows_are_exact_for_values_with_equal_low_bits(values, keys):
    rows = find_matching_rows(np.array(values, np.int64), np.array(keys, np.int64))
    assert rows.tolist() == [row for row, value in enumerate(values) if value in keys]
