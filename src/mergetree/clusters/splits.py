"""Weigh the places where the tree branches, and choose those that are clusters.

Logarithms of ratios of heights are multiplied by the intrinsic dimension, which makes them
ratios of densities. The thresholds are set so that data with one mode seldom pass, as the
"quality" benchmark measures.
"""

import math

import numpy as np

from mergetree.clusters.branches import Branches
from mergetree.clusters.landscape import Landscape
from mergetree.clusters.valleys import Valley, find_valley
from mergetree.runtime.arrays import Flags, Indices
from mergetree.runtime.threads import Pool

_APART = 2.75
"""A prominence that chance does not give to half of a large branch, even on a line."""
_PROMINENT_IF_THICK, _PROMINENT_IF_THIN, _THICK = 1.0, 2.0, 0.5
"""The same for √n rows. A chain breaks at one chance gap, but a thick cloud only along a crack."""
_BAR, _BAR_SLOPE, _LENIENCE = 2.6, 0.8, 1.6
"""A valley's evidence must pass a bar that grows with the log of the number of its competitors."""
_DWARFED, _INSIDE, _LARGE_SHARE = 8, 0.5, 1 / 6
"""A split is detail if others are this much stronger and less dense, unless it holds this share."""
_BATCH = 16
_FLOODED_ROWS = 100_000
"""Among more rows, a branch's own size stands in well enough for its basin's."""


class Splits:
    """The most promising branches, by descending strength."""

    def __init__(self, land: Landscape, least_size: int, wanted: int, pool: Pool) -> None:
        self.land, self.branches, self.n = land, Branches(land.tree, least_size), land.tree.n_points
        ends, d = self.branches.ends, land.dimension
        size = land.tree.nodes.size[ends].astype(np.intp)
        at_half = d * self.branches.prominences(ends, np.maximum((size + 1) // 2, 2))
        # Half of a branch that holds several clusters is reached late, but √n rows of it early.
        root_n, at_root_n = max(math.isqrt(self.n) + 1, least_size), np.zeros(len(ends))
        large = np.flatnonzero(size >= root_n)
        at_root_n[large] = d * self.branches.prominences(ends[large], np.full(len(large), root_n))
        is_apart = at_half > _APART + math.log(self.n) / size
        order = np.lexsort((-np.maximum(at_half, at_root_n) * np.sqrt(size), ~is_apart))
        valleys = self._test(ends[order], int(is_apart.sum()), wanted, pool)
        tested = order[: len(valleys)]
        ends, size, is_apart = ends[tested], size[tested], is_apart[tested]
        at_half, at_root_n, basin = at_half[tested], at_root_n[tested], self._basins(ends)
        evidence, thickness = np.reshape(valleys, (-1, 2)).T
        is_plain = at_root_n > np.where(thickness > _THICK, _PROMINENT_IF_THICK, _PROMINENT_IF_THIN)
        is_plain |= is_apart
        # Only rows that are no denser could have formed such a branch by chance.
        reached = land.tree.nodes.death[ends] * np.exp(-at_half / d)
        rivals = basin + self.n - np.searchsorted(np.sort(land.near.span.core_distances), reached)
        prominence = np.maximum(at_half, at_root_n)
        excess = np.where(
            is_plain, np.inf, evidence - _BAR - _BAR_SLOPE * np.log(rivals / np.sqrt(basin))
        )
        # The test sees only straight valleys, so where the tree is plain it speaks for itself.
        evidence = np.maximum(
            evidence, np.sqrt(size) * prominence * (is_plain | (land.rows is None))
        )
        strength = evidence * (prominence + 1) * basin
        order = np.argsort(-strength, kind="stable")
        self.ends, self.strength, self._excess = ends[order], strength[order], excess[order]
        self._is_sturdy = (is_apart | (basin > _LARGE_SHARE * self.n))[order]

    def significant(self) -> Flags:
        """Flag the splits that chance does not explain. Their peers in height have a lower bar."""
        is_sure = self._excess > 0
        return is_sure | ((self._excess > -_LENIENCE) & ~self._is_inside(is_sure))

    def count_sure(self) -> int:
        """Count the clusters that the significant splits make."""
        return int(self.significant().sum()) + len(self.branches.roots)

    def leading(self) -> Flags:
        """Of those, drop the detail: small subdivisions below a wide gap in strength."""
        is_kept = self.significant()
        strength = self.strength[is_kept]
        falls = strength[:-1] / strength[1:].clip(1e-9)
        if falls.max(initial=0) <= _DWARFED:
            return is_kept
        is_major = is_kept & (self.strength >= strength[falls.argmax()])
        is_own = (self._excess > 0) & ~self._is_inside(is_major)
        return is_major | is_own | (is_kept & self._is_sturdy)

    def ranked(self) -> Indices:
        """List the branches, the significant ones first."""
        return self.ends[np.argsort(~self.significant(), kind="stable")]

    def natural_counts(self) -> list[int]:
        """Rank the numbers of splits by how far the strength falls after the last of them."""
        strength = self.strength[self.strength > 0]
        falls = strength / np.append(strength[1:], strength[-1:] / 2)
        plausible = falls[: int(self.significant().sum()) + 3]
        return (np.argsort(-plausible, kind="stable") + 1).tolist()

    def _is_inside(self, others: Flags) -> Flags:
        heights = self.land.tree.nodes.death[self.ends]
        return heights * math.exp(_INSIDE / self.land.dimension) < heights[others].min(
            initial=np.inf
        )

    def _test(self, ends: Indices, apart: int, wanted: int, pool: Pool) -> list[Valley]:
        """Test in batches until one shows nothing. A branch that is far apart needs no test."""
        land, valleys = self.land, [Valley(0.0, 0.0)] * apart
        if land.rows is None:
            return [Valley(0.0, 0.0)] * len(ends)
        rows, rivals = land.rows, self.branches.rivals(ends)

        def test(k: int) -> Valley:
            return find_valley(rows, land.tree, ends[k], rivals[k], land.saddle(ends[k]))

        while batch := pool.map(test, range(len(ends))[len(valleys) :][:_BATCH]):
            valleys += batch
            if max(batch).evidence < _BAR_SLOPE * math.log(self.n) and len(valleys) >= 2 * wanted:
                break
        return valleys

    def _basins(self, ends: Indices) -> Indices:
        """Count the rows that each branch would get, with the others that lie inside it."""
        tree = self.land.tree
        if self.n > _FLOODED_ROWS or not len(ends):
            return tree.nodes.size[ends]
        cores = self.branches.cores(ends)
        counts = np.bincount(self.land.attach(cores) + 1, minlength=cores.max() + 2)[1:]
        inside = (np.unique(cores[tree.members(end)]) for end in ends)
        basins = np.array([counts[labels[labels >= 0]].sum() for labels in inside])
        return np.minimum(basins, self.n - basins).clip(1)
