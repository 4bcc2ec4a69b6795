"""Rebuilds one cascade from the store. No function reads posts at or after `timestamp`."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from analytics.api.analyzer import Prior
from analytics.api.snapshot import Cascade, Event
from analytics.core.frames import append_rows
from analytics.core.schema import PARENT_ID
from replay.store.deletions import DELETED_TEXT
from replay.store.store import Store
lazy from analytics.cascades.flattened_tree import FlattenedTree, flatten_tree
lazy from analytics.cascades.open_cascades import OpenCascades
lazy from analytics.cascades.trees import CascadeTrees
lazy from analytics.events.support import filter_supporting_posts
lazy from analytics.text.tokenizer import build_stem_prefilter, tokenize_posts

MAX_UNRELATED_POSTS = 100_000  # candidates from other cascades that are buffered before pruning


def load_flattened_tree(
    store: Store, cascade: Cascade, timestamp: int, prior: Prior
) -> FlattenedTree | None:
    if (rebuilt := rebuild_cascade_tree(store, cascade, timestamp)) is None:
        return None
    posts, trees = rebuilt
    is_hidden = store.load_notices(posts).match_content()
    redacted = pl.when(is_hidden).then(pl.lit(DELETED_TEXT)).otherwise("text")
    texts = posts.select(redacted).to_series()[_get_post_rows(trees)].scatter(0, cascade.text)
    trees.members = trees.members.with_columns(trees.members["author"].scatter(0, cascade.author))
    return flatten_tree(trees, texts, cascade.final.size, prior)


def rebuild_cascade_tree(
    store: Store, cascade: Cascade, timestamp: int
) -> tuple[pl.DataFrame, CascadeTrees] | None:
    """Return the unredacted posts that member numbers refer to, and the tree. None if no root."""
    posts, retained_count = pl.DataFrame(), 0
    for candidates in _iter_candidate_posts(store, cascade, timestamp):
        posts = append_rows(posts, candidates)
        if len(posts) > 2 * retained_count + MAX_UNRELATED_POSTS:
            trees = _build_tree(posts, cascade.root)
            posts = posts[_get_post_rows(trees).unique().sort()] if trees else posts.clear()
            retained_count = len(posts)
    trees = _build_tree(posts, cascade.root)
    if trees and (excess_count := len(trees.members) - cascade.size) > 0:
        # The first reposts belong to an earlier post with the same text, whose cascade was open.
        excess_rows = _get_post_rows(trees)[1 : 1 + excess_count]
        posts = posts.filter(~pl.int_range(pl.len()).is_in(excess_rows.implode()))
        trees = _build_tree(posts, cascade.root)
    return None if trees is None else (posts, trees)


def _iter_candidate_posts(store: Store, cascade: Cascade, timestamp: int) -> Iterator[pl.DataFrame]:
    is_candidate = PARENT_ID.is_not_null() | (pl.col("id") == cascade.root)
    if cascade.inferred:  # reposts share the root's first word, so few posts need a fingerprint
        root = tokenize_posts(pl.DataFrame({"text": [cascade.text]}, {"text": pl.String}))
        is_candidate |= build_stem_prefilter(["".join(root["words"][0][:1])])
    no_fingerprint = pl.lit(None, pl.UInt64).alias("text_fingerprint")
    start = int(cascade.opened.timestamp())
    for posts in store.ignore_later_notices().iter_batches(start, timestamp):
        posts = posts.filter(is_candidate).with_columns(timestamp=pl.col("time").dt.epoch("s"))
        yield tokenize_posts(posts) if cascade.inferred else posts.with_columns(no_fingerprint)


def _build_tree(posts: pl.DataFrame, root_id: str) -> CascadeTrees | None:
    cascades = OpenCascades()
    cascades.add_posts(posts)
    # A placeholder root shares the id of its first repost, and has the lower number.
    cascade_ids = np.sort(cascades.roots.filter(root=root_id)["cascade"].to_numpy())[:1]
    return CascadeTrees(cascades, cascade_ids) if len(cascade_ids) else None


def _get_post_rows(trees: CascadeTrees) -> pl.Series:
    return trees.members["number"] // 2


def match_events_to_cascades(
    events: Sequence[Event], cascades: Sequence[Cascade]
) -> list[tuple[Event, Cascade]]:
    """Pair each event with each cascade whose root post supports it."""
    roots = pl.DataFrame({"text": [c.text for c in cascades]}, {"text": pl.String}).with_row_index()
    return [(e, cascades[i]) for e in events for i in filter_supporting_posts(roots, e)["index"]]
