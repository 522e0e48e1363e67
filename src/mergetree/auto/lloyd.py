"""k-means in which each centre belongs to one cluster, so that no cell crosses a border."""

from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.cuts import compact
from mergetree.neighbours.graph import group_means
from mergetree.runtime.arrays import Floats, Indices, frozen_view
from mergetree.runtime.compiling import kernel
from mergetree.runtime.products import dot

_ROUNDS = 30
_SCORES_AT_ONCE = 2**16
"""So many stay in the cache."""


class Means(NamedTuple):
    """The centres of some cells."""

    places: Floats
    homes: Indices
    """The cluster that each belongs to."""

    def nearest(self, points: Floats, clusters: Indices | None = None) -> Indices:
        """Give each row the nearest centre of its own cluster."""
        halves, labels = (
            np.einsum("ij,ij->i", self.places, self.places) / 2,
            np.empty(len(points), np.intp),
        )
        step = _SCORES_AT_ONCE // len(halves) + 1
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            scores = points[part] @ self.places.T
            scores -= halves
            if clusters is not None and self.homes.any():
                scores[clusters[part, None] != self.homes] = -np.inf
            labels[part] = scores.argmax(axis=1)
        return labels


def lloyd(
    points: Floats,
    clusters: Indices,
    count: int,
    random: np.random.Generator,
    rounds: int = _ROUNDS,
) -> tuple[Means, Indices]:
    """Run Lloyd's rounds. A centre that loses all of its rows stays where it was."""
    return refined(points, clusters, _seeds(points, clusters, count, random), rounds)


def refined(
    points: Floats, clusters: Indices, centres: Means, rounds: int
) -> tuple[Means, Indices]:
    """Move the centres to the means of their rows, until few rows change."""
    labels = centres.nearest(points, clusters)
    for _ in range(rounds):
        used = np.flatnonzero(np.bincount(labels))
        centres.places[used] = group_means(points, compact(labels))
        before, labels = labels, centres.nearest(points, clusters)
        if (before != labels).sum() <= len(labels) // 500:
            break
    return centres, labels


def _seeds(points: Floats, clusters: Indices, count: int, random: np.random.Generator) -> Means:
    """Start with a row of each cluster, and add the best of a few far rows, as k-means++ does."""
    order = random.permutation(len(points))
    chosen = order[np.unique(clusters[order], return_index=True)[1]].tolist()
    offsets = points - points[chosen][clusters]
    squares, rows = (
        np.einsum("ij,ij->i", offsets, offsets),
        frozen_view(np.ascontiguousarray(points)),
    )
    lengths, own = np.einsum("ij,ij->i", rows, rows), clusters.astype(np.intp)
    while len(chosen) < count and squares.any():
        totals = squares.cumsum()
        tried = totals.searchsorted(random.uniform(0, totals[-1], 4), "right")
        tried = tried.clip(max=len(points) - 1)
        chosen.append(
            _add_seed(
                rows, own, lengths, tried, rows[tried] @ rows.T, np.empty(rows.shape[1]), squares
            )
        )
    return Means(points[chosen], clusters[chosen])


@kernel
def _add_seed(
    points: Floats,
    clusters: Indices,
    lengths: Floats,
    tried: Indices,
    products: Floats,
    offset: Floats,
    squares: Floats,
) -> int:
    """Choose the tried row that lowers the sum of the squares most, and lower them."""
    best, least = 0, np.inf
    for trial, seed in enumerate(tried):
        total = 0.0
        for row in range(len(points)):
            square = lengths[row] + lengths[seed] - 2 * products[trial, row]
            total += min(square, squares[row]) if clusters[row] == clusters[seed] else squares[row]
        if total < least:
            best, least = trial, total
    seed = int(tried[best])
    for row in range(len(points)):
        rough = (lengths[row] + lengths[seed]) * (1 - 1e-9) - 2 * products[best, row]
        if rough < squares[row] and clusters[row] == clusters[seed]:
            for column in range(len(offset)):  # Exactly, so that copies of a seed are never drawn.
                offset[column] = points[row, column] - points[seed, column]
            squares[row] = min(dot(offset, offset), squares[row])
    return seed
