"""Near-duplicate detection by the Jaccard similarity of word sets, with MinHash for candidates."""

import numpy as np
import polars as pl
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from analytics.core.arrays import IntArray

MIN_SIMILARITY = 0.7  # allows one replaced word in six
# A pair at `MIN_SIMILARITY` shares one of the bottom-k sketches with probability 0.9.
SKETCH_COUNT, SKETCH_SIZE = 6, 3


def label_near_duplicates(posts: pl.DataFrame, max_gap_seconds: int) -> IntArray:
    """Return a cluster label for each row of `posts` (`term_hashes`, ascending `timestamp`).

    A post joins the previous post with the same sketch, if that is similar and recent enough.
    """
    terms, candidates = pl.col("term_hashes"), []
    for seed in range(SKETCH_COUNT):
        sketch = terms.list.eval(pl.element().hash(seed)).list.sort().list.head(SKETCH_SIZE).hash()
        rows = posts.lazy().select("timestamp", sketch=sketch).with_row_index("row")
        is_near = pl.col("timestamp").diff() <= max_gap_seconds
        candidates.append(
            rows.sort("sketch", "row")
            .with_columns(previous=pl.col("row").shift())
            .filter(is_near & (pl.col("sketch") == pl.col("sketch").shift()))
            .select("row", "previous")
        )
    pairs = pl.concat(candidates).unique().collect()
    first, second = (posts["term_hashes"].gather(rows) for rows in pairs)
    common, union = first.list.set_intersection(second), first.list.set_union(second)
    return label_components(
        pairs.filter(common.list.len() >= MIN_SIMILARITY * union.list.len()), posts.height
    )


def label_components(edges: pl.DataFrame, node_count: int) -> IntArray:
    """Return each node's connected component. `edges` has two columns of node indices."""
    coordinates = tuple(column.to_numpy() for column in edges)
    graph = coo_array((np.ones(edges.height), coordinates), shape=(node_count, node_count))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)
