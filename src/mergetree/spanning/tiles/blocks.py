"""Blocks of rows, with a lower bound on the distance between any two blocks."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.rowwise import in_parts
from mergetree.runtime.sorting import by_label
from mergetree.runtime.threads import Pool
from mergetree.space.bits import Bits
from mergetree.space.metrics import Objects, Space
from mergetree.space.mixed import Mixed
from mergetree.space.points import Points
from mergetree.spanning.tiles.boxes import box_gaps, boxed_blocks
from mergetree.spanning.tiles.cells import Sketch, find_cells
from mergetree.spanning.tiles.product import centred_singles, median_row, typical_scale
from mergetree.spanning.tiles.shadows import Shadows
from mergetree.spanning.tiles.tiler import chop

_BLOCK_ROWS = 640
_BOX_ROWS = 320
_MOST_BLOCKS = 1024  # Tables with an entry for each pair of blocks must stay small.
_MOST_SHADOW_BYTES, _FEWEST_BLOCKS = 2**28, 128
"""Shadows take a byte for each row and block."""


class Blocks(NamedTuple):
    """Each block's rows, and what is known of each pair of blocks."""

    members: list[Indices]
    gap: Floats
    """No row of one block is nearer than this to a row of the other."""
    remoteness: Floats
    """The order in which a block looks at the others, lowest first."""
    reach: int | None = None
    """For a short tree, how many blocks it looks at. It takes no account of the rest."""
    shadows: Shadows | None = None

    @classmethod
    def bounded(
        cls, members: list[Indices], gap: Floats, shadows: Shadows | None = None
    ) -> "Blocks":
        """Let each block look first at itself, and then at those with the least gap."""
        remoteness = gap.copy()
        np.fill_diagonal(remoteness, -np.inf)
        return cls(members, np.maximum(gap, 0), remoteness, None, shadows)

    @classmethod
    def unbounded(cls, members: list[Indices]) -> "Blocks":
        """Know nothing of the distances."""
        return cls.bounded(members, np.zeros((len(members), len(members))))

    def homes(self) -> Indices:
        """Give each row its block."""
        rows = np.concatenate(self.members)
        homes = np.empty(len(rows), np.intp)
        homes[rows] = np.arange(len(self.members)).repeat([len(each) for each in self.members])
        return homes

    def owners(self, component: Indices) -> Indices:
        """Give each block the component that holds all of its rows, or -1."""
        values = component[np.concatenate(self.members)]
        starts = np.cumsum([0, *map(len, self.members[:-1])])
        least = np.minimum.reduceat(values, starts)
        return np.where(least == np.maximum.reduceat(values, starts), least, -1)

    def open_pairs(self, owners: Indices) -> Flags:
        """Flag the pairs of blocks that may hold an edge between two components."""
        return ((owners[:, None] != owners) | (owners < 0)) & (self.gap < np.inf)

    def within_reach(self, is_open: Flags, pool: Pool) -> Flags:
        """Keep those of the open pairs in which one block is among the nearest of the other."""
        if self.reach is None:
            return is_open
        is_near = np.zeros_like(is_open)

        def flag(part: slice) -> None:
            order = np.where(is_open[part], self.remoteness[part], np.inf).argsort(axis=1)
            np.put_along_axis(is_near[part], order[:, : self.reach], True, 1)

        in_parts(flag, len(is_open), pool, 8 * len(is_open))
        return is_open & (is_near | is_near.T)

    def across(self, count: int) -> "Blocks":
        """Keep only the pairs of one of the first blocks with one of the rest."""
        is_first = np.arange(len(self.members)) < count
        return self._replace(gap=np.where(is_first[:, None] == is_first, np.inf, self.gap))


def block_size(space: Space) -> int:
    """Small blocks are skipped more often; large ones repay the work of preparing each tile."""
    if isinstance(space, Objects):
        return 256  # Its calls are too dear to repeat, and a block this small is a single tile.
    most = _MOST_BLOCKS
    if isinstance(space, Points):
        most = max(_MOST_SHADOW_BYTES // len(space), _FEWEST_BLOCKS)
    return max(_BLOCK_ROWS, len(space) // most)


class Division(NamedTuple):
    """Each block's rows and, where they are compact cells, its centre."""

    members: list[Indices]
    centres: Floats | None = None


def exact_blocks(space: Space, pool: Pool) -> Blocks:
    """Divide the rows, with the best bounds that the space allows."""
    return bound_blocks(space, divide(space, pool), pool)


def divide(space: Space, pool: Pool) -> Division:
    """Put like rows together."""
    size, rows = block_size(space), np.arange(len(space))
    if isinstance(space, Points) and len(space) > 2 * size and space.is_spatial:
        sketch, centre, scale = point_sketch(space, rows)
        cells = find_cells(sketch, rows, len(rows) // size, pool)
        members, cell = blocks_of_cells(rows, cells.nearest, size)
        return Division(members, centre + cells.centres[cell].astype(float) / scale)
    if isinstance(space, Mixed):
        return Division(boxed_blocks(space, max(_BOX_ROWS, 2 * len(space) // _MOST_BLOCKS)))
    return Division(
        chop(np.argsort(space.counts, kind="stable") if isinstance(space, Bits) else rows, size)
    )


def bound_blocks(space: Space, division: Division, pool: Pool) -> Blocks:
    """Bound the distances between the blocks of a division."""
    members, centres = division
    if isinstance(space, Points) and space.is_spatial and centres is not None:
        shadows = Shadows.of(space, members, centres, pool)
        return Blocks.bounded(members, shadows.gaps(), shadows)
    if isinstance(space, Bits):
        return Blocks.bounded(members, _bit_count_gaps(space, members))
    if isinstance(space, Mixed):
        return Blocks.bounded(members, box_gaps(space, members))
    return Blocks.unbounded(members)


def blocks_of_cells(rows: Indices, cell: Indices, size: int) -> tuple[list[Indices], Indices]:
    """Make a block of each cell, or several of a large one. Return them with their cells."""
    groups = np.split(rows[by_label(cell)], np.bincount(cell).cumsum()[:-1])
    pieces = [(c, piece) for c, group in enumerate(groups) for piece in chop(group, 3 * size)]
    pieces.sort(key=lambda item: -len(item[1]))
    return [piece for _, piece in pieces], np.array([c for c, _ in pieces])


def point_sketch(points: Points, rows: Indices) -> tuple[Sketch, Floats, float]:
    """Return float32 coordinates for the points, and the centre and scale behind them."""
    centre, scale = median_row(points.rows, rows), typical_scale(points.rows, rows)
    return lambda some: centred_singles(points.rows, some, centre, scale)[0], centre, scale


def _bit_count_gaps(bits: Bits, members: list[Indices]) -> Floats:
    """Rows with a <= b bits differ in b - a bits at least, and share at most a."""
    fewest = np.array([bits.counts[block].min() for block in members])
    most = np.array([bits.counts[block].max() for block in members])
    divisor = bits.origin.n_columns if bits.origin.metric == "hamming" else np.maximum(fewest, 1)
    gap = (fewest - most[:, None]) / divisor
    return np.array(np.maximum(gap, gap.T))
