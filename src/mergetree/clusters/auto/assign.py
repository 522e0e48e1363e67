"""Stage five: a cluster for each row that the branches or the communities leave in doubt."""

import numpy as np
from scipy.sparse import csr_array

from mergetree.clusters.auto import thresholds
from mergetree.clusters.auto.graph import NeighbourGraph
from mergetree.clusters.auto.prepare import Prepared, are_sure
from mergetree.hierarchy.cuts import NOISE
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.sorting import ascending
from mergetree.spanning.flooding import flood

_VOTERS, _VOTES, _FITTED_ROWS = 5, 5, 5000


def attach(rows: Prepared, seeds: Indices, within: Indices | None = None) -> Indices:
    """Label the loose rows: along their shortest links, then by their neighbours' vote.

    With ``within``, links count only between rows that share that label.
    """
    loose = np.flatnonzero(seeds == NOISE)
    if not len(loose):
        return seeds
    neighbours, distances = rows.near.of(loose, _VOTERS + 1)
    core_distances = rows.span.core_distances
    is_used = are_sure(distances)
    # Among ties the tree's edges vary from run to run, but neighbours in the dendrogram do not.
    edges = rows.span.edges if rows.is_shape and rows.places else rows.tree.path()[0]
    is_loose = (seeds == NOISE).take(edges)
    edges = edges.compress(is_loose[:, 0] | is_loose[:, 1], axis=0)
    if within is not None:
        is_used &= within[neighbours] == within[loose, None]
        edges = edges[within[edges[:, 0]] == within[edges[:, 1]]]
    if not (rows.is_shape and rows.places):
        order = np.lexsort((neighbours, np.where(is_used, distances, np.inf).astype(np.float32)))
        neighbours = np.take_along_axis(neighbours, order, 1)
        is_used = np.take_along_axis(is_used, order, 1)
    neighbours = np.where(is_used, neighbours, loose[:, None]).astype(np.int32)
    reach = np.maximum(distances, core_distances[loose, None])
    reach = np.maximum(reach, core_distances.take(neighbours))
    # Of the links that one core distance sets, the shortest goes first.
    order = ascending((reach * (1 - thresholds.TIE) + thresholds.TIE * distances)[is_used])
    links = np.column_stack([loose.repeat(is_used.sum(axis=1)), neighbours[is_used]])
    labels = flood(np.vstack([links.take(order, axis=0), edges]), seeds)
    votes = np.empty(len(loose), labels.dtype)
    for _ in range(_VOTES):
        _vote(labels, loose, neighbours, votes)
        labels[loose] = votes
    return labels.astype(np.intp)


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


def _votes_of(graph: NeighbourGraph, labels: Indices) -> NeighbourGraph:
    """Sum each row's edges by the cluster that they lead to."""
    n = len(labels)
    ends = labels.astype(np.int32)[graph.indices]
    votes = csr_array((graph.data.copy(), ends, graph.indptr.copy()), (n, int(labels.max()) + 1))
    votes.sum_duplicates()
    return votes


def group_means(points: Floats, counts: Floats, labels: Indices) -> Floats:
    """Give each group's centre."""
    members = csr_array((counts, (labels, np.arange(len(labels)))))
    return members @ points / members.sum(axis=1)[:, None].clip(1e-300)


def settle_borders(rows: Prepared, graph: NeighbourGraph, labels: Indices) -> Indices:
    """Move each row on a border to the likeliest of the clusters that it touches.

    Its neighbours' votes are the prior. The likelihood is that of Gaussians with one covariance,
    which sees what a few neighbours cannot: the direction in which the clusters differ.
    """
    assert rows.places is not None
    points, (n, d) = rows.places.points, rows.places.points.shape
    votes = _votes_of(graph, labels).tocoo()
    is_open = np.bincount(votes.row, votes.col != labels[votes.row], n)[votes.row] > 0
    row, label = votes.row[is_open], votes.col[is_open]
    if not len(row):
        return labels
    centres, step = group_means(points, rows.counts, labels), n // _FITTED_ROWS + 1
    weights = rows.counts[::step] / rows.counts[::step].sum()
    residuals = (points[::step] - centres[labels[::step]]) * np.sqrt(weights)[:, None]
    middle = centres.mean(axis=0)
    slopes = _solve_shrunk(residuals, centres - middle, d / (len(residuals) + d))
    offsets = np.einsum("ij,ij->i", (centres + middle) / 2, slopes)
    scores = np.log(votes.data[is_open]) - offsets[label]
    _add_products(points, slopes, row, label, scores)
    order = np.lexsort((-scores.round(6), row))
    best, moved = order[np.diff(row[order], prepend=-1) > 0], labels.copy()
    moved[row[best]] = label[best]
    # A cluster that would lose half of its rows is no Gaussian, and keeps them.
    while (is_lost := np.bincount(moved, minlength=len(centres)) < np.bincount(labels) / 2).any():
        moved = np.where(is_lost[labels], labels, moved)
    return moved


def _solve_shrunk(residuals: Floats, vectors: Floats, shrinkage: float) -> Floats:
    """Divide by the covariance, shrunk toward a sphere by as much as the rows are few."""
    m, d = residuals.shape
    ridge = shrinkage * (np.vdot(residuals, residuals) / d or 1.0)
    scaled = residuals * np.sqrt((1 - shrinkage) / ridge)
    if d <= m:
        solved = np.linalg.solve(scaled.T @ scaled + np.eye(d), vectors.T)
        return np.ascontiguousarray(solved.T) / ridge
    inner = np.linalg.solve(scaled @ scaled.T + np.eye(m), scaled @ vectors.T)
    return (vectors - inner.T @ scaled) / ridge


@kernel
def _add_products(
    points: Floats, slopes: Floats, rows: Indices, labels: Indices, scores: Floats
) -> None:
    for place in range(len(rows)):
        total = 0.0
        for column in range(points.shape[1]):
            total += points[rows[place], column] * slopes[labels[place], column]
        scores[place] += total


def inner_rows(graph: NeighbourGraph, labels: Indices) -> Flags:
    """Flag the rows whose neighbours are nearly all in their own cluster."""
    sources = np.arange(len(labels)).repeat(np.diff(graph.indptr))
    is_inside = labels[sources] == labels[graph.indices]
    inside = np.bincount(sources, graph.data * is_inside, len(labels))
    return inside > thresholds.KEPT * graph.sum(axis=1)
