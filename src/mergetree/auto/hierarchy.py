"""The hierarchy of the pieces, with the judge's chance at each merge."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from mergetree.auto.joining import Merges
from mergetree.hierarchy.cuts import NOISE, compact
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool

_SAME_PIECE = 0.95
"""The chance for two rows that were never judged, since one piece held both."""
_LEAST_CHANCE = 1e-4
_CELLS_AT_ONCE = 2**17


class Hierarchy(NamedTuple):
    """The pieces are numbered as in a dendrogram, each larger child before the smaller.

    So split k lies between the pieces k and k + 1, and parts off a branch that starts at k + 1.
    """

    pieces: Indices
    """The piece of each judged row."""
    p_same: Floats
    """For each split, that its two sides are parts of one class. None is above a chance inside."""
    stops: Indices
    """The piece before which each split's branch ends."""

    @property
    def sizes(self) -> Indices:
        """The number of rows that each split parts off."""
        before = np.append(0, np.bincount(self.pieces).cumsum())
        return before[self.stops] - before[1:-1]

    def seeds(self, splits: Indices) -> Indices:
        """Label the pieces by the branches that these splits leave.

        A branch that joins only above one of the splits belongs to neither side, and gets -1.
        """
        splits = np.sort(splits)
        piece = np.arange(len(self.p_same) + 1)
        labels = np.searchsorted(splits, piece)
        return np.where(piece < np.append(len(piece), self.stops[splits])[labels], labels, NOISE)


def hierarchy_of(pieces: Indices, merges: Merges) -> Hierarchy:
    """Lay the merges out. Whatever they leave apart joins last, with a chance of 0."""
    count = int(pieces.max()) + 1
    nodes, p_same = _completed(merges, count)
    rows = np.append(np.bincount(pieces), np.zeros(count - 1, np.intp))
    start = np.zeros(2 * count - 1, np.intp)
    hierarchy = Hierarchy(pieces, np.empty(count - 1), np.empty(count - 1, np.intp))
    _lay_out(nodes, p_same, rows, np.ones_like(start), start, hierarchy.p_same, hierarchy.stops)
    return hierarchy._replace(pieces=start[pieces])


def nested_hierarchy(parts: Indices, merges: Merges, pieces: Indices, p_same: Floats) -> Hierarchy:
    """Put a hierarchy of the pieces inside each of the merged parts, where it makes no split."""
    width = len(p_same) + 1
    keys, cells = _distinct(parts * np.intp(width) + pieces)
    part, piece = np.divmod(keys, width)
    between = np.minimum.reduceat(np.append(p_same, 1), piece)[:-1]
    inside = np.flatnonzero(part[1:] == part[:-1])
    inside = inside[np.argsort(-between[inside], kind="stable")]
    # A run of neighbouring pieces keeps its node, and its other end, at both ends.
    node, end, nodes = list(range(len(part))), list(range(len(part))), []
    for left in inside.tolist():
        nodes.append((node[left], node[left + 1]))
        first, last = end[left], end[left + 1]
        node[first] = node[last] = len(part) + len(nodes) - 1
        end[first], end[last] = last, first
    roots = np.array(node)[np.diff(part, prepend=-1) > 0]
    renamed = np.append(roots, len(part) + len(nodes) + np.arange(len(merges.nodes)))
    return hierarchy_of(
        cells,
        Merges(
            np.vstack([np.array(nodes, np.intp).reshape(-1, 2), renamed[merges.nodes]]),
            np.append(np.maximum(between, 0.55 + between / 4)[inside], merges.p_same),
        ),
    )


def _distinct(keys: Indices) -> tuple[Indices, Indices]:
    """Give the distinct keys, and each one's place among them. Small ones need no sorting."""
    if keys.max() > len(keys):
        return np.unique(keys, return_inverse=True)
    return np.flatnonzero(np.bincount(keys)), compact(keys)


def _completed(merges: Merges, count: int) -> Merges:
    made = count + len(merges.nodes)
    roots = np.delete(np.arange(made), merges.nodes.ravel())
    chain = np.append(roots[0], made + np.arange(len(roots) - 1))[:-1]
    nodes = np.vstack([merges.nodes, np.column_stack([roots[1:], chain])])
    return Merges(nodes, np.append(merges.p_same, np.zeros(len(chain))))


@kernel
def _lay_out(
    nodes: Indices,
    merge_p_same: Floats,
    rows: Indices,
    pieces: Indices,
    start: Indices,
    p_same: Floats,
    stops: Indices,
) -> None:
    count = len(nodes) + 1
    for merge in range(len(nodes)):
        a, b = nodes[merge, 0], nodes[merge, 1]
        rows[count + merge] = rows[a] + rows[b]
        pieces[count + merge] = pieces[a] + pieces[b]
        for child in (a, b):  # Groups are no likelier to be one class than their parts are.
            if child >= count:
                merge_p_same[merge] = min(merge_p_same[merge], merge_p_same[child - count])
    for merge in range(len(nodes) - 1, -1, -1):
        small, large = nodes[merge, 0], nodes[merge, 1]
        if rows[small] > rows[large]:
            small, large = large, small
        start[large] = start[count + merge]
        start[small] = start[large] + pieces[large]
        p_same[start[small] - 1] = merge_p_same[merge]
        stops[start[small] - 1] = start[small] + pieces[small]


def consensus(pieces: Indices, hierarchies: list[Hierarchy], pool: Pool) -> Hierarchy:
    """Join these pieces by average linkage, on their rows' mean odds in the hierarchies.

    The mean is of logarithms, so a gap that is plain in one view is not outvoted by doubt.
    """
    sizes = np.bincount(pieces)

    def toward(each: Hierarchy) -> tuple[csr_array, Floats]:
        p_same = np.append(each.p_same, _SAME_PIECE).clip(_LEAST_CHANCE, _SAME_PIECE)
        odds = np.log(p_same / (1 - p_same))
        together = np.full((len(odds), len(odds)), odds[-1])
        _fill_together(odds[:-1], together)
        own = csr_array((1 / sizes[pieces], (pieces, each.pieces)))
        return own, np.ascontiguousarray((own @ together).T) / -len(hierarchies)

    shares, to_pieces = zip(*pool.map(toward, hierarchies), strict=True)
    all_shares, all_odds = hstack(shares, "csr"), np.vstack(to_pieces)
    mean = np.empty((len(sizes), len(sizes)), np.float32)  # Chances that differ by rounding tie.
    band = _CELLS_AT_ONCE // len(sizes) + 1

    def average(start: int) -> None:
        against = all_shares[start : start + band] @ all_odds
        mean[start : start + band] = 1 / (1 + np.exp(against, out=against))

    pool.map(average, range(0, len(sizes), band))
    merges = Merges(np.empty((len(sizes) - 1, 2), np.intp), np.empty(len(sizes) - 1))
    node, live, chain = np.tile(np.arange(len(sizes)), (3, 1))
    _average_linkage(mean, sizes, node, live, chain, merges)
    return hierarchy_of(pieces, merges)


@kernel
def _fill_together(odds: Floats, together: Floats) -> None:
    for first in range(len(odds)):
        least = together[first, first]
        for split in range(first, len(odds)):
            least = min(least, odds[split])
            together[first, split + 1] = together[split + 1, first] = least


@kernel
def _average_linkage(
    p_same: Floats, sizes: Indices, node: Indices, live: Indices, chain: Indices, merges: Merges
) -> None:
    """Follow a chain of likeliest partners until two are each other's."""
    count, length = len(sizes), 0
    for merge in range(count - 1):
        left = live[: count - merge]
        if not length:
            chain[0], length = 0, 1
        while True:
            a = chain[length - 1]
            b = before = chain[length - 2] if length > 1 else -1
            row, best = p_same[a], p_same[a, b] if b >= 0 else np.float32(-1)
            for other in left:
                if row[np.uint64(other)] > best and other != a:
                    b, best = other, row[other]
            if b == before:
                break
            chain[length] = b
            length += 1
        length -= 2
        a, b = min(a, b), max(a, b)
        merges.nodes[merge, 0], merges.nodes[merge, 1] = node[a], node[b]
        merges.p_same[merge], kept = p_same[a, b], 0
        for other in left:
            total = sizes[a] * p_same[a, other] + sizes[b] * p_same[b, other]
            p_same[a, other] = p_same[other, a] = total / (sizes[a] + sizes[b])
            live[kept] = other
            kept += other != b
        sizes[a], node[a] = sizes[a] + sizes[b], count + merge
