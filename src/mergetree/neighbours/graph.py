"""The neighbour graph: each row spreads its weight over its nearest rows, the nearest most."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array, vstack

from mergetree.neighbours import thresholds
from mergetree.neighbours.prepare import Prepared, are_sure
from mergetree.runtime.arrays import Array, Flags, Floats, Indices, frozen_view
from mergetree.runtime.compiling import kernel
from mergetree.runtime.rowwise import by_parts, in_parts
from mergetree.runtime.sorting import by_label
from mergetree.runtime.threads import Pool

NeighbourGraph: TypeAlias = Any
"""A symmetric ``scipy.sparse.csr_array`` of float64 weights, with int32 indices."""
_BAND_ROWS, _MOST_SHARED_SUMS = 8192, 2**15


def neighbour_graph(rows: Prepared, pool: Pool) -> NeighbourGraph:
    """Link each row to its nearest."""
    neighbours, distances = rows.near.of_all(pool)
    return symmetric(neighbours, rank_weights(neighbours, distances, rows.counts, pool), pool)


def neighbour_count(n: int) -> int:
    """Choose how many links each of so many rows has."""
    return min(thresholds.NEIGHBOURS, max(math.isqrt(n), thresholds.LEAST_SIZE - 1))


def rank_weights(neighbours: Indices, distances: Floats, counts: Floats, pool: Pool) -> Floats:
    """Weigh the neighbour of rank r by 1/√r. Rows that tie share their ranks' weights."""
    k, (n, length) = neighbour_count(int(counts.sum())), neighbours.shape
    up_to_rank = np.concatenate([[0], np.cumsum(np.arange(1, k + 1) ** -0.5)])
    weights = np.zeros((n, length))

    def share_out(part: slice) -> None:
        is_whole = length >= n - 1  # No row is unlisted.
        is_sure = distances[part] < np.inf if is_whole else are_sure(distances[part])
        listed = neighbours[part], distances[part], is_sure
        _share_out(*listed, counts[part], counts, up_to_rank, thresholds.TIE, weights[part])

    in_parts(share_out, n, pool, length)
    # A row that all others list, as an empty document is, would tie them all together.
    received = np.zeros((n, 1))
    _add_rows(frozen_view(weights.reshape(-1, 1)), neighbours.ravel(), received)
    excess = np.maximum(received[:, 0] / (counts * up_to_rank[-1] * k), 1) ** 2
    return by_parts(lambda part: weights[part] / excess.take(neighbours[part]), weights, pool)


def symmetric(neighbours: Indices, values: Array, pool: Pool) -> NeighbourGraph:
    """Add up the values of the two directions of each listed link."""
    n, length = values.shape

    def band(part: slice) -> NeighbourGraph:
        is_used, shape = values[part] != 0, (part.stop - part.start, n)
        starts = np.append(0, is_used.sum(axis=1).cumsum()).astype(np.int32)
        ends = neighbours[part][is_used].astype(np.int32)
        outward = csr_array((values[part][is_used], ends, starts), shape)
        outward.sort_indices()
        if shape[0] == n:
            return outward + outward.T
        links = np.flatnonzero((neighbours >= part.start) & (neighbours < part.stop))
        pairs = np.array([neighbours.take(links) - part.start, links // length], np.int32)
        return outward + csr_array((values.take(links), pairs), shape)

    return by_bands(band, n, pool)


def by_bands(band: Callable[[slice], Any], n: int, pool: Pool) -> Any:
    """Stack a sparse matrix of n rows, of which each thread makes one band."""
    count = max(min(n // _BAND_ROWS, pool.threads), 1)
    bands = pool.map(band, [slice(n * k // count, n * (k + 1) // count) for k in range(count)])
    return vstack(bands, "csr") if count > 1 else bands[0]


def rows_of(matrix: Any, part: slice) -> Any:
    """Give some rows of a CSR matrix, whose entries SciPy's own slicing would check and copy."""
    starts = matrix.indptr[part.start : part.stop + 1]
    entries, shape = slice(starts[0], starts[-1]), (len(starts) - 1, matrix.shape[1])
    return csr_array((matrix.data[entries], matrix.indices[entries], starts - starts[0]), shape)


def group_means(points: Floats, labels: Indices, pool: Pool | None = None) -> Floats:
    """Give each group's centre. A pool pays where the rows are many and the groups few."""
    sizes, width = np.bincount(labels), points.shape[1]

    def total(part: slice) -> Floats:
        sums, own = np.zeros((len(sizes), width)), labels[part].astype(np.int32)
        _add_rows(frozen_view(np.ascontiguousarray(points[part], float)), own, sums)
        return sums

    if pool is None or len(sizes) * width > _MOST_SHARED_SUMS:
        return total(slice(None)) / sizes[:, None].clip(1)
    return np.sum(in_parts(total, len(labels), pool, width // 4), axis=0) / sizes[:, None].clip(1)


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


def summed_edges(graph: NeighbourGraph | Links, labels: Indices, pool: Pool | None = None) -> Links:
    """Sum the weights between each two groups. The diagonal has each inner edge twice."""
    own, by_group = labels.astype(np.int32), by_label(labels)
    firsts, degrees = np.append(0, np.bincount(own).cumsum()), np.diff(graph.indptr)
    count = len(firsts) - 1

    def total(first: int, last: int) -> Links:
        rows = by_group[firsts[first] : firsts[last]]
        most = min(int(degrees.take(rows).sum()), (last - first) * count)
        found = Links(
            np.empty(most), np.empty(most, np.int32), np.zeros(last - first + 1, np.int32)
        )
        given = graph.indptr, graph.indices, graph.data, own, rows, first
        _sum_groups(*given, np.full(count, -1), found.indptr, found.indices, found.data)
        return Links(
            found.data[: found.indptr[-1]], found.indices[: found.indptr[-1]], found.indptr
        )

    if pool is None or len(labels) < 8 * _BAND_ROWS:
        return total(0, count)
    weights, ends, starts = zip(*pool.ranges(total, count, 1), strict=True)
    lengths = np.concatenate([[0], *map(np.diff, starts)])
    return Links(np.concatenate(weights), np.concatenate(ends), lengths.cumsum(dtype=np.int32))


@kernel
def _sum_groups(
    row_starts: Indices,
    row_ends: Indices,
    row_weights: Floats,
    labels: Indices,
    by_group: Indices,
    first_group: int,
    place: Indices,
    starts: Indices,
    ends: Indices,
    weights: Floats,
) -> None:
    filled = at = 0
    for group in range(len(starts) - 1):
        first = filled
        while at < len(by_group) and labels[by_group[at]] == first_group + group:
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
    own_counts: Floats,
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
            share = own_counts[row] * (up_to_rank[reached] - up_to_rank[rank]) / tied
            for place in range(start, stop):
                weights[row, place] = share * counts[neighbours[row, place]]
            start, rank = stop, reached
