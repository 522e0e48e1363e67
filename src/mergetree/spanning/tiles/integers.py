"""The first filter on x86: the product in 16-bit integers, twice as fast as in float32.

It extends the proof in ``product.py``, with one centre for all rows. Each a is written as
z q + r, where the step z is |a| / 32766 and q is a / z rounded. So q fits in int16, every sum of
products fits in int32 and is exact, and |r| <= p|a| with p = √d / 65000. Then

    |a·b - z z' q·q'| <= (2p + p²) |a||b| <= (2p + p²) S/2,

so h(a) gives up a further (2p + p²) |a|²/2. Three float32 roundings of z z' q·q' stand in for
those of the product. A row with |a| < 2⁻⁸⁰ gets q = 0, and is then off by at most
|a||b| <= p|b|²/2 + |a|²/2p, whose second term the allowance for underflow covers.
"""

import threading
from functools import cache
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, Lanes, add_pair_products, as_singles, load, spread, store
from mergetree.runtime.processor import compiles_for
from mergetree.runtime.threads import Pool
from mergetree.space.points import Points
from mergetree.spanning.tiles.product import DenseProduct, centred_singles, median_row
from mergetree.spanning.tiles.ranking import Held, PassState, padded_rows, scan

_MAX_COLUMNS = 4096  # Above this the margin would blur too many rows.
_LEVELS, _CHUNK_ROWS, TILE_ROWS = 32766, 256, 192


@cache
def integers_pay(columns: int) -> bool:
    """Say whether this processor multiplies pairs of int16 in one instruction."""
    return columns <= _MAX_COLUMNS and compiles_for("avx2")


class Rounded(NamedTuple):
    """The rows in int16, with z and h of the proof."""

    pairs: Array
    """q, two columns to an int32."""
    steps: Floats
    offsets: Floats


class IntegerProduct(DenseProduct):
    """Scores and scans a whole task in one kernel, from rows that are rounded once."""

    padding = 2
    """The columns are filled up with zeros to a multiple of this."""

    def __init__(self, points: Points, pool: Pool) -> None:
        super().__init__(points)
        (n, columns), rows = self.rows.shape, np.arange(len(points))
        error = np.sqrt(columns) / 65000
        self.shrink -= (2 * error + error**2) / 2 + 4 * float(self.limits.eps)
        levels = np.zeros((n, columns + -columns % self.padding), np.int16)
        centre = median_row(self.rows, rows)
        self.rounded = Rounded(levels.view(np.int32), *np.empty((2, n), np.float32))

        def round_rows(start: int) -> None:
            part = slice(start, start + _CHUNK_ROWS)
            singles, squares = centred_singles(self.rows, rows[part], centre, self.scale)
            steps = np.where(squares < 2.0**-160, 0, np.sqrt(squares) / _LEVELS).astype(np.float32)
            _round(singles, steps, levels[part])
            self.rounded.steps[part], self.rounded.offsets[part] = steps, self.offsets(squares)

        pool.map(round_rows, range(0, n, _CHUNK_ROWS))
        self._own = threading.local()

    def sweep(self, held: Held, others: Indices, mutual: bool, state: PassState) -> None:
        pairs, steps, offsets = self.rounded
        lanes = self.lanes_of(held, 2 * WIDTH)
        panels, tile = self.workspace(len(lanes), pairs.shape[1], 2 * WIDTH)
        arrange(pairs, lanes, panels)
        job = self.rounded, panels, -steps[lanes], tile
        _sweep(*job, held, others, offsets[others], mutual, state)

    def lanes_of(self, held: Held, panel: int) -> Indices:
        """Set the held rows' offsets, and repeat the last row until the panels are full."""
        held.offset[: len(held.rows)] = self.rounded.offsets[held.rows]
        return padded_rows(held.rows, panel)

    def workspace(self, lanes: int, width: int, panel: int) -> tuple[Array, Floats]:
        """Reuse this thread's memory. In a Dask worker, each new array would fault page by page."""
        size = lanes * (width + TILE_ROWS)
        if len(getattr(self._own, "words", ())) < size:
            self._own.words = np.empty(size, np.int32)
        panels, tile = np.split(self._own.words[:size], [lanes * width])
        return panels.reshape(-1, width, panel), tile.view(np.float32).reshape(-1, lanes)


@kernel
def _round(singles: Floats, steps: Floats, levels: Array) -> None:
    for row in range(len(singles)):
        factor = 1 / np.float64(steps[row]) if steps[row] else 0.0
        for column in range(singles.shape[1]):
            levels[row, column] = np.int32(np.rint(singles[row, column] * factor))


@kernel
def arrange(pairs: Array, rows: Indices, panels: Array) -> None:
    """Lay rows side by side, a panel at a time."""
    for place in range(len(rows)):
        panel, lane = divmod(place, panels.shape[2])
        for pair in range(pairs.shape[1]):
            panels[panel, pair, lane] = pairs[rows[place], pair]


@kernel
def _sweep(
    rounded: Rounded,
    panels: Array,
    factors: Floats,
    tile: Floats,
    held: Held,
    others: Indices,
    offsets: Floats,
    mutual: bool,
    state: PassState,
) -> None:
    for start in range(0, len(others), TILE_ROWS):
        if state.stopped[0]:
            return
        some = others[start : start + TILE_ROWS]
        for panel in range(len(panels)):
            for first in range(0, len(some), 3):
                _multiply(rounded, panels, panel, factors, some, first, tile)
        scan(tile, held, some, offsets[start : start + TILE_ROWS], mutual, state)


@inline
def _multiply(
    rounded: Rounded,
    panels: Array,
    panel: int,
    factors: Floats,
    others: Indices,
    first: int,
    tile: Floats,
) -> None:
    """Multiply three other rows by 32 held ones. The six sums stay in registers."""
    last, width = len(others) - 1, panels.shape[1]
    a, b, c = others[first], others[min(first + 1, last)], others[min(first + 2, last)]
    row_a, row_b, row_c = rounded.pairs[a], rounded.pairs[b], rounded.pairs[c]
    a0 = a1 = b0 = b1 = c0 = c1 = spread(np.int32(0))
    for pair in range(width):
        place = (panel * width + pair) * 2 * WIDTH
        left, right = load(panels, place), load(panels, place + WIDTH)
        x, y, z = spread(row_a[pair]), spread(row_b[pair]), spread(row_c[pair])
        a0, a1 = add_pair_products(a0, left, x), add_pair_products(a1, right, x)
        b0, b1 = add_pair_products(b0, left, y), add_pair_products(b1, right, y)
        c0, c1 = add_pair_products(c0, left, z), add_pair_products(c1, right, z)
    column = panel * 2 * WIDTH
    _put(tile, first, column, factors, rounded.steps[a], a0, a1)
    _put(tile, first + 1, column, factors, rounded.steps[b], b0, b1)
    _put(tile, first + 2, column, factors, rounded.steps[c], c0, c1)


@inline
def _put(
    tile: Floats, row: int, column: int, factors: Floats, step: float, left: Lanes, right: Lanes
) -> None:
    place = row * tile.shape[1] + column
    store(tile, place, as_singles(left) * spread(step) * load(factors, column))
    store(tile, place + WIDTH, as_singles(right) * spread(step) * load(factors, column + WIDTH))
