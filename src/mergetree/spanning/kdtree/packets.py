"""Walk the tree with the rows of one leaf together, one row in each lane."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline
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
from mergetree.space.norms import ARC, CAREFUL, MAX, NEARLY_OPPOSITE, Norm, fold_lanes, pair_key
from mergetree.spanning.kdtree.build import AXIS, CHILD, START, STOP, KdTree


class Packet(NamedTuple):
    """One thread's workspace."""

    members: Indices
    columns: Floats
    stack: Indices
    spare: Floats
    limits: Floats
    """For each member, the key from which a row is of no interest."""
    homes: Indices
    """While exits are sought, each member's component. The next two are its core and radius."""
    cores: Floats
    radii: Floats

    @classmethod
    def blank(cls, columns: int, depth: int) -> "Packet":
        """Make a workspace for a tree of this shape."""
        members, homes = np.empty((2, WIDTH), np.int32)
        spare, limits, cores, radii = np.empty((4, WIDTH))
        stack = np.empty(depth + 2, np.int32)
        return cls(members, np.empty((columns, WIDTH)), stack, spare, limits, homes, cores, radii)


@inline
def set_out(tree: KdTree, packet: Packet, count: int) -> int:
    """Load the first ``count`` members, and stack the tree so that the nearest parts come first.

    Spare lanes repeat the last member. Returns the height of the stack.
    """
    for lane in range(WIDTH):
        row = packet.members[lane] = packet.members[min(lane, count - 1)]
        for column in range(len(tree.columns)):
            packet.columns[column, lane] = tree.columns[column, row]
    node = top = 0
    while tree.nodes[node, CHILD]:
        child = tree.nodes[node, CHILD]
        second = packet.members[0] >= tree.nodes[child + 1, START]
        node, packet.stack[top] = child + second, child + 1 - second
        top += 1
    packet.stack[top] = node
    return top + 1


@inline
def set_out_from_leaf(tree: KdTree, packet: Packet, leaf: int) -> int:
    """Set out with all rows of a leaf as the members."""
    start, stop = tree.nodes[leaf, START], tree.nodes[leaf, STOP]
    for lane in range(stop - start):
        packet.members[lane] = start + lane
    return set_out(tree, packet, stop - start)


@inline
def stack_children(tree: KdTree, packet: Packet, node: int, top: int) -> int:
    """Stack both children, the nearer on top."""
    child, axis = tree.nodes[node, CHILD], tree.nodes[node, AXIS]
    second = packet.columns[axis, 0] > tree.boxes[child, axis, 1]
    packet.stack[top], packet.stack[top + 1] = child + 1 - second, child + second
    return top + 2


@inline
def nearest_image(periods: Floats | None, column: int, gap: Lanes) -> Lanes:
    """Go the other way round a periodic column, where that is shorter."""
    if periods is None:
        return gap
    size = highest(gap, spread(0.0) - gap)
    return lowest(size, spread(periods[column]) - size)


@inline
def _gap_to_side(
    periods: Floats | None, column: int, gap: Lanes, below: Lanes, above: Lanes
) -> Lanes:
    """The other way round, the nearest place is the side's far end."""
    if periods is None:
        return gap
    return lowest(gap, spread(periods[column]) + lowest(below, above))


@inline
def box_keys(tree: KdTree, norm: Norm, packet: Packet, node: int) -> Lanes:
    """Bound from below each member's key to any row of the node."""
    fold = MAX if norm.key == CAREFUL else norm.fold
    total = zero = spread(0.0)
    for column in range(len(tree.columns)):
        values = load(packet.columns, column * WIDTH)
        below = spread(tree.boxes[node, column, 0]) - values
        above = values - spread(tree.boxes[node, column, 1])
        gap = highest(highest(below, above), zero)
        total = fold_lanes(fold, total, _gap_to_side(tree.periods, column, gap, below, above))
    return total - spread(norm.slack)


@inline
def leaf_keys(
    tree: KdTree, norm: Norm, packet: Packet, lane: int, leaf: int, limit: float
) -> Lanes:
    """Compute one member's key to each row of a leaf, or from the limit upward a lower bound.

    Most leaves are near enough to only a few members, so this way round few lanes are wasted.
    """
    fold, start = MAX if norm.key == CAREFUL else norm.fold, tree.nodes[leaf, START]
    total, stride = spread(0.0), tree.columns.shape[1]
    for column in range(len(tree.columns)):
        gap = load(tree.columns, column * stride + start) - spread(packet.columns[column, lane])
        total = fold_lanes(fold, total, nearest_image(tree.periods, column, gap))
    is_row = counting() < spread(np.int32(tree.nodes[leaf, STOP] - start))
    total = where(is_row, total, spread(np.inf))
    if norm.key < ARC:
        return total
    total = total - spread(norm.slack)
    rough = bits((total < spread(limit)) & is_row)
    if norm.key == ARC:
        rough &= bits(spread(NEARLY_OPPOSITE) < total)
    store(packet.spare, 0, total)
    while rough:
        place = first_bit(rough)
        packet.spare[place] = pair_key(norm, tree.columns.T, packet.members[lane], start + place)
        rough &= rough - 1
    return load(packet.spare, 0)
