"""Clusters that are known by their centres, and the cost of merging two.

For centres that are D apart, the cost is D² / (give + give') + scatter + scatter'.

- Under Ward's linkage, give is 1 / (2 size) and scatter is 0. The cost is the height's square.
- For the average cosine distance of unit rows, give is 1 and scatter is half of the rows' mean
  squared distance from their centre. The cost is the height.

Both are *reducible*: when two clusters that are each other's nearest merge, no third is nearer to
the result than it was to the nearer part. So such pairs may merge in any order.
"""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline
from mergetree.runtime.lanes import WIDTH, added, load, spread

SIZE, GIVE, SCATTER, BIRTH = range(4)


class Clusters(NamedTuple):
    """Each live cluster has the *slot* of one of its rows, and is a *node* of the hierarchy."""

    is_ward: bool
    rows: Floats
    offsets: Floats
    """From each slot's row to its centre. Apart from the row, it keeps its digits anywhere."""
    traits: Floats
    node_of: Indices
    """For each slot, its node, or -1 once it has been merged into another."""
    slot_of: Indices
    parent: Indices
    """For each node, one that it has been merged into, or itself."""
    pairs: Indices
    costs: Floats
    done: Indices
    """The number of merges so far, as its only entry."""

    @classmethod
    def single(cls, rows: Floats, sizes: Floats, is_ward: bool) -> "Clusters":
        """Start with a cluster for each row."""
        n = len(rows)
        traits = np.zeros((n, 4))
        traits[:, SIZE], traits[:, GIVE] = sizes, 0.5 / sizes if is_ward else 1
        nodes = np.arange(2 * n - 1, dtype=np.int32)
        merges = np.empty((n - 1, 2), np.int32), np.empty(n - 1), np.zeros(1, np.intp)
        offsets = np.zeros(rows.shape)
        return cls(is_ward, rows, offsets, traits, nodes[:n].copy(), nodes.copy(), nodes, *merges)

    def centres(self, slots: Indices) -> Floats:
        """Give the centres, rounded."""
        centres = self.rows.take(slots, axis=0)
        centres += self.offsets.take(slots, axis=0)
        return centres


@inline
def squared_gap(clusters: Clusters, a: int, b: int) -> float:
    """Compute D², which is the same to the bit either way round."""
    rows, offsets, width = clusters.rows, clusters.offsets, clusters.rows.shape[1]
    whole, total = width - width % WIDTH, 0.0
    if whole:
        totals = spread(0.0)
        for column in range(0, whole, WIDTH):
            ours, theirs = a * width + column, b * width + column
            gaps = load(rows, ours) - load(rows, theirs)
            gaps = gaps + (load(offsets, ours) - load(offsets, theirs))
            totals = totals + gaps * gaps
        total = added(totals)
    first, second = np.uint32(a), np.uint32(b)
    for place in range(np.uint64(whole), np.uint64(width)):
        gap = rows[first, place] - rows[second, place]
        gap += offsets[first, place] - offsets[second, place]
        total += gap * gap
    return total


@inline
def cost(clusters: Clusters, a: int, b: int) -> float:
    """Compute the cost of merging two slots."""
    traits, first, second = clusters.traits, np.uint32(a), np.uint32(b)
    give = traits[first, GIVE] + traits[second, GIVE]
    return squared_gap(clusters, a, b) / give + (traits[first, SCATTER] + traits[second, SCATTER])


@inline
def merge(clusters: Clusters, a: int, b: int, price: float) -> None:
    """Merge slot b into slot a, at this cost."""
    rows, offsets, traits = clusters.rows, clusters.offsets, clusters.traits
    size = traits[a, SIZE] + traits[b, SIZE]
    share = traits[b, SIZE] / size
    if clusters.is_ward:
        traits[a, GIVE] = 0.5 / size
    else:
        within = (1 - share) * traits[a, SCATTER] + share * traits[b, SCATTER]
        traits[a, SCATTER] = within + share * (1 - share) * squared_gap(clusters, a, b) / 2
    for column in range(rows.shape[1]):
        gap = (rows[b, column] - rows[a, column]) + (offsets[b, column] - offsets[a, column])
        offsets[a, column] += share * gap
    traits[a, SIZE] = size
    done = clusters.done[0]
    # Rounding could put a merge just below one of its parts.
    clusters.costs[done] = traits[a, BIRTH] = max(price, traits[a, BIRTH], traits[b, BIRTH])
    clusters.pairs[done, 0], clusters.pairs[done, 1] = a, b
    node = len(rows) + done
    clusters.parent[clusters.node_of[a]] = clusters.parent[clusters.node_of[b]] = node
    clusters.node_of[a], clusters.node_of[b], clusters.slot_of[node] = node, -1, a
    clusters.done[0] = done + 1
