"""What the tile engine asks of a space: scores for a rectangle of pairs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.lanes import WIDTH
from mergetree.spanning.tiles.ranking import Held, PassState, padded_rows, scan

_TILE_BYTES, _MOST_OTHERS = 2**21, 1024


class Tile(NamedTuple):
    """The score of a pair is ``values[other, held] + (other_offsets + held_offsets)``."""

    values: Floats
    """C-contiguous, with a column for each held row and more to fill the last lanes."""
    other_offsets: Floats | float = 0.0
    held_offsets: Floats | float = 0.0


class Scorer(ABC):
    """Ranks pairs of rows, by default by their exact distance."""

    dtype: type[np.floating[Any]] = np.float64

    @abstractmethod
    def sweep(self, rows: Indices, others: Indices, mutual: bool, state: PassState) -> None:
        """Offer each pair of a held row and another row to the ranking."""

    def least_distances(self, scores: Floats) -> Floats:
        """Bound from below the distance of any pair that scores this much or more."""
        return scores

    def least_scores(self, distances: Floats) -> Floats:
        """Find scores whose ``least_distances`` are no more than these."""
        return distances

    def distances(self, rows: Indices, neighbours: Indices, scores: Floats) -> Floats:
        """Give the exact distance from each row to each of its scored neighbours."""
        return self.least_distances(scores)


class Tiler(Scorer):
    """Works out the score of every pair, a tile at a time."""

    @abstractmethod
    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        """Prepare some rows once, and return the function that scores others against them."""

    def sweep(self, rows: Indices, others: Indices, mutual: bool, state: PassState) -> None:
        held, score = Held.of(rows, state), self.hold(rows)
        for some in chop(others, min(_TILE_BYTES // held.floor.nbytes, _MOST_OTHERS)):
            if state.stopped[0]:
                return
            tile, offsets = score(some), np.empty(len(some), self.dtype)
            held.offset[: len(held.rows)], offsets[:] = tile.held_offsets, tile.other_offsets
            scan(tile.values, held, some, offsets, mutual, state)


def chop(rows: Indices, size: int) -> list[Indices]:
    """Cut into nearly equal runs of at most this size."""
    return np.array_split(rows, -(-len(rows) // size)) if len(rows) else []


def panels(table: Array, held: Indices) -> Array:
    """Arrange rows as [panel, column, lane], so that one load reads a column of 16 rows."""
    lanes = table[padded_rows(held)].reshape(-1, WIDTH, table.shape[1])
    return np.ascontiguousarray(lanes.transpose(0, 2, 1))
