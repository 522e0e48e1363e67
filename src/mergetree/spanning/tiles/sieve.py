"""A screen in bytes for AVX2 without VNNI, which does those twice as fast as int16.

It bounds the snapped rows' q·q' from above. Each q is written as w p + e, where p is q / w rounded.
With N >= |q|,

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
    as_singles,
    bits,
    highest,
    load,
    spread,
    store,
)
from mergetree.runtime.processor import compiles_for
from mergetree.runtime.threads import Pool
from mergetree.space.points import Points
from mergetree.spanning.tiles.integers import IntegerFilter, Job, offer_flagged, read_limits
from mergetree.spanning.tiles.screening import PANEL, TILE, first_tile, is_flooded
from mergetree.spanning.tiles.snapping import RADIUS, Frame
from mergetree.spanning.tiles.tiler import panels

_FEWEST_COLUMNS = 96
_LEVELS, _LONGEST, _NORM = 90, 181, RADIUS + 100
_ROWS_AT_ONCE = 4  # With more, their sums would not fit the registers.
_RUN = 48
"""The words, of four columns each, that are summed in int16 before the sums are widened."""


@cache
def bytes_pay(columns: int) -> bool:
    """With AVX-512, the 16-bit filter is as quick as this."""
    return columns >= _FEWEST_COLUMNS and compiles_for("avx2") and not compiles_for("avx512bw")


class _Coarse(NamedTuple):
    words: Array
    """p + 90, four columns to an int32."""
    steps: Floats
    offsets: Floats
    """h - m."""


class _Panels(NamedTuple):
    """The held rows, 16 to a panel."""

    words: Array
    """p itself."""
    starts: Array
    """For each run, the int16 sums that take away what the other row's 90s add."""
    steps: Floats
    offsets: Floats


class ByteSieve(IntegerFilter):
    """Sieves a task's pairs for as long as that pays."""

    def __init__(self, points: Points, frame: Frame, pool: Pool) -> None:
        super().__init__(points, frame, pool)
        levels = self.snapped.levels
        shifted = np.empty(levels.shape, np.uint8)
        self.coarse = _Coarse(shifted.view(np.int32), *np.empty((2, len(levels)), np.float32))
        starts = np.zeros((len(levels), -(-levels.shape[1] // (4 * _RUN)), 2), np.int16)
        self._starts = starts.view(np.int32).reshape(len(levels), -1)

        def coarsen(start: int, stop: int) -> None:
            _coarsen(start, stop, levels, self.snapped.halves, shifted, starts, self.coarse)

        pool.ranges(coarsen, len(levels), 1024)

    def _roughly(self, job: Job, others: Indices) -> int:
        rows, coarse = job.screen.rows, self.coarse
        words = panels(coarse.words, rows)
        words.view(np.uint8)[...] -= _LEVELS
        held = _Panels(words, panels(self._starts, rows), coarse.steps[rows], coarse.offsets[rows])
        return _sweep(job, coarse, held, np.empty((_ROWS_AT_ONCE, WIDTH), np.int32), others)


@kernel
def _coarsen(
    start: int,
    stop: int,
    levels: Array,
    halves: Indices,
    shifted: Array,
    starts: Array,
    coarse: _Coarse,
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
        margin = _NORM * np.sqrt(error) + error / 2 + 2.0**-20 * _NORM**2
        coarse.offsets[row] = halves[row] - margin


@kernel
def _sweep(job: Job, coarse: _Coarse, held: _Panels, sums: Array, others: Indices) -> int:
    """Returns how many of the others are done."""
    screen, done, misses = job.screen, 0, 0
    if first_tile(screen) < TILE:
        return 0  # Nothing can be ruled out for a row whose list is not full.
    while done < len(others) and not job.state.stopped[0]:
        some = others[done : done + TILE]
        read_limits(job, some)
        for panel in range(len(held.words)):
            start = panel * WIDTH
            masks, shift = screen.masks[start // PANEL], start % PANEL
            for other in range(0 if shift else TILE):
                masks[other] = 0
            for first in range(0, len(some), _ROWS_AT_ONCE):
                _multiply(coarse, held, panel, some, first, sums)
                for other in range(first, min(first + _ROWS_AT_ONCE, len(some))):
                    place = np.uint64(other)
                    row = np.uint32(some[place])
                    products = as_singles(load(sums, (other - first) * WIDTH))
                    products = products * spread(coarse.steps[row]) * load(held.steps, start)
                    least = spread(coarse.offsets[row]) + load(held.offsets, start) - products
                    bar = highest(load(screen.limits, start), spread(screen.other_limits[place]))
                    masks[place] |= bits(least < bar) << shift
        misses += offer_flagged(job, some)
        done += len(some)
        if is_flooded(job.snapped, screen, misses, done):
            break
    return done


@inline
def _multiply(
    coarse: _Coarse, held: _Panels, panel: int, others: Indices, first: int, sums: Array
) -> None:
    """Put p·p' of four other rows and a panel in ``sums``."""
    last, width, runs = len(others) - 1, held.words.shape[1], held.starts.shape[1]
    row_a, row_b = coarse.words[others[first]], coarse.words[others[min(first + 1, last)]]
    row_c = coarse.words[others[min(first + 2, last)]]
    row_d = coarse.words[others[min(first + 3, last)]]
    for place in range(_ROWS_AT_ONCE):
        store(sums, place * WIDTH, spread(np.int32(0)))
    for run in range(runs):
        a = b = c = d = load(held.starts, (panel * runs + run) * WIDTH)
        for word in range(np.uint64(run * _RUN), np.uint64(min(run * _RUN + _RUN, width))):
            lanes = load(held.words, (panel * width + np.int64(word)) * WIDTH)
            a = add_byte_products(a, spread(row_a[word]), lanes)
            b = add_byte_products(b, spread(row_b[word]), lanes)
            c = add_byte_products(c, spread(row_c[word]), lanes)
            d = add_byte_products(d, spread(row_d[word]), lanes)
        _widen(sums, 0, a)
        _widen(sums, WIDTH, b)
        _widen(sums, 2 * WIDTH, c)
        _widen(sums, 3 * WIDTH, d)


@inline
def _widen(sums: Array, place: int, halves: Lanes) -> None:
    store(sums, place, add_pair_products(load(sums, place), halves, spread(np.int32(0x10001))))
