"""Rows in float16, whose products bound their distances from below.

Take any centre c and scale s, and let t(x) be the point nearest to s(x - c) in the ball of radius
R = 64. That brings no two rows further apart, so s|x - y| >= |t(x) - t(y)|, and a far row blurs
only its own pairs. Let a and b be t(x) and t(y) rounded to float16, with subnormals set to 0 so
that no device need flush any. Let e be the largest |a - t(x)|, which is measured in float64. Then

    s|x - y| >= |a - b| - 2e.

Each row has four more columns: -|a|²/2 as a sum of two float16, and two ones. With those pairs
swapped on one side, the product of two rows is their *score*, -|a - b|²/2, but for:

- the sums of two, which miss by at most 2⁻²² R²/2 + 2⁻¹⁴ each;
- the additions. Each product of two float16 is exact in float32, and their sizes add up to about
  2R² at most. In any order, and truncated or rounded, each of d + 4 additions loses under 2⁻²³ of
  that. Twice as much is allowed;
- the result's conversion to float16, which loses under 2⁻¹⁰ of it, or 2⁻¹⁴ if it is subnormal.

So a score of at most -w proves |a - b|²/2 >= w(1 - 2⁻⁹) - (d + 8) 2⁻²¹ R² - 2⁻¹².
"""

import numpy as np

from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.threads import Pool
from mergetree.space.norms import HALF
from mergetree.space.points import Points
from mergetree.spanning.tiles.product import median_row

_RADIUS = 64.0
_SAMPLE, _INSIDE, _ROOM = 1000, 0.98, 1.5
"""The ball is so much wider than the one that holds this share of a sample."""
_ROWS_AT_ONCE = 1024
_ALIGNMENT = 8
"""Matrix units are quickest on a multiple of so many columns."""
_FLOAT64 = 1 - 1e-9
"""Covers the rounding of all steps in float64, those of the exact distances included."""


class Halves:
    """The table for the device, and what its scores say of distances."""

    def __init__(self, points: Points, pool: Pool) -> None:
        rows, (n, columns) = points.rows, points.rows.shape
        self._is_halved = points.norm.key == HALF
        self._centre = median_row(rows, np.arange(n))
        lengths = np.linalg.norm(rows[:: n // _SAMPLE + 1] - self._centre, axis=1)
        self._scale = _RADIUS / (_ROOM * float(np.quantile(lengths, _INSIDE, method="lower")) or 1)
        self._slack = (columns + 8) * 2.0**-21 * _RADIUS**2 + 2.0**-12
        self.table = np.zeros((n, columns + 4 + -(columns + 4) % _ALIGNMENT), np.float16)
        self.swapped = np.r_[2, 3, 0, 1, 4 : self.table.shape[1]]
        """The order of the columns on the side that asks."""
        parts = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, n, _ROWS_AT_ONCE)]
        errors = pool.map(lambda part: self._round(rows[part], self.table[part]), parts)
        self._blur = 2 * max(errors) + (1 - _FLOAT64) * _RADIUS

    def least_distances(self, scores: Array) -> Floats:
        """Bound from below the distance of any pair that scores this much or less."""
        halves = -scores.astype(float) * (1 - 2.0**-9) - self._slack
        lengths = (np.sqrt(2 * halves.clip(0)) - self._blur).clip(0) * (_FLOAT64 / self._scale)
        return lengths**2 / 2 if self._is_halved else lengths

    def caps(self, distances: Floats) -> Array:
        """Give scores whose ``least_distances`` are no more than these."""
        lengths = np.sqrt(2 * distances) if self._is_halved else distances
        return _rounded(-((np.minimum(lengths, 2 * _RADIUS / self._scale) * self._scale) ** 2) / 2)

    def _round(self, rows: Floats, table: Array) -> float:
        moved = rows - self._centre
        lengths = np.sqrt(np.einsum("ij,ij->i", moved, moved))
        moved *= (_RADIUS / np.maximum(lengths, _RADIUS / self._scale))[:, None]
        table[:, 4 : 4 + rows.shape[1]] = rounded = _rounded(moved)
        rounded = rounded.astype(float)
        halves = -np.einsum("ij,ij->i", rounded, rounded) / 2
        table[:, 0] = _rounded(halves)
        table[:, 1], table[:, 2:4] = _rounded(halves - table[:, 0]), 1
        return float(np.linalg.norm(moved - rounded, axis=1).max())


def _rounded(values: Floats) -> Array:
    return np.where(np.abs(values) < 2.0**-14, 0, values).astype(np.float16)
