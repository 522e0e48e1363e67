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
        self.route: TreeRoute | NeighbourRoute
        if rows.is_shape:
            self.route = TreeRoute(rows, least, wanted, pool)
        else:
            self.route = NeighbourRoute(rows, least, pool)
        count = max(wanted - len(self._heaps), 1) if wanted else self.route.count
        self._route_labels, self.is_core = self.route.divide(count)
        self.labels = self._with_heaps(self._route_labels, wanted - 1 if wanted else len(rows))
        self.is_core[self._heaps] = True
        if isinstance(self.route, TreeRoute):
            is_loose = ~self.is_core
        else:
            is_loose = self.route.background(self._route_labels)
        if not wanted and is_loose.mean() > thresholds.KEPT:
            is_heap = np.isin(np.arange(len(rows)), self._heaps)
            self.labels = np.where(is_loose & ~is_heap, NOISE, self.labels)

    @property
    def _route_count(self) -> int:
        """The number of clusters before the heaps of copies are split off."""
        return int(self._route_labels.max()) + 1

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
        own = self._route_count
        counts = dict.fromkeys([self.route.count, *self.route.natural_counts()])
        return [count + len(self._heaps) for count in counts if count != own and count > 1]

    @cached_property
    def levels(self) -> list[tuple[int, Indices]]:
        """Nested labels from coarse to fine, each with the count that the route was asked for."""
        own = self._route_count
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
        other._route_labels, other.is_core = self.route.divide(count)
        other.labels = labels
        return other

    def _level_counts(self, own: int) -> list[int]:
        """Take the most natural count in each of three coarser ranges, and two finer counts.

        Where the evidence supports no more clusters, the finer ones show how they would divide.
        """
        natural, supported = self.route.natural_counts(), self.route.supported
        counts = {own}
        for low, high in pairwise([1, 0.3 * own, 0.55 * own, 0.85 * own]):
            in_range = [count for count in natural if max(low, 1) < count <= high]
            if in_range:
                counts.add(in_range[0])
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
        own = self._route_labels.copy()
        own[self._heaps] = NOISE
        found = [Evidence(-1, "gap", np.inf, np.inf)] * count
        # Each cluster takes the evidence of the route's cluster that holds most of it.
        tested = self.route.evidence(self._route_count) if self._route_labels.any() else []
        target = _commonest(self._route_labels, public).tolist()
        for label, source in enumerate(_commonest(public, own)[:count].tolist()):
            if tested and source != NOISE:
                each = tested[source]
                found[label] = each._replace(nearest=target[each.nearest])
        beside_heaps = self.rows.near.of(self._heaps, 1)[0].ravel()
        for heap, other in zip(self._heaps, beside_heaps, strict=True):
            for label, nearest in (public[[heap, other]].tolist(), public[[other, heap]].tolist()):
                if found[label].nearest in (NOISE, label) and label != nearest:
                    found[label] = found[label]._replace(nearest=nearest)
        return found


def _commonest(groups: Indices, labels: Indices) -> Indices:
    """Give each group's commonest label, or -1 if it has none. The last entry is -1, for noise."""
    is_known: Flags = (groups != NOISE) & (labels != NOISE)
    width = int(labels.max()) + 1
    keys = groups[is_known].astype(np.intp) * width + labels[is_known]
    pairs, counts = np.unique(keys, return_counts=True)
    pairs, found = pairs[np.argsort(counts, kind="stable")], np.full(groups.max() + 2, NOISE)
    found[pairs // width] = pairs % width
    return found
