"""Assigns each post to a cascade and a parent.

A post has two keys: its hashed id and, unless it is a repost, its text fingerprint. The parent is
the earliest post in an open cascade that has the referenced key. If there is none, a placeholder
for the missing post becomes the root of a new cascade.
"""

import numpy as np
import polars as pl

from analytics.cascades.tree_algorithms import (
    find_cycle_starts,
    find_matching_rows,
    find_roots_and_depths,
)
from analytics.core.arrays import BoolArray, IntArray
from analytics.core.schema import PARENT_ID
from analytics.core.times import DAY

CASCADE_TTL_SECONDS = 7 * DAY  # from the first observation; a later post starts a new cascade
NO_KEY = 0
ID_HASH_SEED = 1  # not the default, so an id and an identical text have different keys
MAX_FOLLOWERS = 10**9  # above any real account, and low enough that sums cannot overflow

# The parent's author, as embedded in the post or named after "RT".
CREDITED_AUTHOR = pl.coalesce(
    "parent_author", pl.when("repost").then(pl.col("text").str.extract(r"^RT @(\w+)"))
)

MEMBER_SCHEMA = pl.Schema(
    {
        "number": pl.Int64(),  # 2n + 1 for the stream's nth post; 2n for its placeholder parent
        "timestamp": pl.Int64(),  # a placeholder has that of its first child
        "parent": pl.Int64(),  # the parent's number; a root has its own
        "cascade": pl.Int64(),  # the root's number
        "expires_at": pl.Int64(),  # the last timestamp at which the cascade accepts members
        "id_key": pl.Int64(),
        "text_key": pl.Int64(),
        "inferred": pl.Boolean(),  # linked to its parent by text only
        "repost": pl.Boolean(),
        "followers": pl.Int32(),  # 0 if unknown
        "author": pl.String(),  # for a placeholder, the author that its first child credits
        "credited_author": pl.String(),
    }
)


def create_members(posts: pl.DataFrame, members: pl.DataFrame, post_offset: int) -> pl.DataFrame:
    """Return the rows to append to `members`. `post_offset` is the count of earlier posts."""
    new = {column.name: column.to_numpy() for column in _compute_keys(posts)}
    children = np.flatnonzero(new["parent_key"] != NO_KEY)
    keys, key_indices = np.unique(new["parent_key"][children], return_inverse=True)
    matches = [find_matching_rows(members[c].to_numpy(), keys) for c in ("id_key", "text_key")]
    old = members[["number", "timestamp", "cascade", "expires_at", "id_key", "text_key"]]
    old = old[np.union1d(*matches)]

    # The nodes are the referenced old members, then a placeholder slot and a node for each post.
    numbers = np.r_[old["number"].to_numpy(), 2 * post_offset + np.arange(2 * posts.height)]
    timestamps = np.r_[old["timestamp"].to_numpy(), np.repeat(new["timestamp"], 2)]
    cascade_ids = np.r_[old["cascade"].to_numpy(), numbers[old.height :]]
    expires_at = np.r_[old["expires_at"].to_numpy(), timestamps[old.height :] + CASCADE_TTL_SECONDS]
    post_nodes = old.height + 1 + 2 * np.arange(posts.height)
    key_owners = np.tile(np.r_[np.arange(old.height), post_nodes], 2)
    owned_keys = np.r_[
        old["id_key"].to_numpy(), new["id_key"], old["text_key"].to_numpy(), new["text_key"]
    ]
    referenced = find_matching_rows(owned_keys, keys)
    references = post_nodes[children], key_indices
    definitions = key_owners[referenced], np.searchsorted(keys, owned_keys[referenced])
    parent, root = _resolve_parents(references, definitions, timestamps, expires_at)

    is_used = np.zeros(len(numbers), dtype=bool)
    is_used[post_nodes] = is_used[parent[post_nodes]] = True
    rows, is_post = np.divmod(np.flatnonzero(is_used[old.height :]), 2)
    nodes = post_nodes[rows] - 1 + is_post
    inferred, parent_keys = new["inferred"][rows], new["parent_key"][rows]
    placeholder_keys = np.where([~inferred, inferred], parent_keys, NO_KEY)
    columns = {
        "number": numbers[nodes],
        "timestamp": timestamps[nodes],
        "parent": numbers[parent[nodes]],
        "cascade": cascade_ids[root[nodes]],
        "expires_at": expires_at[root[nodes]],
        "id_key": np.where(is_post, new["id_key"][rows], placeholder_keys[0]),
        "text_key": np.where(is_post, new["text_key"][rows], placeholder_keys[1]),
        "inferred": inferred,
        "repost": new["repost"][rows] & (is_post == 1),
        "followers": new["followers"][rows] * is_post,
    }
    return pl.DataFrame(columns | _gather_authors(posts, rows, is_post == 1), MEMBER_SCHEMA)


def _gather_authors(
    posts: pl.DataFrame, rows: IntArray, is_post: BoolArray
) -> dict[str, pl.Series]:
    credited = CREDITED_AUTHOR if posts["text"].str.starts_with("RT @").any() else "parent_author"
    authors = pl.concat(posts.select("author", credited).iter_columns(), rechunk=True)
    return {
        "author": authors[rows + len(posts) * ~is_post],
        "credited_author": authors[rows + len(posts)],
    }


def _compute_keys(posts: pl.DataFrame) -> pl.DataFrame:
    is_repost, fingerprint = pl.col("repost"), pl.col("text_fingerprint")
    is_linked_by_text = is_repost & PARENT_ID.is_null()
    parent_id_key = pl.when(pl.col("id") != PARENT_ID).then(PARENT_ID.hash(ID_HASH_SEED))
    keys = {
        "id_key": pl.col("id").hash(ID_HASH_SEED),
        "text_key": pl.when(~is_repost).then(fingerprint),
        "parent_key": pl.when(is_linked_by_text).then(fingerprint).otherwise(parent_id_key),
    }
    return posts.select(
        "timestamp",
        "repost",
        pl.col("followers").fill_null(0).clip(0, MAX_FOLLOWERS),
        inferred=is_linked_by_text & fingerprint.is_not_null(),
        **{name: key.reinterpret(signed=True).fill_null(NO_KEY) for name, key in keys.items()},
    )


def _resolve_parents(
    references: tuple[IntArray, IntArray],
    definitions: tuple[IntArray, IntArray],
    timestamps: IntArray,
    expires_at: IntArray,
) -> tuple[IntArray, IntArray]:
    """Return each node's parent and root. `references` and `definitions` are (node, key index).

    `expires_at` is exact for roots, an upper bound for other nodes, and updated in place. Each
    iteration attaches the pending nodes as if no cascade expired; those too late stay pending.
    """
    (pending, pending_keys), (owners, owned_keys) = references, definitions
    node_count, key_count = len(timestamps), pending_keys.max(initial=0) + 1
    parent, root = np.arange(node_count), np.arange(node_count)
    while len(pending):
        first_child, owner = np.full((2, key_count), [[node_count - 1], [node_count]])
        np.minimum.at(first_child, pending_keys, pending)
        referenced_at = timestamps[first_child[owned_keys]]
        is_open = (timestamps[owners] <= referenced_at) & (referenced_at <= expires_at[owners])
        np.minimum.at(owner, owned_keys[is_open], owners[is_open])
        parent[pending] = np.where(owner == node_count, first_child - 1, owner)[pending_keys]

        # A pending parent has no root yet, so take that of the nearest resolved ancestor.
        indices, pending_index = np.arange(len(pending)), np.full(node_count, -1)
        pending_index[pending], root[pending] = indices, pending
        pending_parent = pending_index[parent[pending]]
        pending_parent = np.where(pending_parent < 0, indices, pending_parent)
        cycle_starts = find_cycle_starts(pending_parent)
        pending_parent[cycle_starts] = cycle_starts
        parent[pending[cycle_starts]] = pending[cycle_starts]
        top_indices, _ = find_roots_and_depths(pending_parent)
        resolved_ancestors = parent[pending[top_indices]]
        root[pending] = root[resolved_ancestors]

        root_expires_at = expires_at[root[pending]]
        is_late = timestamps[pending] > root_expires_at
        expires_at[pending[~is_late]] = root_expires_at[~is_late]
        pending, pending_keys = pending[is_late], pending_keys[is_late]
    return parent, root
