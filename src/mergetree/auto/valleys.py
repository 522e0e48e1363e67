"""Look along the line between two groups for a valley, in a way that cannot invent one.

Half of the rows choose the line, the valley and the peaks, and the other half are counted there.
Then the halves change places. So the counts are a test, whose power grows with the rows.
"""

import math
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices, frozen_view
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.products import add_multiple, dot

TINY = 1e-24
_FITTED_ROWS, _STEPS = 512, 3
_PLAINLY_APART = 7
"""In deviations. Then no better line is sought."""
_BINS = 96
_WIDTHS = 0.6, 0.2
"""Of the windows, in deviations: a wide one for clouds, and a narrow one for a thin gap."""


class Valley(NamedTuple):
    """The weights in the emptiest window and in the lower peak beside it, and their variances."""

    floor: float
    peak: float
    floor_variance: float
    peak_variance: float


class Line(NamedTuple):
    """Two groups, seen along the line that parts them best."""

    direction: Floats
    offset: float
    """Between their means."""
    variances: tuple[float, float]
    wide: Valley
    narrow: Valley

    @property
    def deviation(self) -> float:
        """Within the groups."""
        return math.sqrt(sum(self.variances) / 2)


class _Sides(NamedTuple):
    """Two samples of some points' rows, the smaller first, with room for what is found of them."""

    points: Floats
    rows: tuple[Indices, Indices]
    weights: tuple[float, float]
    means: Floats
    """Of each half of each sample."""
    places: tuple[Floats, Floats]
    """Of each row, on the line of each half."""


def line_between(
    points: Floats,
    small: Indices,
    large: Indices,
    weights: tuple[float, float],
    *,
    is_white: bool = False,
) -> Line:
    """Survey two samples of the rows, in a random order. Each of their rows stands for so many.

    In whitened rows, no line is better than that between the centres.
    """
    places, width = (np.empty((len(small), 2)), np.empty((len(large), 2))), points.shape[1]
    sides = _Sides(frozen_view(points), (small, large), weights, np.zeros((2, 2, width)), places)
    _find_means(sides)
    directions = sides.means[:, 1] - sides.means[:, 0]
    line = _along(sides, directions.copy())
    if is_white or width == 1 or line.offset > _PLAINLY_APART * line.deviation:
        return line
    _turn_to_fisher(sides, np.empty((2 * _FITTED_ROWS, width)), np.empty((3, width)), directions)
    other = _along(sides, directions)
    return max(line, other, key=lambda each: round(each.offset / each.deviation, 6))


@inline
def _half(rows: Indices, half: int) -> slice:
    """A single row is in both halves."""
    return slice(half % len(rows), len(rows), 2)


@kernel
def _find_means(sides: _Sides) -> None:
    for half in range(2):
        for side in range(2):
            rows = sides.rows[side][_half(sides.rows[side], half)]
            for row in rows:
                add_multiple(sides.means[half, side], 1.0, sides.points[row])
            for column in range(sides.points.shape[1]):
                sides.means[half, side, column] /= len(rows)


@kernel
def _turn_to_fisher(sides: _Sides, residuals: Floats, room: Floats, directions: Floats) -> None:
    """Go toward Fisher's direction by conjugate gradients. A few steps cannot fit the noise."""
    rest, step, image, width = room[0], room[1], room[2], directions.shape[1]
    for half in range(2):
        count, squares, found = 0, 0.0, directions[half]
        for side in range(2):
            rows, mean = sides.rows[side], sides.means[half, side]
            for row in rows[_half(rows, half)][:_FITTED_ROWS]:
                residual, point = residuals[count], sides.points[row]
                for column in range(width):
                    residual[column] = point[column] - mean[column]
                count, squares = count + 1, squares + dot(residual, residual)
        ridge = 1e-3 * squares / width + TINY
        for column in range(width):
            rest[column] = step[column] = found[column]
            found[column] = 0
        for _ in range(min(_STEPS, width)):
            for column in range(width):
                image[column] = ridge * step[column]
            for row in range(count):
                add_multiple(image, dot(residuals[row], step), residuals[row])
            square = dot(rest, rest) + TINY**2
            length = square / (dot(step, image) + TINY**3)
            add_multiple(found, length, step)
            add_multiple(rest, -length, image)
            kept = dot(rest, rest) / square
            for column in range(width):
                step[column] = rest[column] + kept * step[column]


def _along(sides: _Sides, directions: Floats) -> Line:
    moments, counts = np.zeros((2, 2)), np.zeros((len(_WIDTHS), 4))
    _survey(sides, directions, moments, np.zeros((2, 2, 2, _BINS + 1)), counts)
    (_, small), (offset, large) = moments.tolist()
    return Line(directions[0], offset, (small, large), *map(Valley._make, counts.tolist()))


@kernel
def _survey(sides: _Sides, units: Floats, moments: Floats, sums: Floats, counts: Floats) -> None:
    """Scale the two directions to unit length, place the rows along them, and count those."""
    for line in range(2):
        length = math.sqrt(dot(units[line], units[line]) + TINY**4)
        for column in range(units.shape[1]):
            units[line, column] /= length
    for side in range(2):
        for place, row in enumerate(sides.rows[side]):
            for line in range(2):
                sides.places[side][place, line] = dot(sides.points[row], units[line])
    _count(sides.places, sides.weights, moments, sums, counts)


@inline
def _count(
    sides: tuple[Floats, Floats],
    weights: tuple[float, float],
    moments: Floats,
    sums: Floats,
    counts: Floats,
) -> None:
    """Each row has a place on both lines. Line h was chosen by the rows whose number is h mod 2.

    ``sums[h, half, 0]`` adds up the weights of a half along line h, and ``[..., 1]`` their squares.
    """
    small, large = sides
    for line in range(2):
        start, stop = _mean(small, line, 1 - line), _mean(large, line, 1 - line)
        moments[1, 0] += (stop - start) / 2
        for side in range(2):
            places, centre = sides[side], stop if side else start
            for row in range(1 - line, len(places), 2):
                moments[side, 1] += (places[row, line] - centre) ** 2 / max(len(places) - 2, 1)
    for side in range(2):
        moments[side, 1] = max(moments[side, 1], TINY)
    # The wide window must hold much of the wider group, and the narrow one fit beside the narrower.
    variances = (moments[0, 1] + moments[1, 1]) / 2, math.sqrt(moments[0, 1] * moments[1, 1])
    for line in range(2):
        start, stop = _mean(small, line, 1 - line), _mean(large, line, 1 - line)
        low, high = start - 1.5 * math.sqrt(moments[0, 1]), stop + 1.5 * math.sqrt(moments[1, 1])
        scale = _BINS / max(high - low, math.sqrt(TINY))
        for side in range(2):
            for row in range(len(sides[side])):
                place = (sides[side][row, line] - low) * scale
                if 0 <= place < _BINS:
                    sums[line, row % 2, 0, int(place) + 1] += weights[side]
                    sums[line, row % 2, 1, int(place) + 1] += weights[side] ** 2
        for half in range(2):
            for place in range(_BINS):
                sums[line, half, 0, place + 1] += sums[line, half, 0, place]
                sums[line, half, 1, place + 1] += sums[line, half, 1, place]
        first = int(min(max((start - low) * scale, 0.0), _BINS - 1.0))
        last = int(min(max((stop - low) * scale, 0.0), _BINS - 1.0))
        for size in range(len(_WIDTHS)):
            reach = int(min(_WIDTHS[size] * math.sqrt(variances[size]) * scale, _BINS / 8))
            _count_valley(
                sums[line, line, 0], sums[line, 1 - line], first, last, reach, counts[size]
            )


@inline
def _mean(places: Floats, line: int, half: int) -> float:
    total, count = 0.0, 0
    for row in range(min(half, len(places) - 1), len(places), 2):
        total += places[row, line]
        count += 1
    return total / count


@inline
def _window(sums: Floats, middle: int, reach: int) -> float:
    return sums[min(middle + reach + 1, _BINS)] - sums[max(middle - reach, 0)]


@inline
def _count_valley(
    choosing: Floats, counted: Floats, first: int, last: int, reach: int, found: Floats
) -> None:
    """Choose the deepest valley between two bins. Of empty ones, the most central wins."""
    least, floor, peak = np.inf, first, first
    left, right = max(first - reach, 0), -1
    for place in range(left, first + 1):
        left = place if _window(choosing, place, reach) > _window(choosing, left, reach) else left
    for middle in range(first, last + 1):
        left = middle if _window(choosing, middle, reach) > _window(choosing, left, reach) else left
        if right < middle:
            right = middle
            for place in range(middle, min(last + reach + 1, _BINS)):
                if _window(choosing, place, reach) >= _window(choosing, right, reach):
                    right = place
        lower = left if _window(choosing, left, reach) < _window(choosing, right, reach) else right
        share = (_window(choosing, middle, reach) + 1) / (_window(choosing, lower, reach) + 1)
        share += 1e-9 * abs(2 * middle - first - last)
        if share < least:
            least, floor, peak = share, middle, lower
    for power in range(2):
        found[2 * power] += _window(counted[power], floor, reach)
        found[2 * power + 1] += _window(counted[power], peak, reach)
