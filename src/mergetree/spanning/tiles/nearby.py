"""Blocks for the short tree, each of which looks only at a few nearby ones."""

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.bits import Bits
from mergetree.space.points import Points
from mergetree.space.sparse import SparseRows, entries_of
from mergetree.spanning.tiles.blocks import Blocks, blocks_of_cells, point_sketch
from mergetree.spanning.tiles.cells import Sketch, find_cells

_BLOCK_ROWS, _MOST_BLOCKS, _REACH = 192, 2048, 52
ROWS_COMPARED = 4 * _BLOCK_ROWS * _REACH
"""Each row costs about as much as in an exact search of this many rows."""
_SKETCH_COLUMNS = 1024


def nearby_blocks(space: Points | Bits | SparseRows, order: Indices, pool: Pool) -> Blocks:
    """Divide the rows, and rank pairs of blocks by the distance of their centres."""
    size = max(_BLOCK_ROWS, len(space) // _MOST_BLOCKS)
    cells = find_cells(_sketch(space, order), order, max(1, len(space) // size), pool)
    members, cell = blocks_of_cells(order, cells.nearest, size)
    centres = cells.centres.astype(float)
    squares = np.einsum("ij,ij->i", centres, centres)
    remoteness = squares[:, None] + squares - 2 * centres @ centres.T
    # Cells with many rows on their common border come first.
    border = np.zeros_like(remoteness)
    np.add.at(border, (cells.nearest, cells.second), 1)
    border += border.T
    remoteness = np.where(border > 0, -border, np.abs(remoteness))
    np.fill_diagonal(remoteness, -2.0 * len(space) - 1)
    remoteness = remoteness[np.ix_(cell, cell)]
    np.fill_diagonal(remoteness, -np.inf)
    return Blocks(members, np.zeros_like(remoteness), remoteness, _REACH)


def _sketch(space: Points | Bits | SparseRows, order: Indices) -> Sketch:
    if isinstance(space, Points):
        return point_sketch(space, order)[0]
    if isinstance(space, Bits):
        return lambda rows: _unit(np.unpackbits(space.rows[rows].view(np.uint8), axis=1))
    # Adding up columns with random signs keeps products roughly as they were.
    random = np.random.default_rng(0)
    target = random.integers(_SKETCH_COLUMNS, size=space.width)
    sign = random.choice([-1, 1], space.width) / np.abs(space.rows.values).max(initial=1e-300)

    def fold_columns(rows: Indices) -> Floats:
        entries, places = entries_of(space.rows, rows)
        columns, size = space.rows.columns[entries], len(rows) * _SKETCH_COLUMNS
        values = space.rows.values[entries] * sign[columns]
        sums = np.bincount(places * _SKETCH_COLUMNS + target[columns], values, size)
        return sums.reshape(len(rows), -1).astype(np.float32)

    return fold_columns


def _unit(bits: Array) -> Floats:
    return np.array(bits / np.sqrt(np.maximum(bits.sum(axis=1, dtype=np.float32), 1))[:, None])
