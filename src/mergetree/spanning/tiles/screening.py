"""Flag the few pairs of a tile whose snapped score may be below a limit.

With VNNI, bytes multiply twice as fast as int16. A *zoom* turns q into bytes b: it subtracts a
centre among the held rows, multiplies by f <= 1, clamps and rounds. As for snapping itself,

    |b - b'| <= f |q - q'| + √d,

so a limit on the score becomes a limit on the bytes' own score, which is called a *reach*.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline
from mergetree.runtime.lanes import (
    WIDTH,
    Lanes,
    add_pair_products,
    add_quad_products,
    aligned,
    bits,
    highest,
    load,
    spread,
)
from mergetree.runtime.prefetching import prefetch
from mergetree.runtime.processor import compiles_for
from mergetree.spanning.tiles.snapping import Snapped

PANEL, TILE = 2 * WIDTH, 192
"""Held rows lie so many side by side, and meet so many others at a time."""
_HAS_32_REGISTERS = compiles_for("avx512f")
_AT_ONCE = 6 if _HAS_32_REGISTERS else 3
_FIRST_TILE = 12
_LARGEST_BYTE, _SHIFT = 127, 15
_UNCLAMPED = 0.8
"""Of the widest column. Clamping a few values loses less than a coarser step for all would."""
_FURTHEST = 2.0**30
_AHEAD, _CACHE_LINE = 6, 16


class Screen(NamedTuple):
    """One task's held rows and its current tile of others, in bytes or in int16."""

    rows: Indices
    """The last is repeated until the panels are full."""
    limits: Floats
    """For each held row, the score below which a pair is of interest."""
    other_limits: Floats
    masks: Indices
    """For each panel and other row, a bit for each held row."""
    centre: Indices
    highs: Indices
    zoom: Indices
    """f in units of 2⁻¹⁵, as its only entry. It is 0 where the rows stay in int16."""
    panels: Array
    starts: Indices
    """-h of each held row, at which its sums start."""
    reaches: Indices
    others: Array
    other_bytes: Array
    """The same memory."""
    other_halves: Indices
    other_reaches: Indices

    @classmethod
    def of(cls, snapped: Snapped, rows: Indices, limits: Floats) -> "Screen":
        """Make room for these held rows."""
        count, width = -(-len(rows) // PANEL), snapped.words.shape[1]
        padded, padded_limits = (
            np.empty(count * PANEL, np.int32),
            np.empty(count * PANEL, np.float32),
        )
        padded[: len(rows)], padded[len(rows) :] = rows, rows[-1]
        padded_limits[: len(rows)], padded_limits[len(rows) :] = limits, -np.inf
        # Each use writes these before it reads them. To clear them, NumPy would give up the GIL.
        others = np.empty((TILE, width), np.int32)
        return cls(
            padded,
            padded_limits,
            np.full(TILE, -np.inf, np.float32),
            np.empty((count, TILE), np.int32),
            np.empty(2 * width, np.int32),
            np.empty(2 * width, np.int32),
            np.zeros(1, np.int32),
            aligned((count, width, PANEL), np.int32, np.empty),
            np.empty(count * PANEL, np.int32),
            np.empty(count * PANEL, np.int32),
            others,
            others.view(np.int8),
            *np.empty((2, TILE), np.int32),
        )


def has_vnni() -> bool:
    """Say whether this processor multiplies four pairs of bytes in one instruction."""
    return compiles_for("avx512vnni")


def in_turns(
    others: Indices, rough: Callable[[Indices], int], fine: Callable[[Indices], int]
) -> None:
    """Pass over the others roughly for as long as that pays. Each says how many it has done.

    Limits tighten as they go, so it tries again after ever longer stretches.
    """
    stretch = 4 * TILE
    while len(others := others[rough(others) :]):
        if fine(others[:stretch]) < stretch:
            return
        others, stretch = others[stretch:], 2 * stretch
        if not len(others):
            return


@inline
def is_flooded(snapped: Snapped, screen: Screen, misses: int, done: int) -> bool:
    """Say whether scoring the pairs that were flagged in vain has cost what bytes have saved."""
    saved = (done + 2 * TILE) * len(screen.rows) * snapped.columns
    return misses * (1200 + 4 * snapped.columns) > saved


@inline
def first_tile(screen: Screen) -> int:
    """While a list is not full every pair is flagged, so then the tiles start short and grow."""
    for place in range(len(screen.limits)):
        if screen.limits[place] == np.inf:
            return _FIRST_TILE
    return TILE


@inline
def hold(snapped: Snapped, screen: Screen, others: Indices, in_bytes: bool) -> None:
    """Lay the held rows out in panels."""
    screen.zoom[0] = _zoom(snapped, screen, others) if in_bytes else 0
    for place in range(len(screen.rows)):
        screen.starts[place] = -_enter(snapped, screen, screen.rows[place], 0)[0]
        for word in range(_words(snapped, screen)):
            # The instruction takes one side without a sign, so that side has 128 added.
            value = screen.others[0, word] ^ (-0x7F7F7F80 if in_bytes else 0)
            screen.panels[place // PANEL, word, place % PANEL] = value


@inline
def _zoom(snapped: Snapped, screen: Screen, others: Indices) -> int:
    """Centre on the held rows, and take in those others that could be near enough to matter."""
    lows, highs, levels = screen.centre, screen.highs, snapped.levels
    for column in range(levels.shape[1]):
        lows[column] = highs[column] = levels[screen.rows[0], column]
    for row in screen.rows:
        for column in range(levels.shape[1]):
            lows[column] = min(lows[column], np.int32(levels[np.uint32(row), column]))
            highs[column] = max(highs[column], np.int32(levels[np.uint32(row), column]))
    own = widest = 0
    for column in range(levels.shape[1]):
        own = max(own, (highs[column] - lows[column]) // 2)
        screen.centre[column] = (highs[column] + lows[column]) // 2
    for place in range(0, len(others), len(others) // 8 + 1):
        for column in range(levels.shape[1]):
            widest = max(widest, abs(levels[others[place], column] - screen.centre[column]))
    reach = 0.0
    for limit in screen.limits:
        reach = max(reach, np.sqrt(2 * max(limit, 0)))
    width = max(_UNCLAMPED * max(own, min(widest, own + reach)), _LARGEST_BYTE)
    return int((_LARGEST_BYTE << _SHIFT) / width)


@inline
def _words(snapped: Snapped, screen: Screen) -> int:
    return (snapped.columns + 3) // 4 if screen.zoom[0] else (snapped.columns + 1) // 2


@inline
def _enter(snapped: Snapped, screen: Screen, row: int, place: int) -> tuple[int, int]:
    """Put a row in the tile. Returns its h, and what the other side's 128s add to its products."""
    source, target, factor = np.uint32(row), np.uint32(place), screen.zoom[0]
    if not factor:
        for word in range(snapped.words.shape[1]):
            screen.others[target, word] = snapped.words[source, word]
        return snapped.halves[source], 0
    total = squares = np.int32(0)
    for column in range(snapped.levels.shape[1]):
        moved = np.int32(snapped.levels[source, column] - screen.centre[column])
        exact = np.int32(moved * factor)
        zoomed = np.int32(np.int32(exact + (1 << _SHIFT - 1)) >> _SHIFT)
        level = min(max(zoomed, np.int32(-_LARGEST_BYTE)), np.int32(_LARGEST_BYTE))
        screen.other_bytes[target, column] = level
        total, squares = np.int32(total + level), np.int32(squares + np.int32(level * level))
    return int(squares) // 2, 128 * int(total)


@inline
def _reach(limit: float, factor: float, blur: float) -> np.int32:
    """Every pair that scores below the limit has a score below this on the screen."""
    length = factor * np.sqrt(2 * (max(limit, 0.0) + 1)) + blur
    reach = min(length * length / 2 + 2, _FURTHEST)
    return np.int32(reach if limit > -np.inf else -1)


@inline
def flag_pairs(snapped: Snapped, screen: Screen, some: Indices) -> None:
    """Fill the masks for a tile. A pair is flagged if it may be below either row's limit."""
    in_bytes = screen.zoom[0] > 0
    factor = screen.zoom[0] / (1 << _SHIFT) if in_bytes else 1.0
    blur, width = np.sqrt(snapped.columns) * in_bytes, snapped.words.shape[1]
    for other in range(len(some)):
        for word in range(0, width, _CACHE_LINE):
            prefetch(snapped.words, some[min(other + _AHEAD, len(some) - 1)] * width + word)
        half, excess = _enter(snapped, screen, some[other], other)
        screen.other_halves[other] = half + excess
    for other in range(len(some)):
        screen.other_reaches[other] = _reach(screen.other_limits[other], factor, blur)
    for place in range(len(screen.rows)):
        screen.reaches[place] = _reach(screen.limits[place], factor, blur)
    words = _words(snapped, screen)
    for panel in range(len(screen.panels)):
        if in_bytes:
            for first in range(0, len(some), _AT_ONCE):
                _multiply(screen, panel, first, words, True)
        else:
            for first in range(0, len(some), _AT_ONCE):
                _multiply(screen, panel, first, words, False)
        for other in range(len(some), min(len(some) + WIDTH, TILE)):
            screen.masks[panel, other] = 0


@inline
def _add(total: Lanes, held: Lanes, other: Lanes, in_bytes: bool) -> Lanes:
    if in_bytes:
        return add_quad_products(total, held, other)
    return add_pair_products(total, held, other)


@inline
def _multiply(screen: Screen, panel: int, first: int, words: int, in_bytes: bool) -> None:
    """Multiply a few other rows by a panel. All the sums stay in registers."""
    rows, start = screen.others, panel * screen.panels.shape[1] * PANEL
    a, b, c = np.uint64(first), np.uint64(first + 1), np.uint64(first + 2)
    d, e, f = np.uint64(first + 3), np.uint64(first + 4), np.uint64(first + 5)
    a0 = b0 = c0 = d0 = e0 = f0 = load(screen.starts, panel * PANEL)
    a1 = b1 = c1 = d1 = e1 = f1 = load(screen.starts, panel * PANEL + WIDTH)
    for word in range(words):
        at = np.uint64(word)
        left = load(screen.panels, start + word * PANEL)
        right = load(screen.panels, start + word * PANEL + WIDTH)
        x, y, z = spread(rows[a, at]), spread(rows[b, at]), spread(rows[c, at])
        a0, a1 = _add(a0, left, x, in_bytes), _add(a1, right, x, in_bytes)
        b0, b1 = _add(b0, left, y, in_bytes), _add(b1, right, y, in_bytes)
        c0, c1 = _add(c0, left, z, in_bytes), _add(c1, right, z, in_bytes)
        if _HAS_32_REGISTERS:
            x, y, z = spread(rows[d, at]), spread(rows[e, at]), spread(rows[f, at])
            d0, d1 = _add(d0, left, x, in_bytes), _add(d1, right, x, in_bytes)
            e0, e1 = _add(e0, left, y, in_bytes), _add(e1, right, y, in_bytes)
            f0, f1 = _add(f0, left, z, in_bytes), _add(f1, right, z, in_bytes)
    _flag(screen, panel, a, a0, a1)
    _flag(screen, panel, b, b0, b1)
    _flag(screen, panel, c, c0, c1)
    if _HAS_32_REGISTERS:
        _flag(screen, panel, d, d0, d1)
        _flag(screen, panel, e, e0, e1)
        _flag(screen, panel, f, f0, f1)


@inline
def _flag(screen: Screen, panel: int, other: np.uint64, left: Lanes, right: Lanes) -> None:
    half, reach = spread(screen.other_halves[other]), spread(screen.other_reaches[other])
    low, high = load(screen.reaches, panel * PANEL), load(screen.reaches, panel * PANEL + WIDTH)
    flags = (
        bits(half - left < highest(low, reach)) | bits(half - right < highest(high, reach)) << WIDTH
    )
    screen.masks[np.uint64(panel), other] = flags


@inline
def flagged_others(screen: Screen, panel: int, first: int) -> int:
    """Give a bit for each of 16 others that has a flag in this panel."""
    flagged: int = bits(load(screen.masks, panel * TILE + first) != spread(np.int32(0)))
    return flagged
