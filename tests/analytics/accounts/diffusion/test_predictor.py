import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.core.times import DAY, HOUR, to_datetime
from tests.analytics.accounts.diffusion.factories import (
    START_TIMESTAMP,
    make_group_rows,
    make_link,
    make_predictor,
)

NAMES = st.sampled_from("abcd")
TEXTS = st.sampled_from(
    [make_link(1), make_link(2), f"RT @e: {make_link(1)}", "RT : hm", "hm", "@b", "", None]
)


def make_sharers(*names):
    rows = pl.DataFrame({"author": names}, {"author": pl.String})
    return rows.with_columns(time=to_datetime(pl.int_range(pl.len()) + START_TIMESTAMP + 9 * DAY))


@pytest.mark.parametrize("make_text", [make_link, lambda item: f"RT : story {item}"])
def test_next_sharers_are_past_successors_that_have_not_shared(make_text):
    predictor = make_predictor(make_group_rows(make_text))
    predicted = predictor.predict_next_sharers(make_sharers("@B0", "unknown", "b1"))
    assert predicted["account"][:2].to_list() == ["b2", "b3"]
    assert predicted["reason"][0] == "20 shares in common with @b1"
    assert not {"b0", "b1"} & set(predicted["account"])
    assert predicted["p"].sum() <= 1 + 1e-9
    other_count = predictor.history.graph.account_count - 2
    assert predicted["lift"][0] == pytest.approx(predicted["p"][0] * other_count)


def test_next_sharers_are_followers_when_history_has_no_shares():
    predictor = make_predictor([(0, "a", "hello")], [("b", "a"), ("c", "d")])
    predicted = predictor.predict_next_sharers(make_sharers("a"))
    assert predicted.select("account", "reason").rows() == [("b", "follows @a")]


def test_recommend_links_prefers_recent_unshared_links_of_own_group():
    old = [(0, "a0", make_link("old")), (90, "a1", make_link("old"))]
    recent = [
        (40 * HOUR + 90 * rank, f"{group}{rank}", make_link(group))
        for group in "ab"
        for rank in range(2)
    ]
    predictor = make_predictor(make_group_rows() + old + recent)
    links = predictor.recommend_links(predictor.history.graph.names.index_of("a2"), limit=100)
    assert links["link"][0] == make_link("a")
    assert links["p"][0] > 10 * links["p"][1]
    assert make_link(0) not in links["link"]


def test_seed_selection_avoids_overlapping_followers():
    followers = {"large": "pqrstu", "overlapping": "pqrst", "disjoint": "xyz"}
    rows = [
        (item * HOUR + rank, name, make_link(f"{source}{item}"))
        for source, names in followers.items()
        for item in range(30)
        for rank, name in enumerate([source, *names])
    ]
    follows = [(name, source) for source, names in followers.items() for name in names]
    seeds = make_predictor(rows, follows).recommend_seeds(2)
    assert seeds["account"].to_list() == ["large", "disjoint"]
    assert seeds["adds"].to_list() == pytest.approx([6, 3], rel=0.05)


def test_seed_selection_uses_succession_graph_without_interactions():
    assert set(make_predictor(make_group_rows()).recommend_seeds(2)["account"]) == {"a0", "b0"}


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.none() | NAMES, TEXTS)), st.lists(NAMES, max_size=3)
)
def test_predictions_are_valid_for_any_small_input(rows, names):
    predictor = make_predictor(rows)
    predicted = predictor.predict_next_sharers(make_sharers(*names))
    assert predicted["p"].is_between(0, 1).all()
    assert not set(predicted["account"]) & set(names)
    assert (predictor.recommend_seeds(3)["adds"] >= 0).all()
    assert predictor.find_automated_accounts()["count"].sum() <= len(rows)
    if predictor.history.graph.account_count:
        assert predictor.recommend_links(0)["p"].is_between(0, 1).all()
