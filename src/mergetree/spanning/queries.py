"""The nearest known row of each new row."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, make_space, metric_name
from mergetree.space.norms import MAX, SQUARES, SUM, distances_of
from mergetree.space.points import Points
from mergetree.space.scaling import Scaling
from mergetree.space.sparse import SparseRows
from mergetree.spanning.tiles.blocks import Blocks
from mergetree.spanning.tiles.engine import TileSearch, list_length
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import tilers_for

_KD_TREE_COLUMNS, _BLOCK = 10, 640


def nearest_known(
    known: Any, new: Any, metric: Metric, scaling: Scaling | None, pool: Pool
) -> tuple[Indices, Floats]:
    """Give the row and the distance. The scaling is the known rows' own, and is applied to both."""
    if metric_name(metric) == "precomputed":
        return _least_entries(new)
    n = known.shape[0]
    is_sparse = sparse.issparse(known) or sparse.issparse(new)
    both = (
        sparse.vstack([sparse.csr_array(known), sparse.csr_array(new)])
        if is_sparse
        else np.vstack([known, new])
    )
    if scaling:
        both = (
            (sparse.csr_array(both).toarray() if is_sparse else both) - scaling.centre
        ) / scaling.divisor
    try:
        space = make_space(both, metric, None, pool)
    except InputError as error:
        if error.row is None:
            raise
        raise error.renumbered(error.row - n) from error
    assert not isinstance(space, Graph)
    if isinstance(space, Points) and space.is_spatial and space.rows.shape[1] <= _KD_TREE_COLUMNS:
        power = {SQUARES: 2, SUM: 1, MAX: np.inf}[space.norm.fold]
        tree = KDTree(space.rows[:n], balanced_tree=False)
        lengths, rows = tree.query(space.rows[n:], p=power, workers=pool.threads)
        return rows, distances_of(space.norm, lengths**2 if power == 2 else lengths)
    old, fresh = chop(np.arange(n), _BLOCK), chop(np.arange(n, len(space)), _BLOCK)
    blocks = Blocks.unbounded(old + fresh).across(len(old))
    with one_blas_thread():
        search = TileSearch.local(
            tilers_for(space, blocks, pool), blocks, np.ones(len(space), np.int32), pool
        )
        lists, distances = search.nearest(np.arange(n, len(space)), list_length(n, 2), 2)
    exponent = space.exponent if isinstance(space, SparseRows) else 0
    return lists.neighbour[:, 0].clip(max=n - 1), np.ldexp(distances, exponent)


def _least_entries(distances: Any) -> tuple[Indices, Floats]:
    entries = distances.data if sparse.issparse(distances) else distances
    if not (entries >= 0).all():
        raise InputError("The distances to the known rows must be 0 or more, and not NaN.")
    if not sparse.issparse(distances):
        return distances.argmin(axis=1), distances.min(axis=1)
    rows = np.repeat(np.arange(distances.shape[0]), np.diff(distances.indptr))
    nearest, least = np.zeros(distances.shape[0], np.intp), np.full(distances.shape[0], np.inf)
    np.minimum.at(least, rows, entries)
    is_least = entries == least[rows]
    nearest[rows[is_least]] = distances.indices[is_least]
    return nearest, least
