"""Blocks for the short tree, each of which looks only at a few nearby ones."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.sorting import by_label
from mergetree.runtime.threads import Pool
from mergetree.space.abundances import Abundances
from mergetree.space.bits import Bits
from mergetree.space.borrowed import Borrowed
from mergetree.space.mixed import Mixed
from mergetree.space.points import Points
from mergetree.space.sparse import SparseRows, entries_of
from mergetree.spanning.tiles.blocks import Blocks, blocks_of_cells, point_sketch
from mergetree.spanning.tiles.cells import Sketch, find_cells

_MOST_BLOCKS = 2048
_SKETCH_COLUMNS = 1024
_GOLDEN_ANGLE = 2.4
Sketched = Points | Borrowed | Bits | SparseRows | Mixed | Abundances
"""The spaces whose rows can be sorted into blocks."""


class Effort(NamedTuple):
    """How many rows a block has, and how many blocks each looks at."""

    block_rows: int
    reach: int
    care: float = 1.0
    """For a k-d tree: the share of the last listed distance within which no neighbour is missed."""
    scouts: int | None = None
    """How many rows of a component search for its way out, if not all that are in doubt."""

    @property
    def rows_compared(self) -> int:
        """Each row costs about as much as in an exact search of this many rows."""
        return 4 * self.block_rows * self.reach


THOROUGH = Effort(192, 52)


def quick_effort(n: int) -> Effort:
    """Look at so few blocks that about nine in ten nearest neighbours are found."""
    return Effort(384, max(12, round(n ** (1 / 3) / 4)), care=0.5, scouts=32)


def nearby_blocks(space: Sketched, order: Indices, effort: Effort, pool: Pool) -> Blocks:
    """Divide the rows, and rank pairs of blocks by the distance of their centres."""
    return blocks_and_centres(_sketch(space, order), order, effort, pool)[0]


def blocks_and_centres(
    sketch: Sketch, order: Indices, effort: Effort, pool: Pool
) -> tuple[Blocks, Floats]:
    """Do that for a sketch of the rows, and give each block's centre in it too."""
    size = max(effort.block_rows, len(order) // _MOST_BLOCKS)
    cells = find_cells(sketch, order, max(1, len(order) // size), pool)
    members, cell = blocks_of_cells(order, cells.nearest, size)
    centres = cells.centres.astype(float)
    squares = np.einsum("ij,ij->i", centres, centres)
    remoteness = squares[:, None] + squares - 2 * centres @ centres.T
    # Cells with many rows on their common border come first.
    border = np.bincount(cells.nearest * len(centres) + cells.second, minlength=remoteness.size)
    border = border.reshape(remoteness.shape)
    border = border + border.T
    remoteness = np.where(border > 0, -border, np.abs(remoteness))
    np.fill_diagonal(remoteness, -2.0 * len(order) - 1)
    remoteness = remoteness[np.ix_(cell, cell)]
    np.fill_diagonal(remoteness, -np.inf)
    return Blocks(members, np.zeros_like(remoteness), remoteness, effort.reach), cells.centres[cell]


def best_placed(blocks: Blocks, count: int, rows: Indices, component: Indices) -> Flags:
    """Flag so many of these rows in each component, from the blocks that face other components."""
    is_foreign = blocks.open_pairs(blocks.owners(component))
    facing = np.where(is_foreign, blocks.remoteness, np.inf).min(axis=1).argsort(kind="stable")
    ranked = np.concatenate([blocks.members[block] for block in facing])
    ranked = ranked[np.isin(ranked, rows)]
    ranked = ranked[by_label(component[ranked])]
    homes = component[ranked]
    is_early = np.append(np.ones(count, np.bool_), homes[count:] != homes[:-count])[: len(homes)]
    return np.isin(rows, ranked[is_early])


def _sketch(space: Sketched, order: Indices) -> Sketch:
    if isinstance(space, Points):
        return point_sketch(space, order)[0]
    if isinstance(space, Borrowed):
        return lambda rows: space.components[space.chosen[rows]] / np.float32(space.radius)
    if isinstance(space, Bits):
        return lambda rows: _unit(np.unpackbits(space.rows[rows].view(np.uint8), axis=1))
    if isinstance(space, Abundances):  # The squared gap of two roots is near that of the amounts.
        return lambda rows: np.sqrt(space.rows[rows]).astype(np.float32)
    if isinstance(space, Mixed):
        is_category = space.are("category")
        return lambda rows: _on_circles(np.nan_to_num(space.rows[rows], nan=0.5), is_category)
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


def _on_circles(rows: Floats, is_category: Flags) -> Floats:
    """Spread each column's codes round a circle, so that any two are about 1 apart."""
    angles = _GOLDEN_ANGLE * rows[:, is_category]
    parts = rows[:, ~is_category], np.cos(angles) / 2, np.sin(angles) / 2
    return np.hstack(parts).astype(np.float32)
