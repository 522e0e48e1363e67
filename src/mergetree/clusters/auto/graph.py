"""The neighbour graph: each row spreads its weight over its nearest rows, the nearest most."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from mergetree.clusters.auto import thresholds
from mergetree.clusters.auto.prepare import Prepared, are_sure
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel

NeighbourGraph: TypeAlias = Any
"""A symmetric ``scipy.sparse.csr_array`` of float64 weights, with int32 indices."""


def neighbour_graph(rows: Prepared) -> NeighbourGraph:
    """Weigh the neighbour of rank r by 1/√r. Rows that tie share their ranks' weights."""
    n = len(rows)
    root_n = math.isqrt(int(rows.counts.sum()))
    k = min(thresholds.NEIGHBOURS, max(root_n, thresholds.LEAST_SIZE - 1))
    up_to_rank = np.concatenate([[0], np.cumsum(np.arange(1, k + 1) ** -0.5)])
    neighbours, distances = rows.near.of(np.arange(n))
    weights, listed = np.zeros(neighbours.shape), (neighbours, distances, are_sure(distances))
    _share_out(*listed, rows.counts, up_to_rank, thresholds.TIE, weights)
    # A row that all others list, as an empty document is, would tie them all together.
    received = np.bincount(neighbours.ravel(), weights.ravel(), n)
    weights /= np.maximum(received / (rows.counts * up_to_rank[-1] * k), 1)[neighbours] ** 2
    sources, places = np.nonzero(weights)
    ends = sources.astype(np.int32), neighbours[sources, places]
    directed = csr_array((weights[sources, places], ends), (n, n))
    return directed + directed.T


def between_groups(graph: NeighbourGraph, labels: Indices) -> NeighbourGraph:
    """Sum the weights between each two groups. The diagonal has each inner edge twice."""
    edges = summed_edges(graph, labels)
    return csr_array(tuple(edges), (len(edges.indptr) - 1,) * 2)


class Edges(NamedTuple):
    """A graph's arrays alone. SciPy's checks cost more than the work on a small graph."""

    data: Floats
    indices: Indices
    indptr: Indices


def summed_edges(graph: NeighbourGraph | Edges, labels: Indices) -> Edges:
    """Give the arrays of ``between_groups``."""
    count = int(labels.max()) + 1
    most, own = min(len(graph.data), count * count), labels.astype(np.int32)
    starts, ends, weights = np.zeros(count + 1, np.int32), np.empty(most, np.int32), np.empty(most)
    given = graph.indptr, graph.indices, graph.data, own, own.argsort(kind="stable")
    _sum_groups(*given, np.full(count, -1), starts, ends, weights)
    return Edges(weights[: starts[-1]], ends[: starts[-1]], starts)


@kernel
def _sum_groups(
    row_starts: Indices,
    row_ends: Indices,
    row_weights: Floats,
    labels: Indices,
    by_group: Indices,
    place: Indices,
    starts: Indices,
    ends: Indices,
    weights: Floats,
) -> None:
    filled = at = 0
    for group in range(len(starts) - 1):
        first = filled
        while at < len(by_group) and labels[by_group[at]] == group:
            for edge in range(row_starts[by_group[at]], row_starts[by_group[at] + 1]):
                other = labels[row_ends[edge]]
                if place[other] < first:
                    place[other], ends[filled], weights[filled] = filled, other, 0.0
                    filled += 1
                weights[place[other]] += row_weights[edge]
            at += 1
        starts[group + 1] = filled


@kernel
def _share_out(
    neighbours: Indices,
    distances: Floats,
    is_sure: Flags,
    counts: Floats,
    up_to_rank: Floats,
    tie: float,
    weights: Floats,
) -> None:
    last, length = len(up_to_rank) - 1, neighbours.shape[1]
    for row in range(len(neighbours)):
        start, rank = 0, 0
        while start < length and rank < last and is_sure[row, start]:
            stop, tied = start, 0.0
            while stop < length and distances[row, stop] <= distances[row, start] * (1 + tie):
                tied += counts[neighbours[row, stop]]
                stop += 1
            reached = min(rank + int(tied), last)
            share = counts[row] * (up_to_rank[reached] - up_to_rank[rank]) / tied
            for place in range(start, stop):
                weights[row, place] = share * counts[neighbours[row, place]]
            start, rank = stop, reached
