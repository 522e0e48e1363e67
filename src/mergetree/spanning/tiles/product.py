"""A matrix product as a filter for Euclidean and cosine distance, with a proved margin.

A pair's score must never exceed s²|x - y|²/2, where s is one power of two for all rows.

Take any centre c, and let t(x) be s(x - c) clamped to ±2⁵⁰ in each column. Clamping brings no
two values further apart, so s|x - y| >= |t(x) - t(y)|. Let a and b be t(x) and t(y) rounded to
float32, u = 2⁻²⁴, S = |a|² + |b|², and g(k) = ku / (1 - ku). The score is

    h(a) + h(b) - a·b,  where h(a) = (1 - g(d + 16)) |a|²/2 - d 2⁻¹²⁰,

and it differs from |t(x) - t(y)|²/2 - g(d + 16) S/2 by at most:

- 2.1 uS for rounding the coordinates, which moves a - b by at most 1.02 u(|a| + |b|), since
  |a - b|(|a| + |b|) <= 2S;
- g(d) |a||b| <= g(d) S/2 for the product, in any order of summation, fused or not;
- 2.1 uS for rounding the two h, their sum and the final sum;
- under uS for all float64 steps, those of the exact routine included, as d < 2²².

That is below g(d + 16) S/2 by more than 2uS. Underflow, even flushed to zero, costs 2⁻¹²⁶ for
each operation, which the spare uS and d 2⁻¹²⁰ cover. No sum reaches 2¹²⁴, so none overflows.

The margin grows with the distance from c. So c is the median of the held rows: a tight cluster
is then measured from inside, and an outlier blurs only its own pairs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import (
    WIDTH,
    added,
    as_floats,
    as_singles,
    highest,
    load,
    lowest,
    spread,
    store,
)
from mergetree.runtime.prefetching import prefetch
from mergetree.space.norms import CAREFUL, HALF, Norm, fold_gap, key_distance, pair_key
from mergetree.space.points import Points
from mergetree.spanning.tiles.ranking import padded_rows
from mergetree.spanning.tiles.tiler import Tile, Tiler

MAX_COLUMNS = 2**22
_CLAMP = 2.0**50
_CENTRE_SAMPLE = 15
_PREFETCHED, _DOUBLES_IN_A_LINE = 64, 8
"""Of a longer row, the processor fetches the rest by itself."""


class ProductFilter(Tiler):
    """Scores that are at most ``scale² |x - y|² / 2``, from sums of ``terms`` products."""

    def __init__(self, norm: Norm, dtype: type[np.floating[Any]], terms: int, scale: float) -> None:
        self.norm, self.dtype, self.scale = norm, dtype, scale
        self.limits = np.finfo(dtype)
        rounding = (terms + 16) * float(self.limits.eps) / 2
        self.shrink = (1 - rounding / (1 - rounding)) / 2
        self.underflow = 64 * terms * float(self.limits.tiny)

    def offsets(self, squared_lengths: Floats) -> Floats:
        """Compute h of the proof."""
        return (squared_lengths * self.shrink - self.underflow).astype(self.dtype)

    def least_distances(self, scores: Floats) -> Floats:
        halves = scores.astype(float)
        with np.errstate(over="ignore"):
            return (
                halves / self.scale**2
                if self.norm.key == HALF
                else np.sqrt(2 * halves) / self.scale
            )

    def least_scores(self, distances: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = distances * self.scale
            halves = scaled * self.scale if self.norm.key == HALF else scaled**2 / 2
        halves = halves * (1 - 4 * float(self.limits.eps)) - self.underflow
        return np.clip(halves, 0, float(self.limits.max) / 16).astype(self.dtype)


class DenseProduct(ProductFilter):
    """The float32 filter for dense rows."""

    def __init__(self, points: Points) -> None:
        self.points, self.rows = points, points.rows
        scale = typical_scale(self.rows, np.arange(len(points)))
        super().__init__(points.norm, np.float32, self.rows.shape[1], scale)

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        centre = median_row(self.rows, held)
        ours, our_squares = centred_singles(self.rows, padded_rows(held), centre, self.scale)
        negated, offsets = -ours.T, self.offsets(our_squares[: len(held)])

        def score(others: Indices) -> Tile:
            theirs, squares = centred_singles(self.rows, others, centre, self.scale)
            return Tile(theirs @ negated, self.offsets(squares), offsets)

        return score

    def distances(self, rows: Indices, neighbours: Indices, scores: Floats) -> Floats:
        return exact_distances(self.points, rows, neighbours)


def exact_distances(points: Points, rows: Indices, neighbours: Indices) -> Floats:
    """Measure each row against its listed neighbours."""
    distances = np.empty(neighbours.shape)
    _measure(points.norm, points.rows, rows, neighbours, distances)
    return distances


def median_row(rows: Floats, among: Indices) -> Floats:
    """Take each column's median over a few of these rows."""
    sample = np.sort(rows[among[:: len(among) // _CENTRE_SAMPLE + 1]], axis=0)
    return np.array(sample[len(sample) // 2])


def typical_scale(rows: Floats, among: Indices) -> float:
    """Find the power of two that brings a typical deviation near 1."""
    sample = rows[among[:: len(among) // 64 + 1]]
    deviations = np.abs(sample / 4 - median_row(rows, among) / 4)
    typical = np.median(deviations[deviations > 0]) if deviations.any() else 1.0
    return float(2.0 ** -np.clip(np.frexp(typical)[1], -400, 400))


def centred_singles(
    rows: Floats, chosen: Indices, centre: Floats, scale: float
) -> tuple[Floats, Floats]:
    """Compute a and |a|² of the proof for the chosen rows."""
    singles, squares = np.empty((len(chosen), rows.shape[1]), np.float32), np.empty(len(chosen))
    _centre(rows, chosen, centre, scale, singles, squares)
    return singles, squares


@kernel
def _centre(
    rows: Floats,
    chosen: Indices,
    centre: Floats,
    scale: float,
    singles: Floats,
    squares: Floats,
) -> None:
    width = len(centre)
    whole = width - width % WIDTH
    for place in range(len(chosen)):
        row, total = chosen[place], 0.0
        if whole:
            totals = spread(0.0)
            for column in range(0, whole, WIDTH):
                moved = (load(rows, row * width + column) - load(centre, column)) * spread(scale)
                single = as_singles(lowest(highest(moved, spread(-_CLAMP)), spread(_CLAMP)))
                store(singles, place * width + column, single)
                totals = totals + as_floats(single) * as_floats(single)
            total = added(totals)
        for column in range(whole, width):
            singles[place, column] = _clamped((rows[row, column] - centre[column]) * scale)
            total += np.float64(singles[place, column]) * singles[place, column]
        squares[place] = total


@inline
def _clamped(value: float) -> float:
    return min(max(value, -_CLAMP), _CLAMP)


@kernel
def _measure(
    norm: Norm, table: Floats, rows: Indices, neighbours: Indices, distances: Floats
) -> None:
    last = neighbours.shape[1] - 1
    for place in range(len(rows)):
        row, listed, found = rows[place], neighbours[place], distances[place]
        if norm.key == CAREFUL:
            for rank in range(last + 1):
                found[rank] = pair_key(norm, table, row, listed[rank])
            continue
        # A sum in column order waits on each addition, so four sums go side by side.
        for other in neighbours[min(place + 1, len(rows) - 1)]:
            for column in range(0, min(table.shape[1], _PREFETCHED), _DOUBLES_IN_A_LINE):
                prefetch(table, other * table.shape[1] + column)
        for a in range(0, last + 1, 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            one, two = table[listed[a]], table[listed[b]]
            three, four = table[listed[c]], table[listed[d]]
            key_a = key_b = key_c = key_d = 0.0
            for column in range(table.shape[1]):
                value = table[row, column]
                key_a = fold_gap(norm.fold, key_a, abs(value - one[column]))
                key_b = fold_gap(norm.fold, key_b, abs(value - two[column]))
                key_c = fold_gap(norm.fold, key_c, abs(value - three[column]))
                key_d = fold_gap(norm.fold, key_d, abs(value - four[column]))
            found[a], found[b] = key_distance(norm, key_a), key_distance(norm, key_b)
            found[c], found[d] = key_distance(norm, key_c), key_distance(norm, key_d)
