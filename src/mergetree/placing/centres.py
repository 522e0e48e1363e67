"""Place rows by the nearest centre, under any metric."""

from typing import Any, NamedTuple

import numpy as np

from mergetree.hierarchy.cuts import members_of
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric
from mergetree.spanning.queries import distances_across, row_total, taken
from mergetree.spanning.tiles.tiler import chop

_CELLS_AT_ONCE = 2**22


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
        sizes, labels = np.bincount(self.labels), []
        for part in chop(np.arange(row_total(rows)), _CELLS_AT_ONCE // len(self.labels)):
            distances = distances_across(self.members, taken(rows, part), self.metric, pool)
            means = _sums(distances**self.power, self.labels) / sizes
            labels.append((means - self.spreads).argmin(axis=1))
        return np.concatenate(labels)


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
