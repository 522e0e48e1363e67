"""Rows snapped to whole numbers, whose distances 16-bit arithmetic gives exactly.

Take one centre c and one step z for all rows. Let u be (x - c) / z, drawn in along its ray to the
length RADIUS if it is longer, and let q be u rounded. Drawing in brings no two rows further apart,
and rounding moves each by at most √d / 2. So

    |x - y| / z >= |q - q'| - √d.

A pair's score is h + h' - q·q', where h is |q|²/2 rounded down. It is at most |q - q'|²/2, and no
sum in it leaves int32. The bound gives up a millionth more, for all roundings in floats.
"""

from typing import Any, NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, add_pair_products, added, aligned, load, spread
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed
from mergetree.space.points import Points
from mergetree.spanning.tiles.product import median_row

MAX_COLUMNS = 4096
RADIUS = 22_000
_SAMPLE, _STRAGGLERS = 2000, 4
"""Rows that are so many times further out than nearly all others do not coarsen the step."""
_CHUNK = 1024
_MARGIN = 1 + 1e-6


class Snapped(NamedTuple):
    """The rows as q, padded with zeros to whole lanes."""

    levels: Array
    words: Array
    """The same, two columns to an int32."""
    halves: Indices
    """h."""
    columns: int


def ball_around(rows: Floats, power: float) -> tuple[Floats, float]:
    """Give a centre and a radius, under the norm of this power, that hold all but stragglers."""
    sample = np.arange(0, len(rows), len(rows) // _SAMPLE + 1)
    centre = median_row(rows, sample).astype(float)
    lengths = np.sort(np.linalg.norm(rows[sample] - centre, power, axis=1))
    radius = min(1.25 * lengths[-1], _STRAGGLERS * lengths[99 * len(lengths) // 100])
    return centre, float(radius or 1)


class Frame(NamedTuple):
    """c and z."""

    centre: Floats
    step: float

    @classmethod
    def of(cls, rows: Floats) -> "Frame":
        """Fit the ball to a sample of the rows."""
        centre, radius = ball_around(rows, 2)
        return cls(centre, radius / RADIUS)

    @property
    def blur(self) -> float:
        """How far snapping can change the distance of two rows in the ball."""
        return self.step * len(self.centre) ** 0.5

    def least_lengths(self, scores: Floats) -> Floats:
        """Bound from below the Euclidean distance of any pair that scores this much or more."""
        lengths = np.sqrt(2 * scores.astype(float).clip(0)) * (self.step / _MARGIN)
        return (lengths - self.blur * _MARGIN).clip(0)

    def least_scores(self, lengths: Floats) -> Floats:
        """Find scores whose ``least_lengths`` are no more than these."""
        with np.errstate(over="ignore"):
            scores = ((lengths + self.blur) / self.step) ** 2 / 2
        return np.where(lengths > 0, scores.clip(max=1e37), -1).astype(np.float32)

    def snap(self, space: Points | Borrowed, pool: Pool) -> Snapped:
        """Round all rows."""
        n, columns = len(space), len(self.centre)
        levels = aligned((n, columns + -columns % (2 * WIDTH)), np.int16)
        words, halves = levels.view(np.int32), np.empty(n, np.int32)

        def round_rows(start: int) -> None:
            part = slice(start, start + _CHUNK)
            rows = space.rows[part] if isinstance(space, Points) else space.points(part).rows
            _snap(rows, *self, Snapped(levels[part], words[part], halves[part], columns))

        pool.map(round_rows, range(0, n, _CHUNK))
        return Snapped(levels, words, halves, columns)


@kernel
def _snap(rows: Floats, centre: Floats, step: float, snapped: Snapped) -> None:
    width = len(centre)
    whole = width - width % WIDTH
    for row in range(len(rows)):
        squares = spread(0.0)
        for column in range(0, whole, WIDTH):
            gaps = load(rows, row * width + column) - load(centre, column)
            squares = squares + gaps * gaps
        total = added(squares)
        for column in range(whole, width):
            total += (rows[row, column] - centre[column]) ** 2
        factor = 1 / max(step, np.sqrt(total) / RADIUS)
        for column in range(width):
            level = np.rint((rows[row, column] - centre[column]) * factor)
            snapped.levels[row, column] = np.int32(level)
        snapped.halves[row] = product(snapped, row, row) // 2


@inline
def product(snapped: Snapped, a: int, b: int) -> int:
    """Compute q·q' of two rows."""
    words, total = snapped.words, spread(np.int32(0))
    width = words.shape[1]
    for word in range(0, width, WIDTH):
        ours, theirs = load(words, a * width + word), load(words, b * width + word)
        total = add_pair_products(total, ours, theirs)
    result: int = added(total)
    return result


@inline
def score(snapped: Snapped, a: int, b: int) -> Any:
    """Score one pair."""
    halves = snapped.halves[np.uint32(a)] + snapped.halves[np.uint32(b)]
    return np.float32(halves - product(snapped, a, b))
