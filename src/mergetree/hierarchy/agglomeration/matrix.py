"""Link by a matrix of all distances, which the Lance-Williams formulas update in place."""

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.memory import require_memory
from mergetree.runtime.prefetching import ahead, prefetch
from mergetree.runtime.threads import Pool
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import TiledSpace, distances_to

_WARD, _AVERAGE, _COMPLETE = range(3)
_METHODS = {"ward": _WARD, "average": _AVERAGE, "complete": _COMPLETE}
_BAND, _TILE = 64, 2048


def link_matrix(
    space: TiledSpace, order: Indices, sizes: Floats, method: str, pool: Pool
) -> tuple[Indices, Floats]:
    """Give the merges as pairs of places in the order, and their heights."""
    n = len(order)
    require_memory(4 * n * n, f"The method {method} on {n:,} rows")
    place = np.arange(n)
    starts = place * n - place * (place + 1) // 2 - place - 1
    upper = np.empty(n * (n - 1) // 2)

    def measure(held: Indices) -> None:
        to_held = distances_to(space, order[held])
        for band in chop(place[: held[-1]], _BAND):
            _put_tile(np.ascontiguousarray(to_held(order[band])), band[0], held[0], starts, upper)

    pool.map(measure, chop(place, _TILE if n > 4 * _TILE else 4 * _BAND), "Measuring all pairs")
    largest = upper.max(initial=0)
    if not np.isfinite(largest):
        raise InputError(f"The method {method} needs all distances, and some are infinite.")
    exponent = int(np.frexp(largest)[1])  # So that no square or sum overflows.
    np.ldexp(upper, -exponent, out=upper)
    pairs, heights = np.empty((n - 1, 2), np.intp), np.empty(n - 1)
    state = upper, starts, sizes.copy(), place.copy(), np.empty(n, np.intp), np.zeros(n)
    pool.run(lambda: _follow_chain(_METHODS[method], *state, pairs, heights, pool.stopped))
    with np.errstate(over="ignore"):
        return pairs, np.ldexp(heights, exponent)


@kernel
def _put_tile(tile: Floats, top: int, left: int, starts: Indices, upper: Floats) -> None:
    for row in range(top, top + tile.shape[0]):
        for column in range(max(left, row + 1), left + tile.shape[1]):
            upper[starts[row] + column] = tile[row - top, column - left]


@inline
def _cell(starts: Indices, a: int, b: int) -> int:
    return starts[min(a, b)] + max(a, b)


@kernel
def _follow_chain(
    method: int,
    upper: Floats,
    starts: Indices,
    sizes: Floats,
    live: Indices,
    chain: Indices,
    births: Floats,
    pairs: Indices,
    heights: Floats,
    stopped: Flags,
) -> None:
    """Go from each cluster to its nearest until two are each other's, and merge those."""
    length = 0
    for merge in range(len(heights)):
        if stopped[0]:
            return
        if not length:
            chain[0], length = live[0], 1
        while True:
            a = chain[length - 1]
            b = before = chain[length - 2] if length > 1 else -1
            least = upper[_cell(starts, a, b)] if length > 1 else np.inf
            for place in range(len(live)):
                prefetch(upper, _cell(starts, a, live[ahead(live, place)]))
                if live[place] != a and upper[_cell(starts, a, live[place])] < least:
                    b, least = live[place], upper[_cell(starts, a, live[place])]
            if b == before:
                break
            chain[length] = b
            length += 1
        length -= 2
        a, b, kept = min(a, b), max(a, b), 0
        for place in range(len(live)):
            other = live[place]
            prefetch(upper, _cell(starts, a, live[ahead(live, place)]))
            prefetch(upper, _cell(starts, b, live[ahead(live, place)]))
            if other != a and other != b:
                to_a, to_b = upper[_cell(starts, a, other)], upper[_cell(starts, b, other)]
                updated = _updated(method, to_a, to_b, least, sizes[a], sizes[b], sizes[other])
                # Rounding must not bring it nearer than both parts, or the chain could loop.
                upper[_cell(starts, b, other)] = max(updated, min(to_a, to_b))
            live[kept] = other
            kept += other != a
        live = live[:kept]
        sizes[b] += sizes[a]
        heights[merge] = births[b] = max(least, births[a], births[b])
        pairs[merge, 0], pairs[merge, 1] = a, b


@inline
def _updated(
    method: int, to_a: float, to_b: float, between: float, a: float, b: float, other: float
) -> float:
    if method == _COMPLETE:
        return max(to_a, to_b)
    if method == _AVERAGE:
        return (a * to_a + b * to_b) / (a + b)
    squares = (a + other) * to_a**2 + (b + other) * to_b**2 - other * between**2
    return np.sqrt(max(squares, 0.0) / (a + b + other))
