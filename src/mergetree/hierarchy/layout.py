"""The points in dendrogram order, where each node is a run and each merge height a maximum."""

from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.nodes import Nodes
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel


class Layout(NamedTuple):
    """Node ``v`` holds the points ``order[start[v] : start[v] + size[v]]``."""

    start: Indices
    order: Indices
    peaks: Floats
    """A heap of maxima. Entry ``n + p`` is the merge height of the points at p - 1 and p."""

    @property
    def gaps(self) -> Floats:
        """The merge height of each point in ``order`` with the next."""
        return self.peaks[len(self.order) + 1 :]


def lay_out(nodes: Nodes) -> Layout:
    """Order the points so that each node's are adjacent."""
    n = nodes.n_points
    layout = Layout(np.empty_like(nodes.parent), np.empty(n, np.intp), np.full(2 * n, np.inf))
    _place(nodes, layout, np.empty_like(nodes.parent))
    return layout


def merge_heights(nodes: Nodes, layout: Layout, first: Indices, second: Indices) -> Floats:
    """Find the height at which each pair of points is first in one cluster."""
    heights = np.empty(len(first))
    _highest_between(layout.peaks, layout.start.take(first), layout.start.take(second), heights)
    same = first == second
    heights[same] = nodes.birth[first[same]]
    return heights


@kernel
def _place(nodes: Nodes, layout: Layout, free_end: Indices) -> None:
    n = unplaced = nodes.n_points
    for node in range(len(nodes.parent) - 1, -1, -1):
        parent = nodes.parent[node]
        if parent == node:
            unplaced -= nodes.size[node]
            start = unplaced
        else:
            free_end[parent] -= nodes.size[node]
            start = free_end[parent]
            if start != layout.start[parent]:
                layout.peaks[n + start] = nodes.death[node]
        layout.start[node], free_end[node] = start, start + nodes.size[node]
        if node < n:
            layout.order[start] = node
    for entry in range(n - 1, 0, -1):
        layout.peaks[entry] = max(layout.peaks[2 * entry], layout.peaks[2 * entry + 1])


@kernel
def _highest_between(peaks: Floats, first: Indices, second: Indices, heights: Floats) -> None:
    base = len(peaks) // 2 + 1
    for pair in range(len(first)):
        left, right = base + min(first[pair], second[pair]), base + max(first[pair], second[pair])
        height = -np.inf
        while left < right:
            # Both ends lie inside the range, so taking them always is right, and saves a branch.
            height = max(height, peaks[left], peaks[right - 1])
            left, right = (left + 1) >> 1, right >> 1
        heights[pair] = height
