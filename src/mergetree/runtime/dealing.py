"""Deal items into buckets on all threads: the first step of a sort, or of a k-d tree."""

from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool

MOST_BUCKETS = 256
_GRAIN = 2**14


def deal(
    n: int,
    classify: Callable[[slice, Array], None],
    move: Callable[[slice, Indices], None],
    pool: Pool,
) -> Indices:
    """Move n items so that they are sorted by bucket, and otherwise keep their order.

    ``classify`` writes a slice's buckets, and ``move`` takes a slice to its new places.
    Returns where each bucket starts, and then n.
    """
    buckets = np.empty(n, np.uint8)

    def count(start: int, stop: int) -> tuple[slice, Indices]:
        part, sizes = slice(start, stop), np.zeros(MOST_BUCKETS, np.intp)
        classify(part, buckets[part])
        _count(buckets[part], sizes)
        return part, sizes

    parts, sizes = zip(*pool.ranges(count, n, _GRAIN), strict=True)
    starts = np.transpose(sizes).cumsum().reshape(MOST_BUCKETS, -1).T - sizes

    def place(task: int) -> None:
        own = buckets[parts[task]]
        places = np.empty(len(own), np.int32)
        _place(own, starts[task].copy(), places)
        move(parts[task], places)

    pool.map(place, range(len(parts)))
    return np.append(starts[0], n)


@kernel
def _count(buckets: Array, sizes: Indices) -> None:
    for bucket in buckets:
        sizes[bucket] += 1


@kernel
def _place(buckets: Array, free: Indices, places: Indices) -> None:
    for item in range(len(buckets)):
        places[item] = free[buckets[item]]
        free[buckets[item]] += 1
