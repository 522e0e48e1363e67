"""The neighbour graph: each row spreads its weight over its nearest rows, the nearest most."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from mergetree.neighbours import thresholds
from mergetree.neighbours.prepare import Prepared, are_sure
from mergetree.runtime.arrays import Array, Flags, Floats, Indices, frozen_view
from mergetree.runtime.compiling import kernel

NeighbourGraph: TypeAlias = Any
"""A symmetric ``scipy.sparse.csr_array`` of float64 weights, with int32 indices."""


def neighbour_graph(rows: Prepared) -> NeighbourGraph:
    """Link each row to its nearest."""
    neighbours, distances = rows.near.of(np.arange(len(rows)))
    return symmetric(neighbours, rank_weights(neighbours, distances, rows.counts))


def neighbour_count(n: int) -> int:
    """Choose how many links each of so many rows has."""
    return min(thresholds.NEIGHBOURS, max(math.isqrt(n), thresholds.LEAST_SIZE - 1))


def rank_weights(neighbours: Indices, distances: Floats, counts: Floats) -> Floats:
    """Weigh the neighbour of rank r by 1/√r. Rows that tie share their ranks' weights."""
    k = neighbour_count(int(counts.sum()))
    up_to_rank = np.concatenate([[0], np.cumsum(np.arange(1, k + 1) ** -0.5)])
    weights = np.zeros(neighbours.shape)
    is_sure = are_sure(distances)
    if distances.shape[1] >= len(distances) - 1:  # No row is unlisted.
        is_sure = distances < np.inf
    _share_out(neighbours, distances, is_sure, counts, up_to_rank, thresholds.TIE, weights)
    # A row that all others list, as an empty document is, would tie them all together.
    received = np.bincount(neighbours.ravel(), weights.ravel(), len(counts))
    return weights / np.maximum(received / (counts * up_to_rank[-1] * k), 1)[neighbours] ** 2


def symmetric(neighbours: Indices, values: Array) -> NeighbourGraph:
    """Add up the values of the two directions of each listed link."""
    is_used = values != 0
    starts = np.append(0, is_used.sum(axis=1).cumsum()).astype(np.int32)
    shape = len(values), len(values)
    directed = csr_array((values[is_used], neighbours[is_used].astype(np.int32), starts), shape)
    directed.sort_indices()
    return directed + directed.T


def group_means(points: Floats, labels: Indices) -> Floats:
    """Give each group's centre."""
    sizes = np.bincount(labels)
    sums = np.zeros((len(sizes), points.shape[1]))
    _add_rows(frozen_view(np.ascontiguousarray(points, float)), labels.astype(np.intp), sums)
    return sums / sizes[:, None].clip(1)


@kernel
def _add_rows(points: Floats, labels: Indices, sums: Floats) -> None:
    for row in range(len(labels)):
        for column in range(points.shape[1]):
            sums[labels[row], column] += points[row, column]


class Links(NamedTuple):
    """A graph's arrays alone. SciPy's checks cost more than the work on a small graph."""

    data: Floats
    indices: Indices
    indptr: Indices

    @property
    def sources(self) -> Indices:
        """The row at which each edge starts."""
        return np.arange(len(self.indptr) - 1).repeat(np.diff(self.indptr))


def summed_edges(graph: NeighbourGraph | Links, labels: Indices) -> Links:
    """Sum the weights between each two groups. The diagonal has each inner edge twice."""
    count = int(labels.max()) + 1
    most, own = min(len(graph.data), count * count), labels.astype(np.int32)
    starts, ends, weights = np.zeros(count + 1, np.int32), np.empty(most, np.int32), np.empty(most)
    given = graph.indptr, graph.indices, graph.data, own, own.argsort(kind="stable")
    _sum_groups(*given, np.full(count, -1), starts, ends, weights)
    return Links(weights[: starts[-1]], ends[: starts[-1]], starts)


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
