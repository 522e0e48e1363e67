"""A sieve before the 16-bit filter: the product in bytes, which AVX2 does twice as fast.

It only bounds that filter's q·q' from above, and has it computed wherever the bound leaves a pair
a chance. So the lists are those of ``integers.py`` to the bit.

Each q is written as w p + e, where p is q / w rounded. With N = 32800 >= |q|,

    q·q' = w w' p·p' + e·q' + q·e' - e·e' <= w w' p·p' + m + m',  where m = N|e| + |e|²/2.

Each m also holds 2⁻²⁰ N², for the float32 roundings of that sum. The step w keeps |p| <= 90 in each
column, so that no sum of two products with p + 90 saturates an int16. It also keeps |p| <= 181 over
the columns that share an int16 sum, so that the sum is right although it wraps on the way.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import (
    WIDTH,
    Lanes,
    add_byte_products,
    add_pair_products,
    added,
    as_singles,
    bits,
    first_bit,
    highest,
    load,
    spread,
    store,
)
from mergetree.runtime.processor import compiles_for
from mergetree.runtime.threads import Pool
from mergetree.space.points import Points
from mergetree.spanning.tiles.integers import TILE_ROWS, IntegerProduct, Rounded, arrange
from mergetree.spanning.tiles.ranking import Held, PassState, scan

_FEWEST_COLUMNS = 96
_LEVELS, _LONGEST, _NORM = 90, 181, 32800
_ROWS_AT_ONCE = 4  # With more, their sums would not fit the registers.
_RUN = 48
"""The words, of four columns each, that are summed in int16 before the sums are widened."""
_MOST_PASSED = 1 / 12
"""Where a greater share of the pairs gets through, computing them singly costs the gain."""


@cache
def bytes_pay(columns: int) -> bool:
    """With AVX-512, the 16-bit filter is as quick as this."""
    return columns >= _FEWEST_COLUMNS and compiles_for("avx2") and not compiles_for("avx512bw")


class _Coarse(NamedTuple):
    words: Array
    """p + 90, four columns to an int32."""
    steps: Floats
    margins: Floats


class _Panels(NamedTuple):
    """The held rows, 16 to a panel."""

    words: Array
    """p itself."""
    starts: Array
    """For each run, the int16 sums that take away what the other row's 90s add."""
    steps: Floats
    margins: Floats
    factors: Floats


class ByteSieve(IntegerProduct):
    """Sieves a task's pairs for as long as that pays, and leaves the rest to the 16-bit filter."""

    padding = 2 * WIDTH

    def __init__(self, points: Points, pool: Pool) -> None:
        super().__init__(points, pool)
        levels = self.rounded.pairs.view(np.int16)
        shifted = np.empty(levels.shape, np.uint8)
        self.coarse = _Coarse(shifted.view(np.int32), *np.empty((2, len(levels)), np.float32))
        self._starts = np.zeros((len(levels), -(-levels.shape[1] // (4 * _RUN)), 2), np.int16)

        def coarsen(start: int, stop: int) -> None:
            _coarsen(start, stop, levels, shifted, self._starts, self.coarse)

        pool.ranges(coarsen, len(levels), 1024)

    def sweep(self, held: Held, others: Indices, mutual: bool, state: PassState) -> None:
        # Lists tighten as they go, so the sieve tries again after ever longer stretches without it.
        stretch = 4 * TILE_ROWS
        while len(others := others[self._sieve(held, others, mutual, state) :]):
            super().sweep(held, others[:stretch], mutual, state)
            if len(others) <= stretch or state.stopped[0]:
                return
            others, stretch = others[stretch:], 2 * stretch

    def _sieve(self, held: Held, others: Indices, mutual: bool, state: PassState) -> int:
        lanes, coarse = self.lanes_of(held, WIDTH), self.coarse
        starts = self._starts.view(np.int32).reshape(len(coarse.words), -1)
        words, tile = self.workspace(len(lanes), coarse.words.shape[1], WIDTH)
        firsts = np.empty((len(words), starts.shape[1], WIDTH), np.int32)
        arrange(coarse.words, lanes, words)
        arrange(starts, lanes, firsts)
        words.view(np.uint8)[...] -= _LEVELS
        factors = -self.rounded.steps[lanes]
        panels = _Panels(words, firsts, coarse.steps[lanes], coarse.margins[lanes], factors)
        job = self.rounded, coarse, panels, np.empty((_ROWS_AT_ONCE, WIDTH), np.int32), tile
        return _sweep(*job, held, others, self.rounded.offsets[others], mutual, state)


@kernel
def _coarsen(
    start: int, stop: int, levels: Array, shifted: Array, starts: Array, coarse: _Coarse
) -> None:
    width = levels.shape[1]
    for row in range(start, stop):
        q, step = levels[row], 1.0
        for first in range(0, width, 4 * _RUN):
            low = high = largest = 0
            for word in range(first // 4, min(first // 4 + _RUN, width // 4)):
                a, b, c, d = q[4 * word], q[4 * word + 1], q[4 * word + 2], q[4 * word + 3]
                low, high = low + a * a + b * b, high + c * c + d * d
                largest = max(largest, abs(a), abs(b), abs(c), abs(d))
            # Rounding lengthens p by at most half a step in each of a sum's columns.
            longest = _LONGEST - np.sqrt(2 * _RUN) / 2 - 0.1
            step = max(step, largest / _LEVELS, np.sqrt(max(low, high)) / longest)
        coarse.steps[row] = step
        step, error = np.float64(coarse.steps[row]), 0.0
        for column in range(width):
            p = np.rint(q[column] / step)
            shifted[row, column], error = np.int32(p) + _LEVELS, error + (q[column] - step * p) ** 2
            starts[row, column // (4 * _RUN), column >> 1 & 1] -= _LEVELS * np.int32(p)
        coarse.margins[row] = _NORM * np.sqrt(error) + error / 2 + 2.0**-20 * _NORM**2


@kernel
def _sweep(
    rounded: Rounded,
    coarse: _Coarse,
    panels: _Panels,
    sums: Array,
    tile: Floats,
    held: Held,
    others: Indices,
    offsets: Floats,
    mutual: bool,
    state: PassState,
) -> int:
    """Returns how many of the others are done."""
    tops = state.ranking.scores
    for place in range(len(held.rows)):
        held.limit[place] = tops[held.rows[place], 0]
        if held.limit[place] == np.inf:
            return 0  # Nothing can be ruled out for a row whose list is not full.
    for start in range(0, len(others), TILE_ROWS):
        some, passed = others[start : start + TILE_ROWS], 0
        for panel in range(len(panels.words)):
            column = panel * WIDTH
            for first in range(0, len(some), _ROWS_AT_ONCE):
                _multiply(coarse, panels, panel, some, first, sums)
                for other in range(first, min(first + _ROWS_AT_ONCE, len(some))):
                    row = np.uint32(some[np.uint64(other)])
                    rough = as_singles(load(sums, (other - first) * WIDTH))
                    rough = rough * spread(coarse.steps[row]) * load(panels.steps, column)
                    rough = rough + (spread(coarse.margins[row]) + load(panels.margins, column))
                    # From here on as in the 16-bit filter, whose roundings are monotone.
                    rough = rough * spread(rounded.steps[row]) * load(panels.factors, column)
                    rough = rough + (spread(rounded.offsets[row]) + load(held.offset, column))
                    limit = tops[row, 0] if mutual else np.float32(-np.inf)
                    is_near = rough < highest(load(held.limit, column), spread(limit))
                    is_foreign = load(held.component, column) != spread(state.component[row])
                    hits = bits(is_near & is_foreign)
                    store(tile, other * tile.shape[1] + column, spread(np.float32(np.inf)))
                    while hits:
                        place = column + first_bit(hits)
                        hits, passed = hits & (hits - 1), passed + 1
                        exact = np.float32(_product(rounded.pairs, row, held.rows[place]))
                        tile[other, place] = exact * rounded.steps[row] * panels.factors[place]
            if state.stopped[0] or passed > _MOST_PASSED * TILE_ROWS * WIDTH * (panel + 8):
                return start
        scan(tile, held, some, offsets[start : start + TILE_ROWS], mutual, state)
    return len(others)


@inline
def _multiply(
    coarse: _Coarse, panels: _Panels, panel: int, others: Indices, first: int, sums: Array
) -> None:
    """Put p·p' of four other rows and a panel in ``sums``."""
    last, width, runs = len(others) - 1, panels.words.shape[1], panels.starts.shape[1]
    row_a, row_b = coarse.words[others[first]], coarse.words[others[min(first + 1, last)]]
    row_c = coarse.words[others[min(first + 2, last)]]
    row_d = coarse.words[others[min(first + 3, last)]]
    for place in range(_ROWS_AT_ONCE):
        store(sums, place * WIDTH, spread(np.int32(0)))
    for run in range(runs):
        a = b = c = d = load(panels.starts, (panel * runs + run) * WIDTH)
        for word in range(np.uint64(run * _RUN), np.uint64(min(run * _RUN + _RUN, width))):
            held = load(panels.words, (panel * width + np.int64(word)) * WIDTH)
            a = add_byte_products(a, spread(row_a[word]), held)
            b = add_byte_products(b, spread(row_b[word]), held)
            c = add_byte_products(c, spread(row_c[word]), held)
            d = add_byte_products(d, spread(row_d[word]), held)
        _widen(sums, 0, a)
        _widen(sums, WIDTH, b)
        _widen(sums, 2 * WIDTH, c)
        _widen(sums, 3 * WIDTH, d)


@inline
def _widen(sums: Array, place: int, halves: Lanes) -> None:
    store(sums, place, add_pair_products(load(sums, place), halves, spread(np.int32(0x10001))))


@inline
def _product(pairs: Array, a: np.uint32, b: int) -> int:
    """Compute q·q' of one pair."""
    total, width = spread(np.int32(0)), pairs.shape[1]
    for pair in range(0, width, WIDTH):
        ours, theirs = load(pairs, a * width + pair), load(pairs, b * width + pair)
        total = add_pair_products(total, ours, theirs)
    product: int = added(total)
    return product
