"""Walk the tree with the rows of one leaf together, one row in each lane."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline
from mergetree.runtime.lanes import WIDTH, Lanes, bits, first_bit, highest, load, spread, store
from mergetree.space.norms import ARC, CAREFUL, MAX, NEARLY_OPPOSITE, Norm, fold_lanes, pair_key
from mergetree.spanning.kdtree.build import AXIS, CHILD, START, KdTree


class Packet(NamedTuple):
    """One thread's workspace."""

    members: Indices
    columns: Floats
    stack: Indices
    spare: Floats

    @classmethod
    def blank(cls, columns: int, depth: int) -> "Packet":
        """Make a workspace for a tree of this shape."""
        members, stack = np.empty(WIDTH, np.int32), np.empty(depth + 2, np.int32)
        return cls(members, np.empty((columns, WIDTH)), stack, np.empty(WIDTH))


@inline
def set_out(tree: KdTree, packet: Packet, count: int) -> int:
    """Load the first ``count`` members, and stack the tree so that the nearest parts come first.

    Spare lanes repeat the last member. Returns the height of the stack.
    """
    for lane in range(WIDTH):
        row = packet.members[lane] = packet.members[min(lane, count - 1)]
        for column in range(tree.rows.shape[1]):
            packet.columns[column, lane] = tree.rows[row, column]
    node = top = 0
    while tree.nodes[node, CHILD]:
        child = tree.nodes[node, CHILD]
        second = packet.members[0] >= tree.nodes[child + 1, START]
        node, packet.stack[top] = child + second, child + 1 - second
        top += 1
    packet.stack[top] = node
    return top + 1


@inline
def stack_children(tree: KdTree, packet: Packet, node: int, top: int) -> int:
    """Stack both children, the nearer on top."""
    child, axis = tree.nodes[node, CHILD], tree.nodes[node, AXIS]
    second = packet.columns[axis, 0] > tree.boxes[child, axis, 1]
    packet.stack[top], packet.stack[top + 1] = child + 1 - second, child + second
    return top + 2


@inline
def box_keys(tree: KdTree, norm: Norm, packet: Packet, node: int) -> Lanes:
    """Bound from below each member's key to any row of the node."""
    fold = MAX if norm.key == CAREFUL else norm.fold
    total = zero = spread(0.0)
    for column in range(tree.rows.shape[1]):
        values = load(packet.columns, column * WIDTH)
        below = spread(tree.boxes[node, column, 0]) - values
        above = values - spread(tree.boxes[node, column, 1])
        total = fold_lanes(fold, total, highest(highest(below, above), zero))
    return total - spread(norm.slack)


@inline
def row_keys(tree: KdTree, norm: Norm, packet: Packet, row: int, limit: Lanes) -> Lanes:
    """Compute each member's key to a row. From the limit upward it may be a lower bound."""
    fold = MAX if norm.key == CAREFUL else norm.fold
    total = spread(0.0)
    for column in range(tree.rows.shape[1]):
        gap = load(packet.columns, column * WIDTH) - spread(tree.rows[row, column])
        total = fold_lanes(fold, total, gap)
    if norm.key < ARC:
        return total
    total = total - spread(norm.slack)
    rough = bits(total < limit)
    if norm.key == ARC:
        rough &= bits(spread(NEARLY_OPPOSITE) < total)
    if not rough:
        return total
    store(packet.spare, 0, total)
    while rough:
        lane = first_bit(rough)
        packet.spare[lane] = pair_key(norm, tree.rows, packet.members[lane], row)
        rough &= rough - 1
    return load(packet.spare, 0)
