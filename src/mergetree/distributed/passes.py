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
from mergetree.spanning.tiles.survey import Answer, Question, reach_of

_WAITING_PER_THREAD, _SQUARE = 2, 4


def ask_workers(client: Client, bands: Bands, tier: int, question: Question) -> Answer:
    """Submit a few tasks at a time, so that the graph stays small, and merge what they find."""
    asking, length = question.asking, question.length
    blank = Lists(
        asking.astype(np.int32)[:, None].repeat(length, 1),
        np.full((len(asking), length), np.inf),
        np.full(len(asking), np.inf),
    )
    merged, first_asker = Answer(blank, blank.radius.copy()), np.searchsorted(asking, bands.starts)
    singles, pairs = _tasks((np.diff(first_asker) > 0).tolist())
    running, finished, done = dict[Any, tuple[Indices, Indices]](), as_completed(), 0

    def submit(waiting: Iterator[tuple[int, ...]]) -> None:
        room = _WAITING_PER_THREAD * thread_count(client) - len(running)
        for task in islice(waiting, max(room, 0)):
            rows, places = (
                np.concatenate([np.arange(ends[k], ends[k + 1]) for k in task])
                for ends in (bands.starts, first_asker)
            )
            asked = _narrowed(question, rows, places)
            # A ceiling can round a radius down, so a pass that must settle a doubt has none.
            if tier == 0 and question.known is None:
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
                _merge(merged, question, future.result(), *running.pop(future))
                done += 1
                report(question.stage, done / (len(singles) + len(pairs)))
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


def _narrowed(question: Question, rows: Indices, places: Indices) -> Question:
    asking, known = np.searchsorted(rows, question.asking[places]), question.known
    facts = question.component[rows], question.core[rows], question.horizon[places]
    return Question(asking, question.length, *facts, None if known is None else known[places])


def _merge(
    merged: Answer, question: Question, found: Answer, rows: Indices, places: Indices
) -> None:
    """Keep each row's best edges. The best of those dropped bounds what is no longer listed."""
    ours, theirs, length = merged.lists, found.lists, question.length
    neighbour = np.hstack([ours.neighbour[places], rows[theirs.neighbour]])
    weight = np.hstack([ours.weight[places], theirs.weight])
    reach = reach_of(
        Lists(neighbour, weight, theirs.radius), question.asking[places], question.core
    )
    order = reach.argsort(axis=1)
    dropped = reach[np.arange(len(places)), order[:, length]]
    ours.neighbour[places] = np.take_along_axis(neighbour, order[:, :length], 1)
    ours.weight[places] = np.take_along_axis(weight, order[:, :length], 1)
    ours.radius[places] = np.minimum.reduce([ours.radius[places], theirs.radius, dropped])
    merged.worst_listed[places] = np.minimum.reduce(
        [merged.worst_listed[places], found.worst_listed, dropped]
    )
