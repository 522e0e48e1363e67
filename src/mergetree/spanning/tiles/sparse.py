"""Tiles for sparse rows: a float64 product as the filter, and the exact routine."""

from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.space.norms import Norm, key_distance
from mergetree.space.sparse import Compressed, SparseRows, entries_of, sparse_key
from mergetree.spanning.tiles.product import ProductFilter
from mergetree.spanning.tiles.ranking import padded_rows
from mergetree.spanning.tiles.tiler import Tile, Tiler


class SparseTiler(Tiler):
    """The exact routine, a pair at a time."""

    def __init__(self, space: SparseRows) -> None:
        self.space = space

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        lanes = padded_rows(held).astype(np.int32)
        return lambda others: Tile(_distances(self.space, others, np.tile(lanes, (len(others), 1))))


class SparseProduct(ProductFilter):
    """The dense filter's proof holds with u = 2⁻⁵³, no centre, and d the entries of two rows.

    The exact routine now rounds as coarsely as the filter, by at most g(d + 4) S, so the margin
    is taken for four times as many terms.
    """

    def __init__(self, space: SparseRows) -> None:
        self.space, counts = space, np.diff(space.rows.starts)
        super().__init__(space.norm, np.float64, 4 * (2 * int(counts.max()) + 4), 1.0)
        row_of = np.repeat(np.arange(len(space)), counts)
        squares = np.bincount(row_of, space.rows.values**2, len(space)).astype(float)
        self.row_offsets = self.offsets(squares)

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        index = _by_column(self.space, held)

        def score(others: Indices) -> Tile:
            products = np.zeros((len(others), len(padded_rows(held))))
            _subtract_products(self.space.rows, others, index, products)
            return Tile(products, self.row_offsets[others], self.row_offsets[held])

        return score

    def distances(self, rows: Indices, neighbours: Indices, scores: Floats) -> Floats:
        return _distances(self.space, rows, neighbours)


def _by_column(space: SparseRows, held: Indices) -> Compressed:
    entries, places = entries_of(space.rows, held)
    columns = space.rows.columns[entries]
    order = np.argsort(columns, kind="stable")
    starts = np.bincount(columns + 1, minlength=space.width + 1).cumsum()
    return Compressed(starts, places[order], space.rows.values[entries[order]])


def _distances(space: SparseRows, rows: Indices, neighbours: Indices) -> Floats:
    distances = np.empty(neighbours.shape)
    _measure(space.norm, space.rows, rows, neighbours, distances)
    return distances


@kernel
def _subtract_products(
    rows: Compressed, others: Indices, index: Compressed, products: Floats
) -> None:
    for other in range(len(others)):
        for entry in range(rows.starts[others[other]], rows.starts[others[other] + 1]):
            column, value = rows.columns[entry], rows.values[entry]
            for match in range(
                np.uint64(index.starts[column]), np.uint64(index.starts[column + 1])
            ):
                products[other, np.uint64(index.columns[match])] -= value * index.values[match]


@kernel
def _measure(
    norm: Norm, table: Compressed, rows: Indices, neighbours: Indices, distances: Floats
) -> None:
    for place in range(len(rows)):
        for rank in range(neighbours.shape[1]):
            key = sparse_key(norm, table, rows[place], neighbours[place, rank])
            distances[place, rank] = key_distance(norm, key)
