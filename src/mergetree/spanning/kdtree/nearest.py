"""Each row's nearest neighbours and core distance."""

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import (
    WIDTH,
    Lanes,
    bits,
    counting,
    first_bit,
    highest,
    load,
    lowest,
    spread,
    store,
    where,
)
from mergetree.space.norms import SQUARES, Norm
from mergetree.spanning.boruvka import Lists
from mergetree.spanning.kdtree.build import CHILD, START, STOP, KdTree
from mergetree.spanning.kdtree.packets import (
    Packet,
    box_keys,
    leaf_keys,
    set_out_from_leaf,
    stack_children,
)
from mergetree.spanning.ranks import core_key, insert, insert_by_row, sink, sort_heap

_LONGEST_SORTED = 24
"""A longer list is kept as a heap, or filling it would take the square of its length."""
_JUST_OVER_1, _TINY = 1 + 2.0**-51, 1e-300


@kernel
def list_nearest(
    tree: KdTree,
    norm: Norm,
    leaves: Indices,
    copies: Indices,
    min_samples: int,
    care: float,
    packet: Packet,
    keys: Floats,
    found: Indices,
    lists: Lists,
    core: Floats,
    stopped: Flags,
) -> int:
    """Fill ``lists`` and ``core`` for these leaves, ranking in ``keys`` and ``found`` by lane.

    Returns the number of boxes and rows that were measured.
    """
    work = 0
    for leaf in leaves:
        if stopped[0]:
            break
        start, count = tree.nodes[leaf, START], tree.nodes[leaf, STOP] - tree.nodes[leaf, START]
        top = set_out_from_leaf(tree, packet, leaf)
        work += rank(tree, norm, care, packet, top, count, leaf, keys, found, None)
        length = lists.neighbour.shape[1]
        for lane in range(count):
            row = start + lane
            near, others = keys[of_lane(keys, lane)], found[of_lane(keys, lane)]
            if min_samples > 1:  # Zeros that are never written take no memory.
                core[row] = core_key(near, others, copies, row, min_samples)
            lists.radius[row] = max(core[row], near[length - 1])
            for place in range(length):
                lists.neighbour[row, place], lists.weight[row, place] = others[place], near[place]
    return work


@inline
def rank(
    tree: KdTree,
    norm: Norm,
    care: float,
    packet: Packet,
    top: int,
    count: int,
    own: int,
    keys: Floats,
    found: Indices,
    order: Indices | None,
) -> int:
    """Walk the stacked nodes, and keep each member's nearest rows. Returns the work done.

    A box is entered only if it is nearer than the share ``care`` of a member's last distance. Below
    1, some neighbours are missed, but none that is so much nearer (Arya and others, 1998).

    Given the tree's ``order``, it lists rows and not places. Of tied ones, a sorted list then keeps
    the lowest, whatever way the other members have led it.
    """
    share = spread(care * care if norm.fold == SQUARES else care)
    work, length = 0, len(keys) // WIDTH
    is_heap = length > _LONGEST_SORTED
    limits = spread(np.inf)
    for place in range(0, len(keys), WIDTH):
        store(keys, place, limits)
        store(found, place, load(packet.members, 0))
    if is_heap:
        for place in range(len(found)):
            found[place] = packet.members[place // length]
    if own >= 0 and not is_heap:
        # In their own leaf all members meet all rows, so there they are ranked together.
        top -= 1
        for lane in range(count):
            near = leaf_keys(tree, norm, packet, lane, own, np.inf)
            near = where(counting() == spread(np.int32(lane)), spread(np.inf), near)
            limits = _insert_in_all(keys, found, near, spread(packet.members[lane]))
    limits = where(counting() < spread(np.int32(count)), limits, spread(-np.inf))
    store(packet.limits, 0, limits)
    while top:
        top -= 1
        node = packet.stack[top]
        work += 2  # A box costs about as much as two rows.
        lanes = bits(box_keys(tree, norm, packet, node) < limits * share)
        if not lanes:
            continue
        if tree.nodes[node, CHILD]:
            top = stack_children(tree, packet, node, top)
            continue
        start = tree.nodes[node, START]
        while lanes:
            lane = first_bit(lanes) & (WIDTH - 1)
            lanes &= lanes - 1
            limit, itself = packet.limits[lane], spread(np.int32(packet.members[lane] - start))
            near = leaf_keys(tree, norm, packet, lane, node, limit)
            hits = bits((near < spread(limit)) & (counting() != itself))
            work += 1
            if not hits:
                continue
            store(packet.spare, 0, near)
            heap = slice(lane * length, (lane + 1) * length)
            while hits:
                place = first_bit(hits) & (WIDTH - 1)
                hits &= hits - 1
                key, row = packet.spare[place], np.int32(start + place)
                if order is not None:
                    row = order[row]
                own_keys, own_rows = keys[lane::WIDTH], found[lane::WIDTH]
                if is_heap:
                    if key < limit:
                        limit = sink(keys[heap], found[heap], key, row, length)
                elif order is None:
                    limit = insert(own_keys, own_rows, key, row)
                else:
                    limit = insert_by_row(own_keys, own_rows, key, row) * _JUST_OVER_1 + _TINY
            packet.limits[lane] = limit
            limits = where(counting() == spread(np.int32(lane)), spread(limit), limits)
    if is_heap:
        for first in range(0, count * length, length):
            sort_heap(keys[first : first + length], found[first : first + length])
    return work


@inline
def _insert_in_all(keys: Floats, found: Indices, key: Lanes, row: Lanes) -> Lanes:
    """Do what ``insert`` does, in every lane."""
    kept = key
    for place in range(0, len(keys), WIDTH):
        held, holder = load(keys, place), load(found, place)
        closer, kept = key < held, lowest(key, held)
        store(keys, place, kept)
        store(found, place, where(closer, row, holder))
        key, row = highest(key, held), where(closer, holder, row)
    return kept


@inline
def of_lane(keys: Floats, lane: int) -> slice:
    """Find one member's list. Sorted lists lie side by side, and each heap in one piece."""
    length = len(keys) // WIDTH
    first, step = (lane * length, 1) if length > _LONGEST_SORTED else (lane, WIDTH)
    return slice(first, first + length * step, step)
