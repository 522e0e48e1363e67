"""The kernel estimate above three dimensions, at the rows themselves."""

import numpy as np

from mergetree.density.axes import lay_axis
from mergetree.density.fields import graph_forest
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.spanning.exact import spanning_tree

MAX_ROWS = 10_000
_NEIGHBOURS, _BAND = 15, 256
_REACH = 20  # Bandwidths. Rows twice as far apart add nothing to each other's sums.


class GraphEstimate:
    """The mean of exp(-d²/2) over the rows, on their 15-neighbour graph and spanning tree."""

    kappa, batch = 1.0, 125

    def __init__(self, rows: Floats, bandwidth: Floats, weights: Floats | None, pool: Pool) -> None:
        self.n, self.bandwidth, self._weights = len(rows), bandwidth, weights
        self._rows, self.vertex_of_row = np.unique(rows, axis=0, return_inverse=True)
        self._chances = np.bincount(self.vertex_of_row, weights) / self.n
        points = np.empty(self._rows.shape)
        for column, order in enumerate(self._rows.argsort(axis=0).T):
            axis = lay_axis(self._rows[order, column], bandwidth[column], _REACH)
            points[order, column] = axis.places
        self._points = points - points.mean(axis=0)
        self._squares = np.einsum("ij,ij->i", self._points, self._points)
        values, nearest = zip(*pool.map(self._survey, self._bands()), strict=True)
        self.values, neighbours = np.concatenate(values), np.vstack(nearest)
        vertices = np.arange(len(points)).repeat(neighbours.shape[1])
        spanning = spanning_tree(points, n_jobs=pool.threads).edges
        self._ends = np.vstack([np.column_stack([vertices, neighbours.ravel()]), spanning])

    def forest(self) -> Indices:
        return graph_forest(self.values, self._ends.astype(np.int32))

    def locations(self, vertices: Indices) -> Floats:
        return self._rows[vertices]

    def root_errors(self, generators: list[np.random.Generator]) -> Floats:
        weights = np.array([self._drawn(random) / self.n for random in generators], np.float32).T
        sums = [self._kernel(band).astype(np.float32) @ weights for band in self._bands()]
        change = np.sqrt(np.vstack(sums)) - np.sqrt(self.values)[:, None]
        return np.column_stack([change.min(axis=0), change.max(axis=0)])

    def _drawn(self, random: np.random.Generator) -> Array:
        if self._weights is None:
            return random.multinomial(self.n, self._chances)
        rows = random.integers(self.n, size=self.n)
        return np.bincount(self.vertex_of_row[rows], self._weights[rows], len(self._chances))

    def _bands(self) -> list[slice]:
        return [slice(start, start + _BAND) for start in range(0, len(self._points), _BAND)]

    def _exponents(self, band: slice) -> Floats:
        exponents = self._points[band] @ self._points.T
        exponents -= self._squares / 2
        exponents -= self._squares[band, None] / 2
        return exponents

    def _kernel(self, band: slice) -> Floats:
        # The floor keeps float32 products clear of subnormal numbers, which are slow.
        return np.exp(self._exponents(band).clip(-60, 0))

    def _survey(self, band: slice) -> tuple[Floats, Indices]:
        count = min(_NEIGHBOURS + 1, len(self._points))
        nearest = self._exponents(band).argpartition(-count, axis=1)[:, -count:].copy()
        return self._kernel(band) @ self._chances, nearest
