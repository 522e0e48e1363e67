"""Spread labels along edges: Kruskal's algorithm that never joins two labelled sets."""

import numpy as np

from mergetree.runtime.arrays import Indices
from mergetree.runtime.compiling import kernel
from mergetree.spanning.union_find import find, prefetch_ends, unite


def flood(edges: Indices, seeds: Indices) -> Indices:
    """Give each -1 the label that the edges, taken in order, first bring to it, if any do."""
    labels = seeds.astype(np.int32)
    _flood(edges.astype(np.int32, "C", copy=False), np.arange(len(labels), dtype=np.int32), labels)
    return labels


@kernel
def _flood(edges: Indices, sets: Indices, labels: Indices) -> None:
    for edge in range(len(edges)):
        prefetch_ends(sets, labels, edges, edge)
        a, b = find(sets, edges[edge, 0]), find(sets, edges[edge, 1])
        if min(labels[a], labels[b]) < 0:
            unite(sets, a, b)
            labels[min(a, b)] = max(labels[a], labels[b])
    for item in range(len(sets)):
        labels[item] = labels[find(sets, item)]
