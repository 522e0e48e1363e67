"""Rows in a periodic box, where what leaves by one face comes in by the opposite one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices, frozen_view
from mergetree.space.norms import CAREFUL, Norm
from mergetree.space.numbers import as_real
from mergetree.space.origin import Origin
from mergetree.space.points import FOLDS, Points, make_points, squares_fit


@dataclass(frozen=True)
class Periodic:
    """Rows wrapped into the box, and measured to each other's nearest image.

    It is no kind of ``Points``, so that nothing takes a mean or a line across a face by mistake.
    """

    rows: Floats
    norm: Norm
    origin: Origin

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> "Periodic":
        """Keep only these rows."""
        return replace(self, rows=frozen_view(self.rows.take(rows, axis=0)))


def periods_of(space: Points | Periodic) -> Floats | None:
    """Give the box's length in each column, which is inf where it is open."""
    return np.array(space.origin.box) if space.origin.box else None


def make_periodic(data: Any, metric: str, box: Any) -> Periodic:
    """Check the rows and the box, and wrap the rows into it."""
    if metric not in FOLDS:
        raise InputError(f"`box` needs the metric euclidean, manhattan or chebyshev, not {metric}.")
    points = make_points(data, metric, None, may_shift=False)
    periods = box_lengths(box, points.origin.n_columns)
    is_periodic = periods < np.inf
    largest = max(points.origin.largest_value, float(periods[is_periodic].max(initial=0)))
    if points.norm.key == CAREFUL or not squares_fit(periods.min(), largest):
        raise InputError("The values are too extreme for a `box`. Give them in other units.")
    origin = replace(points.origin, largest_value=largest, box=tuple(periods.tolist()))
    return Periodic(frozen_view(_wrapped(points.rows, periods)), points.norm, origin)


def box_lengths(box: Any, columns: int) -> Floats:
    """Give a length above 0 for each column."""
    lengths = as_real(box).astype(float)
    if lengths.shape not in ((), (1,), (columns,)) or not (lengths > 0).all():
        raise InputError(
            f"`box` must be a length above 0, or one for each of the {columns:,} columns, not "
            f"{lengths.tolist()}. The length inf leaves a column open."
        )
    return np.broadcast_to(lengths, columns).copy()


def _wrapped(rows: Floats, periods: Floats) -> Floats:
    if rows.min() >= 0 and rows.max() < periods.min():
        return rows
    wrapped = np.mod(rows, periods, out=rows.copy(), where=periods < np.inf)
    wrapped[wrapped == periods] = 0  # A value just below 0 rounds to the far face.
    return wrapped
