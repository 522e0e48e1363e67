"""The height at which a cluster first wraps around a periodic box.

Follow the spanning tree across the faces, and the rows unfold into one open piece. A cluster wraps
exactly when an edge joins that piece to a copy of itself that is shifted by whole lengths.
"""

from dataclasses import replace

import numpy as np

from mergetree.runtime.arrays import Floats, Indices, frozen_view
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool
from mergetree.space.norms import ROOT, distances_of
from mergetree.space.periodic import Periodic
from mergetree.spanning.duplicates import find_duplicates
from mergetree.spanning.kdtree.engine import KdSearch
from mergetree.spanning.tree import SpanningTree


def wrapping_height(space: Periodic, span: SpanningTree, axis: int, pool: Pool) -> float:
    """Find the least height at which a cluster reaches its own image along one column."""
    period = space.origin.box[axis]
    distinct = find_duplicates(space.rows, pool).distinct
    rows, core = space.rows[distinct], span.core_distances[distinct]
    rows[:, axis] += period * _windings(span, space.rows[:, axis], period)[distinct]
    along = rows[:, axis]
    box = tuple(np.inf if k == axis else each for k, each in enumerate(space.origin.box))
    unfolded = replace(space, origin=replace(space.origin, box=box))
    least, shift = max(period, float(core.min())), period  # A row and its own image.
    while shift - np.ptp(along) < least:
        ahead = np.flatnonzero(along >= along.min() + shift - least)
        behind = np.flatnonzero(along <= along.max() - shift + least)
        both = np.append(ahead, behind)
        is_shifted = np.arange(len(both)) >= len(ahead)
        copies = rows[both]
        copies[is_shifted, axis] += shift
        pair = replace(unfolded, rows=frozen_view(copies))
        search = KdSearch(pair, np.ones(len(both), np.int32), span.origin.min_samples, pool)
        key = search.least_weight(is_shifted, core[both] ** (2 if space.norm.key == ROOT else 1))
        least = min(least, float(distances_of(space.norm, np.array([key]))[0]))
        shift += period
    return least


def _windings(span: SpanningTree, along: Floats, period: float) -> Indices:
    """Count how often the path from row 0 to each row crosses the face."""
    order = span.tour()
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    first, second = span.edges.T
    parent = np.zeros_like(order)
    is_first_above = rank[first] < rank[second]
    parent[np.where(is_first_above, second, first)] = np.where(is_first_above, first, second)
    windings = np.rint((along[parent] - along) / period).astype(np.intp)
    _add_downward(order, parent, windings)
    return windings


@kernel
def _add_downward(order: Indices, parent: Indices, values: Indices) -> None:
    for row in order[1:]:
        values[row] += values[parent[row]]
