import networkx as nx
import numpy as np
import polars as pl
import pytest

from analytics.accounts.diffusion.candidates import PrefixAffinities
from analytics.accounts.diffusion.features import RATE_UNIT, extract_features
from analytics.accounts.diffusion.prefixes import CascadePrefixes
from analytics.accounts.diffusion.sharing_statistics import compute_proximity
from tests.analytics.accounts.diffusion.factories import make_link, make_predictor


def extract_raw_features(predictor, names):
    """Return the features of `names` at the last share, without the log1p transform."""
    history = predictor.history
    prefixes = CascadePrefixes(history.shares, np.array([len(history.shares) - 1]))
    account = history.graph.get_ids(pl.Series(names))
    features = extract_features(
        PrefixAffinities(history, prefixes), np.zeros(len(names), int), account
    )
    return features.select(pl.all().exp() - 1)


def test_two_hop_probability_matches_squared_transition_matrix():
    graph = nx.relabel_nodes(nx.gnm_random_graph(15, 45, seed=0, directed=True), str)
    predictor = make_predictor([(0, "0", make_link(1)), (1, "1", make_link(1))], list(graph.edges))
    transition = nx.to_numpy_array(graph.to_undirected())
    transition /= transition.sum(axis=1, keepdims=True)
    actual = extract_raw_features(predictor, list(graph)[2:])["two_hop_probability"] * RATE_UNIT
    start = compute_proximity(np.array([1, 0]), np.array([1, 0]))
    expected = start / start.sum() @ (transition @ transition)[:2, 2:]
    assert actual.to_numpy() == pytest.approx(expected, abs=1e-5)


def test_pending_exposures_decrease_with_exposure_age():
    rows = [(0, "early", make_link(1)), (90_000, "late", make_link(1))]
    predictor = make_predictor(rows, [("a", "late"), ("b", "early"), ("c", "a")])
    recent, old, unexposed = extract_raw_features(predictor, ["a", "b", "c"])["pending_exposures"]
    assert recent > old > unexposed == 0


def test_similar_item_fraction_decreases_with_unrelated_shares():
    rows = [(rank, name, make_link(0)) for rank, name in enumerate(["source", "narrow", "broad"])]
    rows += [(10 + item, "broad", make_link(item)) for item in (1, 2, 3)]
    predictor = make_predictor([*rows, (20, "source", make_link(4))])
    narrow, broad = extract_raw_features(predictor, ["narrow", "broad"])["similar_item_fraction"]
    assert narrow > broad > 0
