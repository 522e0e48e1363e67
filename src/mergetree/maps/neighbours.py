"""A map of the neighbour graph, on which rows lie beside their neighbours."""

from functools import partial
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.maps.flat import Map, pca_map
from mergetree.neighbours.graph import neighbour_graph
from mergetree.neighbours.prepare import Prepared, Search, prepare
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.compiling import kernel
from mergetree.runtime.progress import report
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, make_filled_space

_MOST_STEPS, _FEWEST_STEPS, _MOVES_IN_ALL = 300, 100, 30_000_000
"""Among many rows, one that has not settled is lost in the crowd."""
_FITTED_ROWS = 2000
_PUSHES, _PUSH = 12, 4.0
"""How many random rows push each row in a step, and how hard."""


def neighbor_map(
    X: Any, metric: Metric = "euclidean", *, scale: str | None = None, n_jobs: int | None = None
) -> Map:
    """Place the rows in two dimensions so that each lies beside its nearest neighbours.

    Clusters show on it that a projection would hide. The sizes of its islands, and the distances
    between them, mean little. The same rows give the same map, in any order.

    Parameters
    ----------
    X, metric, scale, n_jobs
        As in ``find_clusters``.

    Returns
    -------
    Map
        Its ``points`` are (n, 2). Copies of a row share a place.

    References
    ----------
    McInnes, Healy and Melville (2018), UMAP, arXiv:1802.03426.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> mt.neighbor_map(np.random.default_rng(0).normal(size=(200, 30))).points.shape
    (200, 2)
    """
    with Pool(n_jobs, serial=callable(metric)) as pool, one_blas_thread():
        space = make_filled_space(X, metric, scale, pool)[0]
        return map_of(prepare(space, Search(pool))[0], pool)


def map_of(rows: Prepared, pool: Pool) -> Map:
    """From the principal components, edges pull their ends together and random rows push apart."""
    if rows.places is None:
        raise InputError("A neighbour map needs all distances, and some are absent or infinite.")
    graph, n = neighbour_graph(rows), len(rows)
    weights = graph.data / rows.counts.repeat(np.diff(graph.indptr))
    places = _principal_plane(rows.places.points)
    moved = np.empty_like(places)
    steps = min(max(_MOVES_IN_ALL // n, _FEWEST_STEPS), _MOST_STEPS)
    for step in range(steps):
        # Each row sees the others where they were a step ago, so threads cannot change the result.
        move = partial(_move, graph.indptr, graph.indices, weights, step, steps, places, moved)
        pool.ranges(move, n, 1024)
        places, moved = moved, places
        report("Drawing the map", (step + 1) / steps)
    return Map(places[rows.of_row])


def _principal_plane(points: Floats) -> Floats:
    sample = points[:: len(points) // _FITTED_ROWS + 1]
    centre = sample.mean(axis=0)
    axes = (sample - centre).T @ pca_map(sample).points
    plane = (points - centre) @ (axes / (np.abs(axes).max() or 1))
    plane /= np.median(np.abs(plane), axis=0).clip(1e-300)
    plane *= np.where(np.arcsinh(plane).sum(axis=0) < 0, -1, 1)
    # Heavy tails are shortened, and rows that start on one spot would feel no force to part them.
    return 3 * np.arcsinh(plane) + np.random.default_rng(0).normal(0, 1e-3, plane.shape)


@kernel
def _move(
    starts: Indices,
    ends: Indices,
    weights: Floats,
    step: int,
    steps: int,
    places: Floats,
    moved: Floats,
    start: int,
    stop: int,
) -> None:
    n, rate = len(places), 1 - step / steps
    for row in range(start, stop):
        x, y = places[row, 0], places[row, 1]
        state = (np.uint64(step * n + row + 1) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(1)
        for _ in range(_PUSHES):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((state >> np.uint64(32)) * np.uint64(n)) >> np.uint64(32)
            dx, dy = x - places[other, 0], y - places[other, 1]
            square = dx * dx + dy * dy
            push = (other != row) * _PUSH * rate / ((0.05 + square) * (1 + square))
            x, y = x + push * dx, y + push * dy
        along = across = total = 0.0
        for edge in range(starts[row], starts[row + 1]):
            dx, dy = places[ends[edge], 0] - x, places[ends[edge], 1] - y
            pull = weights[edge] / (1 + dx * dx + dy * dy)
            along, across, total = along + pull * dx, across + pull * dy, total + pull
        # At most the whole way to the neighbours' weighted mean, so that no row overshoots.
        share = rate / (1 + rate * total)
        moved[row, 0], moved[row, 1] = x + share * along, y + share * across
