"""The borders between clusters, which the pieces draw only roughly."""

import numpy as np
from scipy.sparse import csr_array

from mergetree.clusters.auto.graph import NeighbourGraph, group_means
from mergetree.clusters.auto.views import View
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel

_FITTED_ROWS = 5000
_LEAST_DIMENSION = 2.6
"""Below this, groups are as often curves and figures as clouds, and no line parts those."""
_CORE_SHARE = 5 / 6


def _votes_of(graph: NeighbourGraph, labels: Indices) -> NeighbourGraph:
    """Sum each row's edges by the cluster that they lead to."""
    n = len(labels)
    ends = labels.astype(np.int32)[graph.indices]
    votes = csr_array((graph.data.copy(), ends, graph.indptr.copy()), (n, int(labels.max()) + 1))
    votes.sum_duplicates()
    return votes


def settle_borders(view: View, graph: NeighbourGraph, labels: Indices) -> Indices:
    """Move each row on a border to the likeliest of the clusters that it touches.

    Its neighbours' votes are the prior, and a linear discriminant gives the likelihood.
    """
    n = len(labels)
    votes = _votes_of(graph, labels).tocoo()
    is_open = np.bincount(votes.row, votes.col != labels[votes.row], n)[votes.row] > 0
    row, label = votes.row[is_open], votes.col[is_open]
    if not len(row):
        return labels
    scores = np.log(votes.data[is_open])
    if view.context.dimension > _LEAST_DIMENSION:
        scores += Discriminant(view.points, labels).log_likelihoods(view.points, row, label)
    order = np.lexsort((-scores.round(6), row))
    best = order[np.diff(row[order], prepend=-1) > 0]
    moved = labels.copy()
    sizes = np.bincount(labels)
    moved[row[best]] = label[best]
    # A cluster that would lose half of its rows is no Gaussian, and keeps them.
    while (is_lost := np.bincount(moved, minlength=len(sizes)) < sizes / 2).any():
        moved = np.where(is_lost[labels], labels, moved)
    return moved


class Discriminant:
    """Gaussians with one covariance, which see the directions in which the clusters differ."""

    def __init__(self, points: Floats, labels: Indices) -> None:
        centres = group_means(points, labels)
        step = len(points) // _FITTED_ROWS + 1
        residuals = points[::step] - centres[labels[::step]]
        n, d = residuals.shape
        covariance = residuals.T @ residuals / n
        # It is shrunk toward a sphere by as much as the rows are few.
        covariance = (n * covariance + (np.trace(covariance) or 1) * np.eye(d)) / (n + d)
        self._slopes = np.ascontiguousarray(np.linalg.solve(covariance, centres.T).T)
        self._offsets = -np.einsum("ij,ij->i", centres, self._slopes) / 2

    def log_likelihoods(self, points: Floats, rows: Indices, labels: Indices) -> Floats:
        """Score each listed row under its listed cluster."""
        scores = self._offsets[labels]
        _add_products(points, self._slopes, rows.astype(np.intp), labels.astype(np.intp), scores)
        return scores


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
    return inside > _CORE_SHARE * graph.sum(axis=1)
