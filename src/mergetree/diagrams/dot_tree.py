"""A k-d tree over dots that finds the lowest-ranked dot near a given one."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline

NONE, NEVER = -1, 2**30


class DotTree(NamedTuple):
    """A heap: node k has the children 2k and 2k + 1, and dot i is the leaf ``len(dots) + i``."""

    dots: Floats
    source: Indices
    """Where each dot came from. Those that only fill the heap have ``NONE``."""
    boxes: Floats
    """The least birth and death under each node, then the greatest."""
    least: Indices
    """The least rank under each node."""
    stack: Indices


def dot_tree(dots: Floats) -> DotTree:
    """Halve the dots at the median of their wider side, a whole level at a time."""
    depth = (len(dots) - 1).bit_length()
    order = np.arange(1 << depth)
    padded = dots[order % len(dots)].T.copy()
    for level in range(depth):
        sides = padded.take(order, axis=1).reshape(2, 1 << level, -1)
        births_wider = np.subtract(*np.ptp(sides / 2, axis=2)) > 0
        keys = np.where(births_wider[:, None], sides[0], sides[1])
        halved = keys.argpartition(keys.shape[1] // 2, axis=1)
        order = np.take_along_axis(order.reshape(keys.shape), halved, 1).ravel()
    leaves, boxes = padded.T[order], np.empty((2 << depth, 4))
    boxes[1 << depth :] = np.hstack([leaves, leaves])
    for first in (1 << level for level in reversed(range(depth))):
        left, right = boxes[2 * first : 4 * first : 2], boxes[2 * first + 1 : 4 * first : 2]
        boxes[first : 2 * first, :2] = np.minimum(left[:, :2], right[:, :2])
        boxes[first : 2 * first, 2:] = np.maximum(left[:, 2:], right[:, 2:])
    source, least = np.where(order < len(dots), order, NONE), np.empty(2 << depth, np.int32)
    return DotTree(np.ascontiguousarray(leaves), source, boxes, least, np.empty(depth + 2, np.intp))


@inline
def lowest_near(tree: DotTree, birth: float, death: float, radius: float) -> int:
    """Find the dot of least rank, below ``NEVER``, that costs at most the radius to match."""
    boxes, stack, first_leaf = tree.boxes, tree.stack, len(tree.dots)
    found, best, top = NONE, NEVER, 1
    stack[0] = 1
    while top:
        top -= 1
        node = stack[top]
        if tree.least[node] >= best:
            continue
        # At a leaf this is the pair's very cost, and rounding is monotone above it.
        across = max(boxes[node, 0] - birth, birth - boxes[node, 2])
        if max(across, boxes[node, 1] - death, death - boxes[node, 3]) > radius:
            continue
        if node >= first_leaf:
            found, best = node - first_leaf, tree.least[node]
        else:
            swap = tree.least[2 * node + 1] < tree.least[2 * node]
            stack[top], stack[top + 1] = 2 * node + 1 - swap, 2 * node + swap
            top += 2
    return found


@inline
def set_rank(tree: DotTree, dot: int, rank: int) -> None:
    """Change one dot's rank."""
    node = len(tree.dots) + dot
    while node and tree.least[node] != rank:
        tree.least[node] = rank
        rank, node = min(rank, tree.least[node ^ 1]), node >> 1


@inline
def spread_ranks(tree: DotTree) -> None:
    """Bring the nodes up to date with ranks that were written to the leaves."""
    for node in range(len(tree.dots) - 1, 0, -1):
        tree.least[node] = min(tree.least[2 * node], tree.least[2 * node + 1])
