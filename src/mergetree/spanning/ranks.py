"""Keep the least keys seen so far, and the rows that they belong to."""

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline


@inline
def insert(keys: Floats, found: Indices, key: float, row: np.int32) -> float:
    """Insert into a sorted list without a branch, and return its last key."""
    kept = key
    for place in range(len(keys)):
        held, holder = keys[place], found[place]
        swap = (row ^ holder) & -np.int32(key < held)
        kept = key if key < held else held
        keys[place], found[place] = kept, holder ^ swap
        key, row = key if key > held else held, np.int32(row ^ swap)
    return kept


@inline
def insert_by_row(keys: Floats, found: Indices, key: float, row: np.int32) -> float:
    """Insert into a list that is sorted by key and then by row, and return its last key."""
    last = place = len(keys) - 1
    if (key, row) < (keys[last], found[last]):
        while place and (key, row) < (keys[place - 1], found[place - 1]):
            keys[place], found[place] = keys[place - 1], found[place - 1]
            place -= 1
        keys[place], found[place] = key, row
    kept: float = keys[last]
    return kept


@inline
def sink(keys: Floats, found: Indices, key: float, row: np.int32, size: int) -> float:
    """Replace the top of a heap that has its greatest key there, and return the new top."""
    one, end = np.uint64(1), np.uint64(size)
    hole, child = np.uint64(0), one
    while child < end:
        child += np.uint64(keys[min(child + one, end - one)] > keys[child])
        if keys[child] <= key:
            break
        keys[hole], found[hole] = keys[child], found[child]
        hole, child = child, child + child + one
    keys[hole], found[hole] = key, row
    top: float = keys[0]
    return top


@inline
def sort_heap(keys: Floats, found: Indices) -> None:
    """Turn such a heap into a sorted list."""
    for last in range(len(keys) - 1, 0, -1):
        key, row = keys[last], found[last]
        keys[last], found[last] = keys[0], found[0]
        sink(keys, found, key, row, last)


@inline
def core_key(keys: Floats, found: Indices, copies: Array, row: int, min_samples: int) -> float:
    """Read from a row's sorted list the key at which it has ``min_samples`` rows around it."""
    reach, held, place = 0.0, copies[row], 0
    while held < min_samples and place < len(keys):
        reach, held = keys[place], held + copies[found[place]]
        place += 1
    return reach
