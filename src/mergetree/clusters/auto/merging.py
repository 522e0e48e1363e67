"""The order in which clusters merge into coarser ones."""

from typing import NamedTuple

import numpy as np

from mergetree.clusters.auto.assign import group_means
from mergetree.clusters.auto.candidates import compact
from mergetree.clusters.auto.graph import NeighbourGraph, between_groups
from mergetree.clusters.auto.prepare import Prepared
from mergetree.runtime.arrays import Floats, Indices
from mergetree.spanning.graph import kruskal
from mergetree.spanning.union_find import components

_MOST_COMPARED = 1500


class Merges(NamedTuple):
    """Each merge's two clusters, its cost, and the weight of the edges that it takes inside."""

    pairs: Indices
    costs: Floats
    weights: Floats

    def groups(self, count: int) -> Indices:
        """Label the clusters by their group, when this many groups are left."""
        n = len(self.pairs) + 1
        return compact(components(self.pairs[: n - count], n))


def merge_order(rows: Prepared, graph: NeighbourGraph, labels: Indices) -> Merges:
    """Merge first the clusters that share most edges for their sizes, and have the nearest centres.

    One edge is added to each pair, so that those with none are ordered too. It compares all pairs,
    so very many clusters first merge as they do in the tree.
    """
    assert rows.places is not None
    count = int(labels.max()) + 1
    early = np.empty((0, 2), np.intp)
    if count > _MOST_COMPARED:
        ends = labels[rows.tree.path()[0]]
        early = ends[kruskal(np.arange(len(ends)), ends, count)][: count - _MOST_COMPARED]
    names, groups = np.unique(components(early, count), return_inverse=True)
    labels = groups[labels]
    centres = group_means(rows.places.points, rows.counts, labels)
    pairs, costs, weights = _agglomerate(
        centres - centres.mean(axis=0),
        np.bincount(labels, rows.counts).astype(float),
        between_groups(graph, labels).toarray(),
    )
    return Merges(
        np.vstack([early, names[pairs]]),
        np.pad(costs, (len(early), 0), "edge" if len(costs) else "constant"),
        np.pad(weights, (len(early), 0)),
    )


def _agglomerate(centres: Floats, sizes: Floats, links: Floats) -> Merges:
    k, volumes = len(sizes), links.sum(axis=1).clip(1e-9)
    is_left = np.ones(k, np.bool_)

    def costs_of(a: int) -> Floats:
        offsets = centres - centres[a]
        ward = np.einsum("ij,ij->i", offsets, offsets) / (1 / sizes + 1 / sizes[a])
        shared = (links[a] + 1) / (volumes * volumes[a])
        return np.where(is_left & (np.arange(k) != a), np.sqrt(ward) / shared, np.inf)

    table = np.array([costs_of(a) for a in range(k)])
    merges = Merges(np.empty((k - 1, 2), np.intp), np.empty(k - 1), np.empty(k - 1))
    for step in range(k - 1):
        a, b = sorted(divmod(int(table.argmin()), k))
        merges.pairs[step] = a, b
        merges.costs[step], merges.weights[step] = table[a, b], 2 * links[a, b]
        centres[a] = (sizes[a] * centres[a] + sizes[b] * centres[b]) / (sizes[a] + sizes[b])
        sizes[a], volumes[a], is_left[b] = sizes[a] + sizes[b], volumes[a] + volumes[b], False
        links[a] = links[:, a] = links[a] + links[b]
        table[b] = table[:, b] = np.inf
        table[a] = table[:, a] = costs_of(a)
    return merges
