"""The arrays of a hierarchy, and how sorted edges become them."""

from typing import NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats, Indices, freeze, frozen_view
from mergetree.runtime.compiling import kernel
from mergetree.runtime.prefetching import ahead, prefetch
from mergetree.spanning.union_find import find, prefetch_ends, unite


class Nodes(NamedTuple):
    """Points first, then merges by height and lowest point. A root is its own parent."""

    parent: Indices
    birth: Floats
    death: Floats
    size: Indices
    n_points: int


def complete_nodes(parent: Indices, birth: Floats, n_points: int) -> Nodes:
    """Derive the deaths and sizes."""
    death, size = np.empty_like(birth), np.zeros_like(parent)
    size[:n_points] = 1
    freeze(parent, birth)
    _sum_up(parent, birth, death, size)
    freeze(death, size)
    return Nodes(parent, birth, death, size, n_points)


def checked_nodes(parent: Array, birth: Array, n_points: int) -> Nodes:
    """Complete nodes from outside. Kernels check no bounds, so only a hierarchy may reach them."""
    if not _is_hierarchy(parent, birth, n_points):
        raise InputError("The nodes do not form a hierarchy.")
    return complete_nodes(parent.astype(np.int32), birth.astype(float), n_points)


def _is_hierarchy(parent: Array, birth: Array, n_points: int) -> bool:
    node = np.arange(parent.size)
    if not (
        parent.shape == birth.shape == node.shape
        and (parent.dtype.kind, birth.dtype.kind) == ("i", "f")
        and isinstance(n_points, int)
        and 0 < n_points <= len(node)
    ):
        return False
    is_child = parent != node
    is_under_later_merge = (parent >= np.maximum(node, n_points)) & (parent < len(node))
    return bool(
        is_under_later_merge[is_child].all()
        and (np.bincount(parent[is_child], minlength=len(node))[n_points:] >= 2).all()
        and (birth <= birth[parent]).all()
        and np.isfinite(birth[n_points:]).all()
        and (np.diff(birth[n_points:]) >= 0).all()
    )


def merge_edges(edges: Indices, weights: Floats, births: Floats) -> Nodes:
    """Merge along a forest's ascending edges. Equal heights that touch make one node."""
    n = len(births)
    parent, birth = np.arange(n + len(weights), dtype=np.int32), np.empty(n + len(weights))
    lowest, ended = np.empty(len(weights), np.int32), np.empty((len(weights), 2), np.int32)
    birth[:n] = births
    sets, node_of = parent[:n].copy(), parent[:n].copy()
    given = frozen_view(edges), frozen_view(weights)
    count = _merge(*given, sets, node_of, ended, parent, birth, lowest)
    parent, birth = parent[:count], birth[:count]
    rises = birth[n + 1 :] != birth[n:-1]
    if not rises.all():
        # Tied merges came in the order of the edges, which may vary from run to run.
        level = np.concatenate([[0], rises.cumsum()])
        order = np.concatenate([np.arange(n), n + np.argsort(level * n + lowest[: count - n])])
        number = np.empty_like(parent)
        number[order] = np.arange(count)
        parent = number[parent[order]]
    return complete_nodes(parent, birth, n)


@kernel
def _merge(
    edges: Indices,
    weights: Floats,
    sets: Indices,
    node_of: Indices,
    ended: Indices,
    parent: Indices,
    birth: Floats,
    lowest: Indices,
) -> int:
    n = count = len(sets)
    start = 0
    while start < len(weights):
        stop = start
        while stop < len(weights) and weights[stop] == weights[start]:
            prefetch_ends(sets, node_of, edges, stop)
            a, b = find(sets, edges[stop, 0]), find(sets, edges[stop, 1])
            ended[stop, 0], ended[stop, 1] = node_of[a], node_of[b]
            unite(sets, a, b)
            stop += 1
        older = count
        for edge in range(start, stop):
            root = find(sets, edges[edge, 0])
            if node_of[root] < older:
                node_of[root], birth[count], lowest[count - n] = count, weights[start], root
                count += 1
            parent[ended[edge, 0]] = parent[ended[edge, 1]] = node_of[root]
        start = stop
    return count


@kernel
def _sum_up(parent: Indices, birth: Floats, death: Floats, size: Indices) -> None:
    # Children precede their parents, so a node is complete when the sweep reaches it.
    for node in range(len(parent)):
        prefetch(birth, parent[ahead(parent, node)])
        prefetch(size, parent[ahead(parent, node)])
        if parent[node] == node:
            death[node] = np.inf
        else:
            death[node] = birth[parent[node]]
            size[parent[node]] += size[node]
