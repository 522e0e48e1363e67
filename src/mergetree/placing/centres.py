"""Place rows by the nearest centre, under any metric."""

from typing import Any, NamedTuple

import numpy as np

from mergetree.hierarchy.cuts import members_of
from mergetree.neighbours.graph import group_means
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, make_space, spatial_rows
from mergetree.space.numbers import is_sparse
from mergetree.space.points import ANGLES
from mergetree.spanning.queries import distances_across, row_total, taken
from mergetree.spanning.tiles.tiler import chop

_CELLS_AT_ONCE = 2**22


class _Means(NamedTuple):
    """A row's score for each cluster is its offset, less the row's product with its slope."""

    origin: Floats
    slopes: Floats
    offsets: Floats


class Centres(NamedTuple):
    """Each cluster's centre, known only by the distances to some of its members.

    If the distances to the given power are squares of lengths in some space, a row's square to a
    centre is its mean to the members, less half of the mean among those.
    """

    members: Any
    labels: Indices
    metric: Metric
    power: int
    spreads: Floats
    agreement: float
    """The share of the members that the other members' centres would place where they are."""

    def nearest(self, rows: Any, pool: Pool) -> Indices:
        """Give each row the label of its nearest centre."""
        sizes, means = np.bincount(self.labels), self._means(pool)

        def label(part: Indices) -> Indices:
            some = taken(rows, part)
            if means and (places := _places(some, self.metric, pool)) is not None:
                return np.array(
                    (means.offsets - (places - means.origin) @ means.slopes).argmin(axis=1)
                )
            distances = distances_across(self.members, some, self.metric, pool)
            return (_sums(distances**self.power, self.labels) / sizes - self.spreads).argmin(axis=1)

        with one_blas_thread():
            parts = chop(np.arange(row_total(rows)), _CELLS_AT_ONCE // len(self.labels))
            return np.concatenate(pool.map(label, parts))

    def _means(self, pool: Pool) -> _Means | None:
        """Where the powers are the squares of the rows' own places, their means say it all."""
        factor = 1 / 2 if self.metric in ANGLES else 1
        is_square = self.metric in ("euclidean", *ANGLES) and self.power == 2 * factor
        if not is_square or (places := _places(self.members, self.metric, pool)) is None:
            return None
        places = places - (origin := places.mean(axis=0))
        squares = np.bincount(self.labels, (places**2).sum(axis=1)) / np.bincount(self.labels)
        slopes = 2 * factor * group_means(places, self.labels).T
        return _Means(origin, slopes, factor * squares - self.spreads)


def _places(rows: Any, metric: Metric, pool: Pool) -> Floats | None:
    """Give dense floats as places. Large integers would be shifted, each set by its own amount."""
    if is_sparse(rows) or rows.dtype.kind != "f":
        return None
    return spatial_rows(make_space(rows, metric, None, pool))


def centres_of(members: Any, labels: Indices, metric: Metric, pool: Pool) -> Centres:
    """Take the power that places the members best. Each cluster must have some."""
    distances = distances_across(members, members, metric, pool)
    np.fill_diagonal(distances, 0)
    sizes, is_own = np.bincount(labels), labels[:, None] == np.arange(labels.max() + 1)
    found = []
    for power in (2, 1):
        sums = _sums(distances**power, labels)
        spreads = (sums * is_own).sum(axis=0) / (2 * sizes * (sizes - 1).clip(1))
        placed = (sums / (sizes - is_own).clip(1) - spreads).argmin(axis=1)
        agreement = float((placed == labels).mean())
        found.append(Centres(members, labels, metric, power, spreads, agreement))
    return max(found, key=lambda each: each.agreement)


def _sums(values: Floats, labels: Indices) -> Floats:
    return np.transpose([values[:, rows].sum(axis=1) for rows in members_of(labels)])
