"""A spanning tree, with the nearest neighbours that its search found on the way."""

from functools import cached_property

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Space
from mergetree.space.norms import distances_of
from mergetree.spanning.boruvka import GLIMPSED, Glimpse, Lists
from mergetree.spanning.exact import Spanner


class Neighbourhood:
    """The tree and the neighbours of a space whose equal rows, if it has any, are adjacent."""

    def __init__(self, space: Space, min_samples: int, pool: Pool, spanner: Spanner) -> None:
        self.span = spanner(space, min_samples, pool, self._look)
        if isinstance(space, Graph):
            n = len(space)
            self._look(Glimpse(_graph_lists(space), np.arange(n), np.ones(n, np.int32), None))

    def sample_distances(self, most: int) -> Floats:
        """Give the ascending distances to the neighbours of an even sample of the distinct rows."""
        step = len(self._order) // most + 1
        return self._distances(self._weight[np.flatnonzero(self._order % step == 0)])

    def tied_share(self, rows: Indices) -> float:
        """Give the share of these rows that have two neighbours at the same distance."""
        weight = self._weight.take(self._places.take(rows), axis=0)
        return float(
            ((weight[:, 1:] == weight[:, :-1]) & (weight[:, 1:] < np.inf)).any(axis=1).mean()
        )

    def nearest(self, rows: Indices) -> tuple[Indices, Floats]:
        """Give these rows' nearest distinct rows and the distances to them.

        A place that a tie leaves in doubt holds the row itself, at the distance inf.
        """
        place = self._places.take(rows)
        weight, found = self._weight.take(place, axis=0), self._neighbour.take(place, axis=0)
        is_sure = weight[:, :-1] < weight[:, -1:]
        neighbours = np.where(is_sure, self._first_rows.take(found[:, :-1]), rows[:, None])
        distances = self._distances(np.where(is_sure, weight[:, :-1], np.inf))
        tied = np.flatnonzero((is_sure[:, 1:] & (weight[:, 1:-1] == weight[:, :-2])).any(axis=1))
        order = np.lexsort((neighbours[tied], distances[tied]))
        neighbours[tied] = np.take_along_axis(neighbours[tied], order, 1)
        return neighbours, distances

    @cached_property
    def _places(self) -> Indices:
        places = np.empty_like(self._order)
        places[self._order] = np.arange(len(places))
        return places.repeat(self._copies)

    @cached_property
    def _first_rows(self) -> Indices:
        return (self._copies.cumsum() - self._copies).take(self._order)

    def _distances(self, weights: Floats) -> Floats:
        if self._norm is None:
            return weights
        distances = distances_of(self._norm, weights.ravel()).reshape(weights.shape)
        return np.where(weights < np.inf, distances, np.inf)

    def _look(self, glimpse: Glimpse) -> None:
        lists, self._order, self._copies, self._norm = glimpse
        self._neighbour, self._weight = lists.neighbour[:, :GLIMPSED], lists.weight[:, :GLIMPSED]
        if self._norm is None:  # The tile engine goes on to rewrite its lists.
            self._neighbour, self._weight = self._neighbour.copy(), self._weight.copy()


def _graph_lists(graph: Graph) -> Lists:
    rows, others, weights = graph.ends.ravel(), graph.ends[:, ::-1].ravel(), graph.weights.repeat(2)
    order = np.lexsort((weights, rows))
    rank = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    kept, rank = order[rank < GLIMPSED], rank[rank < GLIMPSED]
    lists = Lists.blank(len(graph), GLIMPSED)
    lists.neighbour[:], lists.weight[:] = 0, np.inf
    lists.neighbour[rows[kept], rank], lists.weight[rows[kept], rank] = others[kept], weights[kept]
    return lists
