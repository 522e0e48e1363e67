"""A map of the neighbour graph, on which rows lie beside their neighbours."""

from functools import partial
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.maps.flat import Map, pca_map
from mergetree.neighbours.approximating import is_approximated
from mergetree.neighbours.graph import Links, neighbour_graph
from mergetree.neighbours.prepare import Prepared, Search, prepare
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import WIDTH, load, spread, store
from mergetree.runtime.progress import report
from mergetree.runtime.rowwise import by_parts
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_filled_space
from mergetree.spanning.exact import exact_span
from mergetree.spanning.short import quick_span

_MOST_STEPS, _FEWEST_STEPS, _MOVES_IN_ALL = 300, 100, 30_000_000
"""Among many rows, one that has not settled is lost in the crowd."""
_FITTED_ROWS = 2000
_PUSHES, _PUSH = 12, 4.0
"""How many random rows push each row in a step, and how hard."""
_DRAWS, _PULLS = 32, 8
"""So many of each row's links are drawn by weight, and so many of those pull in a step."""


def neighbor_map(
    X: Any, metric: Metric = "euclidean", *, scale: str | None = None, n_jobs: int | None = None
) -> Map:
    """Place the rows in two dimensions so that each lies beside its nearest neighbours.

    Clusters show on it that a projection would hide. The sizes of its islands, and the distances
    between them, mean little. The same rows give the same map, in any order. Of many rows, the
    neighbours are approximate, as in ``find_clusters``.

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
        return map_of(prepared_for_a_map(space, None, pool), pool)


def prepared_for_a_map(space: Space, exact: bool | None, pool: Pool) -> Prepared:
    """List the neighbours: of many rows, approximately."""
    return prepare(
        space, Search(pool, quick_span if is_approximated(space, exact) else exact_span)
    )[0]


def map_of(rows: Prepared, pool: Pool) -> Map:
    """From the principal components, edges pull their ends together and random rows push apart."""
    if rows.places is None:
        raise InputError("A neighbour map needs all distances, and some are absent or infinite.")
    graph, n = neighbour_graph(rows, pool), len(rows)
    blocks = -(-n // WIDTH)
    draws = np.zeros((_DRAWS // _PULLS, blocks, _PULLS, WIDTH), np.int32)
    strengths, links = (
        np.zeros(blocks * WIDTH, np.float32),
        Links(graph.data, graph.indices, graph.indptr),
    )
    pool.ranges(partial(_draw_links, links, rows.counts, draws, strengths), n, 4096)
    # After the last row the first ones come again, so that lanes can be loaded from any row on.
    places, moved = np.zeros((2, 2, n + WIDTH), np.float32)
    places[:, :n], again = _principal_plane(rows.places.points, pool).T, np.arange(WIDTH) % n
    steps = min(max(_MOVES_IN_ALL // n, _FEWEST_STEPS), _MOST_STEPS)
    for step in range(steps):
        # Each row sees the others where they were a step ago, so threads cannot change the result.
        places[:, n:] = places[:, again]
        move = partial(
            _move_blocks, draws[step % len(draws)], strengths, step, steps, places, moved
        )
        pool.ranges(move, blocks, 512)
        places, moved = moved, places
        report("Drawing the map", (step + 1) / steps)
    return Map(places.T[rows.of_row].astype(float, order="C"))


def _principal_plane(points: Floats, pool: Pool) -> Floats:
    sample = points[:: len(points) // _FITTED_ROWS + 1]
    centre = sample.mean(axis=0)
    axes = (sample - centre).T @ pca_map(sample).points
    axes /= np.abs(axes).max() or 1
    plane = np.empty((len(points), 2))
    by_parts(lambda part: (points[part] - centre) @ axes, plane, pool, points.shape[1])
    plane /= np.median(np.abs(plane), axis=0).clip(1e-300)
    # Heavy tails are shortened, and rows that start on one spot would feel no force to part them.
    plane = 3 * np.arcsinh(plane)
    plane *= np.where(plane.sum(axis=0) < 0, -1, 1)
    return plane + np.random.default_rng(0).normal(0, 1e-3, plane.shape)


@kernel
def _draw_links(
    links: Links, counts: Floats, draws: Indices, strengths: Floats, start: int, stop: int
) -> None:
    """Draw at even steps along each row's summed weights, and deal the draws to the turns."""
    for row in range(start, stop):
        edge, last, total = links.indptr[row], links.indptr[row + 1] - 1, 0.0
        for weight in links.data[edge : last + 1]:
            total += weight
        strengths[row], passed = total / counts[row] / _PULLS, 0.0
        for draw in range(_DRAWS if total else 0):
            while edge < last and passed + links.data[edge] < (draw + 0.501) * total / _DRAWS:
                passed, edge = passed + links.data[edge], edge + 1
            draws[draw % len(draws), row // WIDTH, draw // len(draws), row % WIDTH] = links.indices[
                edge
            ]


def _move_blocks(*job: Any) -> None:
    """Each task needs its own room for the places at which a block's links end."""
    _move(np.empty((2, _PULLS, WIDTH), np.float32), *job)


@kernel
def _move(
    ends: Floats,
    draws: Indices,
    strengths: Floats,
    step: int,
    steps: int,
    places: Floats,
    moved: Floats,
    start: int,
    stop: int,
) -> None:
    """Move blocks of rows, one row in each lane."""
    xs, ys, n = places[0], places[1], places.shape[1] - WIDTH
    zero, one, soft = spread(np.float32(0)), spread(np.float32(1)), spread(np.float32(0.05))
    rate, force = spread(np.float32(1 - step / steps)), spread(np.float32(_PUSH))
    for block in range(start, stop):
        for pull in range(_PULLS):
            for lane in range(WIDTH):
                other = np.uint32(draws[block, pull, lane])
                ends[0, pull, lane], ends[1, pull, lane] = xs[other], ys[other]
        x, y = load(xs, block * WIDTH), load(ys, block * WIDTH)
        state = (np.uint64(step * n + block + 1) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(1)
        for _ in range(_PUSHES):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            others = ((state >> np.uint64(32)) * np.uint64(n)) >> np.uint64(32)
            if others != block * WIDTH:
                dx, dy = x - load(xs, others), y - load(ys, others)
                square = dx * dx + dy * dy
                push = force * rate / ((soft + square) * (one + square))
                x, y = x + push * dx, y + push * dy
        along, across, total, strength = zero, zero, zero, load(strengths, block * WIDTH)
        for pull in range(_PULLS):
            dx, dy = load(ends[0], pull * WIDTH) - x, load(ends[1], pull * WIDTH) - y
            weight = strength / (one + dx * dx + dy * dy)
            along, across, total = along + weight * dx, across + weight * dy, total + weight
        # At most the whole way to the neighbours' weighted mean, so that no row overshoots.
        share = rate / (one + rate * total)
        store(moved[0], block * WIDTH, x + share * along)
        store(moved[1], block * WIDTH, y + share * across)
