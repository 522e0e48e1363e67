"""The first pass of an approximate search, as a task for each band of neighbouring blocks.

A task gets its band's rows and those within their reach, and makes just the comparisons that one
machine would. So its lists are whole, and the same.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from distributed import Client, as_completed
from scipy.sparse import csr_array

from mergetree.distributed.bands import cells_per_task, sent, thread_count
from mergetree.runtime.arrays import Flags, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.progress import report
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed
from mergetree.spanning.boruvka import Lists
from mergetree.spanning.tiles.blocks import Blocks
from mergetree.spanning.tiles.nearby import Sketched
from mergetree.spanning.tiles.survey import Query, QueryResult, answer
from mergetree.spanning.tiles.tilers import nearby_tilers

_BYTES_PER_CELL = 40
"""A task holds about 20, and may use half of its memory."""
_SMOOTHINGS = 60
_FEWEST_BLOCKS = 16
"""A smaller band would bring nearly as many rows within its reach."""


def list_on_workers(
    client: Client, space: Sketched, blocks: Blocks, query: Query, pool: Pool
) -> QueryResult:
    """Answer a query of all rows. Only as many bands are under way as there are threads."""
    n, threads = len(space), thread_count(client)
    is_near = blocks.within_reach(blocks.open_pairs(blocks.owners(query.component)), pool)
    most_rows = cells_per_task(client, _BYTES_PER_CELL) / max(space.origin.n_columns, 1)
    waiting = _bands(blocks, is_near, threads, most_rows)
    merged = QueryResult(Lists.blank(n, query.length), np.empty(n))
    running, finished, done = dict[Any, tuple[Indices, Indices]](), as_completed(), 0

    def submit(band: Indices) -> None:
        reached = np.union1d(band, np.flatnonzero(is_near[band].any(axis=0)))
        # The rows keep their order, by which ties are settled.
        rows, asking = (
            np.sort(np.concatenate([blocks.members[k] for k in each])) for each in (reached, band)
        )
        places, pairs = np.empty(n, np.intp), np.ix_(reached, reached)
        places[rows] = np.arange(len(rows))
        members = [places[blocks.members[block]] for block in reached]
        gap = np.where(is_near[pairs], 0.0, np.inf)
        own = Blocks(members, gap, blocks.remoteness[pairs], len(members))
        future = sent(client, _lists, _alone(space, rows), own, places[asking], query.length)
        running[future] = rows, asking
        finished.add(future)

    try:
        while waiting and len(running) < threads:
            submit(waiting.pop())
        for future in finished:
            (lists, worst_listed), (rows, asking) = future.result(), running.pop(future)
            if waiting:
                submit(waiting.pop())
            found = rows[lists.neighbour], lists.weight, lists.radius, worst_listed
            for whole, part in zip((*merged.lists, merged.worst_listed), found, strict=True):
                whole[asking] = part
            report(query.stage, (done := done + len(asking)) / n)
    finally:
        client.cancel(list(running))
    return merged


def _bands(blocks: Blocks, is_near: Flags, count: int, most_rows: float) -> list[Indices]:
    """Cut the blocks into so many bands of equal work, and halve any that bring too many rows."""
    sizes = np.array([len(rows) for rows in blocks.members])
    work, waiting, bands = sizes * (is_near @ sizes), [(np.arange(len(sizes)), count)], []
    while waiting:
        band, shares = waiting.pop()
        if len(band) > _FEWEST_BLOCKS and is_near[band].any(axis=0) @ sizes > most_rows:
            shares = max(shares, 2)
        if min(shares, len(band)) == 1:
            bands.append(band)
            continue
        band, first = band[_lengthwise(is_near[np.ix_(band, band)])], shares // 2
        sums = work[band].cumsum()
        cut = np.clip(sums.searchsorted(sums[-1] * first / shares), 1, len(band) - 1)
        waiting += [(band[:cut], first), (band[cut:], shares - first)]
    return bands


def _lengthwise(is_near: Flags) -> Indices:
    """Order blocks so that a cut parts few near pairs, which both sides would have to compare."""
    graph = csr_array(is_near | np.eye(len(is_near), dtype=np.bool_), dtype=float)
    values, degrees = np.random.default_rng(0).normal(size=len(is_near)), graph.sum(axis=1)
    for _ in range(_SMOOTHINGS):
        values = graph @ values / degrees
        values -= values.mean()
    return values.argsort()


def _alone(space: Sketched, rows: Indices) -> Sketched:
    """Take some rows, without the array that they were borrowed from."""
    if not isinstance(space, Borrowed):
        return space.take(rows)
    given = space.given[space.chosen[rows]]
    return replace(space, given=given, chosen=np.arange(len(rows)), components=space.components[:0])


def _lists(space: Sketched, blocks: Blocks, rows: Indices, length: int) -> QueryResult:
    """On a worker: list the neighbours of these rows."""
    query = Query.for_nearest(rows, length, len(space), settles_ties=True)
    with Pool(1) as pool, one_blas_thread():
        return answer(nearby_tilers(space, pool)[0], blocks, query, pool)
