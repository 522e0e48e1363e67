"""The engine for a sparse graph: Kruskal's algorithm."""

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.space.given import Graph
from mergetree.spanning.boruvka import Edges
from mergetree.spanning.union_find import unite


def graph_edges(graph: Graph, min_samples: int) -> Edges:
    """Span each piece of the graph. A row with too few edges has no core distance, and no edge."""
    core, weights = np.zeros(len(graph)), graph.weights
    if min_samples > 1:
        core[:] = np.inf
        missing = np.full(len(graph), min_samples - 1)
        _find_cores(weights.argsort(), graph.ends, weights, missing, core)
        weights = np.maximum(weights, core[graph.ends].max(axis=1))
    is_taken = kruskal(weights.argsort(), graph.ends, len(graph)) & (weights < np.inf)
    return Edges(graph.ends[is_taken], weights[is_taken], core)


def kruskal(order: Indices, ends: Indices, n: int) -> Flags:
    """Try edges in this order, and flag those that close no cycle."""
    is_taken = np.zeros(len(ends), np.bool_)
    _kruskal(order, ends, np.arange(n), is_taken)
    return is_taken


@kernel
def _find_cores(
    order: Indices, ends: Indices, weights: Floats, missing: Indices, core: Floats
) -> None:
    for edge in order:
        for row in ends[edge]:
            missing[row] -= 1
            if missing[row] == 0:
                core[row] = weights[edge]


@kernel
def _kruskal(order: Indices, ends: Indices, sets: Indices, is_taken: Flags) -> None:
    for edge in order:
        is_taken[edge] = unite(sets, ends[edge, 0], ends[edge, 1])


def fill_lists_by_paths(neighbours: Indices, distances: Floats) -> None:
    """Fill the unused places of a graph's lists with the rows that the shortest paths lead to."""
    short = np.flatnonzero(distances[:, -1] == np.inf)
    for _ in range(neighbours.shape[1].bit_length()):  # Each round doubles the edges in a path.
        _extend_lists(short, neighbours.copy(), distances.copy(), neighbours, distances)


@kernel
def _extend_lists(
    rows: Indices, known: Indices, lengths: Floats, neighbours: Indices, distances: Floats
) -> None:
    last = known.shape[1] - 1
    for row in rows:
        for first in range(last + 1):
            for second in range(last + 1):
                end = known[known[row, first], second]
                length = lengths[row, first] + lengths[known[row, first], second]
                if not length < distances[row, last]:
                    break
                place = 0
                while place < last and neighbours[row, place] != end:
                    place += 1
                if end != row and length < distances[row, place]:
                    while place and distances[row, place - 1] > length:
                        neighbours[row, place] = neighbours[row, place - 1]
                        distances[row, place] = distances[row, place - 1]
                        place -= 1
                    neighbours[row, place], distances[row, place] = end, length
