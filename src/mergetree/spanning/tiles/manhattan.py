"""A filter for Manhattan distance, on rows that are snapped to 16-bit integers.

Take one centre c and one step z for all rows. Let q be (x - c) / z, clamped and rounded in each
column. Clamping brings no two values further apart, and rounding moves each by at most a half. So

    |x - y| / z >= |q - q'| - d,

where the right side's sum is a pair's score, which int32 holds exactly. The bound gives up a
millionth more, for the score's rounding to float32 and all roundings in float64.
"""

from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import (
    WIDTH,
    add_pair_products,
    as_singles,
    load,
    pair_gaps,
    spread,
    store,
)
from mergetree.runtime.rowwise import by_parts
from mergetree.runtime.threads import Pool
from mergetree.space.points import Points
from mergetree.spanning.tiles.product import exact_distances
from mergetree.spanning.tiles.snapping import ball_around
from mergetree.spanning.tiles.tiler import Tile, Tiler, panels

_LEVELS = 2**14 - 1
"""The difference of two levels fits 16 bits."""
_MARGIN = 1 + 1e-6
_TWO_ONES = 0x10001


class ManhattanFilter(Tiler):
    """Ranks the rows by their snapped distances."""

    dtype = np.float32

    def __init__(self, points: Points, pool: Pool) -> None:
        rows, (n, columns) = points.rows, points.rows.shape
        centre, radius = ball_around(rows, np.inf)
        self.points, self.step = points, max(radius, 1e-290) / _LEVELS
        self.blur = columns * _MARGIN
        levels = np.zeros((n, columns + columns % 2), np.int16)

        def snapped(part: slice) -> Floats:
            gaps = (rows[part] - centre).clip(-_LEVELS * self.step, _LEVELS * self.step)
            return np.array(np.rint(gaps / self.step))

        by_parts(snapped, levels[:, :columns], pool)
        self.words = levels.view(np.int32)

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        words = panels(self.words, held)

        def score(others: Indices) -> Tile:
            scores = np.empty((len(others), len(words) * WIDTH), np.float32)
            _sum_gaps(self.words, others, words, scores)
            return Tile(scores)

        return score

    def least_distances(self, scores: Floats) -> Floats:
        return (scores.astype(float) / _MARGIN - self.blur).clip(0) * self.step

    def least_scores(self, distances: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scores = distances / self.step + self.blur
        return np.where(distances > 0, scores.clip(max=1e37), -1).astype(np.float32)

    def distances(self, rows: Indices, neighbours: Indices, scores: Floats) -> Floats:
        return exact_distances(self.points, rows, neighbours)


@kernel
def _sum_gaps(rows: Array, others: Indices, words: Array, scores: Floats) -> None:
    width, ones = rows.shape[1], spread(np.int32(_TWO_ONES))
    last = len(others) - 1
    for panel in range(len(words)):
        # Four rows share each load. After the last row, its scores are merely written again.
        for a in range(0, len(others), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            one, two, three, four = (
                rows[others[a]],
                rows[others[b]],
                rows[others[c]],
                rows[others[d]],
            )
            sum_a = sum_b = sum_c = sum_d = spread(np.int32(0))
            for word in range(width):
                held = load(words, (panel * width + word) * WIDTH)
                sum_a = add_pair_products(sum_a, pair_gaps(held, spread(one[word])), ones)
                sum_b = add_pair_products(sum_b, pair_gaps(held, spread(two[word])), ones)
                sum_c = add_pair_products(sum_c, pair_gaps(held, spread(three[word])), ones)
                sum_d = add_pair_products(sum_d, pair_gaps(held, spread(four[word])), ones)
            store(scores, a * scores.shape[1] + panel * WIDTH, as_singles(sum_a))
            store(scores, b * scores.shape[1] + panel * WIDTH, as_singles(sum_b))
            store(scores, c * scores.shape[1] + panel * WIDTH, as_singles(sum_c))
            store(scores, d * scores.shape[1] + panel * WIDTH, as_singles(sum_d))
