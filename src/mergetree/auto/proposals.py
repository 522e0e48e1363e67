"""Propose splits from above, where noise swamps the neighbours and so every piece is impure.

Inside each cluster, k-means works on the components that carry signal. Cells with no valley between
them are put together again, and what is left goes to the review.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mergetree.auto.lloyd import Means, lloyd, refined
from mergetree.auto.valleys import TINY, line_between
from mergetree.hierarchy.cuts import compact, members_of
from mergetree.neighbours.graph import group_means
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.rowwise import by_parts, gathered
from mergetree.runtime.threads import Pool

_ROWS_PER_CELL, _MOST_AXES = 40, 96
_NEARLY = 1.4
"""Rows are round if no axis has more than this many times the variance that noise would give it."""
_PARTED = 0.6
"""Cells along a curve are round too, but under this share of them are parted by valleys."""
_FITTED_ROWS, _ROWS_PER_AXIS = 2000, 300
_ROWS_FOR_A_CLOSER_LOOK = 400
"""For each cell."""
_FEW_COLUMNS = 8
"""Among so few, the spectrum cannot tell signal from noise."""
_ROUNDS, _JOININGS, _NEIGHBOURS = 8, 4, 3
_VALLEY = 2.5
"""In standard errors. Cells with less of one between them are not proposed apart."""


class _Fit(NamedTuple):
    """Round clouds that were fitted to a sample, and the part that each belongs to."""

    centre: Floats
    axes: Floats
    fine: Means
    """The cells of k-means, on the axes."""
    clouds: Means
    parts: Indices

    def parts_of(self, points: Floats, rows: Indices, pool: Pool) -> Indices:
        return compact(self.parts[self.clouds_of(points, rows, pool)])

    def clouds_of(self, points: Floats, rows: Indices, pool: Pool) -> Indices:
        return self._each(self.clouds.nearest, points, rows, pool)

    def cells_of(self, points: Floats, rows: Indices, pool: Pool) -> Indices:
        return self._each(lambda some: self.fine.nearest(some @ self.axes), points, rows, pool)

    def _each(
        self, label: Callable[[Floats], Indices], points: Floats, rows: Indices, pool: Pool
    ) -> Indices:
        found, width = np.empty(len(rows), np.intp), max(points.shape[1], len(self.fine.places))
        return by_parts(
            lambda part: label(points.take(rows[part], 0) - self.centre), found, pool, width
        )


def round_clouds(points: Floats, shuffled: Indices, pool: Pool) -> Indices | None:
    """Label all rows, if they are round clouds with valleys between most."""
    fit = _fitted(points, shuffled, pool)
    if fit is None or not fit.parts.any() or fit.parts.max() + 1 < _PARTED * len(fit.parts):
        return None
    sample = points[shuffled[:_FITTED_ROWS]] - fit.centre
    is_round = _are_round(sample - fit.clouds.places[fit.clouds.nearest(sample)])
    return compact(fit.clouds_of(points, np.arange(len(points)), pool)) if is_round else None


def parts_from_above(points: Floats, rows: Indices, pool: Pool) -> Indices:
    """Number the parts of one cluster, whose rows are in a random order. Most have only one."""
    fit = _fitted(points, rows, pool)
    if fit is None:
        return np.zeros(len(rows), np.intp)
    are_all_apart = 0 < fit.parts.max() == len(fit.parts) - 1
    if not are_all_apart and len(rows) >= _ROWS_FOR_A_CLOSER_LOOK * len(fit.fine.places):
        parts = _parts_of_cells(points, rows, fit, pool)
        if parts.any():
            return parts
    return fit.parts_of(points, rows, pool) if fit.parts.any() else np.zeros(len(rows), np.intp)


def _parts_of_cells(points: Floats, rows: Indices, fit: _Fit, pool: Pool) -> Indices:
    """A crowd of small groups shows no valley from afar. If one cell has parts, search all."""
    first = rows[: _FITTED_ROWS * len(fit.fine.places)]
    probed = first[(cells := fit.cells_of(points, first, pool)) == np.bincount(cells).argmax()]
    parts, count = np.zeros(len(rows), np.intp), 0
    if 2 * len(probed) < len(rows) and parts_from_above(points, probed, pool).any():
        members = members_of(compact(fit.cells_of(points, rows, pool)))
        found = pool.map(lambda own: parts_from_above(points, rows[own], pool), members)
        for own, inner in zip(members, found, strict=True):
            parts[own], count = count + inner, count + inner.max() + 1
    return parts


def _fitted(points: Floats, rows: Indices, pool: Pool) -> _Fit | None:
    if len(rows) < 2 * _ROWS_PER_CELL:
        return None
    most = max(_FITTED_ROWS, _ROWS_PER_AXIS * min(points.shape[1], _MOST_AXES))
    sample = gathered(points, rows[:most], pool)
    centre = sample.mean(axis=0)
    sample -= centre
    axes = _signal_axes(sample)
    if not axes.size:
        return None
    sample = sample[: max(_FITTED_ROWS, _ROWS_PER_AXIS * axes.shape[1])]
    signal, whole = sample @ axes, np.zeros(len(sample), np.intp)
    count = min(len(sample) // _ROWS_PER_CELL, 2 * axes.shape[1] + 12)
    fine, cells = lloyd(signal, whole, count, np.random.default_rng(0), _ROUNDS)
    cells = compact(cells)
    for _ in range(_JOININGS):  # Cells that were put right may be joined further.
        before, cells = cells.max(), _round_cells(signal, cells)
        if cells.max() in (0, before):
            break
    clouds = Means(group_means(sample, cells), whole[: cells.max() + 1])
    if not cells.any():
        return _Fit(centre, axes, fine, clouds, whole[:1])
    clouds, cells = refined(sample, whole, clouds, 2)
    return _Fit(centre, axes, fine, clouds, _parted_by_valleys(sample, cells, clouds.places))


def _are_round(offsets: Floats) -> bool:
    n, d = offsets.shape
    values = np.linalg.eigvalsh(offsets.T @ offsets)
    return bool(values[-1] < _NEARLY * values.mean() * (1 + math.sqrt(d / n)) ** 2)


def _signal_axes(rows: Floats) -> Floats:
    """Give the components whose variance is above any that noise has (Marchenko and Pastur)."""
    n, d = rows.shape
    if d <= _FEW_COLUMNS:
        return np.eye(d)
    values, vectors = np.linalg.eigh(rows.T @ rows)
    shape = min(n, d) / max(n, d)
    noise = np.median(values[-min(n - 1, d) :]) / (1 - shape / 3)
    is_signal = values > noise * (1 + math.sqrt(shape)) ** 2 + 1e-9 * values[-1]
    # If the least variance is far below that of the supposed noise, most axes carry signal.
    if values[0] < noise * (1 - math.sqrt(shape)) ** 2 / _NEARLY and d <= _MOST_AXES and n > d:
        is_signal = values > 1e-9 * values[-1]
    return vectors[:, is_signal][:, -_MOST_AXES:]


def _round_cells(points: Floats, cells: Indices) -> Indices:
    """Join small cells by Ward's rule, and stop where round clouds have the best BIC."""
    n, d = points.shape
    whole = np.zeros(n, np.intp)
    centres, sizes = group_means(points, cells), np.bincount(cells).astype(float)
    squares = float(((points - centres[cells]) ** 2).sum()) + TINY
    lengths = np.einsum("ij,ij->i", centres, centres)
    costs = (lengths + lengths[:, None] - 2 * centres @ centres.T) / (
        1 / sizes + 1 / sizes[:, None]
    )
    np.fill_diagonal(costs, np.inf)
    best = np.empty(len(sizes), np.intp)
    _join_by_ward(costs, sizes, squares, d, np.arange(len(sizes)), best)
    cells = compact(best[cells])
    means = Means(group_means(points, cells), whole[: cells.max() + 1])
    return compact(refined(points, whole, means, _ROUNDS)[1])


@kernel
def _join_by_ward(
    costs: Floats, sizes: Floats, squares: float, d: int, home: Indices, best: Indices
) -> None:
    """Merge all cells, and keep in ``best`` their homes at the step with the least criterion."""
    count, n, least = len(sizes), 0.0, np.inf
    for size in sizes:
        n += size
    for left in range(count, 0, -1):
        criterion = n * d * math.log(squares) + left * (d + 1) * math.log(n) / 2
        for size in sizes:
            criterion -= 2 * size * math.log(max(size, 1) / n)
        if criterion < least or left == count:
            least = criterion
            for cell in range(count):
                best[cell] = home[cell]
        a, b, cost = 0, 0, np.inf
        for one in range(count):
            for other in range(one + 1, count if sizes[one] else 0):
                if costs[one, other] < cost:
                    a, b, cost = one, other, costs[one, other]
        squares += max(cost, 0)
        for cell in range(count):  # Lance and Williams's update.
            size = sizes[cell]
            merged = (sizes[a] + size) * costs[a, cell] + (sizes[b] + size) * costs[b, cell]
            costs[a, cell] = costs[cell, a] = (merged - size * cost) / (sizes[a] + sizes[b] + size)
            costs[b, cell] = costs[cell, b] = np.inf
            home[cell] = a if home[cell] == b else home[cell]
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0


def _parted_by_valleys(points: Floats, cells: Indices, centres: Floats) -> Indices:
    """Connect each cell with those of its nearest others from which no valley parts it."""
    members, used = members_of(cells), np.unique(cells)
    lengths = np.einsum("ij,ij->i", centres, centres)[used]
    nearest = used[(lengths - 2 * centres[used] @ centres[used].T).argsort(axis=1, kind="stable")]
    home = np.arange(len(centres))
    for others in nearest.T[1 : _NEIGHBOURS + 1]:
        for a, b in np.unique(np.sort([used, others], axis=0), axis=1).T.tolist():
            if home[a] != home[b]:
                valley = line_between(points, members[a], members[b], (1.0, 1.0)).wide
                if valley.peak - valley.floor < _VALLEY * math.sqrt(valley.peak + valley.floor + 1):
                    home[home == home[b]] = home[a]
    return compact(np.where(np.isin(home, home[used]), home, home[used[0]]))
