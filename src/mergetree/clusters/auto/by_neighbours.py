"""The neighbour route: communities of the graph, joined wherever they leak into each other."""

import heapq
from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from mergetree.clusters.auto import thresholds
from mergetree.clusters.auto.assign import attach, group_means, inner_rows, settle_borders
from mergetree.clusters.auto.branches import Branches
from mergetree.clusters.auto.candidates import communities, compact
from mergetree.clusters.auto.evidence import Evidence, LeakTest, gaps
from mergetree.clusters.auto.graph import between_groups, neighbour_graph
from mergetree.clusters.auto.joining import join_leaking
from mergetree.clusters.auto.merging import Merges, merge_order
from mergetree.clusters.auto.places import intrinsic_dimension
from mergetree.clusters.auto.prepare import Prepared
from mergetree.hierarchy.cuts import NOISE, members_of
from mergetree.runtime.arrays import Flags, Indices
from mergetree.runtime.threads import Pool

_Halves: TypeAlias = tuple[float, int, Indices, Indices]
"""Minus the gain of a cut, the first row to settle ties, and the two sides."""


class NeighbourRoute:
    """The finest clusters that the evidence supports, and the ways to fewer or more."""

    def __init__(self, rows: Prepared, least: int, pool: Pool) -> None:
        self.rows, self.least, self.graph = rows, least, neighbour_graph(rows)
        self._threads = pool.threads
        self._known: dict[tuple[int, int], _Halves | None] = {}
        self._gaps, self._parts = _far_groups(rows, least)
        labels = _within(self._parts, self._divide, pool)
        if labels.max() > self._parts.max():
            # Modularity misses small groups among many rows, so each cluster gets a second look.
            finer = _within(labels, self._divide, pool)
            labels = _within(self._parts, lambda part: self._join(part, compact(finer[part])), pool)
        is_small = (np.bincount(labels, rows.counts) < least)[labels]
        seeds = np.zeros_like(labels) if is_small.all() else np.where(is_small, NOISE, labels)
        self.finest = compact(attach(rows, seeds))
        if self.background(self.finest).any():
            self.finest = _dense_spots(rows, least, self.finest)
        self.supported = int(self.finest.max()) + 1

    @cached_property
    def count(self) -> int:
        """The most clusters that keep nearly all of the rows' neighbours together."""
        links = between_groups(self.graph, self.finest)
        missing = thresholds.KEPT * links.sum() - links.diagonal().sum()
        if missing <= 0 or self.background(self.finest).any():
            return self.supported
        merges = int(np.searchsorted(self._merges.weights.cumsum(), missing)) + 1
        count = max(self.supported - merges, 2)
        # Where links run everywhere, as among compounds, merged clusters lose their evidence.
        while count < self.supported and not all(each.significant for each in self.evidence(count)):
            count = min(count + count // 4 + 1, self.supported)
        return count

    def background(self, labels: Indices) -> Flags:
        """Flag the largest cluster if it is a loose cloud, and the others dense spots in it."""
        is_loose, spacing = labels == np.bincount(labels).argmax(), self.rows.span.core_distances
        has_spots = (
            labels.max() > 1
            and is_loose.mean() > thresholds.KEPT
            and not self._gaps
            and 2 * np.median(spacing[~is_loose]) < np.median(spacing[is_loose])
        )
        return is_loose & has_spots

    def natural_counts(self) -> list[int]:
        """Rank the numbers of clusters by how much more the next merge would cost."""
        costs = np.maximum.accumulate(self._merges.costs)[::-1].clip(1e-300)
        fewer = np.argsort(costs[1:] / costs[:-1], kind="stable") + 2
        return [self.supported, *fewer[:2].tolist(), self.supported + 1, *fewer[2:].tolist()]

    def divide(self, count: int) -> tuple[Indices, Flags]:
        """Give the labels for this many clusters, or as near as can be, and flag the core rows."""
        labels = self._groups(count)
        if not self.background(labels).any():
            labels = settle_borders(self.rows, self.graph, labels)
        return labels, inner_rows(self.graph, labels)

    def _groups(self, count: int) -> Indices:
        if count < self.supported:
            return self._merges.groups(count)[self.finest]
        return self._split(count) if count > self.supported else self.finest

    def evidence(self, count: int) -> list[Evidence]:
        """Test each of so many clusters against the one with which it shares most edges."""
        rows, labels = self.rows, self._groups(count)
        test, groups = LeakTest(rows, self.graph, np.arange(len(rows))), members_of(labels)
        centres = group_means(test.points, rows.counts, labels)
        sizes = np.bincount(labels, rows.counts)
        links, found = between_groups(self.graph, labels), []
        parts = [np.bincount(self._parts[members]).argmax() for members in groups]
        for label, members in enumerate(groups):
            shared = links[[label]].toarray()[0] / np.minimum(sizes, sizes[label])
            distances = np.linalg.norm(centres - centres[label], axis=1)
            shared[label], distances[label] = 0, np.inf
            other = int(shared.argmax() if shared.any() else distances.argmin())
            options = [test(members, groups[other], centres[[label, other]])]
            if parts[label] != parts[other]:
                options.append(self._gaps[min(parts[label], parts[other])])
            found.append(max(options, key=lambda each: each.strength)._replace(nearest=other))
        return found

    def _divide(self, members: Indices, at_least: int = 1) -> Indices:
        if self.rows.counts[members].sum() < 2 * self.least:
            return np.zeros_like(members)
        test = LeakTest(self.rows, self.graph, members)
        return join_leaking(test, communities(test.graph), at_least)

    def _join(self, members: Indices, labels: Indices) -> Indices:
        return join_leaking(LeakTest(self.rows, self.graph, members), labels)

    @cached_property
    def _merges(self) -> Merges:
        return merge_order(self.rows, self.graph, self.finest)

    def _split(self, count: int) -> Indices:
        """Go past the evidence: again and again, halve the cluster that gains most by it."""
        heap: list[_Halves] = []
        labels = self.finest.copy()
        new = members_of(labels)
        with Pool(self._threads) as pool:
            for label in range(self.supported, count):
                for split in filter(None, pool.map(self._known_halves, new)):
                    heapq.heappush(heap, split)
                if not heap:
                    break
                *_, kept, moved = heapq.heappop(heap)
                labels[moved], new = label, [kept, moved]
        return labels

    def _known_halves(self, members: Indices) -> _Halves | None:
        """A finer level repeats the cuts of the one before. Size and first row name a part."""
        if (key := (int(members[0]), len(members))) not in self._known:
            self._known[key] = self._halves(members)
        return self._known[key]

    def _halves(self, members: Indices) -> _Halves | None:
        """Cut at the weakest leak or, in a single community, across the longest axis."""
        if len(members) < 2:
            return None
        parts, test = self._divide(members, 2), LeakTest(self.rows, self.graph, members)
        sides = (parts != np.bincount(parts).argmax()).astype(np.intp)
        if np.bincount(sides, test.counts, 2).min() < self.least:
            offsets = test.points - test.points.mean(axis=0)
            axis = np.linalg.svd(offsets[:: len(members) // 256 + 1], full_matrices=False)[2][0]
            is_above = offsets @ axis > 0
            sides = (is_above != is_above[0]).astype(np.intp)
        if not sides.any():
            return None
        (a, b), centres = members_of(sides), group_means(test.points, test.counts, sides)
        variance_between = np.sum((centres[0] - centres[1]) ** 2) * sides.var()
        # Size counts a little: by the sum of squares alone, only the largest clusters would split.
        gain = float(variance_between) * test(a, b, centres).strength ** 2 * len(members) ** 0.25
        return -gain, int(members[0]), members[a], members[b]


def _within(labels: Indices, divide: Callable[[Indices], Indices], pool: Pool) -> Indices:
    """Divide each cluster on its own."""
    groups, parts = members_of(labels), np.empty_like(labels)
    for members, found in zip(groups, pool.map(divide, groups, "Testing clusters"), strict=True):
        parts[members] = found
    return compact(labels * len(labels) + parts)


def _dense_spots(rows: Prepared, least: int, labels: Indices) -> Indices:
    """A spot's community takes in the loose rows that list it. Its branch of the tree does not."""
    branches = Branches(rows.tree, least)
    seeds = branches.seeds(branches.ends[gaps(rows, branches)[1] >= 1])
    return compact(seeds) if seeds.max() >= labels.max() - 1 else labels


def _far_groups(rows: Prepared, least: int) -> tuple[list[Evidence], Indices]:
    """Part the rows at the tree's widest gaps. A small group lists neighbours across any gap."""
    branches = Branches(rows.tree, least)
    widths, strengths = gaps(rows, branches, float(np.median(rows.span.core_distances)))
    # A group's own dimension counts, up to twice the cap. The arms of a heavy tail are chains.
    for k in np.flatnonzero(strengths >= 1 / 2):
        members = np.sort(rows.tree.members(branches.ends[k]))
        distances = rows.near.of(members[:: len(members) // 1000 + 1], len(members) // 2 + 1)[1]
        strengths[k] *= min(intrinsic_dimension(distances**rows.power) / rows.capped_dimension, 2)
    far = np.flatnonzero(strengths >= 1)
    parts = attach(rows, branches.seeds(branches.ends[far])).clip(0)
    return [Evidence(-1, "gap", float(widths[k]), float(strengths[k])) for k in far], parts
