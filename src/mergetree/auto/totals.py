"""Totals of each proposed part and of each border, over all rows."""

from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from mergetree.auto.population import Population
from mergetree.neighbours.graph import Links
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool

SAMPLED = 4096
"""What needs the rows themselves is measured on at most this many of a group."""
_ROWS_AT_ONCE = 2**16
Key: TypeAlias = tuple[float, int]


class Group(NamedTuple):
    """Totals that a merge only has to add up, and a sample."""

    size: float
    volume: float
    """The weight of its rows' links."""
    inner: float
    sparsity: float
    sparsity_squared: float
    ranks: Indices
    """Its first places in the population's random order."""

    @property
    def key(self) -> Key:
        """What tells it from any other group."""
        return self.size, int(self.ranks.sum())

    def joined(self, other: "Group", links: float) -> "Group":
        """Merge two groups that share links of this weight."""
        return Group(
            self.size + other.size,
            self.volume + other.volume,
            self.inner + other.inner + links,
            self.sparsity + other.sparsity,
            self.sparsity_squared + other.sparsity_squared,
            np.sort(np.concatenate([self.ranks, other.ranks]), kind="stable")[:SAMPLED],
        )


class Border(NamedTuple):
    """The weight of the links between two groups, and their weighted sparsity."""

    weight: float = 0.0
    sparsity: float = 0.0

    def plus(self, other: "Border") -> "Border":
        """Add two stretches of one border."""
        return Border(self.weight + other.weight, self.sparsity + other.sparsity)


def groups_and_borders(
    population: Population, labels: Indices, pool: Pool
) -> tuple[list[Group], list[dict[int, Border]], Links]:
    """Total each group, and its border with each other that it touches. Those make a graph too."""
    graph, sparsity, sizes = population.graph, population.sparsity, np.bincount(labels)
    count, labels = len(sizes), labels.astype(np.int32)

    def crossing(start: int) -> tuple[Floats, Indices, Floats, Floats]:
        stop, totals = min(start + _ROWS_AT_ONCE, len(labels)), np.zeros((4, count))
        found = np.empty((2, graph.indptr[stop] - graph.indptr[start]), np.intp)
        keys, edges = found[:, : _add_rows(graph, sparsity, labels, start, stop, totals, found)]
        weights = graph.data[edges]
        return totals, *_summed(keys, weights, weights * sparsity[graph.indices[edges]])

    totals, *crossings = zip(*pool.map(crossing, range(0, len(labels), _ROWS_AT_ONCE)), strict=True)
    keys, weights, sparsities = _summed(*map(np.concatenate, crossings))
    ends = np.divmod(keys, count)
    borders: list[dict[int, Border]] = [{} for _ in sizes]
    for a, b, *sums in zip(*(each.tolist() for each in (*ends, weights, sparsities)), strict=True):
        borders[a][b] = borders[b][a] = Border(*sums)
    stops = sizes.clip(max=SAMPLED).cumsum()
    ranks = np.empty(stops[-1], np.intp)
    _first_ranks(labels, population.shuffled, np.append(0, stops[:-1]), stops, ranks)
    columns = sizes.tolist(), *np.sum(totals, axis=0).tolist(), np.split(ranks, stops[:-1])
    links = csr_array(
        (np.tile(weights, 2), (np.append(*ends), np.append(*ends[::-1]))), (count, count)
    )
    groups = list(map(Group._make, zip(*columns, strict=True)))
    return groups, borders, Links(links.data, links.indices, links.indptr)


def _summed(keys: Indices, one: Floats, other: Floats) -> tuple[Indices, Floats, Floats]:
    distinct, place = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(place, one) * 1.0, np.bincount(place, other) * 1.0


@kernel
def _add_rows(
    graph: Links,
    sparsity: Floats,
    labels: Indices,
    start: int,
    stop: int,
    totals: Floats,
    found: Indices,
) -> int:
    """Total the fields of ``Group``, and list the links that cross, each with its pair's key."""
    filled = 0
    for row in range(start, stop):
        own = labels[row]
        totals[2, own] += sparsity[row]
        totals[3, own] += sparsity[row] ** 2
        for edge in range(graph.indptr[row], graph.indptr[row + 1]):
            other = labels[graph.indices[edge]]
            totals[0, own] += graph.data[edge]
            if other == own:
                totals[1, own] += graph.data[edge]
            else:
                found[0, filled] = min(own, other) * totals.shape[1] + max(own, other)
                found[1, filled] = edge
                filled += 1
    return filled


@kernel
def _first_ranks(
    labels: Indices, shuffled: Indices, free: Indices, stops: Indices, ranks: Indices
) -> None:
    left = len(ranks)
    for rank in range(len(shuffled)):
        label = labels[shuffled[rank]]
        if free[label] < stops[label]:
            ranks[free[label]] = rank
            free[label] += 1
            left -= 1
            if not left:
                break
