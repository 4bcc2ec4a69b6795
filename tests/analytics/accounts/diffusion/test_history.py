import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.accounts.diffusion.summary import summarize_history
from tests.analytics.accounts.diffusion.factories import make_link, make_predictor

NAMES = st.sampled_from("abcdefg")


def list_sharers_by_item(predictor):
    shares, names = predictor.history.shares, predictor.history.graph.names
    return [
        "".join(names[shares.account[shares.item == item]]) for item in range(len(shares.links))
    ]


def test_shares_are_deduplicated_by_item_and_normalized_name():
    first, second = make_link(1), make_link(2)
    rows = [(0, "a", first), (1, "b", f"{second} {first}"), (2, "A", first), (3, None, first)]
    assert list_sharers_by_item(make_predictor(rows)) == ["ab", "b"]


def test_repost_without_link_matches_original_by_text_or_id():
    originals = [(0, "a", "the bridge is shut"), (5, "b", "lunch")]
    by_text = make_predictor([*originals, (9, "c", "RT : the bridge is shut")])
    assert list_sharers_by_item(by_text) == ["ac"]
    ids = pl.Series([None, None, "1"])
    by_id = make_predictor([*originals, (9, "c", None)], repost_of=ids, repost=ids == "1")
    assert list_sharers_by_item(by_id) == ["bc"]


def test_credited_author_shares_first_and_contributes_no_delay():
    rows = [(60 * rank, name, "RT @z: the bridge is shut") for rank, name in enumerate("abcdef")]
    predictor = make_predictor(rows)
    assert list_sharers_by_item(predictor) == ["zabcdef"]
    assert len(set(predictor.history.delays[0])) == 1


@settings(max_examples=40)
@given(st.lists(st.tuples(NAMES, st.integers(0, 2))), st.lists(st.tuples(NAMES, NAMES)))
def test_adoption_exposures_match_brute_force(authors_and_items, follows):
    rows = [(index, name, make_link(item)) for index, (name, item) in enumerate(authors_and_items)]
    history = make_predictor(rows, follows).history
    shares, exposures = history.shares, history.adoption_exposures
    name = history.graph.names.to_numpy()[shares.account]
    expected = [
        (source, target)
        for source in range(len(shares))
        for target in range(source + 1, len(shares))
        if shares.item[source] == shares.item[target] and (name[target], name[source]) in follows
    ]
    assert sorted(zip(exposures.source, exposures.target, strict=True)) == expected
    assert (history.graph.followee[exposures.edge] == shares.account[exposures.source]).all()


def test_estimates_correlate_with_true_influence_and_delays(simulation, evaluation):
    history = evaluation.history
    assert np.corrcoef(history.influence, simulation.get_true_influence(history.graph))[0, 1] > 0.85
    mu = history.delays[0][history.graph.get_ids(simulation.accounts["account"])]
    assert np.corrcoef(mu, simulation.accounts["delay"].log())[0, 1] > 0.7


def test_summary_matches_networkx(simulation, evaluation):
    graph = nx.DiGraph(simulation.follows.select("follower", "followee").rows())
    summary = summarize_history(evaluation.history)
    distances = [hops for _, row in nx.shortest_path_length(graph) for hops in row.values() if hops]
    assert summary.distance == pytest.approx(np.mean(distances), abs=0.005)
    assert summary.connected == pytest.approx(len(distances) / 200 / 199, abs=1e-4)
    assert summary.followers.most == max(degree for _, degree in graph.in_degree)
