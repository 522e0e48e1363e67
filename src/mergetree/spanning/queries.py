"""The nearest known rows of new rows."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices, frozen_view
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, make_space
from mergetree.space.mixed import Mixed
from mergetree.space.norms import ARC, NEARLY_OPPOSITE, distances_of
from mergetree.space.numbers import is_sparse
from mergetree.space.periodic import Periodic, periods_of
from mergetree.space.points import Points
from mergetree.space.sparse import SparseRows
from mergetree.spanning.device.tier import searched
from mergetree.spanning.duplicates import find_duplicates
from mergetree.spanning.engines import paying_kd_tree
from mergetree.spanning.kdtree.build import KdTree, build
from mergetree.spanning.kdtree.queries import query
from mergetree.spanning.tiles.blocks import Blocks, exact_blocks
from mergetree.spanning.tiles.engine import TileSearch, list_length
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import TiledSpace, distances_between, tilers_for

_FEW_ROWS, _KD_TREE_COLUMNS = 32, 32
_ROUNDED_ZERO = 2e-3


class Near(NamedTuple):
    """Each new row's nearest known rows, by ascending distance. A place with none is at inf."""

    rows: Indices
    distances: Floats


class Index:
    """Known rows, which are scaled and have no gaps. Of equal rows it lists only the first."""

    def __init__(self, known: Any, metric: Metric, pool: Pool, box: Any = None) -> None:
        self._threads, self._box = pool.threads, box
        self.metric, rows = metric, known.rows if isinstance(known, Mixed) else known
        if is_sparse(rows):
            self.distinct: Indices = _distinct_sparse(rows)
        else:
            self.distinct = find_duplicates(_words(rows), pool).distinct
        self._known: Any = (
            known.take(self.distinct) if isinstance(known, Mixed) else known[self.distinct]
        )
        self.points: Points | None = None
        """The distinct known rows, if they are places in a space."""
        self._searched: Points | Periodic | None = None
        if not isinstance(known, Mixed) and not callable(metric):
            space = make_space(self._known, metric, None, pool, box)
            if isinstance(space, Points | Periodic) and _suits_a_kd_tree(space):
                # Rows that differ can be one place, as two multiples are under cosine.
                kept = find_duplicates(space.rows, pool).distinct
                self.distinct = self.distinct[kept]
                self._known, self._searched = known[self.distinct], space.take(kept)
                self.points = self._searched if isinstance(self._searched, Points) else None

    def nearest(self, new: Any, count: int, pool: Pool) -> Near:
        """Find so many neighbours of each new row, or all known rows if those are fewer."""
        count, points = min(count, len(self.distinct)), self._searched
        if points and points.rows.shape[1] <= _KD_TREE_COLUMNS and not is_sparse(new):
            ours = make_space(new, self.metric, None, pool, self._box)
            if _suits_a_kd_tree(ours) and (len(ours) < _FEW_ROWS or self._kd_tree_pays):
                assert isinstance(ours, Points | Periodic)
                tree, order = self._kd_tree
                places, keys = query(tree, points.norm.fold, ours.rows, count, pool)
                keys = keys.clip(max=NEARLY_OPPOSITE) if points.norm.key == ARC else keys
                distances = distances_of(points.norm, keys.ravel()).reshape(keys.shape)
                return Near(self.distinct[order[places]], distances)
        found = _by_tiles(
            _beside(self._known, new, self.metric, pool, self._box), len(self.distinct), count, pool
        )
        return found._replace(rows=self.distinct[found.rows])

    @cached_property
    def _kd_tree(self) -> tuple[KdTree, Indices]:
        assert self._searched is not None
        with Pool(self._threads) as pool:
            return build(self._searched.rows, pool, periods_of(self._searched))[:2]

    @cached_property
    def _kd_tree_pays(self) -> bool:
        if self.points is None:
            return True
        with Pool(self._threads) as pool:
            copies = np.ones(len(self.points), np.int32)
            return paying_kd_tree(self.points, copies, 4, pool) is not None


def distances_across(known: Any, new: Any, metric: Metric, pool: Pool) -> Floats:
    """Measure each new row against each known one."""
    space = _beside(known, new, metric, pool)
    return distances_between(
        space, np.arange(row_total(known), len(space)), np.arange(row_total(known))
    )


def row_total(rows: Any) -> int:
    """Count rows, whether dense, sparse or mixed."""
    return len(rows) if isinstance(rows, Mixed) else int(rows.shape[0])


def taken(rows: Any, chosen: Indices) -> Any:
    """Select rows, whether dense, sparse or mixed."""
    return rows.take(chosen) if isinstance(rows, Mixed) else rows[chosen]


def _beside(known: Any, new: Any, metric: Metric, pool: Pool, box: Any = None) -> TiledSpace:
    """Make one space of the known rows and the new ones after them."""
    if isinstance(known, Mixed):
        return replace(known, rows=frozen_view(np.vstack([known.rows, new.rows])))
    if is_sparse(known) or is_sparse(new):
        from scipy import sparse  # Slow to import.

        both = sparse.vstack([sparse.csr_array(known), sparse.csr_array(new)])
    else:
        both = np.vstack([known, new])
    try:
        space = make_space(both, metric, None, pool, box)
    except InputError as error:
        if error.row is None:
            raise
        raise error.renumbered(error.row - row_total(known)) from error
    assert not isinstance(space, Graph)
    return space


def _suits_a_kd_tree(space: object) -> bool:
    return isinstance(space, Periodic) or (isinstance(space, Points) and space.is_spatial)


def _distinct_sparse(rows: Any) -> Indices:
    first: dict[tuple[bytes, bytes], int] = {}
    for row, (start, stop) in enumerate(pairwise(rows.indptr.tolist())):
        first.setdefault((rows.indices[start:stop].tobytes(), rows.data[start:stop].tobytes()), row)
    return np.array(list(first.values()))


def _words(rows: Any) -> Any:
    """Give rows that are equal where these are, in a type that can be hashed."""
    if rows.dtype == bool:
        packed = np.packbits(np.pad(rows, [(0, 0), (0, -rows.shape[1] % 64)]), axis=1)
        return np.ascontiguousarray(packed).view(np.int64)
    return np.ascontiguousarray(rows, np.int64 if rows.dtype.kind in "iu" else float)


def _by_tiles(space: TiledSpace, n: int, count: int, pool: Pool) -> Near:
    known, new = np.arange(n), np.arange(n, len(space))
    if len(new) < _FEW_ROWS:
        bands = [distances_between(space, band, new) for band in chop(known, 2**14)]
        return least_entries(np.vstack(bands).T, count)
    copies, length = np.ones(len(space), np.int32), list_length(len(space), count + 1)

    def local() -> TileSearch:
        blocks = _across(exact_blocks(space, pool), n)
        return TileSearch.local(tilers_for(space, blocks, pool), blocks, copies, pool)

    with one_blas_thread():
        lists, _ = searched(
            lambda search: search.nearest(new, length, count + 1), space, local, copies, pool, n
        )
    exponent = space.exponent if isinstance(space, SparseRows) else 0
    return Near(
        lists.neighbour[:, :count].clip(max=n - 1), np.ldexp(lists.weight[:, :count], exponent)
    )


def _across(blocks: Blocks, n: int) -> Blocks:
    """Part each block into its known rows and its new ones, and pair only the two kinds."""
    known, new = ([rows[(rows >= n) == side] for rows in blocks.members] for side in (False, True))
    kept = [k for k, rows in enumerate(known + new) if len(rows)]
    pairs = np.ix_(*[np.array(kept) % len(known)] * 2)
    parts = [(known + new)[k] for k in kept]
    parted = blocks._replace(
        members=parts, gap=blocks.gap[pairs], remoteness=blocks.remoteness[pairs], shadows=None
    )
    return parted.across(sum(k < len(known) for k in kept))


def least_entries(distances: Any, count: int) -> Near:
    """Take the least entries of each row of given distances, dense or sparse."""
    entries = distances.data if is_sparse(distances) else distances
    if not entries.min(initial=0) >= -_ROUNDED_ZERO:
        raise InputError("The distances to the known rows must be 0 or more, and not NaN.")
    count = min(count, distances.shape[1])
    if not is_sparse(distances):
        rows = distances.argpartition(count - 1)[:, :count]
        rows = np.take_along_axis(rows, np.take_along_axis(distances, rows, 1).argsort(), 1)
        return Near(rows, np.take_along_axis(distances, rows, 1).astype(float).clip(0))
    owner = np.arange(distances.shape[0]).repeat(np.diff(distances.indptr))
    order, place = np.lexsort((entries, owner)), np.arange(len(owner)) - distances.indptr[owner]
    shape, is_kept = (distances.shape[0], count), place < count
    found, cells = (
        Near(np.zeros(shape, np.intp), np.full(shape, np.inf)),
        (owner[is_kept], place[is_kept]),
    )
    found.rows[cells], found.distances[cells] = (
        distances.indices[order[is_kept]],
        entries[order[is_kept]].clip(0),
    )
    return found
