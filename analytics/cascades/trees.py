"""Cascades as trees, with prefix sums that give their size and shape at any cutoff timestamp."""

from functools import cached_property

import numpy as np
import polars as pl

from analytics.cascades.membership import CASCADE_TTL_SECONDS, MEMBER_SCHEMA
from analytics.cascades.open_cascades import OpenCascades
from analytics.cascades.tree_algorithms import (
    compute_wiener_index,
    count_shared_edges,
    exclusive_cumsum_by_group,
    find_matching_rows,
    find_roots_and_depths,
    segmented_cumsum,
    stable_argsort,
)
from analytics.core.arrays import IntArray, mark_run_starts
from analytics.core.times import HOUR

_TIME_KEY_STRIDE = CASCADE_TTL_SECONDS + 1
_MEMBER_COLUMNS = [c for c in MEMBER_SCHEMA if c not in ("id_key", "text_key", "expires_at")]
_UNDATED = np.iinfo(np.int64).max


class CascadeTrees:
    """A tree index is a position in the sorted `cascade_ids`. Cutoffs are exclusive timestamps.

    `members` is sorted by tree, then by arrival. `member_tree`, `parent` (a row of `members`) and
    `depth` are parallel to it. `root_rows` and `opened_at` have one element for each tree.
    """

    def __init__(self, cascades: OpenCascades, cascade_ids: IntArray) -> None:
        table = cascades.members
        rows = find_matching_rows(table["cascade"].to_numpy(), cascade_ids)
        numbers, parents, roots = (
            table[c].to_numpy()[rows] for c in ("number", "parent", "cascade")
        )
        order = stable_argsort(roots)
        inverse_order = np.empty_like(order)
        inverse_order[order] = np.arange(len(order))
        is_start = mark_run_starts(roots[order])

        self.cascade_ids = cascade_ids
        self._table, self._rows = table, rows[order]
        timestamps, followers, is_inferred, is_repost = (
            table[name].to_numpy()[self._rows].astype(np.int64)
            for name in ("timestamp", "followers", "inferred", "repost")
        )
        self.member_tree = np.cumsum(is_start) - 1
        parent_numbers = parents[order]
        parent_rows = np.searchsorted(numbers, parent_numbers)
        self.parent = inverse_order[parent_rows]
        if is_inferred.any() and table["credited_author"].count():
            child_rows, credited_rows = _find_credited_parents(self.members)
            self.parent[child_rows] = credited_rows
        member_root, self.depth = find_roots_and_depths(self.parent)
        self.opened_at: IntArray = timestamps[is_start]
        self.root_rows: IntArray = np.flatnonzero(is_start)
        self._member_keys = self._to_time_keys(self.member_tree, timestamps)
        self._root_followers = followers[member_root[is_start]]

        root_ids, valid_from = (cascades.roots[c].to_numpy() for c in ("cascade", "valid_from"))
        rows = find_matching_rows(root_ids, cascade_ids)
        rows = rows[np.lexsort((valid_from[rows], root_ids[rows]))]
        self._root_versions = cascades.roots[["root", "author", "text", "started"]][rows]
        version_tree = np.searchsorted(cascade_ids, root_ids[rows])
        self._version_keys = self._to_time_keys(version_tree, valid_from[rows])

        level_keys = self.root_rows[self.member_tree] + self.depth
        [index_in_level] = exclusive_cumsum_by_group(level_keys, np.ones_like(self.depth))
        self._cumulative = {
            "depth": self._accumulate_max(self.depth),
            "breadth": self._accumulate_max(index_in_level + 1),
            "depth_sum": segmented_cumsum(self.depth, is_start),
            "shared_edges": segmented_cumsum(count_shared_edges(self.parent, self.depth), is_start),
            "inferred": segmented_cumsum(is_inferred, is_start),
            "reposts": segmented_cumsum(is_repost, is_start),
            "reach": segmented_cumsum(followers, is_start),
        }

    @cached_property
    def members(self) -> pl.DataFrame:
        """Gathered on demand, because its strings are slow and a snapshot does not need them."""
        members: pl.DataFrame = self._table[_MEMBER_COLUMNS][self._rows]
        return members

    def get_sizes(self, tree_indices: IntArray, cutoffs: IntArray) -> IntArray:
        """The two arguments are broadcast together."""
        keys = self._to_time_keys(tree_indices, cutoffs)
        return np.asarray(np.searchsorted(self._member_keys, keys) - self.root_rows[tree_indices])

    def get_growth_curves(self, tree_indices: IntArray, cutoffs: IntArray, count: int) -> IntArray:
        """Return a row of the sizes at `count` evenly spaced times that end at each cutoff."""
        ages = cutoffs - self.opened_at[tree_indices]
        keys = tree_indices * _TIME_KEY_STRIDE + ages - np.arange(count)[::-1, None] * ages // count
        return np.asarray((self._member_keys.searchsorted(keys) - self.root_rows[tree_indices]).T)

    def get_statistics(self, tree_indices: IntArray, cutoffs: IntArray) -> pl.DataFrame:
        """Return a row for each tree and cutoff. A cutoff must be later than `opened_at`."""
        sizes = self.get_sizes(tree_indices, cutoffs)
        last_rows = self.root_rows[tree_indices] + sizes - 1
        totals = {name: values[last_rows] for name, values in self._cumulative.items()}
        version = np.searchsorted(self._version_keys, self._to_time_keys(tree_indices, cutoffs)) - 1
        opened_at, versions = self.opened_at[tree_indices], self._root_versions
        started_at = versions["started"].fill_null(_UNDATED).to_numpy()[version]
        columns = {
            "started": np.minimum(started_at, opened_at),
            "opened": opened_at,
            "tree": tree_indices,
            "root_version": version,
            "is_undated": started_at == _UNDATED,
            "cutoff": cutoffs,
            "last_timestamp": self._member_keys[last_rows] % _TIME_KEY_STRIDE + opened_at,
            "size": sizes,
            "rate": sizes - self.get_sizes(tree_indices, cutoffs - HOUR),  # the root may count
            "depth": totals["depth"],
            "breadth": totals["breadth"],
            "wiener": compute_wiener_index(sizes, totals["depth_sum"], totals["shared_edges"]),
            "inferred": totals["inferred"] > 0,
            "reposts": totals["reposts"],
            "reach": totals["reach"],
            "followers": self._root_followers[tree_indices],
        }
        roots: pl.DataFrame = versions[["root", "author", "text"]][version]
        return roots.hstack(pl.DataFrame(columns))

    def find_latest_changes(self, tree_indices: IntArray, cutoffs: IntArray) -> IntArray:
        """Return the timestamp of each tree's last member or root version before its cutoff."""
        keys = self._to_time_keys(tree_indices, cutoffs)
        latest = self._change_keys[self._change_keys.searchsorted(keys) - 1]
        return np.asarray(latest - tree_indices * _TIME_KEY_STRIDE + self.opened_at[tree_indices])

    @cached_property
    def _change_keys(self) -> IntArray:
        return np.sort(np.r_[self._member_keys, self._version_keys])

    def _to_time_keys(self, tree_indices: IntArray, timestamps: IntArray) -> IntArray:
        """Pack (tree, age) into one integer, so that one binary search covers all trees."""
        ages = np.clip(timestamps - self.opened_at[tree_indices], 0, _TIME_KEY_STRIDE)
        return np.asarray(tree_indices * _TIME_KEY_STRIDE + ages)

    def _accumulate_max(self, values: IntArray) -> IntArray:
        # No value exceeds its tree's size, so the offset resets the maximum at each tree.
        offsets: IntArray = self.root_rows[self.member_tree]
        return np.maximum.accumulate(values + offsets) - offsets


def _find_credited_parents(members: pl.DataFrame) -> tuple[IntArray, IntArray]:
    """Pair each inferred "RT @name" row with that author's first row in its tree, if earlier."""
    rows = members.lazy().select(
        "cascade",
        "inferred",
        pl.col("author", "credited_author").str.to_lowercase(),
        row=pl.int_range(pl.len()),
    )
    first_rows = rows.group_by("cascade", credited_author="author").agg(parent=pl.min("row"))
    pairs = rows.join(first_rows, on=["cascade", "credited_author"])
    matches = pairs.filter("inferred", pl.col("parent") < pl.col("row")).collect()
    return matches["row"].to_numpy(), matches["parent"].to_numpy()
