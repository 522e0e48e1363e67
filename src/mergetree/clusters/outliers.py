"""Rows that are far from the rest, and why."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mergetree.clusters.traits import Trait, column_titles, traits
from mergetree.hierarchy.cuts import members_of, top_nodes
from mergetree.hierarchy.tree import ClusterTree, require_tree
from mergetree.neighbours.thresholds import NEAR_COPY, least_size
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.choices import row_count
from mergetree.space.given import Graph
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.numbers import canonical_order
from mergetree.spanning.tiles.tilers import distances_between

_SAMPLE, _FEWEST_PEERS = 64, 20
_FAR = 3.5
"""In spreads beyond the peers' upper quartile. Gaussian and uniform rows stay below it."""


class Outlier(NamedTuple):
    """A row, its distance to the rest, and the columns that make it odd."""

    row: int
    distance: float
    columns: list[Trait]


def outlier_scores(tree: ClusterTree, min_size: int = 5) -> Floats:
    """Give each row the least height at which it is in a cluster of at least this size.

    That is a distance, not a probability. It moves no further than the distances do.

    Parameters
    ----------
    tree
        A ``ClusterTree`` of distances.
    min_size
        How many rows make a group that is no longer odd.

    Returns
    -------
    array
        A distance for each row. Larger is odder.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.outlier_scores(mt.cluster_tree([0, 1, 2, 3, 10, 11, 30]), 3).tolist()
    [1.0, 1.0, 1.0, 1.0, 7.0, 7.0, 19.0]
    """
    nodes = require_tree(tree).nodes
    is_small = nodes.size < row_count("min_size", min_size, nodes.n_points)
    top = top_nodes(nodes, is_small)[: nodes.n_points]
    return tree.origin.sign * np.where(is_small[top], np.inf, nodes.birth[top])


class _Judged(NamedTuple):
    """Some rows, the peers that they are measured by, and how far beyond those each one is."""

    rows: Indices
    peers: Indices
    distances: Floats
    excess: Floats


@dataclass(frozen=True)
class Remoteness:
    """Each row's distance to the rest. Several sizes of "the rest" let no odd group hide itself."""

    space: Space
    tree: ClusterTree
    labels: Indices
    gaps: Flags | None = None
    """The cells that were filled in. None of them may make a row odd."""

    @cached_property
    def scores(self) -> Floats:
        """The mean of the heights at which a row is among 5, √n and n/10 rows."""
        return np.mean(list(self._heights.values()), axis=0)

    @cached_property
    def outliers(self) -> list[Outlier]:
        """The rows whose gap to the rest is wide beside their cluster's spacing and spread."""
        return self._listed(lambda each: each.excess > _FAR)

    def furthest(self, count: int) -> list[Outlier]:
        """List the rows with the highest scores, whether or not they are outliers."""
        rows = np.argsort(-self.scores, kind="stable")[:count]
        is_listed = np.isin(np.arange(len(self.labels)), rows) & (self.scores > self.scores.min())
        return self._listed(lambda each: is_listed[each.rows], self.scores)

    @cached_property
    def _heights(self) -> dict[int, Floats]:
        n = len(self.labels)
        least, heights = least_size(n), dict[int, Floats]()
        for size in sorted({least, max(least, math.isqrt(n) + (n > 1)), max(least, n // 10)}):
            found = outlier_scores(self.tree, size)
            # A piece of a graph that never reaches a size keeps the height that it had.
            smaller = heights[max(heights)] if heights else found
            heights[size] = np.where(found < np.inf, found, smaller)
        return heights

    @cached_property
    def _among_three(self) -> Floats:
        """The height at which each row is in a group of three, or inf if those are its copies."""
        heights = outlier_scores(self.tree, min(3, len(self.labels)))
        return np.where(self._is_copy(heights), np.inf, heights)

    def _is_copy(self, heights: Floats) -> Flags:
        return heights < NEAR_COPY * np.quantile(heights.clip(max=1e300), 0.9, method="lower")

    @cached_property
    def _judged(self) -> list[_Judged]:
        """A cluster too small to have a spacing and a spread is measured with all rows."""
        sizes, everyone = list(self._heights), np.arange(len(self.labels))
        nearest, wider = self._heights[sizes[0]], sizes[1] if len(sizes) > 1 else sizes[0]
        # A heap of copies would make the spacing 0.
        is_counted = ~self._is_copy(nearest)
        judged, small = [], [everyone[:0]]
        for members in members_of(self.labels + 1):
            peers = members[is_counted[members]]
            if len(peers) < _FEWEST_PEERS:
                small.append(members)
            else:
                size = wider if 4 * wider <= len(peers) else sizes[0]
                judged.append(self._judge(members, peers, size))
        return [*judged, self._judge(np.concatenate(small), everyone[is_counted], wider)]

    def _judge(self, rows: Indices, peers: Indices, size: int) -> _Judged:
        """The spacing alone would flag any tail in few dimensions, and the spread all in many."""
        heights = self._heights[size]
        usual = float(np.quantile(heights[peers], 0.75, method="lower"))
        spread = max(_spread(self.space, peers, heights) if len(rows) else 0, usual / 16, 1e-300)
        # A tail strands single rows and not tight groups, so a gap that several share weighs more.
        is_shared = 1.5 * self._among_three[rows] < heights[rows]
        weights = np.where(is_shared, 2.5, 1)
        with np.errstate(invalid="ignore", over="ignore"):
            excess = np.nan_to_num((heights[rows] - usual) / spread * weights)
        return _Judged(rows, peers, heights[rows], excess)

    def _listed(
        self, chosen: Callable[[_Judged], Flags], scores: Floats | None = None
    ) -> list[Outlier]:
        found: list[Outlier] = []
        for judged in self._judged:
            rows, peers, distances, _ = judged
            distances = distances if scores is None else scores[rows]
            if (is_far := chosen(judged)).any():
                reasons = traits(self.space, rows[is_far, None], np.setdiff1d(peers, rows[is_far]))
                found += map(Outlier, rows[is_far].tolist(), distances[is_far].tolist(), reasons)
        if self.gaps is not None:
            found = [each for outlier in found if (each := self._as_measured(outlier, self.gaps))]
        return sorted(found, key=lambda outlier: (-outlier.distance, outlier.row))

    def _as_measured(self, outlier: Outlier, gaps: Flags) -> Outlier | None:
        titles = column_titles(self.space.origin)
        filled = {titles[column] for column in np.flatnonzero(gaps[outlier.row]).tolist()}
        if outlier.columns and outlier.columns[0].column in filled:
            return None
        return outlier._replace(columns=[t for t in outlier.columns if t.column not in filled])


def _spread(space: Space, members: Indices, heights: Floats) -> float:
    """Estimate the members' spread along one direction, from the distances in a sample."""
    if isinstance(space, Graph):
        return float(np.median(heights[members]))
    if (rows := spatial_rows(space)) is not None:
        members = members[canonical_order(rows[members])]
    sample = members[:: len(members) // _SAMPLE + 1].copy()
    distances = distances_between(space, sample, sample)
    distances = distances[(distances > 0) & (distances < np.inf)]
    if not len(distances):
        return 0.0
    # In a Gaussian cloud of any dimension, the distances' own deviation is about that spread.
    # The long ones are left out of it, since outliers make those.
    low, middle = np.quantile(distances, [0.16, 0.5])
    return float(middle - low)
