"""The peaks of an estimate, and the basin of each."""

import numpy as np

from mergetree.density.estimate import Estimate
from mergetree.density.fields import tree_of_forest
from mergetree.hierarchy.dots import elder_deaths
from mergetree.runtime.arrays import Indices
from mergetree.spanning.flooding import flood


class Peaks:
    """The peaks by descending score: the root prominence, less what the grid may hide."""

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self._edges = estimate, estimate.forest()
        self.tree = tree_of_forest(estimate.values, self._edges)
        saddles = 0.0 - elder_deaths(self.tree.nodes)
        vertices = np.flatnonzero(estimate.values > saddles)
        roots = np.sqrt([estimate.values[vertices], saddles[vertices].clip(0)])
        scores = np.where(saddles[vertices] < 0, np.inf, roots[0] / estimate.kappa - roots[1])
        order = np.argsort(-scores, kind="stable")
        self.vertices, self.scores = vertices[order], scores[order]
        self.saddles = saddles[self.vertices]

    def basins(self, count: int) -> Indices:
        """Give each row the first peak that it reaches without going lower than it must.

        Only the first ``count`` peaks count. A row cut off from them by zero density gets -1.
        """
        values = self.estimate.values
        peak_of = np.full(len(values), -1)
        peak_of[self.vertices[:count]] = np.arange(count)
        edges = self._edges[np.minimum(*values[self._edges].T) > 0]
        return flood(edges, peak_of)[self.estimate.vertex_of_row]
