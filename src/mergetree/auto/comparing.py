"""What the review sees of two groups, on all of their rows.

To try another measurement, add its line in ``measure`` and in ``NAMES``, and refit the judge.
"""

import math
from typing import NamedTuple

import numpy as np

from mergetree.auto.population import Population
from mergetree.auto.totals import SAMPLED, Border, Group
from mergetree.auto.valleys import TINY, Valley, line_between
from mergetree.runtime.arrays import Floats, Indices

_ENOUGH = 16
"""So many rows of the larger group are taken for each of the smaller."""
_PAIRED, _STEPPED = 48, 64
_SUREST = 1e-4
_NO_WAY = 2.0
"""Where no link crosses, the logarithm of the density is taken to fall by so much."""
_SHALLOW = 0.7
"""A valley has about this share of the peaks between normal clouds 3 deviations apart."""
_MANY, _FEW = 20_000, 4.0
"""Rows and dimensions."""
_FREELY = -2.0
"""With a higher leak, links cross about as they do within one cloud."""
_BY_CHANCE = 5.0
"""In standard errors: about the best of a million tries."""
OF_ALL_ROWS = ("dimension", "rank", "closure", "roundness")
OF_THE_INPUT = ("axes", "is_graph")
NAMES = (
    *OF_ALL_ROWS,
    *OF_THE_INPUT,
    *("first_odds", "best_first_odds"),
    *("size", "size_ratio", "share", "share_of_both", "rows_per_column"),
    *("separation", "balance", "elongation", "distance"),
    *("depth", "sure_valley", "sure_depth", "narrow_depth", "sure_narrow_valley"),
    *("separation_when_adapted", "depth_when_adapted", "sure_valley_when_adapted"),
    *("outflow", "loyalty", "leak", "stride", "cohesion"),
    *("fall_from_smaller", "fall_from_larger", "sure_fall"),
    *("unevenness_of_smaller", "unevenness_of_larger"),
)


class FirstLook(NamedTuple):
    """Each row's piece, and the first look's chance of one class between each and the next."""

    pieces: Indices
    p_same: Floats


def measure(
    population: Population, first: FirstLook | None, small: Group, large: Group, border: Border
) -> Floats:
    """Give the measurements, in the order of ``NAMES``."""
    context, n = population.context, len(population)
    enough = max(_ENOUGH * len(small.ranks), SAMPLED // 4)
    rows = population.shuffled[small.ranks], population.shuffled[large.ranks[:enough]]
    weights = small.size / len(rows[0]), large.size / len(rows[1])
    line = adapted = line_between(population.points, *rows, weights)
    if population.adapted is not population.points:
        adapted = line_between(population.adapted, *rows, weights, is_white=True)
    odds = np.zeros(1) if first is None else _first_odds(first, *rows)
    part = small.size / (small.size + large.size)
    within = part * line.variances[0] + (1 - part) * line.variances[1]
    deviation = math.sqrt(within + part * (1 - part) * line.offset**2)
    steps = population.steps(np.append(rows[0][:_STEPPED], rows[1][:_STEPPED])) @ line.direction
    stride = float(np.abs(steps).mean()) / deviation
    link = small.volume / small.size / 12 + TINY  # About the weight of one.
    crossing = border.weight + link
    # So many links would cross such a cut through one Gaussian.
    density = (4 * part * (1 - part)) ** 0.8 / math.sqrt(2 * math.pi)
    expected = (small.inner + large.inner + border.weight) * stride * density
    spread = sum(_spread(population.points[each[:_STEPPED]]) for each in rows) / 2 + TINY
    power = min(context.dimension, _FEW)
    falls = [
        (power * (border.sparsity - border.weight * each.sparsity / each.size) + link * _NO_WAY)
        / crossing
        for each in (small, large)
    ]
    return np.array(
        [
            math.log(context.dimension),
            math.log(context.rank),
            math.log(context.closure + 0.01),
            math.log(population.roundness + 0.01),
            context.axes,
            context.is_graph,
            odds.mean(),
            odds.max(),
            math.log(small.size),
            math.log(large.size / small.size),
            math.log(small.size / n),
            math.log((small.size + large.size) / n),
            min(math.log(small.size / context.rank), 5.0),
            math.asinh(line.offset / line.deviation),
            math.asinh(math.log(line.variances[0] / line.variances[1]) / 2),
            math.log(line.deviation**2 / spread + 1e-4),
            math.asinh(line.offset / math.sqrt(spread)),
            _depth(line.wide),
            _surely_below(line.wide, 1),
            _surely_below(line.wide, _SHALLOW),
            _depth(line.narrow),
            _surely_below(line.narrow, 1),
            math.asinh(adapted.offset / adapted.deviation),
            _depth(adapted.wide),
            _surely_below(adapted.wide, 1),
            math.log(crossing / (small.volume + link)),
            border.weight / (2 * (small.volume - small.inner) + border.weight + link),
            math.log(crossing / (expected + link)),
            math.log(stride + 1e-4),
            small.inner / (small.volume + TINY),
            math.asinh(2 * falls[0]),
            math.asinh(2 * falls[1]),
            math.asinh(min(falls) * math.sqrt(min(crossing / link, small.size)) / 3),
            math.asinh(power * _unevenness(small)),
            math.asinh(power * _unevenness(large)),
        ]
    )


def is_plainly_one(values: Floats) -> bool:
    """Tell whether tests that could not miss a border have all found none.

    That takes many rows in few dimensions. The first look has then had so many places to choose
    from that its best one looks like a group, so a test must beat the best of as many chances.
    """
    seen = dict(zip(NAMES, values.tolist(), strict=True))
    if seen["size"] + seen["size_ratio"] < math.log(_MANY) or seen["dimension"] > math.log(_FEW):
        return False
    valley = 2 * math.sinh(max(seen["sure_valley"], seen["sure_narrow_valley"]))
    return seen["leak"] > _FREELY and max(valley, 3 * math.sinh(seen["sure_fall"])) < _BY_CHANCE


def _spread(points: Floats) -> float:
    """Add up the columns' variances."""
    offsets = points - points.sum(axis=0) / len(points)
    return float(np.vdot(offsets, offsets)) / len(points)


def _first_odds(first: FirstLook, small: Indices, large: Indices) -> Floats:
    """Give the first look's log odds of one class, for some pairs of a row from each."""
    count = min(len(small), _PAIRED)
    ends = np.sort([first.pieces[small[:count]], first.pieces[large[:count]]], axis=0)
    least = np.minimum.reduceat(first.p_same, ends.T.ravel())[::2]
    p_same = np.where(ends[0] == ends[1], 1, least).clip(_SUREST, 0.97)
    return np.log(p_same / (1 - p_same))


def _depth(valley: Valley) -> float:
    """The logarithm of how many times emptier the valley is than the lower peak."""
    one = (valley.floor_variance + valley.peak_variance + 1) / (valley.floor + valley.peak + 1)
    return math.asinh(math.log((valley.peak + one) / (valley.floor + one)))


def _surely_below(valley: Valley, share: float) -> float:
    """In standard errors, how far the valley lies below this share of the peak."""
    error = math.sqrt(share**2 * valley.peak_variance + valley.floor_variance + 1)
    return math.asinh((share * valley.peak - valley.floor) / error / 2)


def _unevenness(group: Group) -> float:
    mean = group.sparsity / group.size
    return math.sqrt(max(group.sparsity_squared / group.size - mean**2, 0.0))
