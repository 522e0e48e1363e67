"""The spanning tree as a value."""

from dataclasses import dataclass

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices, freeze
from mergetree.runtime.compiling import kernel
from mergetree.space.origin import Origin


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
    """

    edges: Indices
    weights: Floats
    core_distances: Floats
    origin: Origin

    def __post_init__(self) -> None:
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
