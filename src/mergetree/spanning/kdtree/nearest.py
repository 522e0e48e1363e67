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
from mergetree.space.norms import Norm
from mergetree.spanning.boruvka import Lists
from mergetree.spanning.kdtree.build import CHILD, START, STOP, KdTree
from mergetree.spanning.kdtree.packets import Packet, box_keys, leaf_keys, set_out, stack_children

_LONGEST_SORTED = 24
"""A longer list is kept as a heap, or filling it would take the square of its length."""


@kernel
def list_nearest(
    tree: KdTree,
    norm: Norm,
    leaves: Indices,
    copies: Indices,
    min_samples: int,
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
        for lane in range(count):
            packet.members[lane] = start + lane
        work += rank(tree, norm, packet, set_out(tree, packet, count), count, leaf, keys, found)
        length = lists.neighbour.shape[1]
        for lane in range(count):
            row = start + lane
            reach, held, place = 0.0, copies[row], 0
            while held < min_samples and place < len(keys):
                reach, held = keys[place, lane], held + copies[found[place, lane]]
                place += 1
            core[row], lists.radius[row] = reach, max(reach, keys[length - 1, lane])
            for place in range(length):
                lists.neighbour[row, place] = found[place, lane]
                lists.weight[row, place] = keys[place, lane]
    return work


@inline
def rank(
    tree: KdTree,
    norm: Norm,
    packet: Packet,
    top: int,
    count: int,
    own: int,
    keys: Floats,
    found: Indices,
) -> int:
    """Walk the stacked nodes, and keep each member's nearest rows. Returns the work done."""
    work, is_heap = 0, len(keys) > _LONGEST_SORTED
    limits = spread(np.inf)
    for place in range(len(keys)):
        store(keys, place * WIDTH, limits)
        store(found, place * WIDTH, load(packet.members, 0))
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
        lanes = bits(box_keys(tree, norm, packet, node) < limits)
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
            while hits:
                place = first_bit(hits) & (WIDTH - 1)
                hits &= hits - 1
                key, row = packet.spare[place], np.int32(start + place)
                if not is_heap:
                    limit = _insert(keys, found, lane, key, row)
                elif key < limit:
                    limit = _sink(keys, found, lane, key, row, len(keys))
            packet.limits[lane] = limit
            limits = where(counting() == spread(np.int32(lane)), spread(limit), limits)
    for lane in range(count * is_heap):
        for last in range(len(keys) - 1, 0, -1):
            key, row = keys[last, lane], found[last, lane]
            keys[last, lane], found[last, lane] = keys[0, lane], found[0, lane]
            _sink(keys, found, lane, key, row, last)
    return work


@inline
def _insert_in_all(keys: Floats, found: Indices, key: Lanes, row: Lanes) -> Lanes:
    """Do what ``_insert`` does, in every lane."""
    kept = key
    for place in range(len(keys)):
        held, holder = load(keys, place * WIDTH), load(found, place * WIDTH)
        closer, kept = key < held, lowest(key, held)
        store(keys, place * WIDTH, kept)
        store(found, place * WIDTH, where(closer, row, holder))
        key, row = highest(key, held), where(closer, holder, row)
    return kept


@inline
def _insert(keys: Floats, found: Indices, lane: int, key: float, row: np.int32) -> float:
    """Insert into a sorted list without a branch, and return its last key."""
    kept = key
    for place in range(len(keys)):
        held, holder = keys[place, lane], found[place, lane]
        swap = (row ^ holder) & -np.int32(key < held)
        kept = key if key < held else held
        keys[place, lane], found[place, lane] = kept, holder ^ swap
        key, row = key if key > held else held, np.int32(row ^ swap)
    return kept


@inline
def _sink(keys: Floats, found: Indices, lane: int, key: float, row: np.int32, size: int) -> float:
    """Replace the top of a heap that has its greatest key there, and return the new top."""
    hole, child = 0, 1
    while child < size:
        child += (child + 1 < size) & (keys[min(child + 1, size - 1), lane] > keys[child, lane])
        if keys[child, lane] <= key:
            break
        keys[hole, lane], found[hole, lane] = keys[child, lane], found[child, lane]
        hole, child = child, 2 * child + 1
    keys[hole, lane], found[hole, lane] = key, row
    top: float = keys[0, lane]
    return top
