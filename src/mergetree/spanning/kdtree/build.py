"""Build a k-d tree over distinct rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH
from mergetree.runtime.threads import Pool

# The fields of a node: its rows, its first child (the second follows; 0 in a leaf), the column
# that it was split on, and its depth.
START, STOP, CHILD, AXIS, DEPTH = range(5)
_SAMPLE, _SHARED_ROWS = 16, 2**17


class KdTree(NamedTuple):
    """The rows' columns in tree order, and nodes with parents before their children."""

    columns: Floats
    """With room after the last row, so that one load reads a column of any leaf."""
    nodes: Indices
    boxes: Floats
    """For each node and column, the least and the greatest value."""
    periods: Floats | None
    """The lengths of a periodic box. Without one, kernels are compiled that know nothing of it."""


Upward = Callable[[Callable[[int, int], None]], None]
"""Calls a sweep with ranges of nodes, on all threads, so that children are done before parents."""


def build(
    rows: Floats, pool: Pool, periods: Floats | None = None
) -> tuple[KdTree, Indices, Upward]:
    """Return the tree, whose leaves each fit the lanes, and where its rows came from."""
    rows, order = rows.copy(), np.arange(len(rows), dtype=np.int32)
    nodes = np.array([[0, len(rows), 0, 0, 0]], np.int32)
    # Each stage leaves enough subtrees for the next to share among the threads.
    for size in (len(rows) * 3 // 4, len(rows) // 8, len(rows) // 64):
        if size > 4096:
            nodes = np.concatenate(_deepen(rows, order, nodes, size, pool))
    parts = _deepen(rows, order, nodes, WIDTH, pool)
    nodes, stops = np.concatenate(parts), np.cumsum([len(part) for part in parts]).tolist()

    def upward(sweep: Callable[[int, int], None]) -> None:
        if len(rows) < _SHARED_ROWS:
            return sweep(0, len(nodes))
        pool.ranges(lambda first, last: sweep(stops[first], stops[last]), len(stops) - 1, 4)
        sweep(0, stops[0])

    tree = KdTree(
        np.zeros((rows.shape[1], len(rows) + WIDTH)),
        nodes,
        np.empty((len(nodes), rows.shape[1], 2)),
        periods,
    )
    upward(partial(_fit_boxes, rows, tree))
    return tree, order, upward


def leaves_in_order(nodes: Indices) -> Indices:
    """List the leaves by their first row."""
    leaves = np.flatnonzero(nodes[:, CHILD] == 0)
    return leaves[np.argsort(nodes[leaves, START])]


def _deepen(rows: Floats, order: Indices, nodes: Indices, size: int, pool: Pool) -> list[Indices]:
    """Split every leaf until none is larger than ``size``. List the old nodes and each subtree."""

    def grow(leaf: int) -> Indices:
        room = 2 * (nodes[leaf, STOP] - nodes[leaf, START])
        subtree, stack = np.empty((room, 5), np.int32), np.empty(room, np.int32)
        subtree[0] = nodes[leaf]
        return subtree[: _split_down(rows, order, subtree, stack, size)].copy()

    leaves = leaves_in_order(nodes).tolist()
    parts, count = [nodes], len(nodes)
    for leaf, subtree in zip(leaves, pool.map(grow, leaves), strict=True):
        subtree[:, CHILD] += (subtree[:, CHILD] > 0) * np.int32(count - 1)
        nodes[leaf] = subtree[0]
        parts.append(subtree[1:])
        count += len(subtree) - 1
    return parts


@kernel
def _split_down(rows: Floats, order: Indices, nodes: Indices, stack: Indices, size: int) -> int:
    count, top = 1, 1
    stack[0] = 0
    while top:
        top -= 1
        node = stack[top]
        start, stop = nodes[node, START], nodes[node, STOP]
        if stop - start <= size:
            continue
        axis, pivot = _choose_split(rows, start, stop)
        middle = _partition(rows, order, start, stop, axis, pivot)
        nodes[node, CHILD], nodes[node, AXIS] = count, axis
        for child in range(count, count + 2):
            nodes[child, CHILD], nodes[child, DEPTH] = 0, nodes[node, DEPTH] + 1
        nodes[count, START], nodes[count, STOP] = start, middle
        nodes[count + 1, START], nodes[count + 1, STOP] = middle, stop
        stack[top], stack[top + 1] = count + 1, count
        top += 2
        count += 2
    return count


@inline
def _choose_split(rows: Floats, start: int, stop: int) -> tuple[int, float]:
    """Halve the widest side of a sample's box.

    Midpoints follow the gaps in the data. Taking them from a sample leaves a fair share of rows
    on each side, so the tree stays shallow even where the values grow exponentially.
    """
    axis, widest, pivot = 0, 0.0, 0.0
    step = max(1, (stop - start) // _SAMPLE)
    # The ends of a range tend to hold its extremes, so the sample starts at a scrambled place.
    first = start + ((start + stop) * 2654435761 >> 8) % step if step > 1 else start
    for column in range(rows.shape[1]):
        low = high = rows[first, column]
        for row in range(first + step, stop, step):
            low, high = min(low, rows[row, column]), max(high, rows[row, column])
        if high - low > widest:
            middle = low / 2 + high / 2
            axis, widest, pivot = column, high - low, middle if low <= middle < high else low
    return axis, pivot


@inline
def _partition(rows: Floats, order: Indices, start: int, stop: int, axis: int, pivot: float) -> int:
    # Swapping every row costs less than the branch that would skip half of them.
    middle = np.uint64(start)
    for row in range(np.uint64(start), np.uint64(stop)):
        below = rows[row, axis] <= pivot
        for column in range(rows.shape[1]):
            rows[row, column], rows[middle, column] = rows[middle, column], rows[row, column]
        order[row], order[middle] = order[middle], order[row]
        middle += np.uint64(below)
    return int(np.int64(middle))


@kernel
def _fit_boxes(rows: Floats, tree: KdTree, start: int, stop: int) -> None:
    columns, nodes, boxes = tree.columns, tree.nodes, tree.boxes
    for node in range(stop - 1, start - 1, -1):
        child = nodes[node, CHILD]
        for column in range(rows.shape[1]):
            if child:
                low = min(boxes[child, column, 0], boxes[child + 1, column, 0])
                high = max(boxes[child, column, 1], boxes[child + 1, column, 1])
            else:
                low, high = np.inf, -np.inf
                for row in range(nodes[node, START], nodes[node, STOP]):
                    columns[column, row] = rows[row, column]
                    low, high = min(low, rows[row, column]), max(high, rows[row, column])
            boxes[node, column, 0], boxes[node, column, 1] = low, high
