"""k-means in which each centre belongs to one cluster, so that no cell crosses a border."""

from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.cuts import compact
from mergetree.neighbours.graph import group_means
from mergetree.runtime.arrays import Floats, Indices

_ROUNDS = 30


class Means(NamedTuple):
    """The centres of some cells."""

    places: Floats
    homes: Indices
    """The cluster that each belongs to."""

    def nearest(self, points: Floats, clusters: Indices | None = None) -> Indices:
        """Give each row the nearest centre of its own cluster."""
        scores = points @ self.places.T
        scores -= np.einsum("ij,ij->i", self.places, self.places) / 2
        if clusters is not None and self.homes.any():
            scores[clusters[:, None] != self.homes] = -np.inf
        return scores.argmax(axis=1)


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
    lengths = np.einsum("ij,ij->i", points, points)
    offsets = points - points[chosen][clusters]
    squares = np.einsum("ij,ij->i", offsets, offsets)
    while len(chosen) < count and squares.any():
        totals = squares.cumsum()
        tried = totals.searchsorted(random.uniform(0, totals[-1], 4), "right")
        tried = tried.clip(max=len(points) - 1)
        new = lengths + lengths[tried, None] - 2 * points[tried] @ points.T
        new = np.where(clusters == clusters[tried, None], np.minimum(new, squares), squares)
        row = int(tried[new.sum(axis=1).argmin()])
        chosen.append(row)
        offsets = points - points[row]  # Exactly, so that copies of a seed are never drawn.
        exact = np.einsum("ij,ij->i", offsets, offsets)
        squares = np.where(clusters == clusters[row], np.minimum(exact, squares), squares)
    return Means(points[chosen], clusters[chosen])
