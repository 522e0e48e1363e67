"""NumPy's work on long arrays, a part at a time and on all threads.

The parts' temporary arrays stay in the cache, and fresh memory is first touched by all threads.
Parts end at the same rows for any number of threads, so sums of them round alike.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.threads import Pool, Result

_PART_CELLS = 2**18


def in_parts(work: Callable[[slice], Result], n: int, pool: Pool, width: int = 1) -> list[Result]:
    """Call ``work`` on slices that cover n rows, each of which stands for so many numbers."""
    size = _PART_CELLS // max(width, 1) + 1
    return pool.map(work, [slice(start, min(start + size, n)) for start in range(0, n, size)])


def by_parts(values: Callable[[slice], Any], out: Array, pool: Pool, width: int = 1) -> Array:
    """Fill each slice of ``out`` with its values, and return it."""

    def fill(part: slice) -> None:
        out[part] = values(part)

    in_parts(fill, len(out), pool, max(width, out[:1].size))
    return out


def gathered(array: Array, rows: Indices, pool: Pool) -> Array:
    """Give ``array[rows]``."""
    out = np.empty(rows.shape + array.shape[1:], array.dtype)
    return by_parts(lambda part: array.take(rows[part], axis=0), out, pool)


def inverse(order: Indices, pool: Pool, dtype: Any = np.intp) -> Indices:
    """Give each item its place in a permutation."""
    places = np.empty(len(order), dtype)

    def scatter(part: slice) -> None:
        places[order[part]] = np.arange(part.start, part.stop)

    in_parts(scatter, len(order), pool)
    return places


def full(shape: int | tuple[int, ...], value: float, dtype: Any, pool: Pool) -> Array:
    """Do as ``np.full`` does."""
    return by_parts(lambda _: value, np.empty(shape, dtype), pool)


def numbered(n: int, pool: Pool) -> Indices:
    """Give 0 to n - 1, in int32."""
    return by_parts(
        lambda part: np.arange(part.start, part.stop, dtype=np.int32), np.empty(n, np.int32), pool
    )
