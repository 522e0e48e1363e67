"""The nearest-neighbour chain over all centres, for so few that an index would cost more."""

import numpy as np

from mergetree.hierarchy.agglomeration.centres import GIVE, SCATTER, Clusters, cost, merge
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, bits, first_bit, least, load, spread


def merge_by_chain(clusters: Clusters, live: Indices, count: int, stopped: Flags) -> None:
    """Make so many merges among the live slots."""
    n, width = len(live), clusters.rows.shape[1]
    table = np.zeros((n // WIDTH + 1, width + 2, WIDTH))
    table[:, width], table[:, width + 1] = 1, np.inf
    _follow(clusters, live.copy(), table, np.empty(n, np.intp), np.empty(width), count, stopped)


@kernel
def _follow(
    clusters: Clusters,
    slots: Indices,
    table: Floats,
    chain: Indices,
    centre: Floats,
    count: int,
    stopped: Flags,
) -> None:
    """The live clusters keep to the table's first places, 16 to a panel."""
    n, length, width = len(slots), 0, len(centre)
    for place in range(n):
        _enter(clusters, slots[place], table, place)
    for _ in range(count):
        if stopped[0]:
            return
        if not length:
            chain[0], length = 0, 1
        while True:
            a = chain[length - 1]
            b = _nearest(table, n, a, centre)
            price = cost(clusters, slots[a], slots[b])
            if length > 1 and cost(clusters, slots[a], slots[chain[length - 2]]) <= price:
                break
            # Rounding can lead back into the chain, which then starts anew from here.
            for link in range(length - 1):
                if chain[link] == b:
                    chain[0], length = a, 1
                    break
            chain[length] = b
            length += 1
        b = chain[length - 2]
        length -= 2
        a, b = min(a, b), max(a, b)
        merge(clusters, slots[a], slots[b], cost(clusters, slots[a], slots[b]))
        _enter(clusters, slots[a], table, a)
        n -= 1
        slots[b] = slots[n]
        _enter(clusters, slots[b], table, b)
        table[n // WIDTH, width + 1, n % WIDTH] = np.inf
        for link in range(length):
            chain[link] = b if chain[link] == n else chain[link]


@inline
def _enter(clusters: Clusters, slot: int, table: Floats, place: int) -> None:
    panel, lane, width = place // WIDTH, place % WIDTH, clusters.rows.shape[1]
    for column in range(width):
        table[panel, column, lane] = clusters.rows[slot, column] + clusters.offsets[slot, column]
    table[panel, width, lane] = clusters.traits[slot, GIVE]
    table[panel, width + 1, lane] = clusters.traits[slot, SCATTER]


@inline
def _nearest(table: Floats, n: int, own: int, centre: Floats) -> int:
    width, home, lane = len(centre), own // WIDTH, own % WIDTH
    for column in range(width):
        centre[column] = table[home, column, lane]
    give, scatter = spread(table[home, width, lane]), table[home, width + 1, lane]
    table[home, width + 1, lane] = np.inf
    nearest, limit = 1 if own == 0 else 0, np.inf
    for panel in range((n + WIDTH - 1) // WIDTH):
        start, squares = panel * (width + 2) * WIDTH, spread(0.0)
        for column in range(width):
            gaps = load(table, start + column * WIDTH) - spread(centre[np.uint64(column)])
            squares = squares + gaps * gaps
        gives = load(table, start + width * WIDTH) + give
        scatters = load(table, start + (width + 1) * WIDTH)
        if bits(squares < (spread(limit) - scatters) * gives):
            costs = squares / gives + scatters
            if least(costs) < limit:
                limit = least(costs)
                nearest = panel * WIDTH + first_bit(bits(costs == spread(limit)))
    table[home, width + 1, lane] = scatter
    return nearest
