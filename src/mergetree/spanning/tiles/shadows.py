"""Bound distances between blocks by the gaps between their shadows on the line of their centres.

For any direction v, |x - y| >= v·(y - x) / |v|. With v from one centre to the other, that is |v|
less how far each row lies toward the other block. All terms are sums of d products of vectors no
longer than |v| or a block's radius, which bounds their rounding error.
"""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool
from mergetree.space.norms import HALF, MAX
from mergetree.space.points import Points

_SHORTEST_LINE = 2.0**-400  # A shorter one would lose bits to underflow.
_GRADES = 255


class Shadows(NamedTuple):
    """The blocks' rows, end to end, and what is known of each ordered pair of blocks."""

    points: Points
    rows: Indices
    starts: Indices
    halves: Floats
    """Half the distance of the centres, less all that rounding can add for the first's rows."""
    reaches: Floats
    """How far the first block reaches toward the second."""
    advances: Array
    """For each block and row, how far the row lies toward it: 255ths of the reach, or more."""
    width: float
    """The Euclidean width of a typical block."""

    @classmethod
    def of(cls, points: Points, members: list[Indices], centres: Floats, pool: Pool) -> "Shadows":
        """Project each block on the lines to all others."""
        rounding = 8 * (points.rows.shape[1] + 8) * np.finfo(float).eps
        radii, (halves, reaches) = np.empty(len(members)), np.empty((2, len(members), len(members)))
        starts = np.cumsum([0, *map(len, members)])
        advances = np.empty((len(members), starts[-1]), np.uint8)

        def project(block: int) -> None:
            spokes, lines = points.rows.take(members[block], axis=0), centres - centres[block]
            spokes -= centres[block]
            lengths = np.sqrt(np.einsum("ij,ij->i", lines, lines))
            radii[block] = np.sqrt(np.einsum("ij,ij->i", spokes, spokes).max())
            is_line = lengths > _SHORTEST_LINE
            products = lines @ spokes.T
            furthest = products.max(axis=1)
            _grade(products, furthest, advances, starts[block])
            reaches[block] = furthest / np.where(is_line, lengths, np.inf)
            halves[block] = np.where(is_line, lengths / 2 - rounding * (lengths + radii[block]), 0)

        pool.map(project, range(len(members)), "Measuring the blocks")
        width = 2 * float(np.median(radii))
        return cls(points, np.concatenate(members), starts, halves, reaches, advances, width)

    def gaps(self) -> Floats:
        """Bound from below the distance of each two blocks. Where they overlap, it is negative."""
        gaps = self.halves - self.reaches
        gaps = gaps + gaps.T
        if self.points.norm.key == HALF:
            return gaps * np.abs(gaps) / 2
        # The Manhattan distance is at least the Euclidean, and the Chebyshev 1/√d of it.
        return gaps / np.sqrt(self.points.rows.shape[1]) if self.points.norm.fold == MAX else gaps

    def near(self, block: int, others: Indices, distances: Floats) -> Indices:
        """List the rows of other blocks that may be nearer to this one than each one's distance."""
        if self.points.norm.key == HALF:
            distances = np.sqrt(2 * distances)
        elif self.points.norm.fold == MAX:
            distances = distances * np.sqrt(self.points.rows.shape[1])
        clear = (
            self.halves[block, others] - self.reaches[block, others] + self.halves[others, block]
        )
        # A row must lie so far toward the block. The grade that it needs is rounded down.
        needed, reaches = clear - distances * (1 + 1e-12), self.reaches[others, block]
        with np.errstate(over="ignore"):
            grades = np.where(reaches > 0, _GRADES * needed / reaches.clip(1e-300), 0).clip(
                0, _GRADES
            )
        kept = np.empty((self.starts[others + 1] - self.starts[others]).sum(), np.intp)
        job = self.rows, self.starts, self.advances[block], others, grades.astype(np.uint8)
        return kept[: _keep_forward(*job, kept)]


@kernel
def _grade(products: Floats, furthest: Floats, advances: Array, start: int) -> None:
    for block in range(len(products)):
        factor = _GRADES / furthest[block] if furthest[block] > 1e-300 else 0.0
        floor = 0.0 if factor else float(_GRADES)
        given, graded = products[block], advances[block, start : start + products.shape[1]]
        for row in range(len(given)):
            graded[row] = np.int32(min(max(given[row] * factor + 1, floor), _GRADES))


@kernel
def _keep_forward(
    rows: Indices, starts: Indices, advances: Array, others: Indices, grades: Array, kept: Indices
) -> int:
    count = 0
    for place in range(len(others)):
        for step in range(starts[others[place]], starts[others[place] + 1]):
            kept[count] = rows[step]
            count += advances[step] >= grades[place]
    return count
