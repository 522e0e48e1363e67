"""Keep each row's lowest scores, as threads scan tiles in any order."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.atomics import lock, unlock
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, bits, first_bit, highest, load, spread, store
from mergetree.runtime.rowwise import by_parts
from mergetree.runtime.threads import Pool

_TINY = 1e-30


class Ranking(NamedTuple):
    """A heap for each row, with the highest score on top: a new pair must beat that."""

    scores: Floats
    neighbours: Indices
    locks: Indices
    limits: Floats
    """For each row, the score from which a pair need not be offered."""
    leeway: float
    """If above 0, a limit lies just above its top, so that of tied pairs the lowest rows stay."""

    @classmethod
    def blank(cls, tops: Floats, length: int, pool: Pool, *, settles_ties: bool) -> "Ranking":
        """Start with empty heaps, which take only scores below these."""
        n, rows = len(tops), np.arange(len(tops), dtype=np.int32)
        scores = by_parts(lambda part: tops[part, None], np.empty((n, length), tops.dtype), pool)
        itself = by_parts(lambda part: rows[part, None], np.empty((n, length), np.int32), pool)
        leeway = 2 * float(np.finfo(tops.dtype).eps) * settles_ties
        return cls(scores, itself, np.zeros(n, np.int32), tops, leeway)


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
    # A limit read without the lock may be stale, but only too high, which loses nothing.
    for place in range(len(held.rows)):
        held.limit[place] = ranking.limits[held.rows[place]]
    for other in range(len(others)):
        row = others[other]
        limit = ranking.limits[row] if mutual else values.dtype.type(-np.inf)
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
    """Put the pair in the row's heap if it belongs there, and return the new limit."""
    scores, neighbours = ranking.scores[row], ranking.neighbours[row]
    lock(ranking.locks, row)
    wins_tie = neighbour < neighbours[0] != row
    if score < scores[0] or (score == scores[0] and wins_tie):
        hole, child = 0, 1
        while child < len(scores):
            last = min(child + 1, len(scores) - 1)
            child += _is_above(scores[last], neighbours[last], scores[child], neighbours[child])
            if not _is_above(scores[child], neighbours[child], score, neighbour):
                break
            scores[hole], neighbours[hole] = scores[child], neighbours[child]
            hole, child = child, 2 * child + 1
        scores[hole], neighbours[hole] = score, neighbour
        room = (abs(scores[0]) + _TINY) * ranking.leeway if neighbours[0] != row else 0.0
        ranking.limits[row] = scores[0] + room
    limit: float = ranking.limits[row]
    unlock(ranking.locks, row)
    return limit


@inline
def _is_above(score: float, row: int, other_score: float, other: int) -> bool:
    return (score > other_score) | ((score == other_score) & (row > other))
