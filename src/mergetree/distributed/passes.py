"""One pass of the tile engine as a task for each pair of bands."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from distributed import Client, as_completed

from mergetree.distributed.bands import Bands, thread_count
from mergetree.distributed.tasks import survey
from mergetree.runtime.arrays import Indices
from mergetree.runtime.progress import report
from mergetree.spanning.boruvka import Lists
from mergetree.spanning.tiles.survey import Answer, Question, reach_of

_WAITING_PER_THREAD = 3


def ask_workers(client: Client, bands: Bands, tier: int, question: Question) -> Answer:
    """Submit a few tasks at a time, so that the graph stays small, and merge what they find."""
    asking, length = question.asking, question.length
    blank = Lists(
        asking.astype(np.int32)[:, None].repeat(length, 1),
        np.full((len(asking), length), np.inf),
        np.full(len(asking), np.inf),
    )
    merged, first_asker = Answer(blank, blank.radius.copy()), np.searchsorted(asking, bands.starts)
    is_asked = np.diff(first_asker) > 0
    total = (len(is_asked) * (len(is_asked) + 1) - (~is_asked).sum() * ((~is_asked).sum() + 1)) // 2
    pairs, running, finished = (
        _pairs(is_asked.tolist()),
        dict[Any, tuple[Indices, Indices]](),
        as_completed(),
    )

    def submit(count: int) -> None:
        for pair in islice(pairs, max(count, 0)):
            rows, places = (
                np.concatenate([np.arange(ends[k], ends[k + 1]) for k in pair])
                for ends in (bands.starts, first_asker)
            )
            first, second, *_ = *(bands.futures[k] for k in pair), None
            future = client.submit(
                survey, tier, _narrowed(question, rows, places), first, second, pure=False
            )
            running[future] = rows, places
            finished.add(future)

    try:
        submit(_WAITING_PER_THREAD * thread_count(client))
        for done, future in enumerate(finished, 1):
            _merge(merged, question, future.result(), *running.pop(future))
            report(question.stage, done / total)
            submit(_WAITING_PER_THREAD * thread_count(client) - len(running))
    finally:
        client.cancel(list(running))
    return merged


def _pairs(is_asked: list[bool]) -> Iterator[tuple[int, ...]]:
    """Walk in squares, so that tasks near in time share bands.

    Tasks within one band come first, while the bands travel, and last, to even out the finish.
    """
    count, side = len(is_asked), 4
    singles = [(k,) for k in range(count) if is_asked[k]]
    yield from singles[: len(singles) // 2]
    for top in range(0, count, side):
        for left in range(top, count, side):
            for i in range(top, min(top + side, count)):
                yield from (
                    (i, j)
                    for j in range(max(left, i + 1), min(left + side, count))
                    if is_asked[i] or is_asked[j]
                )
    yield from singles[len(singles) // 2 :]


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
