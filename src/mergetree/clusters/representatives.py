"""A typical member for each group."""

import numpy as np

from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.sorting import by_label, stably_ascending
from mergetree.space.given import Graph
from mergetree.space.metrics import Space
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import distances_between, distances_to

_SAMPLE = 512


def representatives(
    space: Space | None, tree: ClusterTree, labels: Indices, count: int | None = None
) -> Indices:
    """Pick a row for each of the first groups: the medoid, of an even sample if it is large.

    Where not all distances are known (a graph, a saved tree), it is the row that merges first.
    """
    order = stably_ascending(tree.nodes.death[: len(labels)])
    order = order[by_label(labels[order])]
    ends = np.searchsorted(labels[order], np.arange(labels.max() + 2))
    if count is not None:
        ends = ends[: count + 1]
    chosen = order[ends[:-1]]
    if space is None or isinstance(space, Graph):
        return chosen
    for group in np.flatnonzero(np.diff(ends) > 2):
        chosen[group] = typical_rows(space, order[ends[group] : ends[group + 1]])[0]
    return chosen


def typical_rows(space: Space, members: Indices) -> Indices:
    """Rank an even sample of the members by their mean distance to the others in it."""
    sample = members[:: -(-len(members) // _SAMPLE)].copy()
    if isinstance(space, Graph):
        return sample
    distances = distances_between(space, sample, sample)
    return sample[(distances / len(sample)).sum(axis=1).argsort(kind="stable")]


def weighted_medoid(space: Space, members: Indices, weights: Floats) -> int:
    """Find the member with the least weighted sum of distances to the others."""
    assert not isinstance(space, Graph)
    measure = distances_to(space, members)
    sums = [measure(band) @ weights for band in chop(members, 2**20 // len(members) + 1)]
    return int(members[np.concatenate(sums).argmin()])
