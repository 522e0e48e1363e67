"""Cut the neighbour graph into small pieces, and list the pairs of them that could be joined."""

import numpy as np

from mergetree.hierarchy.cuts import compact
from mergetree.neighbours.graph import Links, summed_edges
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.sorting import by_label, stably_ascending
from mergetree.runtime.threads import Pool
from mergetree.space.points import make_points
from mergetree.spanning.exact import exact_span
from mergetree.spanning.graph import kruskal

_MOST_SWEEPS = 12
_LEVELS = 2
_LEAST_SHARE = 0.06
"""A piece joins only one that takes this share of its links. Modularity alone would put small
groups together however far apart they lie."""
_PARTNERS = 4


def pieces_of(graph: Links, random: np.random.Generator) -> Indices:
    """Run Louvain's method, at a resolution that keeps the pieces well below any cluster."""
    n = len(graph.indptr) - 1
    resolution = max(1.5, np.sqrt(n) / 16)
    pieces = _moved(graph, np.arange(n), resolution, 0.0, random)
    for _ in range(_LEVELS):
        alone = np.arange(pieces.max() + 1)
        pieces = _moved(summed_edges(graph, pieces), alone, resolution, _LEAST_SHARE, random)[
            pieces
        ]
    return _moved(graph, pieces, resolution, 0.0, random)


def finest_pieces(graph: Links, random: np.random.Generator) -> Indices:
    """Cut the graph into pieces of about ten rows, by moving single rows alone."""
    n = len(graph.indptr) - 1
    return _moved(graph, np.arange(n), max(min(n / 12, np.sqrt(n)), 1.0), 0.0, random)


def touching_pairs(
    links: Links, sizes: Indices, centres: Floats | None, partners: int = _PARTNERS
) -> Indices:
    """Pair each piece with those that it shares most links with, the closest pairs first.

    Further pairs keep all that is linked in one piece. With centres, so does their tree.
    """
    ends = np.column_stack([links.sources, links.indices])
    shares = (links.data / np.minimum(*sizes[ends.T])).astype(np.float32)  # Rounding breaks no tie.
    by_end = by_label(ends[:, 1])
    ends = ends.take(by_end[stably_ascending(-shares[by_end].astype(float))], axis=0)
    ends = ends[ends[:, 0] != ends[:, 1]]
    by_piece = by_label(ends[:, 0])
    ranks = np.arange(len(ends)) - np.searchsorted(ends[by_piece, 0], ends[by_piece, 0])
    is_kept = np.zeros(len(ends), np.bool_)
    is_kept[by_piece[ranks < partners]] = True
    is_kept[kruskal(np.arange(len(ends)), ends, len(sizes))] = True
    pairs = ends[is_kept]
    if centres is not None:
        with Pool(1) as pool:
            tree = exact_span(make_points(centres, "euclidean", None), 1, pool)
        pairs = np.vstack([pairs, tree.edges])
    pairs = np.sort(pairs)
    return pairs[np.sort(np.unique(pairs @ [len(sizes), 1], return_index=True)[1])]


def _moved(
    graph: Links, labels: Indices, resolution: float, least: float, random: np.random.Generator
) -> Indices:
    n = len(labels)
    labels = labels.astype(np.int32)
    scratch = np.zeros((3, n)), np.ones(n, np.bool_)
    edges = graph.indptr, graph.indices, graph.data
    _move_rows(*edges, random.permutation(n), resolution, least, labels, *scratch)
    return compact(labels)


@kernel
def _move_rows(
    starts: Indices,
    ends: Indices,
    weights: Floats,
    order: Indices,
    resolution: float,
    least_share: float,
    labels: Indices,
    scratch: Floats,
    is_due: Flags,
) -> None:
    """Move each row to the neighbouring group that gains most modularity, until none moves."""
    degree, volume, link = scratch[0], scratch[1], scratch[2]
    total = 0.0
    for row in range(len(labels)):
        for edge in range(starts[row], starts[row + 1]):
            degree[row] += weights[edge]
        volume[labels[row]] += degree[row]
        total += degree[row]
    for _ in range(_MOST_SWEEPS):
        for row in order:
            if not is_due[row]:
                continue
            own = labels[row]
            price = resolution * degree[row] / total
            volume[own] -= degree[row]
            for edge in range(starts[row], starts[row + 1]):
                link[labels[ends[edge]]] += weights[edge] * (ends[edge] != row)
            best, gain = own, link[own] - price * volume[own]
            for edge in range(starts[row], starts[row + 1]):
                group = labels[ends[edge]]
                # The margin lets the order of the edges settle a tie, and not the rounding.
                is_better = link[group] - price * volume[group] > gain + 1e-9
                if is_better and link[group] > least_share * degree[row]:
                    best, gain = group, link[group] - price * volume[group]
                link[group] = 0
            labels[row] = best
            volume[best] += degree[row]
            if best != own:
                for edge in range(starts[row], starts[row + 1]):
                    is_due[ends[edge]] |= labels[ends[edge]] != best
            is_due[row] = False
