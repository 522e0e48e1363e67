"""A spanning tree, with the nearest neighbours that its search found on the way."""

from dataclasses import dataclass, replace

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.rowwise import by_parts, gathered, in_parts, inverse
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed
from mergetree.space.given import Graph
from mergetree.space.metrics import Space
from mergetree.space.norms import Norm, distances_of
from mergetree.space.sparse import SparseRows
from mergetree.spanning.boruvka import ListRequest, Nearest
from mergetree.spanning.duplicates import Collapsible, find_duplicates
from mergetree.spanning.engines import exact_lists
from mergetree.spanning.exact import Spanner
from mergetree.spanning.tiles.tilers import TiledSpace
from mergetree.spanning.tree import SpanningTree


@dataclass(frozen=True)
class Neighbours:
    """Each row's nearest rows. The lists stay as the engine left them, and are read on demand."""

    lists: Indices
    weights: Floats
    list_of_row: Indices
    row_of_list: Indices
    """Equal rows share a list, and only this one of them is listed by others."""
    norm: Norm | None = None
    """Given where the weights are still keys."""

    def of(self, rows: Indices, length: int | None = None) -> tuple[Indices, Floats]:
        """Give these rows' neighbours and the ascending distances to them.

        An unused place holds the row itself, at inf. Which rows are listed at the last distance is
        chance, if more of them tie than there is room for.
        """
        own = self.list_of_row.take(rows)
        weights = np.ascontiguousarray(self.weights.take(own, axis=0)[:, :length])
        if self.norm is not None:
            distances = distances_of(self.norm, weights.ravel()).reshape(weights.shape)
            weights = np.where(weights < np.inf, distances, np.inf)
        return self.row_of_list.take(self.lists.take(own, axis=0)[:, :length]), weights

    def of_all(self, pool: Pool) -> tuple[Indices, Floats]:
        """Do that for every row."""
        shape = len(self.list_of_row), self.lists.shape[1]
        rows, distances = np.empty(shape, np.int32), np.empty(shape)

        def fill(part: slice) -> None:
            rows[part], distances[part] = self.of(np.arange(part.start, part.stop))

        in_parts(fill, shape[0], pool, shape[1])
        return rows, distances

    def rows_of_all(self, length: int, pool: Pool) -> Indices:
        """Give every row's first neighbours, without the distances."""

        def rows(part: slice) -> Indices:
            return self.row_of_list.take(self.lists.take(self.list_of_row[part], 0)[:, :length])

        shape = len(self.list_of_row), min(length, self.lists.shape[1])
        return by_parts(rows, np.empty(shape, np.int32), pool)

    def distances_at(self, rank: int, pool: Pool) -> Floats:
        """Give every row's distance to its neighbour of this rank, from 1."""

        def distances(part: slice) -> Floats:
            weights = self.weights[self.list_of_row[part], min(rank, self.weights.shape[1]) - 1]
            return weights if self.norm is None else distances_of(self.norm, weights)

        return by_parts(distances, np.empty(len(self.list_of_row)), pool, 8)

    def with_neighbour_within(self, distance: float) -> Indices:
        """List the rows whose nearest neighbour is no further than this."""
        nearest = np.ascontiguousarray(self.weights[:, 0])
        nearest = nearest if self.norm is None else distances_of(self.norm, nearest)
        return np.sort(self.row_of_list[nearest <= distance])

    def equal_pairs(self) -> Indices:
        """Pair each row that repeats another with that one."""
        if len(self.list_of_row) == len(self.row_of_list):
            return np.empty((0, 2), np.intp)
        first = self.row_of_list[self.list_of_row]
        repeats = np.flatnonzero(first != np.arange(len(first)))
        return np.column_stack([repeats, first[repeats]])

    def renumbered(self, order: Indices, number: Indices, pool: Pool) -> "Neighbours":
        """Put the rows in this order, in which each has this number."""
        return replace(
            self,
            list_of_row=gathered(self.list_of_row, order, pool),
            row_of_list=gathered(number, self.row_of_list, pool).astype(np.int32),
        )


def span_with_neighbours(
    space: Space, min_samples: int, length: int, pool: Pool, spanner: Spanner
) -> tuple[SpanningTree, Neighbours]:
    """Build the tree, and list this many neighbours of each row, in one search."""
    found: list[Neighbours] = []

    def receive(nearest: Nearest) -> None:
        found.append(_from_engine(space, nearest, length, pool))

    span = spanner(space, min_samples, pool, ListRequest(length, receive))
    return span, _of_graph(space, length) if isinstance(space, Graph) else found[-1]


def neighbours_of(space: TiledSpace, length: int, pool: Pool) -> Neighbours:
    """List this many neighbours of each row."""
    found: list[Nearest] = []
    distinct = space = space.points() if isinstance(space, Borrowed) else space
    if isinstance(space, Collapsible) and len((twins := find_duplicates(space.rows, pool)).repeats):
        distinct = space.take(twins.distinct)
    exact_lists(distinct, pool, ListRequest(length, found.append))
    return _from_engine(space, found[-1], length, pool)


def _from_engine(space: Space, nearest: Nearest, length: int, pool: Pool) -> Neighbours:
    (lists, weights, _), order, norm = nearest
    lists, weights = lists[:, :length], weights[:, :length]
    if norm is None:  # The tile engine goes on to rewrite its lists.
        lists = by_parts(lists.__getitem__, np.empty(lists.shape, lists.dtype), pool)
        weights = by_parts(weights.__getitem__, np.empty(weights.shape), pool)
        if isinstance(space, SparseRows):
            with np.errstate(over="ignore"):
                np.ldexp(weights, space.exponent, out=weights)
    list_of_row = inverse(order, pool, np.int32)
    if len(order) < len(space):
        space = space.points() if isinstance(space, Borrowed) else space
        assert isinstance(space, Collapsible)
        twins = find_duplicates(space.rows, pool)
        order, list_of_row = twins.distinct[order], twins.spread(list_of_row)
    return Neighbours(lists, weights, list_of_row, order.astype(np.int32, copy=False), norm)


def _of_graph(graph: Graph, length: int) -> Neighbours:
    rows, others, weights = graph.ends.ravel(), graph.ends[:, ::-1].ravel(), graph.weights.repeat(2)
    order = np.lexsort((weights, rows))
    rank = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    kept, rank = order[rank < length], rank[rank < length]
    itself = np.arange(len(graph), dtype=np.int32)
    lists, distances = itself[:, None].repeat(length, 1), np.full((len(graph), length), np.inf)
    lists[rows[kept], rank], distances[rows[kept], rank] = others[kept], weights[kept]
    return Neighbours(lists, distances, itself, itself)
