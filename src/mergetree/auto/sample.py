"""The rows that the judge sees: each as often as it counts, and of very many only a sample."""

import math
from typing import NamedTuple

import numpy as np

from mergetree.auto.modes import shares_for_modes
from mergetree.hierarchy.cuts import NOISE
from mergetree.neighbours.places import principal_components
from mergetree.neighbours.prepare import MOST_JUDGED, Prepared, spacing
from mergetree.neighbours.thresholds import AXES, NEAR_COPY, least_size
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.rowwise import gathered
from mergetree.runtime.threads import Pool
from mergetree.spanning.queries import Index
from mergetree.spanning.union_find import components

FLAT_AXES = 3
"""Rows with no more axes than this are shapes, which can be looked at."""
_LONE_GAP = 15
"""Copies this many usual steps from all else are a group, and no repeats of one measurement."""
_FEW_HEAPS = 20
"""So few distinct rows say nothing of the usual spacing, if each has many copies."""
_WIDESPREAD = 0.9
"""The rows are drawn evenly, at a rate that is enough for this share of them."""
_NEARLY_ALL = 0.8
"""From this rate on all rows are drawn, since their lists are at hand and a sample's are not."""
_MANY_COPIES = 1.5
_DITHER = 0.35
"""Of a grid's step. It is about the least deviation that smooths the steps out."""


class Sample(NamedTuple):
    """The prepared rows that get a first look."""

    drawn: Indices
    """In a random order, so that the first rows of any group are a sample of it."""
    points: Floats | None
    """A place for each draw, unless the rows are a graph's."""
    is_dithered: bool = False
    """Whether rows are drawn more than once, and so were moved a little."""
    is_thinned: bool = False
    """Whether the draws are only a sample of rows that all count alike."""
    voters: Indices | None = None
    """Otherwise, the draws that may label each prepared row: its own, the nearest, or -1."""


def draw_sample(
    rows: Prepared, weights: Floats | None, pool: Pool, random: np.random.Generator
) -> Sample:
    """Draw the rows. Those of a graph cannot be thinned, since their edges would go with them."""
    if rows.places is None:
        drawn = random.permutation(np.flatnonzero(in_large_components(rows)))
        return Sample(drawn, None, voters=_own_draws(drawn, len(rows)))
    points, counts = rows.places.points, multiplicities(rows, weights)
    expected = counts * _shares(rows, counts, is_weighted=weights is not None)
    times = (expected + random.random(len(rows))).astype(np.intp)
    times[expected.argmax()] = max(times[expected.argmax()], 1)
    drawn = random.permutation(np.arange(len(rows)).repeat(times))
    if (times == 1).all():
        return Sample(drawn, gathered(points, drawn, pool), voters=_own_draws(drawn, len(rows)))
    if (counts == 1).all():
        return Sample(drawn, gathered(points, drawn, pool), is_thinned=True)
    points = principal_components(points, AXES)
    is_dithered = bool(times.max() > 1)
    places = _dithered(rows, points[drawn], random) if is_dithered else points[drawn]
    count = least_size(len(drawn)) if is_dithered else 1
    voters = Index(places, "euclidean", pool).nearest(points, count, pool).rows
    return Sample(drawn, places, is_dithered, voters=voters)


def _shares(rows: Prepared, counts: Floats, *, is_weighted: bool) -> Floats:
    """Give each row its chance to be drawn, which is higher in a small or light mode."""
    assert rows.places is not None
    total = float(counts.sum())
    share = min(_most_rows(total, rows.places.points.shape[1]) / total, 1.0)
    if share == 1 and not is_weighted:
        return np.ones(len(rows))
    needed = shares_for_modes(rows, counts)
    needed = needed if is_weighted else needed.clip(max=1)
    widespread = float(np.quantile(needed[:: len(rows) // 10_000 + 1], _WIDESPREAD))
    return needed.clip(max(share, widespread if widespread < _NEARLY_ALL else 1))


def _own_draws(drawn: Indices, n: int) -> Indices:
    own = np.full((n, 1), NOISE)
    own[drawn, 0] = np.arange(len(drawn))
    return own


def _most_rows(n: float, columns: int) -> float:
    """Keep the judge's time near that of the search, which in few columns is very quick."""
    return min(MOST_JUDGED, (40 if columns <= FLAT_AXES else 180) * math.sqrt(n))


def in_large_components(rows: Prepared) -> Flags:
    """Flag the rows that edges link to enough others for a cluster, or all if there are none."""
    component = components(rows.span.edges, len(rows))
    is_large = np.bincount(component)[component] >= least_size(len(rows))
    return is_large if is_large.any() else ~is_large


def multiplicities(rows: Prepared, weights: Floats | None) -> Floats:
    """Say how often each row counts. Copies count once, except on a grid or in a lone heap."""
    if weights is not None:
        if rows.is_grid and (weights >= 1).all():
            return np.bincount(rows.of_row, weights, len(rows)).astype(float)
        # A few heavy rows would leave all others no say.
        heavy = np.sort(weights[weights > 0])[-math.isqrt(np.count_nonzero(weights))]
        totals = np.bincount(rows.of_row, (weights / heavy).clip(max=1), len(rows))
        # Kish's effective number of rows: no weight makes a row more evidence than it is.
        return totals * totals.sum() / (totals**2).sum()
    if rows.counts.mean() >= _MANY_COPIES:
        return rows.counts
    return np.where(lone_heaps(rows), rows.copies, 1.0)


def lone_heaps(rows: Prepared) -> Flags:
    """Flag the rows with so many copies, so far from all others, that they are groups alone."""
    n = len(rows.of_row)
    is_heap = rows.copies >= max(math.sqrt(n), least_size(n), 2)
    if not is_heap.any() or len(rows) == 1:
        return np.zeros(len(rows), np.bool_)
    nearest = rows.near.of(np.arange(len(rows)), 1)[1][:, 0] ** rows.power
    is_known = ~is_heap | (len(rows) >= _FEW_HEAPS)
    usual = np.median(np.where(is_known, rows.span.core_distances**rows.power, 0))
    return is_heap & (nearest > _LONE_GAP * usual)


def _dithered(rows: Prepared, points: Floats, random: np.random.Generator) -> Floats:
    """Scatter the draws by about a step between rows, or each copy would be a cluster."""
    step = spacing(rows, 0) if len(rows) > 1 else 1.0
    if not rows.is_grid and 2 * lone_heaps(rows).sum() > len(rows):
        step *= NEAR_COPY  # These steps are the gaps between the heaps.
    deviation = _DITHER * step * min(math.sqrt(8 / points.shape[1]), 1)
    return points + random.normal(0, deviation, points.shape)
