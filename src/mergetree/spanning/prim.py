"""Prim's algorithm on all pairs, for so few rows that any index costs more than it saves.

It also compiles in a fraction of the other engines' time, which a first run on a small table feels.
"""

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import (
    WIDTH,
    Lanes,
    bits,
    first_bit,
    highest,
    least,
    load,
    lowest,
    spread,
    store,
    where,
)
from mergetree.space.norms import SQUARES, distances_of, fold_lanes
from mergetree.space.points import Points
from mergetree.spanning.boruvka import Edges, ListRequest, Lists, Nearest, rows_needed
from mergetree.spanning.ranks import core_key, insert


def prim_edges(
    points: Points, copies: Array, min_samples: int, request: ListRequest | None = None
) -> Edges:
    """Span distinct rows whose key is a plain fold of their columns."""
    n, fold = len(points), points.norm.fold
    padded = -(-n // WIDTH) * WIDTH
    columns, core = np.zeros((points.rows.shape[1], padded)), np.zeros(n)
    columns[:, :n] = points.rows.T
    if length := min(
        max(rows_needed(copies, min_samples) - 1, request.length if request else 0), n
    ):
        lists = Lists.blank(n, length)
        _list_nearest(columns, fold, copies, min_samples, np.empty(padded), lists, core)
        if request:
            request.receive(Nearest(lists, np.arange(n, dtype=np.int32), points.norm))
    # Row numbers are floats here, since a choice between lanes is quickest where all are as wide.
    floors, best, sources = np.full((3, padded), np.inf)
    floors[:n] = core
    rows = np.arange(padded, dtype=float)
    ends, keys = np.empty((n - 1, 2), np.int32), np.empty(n - 1)
    count = _grow(columns, fold, floors, rows, best, sources, ends, keys)
    norm = points.norm
    return Edges(ends[:count], distances_of(norm, keys[:count]), distances_of(norm, core))


@inline
def _keys(columns: Floats, fold: int, place: int, start: int) -> Lanes:
    """Compute the keys from the row at one place to those from ``start`` on."""
    if fold == SQUARES:  # Known beforehand, it takes the choice out of the loop.
        return _fold(columns, SQUARES, place, start)
    return _fold(columns, fold, place, start)


@inline
def _fold(columns: Floats, fold: int, place: int, start: int) -> Lanes:
    total = spread(0.0)
    for column in range(len(columns)):
        others = load(columns, column * columns.shape[1] + start)
        total = fold_lanes(fold, total, others - spread(columns[column, np.uint64(place)]))
    return total


@kernel
def _list_nearest(
    columns: Floats,
    fold: int,
    copies: Array,
    min_samples: int,
    near: Floats,
    lists: Lists,
    core: Floats,
) -> None:
    n, length = lists.weight.shape
    for row in range(n):
        keys, found, limit = lists.weight[row], lists.neighbour[row], np.inf
        for place in range(length):
            keys[place], found[place] = np.inf, row
        for start in range(0, n, WIDTH):
            lanes = _keys(columns, fold, row, start)
            store(near, start, lanes)
            hits = bits(lanes < spread(limit))
            while hits:
                other = start + first_bit(hits)
                hits &= hits - 1
                if other < n and other != row:
                    limit = insert(keys, found, near[other], np.int32(other))
        core[row] = core_key(keys, found, copies, row, min_samples)


@kernel
def _grow(
    columns: Floats,
    fold: int,
    floors: Floats,
    rows: Floats,
    best: Floats,
    sources: Floats,
    ends: Indices,
    keys: Floats,
) -> int:
    """Add the nearest outside row to the tree, again and again. Returns the number of edges.

    The outside rows keep to the first places, with their ``best`` key to the tree and its source.
    A place whose floor is inf is never chosen.
    """
    newest = 0
    for edge in range(len(keys)):
        last, source, floor = len(keys) - edge, spread(rows[newest]), spread(floors[newest])
        floors[newest] = best[newest] = np.inf
        shortest = spread(np.inf)
        for block in range(last // WIDTH + 1):
            start = block * WIDTH
            key = highest(_keys(columns, fold, newest, start), highest(floor, load(floors, start)))
            known = load(best, start)
            store(sources, start, where(key < known, source, load(sources, start)))
            store(best, start, lowest(key, known))
            shortest = lowest(shortest, lowest(key, known))
        keys[edge] = least(shortest)
        if keys[edge] == np.inf:
            return edge  # What remains is further apart than float64 can say.
        for column in range(len(columns)):
            columns[column, newest] = columns[column, last]
        floors[newest], best[newest] = floors[last], best[last]
        rows[newest], sources[newest] = rows[last], sources[last]
        floors[last] = best[last] = np.inf
        newest = 0
        while not bits(load(best, newest) == spread(keys[edge])):
            newest += WIDTH
        newest += first_bit(bits(load(best, newest) == spread(keys[edge])))
        ends[edge, 0], ends[edge, 1] = sources[newest], rows[newest]
    return len(keys)
