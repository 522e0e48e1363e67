"""Merge reciprocal nearest clusters for as long as their lists prove them so.

Each cluster lists a few partners, with a *radius*: any cluster that holds no listed one costs at
least that. By reducibility, this stays true while others merge, and an entry that has since been
merged is still a lower bound. So only a cluster whose list is used up must search again.
"""

from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.agglomeration.centres import SIZE, Clusters, cost, merge
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.spanning.ranks import insert
from mergetree.spanning.union_find import find

_UNKNOWN = -1


class Partners(NamedTuple):
    """Each slot's listed nodes and their costs. An unused place costs inf."""

    nodes: Indices
    costs: Floats
    radius: Floats

    @classmethod
    def blank(cls, n: int, length: int) -> "Partners":
        """Know nothing yet."""
        return cls(np.zeros((n, length), np.int32), np.full((n, length), np.inf), np.full(n, -1.0))


@inline
def take_list(
    clusters: Clusters, partners: Partners, slot: int, found: Indices, radius: float
) -> None:
    """List these slots, of which the cluster's own marks an unused place."""
    for place in range(len(found)):
        partners.nodes[slot, place] = clusters.node_of[found[place]]
        is_used = found[place] != slot
        partners.costs[slot, place] = cost(clusters, slot, found[place]) if is_used else np.inf
    partners.radius[slot] = radius


@kernel
def merge_listed(
    clusters: Clusters,
    partners: Partners,
    live: Indices,
    least_size: float,
    chain: Indices,
    is_stuck: Flags,
    spare: Partners,
    stopped: Flags,
) -> None:
    """Follow a chain of nearest clusters from each slot, until it meets one that must search."""
    for start in live:
        if stopped[0]:
            return
        chain[0], length = clusters.node_of[start], int(clusters.node_of[start] >= 0)
        while length:
            if length > 1 and clusters.parent[chain[length - 1]] != chain[length - 1]:
                length -= 1  # It has been merged, and the one before it may now be free to.
                continue
            a = clusters.slot_of[find(clusters.parent, chain[length - 1])]
            b, price = _nearest(clusters, partners, a)
            if b == _UNKNOWN:
                break
            beyond, their_price = _nearest(clusters, partners, b)
            if beyond != _UNKNOWN and their_price >= price:
                _merge_with_lists(
                    clusters, partners, min(a, b), max(a, b), price, least_size, spare
                )
                is_stuck[min(a, b)] = False
            elif beyond == _UNKNOWN or is_stuck[b] or length == len(chain):
                break
            else:
                chain[length] = clusters.node_of[b]
                length += 1
        for link in range(length):
            is_stuck[clusters.slot_of[chain[link]]] = True


@kernel
def flag_used_up(clusters: Clusters, partners: Partners, slots: Indices, flags: Flags) -> None:
    """Flag the slots that must search. Several threads may, since only their own lists change."""
    for place in range(len(slots)):
        flags[place] = _nearest(clusters, partners, slots[place])[0] == _UNKNOWN


@inline
def _nearest(clusters: Clusters, partners: Partners, slot: int) -> tuple[int, float]:
    """Bring the cheapest entries up to date, until one is proved nearest or none can be."""
    own = np.uint32(slot)
    nodes, costs = partners.nodes, partners.costs
    while True:
        best, least = 0, np.inf
        for place in range(nodes.shape[1]):
            best = place if costs[own, place] < least else best
            least = min(least, costs[own, place])
        if least > partners.radius[own] or least == np.inf:
            return _UNKNOWN, np.inf
        node = nodes[own, best]
        if clusters.parent[np.uint32(node)] == node:
            return clusters.slot_of[np.uint32(node)], least
        node = find(clusters.parent, node)
        is_listed = False
        for place in range(nodes.shape[1]):
            is_listed |= nodes[own, place] == node
        other = clusters.slot_of[node]
        nodes[own, best] = node
        costs[own, best] = np.inf if is_listed or other == slot else cost(clusters, slot, other)


@inline
def _merge_with_lists(
    clusters: Clusters,
    partners: Partners,
    a: int,
    b: int,
    price: float,
    least_size: float,
    spare: Partners,
) -> None:
    """Give the merged cluster the best partners of both parts. ``spare`` has room for all."""
    radius = _merged_radius(clusters, partners, a, b, price, least_size)
    merge(clusters, a, b, price)
    length, count = partners.nodes.shape[1], 0
    seen, costs, nodes = spare.nodes[1], spare.costs[0, : length + 1], spare.nodes[0, : length + 1]
    for place in range(length + 1):
        costs[place], nodes[place] = np.inf, 0
    for part in (a, b):
        for place in range(length):
            if partners.costs[part, place] == np.inf:
                continue
            node = find(clusters.parent, partners.nodes[part, place])
            is_seen = node == clusters.node_of[a]
            for earlier in range(count):
                is_seen |= seen[earlier] == node
            if not is_seen:
                seen[count] = node
                count += 1
                insert(costs, nodes, cost(clusters, a, clusters.slot_of[node]), np.int32(node))
    for place in range(length):
        partners.nodes[a, place], partners.costs[a, place] = nodes[place], costs[place]
    partners.radius[a] = min(radius, float(costs[length]))


@inline
def _merged_radius(
    clusters: Clusters, partners: Partners, a: int, b: int, price: float, least_size: float
) -> float:
    """Put both radii in the formula of Lance and Williams, for a third cluster of any size."""
    size_a, size_b = clusters.traits[a, SIZE], clusters.traits[b, SIZE]
    weighted = size_a * partners.radius[a] + size_b * partners.radius[b]
    if not clusters.is_ward:
        return weighted / (size_a + size_b)
    if_large = partners.radius[a] + partners.radius[b] - price
    return min(if_large, (weighted + least_size * if_large) / (size_a + size_b + least_size))
