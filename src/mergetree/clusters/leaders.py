"""Groups around chosen rows: Butina's clusters, and a diverse pick."""

from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import height_for_similarity, number_groups
from mergetree.runtime.arrays import Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import positive, row_count
from mergetree.runtime.progress import report
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.order import content_order
from mergetree.spanning.tiles.blocks import exact_blocks
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import TiledSpace, distances_between, distances_to

_BATCH, _BAND = 512, 512


class Leaders(NamedTuple):
    """Each row's label, numbered by descending size, and the row that represents each label."""

    labels: Indices
    representatives: Indices


def butina(
    X: Any,
    similarity: float | None = None,
    metric: Metric = "tanimoto",
    *,
    height: float | None = None,
    n_jobs: int | None = None,
) -> Leaders:
    """Group the rows so that each is at least this similar to its group's representative.

    The row with the most neighbours takes them all, then the next that is still free takes those
    that are free, and so on (Butina, 1999). Unlike single linkage, that cannot chain.

    Parameters
    ----------
    X, metric, n_jobs
        As in ``spanning_tree``. By default the rows are fingerprints of 0 and 1.
    similarity, height
        The least similarity or else the greatest distance.

    Returns
    -------
    Leaders
        ``labels``, and the row numbers of the ``representatives``.

    Examples
    --------
    >>> import mergetree as mt
    >>> found = mt.butina([0, 1, 2, 3, 9], metric="euclidean", height=1)
    >>> found.labels.tolist(), found.representatives.tolist()
    ([0, 0, 0, 1, 2], [1, 3, 4])
    """
    with Pool(n_jobs, serial=callable(metric)) as pool:
        space = make_space(X, metric, None, pool)
        return butina_of(space, radius_of(space, similarity, height), pool)


def radius_of(space: Space, similarity: float | None, height: float | None) -> float:
    """Give the greatest distance from a leader."""
    if (similarity is None) == (height is None):
        raise InputError("Give exactly one of `similarity` and `height`.")
    if similarity is None:
        return positive("height", height, or_zero=True)
    return height_for_similarity(similarity, space.origin.metric)


def butina_of(space: Space, radius: float, pool: Pool) -> Leaders:
    """Count each row's neighbours in one pass over the pairs, and deal the rows out in another."""
    rows = _with_all_distances(space)
    counts, order = _neighbour_counts(rows, radius, pool), content_order(rows)
    free = order[np.argsort(-counts[order], kind="stable")][: (counts > 1).sum()]
    leader, total = np.arange(len(rows)), len(free)
    while len(free):
        batch = free[:_BATCH]
        are_near = distances_between(rows, batch, batch) <= radius
        is_leader = np.ones(len(batch), bool)
        for place in range(len(batch)):
            if is_leader[place]:
                is_leader[place + 1 :] &= ~are_near[place, place + 1 :]
        first = _first_within(rows, free, batch[is_leader], radius, pool)
        leader[free[first >= 0]], free = first[first >= 0], free[first < 0]
        report("Forming groups", 1 - len(free) / total)
    return _led_by(leader)


def diverse_pick(
    X: Any, k: int, metric: Metric = "euclidean", *, scale: str | None = None
) -> Indices:
    """Pick k rows that are far apart: each is the furthest from those before it (MaxMin).

    Parameters
    ----------
    X, metric, scale
        As in ``spanning_tree``.
    k
        How many rows to pick.

    Returns
    -------
    array
        Row numbers in the order of their choice, so that any first few are a diverse pick too.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.diverse_pick([0, 1, 2, 6, 9, 10], 3).tolist()
    [5, 0, 3]
    """
    with Pool(1) as pool:
        return _furthest_first(make_space(X, metric, scale, pool), k)[0]


def diverse_groups(space: Space, count: int) -> tuple[Leaders, float]:
    """Pick rows, and give each other row to the nearest. The longest such distance comes too."""
    _, leader, radius = _furthest_first(space, count)
    return _led_by(leader), radius


def _furthest_first(space: Space, count: int) -> tuple[Indices, Indices, float]:
    rows, count = _with_all_distances(space), row_count("The number to pick", count, len(space))
    order = content_order(rows)
    measure, picks = distances_to(rows, order), np.empty(count, np.intp)
    nearest, leader = np.full(len(order), np.inf), np.zeros(len(order), np.intp)
    place = measure(order[:1])[0].argmax()
    for step in range(count):
        picks[step] = order[place]
        distances = measure(order[place, None])[0]
        distances[place] = -1  # Once picked, a row is not picked again, and leads itself.
        leader[order[(distances < nearest) | (step == 0)]] = picks[step]
        nearest = np.minimum(nearest, distances)
        place = nearest.argmax()
        report("Picking rows", (step + 1) / count)
    return picks, leader, max(float(nearest.max()), 0.0)


def _with_all_distances(space: Space) -> TiledSpace:
    if isinstance(space, Graph):
        raise InputError("This method needs all distances, and a list of edges has only some.")
    return space


def _neighbour_counts(space: TiledSpace, radius: float, pool: Pool) -> Indices:
    with one_blas_thread():
        members, gaps, *_ = exact_blocks(space, pool)

    def count(block: int) -> Indices:
        ours, counts = members[block], np.zeros(len(space), np.int32)
        measure = distances_to(space, ours)
        for other in block + np.flatnonzero(gaps[block, block:] <= radius):
            for theirs in chop(members[other], _BAND):
                are_near = measure(theirs) <= radius
                counts[ours] += np.count_nonzero(are_near, axis=0)
                if other != block:
                    counts[theirs] += np.count_nonzero(are_near, axis=1)
        return counts

    total = np.zeros(len(space), np.intp)
    for blocks in chop(np.arange(len(members)), 8 * pool.threads):
        total += sum(pool.map(count, blocks.tolist()))
        report("Counting neighbours", 1 - (1 - (blocks[-1] + 1) / len(members)) ** 2)
    return total


def _first_within(
    space: TiledSpace, rows: Indices, leaders: Indices, radius: float, pool: Pool
) -> Indices:
    """Give each row the first of the leaders that is near enough, or -1."""
    measure = distances_to(space, leaders)

    def first(band: Indices) -> Indices:
        are_near = measure(band) <= radius
        return np.where(are_near.any(axis=1), leaders[are_near.argmax(axis=1)], -1)

    return np.concatenate(pool.map(first, chop(rows, _BAND)))


def _led_by(leader: Indices) -> Leaders:
    labels = number_groups(leader)
    representatives = np.empty(labels.max() + 1, np.intp)
    representatives[labels] = leader
    return Leaders(labels, representatives)
