"""The density-based validity index of Moulavi, Jaskowiak, Campello, Zimek and Sander (2014)."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import members_of
from mergetree.runtime.arrays import Flags, Floats, Indices, array_of
from mergetree.runtime.choices import positive
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, make_space
from mergetree.space.order import content_order
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import TiledSpace, distances_to

_TILE_CELLS = 2**20


class _Interior(NamedTuple):
    """A cluster's rows that are no leaves of its tree, their core distances, and its sparseness."""

    rows: Indices
    core_distances: Floats
    sparseness: float


def dbcv(
    X: Any,
    labels: Any,
    metric: Metric = "euclidean",
    *,
    dimension: float | None = None,
    n_jobs: int | None = None,
) -> float:
    """Score a clustering by how much denser its clusters are than the gaps between them.

    Its time grows with the square of the rows, and its memory only with their number.

    Where edges of a cluster's tree tie, the index is ambiguous. Here the shortest distance settles
    a tie, so that the order of the rows does not matter. The ``hdbscan`` package settles it by that
    order, and for clusters that touch it mostly scores higher. Do not compare the two.

    Parameters
    ----------
    X, metric, n_jobs
        As in ``spanning_tree``.
    labels
        A whole number for each row. Negative ones, and clusters of one row, are noise.
    dimension
        The power in the core distances. By default the number of columns; given distances need it.

    Returns
    -------
    float
        From -1 to 1, and higher is better. Noise counts 0, and so do fewer than two clusters.

    References
    ----------
    Moulavi, Jaskowiak, Campello, Zimek and Sander (2014), SDM, 839-847.

    Examples
    --------
    >>> import mergetree as mt
    >>> round(mt.dbcv([0, 1, 2, 3, 20, 21, 22, 23], [0, 0, 0, 0, 1, 1, 1, 1]), 2)
    0.94
    """
    with Pool(n_jobs, serial=callable(metric)) as pool:
        space, given = make_space(X, metric, None, pool), array_of(labels)
        if isinstance(space, Graph):
            raise InputError("DBCV needs all distances, and a sparse graph has only some.")
        if given.shape != (len(space),) or given.dtype.kind not in "iuf" or (given % 1).any():
            raise InputError(f"labels must be {len(space):,} whole numbers, one for each row.")
        if dimension is None and not space.origin.n_columns:
            raise InputError(
                "DBCV needs the data's dimension, which distances do not tell. Give it."
            )
        power = positive("dimension", space.origin.n_columns if dimension is None else dimension)
        order = content_order(space)
        groups = np.where(given < 0, -1, np.unique(given, return_inverse=True)[1])[order]
        clusters = [order[members] for members in members_of(groups) if len(members) > 1]
        if len(clusters) < 2:
            return 0.0
        interior_of = partial(_interior, space, power, pool)
        interiors = pool.map(interior_of, clusters, "Spanning clusters")
        separations = _separations(space, interiors, pool)
    sparseness = np.array([each.sparseness for each in interiors])
    with np.errstate(invalid="ignore"):
        validities = np.nan_to_num((separations - sparseness) / np.maximum(separations, sparseness))
    return float(validities @ [len(members) for members in clusters] / len(space))


def _interior(space: TiledSpace, power: float, pool: Pool, rows: Indices) -> _Interior:
    """Prim's algorithm. Most edges tie here, and the index hangs on which win: the shortest do."""
    n, measure = len(rows), distances_to(space, rows)
    bands = chop(rows, _TILE_CELLS // n + 1)
    core_distances = np.concatenate(
        pool.map(lambda band: _core_distances(measure(band), power), bands)
    )
    best, parent = np.full((n, 2), np.inf), np.full(n, -1)
    is_outside, row = np.ones(n, np.bool_), 0
    while row >= 0 and not pool.stopped[0]:
        row = _grow(row, measure(rows[row : row + 1])[0], core_distances, is_outside, best, parent)
    is_inner = np.bincount(parent[1:], minlength=n) + (parent >= 0) > 1
    is_counted = is_inner[1:] & is_inner[parent[1:]]
    weights = best[1:, 0][is_counted] if is_counted.any() else best[1:, 0]
    if not is_inner.any():
        is_inner[:] = True
    return _Interior(rows[is_inner], core_distances[is_inner], float(weights.max()))


def _core_distances(distances: Floats, power: float) -> Floats:
    """Invert the mean of 1 / distance ** power over the other rows. Copies add nothing to it."""
    distances = np.where(distances > 0, distances, np.inf)
    least = distances.min(axis=1)
    with np.errstate(invalid="ignore", under="ignore"):
        sums = ((least[:, None] / distances) ** power).sum(axis=1)
        means = sums / (distances.shape[1] - 1)
        return np.where(least < np.inf, least * means ** (-1 / power), 0)


@kernel
def _grow(
    row: int, distances: Floats, core: Floats, is_outside: Flags, best: Floats, parent: Indices
) -> int:
    """Take a row into the tree, and give the next: by the least weight, then the least distance."""
    is_outside[row], chosen = False, -1
    for other in range(len(core)):
        if is_outside[other]:
            offer = max(distances[other], core[row], core[other]), distances[other]
            if parent[other] < 0 or offer < (best[other, 0], best[other, 1]):
                (best[other, 0], best[other, 1]), parent[other] = offer, row
            if chosen < 0 or (best[other, 0], best[other, 1]) < (best[chosen, 0], best[chosen, 1]):
                chosen = other
    return chosen


def _separations(space: TiledSpace, interiors: list[_Interior], pool: Pool) -> Floats:
    """Give each cluster the least mutual reachability from its interior to another's."""
    rows = np.concatenate([each.rows for each in interiors])
    core_distances = np.concatenate([each.core_distances for each in interiors])
    owner = np.arange(len(interiors)).repeat([len(each.rows) for each in interiors])
    measure = distances_to(space, rows)

    def least(band: Indices) -> Floats:
        reach = np.maximum(measure(rows[band]), core_distances)
        reach = np.where(owner[band, None] == owner, np.inf, reach)
        return np.maximum(reach.min(axis=1), core_distances[band])

    bands = chop(np.arange(len(rows)), _TILE_CELLS // len(rows) + 1)
    found = pool.map(least, bands, "Measuring gaps")
    return np.minimum.reduceat(np.concatenate(found), np.searchsorted(owner, range(len(interiors))))
