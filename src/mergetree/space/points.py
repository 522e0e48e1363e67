"""Rows of coordinates, made ready for their norm."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices, frozen_view
from mergetree.runtime.compiling import kernel
from mergetree.runtime.memory import require_memory
from mergetree.space.norms import ARC, CAREFUL, DIFFERS, HALF, MAX, PLAIN, ROOT, SQUARES, SUM, Norm
from mergetree.space.numbers import read_numbers
from mergetree.space.origin import Origin
from mergetree.space.ranks import ranks_among
from mergetree.space.scaling import scale_columns
from mergetree.space.sphere import on_sphere, refuse_swapped

FOLDS = {"euclidean": SQUARES, "manhattan": SUM, "chebyshev": MAX}
CORRELATIONS = ("correlation", "spearman")
ANGLES = ("cosine", *CORRELATIONS)
"""The metrics that are the cosine distance, of the rows or of what is made from them."""
_FEW_COLUMNS = 16
# Between these sizes, no gap of two values has a square that overflows or loses bits.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 2.0**-450, 2.0**490


@dataclass(frozen=True)
class Points:
    """Finite float64 rows, and the norm that measures them."""

    rows: Floats
    norm: Norm
    origin: Origin
    columns: Floats | None = None
    """Few columns as they were before they became unit vectors, where their rounding shows."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_spatial(self) -> bool:
        """Whether the rows are places in a space, where lines and means make sense."""
        is_plain = self.norm.fold < DIFFERS and self.norm.key != CAREFUL
        return is_plain and squares_fit(1, self.origin.largest_value)

    def take(self, rows: Indices) -> "Points":
        """Keep only these rows."""
        columns = None if self.columns is None else self.columns.take(rows, axis=0)
        return replace(self, rows=frozen_view(self.rows.take(rows, axis=0)), columns=columns)

    def moved(self, rows: Floats) -> "Points":
        """Put the rows in slightly different places."""
        return replace(self, rows=frozen_view(rows), columns=None)


def make_points(data: Any, metric: str, scale: str | None, *, may_shift: bool = True) -> Points:
    """Check the rows, scale them, and put them in the form that the metric is searched in."""
    numbers = read_numbers(data, may_shift=may_shift and (metric in FOLDS or scale is not None))
    rows, leftovers, scaling = numbers.values, numbers.leftovers, None
    if scale:
        (rows, scaling), leftovers = scale_columns(numbers, scale), None
    smallest, largest = _sizes(frozen_view(rows).ravel())
    origin = Origin("exact", metric, 1, scaling, rows.shape[1], numbers.names, 0.0, largest)
    columns = rows if metric in ("haversine", "cosine") and rows.shape[1] <= _FEW_COLUMNS else None
    if metric == "haversine":
        refuse_swapped(numbers.names)
        rows, norm = on_sphere(rows), Norm(SQUARES, ARC)
    elif metric in ANGLES:
        width = rows.shape[1]
        rows = _centred(rows, metric) if metric in CORRELATIONS else rows
        starts = np.arange(0, rows.size + 1, width)
        is_spare = rows.flags.owndata and columns is None
        flat, shortest = to_unit_length(rows.ravel(), starts, in_place=is_spare)
        rows, norm = flat.reshape(-1, width), Norm(SQUARES, HALF)
        origin = replace(origin, smallest_row=shortest)
    elif metric == "hamming":
        if leftovers is not None:  # Only equality matters, so a code for each value will do.
            rows = np.unique(rows + 1j * leftovers, return_inverse=True)[1].astype(float)
        norm = Norm(DIFFERS, PLAIN)
    elif leftovers is not None:
        slack = 2 * float(np.abs(leftovers).max())
        rows, norm = np.hstack([rows, leftovers]), Norm(FOLDS[metric], CAREFUL, slack)
    elif metric == "euclidean" and rows.shape[1] > 1:
        norm = Norm(SQUARES, ROOT if squares_fit(smallest, largest) else CAREFUL)
    else:
        norm = Norm(SUM if metric == "manhattan" else MAX, PLAIN)
    return Points(frozen_view(rows), norm, origin, columns)


def _centred(rows: Floats, metric: str) -> Floats:
    is_flat = rows.min(axis=1) == rows.max(axis=1)
    if is_flat.any():
        row = int(is_flat.argmax())
        raise InputError(
            f"A correlation needs values that vary, but all those in row {row} are equal. "
            "Drop that row, or choose another metric.",
            row,
        )
    if metric == "spearman":
        rows = np.array([ranks_among(row, row) for row in rows])
    rows = np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1])
    return rows - rows.mean(axis=1, keepdims=True)


def squares_fit(smallest: float, largest: float) -> bool:
    """Say whether values of these non-zero sizes can be squared as they are."""
    return smallest >= _SMALLEST_PLAIN and largest <= _LARGEST_PLAIN


def to_unit_length(
    values: Floats, starts: Indices, *, in_place: bool = False
) -> tuple[Floats, float]:
    """Normalise rows that lie end to end, and return the least length that a row had."""
    require_memory(0 if in_place else values.nbytes, "Scaling the rows to unit length")
    unit, lengths = values if in_place else np.empty(len(values)), np.empty(len(starts) - 1)
    _normalise(frozen_view(values), starts, unit, lengths)
    row = int(lengths.argmin())
    if lengths[row] == 0:
        raise InputError(
            f"Cosine distance needs a direction, but row {row} is all zeros. "
            "Drop that row, or choose another metric.",
            row,
        )
    return unit, float(lengths[row])


@kernel
def _normalise(values: Floats, starts: Indices, unit: Floats, lengths: Floats) -> None:
    for row in range(len(lengths)):
        given, result = values[starts[row] : starts[row + 1]], unit[starts[row] : starts[row + 1]]
        largest = total = 0.0
        for place in range(len(given)):
            largest = max(largest, abs(given[place]))
        for place in range(len(given)):
            result[place] = given[place] / largest
        for place in range(len(given)):
            total += result[place] * result[place]
        length = np.sqrt(total)
        for place in range(len(given)):
            result[place] /= length
        lengths[row] = largest * length if largest else 0.0


@kernel
def _sizes(values: Floats) -> tuple[float, float]:
    """Find the smallest size above zero, and the largest."""
    smallest, largest = np.inf, 0.0
    for value in values:
        smallest, largest = min(smallest, abs(value) if value else np.inf), max(largest, abs(value))
    return smallest, largest
