"""What the judge sees of two groups. Each measurement is on a scale on which it has no long tail.

To try another, add its function and its line in ``measure`` and in ``NAMES``, and refit the judge.
"""

import math

from mergetree.auto.pairs import TINY, Pair, Side
from mergetree.runtime.arrays import Floats
from mergetree.runtime.compiling import inline

OF_ALL_ROWS = ("dimension", "rank", "closure", "roughness")
OF_THE_INPUT = ("axes", "is_graph")
"""``views.Context`` explains these, and those above."""
_OF_THE_PAIR = (
    "size",
    "outflow",
    "affinity",
    "loyalty",
    "leak",
    "stride",
    "separation",
    "distance_in_widths",
    "distance",
    "width",
    "balance",
    "elongation",
    "dip",
    "gap",
    "shortest_link",
    "sure_saddle",
    "shape_gain",
    "cosine",
    "neighbour_cosine",
)
_OF_A_SIDE = ("share", "unevenness", "thickness", "pointing", "saddle", "prominence")
NAMES = (
    *OF_ALL_ROWS,
    *OF_THE_INPUT,
    *_OF_THE_PAIR,
    *(f"{name} of the {side}" for side in ("smaller", "larger") for name in _OF_A_SIDE),
)


@inline
def measure(pair: Pair, values: Floats) -> None:
    """Fill in the measurements, in the order of ``NAMES``."""
    context = pair.context
    measured = (
        math.log(context.dimension),
        math.log(context.rank),
        math.log(context.closure + 0.01),
        math.log(context.roughness + 0.05),
        context.axes,
        context.is_graph,
        size(pair),
        outflow(pair),
        affinity(pair),
        loyalty(pair),
        leak(pair),
        stride(pair),
        separation(pair),
        distance_in_widths(pair),
        distance(pair),
        width(pair),
        balance(pair),
        elongation(pair),
        dip(pair),
        gap(pair),
        shortest_link(pair),
        sure_saddle(pair),
        shape_gain(pair),
        pair.cosine,
        pair.neighbour_cosine,
    )
    for place, value in enumerate(
        measured + _of_side(pair, pair.small) + _of_side(pair, pair.large)
    ):
        values[place] = value


@inline
def _of_side(pair: Pair, side: Side) -> tuple[float, ...]:
    return (
        share(pair, side),
        unevenness(pair, side),
        thickness(side),
        pointing(side),
        saddle(pair, side),
        prominence(pair, side),
    )


@inline
def size(pair: Pair) -> float:
    """How many rows the smaller group has. Few rows can look like anything."""
    return math.log(pair.small.size)


@inline
def share(pair: Pair, side: Side) -> float:
    """How much of the data a group is."""
    return math.log(side.size / pair.n)


@inline
def outflow(pair: Pair) -> float:
    """The share of the smaller group's links that lead to the larger."""
    return math.log((pair.border.weight + 0.5) / (pair.small.volume + 0.5))


@inline
def affinity(pair: Pair) -> float:
    """The links between the two, against those that a random graph would put there."""
    volumes = pair.small.volume + 0.5, pair.large.volume + 0.5
    total = pair.n * (volumes[0] + volumes[1]) / (pair.small.size + pair.large.size)
    return math.log((pair.border.weight + 0.5) * total / (volumes[0] * volumes[1]))


@inline
def loyalty(pair: Pair) -> float:
    """Of the links that leave the smaller group, the share that go to this one and no other."""
    return (pair.border.weight + 0.25) / (max(pair.small.volume - pair.small.inner, 0.0) + 0.5)


@inline
def leak(pair: Pair) -> float:
    """The links between the two, against those that would cross such a cut through one Gaussian.

    A link crosses with the chance (its length along the line) x (the density at the cut).
    """
    links = pair.small.inner + pair.large.inner + 2 * pair.border.weight
    part = (pair.small.inner + pair.border.weight + 0.1) / (links + 0.2)
    density = (4 * part * (1 - part)) ** 0.8 / math.sqrt(2 * math.pi)  # At that quantile, nearly.
    expected = links / 2 * pair.step / _deviation(pair) * density
    return math.log((pair.border.weight + 0.5) / (expected + 0.5))


@inline
def stride(pair: Pair) -> float:
    """How much of the line between the centres one link covers."""
    return math.log(pair.step / _deviation(pair) + 1e-4)


@inline
def separation(pair: Pair) -> float:
    """How many deviations apart the two lie, along the line between them."""
    return math.asinh(pair.offset / math.sqrt(_within_along(pair)))


@inline
def distance_in_widths(pair: Pair) -> float:
    """The distance between the centres, against the groups' spread in all directions."""
    return distance(pair) - width(pair)


@inline
def distance(pair: Pair) -> float:
    """The distance between the centres, against the spread of all rows."""
    return math.log(pair.distance)


@inline
def width(pair: Pair) -> float:
    """The groups' spread, against that of all rows."""
    return math.log(_pooled(pair, pair.small.variance, pair.large.variance)) / 2


@inline
def balance(pair: Pair) -> float:
    """Whether the smaller group is narrower along the line, as a slice off a cloud's edge is."""
    return math.log(pair.small.along / _within_along(pair) + 1e-3) / 2


@inline
def elongation(pair: Pair) -> float:
    """The share of the groups' variance that lies along the line between them."""
    variance = _pooled(pair, pair.small.variance, pair.large.variance)
    return math.log(_within_along(pair) / variance + 1e-4)


@inline
def dip(pair: Pair) -> float:
    """How surely the density falls between the centres, and rises again."""
    return math.asinh(pair.dip)


@inline
def gap(pair: Pair) -> float:
    """The empty space between the two, against the length of their links."""
    return math.asinh(
        2 * max(pair.border.gap - max(pair.small.sparsity, pair.large.sparsity), -2.0)
    )


@inline
def shortest_link(pair: Pair) -> float:
    """Whether even the shortest link between the two is long for the rows at its ends."""
    return math.asinh(2 * pair.border.shortest)


@inline
def saddle(pair: Pair, side: Side) -> float:
    """How much sparser than a group the best crossing is."""
    return math.asinh(2 * _falls(pair, pair.border.saddle - side.smoothed))


@inline
def sure_saddle(pair: Pair) -> float:
    """The same for the sparser group, counted for more the more rows show it."""
    fall = _falls(pair, pair.border.saddle - max(pair.small.smoothed, pair.large.smoothed))
    return math.asinh(fall * math.sqrt(pair.small.size) / 3)


@inline
def prominence(pair: Pair, side: Side) -> float:
    """How far above a group's own spacing a tree would join the two."""
    return math.asinh(_falls(pair, pair.border.height - side.reach))


@inline
def unevenness(pair: Pair, side: Side) -> float:
    """How much the density varies in a group: much in a cloud with tails, little in a figure."""
    return math.asinh(_falls(pair, side.unevenness))


@inline
def thickness(side: Side) -> float:
    """How many directions a group extends in."""
    return math.log(side.rank)


@inline
def pointing(side: Side) -> float:
    """Whether a group runs toward the other where they meet, as a stretch of one curve does."""
    return math.log(side.pointing + 1e-3)


@inline
def shape_gain(pair: Pair) -> float:
    """How much the two differ in their width and direction."""
    return math.asinh(8 * pair.shape_gain)


@inline
def _falls(pair: Pair, length: float) -> float:
    """Turn a ratio of lengths into one of densities. In many dimensions a slight one is vast."""
    return min(pair.context.dimension, 4.0) * length


@inline
def _pooled(pair: Pair, of_small: float, of_large: float) -> float:
    sizes = pair.small.size, pair.large.size
    return (sizes[0] * of_small + sizes[1] * of_large) / (sizes[0] + sizes[1]) + TINY


@inline
def _within_along(pair: Pair) -> float:
    return _pooled(pair, pair.small.along, pair.large.along)


@inline
def _deviation(pair: Pair) -> float:
    """Of both groups together, along the line."""
    part = pair.small.size / (pair.small.size + pair.large.size)
    return math.sqrt(_within_along(pair) + part * (1 - part) * pair.offset**2)
