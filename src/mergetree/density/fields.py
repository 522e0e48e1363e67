"""The tree of a field's upper level sets. Inside, values are negated so that heights rise."""

import math
from itertools import product
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.nodes import merge_edges
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.memory import require_memory
from mergetree.runtime.prefetching import ahead, prefetch
from mergetree.runtime.sorting import ascending
from mergetree.space.numbers import as_real, check_shape, is_sparse
from mergetree.space.origin import Origin
from mergetree.spanning.graph import kruskal
from mergetree.spanning.union_find import find, unite

MAX_AXES = 6


def field_tree(values: Any, graph: Any = None) -> ClusterTree:
    """Build the exact tree of the upper level sets of a profile, an image or a volume.

    Its points are the cells, numbered as in ``values.ravel()``. Its heights are values, and fall:
    ``cut(v)`` labels the regions where the field is at least v. NaN cells are masked out.

    Parameters
    ----------
    values
        An array, whose cells touch across faces, edges and corners.
    graph
        Instead, which cells touch: (m, 2) cell numbers, or an adjacency matrix in which each
        stored entry of a sparse one, or each non-zero entry of a dense one, is an edge.

    Returns
    -------
    ClusterTree
        A tree whose heights are the field's values.

    Examples
    --------
    >>> import mergetree as mt
    >>> tree = mt.field_tree([0, 2, 0.5, 3, 0])
    >>> tree.merge_height(1, 3), tree.cut(1).tolist()
    (0.5, [-1, 0, -1, 1, -1])
    """
    field = np.atleast_1d(as_real(values))
    check_shape((field.size,))
    require_memory(120 * field.size, f"The tree of {field.size:,} cells")
    if field.dtype.kind in "iu" and max(int(field.max()), -int(field.min())) > 2**53:
        raise InputError("Integers beyond 2⁵³ cannot be heights exactly. Subtract an offset first.")
    field = field.astype(float)
    if np.isinf(field).any():
        cell = int(np.isinf(field).argmax())
        raise InputError(f"Found {field.flat[cell]} in cell {cell}. Use NaN to mask a cell.")
    if np.isnan(field).all():
        raise InputError("Every value is NaN, so the field has no cells.")
    edges = grid_forest(field) if graph is None else graph_forest(field, _ends(graph, field.size))
    return tree_of_forest(field, edges)


def tree_of_forest(field: Floats, edges: Indices) -> ClusterTree:
    """Build the tree from the field's maximum spanning forest, each edge's lower end first."""
    depth = _depths(field)
    return ClusterTree(merge_edges(edges, depth[edges[:, 0]], depth), Origin("field", "field"))


def grid_forest(field: Floats) -> Indices:
    """List the edges from the highest down. Each cell's first leads to its highest neighbour."""
    shape = [side for side in field.shape if side > 1] or [1]
    if len(shape) > MAX_AXES:
        raise InputError(f"A grid has at most {MAX_AXES} axes, not {len(shape)}. Give a graph.")
    if math.prod(side + 2 for side in shape) >= 2**31:
        raise InputError("With a border of one cell, a grid must have fewer than 2³¹ cells.")
    depth = _depths(field)
    order = ascending(depth)[: np.isfinite(depth).sum()]
    # A border that is never reached spares the sweep all tests for the edge of the grid.
    rank = np.full([side + 2 for side in shape], len(order), np.int32)
    sets = np.arange(rank.size, dtype=np.int32)
    places = sets.reshape(rank.shape)[(slice(1, -1),) * len(shape)].ravel().take(order)
    rank.ravel()[places] = np.arange(len(order), dtype=np.int32)
    steps = np.array([*product((-1, 0, 1), repeat=len(shape))]) @ rank.strides // rank.itemsize
    edges = np.empty((len(order), 2), np.int32)
    return edges[: _descend(rank.ravel(), places, order, steps, sets, edges)]


def graph_forest(field: Floats, ends: Indices) -> Indices:
    """Do the same for any edges."""
    depth = _depths(field)
    ends = np.take_along_axis(ends, np.argsort(-depth[ends], axis=1), 1)
    lower, upper = depth[ends].T
    order = np.lexsort((upper, lower))[: np.isfinite(lower).sum()]
    return ends[order[kruskal(order, ends, len(depth))[order]]]


def _depths(field: Floats) -> Floats:
    return np.where(np.isnan(field), np.inf, 0.0 - field).ravel()


def _ends(graph: Any, n: int) -> Indices:
    given = graph if is_sparse(graph) else as_real(graph)
    if is_sparse(given) and given.shape == (n, n):
        entries = graph.tocoo()
        return np.column_stack([entries.row, entries.col]).astype(np.int32)
    if given.shape == (n, n) and (n != 2 or given.dtype.kind not in "iu"):
        return np.argwhere(given).astype(np.int32, order="C")
    is_pairs = given.shape[1:] == (2,) and given.dtype.kind in "iu"
    if is_sparse(given) or (given.size and not is_pairs):
        raise InputError(
            f"graph must be (m, 2) cell numbers or a {n} x {n} adjacency matrix, "
            f"not {given.dtype} of shape {given.shape}."
        )
    outside = given[(given < 0) | (given >= n)]
    if outside.size:
        raise InputError(f"The graph names cell {outside[0]}, but cells are 0 to {n - 1}.")
    return given.reshape(-1, 2).astype(np.int32, order="C")


@kernel
def _descend(
    rank: Indices, places: Indices, order: Indices, steps: Indices, sets: Indices, edges: Indices
) -> int:
    count = 0
    for cell in range(len(places)):
        place = highest = places[cell]
        for step in steps[1::3]:
            prefetch(rank, places[ahead(places, cell)] + step)
            prefetch(sets, places[ahead(places, cell)] + step)
        for step in steps:
            prefetch(sets, sets[places[ahead(places, cell, 3)] + step])
            highest = place + step if rank[place + step] < rank[highest] else highest
        if highest == place:
            continue  # A peak.
        sets[place] = find(sets, highest)
        edges[count, 0], edges[count, 1] = order[cell], order[rank[highest]]
        count += 1
        for step in steps:
            other = place + step
            if (rank[other] < cell) & (sets[other] != sets[place]) and unite(sets, place, other):
                edges[count, 0], edges[count, 1] = order[cell], order[rank[other]]
                count += 1
    return count
