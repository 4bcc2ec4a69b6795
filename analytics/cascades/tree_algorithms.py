"""Vectorized tree algorithms that take O(log depth) array passes, by pointer jumping.

A forest is one array, `parent`, of indices into itself. A root is its own parent.
"""

import numpy as np
import polars as pl

from analytics.core.arrays import BoolArray, FloatArray, IntArray, mark_run_starts


def find_roots_and_depths(parent: IntArray) -> tuple[IntArray, IntArray]:
    """`parent` must have no cycle."""
    return sum_to_root(parent, (parent != np.arange(len(parent))).astype(np.int64))


def sum_to_root(parent: IntArray, weights: IntArray) -> tuple[IntArray, IntArray]:
    """Return each node's root and path sum. `weights` must be 0 at roots and positive elsewhere."""
    ancestor, sums = parent, weights
    while (ancestor_sums := sums[ancestor]).any():
        ancestor, sums = ancestor[ancestor], sums + ancestor_sums
    return ancestor, sums


def compute_subtree_sizes(parent: IntArray, depth: IntArray, min_depth: int = 0) -> IntArray:
    """Sizes include the node itself, and are exact only where `depth >= min_depth`."""
    sizes, ancestor = np.ones(len(parent)), parent.copy()
    nodes, distance = np.flatnonzero(depth > min_depth), 1
    while len(nodes):
        sizes += np.bincount(ancestor[nodes], sizes[nodes], len(parent))
        distance *= 2
        nodes = nodes[depth[nodes] >= distance]
        ancestor[nodes] = ancestor[ancestor[nodes]]
    return sizes.astype(np.int64)


def find_cycle_starts(parent: IntArray) -> IntArray:
    """Return the lowest index in each cycle of two or more nodes."""
    ancestor, min_index = parent, np.arange(len(parent))
    for _ in range(len(parent).bit_length()):
        if (parent[ancestor] == ancestor).all():
            break
        ancestor, min_index = ancestor[ancestor], np.minimum(min_index, min_index[ancestor])
    return np.unique(min_index[ancestor[parent[ancestor] != ancestor]])


def segmented_cumsum(values: IntArray, is_segment_start: BoolArray) -> IntArray:
    sums = np.cumsum(values)
    lengths = np.diff(np.flatnonzero(is_segment_start), append=len(values))
    return sums - np.repeat((sums - values)[is_segment_start], lengths)


def stable_argsort(values: IntArray) -> IntArray:
    """Packs each index into the low bits of its value, because `np.sort` is much faster."""
    index_bits = len(values).bit_length()
    shifted = values - values.min(initial=values.max(initial=0))
    if int(shifted.max(initial=0)).bit_length() + index_bits > 63:
        return np.argsort(values, kind="stable")
    packed = np.sort(shifted << index_bits | np.arange(len(values)))
    return np.asarray(packed & (1 << index_bits) - 1)


def find_matching_rows(values: IntArray, keys: IntArray) -> IntArray:
    """Return the indices of the `values` that are among `keys`.

    A bitmap of the low bits excludes most values several times faster than a hash set would.
    """
    bitmap = np.zeros(1 << min(len(keys).bit_length() + 6, 22), bool)
    bitmap[keys & len(bitmap) - 1] = True
    rows = np.flatnonzero(bitmap.take(values & len(bitmap) - 1))
    return rows.compress(pl.Series(values[rows]).is_in(pl.Series(keys).implode()).to_numpy())


def exclusive_cumsum_by_group(groups: IntArray, *columns: IntArray) -> list[IntArray]:
    """For each row, sum each of `columns` over the earlier rows of the same group."""
    order = stable_argsort(groups)
    is_start = mark_run_starts(groups[order])
    results = [np.empty_like(groups) for _ in columns]
    for result, column in zip(results, columns, strict=True):
        result[order] = segmented_cumsum(column[order], is_start) - column[order]
    return results


def count_shared_edges(parent: IntArray, depth: IntArray) -> IntArray:
    """For each node, sum the depths of its lowest common ancestors with all earlier nodes.

    Heavy path decomposition (Sleator and Tarjan) splits each root path into O(log n) prefixes of
    heavy paths. On one heavy path, two root paths share the shorter of their prefixes.
    """
    shared_edges = np.zeros_like(parent)
    is_nested = depth > 1
    if not is_nested.any():
        return shared_edges
    head, offset = find_roots_and_depths(_keep_heavy_edges(parent, depth, is_nested))
    is_nested[parent[is_nested]] = True
    nodes = ancestor = np.flatnonzero(is_nested)
    prefixes = []
    while len(nodes):
        prefixes.append(np.stack([nodes, head[ancestor], offset[ancestor] + 1]))
        ancestor = parent[head[ancestor]]
        nodes, ancestor = nodes[depth[ancestor] > 0], ancestor[depth[ancestor] > 0]
    table = np.concatenate(prefixes, axis=1)
    nodes, paths, lengths = table[:, np.argsort(table[0], kind="stable")]
    np.add.at(shared_edges, nodes, _sum_pairwise_minima(paths, lengths))
    return shared_edges


def compute_wiener_index(sizes: IntArray, depth_sums: IntArray, shared: IntArray) -> FloatArray:
    """Return the mean distance between two nodes. `shared` sums `count_shared_edges` by tree."""
    return ((sizes - 1) * depth_sums - 2 * shared) / np.maximum(sizes * (sizes - 1) // 2, 1)


def _keep_heavy_edges(parent: IntArray, depth: IntArray, is_eligible: BoolArray) -> IntArray:
    """Return a forest with only the edge from each node to its largest eligible subtree."""
    sizes, children = compute_subtree_sizes(parent, depth, min_depth=1), np.flatnonzero(is_eligible)
    children = children[np.lexsort((-sizes[children], parent[children]))]
    heavy_children = children[mark_run_starts(parent[children])]
    heavy_parent = np.arange(len(parent))
    heavy_parent[heavy_children] = parent[heavy_children]
    return heavy_parent


def _sum_pairwise_minima(groups: IntArray, values: IntArray) -> IntArray:
    """For each row, sum min(value, earlier value) over its group, in one pass for each bit."""
    sums = np.zeros_like(values)
    bit_count = int(values.max()).bit_length()
    for bit in range(bit_count):
        # Among values that agree on all higher bits, this bit decides which is smaller.
        is_set, low_bits = values >> bit & 1, values & ((1 << bit) - 1)
        keys = groups << bit_count | values >> (bit + 1)
        set_counts, unset_sums = exclusive_cumsum_by_group(keys, is_set, low_bits * (1 - is_set))
        sums += np.where(is_set, (set_counts << bit) + unset_sums, set_counts * low_bits)
    return sums
