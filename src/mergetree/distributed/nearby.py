"""The first pass of an approximate search, as a task for each band of neighbouring blocks.

A task gets its band's rows and those within their reach, and makes just the comparisons that one
machine would. So its lists are whole, and the same.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from distributed import Client, as_completed
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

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
_FEWEST_BLOCKS = 16
"""A smaller band would bring nearly as many rows within its reach."""


def list_on_workers(
    client: Client, space: Sketched, blocks: Blocks, query: Query, pool: Pool
) -> QueryResult:
    """Answer a query of all rows. Only as many bands are under way as there are threads."""
    n, threads = len(space), thread_count(client)
    is_near = blocks.within_reach(np.ones_like(blocks.gap, np.bool_), pool)
    most_rows = cells_per_task(client, _BYTES_PER_CELL) / max(space.origin.n_columns, 1)
    waiting = _bands(blocks, is_near, threads, most_rows)
    merged = QueryResult(Lists.blank(n, query.length), np.empty(n))
    running, finished, done = dict[Any, tuple[Indices, int]](), as_completed(), 0

    def submit(band: Indices) -> None:
        reached = np.append(band, np.setdiff1d(np.flatnonzero(is_near[band].any(axis=0)), band))
        rows = np.concatenate([blocks.members[block] for block in reached])
        sizes = np.array([len(blocks.members[block]) for block in reached])
        pairs, count = np.ix_(reached, reached), int(sizes[: len(band)].sum())
        members = np.split(np.arange(len(rows)), sizes.cumsum()[:-1])
        own = Blocks(members, np.where(is_near[pairs], 0.0, np.inf), blocks.remoteness[pairs])
        future = sent(client, _lists, _alone(space, rows), own, count, query.length)
        running[future] = rows, count
        finished.add(future)

    try:
        while waiting and len(running) < threads:
            submit(waiting.pop())
        for future in finished:
            (lists, worst_listed), (rows, count) = future.result(), running.pop(future)
            if waiting:
                submit(waiting.pop())
            found = rows[lists.neighbour], lists.weight, lists.radius, worst_listed
            for whole, part in zip((*merged.lists, merged.worst_listed), found, strict=True):
                whole[rows[:count]] = part
            report(query.stage, (done := done + count) / n)
    finally:
        client.cancel(list(running))
    return merged


def _bands(blocks: Blocks, is_near: Flags, count: int, most_rows: float) -> list[Indices]:
    """Cut the blocks into runs of equal work, and halve those that would bring too many rows."""
    sizes = np.array([len(rows) for rows in blocks.members])
    order = reverse_cuthill_mckee(csr_array(is_near), symmetric_mode=True)
    work = (sizes * (is_near @ sizes))[order].cumsum()
    waiting, bands = np.split(order, work.searchsorted(work[-1] * np.arange(1, count) / count)), []
    while waiting:
        band = waiting.pop()
        if len(band) > _FEWEST_BLOCKS and is_near[band].any(axis=0) @ sizes > most_rows:
            waiting += np.array_split(band, 2)
        elif len(band):
            bands.append(band)
    return bands


def _alone(space: Sketched, rows: Indices) -> Sketched:
    """Take some rows, without the array that they were borrowed from."""
    if not isinstance(space, Borrowed):
        return space.take(rows)
    given = space.given[space.chosen[rows]]
    return replace(space, given=given, chosen=np.arange(len(rows)), components=space.components[:0])


def _lists(space: Sketched, blocks: Blocks, count: int, length: int) -> QueryResult:
    """On a worker: list the neighbours of the first rows."""
    n = len(space)
    query = Query(
        np.arange(count),
        length,
        np.arange(n, dtype=np.int32),
        np.zeros(n),
        np.full(count, np.inf),
        None,
    )
    with Pool(1) as pool, one_blas_thread():
        blocks = blocks._replace(reach=len(blocks.members))
        return answer(nearby_tilers(space, pool)[0], blocks, query, pool)
