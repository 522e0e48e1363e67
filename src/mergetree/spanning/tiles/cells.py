"""Sort rows into compact cells by k-means. Only speed and recall depend on how good they are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.sorting import by_label
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import leading_axes

Sketch = Callable[[Indices], Floats]
"""Gives float32 coordinates for some rows."""

_SAMPLE_PER_CELL, _LARGEST_SAMPLE, _ROUNDS, _CHUNK = 32, 16384, 3, 1024
_MOST_COLUMNS, _AXES, _FITTED_ROWS = 512, 128, 4096
"""For many cells, a wider sketch is cut to its leading axes, or the work would grow as n²."""


class KmeansCells(NamedTuple):
    """The centres, and for each row its nearest and its second nearest."""

    centres: Floats
    nearest: Indices
    second: Indices


def find_cells(sketch: Sketch, rows: Indices, count: int, pool: Pool) -> KmeansCells:
    """Place up to ``count`` centres on a sample, and assign all the rows to them."""
    random = np.random.default_rng(0)
    size = min(len(rows), _SAMPLE_PER_CELL * count, _LARGEST_SAMPLE)
    sample = sketch(random.choice(rows, size, replace=False))
    if count > 2 * _AXES and sample.shape[1] > _MOST_COLUMNS:
        axes = leading_axes(sample[:_FITTED_ROWS], _AXES)
        cells = find_cells(lambda some: sketch(some) @ axes, rows, count, pool)
        return cells._replace(centres=cells.centres @ axes.T)
    centres = _seeds(sample[: max(4 * count, 2048)], count, random)
    for _ in range(_ROUNDS):
        nearest = nearest_centres(sample.__getitem__, np.arange(size), centres, pool)[0]
        order = by_label(nearest)
        groups = np.split(order, np.flatnonzero(np.diff(nearest[order])) + 1)
        centres = np.array([sample[group].mean(axis=0) for group in groups])
    return KmeansCells(
        centres, *nearest_centres(sketch, rows, centres, pool, "Sorting rows into blocks")
    )


def _seeds(sample: Floats, count: int, random: np.random.Generator) -> Floats:
    """Greedy k-means++: of a few rows drawn far from all seeds, take the one that helps most."""
    squares = np.einsum("ij,ij->i", sample, sample)
    chosen, gaps = [0], np.square(sample - sample[0]).sum(axis=1)
    while len(chosen) < count and gaps.any():
        reach = gaps.cumsum(dtype=float)
        drawn = np.searchsorted(reach, random.random(4) * reach[-1])
        trials = np.clip(squares[drawn, None] + squares - 2 * (sample[drawn] @ sample.T), 0, gaps)
        best = trials.sum(axis=1, dtype=float).argmin()
        chosen.append(drawn[best])
        gaps = trials[best]
        gaps[drawn[best]] = 0
    return sample[chosen]


def nearest_centres(
    sketch: Sketch, rows: Indices, centres: Floats, pool: Pool, stage: str = ""
) -> tuple[Indices, Indices]:
    """Give each row its nearest centre, and its second nearest."""
    halves = np.einsum("ij,ij->i", centres, centres) / 2

    def assign(start: int) -> Indices:
        products = sketch(rows[start : start + _CHUNK]) @ centres.T
        found = np.zeros((2, len(products)), np.intp)
        _two_least(halves, products, found)
        return found

    nearest, second = np.hstack(pool.map(assign, range(0, len(rows), _CHUNK), stage))
    return nearest, second


@kernel
def _two_least(halves: Floats, products: Floats, found: Indices) -> None:
    for row in range(len(products)):
        least = second = np.inf
        for centre in range(len(halves)):
            score = halves[centre] - products[row, centre]
            if score < least:
                found[0, row], found[1, row], least, second = centre, found[0, row], score, least
            elif score < second:
                found[1, row], second = centre, score
