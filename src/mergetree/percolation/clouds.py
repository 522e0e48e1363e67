"""How the largest cluster grows with the linking distance, and where it first spans the data."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.nodes import Nodes
from mergetree.hierarchy.tree import ClusterTree, tree_of
from mergetree.percolation.wrapping import wrapping_height
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_space, spatial_rows
from mergetree.space.periodic import Periodic
from mergetree.space.points import FOLDS
from mergetree.spanning.exact import span_space
from mergetree.spanning.tree import SpanningTree


@dataclass(frozen=True, eq=False, repr=False)
class Percolation:
    """One sample's curves. A finite sample's threshold is not the infinite one.

    Attributes
    ----------
    heights
        The ascending heights at which anything changes.
    largest, susceptibility
        From each height on: the size of the largest cluster, and the sum of the squared sizes of
        the others divided by the number of points.
    threshold
        The least height at which one cluster touches two opposite faces, or wraps around a periodic
        box. NaN without faces.
    filling
        At the threshold, the volume of all balls of radius ``threshold / 2`` over the box's.
    """

    heights: Floats
    largest: Indices
    susceptibility: Floats
    threshold: float = math.nan
    filling: float = math.nan

    def __repr__(self) -> str:
        return f"Percolation(threshold={self.threshold:g}, peak={self.peak:g})"

    @property
    def peak(self) -> float:
        """The height of the greatest susceptibility, which needs no faces."""
        return float(self.heights[self.susceptibility.argmax()])


def percolation(
    X: Any,
    metric: Metric = "euclidean",
    min_samples: int = 1,
    scale: str | None = None,
    n_jobs: int | None = None,
    *,
    axis: int = 0,
    box: Any = None,
) -> Percolation:
    """Sweep the tree of a point cloud, or a tree that is built already.

    The faces are those of the rows' bounding box along the column ``axis``. A row touches one
    when the height reaches twice its distance to it. Trees, angles and given distances have none.

    Parameters
    ----------
    X, metric, min_samples, scale, n_jobs, box
        As in ``spanning_tree``. ``X`` may also be a tree.
    axis
        The column along which a cluster must reach from one face to the other. In a periodic box it
        must wrap around: a path in it leads from a row to that row's own image.

    Returns
    -------
    Percolation
        At each of the ``heights``, the size of the ``largest`` cluster and the ``susceptibility``
        (the mean size of the others). The ``threshold`` is where one first spans the box, with its
        ``filling``, and the ``peak`` is where the susceptibility is greatest.

    Examples
    --------
    >>> import mergetree as mt
    >>> found = mt.percolation([0, 1, 3, 7, 10])
    >>> found.largest.tolist(), (5 * found.susceptibility).tolist(), found.threshold
    ([1, 2, 3, 3, 5], [4.0, 3.0, 2.0, 4.0, 0.0], 4.0)
    """
    with Pool(n_jobs, serial=callable(metric)) as pool:
        if isinstance(X, SpanningTree | ClusterTree):
            if box is not None:
                raise InputError("A tree holds no rows to put in a `box`. Give the rows.")
            return percolate_tree(X, None, axis, pool)
        space = make_space(X, metric, scale, pool, box)
        return percolate_tree(span_space(space, min_samples, pool), space, axis, pool)


def percolate_tree(
    hierarchy: SpanningTree | ClusterTree, space: Space | None, axis: int, pool: Pool
) -> Percolation:
    """Sweep a tree, whose faces come from its space."""
    nodes, origin = tree_of(hierarchy).nodes, hierarchy.origin
    if not np.isfinite(nodes.birth).any():
        raise InputError("No row has enough edges for this min_samples. Lower it.")
    rows = space.rows if isinstance(space, Periodic) else space and spatial_rows(space)
    if not isinstance(rows, np.ndarray) or origin.metric not in FOLDS:
        heights, largest, susceptibility = curves(nodes)
        return Percolation(origin.sign * heights, largest, susceptibility)
    n, d = rows.shape
    if not isinstance(axis, Integral) or axis not in range(d):
        raise InputError(f"axis must be a column from 0 to {d - 1}, not {axis!r}.")
    periods = np.array(origin.box or [np.inf] * d)
    sides = np.where(periods < np.inf, periods, np.ptp(rows, axis=0))
    if periods[axis] < np.inf:
        assert isinstance(space, Periodic) and isinstance(hierarchy, SpanningTree)
        threshold = wrapping_height(space, hierarchy, axis, pool)
    else:
        along = rows[:, axis]
        threshold = spanning_height(nodes, 2 * (along - along.min()), 2 * (along.max() - along))
    filling = math.nan
    if origin.metric == "euclidean" and sides.all() and threshold:
        log_ball = d / 2 * math.log(math.pi / 4) + d * math.log(threshold) - math.lgamma(d / 2 + 1)
        filling = n * math.exp(min(log_ball - np.log(sides).sum(), 600))
    return Percolation(*curves(nodes), threshold, filling)


def curves(nodes: Nodes) -> tuple[Floats, Indices, Floats]:
    """Give the heights, and at each the largest size and the susceptibility."""
    squares = nodes.size.astype(np.int64) ** 2
    gain, is_child = squares.copy(), nodes.death < np.inf
    np.subtract.at(gain, nodes.parent[is_child], squares[is_child])
    order = nodes.birth.argsort(kind="stable")[: np.isfinite(nodes.birth).sum()]
    heights, largest = nodes.birth[order], np.maximum.accumulate(nodes.size[order]).astype(np.int64)
    is_last = np.diff(heights, append=np.inf) > 0
    others = (gain[order].cumsum() - largest**2) / nodes.n_points
    return heights[is_last], largest[is_last], others[is_last]


def spanning_height(nodes: Nodes, first: Floats, second: Floats) -> float:
    """Find where one cluster touches both faces, given the height at which each point does."""
    reach = np.full((len(nodes.parent), 2), np.inf)
    reach[: nodes.n_points] = np.column_stack([first, second])
    _lower_upward(nodes.parent, reach)
    return float(np.maximum(nodes.birth, np.maximum(*reach.T)).min())


@kernel
def _lower_upward(parent: Indices, values: Floats) -> None:
    for node in range(len(parent)):
        for column in range(values.shape[1]):
            values[parent[node], column] = min(values[parent[node], column], values[node, column])
