"""Blocks of rows, with a lower bound on the distance between any two blocks."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.bits import Bits
from mergetree.space.metrics import Objects, Space
from mergetree.space.norms import HALF, MAX
from mergetree.space.points import Points
from mergetree.spanning.tiles.cells import Sketch, find_cells
from mergetree.spanning.tiles.product import centred_singles, median_row, typical_scale
from mergetree.spanning.tiles.tiler import chop

_MOST_BLOCKS = 1024  # Tables with an entry for each pair of blocks must stay small.


class Blocks(NamedTuple):
    """Each block's rows, and what is known of each pair of blocks."""

    members: list[Indices]
    gap: Floats
    """No row of one block is nearer than this to a row of the other."""
    remoteness: Floats
    """The order in which a block looks at the others, lowest first."""
    reach: int | None = None
    """For a short tree, how many blocks it looks at. It takes no account of the rest."""
    are_far_apart: bool = False
    """Whether most pairs of blocks are further apart than a block is wide."""

    @classmethod
    def bounded(cls, members: list[Indices], gap: Floats, width: float = np.inf) -> "Blocks":
        """Let each block look first at itself, and then at those with the least gap."""
        remoteness = gap.copy()
        np.fill_diagonal(remoteness, -np.inf)
        return cls(members, np.maximum(gap, 0), remoteness, None, bool(np.median(gap) > width))

    @classmethod
    def unbounded(cls, members: list[Indices]) -> "Blocks":
        """Know nothing of the distances."""
        return cls.bounded(members, np.zeros((len(members), len(members))))

    def across(self, count: int) -> "Blocks":
        """Keep only the pairs of one of the first blocks with one of the rest."""
        is_first = np.arange(len(self.members)) < count
        return self._replace(gap=np.where(is_first[:, None] == is_first, np.inf, self.gap))


def block_size(space: Space) -> int:
    """Small blocks are skipped more often; large ones repay the work of preparing each tile."""
    if isinstance(space, Objects):
        return 256  # Its calls are too dear to repeat, and a block this small is a single tile.
    is_wide = not isinstance(space, Points) or space.rows.shape[1] >= 128
    return max(640 if is_wide else 320, len(space) // _MOST_BLOCKS)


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
    return Division(
        chop(np.argsort(space.counts, kind="stable") if isinstance(space, Bits) else rows, size)
    )


def bound_blocks(space: Space, division: Division, pool: Pool) -> Blocks:
    """Bound the distances between the blocks of a division."""
    members, centres = division
    if isinstance(space, Points) and space.is_spatial and centres is not None:
        return Blocks.bounded(members, *_shadow_gaps(space, members, centres, pool))
    if isinstance(space, Bits):
        return Blocks.bounded(members, _bit_count_gaps(space, members))
    return Blocks.unbounded(members)


def blocks_of_cells(rows: Indices, cell: Indices, size: int) -> tuple[list[Indices], Indices]:
    """Make a block of each cell, or several of a large one. Return them with their cells."""
    groups = np.split(rows[np.argsort(cell, kind="stable")], np.bincount(cell).cumsum()[:-1])
    pieces = [(c, piece) for c, group in enumerate(groups) for piece in chop(group, 3 * size)]
    pieces.sort(key=lambda item: -len(item[1]))
    return [piece for _, piece in pieces], np.array([c for c, _ in pieces])


def point_sketch(points: Points, rows: Indices) -> tuple[Sketch, Floats, float]:
    """Return float32 coordinates for the points, and the centre and scale behind them."""
    centre, scale = median_row(points.rows, rows), typical_scale(points.rows, rows)
    return lambda some: centred_singles(points.rows, some, centre, scale)[0], centre, scale


def _shadow_gaps(
    points: Points, members: list[Indices], centres: Floats, pool: Pool
) -> tuple[Floats, float]:
    """Bound two blocks' distance by the gap between their shadows on the line of their centres.

    For any direction v, |x - y| >= v·(y - x) / |v|. With v from one centre to the other, that is
    |v| less how far each block reaches toward the other. All terms are sums of d products of
    vectors no longer than |v| or a block's radius, which bounds their rounding error.

    Returns the gaps and a typical block's width.
    """
    columns = points.rows.shape[1]
    rounding = 8 * (columns + 8) * np.finfo(float).eps
    radii = np.empty(len(members))

    def half_gaps(block: int) -> Floats:
        spokes, lines = points.rows[members[block]] - centres[block], centres - centres[block]
        lengths = np.sqrt(np.einsum("ij,ij->i", lines, lines))
        radius = radii[block] = np.sqrt(np.einsum("ij,ij->i", spokes, spokes).max())
        is_line = lengths > 2.0**-400  # Shorter ones would lose bits to underflow.
        reach = (spokes @ lines.T).max(axis=0) / np.where(is_line, lengths, 1)
        return np.where(is_line, lengths / 2 - reach - rounding * (lengths + radius), 0)

    halves = np.array(pool.map(half_gaps, range(len(members)), "Measuring the blocks"))
    gap, width = halves + halves.T, 2 * float(np.median(radii))
    if points.norm.key == HALF:
        return gap * np.abs(gap) / 2, width**2 / 2
    # The Manhattan distance is at least the Euclidean, and the Chebyshev 1/√d of it.
    return gap / np.sqrt(columns) if points.norm.fold == MAX else gap, width


def _bit_count_gaps(bits: Bits, members: list[Indices]) -> Floats:
    """Rows with a <= b bits differ in b - a bits at least, and share at most a."""
    fewest = np.array([bits.counts[block].min() for block in members])
    most = np.array([bits.counts[block].max() for block in members])
    divisor = bits.origin.n_columns if bits.origin.metric == "hamming" else np.maximum(fewest, 1)
    gap = (fewest - most[:, None]) / divisor
    return np.array(np.maximum(gap, gap.T))
