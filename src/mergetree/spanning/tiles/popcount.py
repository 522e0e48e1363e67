"""Exact tiles for rows of bits."""

from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import WIDTH, as_floats, count_bits, highest, load, spread, store
from mergetree.space.bits import Bits
from mergetree.spanning.tiles.ranking import padded_rows
from mergetree.spanning.tiles.tiler import Tile, Tiler, panels


class PopcountTiler(Tiler):
    """Jaccard and Hamming distances, each one division of two integers."""

    def __init__(self, bits: Bits) -> None:
        self.bits = bits
        self.divisor = float(bits.origin.n_columns if bits.origin.metric == "hamming" else 0)

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        rows, counts = self.bits.rows, self.bits.counts
        words, held_counts = panels(rows, held), counts[padded_rows(held)]

        def score(others: Indices) -> Tile:
            distances = np.empty((len(others), len(held_counts)))
            _compare(rows, counts, others, words, held_counts, self.divisor, distances)
            return Tile(distances)

        return score


@kernel
def _compare(
    rows: Array,
    counts: Indices,
    others: Indices,
    words: Array,
    held_counts: Indices,
    divisor: float,
    distances: Floats,
) -> None:
    """Divide the number of differing bits by the divisor or, if that is 0, by the union."""
    width = rows.shape[1]
    for panel in range(len(words)):
        ours = load(held_counts, panel * WIDTH)
        for other in range(len(others)):
            row, shared = rows[others[other]], spread(0)
            for word in range(width):
                both = load(words, (panel * width + word) * WIDTH) & spread(row[word])
                shared = shared + count_bits(both)
            union = ours + spread(counts[others[other]]) - shared
            below = spread(divisor) if divisor else highest(as_floats(union), spread(1.0))
            place = other * distances.shape[1] + panel * WIDTH
            store(distances, place, as_floats(union - shared) / below)
