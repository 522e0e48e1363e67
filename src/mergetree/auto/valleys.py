"""Look along the line between two groups for a valley, in a way that cannot invent one.

Half of the rows choose the line, the valley and the peaks, and the other half are counted there.
Then the halves change places. So the counts are a test, whose power grows with the rows.
"""

import math
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats
from mergetree.runtime.compiling import inline, kernel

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


def line_between(
    small: Floats, large: Floats, weights: tuple[float, float], *, is_white: bool = False
) -> Line:
    """Survey two samples, in a random order. Each of their rows stands for so many.

    In whitened rows, no line is better than that between the centres.
    """
    halves = [(small[half % len(small) :: 2], large[half % len(large) :: 2]) for half in range(2)]
    means = [(a.sum(axis=0) / len(a), b.sum(axis=0) / len(b)) for a, b in halves]
    directions = np.array([b - a for a, b in means])
    line = _along(small, large, directions, weights)
    if is_white or small.shape[1] == 1 or line.offset > _PLAINLY_APART * line.deviation:
        return line
    for half, (rows, centres) in enumerate(zip(halves, means, strict=True)):
        residuals = np.vstack([a[:_FITTED_ROWS] - b for a, b in zip(rows, centres, strict=True)])
        directions[half] = _discriminant(residuals, directions[half])
    other = _along(small, large, directions, weights)
    return max(line, other, key=lambda each: round(each.offset / each.deviation, 6))


def _discriminant(residuals: Floats, offset: Floats) -> Floats:
    """Go toward Fisher's direction by conjugate gradients. A few steps cannot fit the noise."""
    ridge = 1e-3 * np.vdot(residuals, residuals) / len(offset) + TINY
    found, rest, step = np.zeros_like(offset), offset, offset
    for _ in range(min(_STEPS, len(offset))):
        image, square = (residuals @ step) @ residuals + ridge * step, rest @ rest + TINY**2
        length = square / (step @ image + TINY**3)
        found, rest = found + length * step, rest - length * image
        step = rest + (rest @ rest) / square * step
    return found


def _along(small: Floats, large: Floats, directions: Floats, weights: tuple[float, float]) -> Line:
    units = directions / np.sqrt((directions**2).sum(axis=1, keepdims=True) + TINY**4)
    moments, counts = np.zeros((2, 2)), np.zeros((len(_WIDTHS), 4))
    places = small @ units.T, large @ units.T
    _count(*places, *weights, moments, np.zeros((2, 2, 2, _BINS + 1)), counts)
    offset, variances = moments[1, 0] - moments[0, 0], (moments[0, 1], moments[1, 1])
    return Line(units[0], offset, variances, *(Valley(*each) for each in counts.tolist()))


@kernel
def _count(
    small: Floats,
    large: Floats,
    small_weight: float,
    large_weight: float,
    moments: Floats,
    sums: Floats,
    counts: Floats,
) -> None:
    """Each row has a place on both lines. Line h was chosen by the rows whose number is h mod 2.

    ``sums[h, half, 0]`` adds up the weights of a half along line h, and ``[..., 1]`` their squares.
    """
    sides, weights = (small, large), (small_weight, large_weight)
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
