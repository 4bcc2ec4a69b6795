import pickle
from collections import Counter

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.cascades import tracker
from analytics.cascades.analyzer import CascadeAnalyzer
from analytics.cascades.membership import CASCADE_TTL_SECONDS
from analytics.core.times import DAY, HOUR
from tests.analytics.cascades.cascade_factories import (
    get_cascades_by_time,
    get_last_cascades,
    limit_calibration_memory,
    make_frame,
    make_post,
    run_analyzer,
)

TEXTS = ["bridge closed tonight", "river rising fast", None]
POSITIVE_GAPS = 1, 50, 70, 1500, HOUR, 3 * DAY, CASCADE_TTL_SECONDS


@st.composite
def generate_posts(draw, gaps=(0, 0, *POSITIVE_GAPS)):
    """A post's parent may be earlier, later, missing, or the post itself."""
    post_count, timestamp, posts = draw(st.integers(1, 30)), 0, []
    for n in range(post_count):
        timestamp += draw(st.sampled_from(gaps))
        kind = draw(st.sampled_from(["reply_to", "repost_of", "quote_of", "repost", "original"]))
        fields = {"text": draw(st.sampled_from(TEXTS)), "followers": n * 100}
        if kind == "repost":
            fields["repost"] = True
        elif kind != "original":
            parent = draw(st.integers(max(n - 3, 0), n + 1) | st.integers(0, post_count))
            fields[kind] = f"{parent:02}"
            if draw(st.booleans()):
                fields |= {"parent_time": -parent, "parent_author": f"embedded in {n}"}
        posts.append(make_post(f"{n:02}", timestamp, **fields))
    return posts


def draw_split_times(data, posts):
    return data.draw(st.lists(st.sampled_from([p["timestamp"] for p in posts]), max_size=4))


def limit_memory(monkeypatch, max_members, eviction_interval):
    monkeypatch.setattr(tracker, "MAX_MEMBERS", max_members)
    monkeypatch.setattr(tracker, "EVICTION_INTERVAL_POSTS", eviction_interval)


def build_reference_trees(posts):
    """Build each cascade's graph sequentially. A parent must not share its child's timestamp."""
    trees, nodes = [], []  # a node is (keys, tree, name)
    for post in posts:
        post_id, timestamp = post["id"], post["timestamp"]
        parent_id = post.get("repost_of") or post.get("reply_to") or post.get("quote_of")
        key = (parent_id if parent_id != post_id else None) or (
            post["text"] if post["repost"] and not parent_id else None
        )
        open_nodes = (node for node in nodes if timestamp <= node[1].graph["expires_at"])
        _, tree, parent = next((n for n in open_nodes if key and key in n[0]), (None, None, None))
        if tree is None:
            parent, expires_at = "placeholder" if key else None, timestamp + CASCADE_TTL_SECONDS
            tree = nx.Graph(expires_at=expires_at, root=parent or post_id, id=parent_id or post_id)
            trees.append(tree)
            if key:
                tree.add_node(parent, timestamp=timestamp)
                nodes.append(({key}, tree, parent))
        tree.add_node(post_id, timestamp=timestamp)
        if parent:
            tree.add_edge(parent, post_id)
        nodes.append(({post_id, None if post["repost"] else post["text"]}, tree, post_id))
    return trees


def rank_reference_trees(trees, cutoff):
    rows = []
    for full_tree in trees:
        tree = full_tree.subgraph(n for n, t in full_tree.nodes(data="timestamp") if t < cutoff)
        root = tree.graph["root"]
        rate = sum(n != root and t >= cutoff - HOUR for n, t in tree.nodes(data="timestamp"))
        if rate and cutoff <= tree.graph["expires_at"]:
            levels = Counter(nx.shortest_path_length(tree, root).values())
            wiener = pytest.approx(nx.average_shortest_path_length(tree), abs=6e-4)
            shape = len(tree), max(levels), max(levels.values()), wiener
            rows.append((rate, tree.graph["id"], *shape))
    return sorted(rows, key=lambda row: -row[0])


@settings(max_examples=120, derandomize=True, deadline=None)
@given(generate_posts(gaps=(1, 1, *POSITIVE_GAPS)), st.integers(1, 4))
def test_rankings_match_networkx_reference(posts, max_cascades):
    trees = build_reference_trees(posts)
    for cutoff, cascades in get_cascades_by_time(posts, top=max_cascades).items():
        actual = [(c.rate, c.root, c.size, c.depth, c.breadth, c.wiener) for c in cascades]
        assert actual == rank_reference_trees(trees, cutoff)[:max_cascades]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(generate_posts(), st.data())
def test_output_is_independent_of_batch_boundaries(posts, data):
    assert run_analyzer(posts, draw_split_times(data, posts)).equals(run_analyzer(posts))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(generate_posts(), st.data())
def test_later_posts_do_not_change_earlier_snapshots(posts, data):
    end = data.draw(st.sampled_from(posts))["timestamp"] // 60 * 60 + 60
    prefix = run_analyzer([post for post in posts if post["timestamp"] < end])
    assert prefix.equals(run_analyzer(posts).head(prefix.height))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(generate_posts(gaps=(0, 1, 50, 70, 4 * DAY)), st.data())
def test_eviction_is_independent_of_batch_boundaries(posts, data):
    with pytest.MonkeyPatch.context() as monkeypatch:
        limit_memory(monkeypatch, 6, 7)
        assert run_analyzer(posts, draw_split_times(data, posts)).equals(run_analyzer(posts))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(generate_posts(gaps=(0, 1, 20, 70, 4 * DAY)), st.integers(1, 59))
def test_partial_batches_do_not_change_output(posts, partial_seconds):
    class EagerAnalyzer(CascadeAnalyzer):
        def process_batch(self, batch, snapshots):
            end = batch.start + partial_seconds
            prefix = batch.posts.filter(pl.col("timestamp") < end)
            self.process_partial_batch(Batch(prefix, batch.start, end))
            return super().process_batch(batch, snapshots)

    with pytest.MonkeyPatch.context() as monkeypatch:
        limit_memory(monkeypatch, 6, 7)
        split_times = [post["timestamp"] for post in posts]
        actual = run_analyzer(posts, split_times, EagerAnalyzer(AnalysisSettings()))
        assert actual.equals(run_analyzer(posts))


def test_eviction_retains_growing_cascade(monkeypatch):
    limit_memory(monkeypatch, 60, 100)
    posts = [make_post(f"{n:03}", n, **({} if n % 20 else {"repost_of": "a"})) for n in range(600)]
    analyzer = CascadeAnalyzer(AnalysisSettings())
    assert run_analyzer(posts, analyzer=analyzer)["cascades"][-1][0]["size"] == 31
    assert analyzer.tracker.open_cascades.members.height <= 60 + 60  # the limit and the last step


def test_state_is_bounded_for_endless_reply_chain(monkeypatch):
    limit_calibration_memory(monkeypatch)

    def measure_state_bytes(days):
        posts = [make_post(f"{n:05}", n * 600, reply_to=f"{n - 1:05}") for n in range(days * 144)]
        analyzer = CascadeAnalyzer(AnalysisSettings())
        run_analyzer(posts, range(0, days * DAY, 5 * DAY), analyzer)
        return len(pickle.dumps(analyzer))

    assert measure_state_bytes(69) <= measure_state_bytes(34) * 1.05


def test_forecast_is_updated_when_cascade_changes_or_its_age_doubles():
    replies = [make_post(f"r{time}", time, reply_to="a") for time in (10, 1500)]
    others = [make_post(f"o{time}", time) for time in range(0, 2400, 60)]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(tracker, "to_final_sizes", lambda _, growth: pl.Series(growth[0]))
        snapshots = run_analyzer([make_post("a", 0), *replies, *others])
    growth = pl.col("cascades").list.first().struct.field("final")
    updates = snapshots.filter(growth.ne_missing(growth.shift()))["timestamp"]
    assert updates.to_list() == [60, 120, 180, 300, 540, 1080, 1560, 2100]


def test_parent_may_sort_after_child_with_same_timestamp():
    children = [make_post("a", 5, reply_to="b"), make_post("b", 5, quote_of="c")]
    [c] = get_last_cascades([*children, make_post("c", 5, text="hi")])
    assert (c.root, c.text, c.size, c.depth, c.breadth, c.wiener) == ("c", "hi", 3, 2, 1, 1.333)


def test_cycle_is_broken_at_its_first_post():
    [c] = get_last_cascades([make_post(id, 5, reply_to=p) for id, p in ("ac", "bc", "cd", "db")])
    assert (c.root, c.size, c.depth) == ("b", 4, 3)


def test_self_reply_is_root():
    [c] = get_last_cascades([make_post("a", 5, reply_to="a"), make_post("b", 6, reply_to="a")])
    assert (c.root, c.size, c.depth) == ("a", 2, 1)


def test_embedded_original_is_root_with_its_own_timestamp():
    embedded = {"parent_time": 100, "parent_author": "desk", "text": "RT @desk: Bridge shut"}
    [c] = get_last_cascades([make_post("b", 500, repost_of="a", author="fan", **embedded)])
    assert (c.root, c.author, c.text, c.size, c.rate) == ("a", "desk", "Bridge shut", 2, 1)
    assert (c.started.timestamp(), c.inferred) == (100, False)


@pytest.mark.parametrize("split_times", [(), (600,)])
def test_placeholder_root_gets_metadata_when_embedded(split_times):
    embedded = {"parent_time": 100, "parent_author": "desk", "parent_text": "Bridge shut"}
    reply = make_post("b", 500, reply_to="a", text="no")
    posts = [reply, make_post("c", 700, quote_of="a", **embedded)]
    [before], [after] = get_cascades_by_time(posts, split_times).values()
    assert (before.author, before.text, before.started.timestamp()) == (None, None, 500)
    assert (after.author, after.text, after.started.timestamp()) == ("desk", "Bridge shut", 100)


@pytest.mark.parametrize("split_times", [(), (600,)])
def test_late_parent_replaces_its_placeholder(split_times):
    parent = make_post("a", 700, author="desk", text="Bridge shut")
    posts = [make_post("b", 500, reply_to="a"), parent, make_post("c", 701, reply_to="a")]
    [before], [after] = get_cascades_by_time(posts, split_times).values()
    assert (before.root, before.text, before.size) == ("a", None, 2)
    assert (after.root, after.author, after.text, after.size) == ("a", "desk", "Bridge shut", 3)


def test_identical_text_links_reposts_but_not_copies():
    copies = [make_post(id, n, text="Bridge shut", author=id) for n, id in enumerate("ab")]
    reposts = [make_post(id, 9, text="RT : Bridge shut", repost=True) for id in "cd"]
    [c] = get_last_cascades(copies + reposts)
    assert (c.root, c.author, c.size, c.inferred) == ("a", "a", 3, True)


def test_missing_original_takes_id_of_first_repost():
    posts = [make_post(id, 9, text="RT @desk: Bridge shut", repost=True) for id in "cd"]
    [c] = get_last_cascades(posts)
    assert (c.root, c.author, c.text, c.size, c.inferred) == ("c", "desk", "Bridge shut", 3, True)


def test_parent_id_takes_precedence_over_text():
    posts = [make_post(id, 9, text="RT @desk: Bridge shut", repost_of=id * 2) for id in "cd"]
    actual = [(c.root, c.inferred) for c in get_last_cascades(posts)]
    assert actual == [("cc", False), ("dd", False)]


def test_first_name_after_rt_is_parent():
    posts = [
        make_post("a", 1, author="desk", text="Bridge shut"),
        make_post("b", 2, author="Bob", text="RT @desk: Bridge shut", repost=True),
        make_post("c", 3, author="cy", text="RT @bob: RT @desk: Bridge shut", repost=True),
        make_post("d", 4, author="di", text="RT @nobody: Bridge shut", repost=True),
    ]
    [c] = get_last_cascades(posts)
    assert (c.size, c.depth, c.breadth) == (4, 2, 2)


def test_growth_curve_is_evenly_spaced_from_first_observation():
    replies = [make_post(f"r{n}", n, reply_to="a") for n in (10, 59, 60, 300, 479)]
    assert get_last_cascades([make_post("a", 0), *replies])[0].growth == (3, 4, 4, 4, 4, 5, 5, 6)


@pytest.mark.parametrize("timestamps", [[], [60]])
def test_empty_batch_gives_empty_lists_with_same_schema(timestamps):
    snapshots = pl.DataFrame({"timestamp": timestamps}, {"timestamp": pl.Int64})
    batch = Batch(make_frame([]), 0, 60)
    actual = CascadeAnalyzer(AnalysisSettings()).process_batch(batch, snapshots)
    assert actual.schema == run_analyzer([make_post("b", 5, reply_to="a")]).schema
    assert actual["cascades"].to_list() == [[]] * len(timestamps)


def make_reply_frame(parents, timestamps):
    ids = pl.int_range(len(parents), eager=True).cast(pl.String)
    parents = pl.Series(parents).cast(pl.String)
    return pl.DataFrame({"id": ids, "timestamp": timestamps, "reply_to": parents, "repost": False})


@pytest.mark.parametrize("posts_per_second", [3, 10**6])
def test_chain_of_depth_100_000(posts_per_second):
    n = np.arange(100_001)
    [c] = get_last_cascades(make_reply_frame(np.maximum(n - 1, 0), n // posts_per_second))
    assert (c.size, c.depth, c.breadth, c.wiener) == (100_001, 100_000, 1, 100_002 / 3)


def test_star_with_one_million_leaves():
    n = np.arange(1_000_001)
    [c] = get_last_cascades(make_reply_frame(n * 0, n // 1000))
    assert (c.size, c.depth, c.breadth, c.wiener) == (1_000_001, 1, 1_000_000, 2)
