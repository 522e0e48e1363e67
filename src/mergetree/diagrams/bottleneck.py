"""The exact bottleneck distance between two diagrams."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.diagrams.covering import Covering
from mergetree.diagrams.diagram import Diagram, as_dots, half_lives, pair_costs
from mergetree.diagrams.dot_tree import NONE, dot_tree
from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices

_HALVING = 2**52
"""Taken from a float's bit pattern, this halves it."""


@dataclass(frozen=True, eq=False)
class Matching:
    """A matching of two diagrams whose dearest pair is as cheap as can be.

    Attributes
    ----------
    value
        The bottleneck distance.
    pair
        The dot of each diagram that sets it, where -1 is the diagonal. None if there are no dots.
    pairs, costs
        (k, 2) such pairs, in which every dot appears once, and (k,) their costs.
    """

    value: float
    pair: tuple[int, int] | None
    pairs: Indices
    costs: Floats


def bottleneck(a: Any, b: Any) -> float:
    """Compute the exact bottleneck distance of two ``Diagram`` values or (k, 2) arrays.

    Matching two dots costs the larger difference of their births and deaths, and leaving a dot
    out costs half its life. Infinite dots match only each other.

    Parameters
    ----------
    a, b
        The diagrams, in the same units.

    Returns
    -------
    float
        The cost of the dearest match, in the matching that makes it least.

    Examples
    --------
    >>> import mergetree as mt
    >>> a, b = mt.cluster_tree([0, 1, 4, 6, 10]), mt.cluster_tree([0, 1, 3, 7, 10])
    >>> mt.bottleneck(a.persistence(), b.persistence()), mt.bottleneck(a.mergegram(), b.mergegram())
    (0.0, 0.5)
    """
    return bottleneck_matching(a, b).value


def bottleneck_matching(a: Any, b: Any) -> Matching:
    """Find the bottleneck distance with a matching that attains it.

    Parameters
    ----------
    a, b
        As in ``bottleneck``.

    Returns
    -------
    Matching
        The distance ``value``, the ``pair`` of dots that sets it, and all ``pairs`` with their
        ``costs``. A dot that is left out is paired with -1.

    Examples
    --------
    >>> import mergetree as mt
    >>> matching = mt.bottleneck_matching([(0, 10), (0, 1)], [(0, 7)])
    >>> matching.value, matching.pair, matching.pairs.tolist()
    (3.0, (0, 0), [[0, 0], [1, -1]])
    """
    if isinstance(a, Diagram) and isinstance(b, Diagram) and a.units != b.units:
        raise InputError(
            f"The diagrams have different units, {a.units!r} and {b.units!r}. Make both the same."
        )
    first, second = _dots_beside(a, b), _dots_beside(b, a)
    partner = np.full(len(first), NONE)
    first_kinds, second_kinds = _kinds(first), _kinds(second)
    for kind in np.intersect1d(first_kinds, second_kinds):
        ours, theirs = np.flatnonzero(first_kinds == kind), np.flatnonzero(second_kinds == kind)
        match = _match_infinite if kind else _match_finite
        found = match(first[ours], second[theirs])
        partner[ours] = np.where(found == NONE, NONE, theirs[found])
    return _matching(first, second, partner)


def _dots_beside(given: Any, other: Any) -> Floats:
    """Beside a field's diagram, an array of rising dots is the export of another."""
    dots = as_dots(given)
    is_field = isinstance(other, Diagram) and other.units == "value"
    is_export = not isinstance(given, Diagram) and (dots[:, 0] <= dots[:, 1]).all()
    return 0.0 - dots if is_field and is_export else dots


def _kinds(dots: Floats) -> Indices:
    """Number each pattern of infinite coordinates. A finite dot gets 0."""
    return np.where(np.isinf(dots), np.sign(dots), 0).astype(int) @ [3, 1]


def _matching(a: Floats, b: Floats, partner: Indices) -> Matching:
    is_paired = partner != NONE
    left_out = np.delete(np.arange(len(b)), partner[is_paired])
    ours = np.concatenate([np.arange(len(a)), np.full(len(left_out), NONE)])
    pairs = np.column_stack([ours, np.concatenate([partner, left_out])])
    costs = np.concatenate([half_lives(a), half_lives(b[left_out])])
    costs[: len(a)][is_paired] = pair_costs(a[is_paired], b[partner[is_paired]])
    if not len(costs):
        return Matching(0.0, None, pairs, costs)
    i, j = pairs[costs.argmax()].tolist()
    return Matching(float(costs.max()), (i, j), pairs, costs)


def _by_rank(our_keys: Floats, their_keys: Floats) -> Indices:
    count, partner = min(len(our_keys), len(their_keys)), np.full(len(our_keys), NONE)
    partner[our_keys.argsort()[:count]] = their_keys.argsort()[:count]
    return partner


def _match_infinite(a: Floats, b: Floats) -> Indices:
    finite = np.isfinite(a[0]).argmax()
    return _by_rank(a[:, finite], b[:, finite])


def _match_finite(a: Floats, b: Floats) -> Indices:
    births, deaths = np.vstack([a, b]).T
    if (births == births[0]).all() and (deaths >= births).all():
        # On one vertical line the longest lives pair off, unless leaving both out is cheaper.
        partner = _by_rank(-a[:, 1], -b[:, 1])
        apart = np.maximum(half_lives(a), half_lives(b[partner]))
        return np.where(pair_costs(a, b[partner]) <= apart, partner, NONE)
    trees = dot_tree(a), dot_tree(b)
    return _combine(*_search(Covering(*trees), Covering(*trees[::-1])))


def _search(forward: Covering, backward: Covering) -> tuple[Indices, Indices]:
    """Find the least radius at which each side's needy dots can be matched, by bisection.

    It bisects the floats' bit patterns, so it ends exactly. A success lowers the ceiling to a
    cost that occurs, and once that seems to be the answer, the float just below it is tried.
    Until one fails, the radii fall from above, since at a small one most dots are needy.
    """

    def record() -> tuple[int, tuple[Indices, Indices]]:
        dearest = np.maximum(forward.costs().max(), backward.costs().max())
        return int(dearest.view(np.int64)), (forward.partners(), backward.partners())

    sides, failed, misses, successes = [forward, backward], -1, 0, 0
    ceiling, best = record()
    while ceiling - failed > 1:
        if failed < 0:
            tried = max(ceiling - (_HALVING << successes), 0)
        elif misses == 3:
            tried = ceiling - 1
        else:
            tried = (failed + ceiling) // 2
        radius = float(np.int64(tried).view(float))
        if all(side.attempt(radius) for side in sides):
            (ceiling, best), misses, successes = record(), 0, successes + 1
        else:
            failed, misses = tried, misses + 1
    return best


def _combine(forward: Indices, backward: Indices) -> Indices:
    """Make one matching that covers all that either covers on its own side.

    Each uncovered dot takes its partner from ``backward``, and the dot that this displaces does
    the same. No dot of the first diagram loses a partner (Mendelsohn and Dulmage).
    """
    movers = np.delete(np.arange(len(backward)), forward[forward != NONE])
    while len(movers := movers[backward[movers] != NONE]):
        wanted = backward[movers]
        forward[wanted], movers = movers, forward[wanted]
        movers = movers[movers != NONE]
    return forward
