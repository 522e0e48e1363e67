"""Choose an engine for a space, and run it."""

from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Array
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool
from mergetree.space.mixed import Mixed
from mergetree.space.norms import ARC, DIFFERS
from mergetree.space.periodic import Periodic
from mergetree.space.points import Points
from mergetree.spanning.boruvka import Edges, ListRequest, rows_needed
from mergetree.spanning.device.tier import Result, is_served, searched
from mergetree.spanning.kdtree.engine import KdSearch
from mergetree.spanning.prim import prim_edges
from mergetree.spanning.tiles.blocks import exact_blocks
from mergetree.spanning.tiles.engine import TileSearch, list_length
from mergetree.spanning.tiles.integers import integers_pay
from mergetree.spanning.tiles.tilers import TiledSpace, has_filter, has_manhattan_filter, tilers_for

ALWAYS_KD_TREE, _NEVER_KD_TREE = 5, 32  # Columns.
_SMALL_JOB = 2**26  # Rows² x columns. Either engine is instant, so compile only one.
_FEW_ROWS, _SHORT_LIST = 1024, 64  # Up to these, comparing all pairs is quickest.


def exact_edges(
    space: TiledSpace,
    copies: Array,
    min_samples: int,
    pool: Pool,
    request: ListRequest | None = None,
) -> Edges:
    """Span distinct rows with the engine that promises to be faster."""
    if isinstance(space, Points) and _is_small(space, rows_needed(copies, min_samples), pool):
        return prim_edges(space, copies, min_samples, request)
    if search := paying_kd_tree(space, copies, min_samples, pool, request):
        return search.edges()
    return tile_edges(space, copies, min_samples, pool, request)


def exact_lists(space: TiledSpace, pool: Pool, request: ListRequest) -> None:
    """Answer a request for the neighbours of distinct rows, without building their tree."""
    copies = np.ones(len(space), np.int32)
    if isinstance(space, Points) and _is_small(space, 1, pool):
        prim_edges(space, copies, 1, request)
    elif search := paying_kd_tree(space, copies, 1, pool, request):
        search.nearest()
    else:
        rows, length = np.arange(len(space)), list_length(len(space), 1, request)
        _by_tiles(lambda search: search.nearest(rows, length, 1, request), space, copies, pool)


def _by_tiles(
    job: Callable[[TileSearch], Result], space: TiledSpace, copies: Array, pool: Pool
) -> Result:
    def local() -> TileSearch:
        blocks = exact_blocks(space, pool)
        return TileSearch.local(tilers_for(space, blocks, pool), blocks, copies, pool)

    with one_blas_thread():
        return searched(job, space, local, copies, pool)


def _is_trial_of_device(space: TiledSpace, pool: Pool) -> bool:
    """PyTorch's own CPU device is of use only to try the tier out, so it gets every job."""
    return is_served(space, pool) and pool.device.type == "cpu"


def _is_small(points: Points, listed: int, pool: Pool) -> bool:
    n, columns = points.rows.shape
    is_few = (
        n <= _FEW_ROWS and n * n * columns <= _SMALL_JOB and not _is_trial_of_device(points, pool)
    )
    return (
        is_few and listed <= _SHORT_LIST and points.norm.key < ARC and points.norm.fold != DIFFERS
    )


def tile_edges(
    space: TiledSpace,
    copies: Array,
    min_samples: int,
    pool: Pool,
    request: ListRequest | None = None,
    core_factor: float = 1.0,
) -> Edges:
    """Span distinct rows with the tile engine. The factor multiplies the core distances."""
    length = list_length(len(space), rows_needed(copies, min_samples), request)

    def span(search: TileSearch) -> Edges:
        lists, core = search.nearest(np.arange(len(space)), length, min_samples, request)
        return search.join(lists, core * core_factor)

    return _by_tiles(span, space, copies, pool)


def paying_kd_tree(
    space: TiledSpace,
    copies: Array,
    min_samples: int,
    pool: Pool,
    request: ListRequest | None = None,
    compared: int | None = None,
    care: float = 1.0,
) -> KdSearch | None:
    """Build a k-d tree if it will beat tiles that compare each row with so many, or with all.

    That depends on the data's own dimension more than on the number of columns, so between the
    clear cases a few leaves are searched and their work is counted. Only there does ``care`` count.
    """
    if isinstance(space, Periodic):
        return KdSearch(space, copies, min_samples, pool, request)
    if isinstance(space, Mixed) and len(space) > _FEW_ROWS:
        space = space.as_points() or space
    if (
        not isinstance(space, Points)
        or space.norm.fold == DIFFERS
        or _is_trial_of_device(space, pool)
    ):
        return None
    n, columns = space.rows.shape
    is_clear = columns <= ALWAYS_KD_TREE or n * n * columns <= _SMALL_JOB
    if columns > _NEVER_KD_TREE and not is_clear:
        return None
    care = care if space.is_spatial and not is_clear else 1.0
    search = KdSearch(space, copies, min_samples, pool, request, care)
    if is_clear:
        return search
    # Nanoseconds for each row, fitted to the "engines" benchmark. The probe does not see the
    # searches between separate groups, which in many columns can cost more than all the rest.
    kd_tree = (1500 + search.work_per_row() * (4 + 0.75 * columns)) * (2.7 if columns > 16 else 1)
    pair = 0.3 + 0.045 * columns
    if has_filter(space):
        pair = 0.04 + 0.002 * columns if integers_pay(columns) else 0.1 + 0.005 * columns
    elif has_manhattan_filter(space):
        pair = 0.15 + 0.012 * columns
    ranking = 500 * list_length(n, 2, request)
    return search if kd_tree < ranking + min(n, compared or n) * pair else None
