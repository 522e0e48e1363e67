"""Tiles of distances that the caller supplies, in a matrix or through a function."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.space.given import Matrix, condensed_starts, no_distance
from mergetree.space.metrics import Objects, Pairwise
from mergetree.spanning.tiles.ranking import padded_rows
from mergetree.spanning.tiles.tiler import Tile, Tiler


class SquareTiler(Tiler):
    """Pieces of a square matrix."""

    def __init__(self, matrix: Matrix) -> None:
        self.values, self.is_symmetric = matrix.values, matrix.is_symmetric
        self.places = matrix.places

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        lanes = self.places(padded_rows(held))

        def score(others: Indices) -> Tile:
            others = self.places(others)
            piece = self.values[others[:, None], lanes]
            if not self.is_symmetric:
                piece = np.minimum(piece, self.values[lanes, others[:, None]])
            return Tile(_from_zero(np.ascontiguousarray(piece, float)))

        return score


class CondensedTiler(Tiler):
    """Pieces of a condensed matrix."""

    def __init__(self, matrix: Matrix) -> None:
        self.values, self.starts = matrix.values, condensed_starts(matrix.n)
        self.places = matrix.places

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        lanes = self.places(padded_rows(held))

        def score(others: Indices) -> Tile:
            others = self.places(others)
            entries = np.empty((len(others), len(lanes)), np.intp)
            _locate(self.starts, others, lanes, entries)
            return Tile(_from_zero(self.values[entries].astype(float, copy=False)))

        return score


def _from_zero(piece: Floats) -> Floats:
    """Raise the distances that rounding took below 0."""
    return np.maximum(piece, 0.0, out=piece)


@kernel
def _locate(starts: Indices, others: Indices, held: Indices, places: Indices) -> None:
    # A row paired with itself gets some valid place, and its score is never used.
    for other in range(len(others)):
        for place in range(len(held)):
            i, j = others[other], held[place]
            places[other, place] = starts[min(i, j)] + max(i, j)


class CallableTiler(Tiler):
    """The caller's function, always called with the earlier row first."""

    def __init__(self, objects: Objects, stopped: Flags) -> None:
        self.objects, self.stopped = objects, stopped

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        return partial(self._score, held.tolist())

    def _score(self, held: list[int], others: Indices) -> Tile:
        values = np.zeros((len(others), len(padded_rows(np.array(held)))))
        if isinstance(self.objects.distance, Pairwise):
            values[:, : len(held)] = self._call_once(self.objects.distance, others.tolist(), held)
            return Tile(values)
        is_diagonal = others.tolist() == held
        for other, row in enumerate(others.tolist()):
            if self.stopped[0]:
                break
            partners = held[:other] if is_diagonal else held
            values[other, : len(partners)] = [self._call(row, partner) for partner in partners]
            if is_diagonal:
                values[:other, other] = values[other, :other]
        return Tile(values)

    def _call_once(self, metric: Pairwise, rows: list[int], others: list[int]) -> Floats:
        ours, theirs = (np.array([self.objects.items[k] for k in each]) for each in (rows, others))
        # Some metrics give 0 / 0 for two rows that are both empty, and so are equal.
        distances = np.nan_to_num(metric.between(ours, theirs), nan=0.0, posinf=np.inf)
        return distances.clip(0)

    def _call(self, i: int, j: int) -> float:
        if i == j:
            return 0.0
        i, j = min(i, j), max(i, j)
        answer = self.objects.distance(self.objects.items[i], self.objects.items[j])
        try:
            distance = float(
                np.asarray(answer).item() if isinstance(answer, np.ndarray) else answer
            )
        except (TypeError, ValueError) as error:
            problem = f"The metric gave {answer!r} for row {i} and row {j}."
            raise InputError(f"{problem} It must return one number.", i) from error
        if not distance >= 0:
            raise no_distance(distance, i, j)
        return distance
