"""Disjoint sets as a parent array. A set's root is its lowest member."""

from mergetree.runtime.arrays import Indices
from mergetree.runtime.compiling import inline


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
