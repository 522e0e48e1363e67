"""Distances that the caller gives: a square or condensed matrix, or a sparse graph."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.memory import require_memory
from mergetree.runtime.threads import Pool
from mergetree.space.numbers import as_real, check_shape, is_sparse
from mergetree.space.origin import Origin

_SIDE = 512
_TRIANGLES, _FEWEST_TO_TELL = 2000, 12
_ORIGIN = Origin(metric="precomputed")


@dataclass(frozen=True)
class Matrix:
    """The caller's own array, square or condensed. It is read in pieces and never copied."""

    values: Array
    n: int
    is_symmetric: bool
    """False if the two triangles differ by rounding; the smaller entry then counts."""
    origin: Origin = field(default=_ORIGIN)
    kept: Indices | None = None
    """The array's rows that are in use, if not all of them in their order."""

    def __len__(self) -> int:
        return self.n if self.kept is None else len(self.kept)

    def take(self, rows: Indices) -> "Matrix":
        """Keep only these rows."""
        return replace(self, kept=self.places(rows))

    def places(self, rows: Indices) -> Indices:
        """Find these rows in the array."""
        return rows if self.kept is None else self.kept[rows]


@dataclass(frozen=True)
class Graph:
    """Finite edges, each listed once."""

    ends: Indices
    weights: Floats
    n: int
    origin: Origin = field(default=_ORIGIN)

    def __len__(self) -> int:
        return self.n

    def take(self, rows: Indices) -> "Graph":
        """Keep only these rows, and the edges between them."""
        number = np.full(self.n, -1, np.int32)
        number[rows] = np.arange(len(rows))
        ends = number[self.ends]
        is_kept = (ends >= 0).all(axis=1)
        return replace(self, ends=ends[is_kept], weights=self.weights[is_kept], n=len(rows))


def make_given(data: Any, pool: Pool) -> Matrix | Graph:
    """Check given distances."""
    if is_sparse(data):
        return _make_graph(data)
    values = as_real(data)
    return _make_condensed(values, pool) if values.ndim == 1 else _make_square(values, pool)


def looks_like_distances(values: Array) -> bool:
    """Recognise a square matrix with a zero diagonal that is symmetric, or is for the most part."""
    if values.ndim != 2 or not 1 < len(values) == values.shape[1] or values.dtype.kind not in "iuf":
        return False
    step = len(values) // 256 + 1
    sample = values[::step, ::step].astype(float)
    size = np.abs(sample[np.isfinite(sample)]).max(initial=0)
    pairs = (sample != 0) | (sample.T != 0)
    mirrored = np.isclose(sample, sample.T, rtol=0.01, atol=0, equal_nan=True)
    is_hollow = (np.abs(sample.diagonal()) <= 1e-3 * size).all()
    return bool(is_hollow and 2 * mirrored[pairs].sum() >= pairs.sum())


def condensed_starts(n: int) -> Indices:
    """The entry for rows i < j of a condensed matrix is at ``starts[i] + j``."""
    rows = np.arange(n)
    return rows * (2 * n - rows - 3) // 2 - 1


def condensed_side(entries: int) -> int:
    """Find the number of rows of a condensed matrix."""
    n = (1 + math.isqrt(1 + 8 * entries)) // 2
    if n * (n - 1) // 2 != entries:
        raise InputError(f"A condensed matrix has n(n - 1)/2 entries, and no n gives {entries:,}.")
    return n


def _make_condensed(values: Array, pool: Pool) -> Matrix:
    n = condensed_side(len(values))
    least = -_rounding_of_zero(values, _typical(values[:: len(values) // 4096 + 1]))

    def check(start: int, stop: int) -> None:
        if not values[start:stop].min(initial=0) >= least:
            entry = start + int((values[start:stop] >= least).argmin())
            starts = condensed_starts(n)
            row = int(np.searchsorted(starts + np.arange(n), entry)) - 1
            raise no_distance(values[entry], row, entry - starts[row])

    pool.ranges(check, len(values), _SIDE**2, "Checking the distances")
    _refuse_lower_triangle(values, n)
    return Matrix(values, n, True)


def _refuse_lower_triangle(values: Array, n: int) -> None:
    """Tell RDKit's order from SciPy's, if only in that order no side of a triangle is too long."""
    corners = np.sort(np.random.default_rng(0).integers(n, size=(_TRIANGLES, 3)))
    i, j, k = corners[(np.diff(corners) > 0).all(axis=1)].T
    upper, lower = condensed_starts(n), np.arange(n) * np.arange(-1, n - 1) // 2

    def share_broken(*places: Indices) -> float:
        sides = np.sort([values[each].astype(float) for each in places], axis=0)
        return float((sides[2] > 1.001 * (sides[0] + sides[1])).mean())

    if n < _FEWEST_TO_TELL or share_broken(upper[i] + j, upper[i] + k, upper[j] + k) <= 0.01:
        return
    if not share_broken(lower[j] + i, lower[k] + i, lower[k] + j):
        raise InputError(
            "These distances seem to be the lower triangle by rows, as RDKit lists them. A flat "
            "list must be in SciPy's order, the upper triangle. Give the square matrix instead."
        )


def _make_square(values: Array, pool: Pool) -> Matrix:
    n = _side(values.shape)
    typical = _typical(values[:: n // 64 + 1, :: n // 67 + 1])

    def check(start: int) -> bool:
        rows, is_symmetric = np.arange(start, min(start + _SIDE, n)), True
        for left in range(start, n, _SIDE):
            upper = values[start : start + _SIDE, left : left + _SIDE]
            lower = values[left : left + _SIDE, start : start + _SIDE].T
            if pool.stopped[0] or (np.array_equal(upper, lower) and upper.min() >= 0):
                continue
            i, j = np.nonzero(rows[:, None] != left + np.arange(upper.shape[1]))
            _check_pairs(upper[i, j], lower[i, j], start + i, left + j, typical)
            is_symmetric &= np.array_equal(upper[i, j], lower[i, j])
        return is_symmetric

    _check_diagonal(values.diagonal(), np.arange(n), typical)
    return Matrix(values, n, all(pool.map(check, range(0, n, _SIDE), "Checking the distances")))


def _make_graph(data: Any) -> Graph:
    n = _side(data.shape)
    require_memory(100 * (data.nnz + n), f"A graph of {n:,} rows and {data.nnz:,} entries")
    entries = data.tocsr(copy=True)
    entries.sum_duplicates()  # As SciPy itself reads repeated entries.
    rows = np.repeat(np.arange(n), np.diff(entries.indptr))
    columns, values = entries.indices.astype(np.intp), as_real(entries.data)
    typical = _typical(values[:: len(values) // 4096 + 1])
    _check_diagonal(values[rows == columns], rows[rows == columns], typical)
    pair = np.minimum(rows, columns) * n + np.maximum(rows, columns)
    kept = np.flatnonzero((rows != columns) & (values != np.inf))
    kept = kept[np.argsort(pair[kept])]
    first = kept[np.diff(pair[kept], prepend=-1) != 0]
    last = kept[np.diff(pair[kept], append=-1) != 0]
    _check_pairs(values[first], values[last], rows[first], columns[first], typical)
    weights = np.minimum(values[first], values[last]).astype(float).clip(0) + 0.0
    return Graph(np.column_stack([rows[first], columns[first]]).astype(np.int32), weights, n)


def _side(shape: tuple[int, ...]) -> int:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            f"Precomputed distances must be square or condensed, but have shape {shape}. "
            "For rows of features, choose another metric."
        )
    check_shape(shape)
    return shape[0]


def _typical(sample: Array) -> float:
    usable = sample[np.isfinite(sample) & (sample > 0)].astype(float)
    return float(np.median(usable)) if usable.size else 0.0


def _rounding(values: Array) -> float:
    return float(np.finfo(values.dtype).eps) if values.dtype.kind == "f" else 0.0


def _rounding_of_zero(values: Array, typical: float) -> float:
    """A distance computed through squares is off by the root of the rounding error."""
    return min(16 * math.sqrt(_rounding(values)), 2e-3) * typical


def _check_diagonal(diagonal: Array, rows: Indices, typical: float) -> None:
    allowed = _rounding_of_zero(diagonal, typical)
    wrong = np.flatnonzero(~(np.abs(diagonal.astype(float)) <= allowed))
    if len(wrong):
        row = int(rows[wrong[0]])
        raise InputError(
            f"The diagonal must be zero, but row {row} has {diagonal[wrong[0]]}. "
            "If these are similarities, turn them into distances first.",
            row,
        )


def _check_pairs(
    ours: Array, theirs: Array, rows: Indices, columns: Indices, typical: float
) -> None:
    """Check the entries at (row, column) and those at (column, row)."""
    for values, i, j in ((ours, rows, columns), (theirs, columns, rows)):
        is_wrong = ~(values >= -_rounding_of_zero(values, typical))
        if is_wrong.any():
            entry = is_wrong.argmax()
            raise no_distance(values[entry], int(i[entry]), j[entry])
    is_asymmetric = _beyond_rounding(ours.clip(0), theirs.clip(0), typical)
    if is_asymmetric.any():
        entry = is_asymmetric.argmax()
        row, column = int(rows[entry]), columns[entry]
        raise InputError(
            f"The distances are not symmetric: row {row}, column {column} is {ours[entry]}, but "
            f"its mirror image is {theirs[entry]}. Decide which holds, for example by their mean.",
            row,
        )


def _beyond_rounding(ours: Array, theirs: Array, typical: float) -> Flags:
    low, high = np.minimum(ours, theirs).astype(float), np.maximum(ours, theirs).astype(float)
    # Float64 matrices often hold float32 results, so they get a few float32 roundings too.
    rounding = _rounding(ours)
    relative = min(max(64 * rounding, 2.0**-21), 2e-3) if rounding else 0.0
    return high > low * (1 + relative) + min(64 * rounding, 1e-5) * typical


def no_distance(value: float, row: int, other: object) -> InputError:
    """Word the error for a NaN or negative distance."""
    what = "NaN" if np.isnan(value) else f"negative ({value})"
    return InputError(
        f"The distance at row {row}, column {other} is {what}. "
        "Distances must be 0 or more; use inf where there is no edge.",
        row,
    )


def distances_among(given: Any, rows: Indices) -> Any:
    """Take some rows of a square, condensed or sparse matrix, and the same columns."""
    if is_sparse(given):
        return given.tocsr()[rows][:, rows]
    if given.ndim == 1:
        from scipy.spatial.distance import squareform  # Slow to import.

        given = squareform(given)
    return given[np.ix_(rows, rows)]
