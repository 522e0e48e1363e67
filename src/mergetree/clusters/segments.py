"""Segments: compact slices, of useful size, of clusters in which nothing more stands apart.

They are found by k-means in which each centre belongs to one cluster, so that no segment crosses a
border that has evidence.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mergetree.auto.lloyd import Means, lloyd
from mergetree.clusters.agreement import adjusted_rand
from mergetree.hierarchy.cuts import NOISE, compact, number_groups
from mergetree.neighbours.graph import group_means
from mergetree.neighbours.places import own_places, places_of, principal_components
from mergetree.neighbours.thresholds import AXES, USEFUL_SHARE
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.rowwise import by_parts, gathered, inverse
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space
from mergetree.space.order import content_order

_FITTED_ROWS, _ROWS_PER_SEGMENT = 6000, 20
_STARTS = 12
_ENOUGH_VARIANCE = 0.93
"""Of what the tightest start explains. So much is given up for segments of useful size."""
_COUNTS, _HALVINGS, _HALVED_ROWS = range(2, 7), 5, 1500


class Steadiest(NamedTuple):
    """The number of segments that comes back best, and the adjusted Rand index that it does so."""

    n_segments: int
    agreement: float


@dataclass(frozen=True)
class Cloud:
    """The rows as places, to be divided."""

    points: Floats
    shuffled: Indices
    """The rows in a random order that does not hang on the input's, as often as they count."""
    n_jobs: int

    def divided(self, labels: Indices, count: int) -> Indices:
        """Divide the clusters until there are so many groups, or no rows differ. Noise stays."""
        sample = self.shuffled[labels[self.shuffled] != NOISE]
        sample = sample[: max(_FITTED_ROWS, _ROWS_PER_SEGMENT * count)]
        # A cluster that the sample missed needs a centre too.
        missed = np.setdiff1d(np.flatnonzero(np.bincount(labels + 1)[1:]), labels[sample])
        if len(missed):
            rows = np.flatnonzero(np.isin(labels, missed))
            sample = np.append(sample, rows[np.unique(labels[rows], return_index=True)[1]])
        starts = int(np.clip(20 * _STARTS // count, 2, _STARTS))
        found = _useful_division(self.points[sample], labels[sample], count, starts)
        homes = np.zeros(found.max() + 1, np.intp)
        homes[found] = labels[sample]
        centres = Means(group_means(self.points[sample], found), homes)

        def nearest(part: slice) -> Indices:
            own = labels[part]
            return np.where(own == NOISE, NOISE, centres.nearest(self.points[part], own))

        with Pool(self.n_jobs) as pool:
            segments = by_parts(nearest, np.empty(len(labels), np.intp), pool, count)
        segments[sample] = found
        return number_groups(segments)

    @cached_property
    def steadiest(self) -> Steadiest:
        """The number of segments on which fits to two halves of the rows agree best."""
        points = self.points[self.shuffled[:_HALVED_ROWS]]
        whole = np.zeros(len(points), np.intp)
        random = np.random.default_rng(0)
        agreements = np.zeros(len(_COUNTS))
        for _ in range(_HALVINGS):
            halves = np.array_split(random.permutation(len(points)), 2)
            for place, count in enumerate(_COUNTS):
                fits = [lloyd(points[half], whole[half], count, random)[0] for half in halves]
                agreements[place] += adjusted_rand(*(fit.nearest(points, whole) for fit in fits))
        return Steadiest(_COUNTS[agreements.argmax()], float(agreements.max() / _HALVINGS))


def cloud_of(space: Space, weights: Floats | None, seed: int, pool: Pool) -> Cloud | None:
    """Place the rows as they are measured. A graph has no places."""
    order = content_order(space)
    places = own_places(space, pool) or places_of(space, order, pool)
    if places is None:
        return None
    random = np.random.default_rng(seed)
    if places.points.shape[1] > AXES:
        components = principal_components(gathered(places.points, order, pool), AXES)
        points = gathered(components, inverse(order, pool), pool)
    else:
        centre = np.median(places.points[order[:: len(order) // 1000 + 1]], axis=0)
        points = by_parts(
            lambda part: places.points[part] - centre, np.empty_like(places.points), pool
        )
    size = max(points.max(), -points.min()) or 1
    by_parts(lambda part: points[part] / size, points, pool)
    if weights is None:
        return Cloud(points, random.permutation(order), pool.threads)
    shares = weights[order] / weights.sum()
    return Cloud(
        points, random.choice(order, max(len(order), _FITTED_ROWS), p=shares), pool.threads
    )


def _useful_division(points: Floats, clusters: Indices, count: int, starts: int) -> Indices:
    """Take the tightest start without a crumb, if it is nearly as tight as any.

    Half of the starts see shorter tails, since k-means gives a few far rows their own centre.
    """
    random = np.random.default_rng(0)
    tamed = np.arcsinh(points / (2 * np.quantile(np.abs(points), 0.68) or 1))
    found = [
        compact(lloyd(tamed if start % 2 else points, clusters, count, random)[1])
        for start in range(starts)
    ]
    gains = _squares(points, clusters) - np.array([_squares(points, each) for each in found])
    is_useful = np.array([_has_no_crumb(each, clusters) for each in found])
    is_useful &= gains >= _ENOUGH_VARIANCE * gains.max()
    counts = [each.max() for each in found]
    return found[np.lexsort((gains, is_useful, counts))[-1]]


def _has_no_crumb(segments: Indices, clusters: Indices) -> bool:
    sizes = np.bincount(segments)
    is_part = sizes[segments] < np.bincount(clusters)[clusters]
    least = USEFUL_SHARE * len(segments) / len(sizes)
    return bool((sizes[segments[is_part]] >= least).all())


def _squares(points: Floats, labels: Indices) -> float:
    offsets = points - group_means(points, labels)[labels]
    return float(np.einsum("ij,ij->", offsets, offsets))
