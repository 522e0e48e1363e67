"""One pass of the tile engine as a task for each pair of bands."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

import numpy as np
from distributed import Client, as_completed

from mergetree.distributed.bands import Bands, thread_count
from mergetree.distributed.tasks import survey
from mergetree.runtime.arrays import Indices
from mergetree.runtime.progress import report
from mergetree.spanning.boruvka import Lists
from mergetree.spanning.tiles.survey import Query, QueryResult, reach_of

_WAITING_PER_THREAD, _SQUARE = 2, 4


def ask_workers(client: Client, bands: Bands, tier: int, query: Query) -> QueryResult:
    """Submit a few tasks at a time, so that the graph stays small, and merge what they find."""
    query_rows, length = query.query_rows, query.length
    blank = Lists(
        query_rows.astype(np.int32)[:, None].repeat(length, 1),
        np.full((len(query_rows), length), np.inf),
        np.full(len(query_rows), np.inf),
    )
    merged, first_asker = (
        QueryResult(blank, blank.radius.copy()),
        np.searchsorted(query_rows, bands.starts),
    )
    singles, pairs = _tasks((np.diff(first_asker) > 0).tolist())
    running, finished, done = dict[Any, tuple[Indices, Indices]](), as_completed(), 0

    def submit(waiting: Iterator[tuple[int, ...]]) -> None:
        room = _WAITING_PER_THREAD * thread_count(client) - len(running)
        for task in islice(waiting, max(room, 0)):
            rows, places = (
                np.concatenate([np.arange(ends[k], ends[k + 1]) for k in task])
                for ends in (bands.starts, first_asker)
            )
            asked = _narrowed(query, rows, places)
            # A ceiling can round a radius down, so a pass that must settle a doubt has none.
            if tier == 0 and query.known is None:
                asked = asked._replace(ceiling=merged.lists.weight[places, -1])
            first, second, *_ = *(bands.futures[k] for k in task), None
            future = client.submit(survey, tier, asked, first, second, pure=False)
            running[future] = rows, places
            finished.add(future)

    try:
        # Each band first fills its own rows' lists, which few pairs across bands then improve.
        for waiting in map(iter, (singles, pairs)):
            submit(waiting)
            for future in finished:
                _merge(merged, query, future.result(), *running.pop(future))
                done += 1
                report(query.stage, done / (len(singles) + len(pairs)))
                submit(waiting)
    finally:
        client.cancel(list(running))
    return merged


def _tasks(is_asked: list[bool]) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]]]:
    """List the bands, and their pairs in squares, so that tasks near in time share bands."""
    bands = range(len(is_asked))
    pairs = [(i, j) for i, j in combinations(bands, 2) if is_asked[i] or is_asked[j]]
    pairs.sort(key=lambda pair: (pair[0] // _SQUARE, pair[1] // _SQUARE))
    return [(k,) for k in bands if is_asked[k]], [*pairs]


def _narrowed(query: Query, rows: Indices, places: Indices) -> Query:
    query_rows, known = np.searchsorted(rows, query.query_rows[places]), query.known
    facts = query.component[rows], query.core[rows], query.horizon[places]
    return Query(query_rows, query.length, *facts, None if known is None else known[places])


def _merge(
    merged: QueryResult, query: Query, found: QueryResult, rows: Indices, places: Indices
) -> None:
    """Keep each row's best edges. The best of those dropped bounds what is no longer listed."""
    ours, theirs, length = merged.lists, found.lists, query.length
    neighbour = np.hstack([ours.neighbour[places], rows[theirs.neighbour]])
    weight = np.hstack([ours.weight[places], theirs.weight])
    reach = reach_of(Lists(neighbour, weight, theirs.radius), query.query_rows[places], query.core)
    order = reach.argsort(axis=1)
    dropped = reach[np.arange(len(places)), order[:, length]]
    ours.neighbour[places] = np.take_along_axis(neighbour, order[:, :length], 1)
    ours.weight[places] = np.take_along_axis(weight, order[:, :length], 1)
    ours.radius[places] = np.minimum.reduce([ours.radius[places], theirs.radius, dropped])
    merged.worst_listed[places] = np.minimum.reduce(
        [merged.worst_listed[places], found.worst_listed, dropped]
    )
