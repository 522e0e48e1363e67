"""Disjoint sets as a parent array. A set's root is its lowest member."""

import numpy as np

from mergetree.runtime.arrays import Indices
from mergetree.runtime.atomics import replace_if
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.prefetching import ahead, prefetch


def components(pairs: Indices, n: int) -> Indices:
    """Give each of n items the lowest item that a chain of pairs links it to."""
    parent = np.arange(n)
    _unite_all(np.ascontiguousarray(pairs, np.intp), parent)
    return parent


@kernel
def _unite_all(pairs: Indices, parent: Indices) -> None:
    for pair in range(len(pairs)):
        unite(parent, pairs[pair, 0], pairs[pair, 1])
    for item in range(len(parent)):
        parent[item] = parent[parent[item]]


@inline
def find(parent: Indices, item: int) -> int:
    """Find the root of the item's set, halving the path on the way."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@inline
def unite(parent: Indices, a: int, b: int) -> bool:
    """Join the sets of a and b, and say whether they were apart."""
    a, b = find(parent, a), find(parent, b)
    parent[max(a, b)] = min(a, b)
    return a != b


@inline
def unite_shared(parent: Indices, a: int, b: int) -> bool:
    """Unite while other threads do. Their halving only ever points an item at an ancestor."""
    while True:
        a, b = find(parent, a), find(parent, b)
        if a == b or replace_if(parent, max(a, b), max(a, b), min(a, b)):
            return a != b


@inline
def prefetch_ends(parent: Indices, beside: Indices, edges: Indices, edge: int) -> None:
    """Prepare the finds of the coming edges, and a look at ``beside`` where they end."""
    for end in range(2):
        prefetch(parent, edges[ahead(edges, edge), end])
        above = parent[edges[ahead(edges, edge, 2), end]]
        prefetch(parent, above)
        prefetch(beside, above)
        above = parent[parent[edges[ahead(edges, edge, 4), end]]]
        prefetch(parent, above)
        prefetch(beside, above)
