"""The tree's route, for shapes: the branches that a gap, or a dip in the density, sets apart."""

import math

import numpy as np

from mergetree.clusters.auto import thresholds
from mergetree.clusters.auto.assign import attach
from mergetree.clusters.auto.branches import Branches
from mergetree.clusters.auto.dips import Dip, find_dip
from mergetree.clusters.auto.evidence import Evidence, gaps
from mergetree.clusters.auto.prepare import Prepared
from mergetree.hierarchy.cuts import NOISE
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.threads import Pool

_BATCH, _MANY_ROWS = 16, 2**18
"""Each test reads all rows. Among many, the tree ranks the branches well and fewer are needed."""


class TreeRoute:
    """The most promising branches, in the order in which they are split off.

    ``count`` is the number of clusters to report, and ``supported`` the most that have evidence.
    """

    def __init__(self, rows: Prepared, least: int, wanted: int, pool: Pool) -> None:
        self.rows, self.branches = rows, Branches(rows.tree, least)
        ends, n, nodes = self.branches.ends, len(rows), rows.tree.nodes
        sizes, (widths, apart) = nodes.size[ends], gaps(rows, self.branches)
        # Half of a branch that holds several clusters is reached late, but √n rows of it early.
        root_n, early = max(math.isqrt(n) + 1, least), np.zeros(len(ends))
        large = np.flatnonzero(sizes >= root_n)
        prominences = self.branches.prominences(ends[large], np.full(len(large), root_n))
        early[large] = rows.power * prominences
        falls = rows.dimension * np.maximum(np.log(widths), early)
        order = np.lexsort((-falls * np.sqrt(sizes), apart < 1))
        tested = self._test(ends[order], int((apart >= 1).sum()), wanted, pool)
        kept = order[: len(tested)]
        ends, sizes, falls = ends[kept], sizes[kept], falls[kept]
        widths, apart, early = widths[kept], apart[kept], early[kept]
        dips, is_chain, is_thick = np.reshape(tested, (-1, 3)).T
        bar = thresholds.PROMINENT / (1 + is_thick) + thresholds.APART / root_n
        by_gap = np.maximum(apart, rows.capped_dimension * early / bar)
        by_dip = self._dip_strengths(ends, widths, dips, is_chain, by_gap >= 1)
        strengths = np.maximum(by_gap, by_dip)
        # The test sees only straight dips, so where the tree is plain it speaks for itself.
        is_plain = (by_gap >= 1) | (rows.places is None)
        weights = np.maximum(dips, np.sqrt(sizes) * falls * is_plain) * (falls + 1) * sizes
        is_leading = self._leading(ends, weights, strengths >= 1, apart >= 1)
        order = np.lexsort((-weights * np.minimum(strengths, 1) ** 2, strengths < 1, ~is_leading))
        self._ends, self._weights = ends[order], weights[order]
        self._evidence = [
            Evidence(-1, "gap", float(max(widths[k], np.exp(early[k]))), float(by_gap[k]))
            if by_gap[k] >= by_dip[k]
            else Evidence(-1, "dip", float(dips[k]), float(by_dip[k]))
            for k in order
        ]
        self._roots = len(self.branches.roots)
        self.count = int(is_leading.sum()) + self._roots
        self.supported = int((strengths >= 1).sum()) + self._roots

    def natural_counts(self) -> list[int]:
        """Rank the numbers of clusters by how far the weight falls after the last split."""
        weights = self._weights[self._weights > 0]
        falls = (weights / np.append(weights[1:], weights[-1:] / 2))[: self.supported + 1]
        return [self.supported, *(np.argsort(-falls, kind="stable") + 1 + self._roots).tolist()]

    def divide(self, count: int) -> tuple[Indices, Flags]:
        """Give the labels for this many clusters, or as near as can be, and flag the core rows."""
        if count == self._roots == 1:
            return np.zeros(len(self.rows), np.intp), np.ones(len(self.rows), np.bool_)
        seeds = self.branches.seeds(self._ends[: max(count - self._roots, 0)])
        return attach(self.rows, seeds), seeds != NOISE

    def evidence(self, count: int) -> list[Evidence]:
        """Give each of so many clusters its own split. A root takes that of its nearest other."""
        pairs = self.divide(count)[0][self.rows.span.edges]
        nearest = np.full(count, -1)
        crossing = pairs[(pairs[:, 0] != pairs[:, 1]) & (pairs.min(axis=1) >= 0)][::-1]
        nearest[crossing.ravel()] = crossing[:, ::-1].ravel()  # The lowest edge is written last.
        splits = self._evidence[: max(count - self._roots, 0)]
        found = [Evidence(-1, "gap", math.inf, math.inf)] * count
        for label, other in enumerate(nearest.tolist()):
            if other >= 0:
                split = splits[label if label < len(splits) else other]
                found[label] = split._replace(nearest=other)
        return found

    def _dip_strengths(
        self, ends: Indices, widths: Floats, dips: Floats, is_chain: Floats, has_gap: Flags
    ) -> Floats:
        """Hold each dip to a bar that grows with the places where chance could make one."""
        rows, nodes = self.rows, self.rows.tree.nodes
        # Only rows that are no denser could have formed such a branch.
        reached = nodes.death[ends] / widths ** (1 / rows.power)
        sparser = len(rows) - np.searchsorted(np.sort(rows.span.core_distances), reached)
        # A cut through a cloud passes about √size rows, and a cut through a chain only one.
        places = (nodes.size[ends] + sparser) / nodes.size[ends] ** ((1 - is_chain) / 2)
        bars = thresholds.DIP_BAR + np.log(places)
        # Once one split is sure, others at its density are likelier, and need e times less.
        return dips / (bars - self._are_peers(ends, has_gap | (dips >= bars)))

    def _leading(
        self, ends: Indices, weights: Floats, is_significant: Flags, is_apart: Flags
    ) -> Flags:
        """Drop the detail: small subdivisions of a cluster, below a steep fall in weight."""
        ranked = np.sort(weights[is_significant])[::-1]
        falls = ranked[:-1] / ranked[1:].clip(1e-9)
        if falls.max(initial=0) <= thresholds.DWARFED:
            return is_significant
        is_major = is_significant & (weights >= ranked[falls.argmax()])
        is_large = self.rows.tree.nodes.size[ends] * thresholds.DWARFED > len(self.rows)
        return is_significant & (self._are_peers(ends, is_major) | is_apart | is_large)

    def _are_peers(self, ends: Indices, others: Flags) -> Flags:
        """Flag the splits at a density at most two dips above the densest of some others."""
        heights, rows = self.rows.tree.nodes.death[ends], self.rows
        least = heights[others].min(initial=np.inf)
        return heights >= least * thresholds.DIP ** (2 / (rows.dimension * rows.power))

    def _test(self, ends: Indices, apart: int, wanted: int, pool: Pool) -> list[Dip]:
        """Test in batches until one shows nothing. A branch that is far apart needs no test."""
        rows, untested = self.rows, Dip()
        if rows.places is None:
            return [untested] * len(ends)
        points, rivals, dips = rows.places.points, self.branches.rivals(ends), [untested] * apart

        def test(k: int) -> Dip:
            return find_dip(points, rows.tree, ends[k], rivals[k], self._saddle(points, ends[k]))

        size = _BATCH if len(rows) < _MANY_ROWS else _BATCH // 4
        while batch := pool.map(test, range(len(ends))[len(dips) :][:size]):
            dips += batch
            if max(batch).evidence < 0.75 * math.log(len(rows)) and len(dips) >= 2 * wanted:
                break
        return dips

    def _saddle(self, points: Floats, node: int) -> Floats:
        """Find the place where a node meets its sibling."""
        span, height = self.rows.span, self.rows.tree.nodes.death[node]
        first, last = (np.searchsorted(span.weights, height, side) for side in ("left", "right"))
        ends = np.unique(span.edges[first:last])
        # Where a row's own birth joins the two, which of its edges the tree holds is chance.
        bridges = ends[span.core_distances[ends] == height]
        return points[bridges if len(bridges) else ends].mean(axis=0)
