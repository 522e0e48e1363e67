"""The tree as branches: at each merge the largest child runs on, and the others end."""

import numpy as np

from mergetree.hierarchy.cuts import NOISE, top_nodes
from mergetree.hierarchy.nodes import Nodes
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.prefetching import ahead, prefetch

_NONE, _SEVERAL = -1, -2


class Branches:
    """The branches that reach a least size. Each is known by its last node."""

    def __init__(self, tree: ClusterTree, least_size: int) -> None:
        nodes = self.nodes = tree.nodes
        self._largest_child = np.full_like(nodes.parent, -1)
        self._peak = np.arange(len(nodes.parent), dtype=np.int32)
        _follow_largest(nodes, self._largest_child, self._peak)
        large = np.flatnonzero(nodes.size >= least_size)
        parent = nodes.parent[large]
        self.roots = large[parent == large]
        self.ends = large[(parent != large) & (self._largest_child[parent] != large)]
        positive = nodes.birth[nodes.n_points :][nodes.birth[nodes.n_points :] > 0]
        self._floor = positive[0] if len(positive) else 1.0

    def rivals(self, ends: Indices) -> Indices:
        """Give the node that each branch runs into."""
        return self._largest_child[self.nodes.parent[ends]]

    def prominences(self, ends: Indices, sizes: Indices, floor: float = 0) -> Floats:
        """Compute ln(merge height / the height at which the later side reached this size).

        Heights below the floor count as the floor.
        """
        reached = np.empty(len(ends))
        _reach(self.nodes, self._largest_child, ends, sizes, reached)
        rivals = self.rivals(ends)
        # A rival's own way down can be long, so it is walked once for all who run into its branch.
        order = np.lexsort((-sizes, self._peak[rivals]))
        _reach_shared(self.nodes, self._largest_child, self._peak, rivals, sizes, order, reached)
        heights = np.maximum([self.nodes.death[ends], reached], max(self._floor, floor))
        return np.log(heights[0] / heights[1])

    def seeds(self, ends: Indices) -> Indices:
        """Label each row by the largest node around it that holds just one of these branches.

        The branches are numbered as given, and then the roots. Other rows get -1.
        """
        nodes, held = self.nodes, np.full_like(self.nodes.parent, _NONE)
        peaks = self._peak[np.concatenate([ends, self.roots])]
        held[peaks] = np.arange(len(peaks))
        _gather_peaks(nodes.parent, held)
        top = top_nodes(nodes, held.take(nodes.parent) != _SEVERAL)[: nodes.n_points]
        return np.maximum(held.take(top), NOISE)


@kernel
def _follow_largest(nodes: Nodes, largest_child: Indices, peak: Indices) -> None:
    for node in range(len(peak)):
        prefetch(largest_child, nodes.parent[ahead(peak, node)])
        prefetch(peak, nodes.parent[ahead(peak, node)])
        parent = nodes.parent[node]
        rival = largest_child[parent]
        if parent != node and (rival < 0 or nodes.size[node] > nodes.size[rival]):
            largest_child[parent], peak[parent] = node, peak[node]


@kernel
def _reach(
    nodes: Nodes, largest_child: Indices, ends: Indices, sizes: Indices, reached: Floats
) -> None:
    for place in range(len(ends)):
        reached[place] = nodes.birth[_descend(nodes, largest_child, ends[place], sizes[place])]


@kernel
def _reach_shared(
    nodes: Nodes,
    largest_child: Indices,
    peak: Indices,
    rivals: Indices,
    sizes: Indices,
    order: Indices,
    reached: Floats,
) -> None:
    node = -1
    for place in order:
        if node < 0 or peak[node] != peak[rivals[place]] or nodes.size[node] < sizes[place]:
            node = rivals[place]
        node = _descend(nodes, largest_child, node, sizes[place])
        reached[place] = max(reached[place], nodes.birth[node])


@inline
def _descend(nodes: Nodes, largest_child: Indices, node: int, size: int) -> int:
    while largest_child[node] >= 0 and nodes.size[largest_child[node]] >= size:
        node = largest_child[node]
    return node


@kernel
def _gather_peaks(parent: Indices, held: Indices) -> None:
    for node in range(len(parent)):
        if held[node] != _NONE and parent[node] != node:
            held[parent[node]] = held[node] if held[parent[node]] == _NONE else _SEVERAL
