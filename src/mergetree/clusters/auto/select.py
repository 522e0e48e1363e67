"""Stage four: choose a route, a number of clusters, and the levels around it."""

import copy
from functools import cached_property
from itertools import pairwise

import numpy as np

from mergetree.clusters.auto import thresholds
from mergetree.clusters.auto.assign import attach
from mergetree.clusters.auto.by_neighbours import NeighbourRoute
from mergetree.clusters.auto.by_tree import TreeRoute
from mergetree.clusters.auto.candidates import compact
from mergetree.clusters.auto.evidence import Evidence
from mergetree.clusters.auto.prepare import Prepared, lone_heaps
from mergetree.hierarchy.cuts import NOISE, number_groups
from mergetree.runtime.arrays import Flags, Indices
from mergetree.runtime.threads import Pool


class Selection:
    """The clusters of prepared rows. ``wanted`` is their number, or 0 if the evidence chooses."""

    def __init__(self, rows: Prepared, wanted: int, least: int, pool: Pool) -> None:
        self.rows, self._heaps = rows, lone_heaps(rows)
        self.route = (
            TreeRoute(rows, least, wanted, pool)
            if rows.is_shape
            else NeighbourRoute(rows, least, pool)
        )
        self._own, self.is_core = self.route.divide(
            max(wanted - len(self._heaps), 1) if wanted else self.route.count
        )
        self.labels = self._with_heaps(self._own, wanted - 1 if wanted else len(rows))
        self.is_core[self._heaps] = True
        is_loose = (
            ~self.is_core if isinstance(self.route, TreeRoute) else self.route.background(self._own)
        )
        if not wanted and is_loose.mean() > thresholds.KEPT:
            self.labels = np.where(
                is_loose & ~np.isin(np.arange(len(rows)), self._heaps), NOISE, self.labels
            )

    def _with_heaps(self, labels: Indices, most: int) -> Indices:
        heaps = self._heaps[:most]
        if not len(heaps):
            return labels
        labels = labels.copy()
        labels[heaps] = labels.max() + 1 + np.arange(len(heaps))
        is_stray = np.bincount(labels, self.rows.copies) < 2
        return compact(attach(self.rows, np.where(is_stray[labels], NOISE, labels)))

    def of_input(self, labels: Indices) -> Indices:
        """Label the input's rows, with the clusters numbered by descending size."""
        return number_groups(labels.take(self.rows.of_row))

    def alternatives(self) -> list[int]:
        """List other numbers of clusters, the best first."""
        own = int(self._own.max()) + 1
        counts = dict.fromkeys([self.route.count, *self.route.natural_counts()])
        return [count + len(self._heaps) for count in counts if count != own and count > 1]

    @cached_property
    def levels(self) -> list[tuple[int, Indices]]:
        """Nested labels from coarse to fine, each with the count that the route was asked for."""
        own = int(self._own.max()) + 1
        counts, levels = self._level_counts(own), {own: self.labels}
        for finer, count in pairwise(reversed(counts[: counts.index(own) + 1])):
            labels = self._with_heaps(self.route.divide(count)[0], len(self.rows))
            levels[count] = _commonest(levels[finer], labels)[levels[finer]]
        for coarser, count in pairwise(counts[counts.index(own) :]):
            levels[count] = self._nested(self.route.divide(count)[0], levels[coarser])
        # Levels may have come out alike. The chosen one is seen first, and so is kept.
        distinct: dict[int, tuple[int, Indices]] = {}
        for count, labels in levels.items():
            distinct.setdefault(int(self.of_input(labels).max()), (count, labels))
        return [distinct[key] for key in sorted(distinct)]

    def at_level(self, level: int) -> "Selection":
        """Make the same selection with another level as the chosen one."""
        other, (count, labels) = copy.copy(self), self.levels[level]
        (other._own, other.is_core), other.labels = self.route.divide(count), labels
        return other

    def _level_counts(self, own: int) -> list[int]:
        """Take the most natural count in each of three coarser ranges, and two finer counts.

        Where the evidence supports no more clusters, the finer ones show how they would divide.
        """
        natural, supported = self.route.natural_counts(), self.route.supported
        counts = {own}
        for low, high in pairwise([1, 0.3 * own, 0.55 * own, 0.85 * own]):
            counts.update([count for count in natural if max(low, 1) < count <= high][:1])
        if supported > 1:
            step = max(own + 1, round(1.4 * own))
            counts |= {step, max(step + 1, 2 * own) if supported <= step else supported}
        return sorted(counts)

    def _nested(self, labels: Indices, parents: Indices) -> Indices:
        """Keep each cluster inside the parent that holds most of it."""
        is_home = _commonest(labels, parents)[labels] == parents
        labels = attach(self.rows, np.where(is_home, labels, NOISE), within=parents)
        labels = np.where(labels == NOISE, _commonest(parents, labels)[parents], labels)
        return np.where(parents == NOISE, NOISE, compact(parents * (len(labels) + 1) + labels))

    def evidence(self) -> list[Evidence]:
        """Say what sets each of the input's clusters apart."""
        public = np.full(len(self.rows), NOISE)
        public[self.rows.of_row] = self.of_input(self.labels)
        count = int(public.max()) + 1
        if count < 2:
            return [Evidence(-1, "none", 0.0, 0.0)] * count
        own = self._own.copy()
        own[self._heaps] = NOISE
        # Each cluster takes the evidence of the route's cluster that holds most of it.
        tested = self.route.evidence(int(self._own.max()) + 1) if self._own.any() else []
        source, target = _commonest(public, own).tolist(), _commonest(self._own, public).tolist()
        found = [Evidence(-1, "gap", np.inf, np.inf)] * count
        for label in range(count if tested else 0):
            if source[label] != NOISE:
                each = tested[source[label]]
                found[label] = each._replace(nearest=target[each.nearest])
        for heap, other in zip(
            self._heaps, self.rows.near.of(self._heaps, 1)[0].ravel(), strict=True
        ):
            for label, nearest in (public[[heap, other]].tolist(), public[[other, heap]].tolist()):
                if found[label].nearest in (NOISE, label) and label != nearest:
                    found[label] = found[label]._replace(nearest=nearest)
        return found


def _commonest(groups: Indices, labels: Indices) -> Indices:
    """Give each group's commonest label, or -1 if it has none. The last entry is -1, for noise."""
    is_known: Flags = (groups != NOISE) & (labels != NOISE)
    width = int(labels.max()) + 1
    pairs, counts = np.unique(
        groups[is_known].astype(np.intp) * width + labels[is_known], return_counts=True
    )
    pairs, found = pairs[np.argsort(counts, kind="stable")], np.full(groups.max() + 2, NOISE)
    found[pairs // width] = pairs % width
    return found
