"""Many wide rows, left where and as they are. A float64 copy would take most of the memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool
from mergetree.space.norms import Norm
from mergetree.space.numbers import canonical_order
from mergetree.space.origin import Origin
from mergetree.space.points import Points, make_points

_METRICS = "euclidean", "cosine", "correlation"
_CHUNK, _FITTED_ROWS, _SPARE_AXES = 1024, 4000, 16


@dataclass(frozen=True)
class Borrowed:
    """Some rows of the caller's array, which become points a few at a time."""

    given: Array
    chosen: Indices
    components: Floats
    """The first principal components of all given rows, in float32."""
    centre: Floats
    radius: float
    """No point is further than this from the centre."""
    norm: Norm
    origin: Origin

    def __len__(self) -> int:
        return len(self.chosen)

    def take(self, rows: Indices) -> "Borrowed":
        """Keep only these rows."""
        return replace(self, chosen=self.chosen[rows])

    def points(self, rows: Indices | slice = slice(None)) -> Points:
        """Convert these rows, or all."""
        points = make_points(self.given[self.chosen[rows]], self.origin.metric, None)
        return replace(points, origin=self.origin)


def borrowed(data: Any, metric: str, axes: int, pool: Pool) -> Borrowed | None:
    """Check and project an array of floats. Any flaw is left for the usual reader to deal with."""
    is_array = isinstance(data, np.ndarray) and not np.ma.isMaskedArray(data) and data.ndim == 2
    if not is_array or data.dtype.kind != "f" or data.itemsize > 8 or metric not in _METRICS:
        return None
    if np.isnan(data[:, 0]).any():
        return None
    order = canonical_order(data)
    components = np.empty((len(data), axes), np.float32)

    def project(start: int) -> tuple[Points, float]:
        rows = order[start : start + _CHUNK]
        points = make_points(data[rows], metric, None)
        offsets = (points.rows - centre) / unit
        components[rows] = offsets.astype(np.float32) @ directions * unit
        largest = np.sqrt(np.einsum("ij,ij->i", offsets, offsets).max()) * unit
        return points.take(rows[:0]), float(largest)

    try:
        with one_blas_thread(), np.errstate(all="ignore"):
            sample = make_points(data[order[:: len(data) // _FITTED_ROWS + 1]], metric, None)
            centre = sample.rows.mean(axis=0)
            if not 1e-20 < (unit := float(np.abs(sample.rows - centre).max())) < 1e20:
                return None
            directions = leading_axes((sample.rows - centre) / unit, axes)
            project = np.errstate(all="ignore")(project)
            parts, radii = zip(*pool.map(project, range(0, len(data), _CHUNK)), strict=True)
    except InputError:
        return None
    if not all(part.is_spatial for part in parts) or not max(radii) < 1e30:
        return None
    origin = replace(
        sample.origin,
        smallest_row=min(part.origin.smallest_row for part in parts),
        largest_value=max(part.origin.largest_value for part in parts),
    )
    return Borrowed(data, np.arange(len(data)), components, centre, max(radii), sample.norm, origin)


def leading_axes(rows: Floats, count: int) -> Floats:
    """A few rounds of subspace iteration, from some of the rows."""
    singles = rows.astype(np.float32)
    axes = singles[np.linspace(0, len(rows) - 1, count + _SPARE_AXES).astype(int)].T
    for _ in range(3):
        axes = np.linalg.qr(singles.T @ (singles @ axes))[0]
    scores = singles @ axes
    return axes @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count]
