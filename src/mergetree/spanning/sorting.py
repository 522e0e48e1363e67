"""Sort edges by weight on all threads: deal them into buckets, then sort each in the cache."""

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.sorting import ascending
from mergetree.runtime.threads import Pool

_BUCKET = 1 << 14
_MOST_LEVELS = 8


def sort_edges(ends: Indices, weights: Floats, pool: Pool) -> tuple[Indices, Floats]:
    """Return the ends and the weights, by ascending weight."""
    m = len(weights)
    if m < 4 * _BUCKET:
        order = ascending(weights)
        return ends[order].astype(np.intp), weights[order]
    count = 1 << min((m // _BUCKET).bit_length(), _MOST_LEVELS)
    sample = np.sort(weights[:: m // (16 * count)])
    floors = sample[np.arange(count) * len(sample) // count]
    bucket = np.empty(m, np.uint8)

    def classify(start: int, stop: int) -> tuple[slice, Indices]:
        part, sizes = slice(start, stop), np.zeros(count, np.intp)
        _classify(weights[part], floors, bucket[part], sizes)
        return part, sizes

    parts, sizes = zip(*pool.ranges(classify, m, _BUCKET), strict=True)
    stops = np.transpose(sizes).cumsum().reshape(count, -1).T
    new_ends, new_weights = np.empty((m, 2), np.intp), np.empty(m)

    def deal(task: int) -> None:
        part, places = parts[task], np.ascontiguousarray(stops[task] - sizes[task])
        _deal(ends[part], weights[part], bucket[part], places, new_ends, new_weights)

    def finish(number: int) -> None:
        part = slice(stops[-1, number - 1] if number else 0, stops[-1, number])
        order = ascending(new_weights[part])
        new_ends[part] = new_ends[part].take(order, axis=0)
        new_weights[part] = new_weights[part].take(order)

    pool.map(deal, range(len(parts)))
    pool.map(finish, range(count))
    return new_ends, new_weights


@kernel
def _classify(weights: Floats, floors: Floats, bucket: Array, sizes: Indices) -> None:
    for edge in range(len(weights)):
        number, step = 0, len(floors) >> 1
        while step:
            number += step * (floors[number + step] <= weights[edge])
            step >>= 1
        bucket[edge] = number
        sizes[number] += 1


@kernel
def _deal(
    ends: Indices,
    weights: Floats,
    bucket: Array,
    places: Indices,
    new_ends: Indices,
    new_weights: Floats,
) -> None:
    for edge in range(len(weights)):
        place = places[bucket[edge]]
        places[bucket[edge]] += 1
        new_ends[place, 0], new_ends[place, 1] = ends[edge, 0], ends[edge, 1]
        new_weights[place] = weights[edge]
