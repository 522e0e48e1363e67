"""The rows that the judge sees: each as often as it counts, and of very many only a sample."""

import math
from typing import NamedTuple

import numpy as np

from mergetree.clusters.auto.places import principal_components
from mergetree.clusters.auto.prepare import MOST_JUDGED, Prepared, spacing
from mergetree.clusters.auto.thresholds import NEAR_COPY, least_size
from mergetree.hierarchy.cuts import NOISE, commonest
from mergetree.hierarchy.tree import cluster_tree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.spanning.queries import Index
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.union_find import components

AXES = 48
"""The judge measures on at most this many principal components."""
FLAT_AXES = 3
"""Rows with no more axes than this are shapes, which can be looked at."""
_MOST_CELLS = 2**23
"""Of the other rows, so many are given their nearest judged row at a time."""
_ISLAND_ROWS, _ISLAND_GAP = 8, 3
"""A group keeps so many rows in any sample, if the gap around it is this many of its own steps."""
_LONE_GAP = 15
"""Copies this many usual steps from all else are a group, and no repeats of one measurement."""
_MANY_COPIES = 1.5
_DITHER = 0.35
"""Of a grid's step. It is about the least deviation that smooths the steps out."""


class Sample(NamedTuple):
    """Which prepared rows are judged, and how all rows get their labels from those."""

    drawn: Indices
    """In a random order, so that the first rows of any group are a sample of it."""
    dithered: Floats | None
    """Where rows are drawn more than once, a place for each draw."""
    voters: Indices
    """For each prepared row, the draws whose label it takes: its own, the nearest, or -1."""

    def of_prepared(self, labels: Indices) -> Indices:
        """Turn a label for each draw into one for each prepared row."""
        votes = np.append(labels, NOISE)[self.voters]
        if votes.shape[1] == 1:
            return votes[:, 0]
        return commonest(np.arange(len(votes)).repeat(votes.shape[1]), votes.ravel())[:-1]


def draw_sample(
    rows: Prepared, weights: Floats | None, pool: Pool, random: np.random.Generator
) -> Sample:
    """Draw the rows. Those of a graph cannot be thinned, since their edges would go with them."""
    if rows.places is None:
        drawn = random.permutation(np.flatnonzero(in_large_components(rows)))
        return Sample(drawn, None, _own_draws(drawn, len(rows)))
    expected = multiplicities(rows, weights)
    most = _most_rows(expected.sum(), rows.places.points.shape[1])
    if expected.sum() > most:
        expected = expected * shares_keeping_islands(rows, expected, most / expected.sum())
    times = (expected + random.random(len(rows))).astype(np.intp)
    times[expected.argmax()] = max(times[expected.argmax()], 1)
    drawn = random.permutation(np.arange(len(rows)).repeat(times))
    voters = _own_draws(drawn, len(rows))
    if (times == 1).all():
        return Sample(drawn, None, voters)
    points = rows.places.points
    if times.max() > 1 or points.shape[1] > AXES:
        points = principal_components(points, AXES)
    if times.max() > 1:
        dithered = _dithered(rows, points[drawn], random)
        count = least_size(len(drawn))
        return Sample(drawn, dithered, _nearest(dithered, points, count, pool))
    known = points[drawn]
    for others in chop(np.flatnonzero(times == 0), _MOST_CELLS // points.shape[1]):
        voters[others] = _nearest(known, points[others], 1, pool)
    return Sample(drawn, None, voters)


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
        totals = np.bincount(rows.of_row, weights / weights.max(), len(rows))
        if rows.is_grid and (weights >= 1).all():
            return totals * weights.max()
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
    usual = np.median(np.where(is_heap, 0, rows.span.core_distances**rows.power))
    return is_heap & (nearest > _LONE_GAP * usual)


def shares_keeping_islands(rows: Prepared, counts: Floats, share: float) -> Floats:
    """Give each row its chance to be drawn, which is higher in a small group that lies apart."""
    tree = cluster_tree(rows.span)
    nodes = tree.nodes
    is_small = (nodes.size >= least_size(len(rows))) & (nodes.size * share < _ISLAND_ROWS)
    small = np.flatnonzero(is_small)
    islands = small[nodes.death[small] > _ISLAND_GAP ** (1 / rows.power) * nodes.birth[small]]
    shares = np.full(len(rows), share)
    for island in islands[::-1]:
        members = tree.members(island)
        shares[members] = np.clip(_ISLAND_ROWS / counts[members].sum(), share, 1)
    return shares


def _dithered(rows: Prepared, points: Floats, random: np.random.Generator) -> Floats:
    """Scatter the draws by about a step between rows, or each copy would be a cluster."""
    step = spacing(rows, 0) if len(rows) > 1 else 1.0
    if not rows.is_grid and 2 * lone_heaps(rows).sum() > len(rows):
        step *= NEAR_COPY  # These steps are the gaps between the heaps.
    deviation = _DITHER * step * min(math.sqrt(8 / points.shape[1]), 1)
    return points + random.normal(0, deviation, points.shape)


def _nearest(known: Floats, new: Floats, count: int, pool: Pool) -> Indices:
    return Index(known, "euclidean", pool).nearest(new, count, pool).rows
