"""DBSCAN (Ester and others, 1996), in which a border row joins its nearest core row.

A row is *core* if ``min_samples`` rows lie within ``eps`` of it. Core rows within ``eps`` of each
other are one cluster, which is a cut of the tree of mutual reachability.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from mergetree.hierarchy.cuts import NOISE, labels_at
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.lanes import loadable
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space
from mergetree.space.norms import ARC, HALF, ROOT
from mergetree.space.order import content_order
from mergetree.space.periodic import Periodic
from mergetree.space.points import Points
from mergetree.space.weights import SLACK
from mergetree.spanning.boruvka import ListRequest, rows_needed
from mergetree.spanning.duplicates import find_duplicates
from mergetree.spanning.engines import exact_edges, paying_kd_tree
from mergetree.spanning.exact import span_space
from mergetree.spanning.kdtree.balls import (
    Balls,
    attach_borders,
    find_groups,
    mark_cores,
    unite_across,
    unite_within,
)
from mergetree.spanning.kdtree.engine import KdSearch
from mergetree.spanning.neighbours import Neighbours, span_with_neighbours
from mergetree.spanning.tree import SpanningTree

_LEAVES_PER_TASK = 256


class Reached(NamedTuple):
    """For each row, any number that its cluster's rows share or -1, and whether it is core."""

    groups: Indices
    is_core: Flags


@dataclass(frozen=True)
class Dbscan:
    """Rows with their ``min_samples``, to be clustered at any ``eps``."""

    space: Space
    min_samples: int
    weights: Floats | None
    n_jobs: int | None
    device: Any = None

    @property
    def span(self) -> SpanningTree:
        """The spanning tree of mutual reachability."""
        return self._searched[0]

    @cached_property
    def tree(self) -> ClusterTree:
        """Its hierarchy."""
        return cluster_tree(self.span)

    def quickest(self, eps: float) -> Reached:
        """Cluster once. In few columns that takes a fraction of the time that the tree does."""
        space = self.space
        if not isinstance(space, Points | Periodic) or space.norm.key >= ARC:
            return self._cut(eps)
        with Pool(self.n_jobs, device=self.device) as pool:
            twins = find_duplicates(space.rows, pool)
            distinct = space.take(twins.distinct) if len(twins.repeats) else space
            weights = twins.copies if self.weights is None else twins.total(self.weights * SLACK)
            if (search := paying_kd_tree(distinct, twins.copies, 1, pool)) is None:
                return self._cut(eps)
            found = _within_balls(search, weights, eps, self.min_samples)
        return Reached(*map(twins.spread, found))

    def at(self, eps: float) -> Reached:
        """Give what ``quickest`` does, from the tree unless rounding could tell the two apart."""
        if self._has_too_few:
            return self._cut(eps)
        near = self._searched[1].of(np.flatnonzero(self.span.core_distances >= eps))[1]
        lengths = self.span.weights, self.span.core_distances, near
        is_tied = any(np.isclose(each, eps, rtol=1e-14, atol=0).any() for each in lengths)
        return self.quickest(eps) if is_tied else self._cut(eps)

    def _cut(self, eps: float) -> Reached:
        """Read the clusters from the tree, and the border rows' nearest from their lists."""
        n = len(self.space)
        if self._has_too_few:
            return Reached(np.full(n, NOISE), np.zeros(n, np.bool_))
        groups = labels_at(self.tree.nodes, eps)
        is_core = groups != NOISE
        others = np.flatnonzero(~is_core)
        listed, distances = self._searched[1].of(others)
        distances = np.where(is_core[listed] & (distances <= eps), distances, np.inf)
        is_nearest = (distances == distances.min(axis=1, keepdims=True)) & (distances < np.inf)
        first = np.where(is_nearest, self._ranks[listed], n).argmin(axis=1)
        nearest = listed[np.arange(len(others)), first]
        groups[others] = np.where(is_nearest.any(axis=1), groups[nearest], NOISE)
        return Reached(groups, is_core)

    @property
    def _has_too_few(self) -> bool:
        total = len(self.space) if self.weights is None else self.weights.sum() * SLACK
        return bool(total < self.min_samples)

    @cached_property
    def _ranks(self) -> Indices:
        return content_order(self.space).argsort()

    @cached_property
    def _searched(self) -> tuple[SpanningTree, Neighbours]:
        """A row that is not core has so few rows within eps that its list holds them all."""

        def weighted_span(
            space: Space, min_samples: int, pool: Pool, request: ListRequest | None
        ) -> SpanningTree:
            engine = partial(exact_edges, request=request)
            return span_space(space, min_samples, pool, engine, weights=self.weights)

        needed = self.min_samples
        if self.weights is not None:
            needed = rows_needed(self.weights, self.min_samples)
        length = max(min(needed, len(self.space)) - 2, 1)
        with Pool(
            self.n_jobs, serial=self.space.origin.metric == "callable", device=self.device
        ) as pool:
            return span_with_neighbours(self.space, self.min_samples, length, pool, weighted_span)


def _within_balls(search: KdSearch, weights: Array, eps: float, min_samples: int) -> Reached:
    n, leaves, pool = len(weights), search.leaves, search.pool
    # scikit-learn too compares squares, so a pair at exactly eps falls on the same side.
    key = {ROOT: eps * eps, HALF: 2 * eps}.get(search.norm.key, eps)
    limit = float(np.nextafter(min(key, 1e308), np.inf))
    state = loadable(n, float), loadable(n, np.int32), loadable(n, np.int32)
    balls = Balls(
        search.tree, search.norm, limit, *state, np.empty(len(search.tree.nodes), np.int32)
    )
    balls.weights[:] = weights[0] if weights.min() == weights.max() else weights[search.order]

    def in_all_leaves(step: Callable[..., None], *options: float) -> None:
        def work(start: int, stop: int) -> None:
            step(balls, leaves[start:stop], *options, search.packet(), pool.stopped)

        pool.ranges(work, len(leaves), _LEAVES_PER_TASK)

    in_all_leaves(mark_cores, float(min_samples))
    search.upward(lambda start, stop: unite_within(balls, search.packet(), start, stop))
    in_all_leaves(unite_across)
    in_all_leaves(attach_borders)
    found = Reached(np.empty(n, np.int32), np.empty(n, np.bool_))
    find_groups(balls, search.order, *found)
    return found
