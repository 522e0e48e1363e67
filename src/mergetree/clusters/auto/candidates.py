"""Stage two: pieces that may be clusters. Whether they are is for the evidence to say.

The neighbour graph proposes its communities, and the tree its branches (see ``branches``).
"""

import numpy as np

from mergetree.clusters.auto.graph import Edges, NeighbourGraph, summed_edges
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel

_MOST_RUNS, _ROWS_IN_ALL_RUNS, _MOST_SWEEPS = 8, 2**16, 16


def communities(graph: NeighbourGraph) -> Indices:
    """Cut the graph into pieces of high modularity, whether or not it has clusters.

    One run of Louvain's method is at the mercy of its order. So several are made, and the last one
    weighs each edge by how many of them kept it inside a piece. Among many rows the pieces' borders
    are too small a share to repay that.
    """
    n, random = graph.shape[0], np.random.default_rng(0)
    runs = [_louvain(graph, random) for _ in range(min(_MOST_RUNS, _ROWS_IN_ALL_RUNS // n + 1))]
    agreed, degrees = np.zeros(n, np.intp), np.diff(graph.indptr)
    kept = np.full(graph.nnz, 0.05 * len(runs))
    for labels in runs:
        agreed = compact(agreed * (labels.max() + 1) + labels)
        kept += labels.repeat(degrees) == labels[graph.indices]
    weighted = Edges(graph.data * kept, graph.indices, graph.indptr)
    return _moved(graph, _from_groups(weighted, agreed, random), random)


def compact(labels: Indices) -> Indices:
    """Renumber the labels from 0 without gaps, in their order."""
    return np.unique(labels, return_inverse=True)[1]


def _louvain(graph: Edges, random: np.random.Generator) -> Indices:
    labels = _moved(graph, np.arange(len(graph.indptr) - 1), random)
    return labels if labels.max() + 1 == len(labels) else _from_groups(graph, labels, random)


def _from_groups(graph: Edges, labels: Indices, random: np.random.Generator) -> Indices:
    """Move whole groups, and then single rows again."""
    return _moved(graph, _louvain(summed_edges(graph, labels), random)[labels], random)


def _moved(graph: Edges, labels: Indices, random: np.random.Generator) -> Indices:
    n, labels = len(labels), labels.astype(np.int32)
    room = np.zeros((3, n)), np.ones(n, np.bool_)
    _move_rows(graph.indptr, graph.indices, graph.data, random.permutation(n), labels, *room)
    return ((np.bincount(labels) > 0).cumsum() - 1)[labels]


@kernel
def _move_rows(
    starts: Indices,
    ends: Indices,
    weights: Floats,
    order: Indices,
    labels: Indices,
    room: Floats,
    is_due: Flags,
) -> None:
    """Move each row to the neighbouring group that gains most modularity, until none moves."""
    degree, volume, link, total = room[0], room[1], room[2], 0.0
    for row in range(len(labels)):
        for edge in range(starts[row], starts[row + 1]):
            degree[row] += weights[edge]
        volume[labels[row]] += degree[row]
        total += degree[row]
    for _ in range(_MOST_SWEEPS):
        for row in order:
            if not is_due[row]:
                continue
            own, price = labels[row], degree[row] / total
            volume[own] -= degree[row]
            for edge in range(starts[row], starts[row + 1]):
                link[labels[ends[edge]]] += weights[edge] * (ends[edge] != row)
            best, gain = own, link[own] - price * volume[own]
            for edge in range(starts[row], starts[row + 1]):
                group = labels[ends[edge]]
                # The margin lets the order of the edges settle a tie, and not the rounding.
                if link[group] - price * volume[group] > gain + 1e-9:
                    best, gain = group, link[group] - price * volume[group]
                link[group] = 0
            labels[row] = best
            volume[best] += degree[row]
            if best != own:
                for edge in range(starts[row], starts[row + 1]):
                    is_due[ends[edge]] |= labels[ends[edge]] != best
            is_due[row] = False
