"""Stage three: whether two groups of rows are more apart than two parts of one cloud would be."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mergetree.clusters.auto import thresholds
from mergetree.clusters.auto.branches import Branches
from mergetree.clusters.auto.graph import NeighbourGraph
from mergetree.clusters.auto.prepare import Prepared
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, added, load, spread

_NORMAL = NormalDist()


class Evidence(NamedTuple):
    """What sets a cluster apart from its nearest other.

    Attributes
    ----------
    nearest
        That other cluster's label, or -1 if there is none.
    kind
        ``"gap"``: empty space lies between them. ``"dip"``: the density falls between them.
        ``"leak"``: few of their rows are each other's neighbours.
    value
        For a gap, its width in units of the rows' spacing. For a dip, the log likelihood ratio.
        For a leak, the neighbour links between the two as a share of what one Gaussian would have.
    strength
        How many times over that passes the bar for a split. Below 1 it does not.
    """

    nearest: int
    kind: str
    value: float
    strength: float

    @property
    def significant(self) -> bool:
        """Whether one cloud would seldom give as much."""
        return self.strength >= 1


def gaps(rows: Prepared, branches: Branches, floor: float = 0) -> tuple[Floats, Floats]:
    """Give each branch's gap in units of its rows' spacing, and that gap's strength.

    The spacing is the height at which both sides have half the branch's size. To the power of the
    dimension, the gap is a ratio of densities. Small branches are many, so they need a wider one.
    """
    size = rows.tree.nodes.size[branches.ends].astype(np.intp)
    widths = rows.power * branches.prominences(branches.ends, np.maximum((size + 1) // 2, 2), floor)
    falls = rows.capped_dimension * widths
    return np.exp(widths), falls / (thresholds.APART + math.log(len(rows)) / size)


class LeakTest:
    """Compares the edges between two groups with those that one Gaussian would put there.

    Along the line between the groups' centres, an edge crosses a cut with the chance (its length)
    x (the density there). That needs no estimate of the density, so it works in any dimension.
    """

    def __init__(self, rows: Prepared, graph: NeighbourGraph, members: Indices) -> None:
        """Prepare to test groups of these members, which are numbered from 0 here."""
        assert rows.places is not None
        is_all = len(members) == len(rows)
        self.graph = graph if is_all else graph[members][:, members]
        self.points = np.ascontiguousarray(rows.places.points[slice(None) if is_all else members])
        self.counts, self._n, self._dimension = rows.counts[members], len(rows), rows.dimension
        core_distances = rows.span.core_distances[members].clip(1e-300)
        self._sparsity = rows.capped_dimension * rows.power * np.log(core_distances)
        self._links = np.zeros(len(members))
        self._side, self._along = np.zeros(len(members), np.int8), np.zeros(len(members))

    def __call__(self, a: Indices, b: Indices, centres: Floats) -> Evidence:
        """Test rows a against rows b."""
        graph, pair, sums = self.graph, np.concatenate([a, b]), np.zeros(5)
        _project(self.points, self.counts, a, b, centres, self._side, self._along)
        edges = graph.indptr, graph.indices, graph.data
        _weigh(*edges, self.counts, pair, self._side, self._along, self._links, sums)
        self._side[a] = self._side[b] = 0
        total, of_a, crossing, lengths, deviation = sums.tolist()
        if not 0 < of_a < total or not lengths * deviation:
            return Evidence(-1, "leak", float(crossing > 0), 0.0)
        density = _NORMAL.pdf(_NORMAL.inv_cdf(of_a / total)) / deviation
        expected = lengths / 2 * density
        most = (crossing + thresholds.DOUBT * math.sqrt(expected)) / expected
        # The fewer the dimensions, the more a cut can gain by winding along chance gaps.
        bar = thresholds.LEAK * (1 - 1 / max(self._dimension, 2))
        bar *= ((len(a) + len(b)) / self._n) ** thresholds.CROWDING
        strength = bar / most
        balance = max(2 * math.sqrt(len(a) * len(b)) / (len(a) + len(b)), 1 / 3)
        if strength >= 1 and max(map(self._thinning, (a, b))) > thresholds.PROMINENT * balance:
            strength = 0.5
        return Evidence(-1, "leak", crossing / expected, strength)

    def _thinning(self, rows: Indices) -> float:
        """Give the log of the fall in density from a group's border to its inside.

        A group with a steep one has no peak of its own: it is a tail, the likelier the smaller.
        """
        links, sparsity = self._links[rows], self._sparsity[rows]
        return float(links @ (sparsity.mean() - sparsity) / links.sum()) if links.any() else 0.0


@kernel
def _project(
    points: Floats,
    counts: Floats,
    a: Indices,
    b: Indices,
    centres: Floats,
    side: Array,
    along: Floats,
) -> None:
    """Place each row by how much nearer it is to a's centre than to b's, in squares."""
    for own in range(2):
        rows, size = a if own == 0 else b, 0.0
        for row in rows:
            size += counts[row]
        # A row pulls its own centre toward it, which in many dimensions would fake a gap.
        without_itself = (size / (size - 1)) ** 2 if size > 2 else 1.0
        for row in rows:
            to_own = _square(points[row], centres[own])
            to_other = _square(points[row], centres[1 - own])
            side[row], along[row] = own + 1, (1 - 2 * own) * (to_other - without_itself * to_own)


@inline
def _square(a: Floats, b: Floats) -> float:
    whole, totals = len(a) - len(a) % WIDTH, spread(0.0)
    for start in range(0, whole, WIDTH):
        steps = load(a, start) - load(b, start)
        totals = totals + steps * steps
    total: float = added(totals)
    for k in range(whole, len(a)):
        total += (a[k] - b[k]) ** 2
    return total


@kernel
def _weigh(
    starts: Indices,
    ends: Indices,
    weights: Floats,
    counts: Floats,
    rows: Indices,
    side: Array,
    along: Floats,
    links: Floats,
    sums: Floats,
) -> None:
    """Sum the pair's edges: all, those of side 1, those that cross, and their spans on the line.

    The fifth result is the rows' deviation along it, and ``links`` each row's crossing edges.
    """
    total = of_first = crossing = lengths = size = mean = largest = variance = 0.0
    for row in rows:
        size, mean = size + counts[row], mean + counts[row] * along[row]
        largest, links[row] = max(largest, abs(along[row])), 0
        for edge in range(starts[row], starts[row + 1]):
            other = ends[edge]
            weight = weights[edge] * (side[other] != 0)
            total, of_first = total + weight, of_first + weight * (side[row] == 1)
            links[row] += weight * (side[row] != side[other])
            lengths += weight * abs(along[row] - along[other])
        crossing += links[row] / 2
    unit = largest if largest else 1.0
    for row in rows:
        variance += counts[row] * ((along[row] - mean / size) / unit) ** 2
    sums[0], sums[1], sums[2] = total, of_first, crossing
    sums[3], sums[4] = lengths / unit, math.sqrt(variance / size)
