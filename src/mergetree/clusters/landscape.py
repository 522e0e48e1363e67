"""The rows as the choice of clusters sees them: a tree, neighbours and perhaps places."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mergetree.clusters.rounding import unrounded
from mergetree.hierarchy.cuts import NOISE
from mergetree.hierarchy.tree import cluster_tree
from mergetree.runtime.arrays import Floats, Indices, frozen_view
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.numbers import repeats_previous
from mergetree.space.points import Points
from mergetree.spanning.boruvka import GRAIN
from mergetree.spanning.exact import Spanner
from mergetree.spanning.flooding import flood
from mergetree.spanning.neighbours import Neighbourhood
from mergetree.spanning.sorting import sort_edges

_SAMPLE, _VOTES = 20_000, 5
_RARE_TIES, _TIE_BREAK = 0.01, 1e-6


class Landscape:
    """A space in canonical order. ``span`` is its own tree; all else has its rounding undone."""

    def __init__(self, space: Space, min_samples: int, pool: Pool, spanner: Spanner) -> None:
        self.spanner, self.near = spanner, Neighbourhood(space, min_samples, pool, spanner)
        self.span, self.rows, self._pool = self.near.span, spatial_rows(space), pool
        if isinstance(space, Points) and self.rows is not None:
            smooth = self._smoothed(space)
            if smooth is not space.rows:
                self.rows = frozen_view(smooth)
                self.near = Neighbourhood(
                    replace(space, rows=self.rows, columns=None), min_samples, pool, spanner
                )
        self.tree = cluster_tree(self.near.span)

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension, from how fast the distances to the neighbours grow."""
        distances = self.near.sample_distances(_SAMPLE)[:, :5]
        furthest = np.where(distances < np.inf, distances, 0).max(axis=1, keepdims=True)
        is_usable = (distances > 0) & (distances < furthest)
        growth = np.sort(
            np.log(np.broadcast_to(furthest, distances.shape)[is_usable] / distances[is_usable])
        )
        # A squared distance, such as the cosine's, grows as if in half the dimensions.
        return max(1 / float(growth.mean()), 0.5) if len(growth) else 1.0

    def saddle(self, node: int) -> Floats:
        """Find the place where a node meets its sibling."""
        assert self.rows is not None
        span, height = self.near.span, self.tree.nodes.death[node]
        first, last = (np.searchsorted(span.weights, height, side) for side in ("left", "right"))
        ends = np.unique(span.edges[first:last])
        # Where a row's own birth joins the two, which of its edges the tree holds is chance.
        bridges = ends[span.core_distances[ends] == height]
        return self.rows[bridges if len(bridges) else ends].mean(axis=0)

    def attach(self, cores: Indices) -> Indices:
        """Label the other rows: along their shortest links, then by their neighbours' vote."""
        loose = np.flatnonzero(cores == NOISE)
        if not len(loose):
            return cores
        neighbours, distances = self.near.nearest(loose)
        labels = flood(self._links(cores, loose, neighbours, distances), cores)
        votes = np.empty(len(loose), labels.dtype)

        def vote(start: int, stop: int) -> None:
            _vote(labels, loose[start:stop], neighbours[start:stop], votes[start:stop])

        for _ in range(_VOTES):
            self._pool.ranges(vote, len(loose), GRAIN)
            labels[loose] = votes
        return labels

    def _links(
        self, cores: Indices, loose: Indices, neighbours: Indices, distances: Floats
    ) -> Indices:
        core = self.near.span.core_distances
        reach = np.maximum(np.maximum(distances, core[loose, None]), core.take(neighbours))
        # Of the links that one core distance sets, the shortest goes first.
        keys = (reach + 1e-9 * distances).ravel()
        ends = np.column_stack([loose.repeat(reach.shape[1]), neighbours.ravel()])
        listed = sort_edges(ends, keys, self._pool)[0][: np.isfinite(keys).sum()]
        # What is still cut off follows the tree. Rows without places tie too often for its edges
        # to be the same in each run, but neighbours in the dendrogram are.
        edges = self.near.span.edges if self.rows is not None else self.tree.path()[0]
        is_loose = (cores == NOISE).take(edges)
        return np.vstack([listed, edges.compress(is_loose[:, 0] | is_loose[:, 1], axis=0)])

    def _smoothed(self, points: Points) -> Floats:
        rows = points.rows
        sample = np.arange(0, len(rows), len(rows) // 512 + 1)
        gaps = np.linalg.norm(
            rows[self.near.nearest(sample)[0][:, :1]] - rows[sample, None], axis=2
        )
        spacing, random = float(np.median(gaps)) if gaps.size else 0.0, np.random.default_rng(0)
        smooth = unrounded(points, spacing / 100, random)
        is_copy = repeats_previous(smooth)
        if smooth is rows and self.near.tied_share(sample) > _RARE_TIES:
            # Among ties, which edges the tree holds is chance, and the threads decide it.
            smooth = rows + random.normal(0, _TIE_BREAK * spacing, rows.shape)
        if not is_copy.any() or self.span.core_distances.all():
            return smooth
        # A heap of equal rows would be infinitely dense.
        deviation = spacing / np.sqrt(rows.shape[1]) / 4
        return smooth + is_copy[:, None] * random.normal(0, deviation, rows.shape)


@kernel
def _vote(labels: Indices, rows: Indices, neighbours: Indices, votes: Indices) -> None:
    """Take the label that most neighbours have. A row's own counts half, and then the nearest's."""
    for place in range(len(rows)):
        own, best = labels[rows[place]], 0
        votes[place] = own
        for candidate in neighbours[place]:
            count = int(labels[candidate] == own)
            for other in neighbours[place]:
                count += 2 * (labels[other] == labels[candidate] and other != rows[place])
            if count > best:
                votes[place], best = labels[candidate], count
