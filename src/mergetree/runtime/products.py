"""Sums along rows for kernels, in lanes. Their order is fixed, and is not that of the columns."""

from mergetree.runtime.arrays import Floats
from mergetree.runtime.compiling import inline
from mergetree.runtime.lanes import WIDTH, added, load, spread


@inline
def dot(one: Floats, other: Floats) -> float:
    """Multiply two contiguous rows of float64."""
    whole, total = len(one) - len(one) % WIDTH, 0.0
    if whole:
        totals = spread(0.0)
        for place in range(0, whole, WIDTH):
            totals = totals + load(one, place) * load(other, place)
        total = added(totals)
    for place in range(whole, len(one)):
        total += one[place] * other[place]
    return total


@inline
def add_multiple(total: Floats, factor: float, row: Floats) -> None:
    """Add a multiple of a row to another."""
    for place in range(len(total)):
        total[place] += factor * row[place]
