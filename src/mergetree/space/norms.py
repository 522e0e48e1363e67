"""The one float64 routine behind every distance between rows of coordinates.

Searches compare *keys*, which grow with the distance and are cheaper (the squared distance, for
one). A key is a fold over the columns in order. Rounding is monotone, so the same fold over gaps
that are no larger, such as those to a box around the row, is a true lower bound in floats.
"""

import math
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import Lanes, highest, lowest, spread, where

EARTH_RADIUS_KM = 6371.0088

# How the gaps of the columns are folded. CAPPED sums gaps of at most 1, as Gower's distance does.
SQUARES, SUM, MAX, DIFFERS, CAPPED = range(5)
# What a key stands for. Under ARC and CAREFUL the fold is only a lower bound of the key.
PLAIN, ROOT, HALF, ARC, CAREFUL = range(5)

# Above this squared chord, two places are so nearly opposite that it hardly tells them apart.
NEARLY_OPPOSITE = 4 - 1e-6


class Norm(NamedTuple):
    """How to measure. ``CAREFUL`` is for numbers that plain float64 sums would get wrong.

    It rescales each pair so that no square overflows or vanishes. Where float64 cannot hold the
    input, the second half of each row holds what rounding left over, at most ``slack / 2``.
    """

    fold: int
    key: int
    slack: float = 0.0
    divisor: float = 1.0
    """What turns a ``PLAIN`` key into its distance."""


@inline
def fold_lanes(fold: int, total: Lanes, gap: Lanes) -> Lanes:
    """Add one column's signed gaps to 16 running keys."""
    if fold == SQUARES:
        return total + gap * gap
    if fold == DIFFERS:
        return where(gap == spread(0.0), total, total + spread(1.0))
    size = highest(gap, spread(0.0) - gap)
    if fold == CAPPED:
        return total + lowest(size, spread(1.0))
    return total + size if fold == SUM else highest(total, size)


@inline
def fold_gap(fold: int, total: float, gap: float) -> float:
    """Add the size of one column's gap to a running key."""
    if fold == SQUARES:
        return total + gap * gap
    if fold == DIFFERS:
        return total + (gap != 0)
    if fold == CAPPED:
        return total + min(gap, 1.0)
    return total + gap if fold == SUM else max(total, gap)


@inline
def _gap(rows: Floats, i: int, j: int, column: int, leftovers: int) -> float:
    gap: float = rows[i, column] - rows[j, column]
    if leftovers:
        gap += rows[i, leftovers + column] - rows[j, leftovers + column]
    return abs(gap)


@inline
def _fold_pair(fold: int, rows: Floats, i: int, j: int, leftovers: int, factor: float) -> float:
    total = 0.0
    for column in range(rows.shape[1] - leftovers):
        total = fold_gap(fold, total, _gap(rows, i, j, column, leftovers) * factor)
    return total


@inline
def pair_key(norm: Norm, rows: Floats, i: int, j: int) -> float:
    """Compute the key of two rows."""
    leftovers = rows.shape[1] // 2 if norm.slack else 0
    if norm.key == CAREFUL and norm.fold == SQUARES:
        widest = _fold_pair(MAX, rows, i, j, leftovers, 1.0)
        factor = 2.0**-600 if widest > 2.0**400 else 2.0**600 if widest < 2.0**-400 else 1.0
        return math.sqrt(_fold_pair(SQUARES, rows, i, j, leftovers, factor)) / factor
    key = _fold_pair(norm.fold, rows, i, j, leftovers, 1.0)
    if norm.key == ARC and key > NEARLY_OPPOSITE:
        # There |a + b| is the precise one. Its reciprocal grows with the angle, and exceeds 4.
        short = 1e-100
        for column in range(3):
            total = rows[i, column] + rows[j, column]
            short += total * total
        return 1 / short
    return key


@inline
def key_distance(norm: Norm, key: float) -> float:
    """Turn a key into its distance. Equal keys give equal distances, so ties stay ties."""
    if norm.key == ROOT:
        return math.sqrt(key)
    if norm.key == HALF:
        return key / 2
    if norm.key == ARC:
        chord, short = (key, 4 - key) if key <= NEARLY_OPPOSITE else (4 - 1 / key, 1 / key)
        return 2 * EARTH_RADIUS_KM * math.atan2(math.sqrt(chord), math.sqrt(short))
    return key / norm.divisor


@kernel
def _convert(norm: Norm, keys: Floats, distances: Floats) -> None:
    for index in range(len(keys)):
        distances[index] = key_distance(norm, keys[index])


def distances_of(norm: Norm, keys: Floats) -> Floats:
    """Turn keys into distances."""
    distances = np.empty_like(keys)
    _convert(norm, keys, distances)
    return distances
