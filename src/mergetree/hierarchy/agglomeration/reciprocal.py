"""Ward's linkage, and the average of cosine distances, in linear memory.

Rounds of two steps: the clusters whose lists are used up search, on all threads, and then all
reciprocal nearest clusters merge (Murtagh, 1983; Yu and others, 2021).
"""

import math
from functools import partial

import numpy as np

from mergetree.hierarchy.agglomeration.centres import SIZE, Clusters
from mergetree.hierarchy.agglomeration.chain import merge_by_chain
from mergetree.hierarchy.agglomeration.kd_search import search_kd_tree
from mergetree.hierarchy.agglomeration.partners import Partners, flag_used_up, merge_listed
from mergetree.hierarchy.agglomeration.tile_search import centre_points, search_tiles
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.memory import require_memory
from mergetree.runtime.progress import JOINING, report
from mergetree.runtime.threads import Pool
from mergetree.spanning.engines import paying_kd_tree

_FEW = 1000
"""So few clusters are merged by the chain."""
_LISTED = 8
_SLOW_ROUND = 32
"""A round with fewer merges costs more than the chain would."""


def link_centres(rows: Floats, sizes: Floats, is_ward: bool, pool: Pool) -> tuple[Indices, Floats]:
    """Give the merges of distinct rows as pairs of them, and their heights. The rows are spent."""
    n, width = rows.shape
    require_memory(n * (32 * width + 12 * _LISTED + 150), f"Linking {n:,} rows")
    exponent = _make_moderate(rows) if is_ward else 0
    total = sizes.sum() / n  # So that the sizes are moderate too.
    order, is_low = np.arange(n), False
    if n > _FEW and (
        kd := paying_kd_tree(centre_points(rows), np.ones(n, np.int32), _LISTED, pool)
    ):
        order, is_low = kd.order, True  # Neighbours then lie near each other in memory.
        rows, sizes, kd = rows.take(order, axis=0), sizes[order], None
    clusters = Clusters.single(rows, sizes / total, is_ward)
    live = np.arange(n, dtype=np.int32)
    if n > _FEW:
        with one_blas_thread():
            live = _merge_in_rounds(clusters, live, is_low, pool)
    merge_by_chain(clusters, live, len(live) - 1, pool.stopped)
    if not is_ward:
        return order[clusters.pairs], clusters.costs
    with np.errstate(over="ignore"):
        return order[clusters.pairs], np.ldexp(np.sqrt(clusters.costs * total), exponent)


def _make_moderate(rows: Floats) -> int:
    """Shift and scale the rows without rounding, and give the power of two that undoes it."""
    lows, highs = rows.min(axis=0), rows.max(axis=0)
    # Within a factor of two, a difference is exact.
    shifts = np.where(highs <= 2 * lows, lows, np.where(lows >= 2 * highs, highs, 0))
    exponent = int(np.frexp(max((highs - shifts).max(), (shifts - lows).max()))[1])
    rows -= shifts
    np.ldexp(rows, -exponent, out=rows)
    return exponent


def _merge_in_rounds(clusters: Clusters, live: Indices, is_low: bool, pool: Pool) -> Indices:
    """Merge until few clusters are left, and give their slots."""
    n = len(live)
    search = search_kd_tree if is_low else search_tiles
    partners, spare = Partners.blank(n, _LISTED), Partners.blank(2, 2 * _LISTED)
    chain, chained = np.empty(n, np.int32), _SLOW_ROUND
    while len(live) > _FEW:
        report(JOINING, 1 - math.log(len(live), n))
        search(clusters, partners, live, _used_up(clusters, partners, live, pool), pool)
        least_size, before = clusters.traits[live, SIZE].min(), len(live)
        state = clusters, partners, live, least_size, chain, np.zeros(n, np.bool_), spare
        pool.run(partial(merge_listed, *state, pool.stopped))
        live = live[clusters.node_of[live] >= 0]
        if before - len(live) < _SLOW_ROUND:
            # Some inputs merge one pair a round. The chain takes ever longer turns at those.
            older, count = clusters.node_of[live], min(chained, len(live) - 1)
            pool.run(partial(merge_by_chain, clusters, live, count, pool.stopped))
            partners.radius[live[clusters.node_of[live] != older]] = -1
            live, chained = live[clusters.node_of[live] >= 0], 2 * chained
    return live


def _used_up(clusters: Clusters, partners: Partners, live: Indices, pool: Pool) -> Flags:
    flags = np.empty(len(live), np.bool_)

    def flag(start: int, stop: int) -> None:
        flag_used_up(clusters, partners, live[start:stop], flags[start:stop])

    pool.ranges(flag, len(live), 4096)
    return flags
