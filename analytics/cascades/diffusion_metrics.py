"""Delays, top spreaders, and the RT-cascades and F-cascades of Galuba et al. 2010.

`posts` are sorted by time within each `tree`, and have `timestamp`, `author`, `repost` and
`credited_author` (the parent's author, if known). `follows` has lower-case `follower`, `followee`.
"""

import numpy as np
import polars as pl
lazy from scipy.sparse import coo_array, csgraph

from analytics.cascades.membership import CREDITED_AUTHOR
from analytics.cascades.open_cascades import MIN_CASCADE_SIZE
from analytics.cascades.trees import CascadeTrees
from analytics.core.arrays import IntArray, expand_ranges
from analytics.core.schema import PARENT_ID
from analytics.core.times import HOUR, to_datetime

MAX_SPREADERS = 5

_LOG_DELAY = pl.col("delay").clip(1).log()
# A log-normal fit. The median is in seconds.
_DELAY_FIT = pl.struct(
    median=_LOG_DELAY.mean().exp().round(), sigma=_LOG_DELAY.std(ddof=0).round(2)
)


def get_tree_posts(trees: CascadeTrees, tree_indices: IntArray, sizes: IntArray) -> pl.DataFrame:
    """Return the first `sizes` posts of each tree, with `depth` and `delay` after the parent."""
    root_rows, members = trees.root_rows[tree_indices], trees.members
    positions, rows = expand_ranges(root_rows, root_rows + sizes)
    parent, depth = trees.parent[rows], trees.depth[rows]
    timestamps = members["timestamp"].to_numpy()
    roots = trees.get_statistics(tree_indices, timestamps[root_rows + sizes - 1] + 1)
    parent_times = np.where(depth == 1, roots["started"].to_numpy()[positions], timestamps[parent])
    has_parent_time = pl.Series(depth > roots["is_undated"].to_numpy()[positions])
    parent_author = pl.coalesce("credited_author", members["author"][parent])
    return members.select("timestamp", "author", "repost", "credited_author")[rows].with_columns(
        tree=trees.member_tree[rows],
        depth=depth,
        delay=pl.when(has_parent_time).then(pl.Series(timestamps[rows] - parent_times)),
        credited_author=pl.when(pl.Series(depth > 0)).then(parent_author),
    )


def summarize_diffusion(posts: pl.DataFrame) -> pl.DataFrame:
    """Return each tree's mean `distance` from the root, `delay` fit and top `spreaders`."""
    spreaders = (
        posts.drop_nulls("credited_author")
        .group_by("tree", author="credited_author")
        .len("answers")
        .sort("answers", "author", descending=[True, False])
        .group_by("tree")
        .agg(spreaders=pl.struct("author", "answers").head(MAX_SPREADERS))
    )
    return (
        posts.group_by("tree")
        .agg(distance=(pl.col("depth").sum() / (pl.len() - 1)).round(3), delay=_DELAY_FIT)
        .join(spreaders, on="tree", how="left")
        .with_columns(pl.col("spreaders").fill_null([]))
    )


def measure_link_cascades(
    posts: pl.LazyFrame, age_seconds: int, follows: pl.DataFrame | None
) -> pl.DataFrame:
    """Return a row for each link with MIN_CASCADE_SIZE posts by `age_seconds`, oldest first."""
    timestamp = pl.col("timestamp")
    link_posts = (
        posts.filter(pl.col("links").list.len() > 0)
        .select(
            "id", "author", "repost", "followers",
            tree=pl.col("links").list.unique(),
            timestamp=pl.col("time").dt.epoch("s"),
            parent=PARENT_ID,
            credited_author=CREDITED_AUTHOR,
        )
        .explode("tree", empty_as_null=False)
        .filter(timestamp <= timestamp.min().over("tree") + age_seconds)
        .filter(pl.len().over("tree") >= MIN_CASCADE_SIZE)
        .sort("timestamp", "id", "tree")
        .collect()
    )  # fmt: skip
    authors = link_posts.select(parent="id", parent_author="author").unique("parent")
    link_posts = link_posts.join(authors, on="parent", how="left", maintain_order="left")
    link_posts = link_posts.with_columns(pl.coalesce("credited_author", "parent_author"))
    rows = link_posts.group_by("tree", maintain_order=True).agg(
        root=pl.first("id"),
        author=pl.first("author"),
        started=to_datetime(timestamp.first()),
        size=pl.len(),
        rate=(timestamp > timestamp.first() + age_seconds - HOUR).sum(),
        reach=pl.col("followers").cast(float).sum().cast(pl.Int64, strict=False),
    )
    rows = rows.join(measure_credit_graph(link_posts), on="tree", maintain_order="left")
    return join_follow_metrics(rows, link_posts, follows).rename({"tree": "link"})


def join_follow_metrics(
    rows: pl.DataFrame, posts: pl.DataFrame, follows: pl.DataFrame | None
) -> pl.DataFrame:
    """Add the struct column `follows` to `rows`, by `tree`, unless `follows` is None."""
    if follows is None:
        return rows
    metrics = measure_follow_graph(posts, follows)
    metrics = metrics.select("tree", follows=pl.struct(pl.exclude("tree")))
    return rows.join(metrics, on="tree", maintain_order="left")


def measure_credit_graph(posts: pl.DataFrame) -> pl.DataFrame:
    """Measure each RT-cascade: an edge leads from the credited author of each post."""
    nodes = _get_account_nodes(posts)
    edges = nodes.lazy().select("node", "tree", "timestamp", source="credited_author")
    return _measure_graph(nodes, edges, pl.col("source_node") < pl.col("node"))


def measure_follow_graph(posts: pl.DataFrame, follows: pl.DataFrame) -> pl.DataFrame:
    """Measure each F-cascade: an edge leads from each followee who posted earlier.

    `unfollowed` is the fraction of reposts whose author does not follow the credited author,
    among those by accounts that `follows` lists as followers.
    """
    nodes, pairs = _get_account_nodes(posts), follows.select(author="follower", source="followee")
    unfollowed = (
        posts.filter("repost")
        .select("tree", "author", source="credited_author")
        .with_columns(pl.col("author", "source").str.to_lowercase())
        .filter(pl.col("author") != pl.col("source"))
        .join(pairs, on="author", how="semi")
        .join(pairs.with_columns(is_followed=True), on=["author", "source"], how="left")
        .group_by("tree")
        .agg(unfollowed=pl.col("is_followed").is_null().mean().round(3))
    )
    edges = nodes.lazy().drop("credited_author").join(pairs.lazy(), on="author")
    metrics = _measure_graph(nodes, edges, pl.col("source_timestamp") < pl.col("timestamp"))
    return metrics.join(unfollowed, on="tree", how="left")


def _get_account_nodes(posts: pl.DataFrame) -> pl.DataFrame:
    """Return each account's first post in each tree, with the index column `node`."""
    authors = pl.col("author", "credited_author").str.to_lowercase()
    is_first = pl.col("author").is_null() | pl.struct("tree", "author").is_first_distinct()
    return posts.select("tree", "timestamp", authors).filter(is_first).with_row_index("node")


def _measure_graph(
    nodes: pl.DataFrame, candidate_edges: pl.LazyFrame, is_source_earlier: pl.Expr
) -> pl.DataFrame:
    """`candidate_edges` pairs a node with a `source` account. Distance is from the nearest root."""
    sources = nodes.lazy().select(
        "tree", source="author", source_node="node", source_timestamp="timestamp"
    )
    edges = (
        candidate_edges.join(sources, on=["tree", "source"])
        .filter(is_source_earlier)
        .select("source_node", "node", delay=pl.col("timestamp") - pl.col("source_timestamp"))
        .collect()
    )
    endpoints = edges["source_node"].to_numpy(), edges["node"].to_numpy()
    graph = coo_array((np.ones(len(edges)), endpoints), shape=(len(nodes),) * 2).tocsr()
    roots = np.setdiff1d(nodes["node"], endpoints[1])
    nodes = nodes.with_columns(
        component=csgraph.connected_components(graph, connection="weak")[1],
        distance=csgraph.dijkstra(graph, indices=roots, unweighted=True, min_only=True),
    )
    delays = edges.group_by("node").agg(pl.max("delay"))
    nodes = nodes.join(delays, on="node", how="left", maintain_order="left")
    distance, component = pl.col("distance"), pl.col("component")
    return nodes.group_by("tree").agg(
        accounts=pl.len(),
        subcascades=component.n_unique(),
        largest=component.unique_counts().max(),
        depth=distance.max().cast(pl.Int64),
        distance=distance.filter(distance > 0).mean().round(3),
        delay=_DELAY_FIT,
    )
