"""The nearest known rows of new rows."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Flags, Floats, Indices, frozen_view
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.rowwise import by_parts, in_parts
from mergetree.runtime.sorting import stably_ascending
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, make_space
from mergetree.space.mixed import Mixed
from mergetree.space.norms import ARC, NEARLY_OPPOSITE, distances_of
from mergetree.space.numbers import has_large_integers, is_sparse
from mergetree.space.periodic import Periodic
from mergetree.space.points import Points
from mergetree.space.sparse import SparseRows
from mergetree.spanning.boruvka import ListRequest
from mergetree.spanning.device.tier import searched
from mergetree.spanning.duplicates import find_duplicates
from mergetree.spanning.engines import ALWAYS_KD_TREE, paying_kd_tree
from mergetree.spanning.kdtree.build import OrderedTree, build
from mergetree.spanning.kdtree.queries import Vote, query
from mergetree.spanning.tiles.blocks import Blocks, exact_blocks
from mergetree.spanning.tiles.engine import TileSearch, list_length
from mergetree.spanning.tiles.surroundings import Surroundings
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import TiledSpace, distances_between, tilers_for

_FEW_ROWS, _KD_TREE_COLUMNS = 32, 32
_FEWEST_ROUGH, _CARE = 10_000, 0.3
_ROUNDED_ZERO = 2e-3


class Near(NamedTuple):
    """Each new row's nearest known rows, by ascending distance. A place with none is at inf."""

    rows: Indices
    distances: Floats


class Index:
    """Known rows, which are scaled and have no gaps. Of equal rows it lists only the first."""

    def __init__(
        self,
        known: Any,
        metric: Metric,
        pool: Pool,
        box: Any = None,
        *,
        is_approximate: bool = False,
    ) -> None:
        """If approximate, many points in many columns are searched only in nearby blocks."""
        self._threads, self._box, self._is_approximate = pool.threads, box, is_approximate
        self.metric, rows = metric, known.rows if isinstance(known, Mixed) else known
        if is_sparse(rows):
            self.distinct: Indices = _distinct_sparse(rows)
        else:
            self.distinct = find_duplicates(_words(rows), pool).distinct
        is_whole = len(self.distinct) == row_total(known)
        self._known: Any = known if is_whole else taken(known, self.distinct)
        self.points: Points | None = None
        """The distinct known rows, if they are places in a space."""
        self._searched: Points | Periodic | None = None
        if not (isinstance(known, Mixed) or callable(metric) or has_large_integers(known)):
            space = make_space(self._known, metric, None, pool, box)
            if isinstance(space, Points | Periodic) and _suits_a_kd_tree(space):
                # Rows that differ can be one place, as two multiples are under cosine.
                kept = find_duplicates(space.rows, pool).distinct
                if len(kept) < len(space):
                    self.distinct, space = self.distinct[kept], space.take(kept)
                    self._known = known[self.distinct]
                self._searched = space
                self.points = self._searched if isinstance(self._searched, Points) else None

    def nearest(self, new: Any, count: int, pool: Pool) -> Near:
        """Find so many neighbours of each new row, or all known rows if those are fewer."""
        count = min(count, len(self.distinct))
        if (places := self._for_the_kd_tree(new, pool)) is not None:
            return self._queried(places, count, pool)[0]
        found = self._nearby(new, count, pool) or self._by_all_tiles(new, count, pool)
        return found._replace(rows=self.distinct[found.rows])

    def _by_all_tiles(self, new: Any, count: int, pool: Pool) -> Near:
        both = _beside(self._known, new, self.metric, pool, self._box)
        return _by_tiles(both, len(self.distinct), count, pool)

    def _nearby(self, new: Any, count: int, pool: Pool) -> Near | None:
        known = self.points
        if known is None or self._surroundings is None or pool.device is not None:
            return None
        ours = make_space(new.toarray() if is_sparse(new) else new, self.metric, None, pool)
        if not (isinstance(ours, Points) and ours.is_spatial) or has_large_integers(new):
            return None
        with one_blas_thread():
            rows, blocks = self._surroundings.of(ours.rows, pool)
        both = np.empty((len(rows) + len(ours), ours.rows.shape[1]))
        by_parts(lambda part: known.rows.take(rows[part], 0), both[: len(rows)], pool)
        by_parts(ours.rows.__getitem__, both[len(rows) :], pool)
        found = _by_tiles(known.moved(both), len(rows), count, pool, blocks)
        found = found._replace(rows=rows[found.rows])
        lonely = np.flatnonzero(found.distances[:, -1] == np.inf)  # Too few rows were within reach.
        if len(lonely):
            found.rows[lonely], found.distances[lonely] = self._by_all_tiles(
                new[lonely], count, pool
            )
        return found

    @cached_property
    def _surroundings(self) -> Surroundings | None:
        if not self._is_approximate or self.points is None or self._paying_tree:
            return None
        with Pool(self._threads) as pool, one_blas_thread():
            return Surroundings(self.points, pool)

    def nearest_for_a_vote(
        self, new: Any, count: int, labels: Indices, voters: int, pool: Pool
    ) -> tuple[Near, Flags] | None:
        """Find rough neighbours, which are never too near, where that is much quicker.

        The flags say whose true nearest ``voters`` are proved to have the first rough one's label.
        """
        is_dear = min(row_total(new), len(self.distinct)) >= _FEWEST_ROUGH
        is_dear &= self.points is not None and self.points.rows.shape[1] > ALWAYS_KD_TREE
        if not is_dear or (places := self._for_the_kd_tree(new, pool, _CARE)) is None:
            return None
        vote = Vote.among(self._kd_tree, labels[self.distinct], voters, _CARE, pool)
        return self._queried(places, count, pool, vote)

    def _for_the_kd_tree(self, new: Any, pool: Pool, care: float = 1.0) -> Floats | None:
        """Give the new rows as places, if the k-d tree is the quicker way to their neighbours."""
        points = self._searched
        if (
            not points
            or points.rows.shape[1] > _KD_TREE_COLUMNS
            or is_sparse(new)
            or self._surroundings
        ):
            return None
        ours = make_space(new, self.metric, None, pool, self._box)
        if not _suits_a_kd_tree(ours) or has_large_integers(new):
            return None
        assert isinstance(ours, Points | Periodic)
        return ours.rows if care < 1 or len(ours) < _FEW_ROWS or self._paying_tree else None

    def _queried(
        self, places: Floats, count: int, pool: Pool, vote: Vote | None = None
    ) -> tuple[Near, Flags]:
        assert self._searched is not None
        norm = self._searched.norm
        found = query(self._kd_tree, norm.fold, places, count, pool, vote)

        def convert(part: slice) -> None:
            keys = found.keys[part].clip(max=NEARLY_OPPOSITE if norm.key == ARC else np.inf)
            found.keys[part] = distances_of(norm, keys.ravel()).reshape(keys.shape)
            found.rows[part] = self.distinct.take(found.rows[part], mode="clip")

        in_parts(convert, len(places), pool, count)
        return Near(found.rows, found.keys), found.is_unanimous

    @cached_property
    def _kd_tree(self) -> OrderedTree:
        assert self._searched is not None
        with Pool(self._threads) as pool:
            return self._paying_tree or build(self._searched.rows, pool)

    @cached_property
    def _paying_tree(self) -> OrderedTree | None:
        assert self._searched is not None
        with Pool(self._threads) as pool:
            search = paying_kd_tree(self._searched, np.ones(len(self._searched), np.int32), 4, pool)
        return search.ordered if search else None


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


def _by_tiles(
    space: TiledSpace, n: int, count: int, pool: Pool, given: Blocks | None = None
) -> Near:
    known, new = np.arange(n), np.arange(n, len(space))
    if len(new) < _FEW_ROWS and not given:
        bands = [distances_between(space, band, new) for band in chop(known, 2**14)]
        distances = np.vstack(bands).T
        rows = np.array(
            [stably_ascending(np.ascontiguousarray(each))[:count] for each in distances]
        )
        return Near(rows, np.take_along_axis(distances, rows, 1))
    copies, request = np.ones(len(space), np.int32), ListRequest(count, lambda _: None)
    length = list_length(len(space), 1, request)

    def local() -> TileSearch:
        blocks = given or _across(exact_blocks(space, pool), n)
        return TileSearch.local(tilers_for(space, blocks, pool), blocks, copies, pool)

    with one_blas_thread():
        lists, _ = searched(
            lambda search: search.nearest(new, length, 1, request), space, local, copies, pool, n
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
