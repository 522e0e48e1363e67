"""Survey two groups: each on its own, their border, and the line between their centres.

The result is a ``Pair`` of plain numbers, from which each of the judge's measurements is a formula.
"""

import math
from typing import NamedTuple

import numpy as np

from mergetree.auto.groups import (
    INNER,
    REACH,
    SAMPLED,
    SHAPE_AXES,
    SIZE,
    SMOOTHED,
    SPARSITY,
    SPARSITY_SQUARED,
    SQUARES,
    VOLUME,
    Groups,
    sample_size,
)
from mergetree.auto.views import Context, View
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline
from mergetree.runtime.lanes import WIDTH, added, load, spread

TINY = 1e-24
"""A variance that stands for none. The places have a mean square of 1."""
STATIONS = 9
"""The density is taken at so many even steps from one centre to the other."""
PATCH = 4.0
"""The radius of a group's patch at the border, in mean lengths of the links there."""


class Side(NamedTuple):
    """One group of a pair. ``View`` explains the last three, which are means over its rows."""

    size: float
    volume: float
    inner: float
    variance: float
    rank: float
    """How many axes share the variance."""
    along: float
    """The variance along the line between the centres."""
    pointing: float
    """The share of the variance of its patch that lies along the line to the other's patch."""
    unevenness: float
    """The deviation of the sparsity."""
    sparsity: float
    smoothed: float
    reach: float


class Border(NamedTuple):
    """The links between two groups. Without any, their two nearest rows stand for a link."""

    weight: float
    saddle: float
    """The least smoothed sparsity at which one can cross."""
    shortest: float
    """The least length of a link, less the reach of its ends."""
    height: float
    """The least of the links' lengths and their ends' reaches: where a tree would join the two."""
    gap: float
    """The length between the two nearest rows."""
    near_end: int
    far_end: int


class Pair(NamedTuple):
    """All that is known of two groups."""

    small: Side
    large: Side
    border: Border
    distance: float
    """Between the centres."""
    offset: float
    """Between the means along the line, if no row pulls its own centre toward it."""
    step: float
    """How far a link reaches along the line, on average."""
    dip: float
    """In standard errors: how far the density on the line falls between its peaks."""
    shape_gain: float
    """The log likelihood that each row gains if the groups have covariances of their own."""
    cosine: float
    """Between the centres, as seen from the middle of all rows."""
    neighbour_cosine: float
    n: float
    context: Context


class Scratch(NamedTuple):
    """Space to work in."""

    vectors: Floats
    along: Floats
    stations: Floats
    matrices: Floats


def scratch_for(view: View) -> Scratch:
    """Make space to survey pairs in this view."""
    return Scratch(
        np.zeros((7, view.points.shape[1])),
        np.zeros((4, SAMPLED)),
        np.zeros((2, STATIONS)),
        np.zeros((3, SHAPE_AXES, SHAPE_AXES)),
    )


@inline
def survey(view: View, groups: Groups, a: int, b: int, scratch: Scratch) -> Pair:
    """Survey a smaller group a, and a larger group b."""
    sizes = groups.totals[a, SIZE], groups.totals[b, SIZE]
    rows = groups.sample[a, : sample_size(groups, a)], groups.sample[b, : sample_size(groups, b)]
    vectors = scratch.vectors
    centres, line = vectors[:2], vectors[2]
    for axis in range(len(line)):
        centres[0, axis] = groups.sums[a, axis] / sizes[0]
        centres[1, axis] = groups.sums[b, axis] / sizes[1]
    distance = _direction(centres[0], centres[1], line)
    along = scratch.along[0, : len(rows[0])], scratch.along[1, : len(rows[1])]
    step = 0.0
    for side in range(2):
        step += sizes[side] * _project(
            view, rows[side], sizes[side], side, distance, vectors, along[side]
        )
    mean_a, along_a = _moments(along[0])
    mean_b, along_b = _moments(along[1])
    within = (sizes[0] * along_a + sizes[1] * along_b) / (sizes[0] + sizes[1])
    border = _border(view, groups, a, b, rows, rows[0][_largest(along[0])])
    pointing = _pointing(view, rows, border, scratch)
    ranks = _covariance(groups, a, scratch.matrices[0]), _covariance(groups, b, scratch.matrices[1])
    return Pair(
        _side(groups.totals[a], centres[0], ranks[0], along_a, pointing[0]),
        _side(groups.totals[b], centres[1], ranks[1], along_b, pointing[1]),
        border,
        distance,
        mean_b - mean_a,
        step / (sizes[0] + sizes[1]),
        _dip(along, sizes, mean_a, mean_b, within, scratch.stations),
        _shape_gain(scratch.matrices, groups.products.shape[1], sizes[0], sizes[1]),
        _cosine(centres[0], centres[1]),
        _cosine(groups.neighbour_sums[a], groups.neighbour_sums[b]),
        float(len(view.points)),
        view.context,
    )


@inline
def _side(totals: Floats, centre: Floats, rank: float, along: float, pointing: float) -> Side:
    size = totals[SIZE]
    sparsity = totals[SPARSITY] / size
    return Side(
        size,
        totals[VOLUME],
        totals[INNER],
        max(totals[SQUARES] / size - _dot(centre, centre), TINY),
        rank,
        along,
        pointing,
        math.sqrt(max(totals[SPARSITY_SQUARED] / size - sparsity**2, 0.0)),
        sparsity,
        totals[SMOOTHED] / size,
        totals[REACH] / size,
    )


@inline
def _project(
    view: View,
    rows: Indices,
    size: float,
    side: int,
    distance: float,
    vectors: Floats,
    along: Floats,
) -> float:
    """Place a group's rows on the line, and give the mean length of their steps along it."""
    centre, line = vectors[side], vectors[2]
    # A row pulls its own centre toward it, which in many dimensions would fake a gap.
    pull = (1 - 2 * side) * ((size / max(size - 1, 1.0)) ** 2 - 1) / (2 * distance)
    steps = 0.0
    for place in range(len(rows)):
        point = view.points[rows[place]]
        along[place] = _dot(point, line) + pull * _square(point, centre)
        steps += abs(_dot(view.steps[rows[place]], line))
    return steps / len(rows)


@inline
def _dip(
    along: tuple[Floats, Floats],
    sizes: tuple[float, float],
    start: float,
    stop: float,
    within: float,
    stations: Floats,
) -> float:
    """Find the station whose density lies lowest below the peaks on both sides of it."""
    density, variance = stations[0], stations[1]
    scale = 1 / max(0.8 * math.sqrt(within), abs(stop - start) / 5)
    for station in range(STATIONS):
        middle = start + (stop - start) * station / (STATIONS - 1)
        density[station] = variance[station] = 0.0
        for side in range(2):
            total = 0.0
            for place in along[side]:
                total += max(1 - ((place - middle) * scale) ** 2, 0.0)
            weight = sizes[side] / len(along[side])
            density[station] += weight * total
            variance[station] += weight**2 * total
    least, dip = np.inf, 0.0
    for station in range(1, STATIONS - 1):
        left = _largest(density[:station])
        right = station + 1 + _largest(density[station + 1 :])
        peak = left if density[left] < density[right] else right
        share = (density[station] + 1) / (density[peak] + 1)
        if share < least:
            fall = density[peak] - density[station]
            least, dip = share, fall / math.sqrt(variance[peak] + variance[station] + 1)
    return dip


@inline
def _border(
    view: View, groups: Groups, a: int, b: int, rows: tuple[Indices, Indices], foremost: int
) -> Border:
    far_end = _nearest(view.points, rows[1], view.points[foremost])
    near_end = _nearest(view.points, rows[0], view.points[far_end])
    far_end = _nearest(view.points, rows[1], view.points[near_end])
    gap = math.log(_square(view.points[near_end], view.points[far_end]) + TINY) / 2
    weight, saddle, shortest, height = 0.0, np.inf, np.inf, np.inf
    row = groups.first[a]
    while row >= 0:
        for edge in range(view.graph.indptr[row], view.graph.indptr[row + 1]):
            other = view.graph.indices[edge]
            if groups.of_row[other] == b:
                weight += view.graph.data[edge]
                reach = max(view.reach[row], view.reach[other])
                shortest = min(shortest, view.lengths[edge] - reach)
                height = min(height, max(view.lengths[edge], reach))
                sparsity = max(view.smoothed[row], view.smoothed[other])
                if sparsity < saddle:
                    saddle, near_end, far_end = sparsity, row, other
        row = groups.following[row]
    if weight == 0:
        reach = max(view.reach[near_end], view.reach[far_end])
        saddle = max(gap, max(view.smoothed[near_end], view.smoothed[far_end]))
        shortest, height = gap - reach, max(gap, reach)
    return Border(weight, saddle, shortest, height, gap, near_end, far_end)


@inline
def _pointing(
    view: View, rows: tuple[Indices, Indices], border: Border, scratch: Scratch
) -> tuple[float, float]:
    """Two stretches of one curve point at each other, and two curves side by side do not."""
    centres, line, shares = scratch.vectors[3:5], scratch.vectors[5], scratch.vectors[6]
    ends = border.near_end, border.far_end
    for side in range(2):
        radius = PATCH * math.exp(view.smoothed[ends[side]])
        _patch(view.points, rows[side], ends[side], radius, scratch.along[2 + side], centres[side])
    _direction(centres[0], centres[1], line)
    for side in range(2):
        middle = _dot(centres[side], line)
        along, total = 0.0, TINY
        for place in range(len(rows[side])):
            weight = scratch.along[2 + side, place]
            if weight:
                point = view.points[rows[side][place]]
                along += weight * (_dot(point, line) - middle) ** 2
                total += weight * _square(point, centres[side])
        shares[side] = along / total
    return shares[0], shares[1]


@inline
def _patch(
    points: Floats, rows: Indices, end: int, radius: float, weights: Floats, centre: Floats
) -> None:
    """Weigh the rows around one end of the border, and find their centre."""
    total = 1.0
    for axis in range(len(centre)):
        centre[axis] = points[end, axis]
    for place in range(len(rows)):
        weights[place] = max(1 - _square(points[rows[place]], points[end]) / radius**2, 0.0)
        if weights[place]:
            total += weights[place]
            for axis in range(len(centre)):
                centre[axis] += weights[place] * points[rows[place], axis]
    for axis in range(len(centre)):
        centre[axis] /= total


@inline
def _covariance(groups: Groups, group: int, matrix: Floats) -> float:
    """Fill in a group's covariance, and give the number of axes that share it."""
    size, sums = groups.totals[group, SIZE], groups.sums[group]
    trace, squares = 0.0, TINY**2
    for i in range(groups.products.shape[1]):
        for j in range(groups.products.shape[1]):
            matrix[i, j] = (groups.products[group, i, j] - sums[i] * sums[j] / size) / size
            squares += matrix[i, j] ** 2
        trace += matrix[i, i]
    return max(trace**2 / squares, 1.0)


@inline
def _shape_gain(matrices: Floats, axes: int, size_a: float, size_b: float) -> float:
    """Each covariance borrows two rows an axis from the pooled one, so few rows gain little."""
    size, borrowed = size_a + size_b, 2 * axes
    a, b, pooled = matrices[0], matrices[1], matrices[2]
    trace = 0.0
    for i in range(axes):
        trace += (size_a * a[i, i] + size_b * b[i, i]) / size
    ridge = max(trace, TINY) * (1 / size + 1e-3 / axes)
    for i in range(axes):
        for j in range(axes):
            pooled[i, j] = (size_a * a[i, j] + size_b * b[i, j]) / size + ridge * (i == j)
            a[i, j] = (size_a * a[i, j] + borrowed * pooled[i, j]) / (size_a + borrowed)
            b[i, j] = (size_b * b[i, j] + borrowed * pooled[i, j]) / (size_b + borrowed)
    gain = 0.0
    for matrix, share in enumerate((-size_a / size, -size_b / size, 1.0)):
        gain += share * _log_determinant(matrices[matrix], axes)
    return gain / 2


@inline
def _log_determinant(matrix: Floats, axes: int) -> float:
    """By Gauss's elimination, which overwrites the matrix."""
    total = 0.0
    for i in range(axes):
        pivot = max(matrix[i, i], TINY**2)
        total += math.log(pivot)
        for j in range(i + 1, axes):
            for k in range(j, axes):
                matrix[j, k] -= matrix[i, j] * matrix[i, k] / pivot
    return total


@inline
def _moments(values: Floats) -> tuple[float, float]:
    mean = variance = 0.0
    for value in values:
        mean += value
    mean /= len(values)
    for value in values:
        variance += (value - mean) ** 2
    return mean, max(variance / len(values), TINY)


@inline
def _largest(values: Floats) -> int:
    best = 0
    for place in range(len(values)):
        if values[place] > values[best]:
            best = place
    return best


@inline
def _nearest(points: Floats, rows: Indices, point: Floats) -> int:
    best = rows[0]
    least = np.inf
    for row in rows:
        square = _square(points[row], point)
        if square < least:
            best, least = row, square
    return best


@inline
def _direction(start: Floats, stop: Floats, line: Floats) -> float:
    """Fill in the unit vector from one point to another, and give their distance."""
    distance = math.sqrt(_square(start, stop) + TINY)
    for axis in range(len(line)):
        line[axis] = (stop[axis] - start[axis]) / distance
    return distance


@inline
def _cosine(a: Floats, b: Floats) -> float:
    return _dot(a, b) / math.sqrt(_dot(a, a) * _dot(b, b) + TINY)


@inline
def _dot(a: Floats, b: Floats) -> float:
    totals = spread(0.0)
    for start in range(0, len(a), WIDTH):
        totals = totals + load(a, start) * load(b, start)
    return added(totals)


@inline
def _square(a: Floats, b: Floats) -> float:
    totals = spread(0.0)
    for start in range(0, len(a), WIDTH):
        steps = load(a, start) - load(b, start)
        totals = totals + steps * steps
    return added(totals)
