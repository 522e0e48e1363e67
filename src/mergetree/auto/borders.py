"""The borders between clusters, which the pieces draw only roughly."""

import math

import numpy as np

from mergetree.auto.population import Population
from mergetree.neighbours.graph import Links, group_means
from mergetree.runtime.arrays import Flags, Floats, Indices, frozen_view
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool

_FITTED_ROWS = 5000
_LEAST_DIMENSION = 2.6
"""Below this, groups are as often curves and figures as clouds, and no line parts those."""
_CORE_SHARE = 5 / 6
_PASSES = 2


def settle_borders(population: Population, labels: Indices, pool: Pool) -> Indices:
    """Move each row on a border to the likeliest of the clusters that it touches.

    Its neighbours' votes are the prior, and a linear discriminant gives the likelihood.
    """
    for _ in range(_PASSES if labels.any() else 0):
        before, labels = labels, _settled(population, labels.astype(np.intp, copy=False), pool)
        if np.array_equal(before, labels):
            break
    return labels


def _settled(population: Population, labels: Indices, pool: Pool) -> Indices:
    points, sizes = frozen_view(population.adapted), np.bincount(labels)
    slopes, offsets = np.zeros((len(sizes), 0)), np.zeros(len(sizes))
    if population.context.dimension > _LEAST_DIMENSION:
        discriminant = Discriminant(points, labels, pool, is_round=population.clouds is not None)
        slopes, offsets = discriminant.slopes, discriminant.offsets
    moved = np.empty_like(labels)

    def move(start: int, stop: int) -> None:
        votes = np.zeros(len(sizes))
        _move(population.graph, points, slopes, offsets, labels, start, stop, votes, moved)

    pool.ranges(move, len(labels), 20_000)
    # A cluster that would lose half of its rows is no Gaussian, and keeps them.
    while (is_lost := np.bincount(moved, minlength=len(sizes)) < sizes / 2).any():
        moved = np.where(is_lost[labels], labels, moved)
    return moved


@kernel
def _move(
    graph: Links,
    points: Floats,
    slopes: Floats,
    offsets: Floats,
    labels: Indices,
    start: int,
    stop: int,
    votes: Floats,
    moved: Indices,
) -> None:
    for row in range(start, stop):
        moved[row], is_on_border, best = labels[row], False, -np.inf
        for edge in range(graph.indptr[row], graph.indptr[row + 1]):
            label = labels[graph.indices[edge]]
            votes[label] += graph.data[edge]
            is_on_border |= label != labels[row]
        for edge in range(graph.indptr[row], graph.indptr[row + 1]):
            label = labels[graph.indices[edge]]
            if is_on_border and votes[label] > 0:
                score = math.log(votes[label]) + offsets[label]
                for column in range(slopes.shape[1]):
                    score += points[row, column] * slopes[label, column]
                # The margin lets the order of the edges settle a tie, and not the rounding.
                if score > best + 1e-6:
                    best, moved[row] = score, label
            votes[label] = 0


class Discriminant:
    """Gaussians with one covariance, which see the directions in which the clusters differ."""

    def __init__(
        self, points: Floats, labels: Indices, pool: Pool, *, is_round: bool = False
    ) -> None:
        centres = group_means(points, labels, pool)
        step = len(points) // _FITTED_ROWS + 1
        residuals = points[::step] - centres[labels[::step]]
        n, d = residuals.shape
        covariance = np.eye(d) * residuals.var() if is_round else residuals.T @ residuals / n
        # It is shrunk toward a sphere by as much as the rows are few.
        covariance = (n * covariance + (np.trace(covariance) or 1) * np.eye(d)) / (n + d)
        self.slopes = np.ascontiguousarray(np.linalg.solve(covariance, centres.T).T)
        self.offsets = -np.einsum("ij,ij->i", centres, self.slopes) / 2

    def log_likelihoods(self, points: Floats, rows: Indices, labels: Indices) -> Floats:
        """Score each listed row under its listed cluster."""
        scores = self.offsets[labels]
        _add_products(points, self.slopes, rows.astype(np.intp), labels.astype(np.intp), scores)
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


def inner_rows(graph: Links, labels: Indices, pool: Pool) -> Flags:
    """Flag the rows whose neighbours are nearly all in their own cluster."""
    is_inner, own = np.empty(len(labels), np.bool_), labels.astype(np.intp, copy=False)
    pool.ranges(
        lambda start, stop: _flag_inner(graph, own, start, stop, is_inner), len(own), 20_000
    )
    return is_inner


@kernel
def _flag_inner(graph: Links, labels: Indices, start: int, stop: int, is_inner: Flags) -> None:
    for row in range(start, stop):
        inside = total = 0.0
        for edge in range(graph.indptr[row], graph.indptr[row + 1]):
            inside += graph.data[edge] * (labels[graph.indices[edge]] == labels[row])
            total += graph.data[edge]
        is_inner[row] = inside > _CORE_SHARE * total
