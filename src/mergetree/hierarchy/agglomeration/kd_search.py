"""List clusters' cheapest partners with a k-d tree of the centres."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.agglomeration.centres import GIVE, SCATTER, Clusters
from mergetree.hierarchy.agglomeration.partners import Partners, take_list
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, bits, counting, first_bit, load, loadable, spread, store
from mergetree.runtime.threads import Pool
from mergetree.space.norms import PLAIN, SQUARES, Norm
from mergetree.spanning.kdtree.build import CHILD, START, KdTree, build
from mergetree.spanning.kdtree.exits import find_least_cores
from mergetree.spanning.kdtree.packets import Packet, box_keys, leaf_keys, set_out, stack_children
from mergetree.spanning.ranks import insert

_GATHERED_ROWS = 48
_GRAIN = 512


class _Traits(NamedTuple):
    """In the tree's order."""

    slots: Indices
    give: Floats
    scatter: Floats
    most_give: Floats
    """Under each node. It is that of the smallest cluster, and bounds all costs from below."""


def search_kd_tree(
    clusters: Clusters, partners: Partners, live: Indices, is_asking: Flags, pool: Pool
) -> None:
    """Give new lists to the flagged ones of the live slots."""
    ordered = build(clusters.centres(live), pool)
    tree, order, depth = ordered.tree, ordered.order, ordered.depth
    slots, give, scatter = live[order], loadable(len(live), float), loadable(len(live), float)
    give[:], scatter[:] = clusters.traits[slots, GIVE], clusters.traits[slots, SCATTER]
    least = np.empty(len(tree.nodes))
    ordered.upward(partial(find_least_cores, tree.nodes, -give, least), pool)
    traits, query_rows = _Traits(slots, give, scatter, -least), np.flatnonzero(is_asking[order])
    shape = WIDTH, partners.nodes.shape[1]

    def search(start: int, stop: int) -> None:
        room = Packet.blank(len(tree.columns), depth), np.empty(shape), np.empty(shape, np.int32)
        part = query_rows[start * _GRAIN : stop * _GRAIN]
        _search(clusters, partners, tree, traits, part, *room, pool.stopped)

    pool.ranges(search, -(-len(query_rows) // _GRAIN), 1)


@kernel
def _search(
    clusters: Clusters,
    partners: Partners,
    tree: KdTree,
    traits: _Traits,
    query_rows: Indices,
    packet: Packet,
    costs: Floats,
    found: Indices,
    stopped: Flags,
) -> None:
    """Packets end at fixed places, so that ties fall alike however the work is shared."""
    start = 0
    while start < len(query_rows) and not stopped[0]:
        most, count = min(WIDTH, len(query_rows) - start, _GRAIN - start % _GRAIN), 0
        while count < most and query_rows[start + count] - query_rows[start] <= _GATHERED_ROWS:
            packet.members[count] = query_rows[start + count]
            count += 1
        _rank(tree, traits, packet, count, costs, found)
        for lane in range(count):
            slot = traits.slots[packet.members[lane]]
            take_list(clusters, partners, slot, found[lane], costs[lane, -1])
            # The best is the nearest, whatever the rounding of the centres.
            partners.radius[slot] = max(partners.radius[slot], partners.costs[slot, 0])
        start += count


@inline
def _rank(
    tree: KdTree, traits: _Traits, packet: Packet, count: int, costs: Floats, found: Indices
) -> None:
    norm, top = Norm(SQUARES, PLAIN, 0.0), set_out(tree, packet, count)
    for lane in range(WIDTH):
        row = packet.members[lane]
        packet.cores[lane], packet.radii[lane] = traits.give[row], traits.scatter[row]
        packet.limits[lane] = np.inf if lane < count else -np.inf
        for place in range(costs.shape[1]):
            costs[lane, place], found[lane, place] = np.inf, traits.slots[row]
    gives, scatters = load(packet.cores, 0), load(packet.radii, 0)
    while top:
        top -= 1
        node = packet.stack[top]
        reach = (load(packet.limits, 0) - scatters) * (gives + spread(traits.most_give[node]))
        lanes = bits(box_keys(tree, norm, packet, node) < reach)
        if lanes and tree.nodes[node, CHILD]:
            top = stack_children(tree, packet, node, top)
            continue
        start = tree.nodes[node, START]
        while lanes:
            lane = first_bit(lanes)
            lanes &= lanes - 1
            limit, itself = packet.limits[lane], spread(np.int32(packet.members[lane] - start))
            near = leaf_keys(tree, norm, packet, lane, node, np.inf)
            near = near / (load(traits.give, start) + spread(packet.cores[lane]))
            near = near + (load(traits.scatter, start) + spread(packet.radii[lane]))
            hits = bits((near < spread(limit)) & (counting() != itself))
            store(packet.spare, 0, near)
            while hits:
                place = first_bit(hits)
                hits &= hits - 1
                if packet.spare[place] < limit:
                    other = traits.slots[start + place]
                    limit = insert(costs[lane], found[lane], packet.spare[place], other)
            packet.limits[lane] = limit
