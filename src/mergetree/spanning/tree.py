"""The spanning tree as a value."""

from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices, freeze
from mergetree.runtime.compiling import kernel
from mergetree.space.numbers import as_real
from mergetree.space.origin import Origin, require_origin
from mergetree.spanning.union_find import components


@dataclass(frozen=True, eq=False, repr=False)
class SpanningTree:
    """A spanning tree of the rows, or a forest where a graph is in pieces.

    Attributes
    ----------
    edges
        (m, 2) row numbers. Among equal weights, the choice and order of edges may vary.
    weights
        (m,) lengths, ascending: distances, or mutual reachability if ``min_samples > 1``.
    core_distances
        (n,) each row's distance to its ``min_samples``-th nearest row, counting itself.
    origin
        The metric and options that it was built with.

    Examples
    --------
    >>> import mergetree as mt
    >>> span = mt.spanning_tree([0, 1, 3])
    >>> span.weights.tolist(), span.length
    ([1.0, 2.0], 3.0)
    """

    edges: Indices
    weights: Floats
    core_distances: Floats
    origin: Origin
    _: KW_ONLY
    _is_sound: InitVar[bool] = False

    def __post_init__(self, _is_sound: bool) -> None:
        if not _is_sound:  # Only what an engine has just built goes unchecked.
            arrays = _checked(self.edges, self.weights, self.core_distances)
            vars(self).update(zip(("edges", "weights", "core_distances"), arrays, strict=True))
            require_origin(self.origin)
        freeze(self.edges, self.weights, self.core_distances)

    def __repr__(self) -> str:
        size = f"{self.n_points} points, length {self.length:g}"
        return f"{type(self).__name__}({size}, {self.origin.metric})"

    @property
    def n_points(self) -> int:
        """The number of rows."""
        return len(self.core_distances)

    @property
    def length(self) -> float:
        """The sum of the weights."""
        return float(self.weights.sum())

    def tour(self) -> Indices:
        """Order the rows as a round trip from row 0, by walking the tree in preorder.

        Each row appears once; the trip closes by returning to row 0. With ``min_samples=1`` and
        a distance that obeys the triangle inequality, it is at most twice ``length``, and so at
        most twice the shortest round trip.

        Examples
        --------
        >>> import mergetree as mt
        >>> mt.spanning_tree([0, 7, 1, 10, 3]).tour().tolist()
        [0, 2, 4, 1, 3]
        """
        n = self.n_points
        if len(self.edges) < n - 1:
            pieces = n - len(self.edges)
            raise InputError(f"No tour exists: the graph is in {pieces} separate pieces.")
        ends = self.edges.ravel()
        neighbours = ends[np.argsort(ends, kind="stable") ^ 1]
        starts = np.concatenate([[0], np.bincount(ends, minlength=n).cumsum()])
        tour = np.empty(n, np.intp)
        _preorder(starts, neighbours, np.zeros((n, 2), np.intp), tour)
        return tour


def _checked(*given: Any) -> tuple[Indices, Floats, Floats]:
    """Copy the arrays. Kernels check no bounds, so nothing but a forest may reach them."""
    edges, weights, core = map(as_real, given)
    n = core.size
    if not n or core.ndim != 1 or weights.ndim != 1 or edges.shape != (len(weights), 2):
        raise InputError(
            "A spanning tree needs edges of shape (m, 2), m weights, and a core distance for each "
            f"row, not the shapes {edges.shape}, {weights.shape} and {core.shape}."
        )
    if edges.size and (edges.dtype.kind not in "iu" or edges.min() < 0 or edges.max() >= n):
        raise InputError(f"The edges must be row numbers from 0 to {n - 1}.")
    edges, weights, core = (
        np.array(edges, np.intp, order="C"),
        weights.astype(float),
        core.astype(float),
    )
    if not ((core >= 0).all() and (weights[1:] >= weights[:-1]).all()):
        raise InputError("The weights must ascend, and the core distances be 0 or more.")
    if not (core[edges] <= weights[:, None]).all():
        raise InputError("Each weight must be at least the core distances of its two rows.")
    if (components(edges, n) == np.arange(n)).sum() != n - len(edges):
        raise InputError("The edges form a cycle, so they are no tree.")
    return edges, weights, core


@kernel
def _preorder(starts: Indices, neighbours: Indices, stack: Indices, tour: Indices) -> None:
    top = 0
    for step in range(len(tour)):
        row, came_from = stack[top, 0], stack[top, 1]
        tour[step] = row
        top -= 1
        # The shortest edge is stacked last, so it is walked first.
        for place in range(starts[row + 1] - 1, starts[row] - 1, -1):
            if neighbours[place] != came_from:
                top += 1
                stack[top, 0], stack[top, 1] = neighbours[place], row
