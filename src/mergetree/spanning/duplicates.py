"""Collapse identical rows, which no search can tell apart, and put them back afterwards."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.rowwise import full, in_parts, numbered
from mergetree.runtime.threads import Pool
from mergetree.space.bits import Bits
from mergetree.space.mixed import Mixed
from mergetree.space.periodic import Periodic
from mergetree.space.points import Points
from mergetree.spanning.boruvka import GRAIN, Edges

_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
Collapsible = Points | Periodic | Bits | Mixed
"""The spaces whose equal rows are searched only once."""


class Duplicates(NamedTuple):
    """The first of each kind of row, how often it occurs, and the later rows with their first."""

    distinct: Indices
    copies: Indices
    repeats: Indices
    originals: Indices

    def total(self, weights: Floats) -> Floats:
        """Sum the weights of each kind of row."""
        totals = weights.copy()
        np.add.at(totals, self.originals, weights[self.repeats])
        return totals[self.distinct]

    def spread(self, values: Array) -> Array:
        """Give all rows the value of their kind."""
        if not len(self.repeats):
            return values
        spread = np.empty(len(self.distinct) + len(self.repeats), values.dtype)
        spread[self.distinct] = values
        spread[self.repeats] = spread[self.originals]
        return spread

    def restore(self, edges: Edges) -> Edges:
        """Extend a forest on the distinct rows to all rows."""
        if not len(self.repeats):
            return edges
        core = self.spread(edges.core)
        ends = [self.distinct.take(edges.ends), np.column_stack([self.originals, self.repeats])]
        weights = [edges.weights, core[self.repeats]]
        return Edges(np.concatenate(ends), np.concatenate(weights), core)


def find_duplicates(rows: Array, pool: Pool) -> Duplicates:
    """Find the equal rows in an array of float64 or int64."""
    n, words = len(rows), rows.view(np.uint64)
    other_zero = np.uint64(1 << 63 if rows.dtype == float else 0)  # -0.0 equals 0.0.
    hashes, first = np.empty(n, np.uint32), numbered(n, pool)
    pool.ranges(lambda start, stop: _hash(start, stop, words, other_zero, hashes), n, GRAIN)
    suspects = _suspects(hashes, pool)
    table = np.full(2 * len(suspects), -1, np.int32)
    match = partial(_match, suspects, hashes, words, other_zero, table, first)
    if not (match() if len(suspects) < 16 * GRAIN else pool.run(match)):
        return Duplicates(first, full(n, 1, np.int32, pool), first[:0], first[:0])
    repeated = first != np.arange(n)
    distinct, repeats = (np.flatnonzero(flags).astype(np.int32) for flags in (~repeated, repeated))
    copies = np.bincount(first)[distinct].astype(np.int32)
    return Duplicates(distinct, copies, repeats, first[repeats])


def _suspects(hashes: Array, pool: Pool) -> Indices:
    """List the rows whose hash repeats, and a few more. The others need no comparing."""
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    is_crowded = np.zeros(min(256 << len(repeated).bit_length(), 2**24), np.bool_)
    mask = np.uint32(len(is_crowded) - 1)
    is_crowded[repeated & mask] = True

    def among(part: slice) -> Indices:
        return np.flatnonzero(is_crowded.take(hashes[part] & mask)) + int(part.start)

    return np.concatenate(in_parts(among, len(hashes), pool))


@inline
def _word(words: Array, other_zero: np.uint64, row: int, column: int) -> np.uint64:
    word: np.uint64 = words[row, column]
    return np.uint64(0) if word == other_zero else word


@kernel
def _hash(start: int, stop: int, words: Array, other_zero: np.uint64, hashes: Array) -> None:
    for row in range(start, stop):
        state = _MIX
        for column in range(words.shape[1]):
            word = _word(words, other_zero, row, column)
            state = (state ^ (state >> _HALF) ^ word ^ (word >> _HALF)) * _MIX
        hashes[row] = ((state ^ (state >> _HALF)) * _MIX) >> _HALF


@kernel
def _match(
    rows: Indices,
    hashes: Array,
    words: Array,
    other_zero: np.uint64,
    table: Indices,
    first: Indices,
) -> int:
    """Point each repeated row at its first, through an open hash table, and count them."""
    repeats = 0
    for row in rows:
        slot = hashes[row] * len(table) >> 32
        while table[slot] >= 0 and first[row] == row:
            other = table[slot]
            if hashes[other] == hashes[row] and _same(words, other_zero, row, other):
                first[row] = other
                repeats += 1
            slot = (slot + 1) % len(table)
        if first[row] == row:
            table[slot] = row
    return repeats


@inline
def _same(words: Array, other_zero: np.uint64, a: int, b: int) -> bool:
    differences = 0
    for column in range(words.shape[1]):
        differences += _word(words, other_zero, a, column) != _word(words, other_zero, b, column)
    return differences == 0
