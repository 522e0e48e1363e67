"""The kernel estimate in up to three dimensions: linear binning, then a Gaussian filter."""

import math
from itertools import product

import numpy as np

from mergetree.density.axes import Axis, lay_axis
from mergetree.density.fields import grid_forest
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import WIDTH, load, spread, store
from mergetree.runtime.sorting import ascending

MAX_NODES = 4_000_000
_CUT_OFF = 4  # Bandwidths.
_ROWS_PER_NODE = 8  # Drawing a node's mass costs about as much as drawing this many rows.


def _nodes_per_bandwidth(dimensions: int) -> int:
    return 5 - dimensions


def _padding(dimensions: int) -> int:
    return _CUT_OFF * _nodes_per_bandwidth(dimensions) + 1


def _axes(columns: list[Floats], bandwidth: Floats) -> list[Axis]:
    spacings, reach = bandwidth / _nodes_per_bandwidth(len(columns)), _padding(len(columns)) + 1
    return [lay_axis(c, spacing, reach) for c, spacing in zip(columns, spacings, strict=True)]


def _shape(axes: list[Axis]) -> list[int]:
    return [math.ceil(axis.places[-1]) + 1 + 2 * _padding(len(axes)) for axis in axes]


def fits_grid(columns: list[Floats], bandwidth: Floats) -> bool:
    """Say whether these ascending columns need no more nodes than the limit."""
    return math.prod(_shape(_axes(columns, bandwidth))) <= MAX_NODES


class GridEstimate:
    """The density of the rows, in the data's own units."""

    batch = 16

    def __init__(self, rows: Floats, bandwidth: Floats, weights: Floats | None = None) -> None:
        (self.n, d), orders = rows.shape, list(map(ascending, rows.T))
        self.axes = _axes([rows[order, j] for j, order in enumerate(orders)], bandwidth)
        self.bandwidth, self.shape, m = bandwidth, _shape(self.axes), _nodes_per_bandwidth(d)
        self.kappa = math.exp(d / (16 * m**2)) if d > 1 else 1.0
        self.strides = np.cumprod([1, *self.shape[:0:-1]])[::-1].copy()
        taps = np.exp(-((np.arange(_CUT_OFF * m + 1) / m) ** 2) / 2)
        self.taps = taps / (2 * taps.sum() - 1)
        places = np.empty((d, self.n))
        for place, order, axis in zip(places, orders, self.axes, strict=True):
            place[order] = axis.places + _padding(d)
        self.vertex_of_row = self.strides @ np.rint(places).astype(np.intp)
        self._cells, self._corners, self._shares = _linear_bins(places, self.strides)
        if weights is not None:
            self._shares *= weights[:, None]
        masses = self._binned(np.ones(self.n, np.intp), float)
        occupied = np.flatnonzero(masses[self._inside])
        chances = masses[self._inside][occupied] / self.n
        smoothed = self._smoothed(masses)
        self._root = np.sqrt(smoothed).astype(np.float32)
        self._unit = 1 / (self.n * math.prod((bandwidth / m).tolist()))
        self.values = smoothed * self._unit
        self._chances: Floats | None = None
        if weights is None and self.n > _ROWS_PER_NODE * len(occupied):
            self._chances = chances
            self._cells, self._corners = occupied, np.zeros(1, np.intp)
            self._shares = np.ones((len(occupied), 1))

    def forest(self) -> Indices:
        return grid_forest(self.values.reshape(self.shape))

    def nodes(self) -> list[Floats]:
        """Give the coordinates of the nodes along each axis."""
        pairs = zip(self.axes, self.shape, strict=True)
        return [axis.values_at(np.arange(side) - _padding(len(self.axes))) for axis, side in pairs]

    def locations(self, vertices: Indices) -> Floats:
        places = np.unravel_index(vertices, self.shape)
        return np.column_stack([nodes[k] for nodes, k in zip(self.nodes(), places, strict=True)])

    def root_errors(self, generators: list[np.random.Generator]) -> Floats:
        extremes = np.empty((len(generators), 2))
        for random, extreme in zip(generators, extremes, strict=True):
            if self._chances is None:
                counts = np.bincount(random.integers(self.n, size=self.n), minlength=self.n)
            else:
                counts = random.multinomial(self.n, self._chances)
            change = self._smoothed(self._binned(counts, np.float32))
            np.subtract(np.sqrt(change, out=change), self._root, out=change)
            extreme[:] = change.min(), change.max()
        return extremes * math.sqrt(self._unit)

    @property
    def _inside(self) -> slice:
        """The grid lies flat in a buffer, with room on both sides for the filter to read."""
        margin = len(self.taps) * int(self.strides[0]) + WIDTH
        return slice(margin, -margin)

    def _binned(self, counts: Indices, dtype: type) -> Floats:
        buffer: Floats = np.zeros(math.prod(self.shape) + 2 * self._inside.start, dtype)
        _deposit(counts, self._cells, self._corners, self._shares, buffer[self._inside])
        return buffer

    def _smoothed(self, buffer: Floats) -> Floats:
        # The padding is empty along an axis until that is filtered, so no row spills into the next.
        spare, taps = np.zeros(len(buffer), buffer.dtype), self.taps.astype(buffer.dtype)
        for stride in self.strides:
            _filter(buffer, self._inside.start, stride, taps, spare)
            buffer, spare = spare, buffer
        return buffer[self._inside]


def _linear_bins(places: Floats, strides: Indices) -> tuple[Indices, Indices, Floats]:
    """Give each row's cell, the offsets of a cell's corners, and the row's share at each."""
    floors = np.floor(places)
    corners = np.array([*product((0, 1), repeat=len(places))])
    sides = np.array([1 - (places - floors), places - floors])
    shares = [sides[corner, range(len(places))].prod(axis=0) for corner in corners]
    return strides @ floors.astype(np.intp), corners @ strides, np.column_stack(shares)


@kernel
def _deposit(
    counts: Indices, cells: Indices, corners: Indices, shares: Floats, grid: Floats
) -> None:
    for source in range(len(counts)):
        for corner in range(len(corners)):
            grid[np.uint64(cells[source] + corners[corner])] += (
                counts[source] * shares[source, corner]
            )


@kernel
def _filter(source: Floats, margin: int, stride: int, taps: Floats, target: Floats) -> None:
    for node in range(margin, len(source) - margin, WIDTH):
        total = load(source, node) * spread(taps[0])
        for tap in range(1, len(taps)):
            both = load(source, node - tap * stride) + load(source, node + tap * stride)
            total = total + both * spread(taps[tap])
        store(target, node, total)
