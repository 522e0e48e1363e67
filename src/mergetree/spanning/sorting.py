"""Sort edges by weight on all threads: deal them into buckets, then sort each in the cache."""

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.dealing import MOST_BUCKETS, deal
from mergetree.runtime.sorting import ascending
from mergetree.runtime.threads import Pool

_BUCKET = 1 << 14


def sort_edges(ends: Indices, weights: Floats, pool: Pool) -> tuple[Indices, Floats]:
    """Return the ends, of which each edge may name any number, and the weights, ascending."""
    m = len(weights)
    if m < 4 * _BUCKET:
        order = ascending(weights)
        return ends[order].astype(np.intp), weights[order]
    count = min(1 << (m // _BUCKET).bit_length(), MOST_BUCKETS)
    sample = np.sort(weights[:: m // (16 * count)])
    floors = sample[np.arange(count) * len(sample) // count]
    new_ends, new_weights = np.empty(ends.shape, np.intp), np.empty(m)
    starts = deal(
        m,
        lambda part, buckets: _classify(weights[part], floors, buckets),
        lambda part, places: _move(ends[part], weights[part], places, new_ends, new_weights),
        pool,
    )

    def finish(number: int) -> None:
        part = slice(starts[number], starts[number + 1])
        order = ascending(new_weights[part])
        new_ends[part] = new_ends[part].take(order, axis=0)
        new_weights[part] = new_weights[part].take(order)

    pool.map(finish, range(count))
    return new_ends, new_weights


@kernel
def _classify(weights: Floats, floors: Floats, buckets: Array) -> None:
    for edge in range(len(weights)):
        number, step = 0, len(floors) >> 1
        while step:
            number += step * (floors[number + step] <= weights[edge])
            step >>= 1
        buckets[edge] = number


@kernel
def _move(
    ends: Indices, weights: Floats, places: Indices, new_ends: Indices, new_weights: Floats
) -> None:
    for edge in range(len(weights)):
        place = places[edge]
        for end in range(ends.shape[1]):
            new_ends[place, end] = ends[edge, end]
        new_weights[place] = weights[edge]
