"""Each row's nearest neighbours and core distance."""

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, Lanes, bits, highest, load, lowest, spread, store, where
from mergetree.space.norms import Norm
from mergetree.spanning.boruvka import Lists
from mergetree.spanning.kdtree.build import CHILD, START, STOP, KdTree
from mergetree.spanning.kdtree.packets import Packet, box_keys, row_keys, set_out, stack_children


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
        work += rank(tree, norm, packet, set_out(tree, packet, count), keys, found)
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
def rank(tree: KdTree, norm: Norm, packet: Packet, top: int, keys: Floats, found: Indices) -> int:
    """Walk the stacked nodes, and keep each lane's nearest rows. Returns the work done."""
    members, limit, work = load(packet.members, 0), spread(np.inf), 0
    for place in range(len(keys)):
        store(keys, place * WIDTH, limit)
        store(found, place * WIDTH, members)
    while top:
        top -= 1
        node = packet.stack[top]
        work += 2  # A box costs about as much as two rows.
        if not bits(box_keys(tree, norm, packet, node) < limit):
            continue
        if tree.nodes[node, CHILD]:
            top = stack_children(tree, packet, node, top)
            continue
        for row in range(tree.nodes[node, START], tree.nodes[node, STOP]):
            other = spread(np.int32(row))
            key = where(members == other, limit, row_keys(tree, norm, packet, row, limit))
            if bits(key < limit):
                limit = _insert(keys, found, key, other)
            work += 1
    return work


@inline
def _insert(keys: Floats, found: Indices, key: Lanes, row: Lanes) -> Lanes:
    """Insert into each lane's sorted list without a branch, and return the last keys."""
    kept = key
    for place in range(len(keys)):
        held, holder = load(keys, place * WIDTH), load(found, place * WIDTH)
        closer = key < held
        kept = lowest(key, held)
        store(keys, place * WIDTH, kept)
        store(found, place * WIDTH, where(closer, row, holder))
        key, row = highest(key, held), where(closer, holder, row)
    return kept
