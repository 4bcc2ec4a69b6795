import networkx as nx
import numpy as np
import polars as pl
import pytest

from analytics.core.schema import PARENT_ID


@pytest.fixture(scope="module")
def responses(simulation):
    """Each response joined with its parent, whose columns end in `_parent`."""
    children = simulation.posts.filter(PARENT_ID.is_not_null())
    return children.join(
        simulation.posts, left_on=PARENT_ID, right_on="id", suffix="_parent", how="left"
    )


def test_parents_precede_their_children(responses):
    assert (responses["time"] > responses["time_parent"]).fill_null(False).all()


def test_reposts_and_quotes_come_from_followers(simulation, responses):
    shares = responses.filter(pl.col("reply_to").is_null())
    edges = shares.select(follower="author", followee="author_parent")
    assert len(edges) > 10_000
    assert edges.join(simulation.follows, on=["follower", "followee"], how="anti").is_empty()


def test_repost_repeats_original_text_and_author(responses):
    expected = (
        pl.when(pl.col("repost_of_parent").is_null())
        .then(pl.format("RT @{}: {}", "author_parent", "text_parent"))
        .otherwise("text_parent")
    )
    assert responses.drop_nulls("repost_of").select(pl.col("text") == expected).to_series().all()


def test_reply_mentions_parent_author(responses):
    replies = responses.drop_nulls("reply_to")
    assert replies["text"].str.starts_with("@" + replies["author_parent"] + " ").all()


def test_cascade_sizes_are_heavy_tailed(responses):
    graph = nx.Graph(responses.select(PARENT_ID, "id").rows())
    sizes = [len(cascade) for cascade in nx.connected_components(graph)]
    assert np.median(sizes) <= 3
    assert max(sizes) >= 300


def test_some_reply_threads_are_deep(responses):
    threads = nx.DiGraph(responses.drop_nulls("reply_to").select("reply_to", "id").rows())
    assert nx.dag_longest_path_length(threads) >= 10


def test_repost_delays_are_log_normal_around_account_median(simulation, responses):
    reposts = responses.drop_nulls("repost_of").join(simulation.accounts, on="author")
    delays = (reposts["time"] - reposts["time_parent"]).dt.total_seconds()
    log_ratios = (delays / reposts["delay"]).log()
    assert log_ratios.median() == pytest.approx(0, abs=0.1)
    assert log_ratios.skew() == pytest.approx(0, abs=0.2)
