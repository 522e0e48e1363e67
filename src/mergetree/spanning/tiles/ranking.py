"""Keep each row's lowest scores, as threads scan tiles in any order."""

from typing import Any, NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.atomics import lock, unlock
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, bits, first_bit, highest, load, spread, store
from mergetree.runtime.rowwise import by_parts
from mergetree.runtime.threads import Pool


class Ranking(NamedTuple):
    """A heap for each row, with the highest score on top: a new pair must beat that."""

    scores: Floats
    neighbours: Indices
    locks: Indices

    @classmethod
    def blank(cls, n: int, length: int, query_rows: Indices, dtype: Any, pool: Pool) -> "Ranking":
        """Start with empty heaps. A row that is not asking has a top that nothing beats."""
        tops, rows = np.full((n, 1), -np.inf, dtype), np.arange(n, dtype=np.int32)[:, None]
        tops[query_rows] = np.inf
        scores = by_parts(tops.__getitem__, np.empty((n, length), dtype), pool)
        itself = by_parts(rows.__getitem__, np.empty((n, length), np.int32), pool)
        return cls(scores, itself, np.zeros(n, np.int32))


def padded_rows(rows: Indices, width: int = WIDTH) -> Indices:
    """Repeat the last row until the lanes are full."""
    return rows.take(np.arange(-(-len(rows) // width) * width), mode="clip")


class PassState(NamedTuple):
    """What the scans of one pass share."""

    ranking: Ranking
    component: Indices
    floor: Floats
    """No pair with a row may score less than this: its core distance, as a score."""
    stopped: Flags


class Held(NamedTuple):
    """The rows that a task holds, with what the scan reads of them laid out for lanes."""

    rows: Indices
    component: Indices
    floor: Floats
    offset: Floats
    limit: Floats

    @classmethod
    def of(cls, rows: Indices, state: PassState) -> "Held":
        """Gather the rows' data. Spare lanes are infinitely far away."""
        lanes, component, floor = padded_rows(rows), state.component, state.floor
        offset, limit = np.zeros((2, len(lanes)), floor.dtype)
        held = cls(rows, component[lanes], floor[lanes], offset, limit)
        held.floor[len(rows) :] = held.offset[len(rows) :] = np.inf
        return held


@kernel
def scan(
    values: Floats, held: Held, others: Indices, offsets: Floats, mutual: bool, state: PassState
) -> None:
    """Offer each pair from two components to its held row and, if mutual, to the other too.

    A pair's score is ``values[other, place] + (offsets[other] + held.offset[place])``.
    """
    ranking, width = state.ranking, values.shape[1]
    # A top read without the lock may be stale, but only too high, which loses nothing.
    for place in range(len(held.rows)):
        held.limit[place] = ranking.scores[held.rows[place], 0]
    for other in range(len(others)):
        row = others[other]
        limit = ranking.scores[row, 0] if mutual else values.dtype.type(-np.inf)
        offset, floor = spread(offsets[other]), spread(state.floor[row])
        home = spread(state.component[row])
        for start in range(0, len(held.limit), WIDTH):
            score = load(values, other * width + start) + (offset + load(held.offset, start))
            bar = highest(load(held.limit, start), spread(limit))
            if not bits(score < bar):
                continue
            score = highest(highest(score, floor), load(held.floor, start))
            hits = bits((score < bar) & (load(held.component, start) != home))
            store(values, other * width + start, score)
            while hits:
                place = start + first_bit(hits)
                hits &= hits - 1
                if values[other, place] < held.limit[place]:
                    held.limit[place] = offer(ranking, held.rows[place], values[other, place], row)
                if values[other, place] < limit:
                    limit = offer(ranking, row, values[other, place], held.rows[place])


@inline
def offer(ranking: Ranking, row: int, score: float, neighbour: int) -> float:
    """Put the pair in the row's heap if it belongs there, and return the new top."""
    scores, neighbours = ranking.scores[row], ranking.neighbours[row]
    lock(ranking.locks, row)
    if score < scores[0]:
        hole, child = 0, 1
        while child < len(scores):
            child += child + 1 < len(scores) and scores[child + 1] > scores[child]
            if scores[child] <= score:
                break
            scores[hole], neighbours[hole] = scores[child], neighbours[child]
            hole, child = child, 2 * child + 1
        scores[hole], neighbours[hole] = score, neighbour
    top: float = scores[0]
    unlock(ranking.locks, row)
    return top
