"""Exact tiles for rows of coordinates."""

from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import WIDTH, load, spread, store
from mergetree.space.borrowed import Borrowed
from mergetree.space.norms import (
    ARC,
    DIFFERS,
    HALF,
    MAX,
    ROOT,
    SQUARES,
    Norm,
    distances_of,
    fold_lanes,
    pair_key,
)
from mergetree.space.periodic import Periodic
from mergetree.space.points import Points
from mergetree.spanning.tiles.ranking import padded_rows
from mergetree.spanning.tiles.tiler import Tile, Tiler, panels


class PlainTiler(Tiler):
    """The exact routine, 16 pairs at a time. Scores are plain keys, or else distances."""

    def __init__(self, points: Points) -> None:
        self.rows, self.norm = points.rows, points.norm

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        lanes, columns = padded_rows(held), panels(self.rows, held)

        def score(others: Indices) -> Tile:
            keys = np.empty((len(others), len(lanes)))
            if self.norm.key < ARC:
                fold_panels(self.norm.fold, self.rows, others, columns, keys)
                return Tile(keys)
            _key_pairs(self.norm, self.rows, others, lanes, keys)
            return Tile(distances_of(self.norm, keys.ravel()).reshape(keys.shape))

        return score

    def least_distances(self, scores: Floats) -> Floats:
        if self.norm.fold == DIFFERS:
            return scores / self.rows.shape[1]
        if self.norm.key >= ARC:
            return scores
        return distances_of(self.norm, scores.ravel()).reshape(scores.shape)

    def least_scores(self, distances: Floats) -> Floats:
        if self.norm.fold == DIFFERS:
            return np.round(distances * self.rows.shape[1])
        # The root of a rounded square is the number itself, so a floor stays what it was.
        return distances * (
            distances if self.norm.key == ROOT else 2 if self.norm.key == HALF else 1
        )


class BorrowedTiler(Tiler):
    """Converts the rows of each tile, for the few pairs that are measured exactly."""

    def __init__(self, space: Borrowed) -> None:
        self.space = space

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        def score(others: Indices) -> Tile:
            tiler = PlainTiler(self.space.points(np.append(held, others)))
            keys = tiler.hold(np.arange(len(held)))(len(held) + np.arange(len(others))).values
            return Tile(tiler.least_distances(keys))

        return score


class PeriodicTiler(Tiler):
    """Distances to the nearest image, for the few pairs that are measured outside the k-d tree."""

    def __init__(self, space: Periodic) -> None:
        self.space = space

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        rows, norm, lanes = self.space.rows, self.space.norm, padded_rows(held)
        fold = np.maximum if norm.fold == MAX else np.add

        def score(others: Indices) -> Tile:
            keys = np.zeros((len(others), len(lanes)))
            for column, period in zip(rows.T, self.space.origin.box, strict=True):
                gaps = np.abs(column[others, None] - column[lanes])
                gaps = np.minimum(gaps, period - gaps)
                fold(keys, gaps * gaps if norm.fold == SQUARES else gaps, out=keys)
            return Tile(distances_of(norm, keys.ravel()).reshape(keys.shape))

        return score


@kernel
def fold_panels(fold: int, rows: Floats, others: Indices, columns: Floats, keys: Floats) -> None:
    """Give the key of each other row with each row in the panels."""
    width = rows.shape[1]
    for panel in range(len(columns)):
        # Two rows share each load. After an odd last row, its keys are merely written twice.
        for first in range(0, len(others), 2):
            second = min(first + 1, len(others) - 1)
            one, two = rows[others[first]], rows[others[second]]
            total_one = total_two = spread(0.0)
            for column in range(width):
                values = load(columns, (panel * width + column) * WIDTH)
                total_one = fold_lanes(fold, total_one, values - spread(one[column]))
                total_two = fold_lanes(fold, total_two, values - spread(two[column]))
            store(keys, first * keys.shape[1] + panel * WIDTH, total_one)
            store(keys, second * keys.shape[1] + panel * WIDTH, total_two)


@kernel
def _key_pairs(norm: Norm, rows: Floats, others: Indices, held: Indices, keys: Floats) -> None:
    for other in range(len(others)):
        for place in range(len(held)):
            keys[other, place] = pair_key(norm, rows, others[other], held[place])
