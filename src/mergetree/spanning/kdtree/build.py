"""Build a k-d tree over distinct rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices, frozen_view
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.dealing import MOST_BUCKETS, deal
from mergetree.runtime.lanes import WIDTH
from mergetree.runtime.threads import Pool

# The fields of a node: its rows, its first child (the second follows; 0 in a leaf), the column
# that it was split on, and its depth.
START, STOP, CHILD, AXIS, DEPTH = range(5)
_SAMPLE, _SHARED_ROWS = 16, 2**17
_SUBTREE_ROWS, _CROWN_SAMPLE = 4096, 4096


class KdTree(NamedTuple):
    """The rows' columns in tree order, and nodes with parents before their children."""

    columns: Floats
    """With room after the last row, so that one load reads a column of any leaf."""
    nodes: Indices
    boxes: Floats
    """For each node and column, the least and the greatest value."""
    periods: Floats | None
    """The lengths of a periodic box. Without one, kernels are compiled that know nothing of it."""


class OrderedTree(NamedTuple):
    """A tree, whose leaves each fit the lanes."""

    tree: KdTree
    order: Indices
    """Where its rows came from."""
    leaves: Indices
    """By their first row."""
    depth: int
    stops: list[int]
    """Where the top nodes end, and then those of each subtree."""

    def upward(self, sweep: Callable[[int, int], None], pool: Pool) -> None:
        """Call a sweep with ranges of nodes, so that children are done before their parents."""
        stops = self.stops
        if len(self.order) < _SHARED_ROWS:
            return sweep(0, stops[-1])
        pool.ranges(lambda first, last: sweep(stops[first], stops[last]), len(stops) - 1, 4)
        sweep(0, stops[0])


def build(rows: Floats, pool: Pool, periods: Floats | None = None) -> OrderedTree:
    """Grow the top of the tree on a sample, deal the rows to its leaves, and grow those apart."""
    crown, rows, order = _crown(rows, pool)
    roots = _leaves_in_order(crown)
    subtrees = pool.map(lambda root: _grown(rows, order, crown[root], WIDTH)[0], roots.tolist())
    stops = np.cumsum([len(crown), *(len(each) - 1 for each in subtrees)]).tolist()
    nodes = np.empty((stops[-1], 5), np.int32)
    nodes[: len(crown)] = crown
    columns = np.zeros((rows.shape[1], len(rows) + WIDTH))
    tree = KdTree(columns, nodes, np.empty((len(nodes), rows.shape[1], 2)), periods)

    def graft(number: int) -> tuple[Indices, int]:
        subtree, shift = subtrees[number], stops[number] - 1
        leaves = _leaves_in_order(subtree)
        subtree[:, CHILD] += (subtree[:, CHILD] > 0) * np.int32(shift)
        nodes[roots[number]], nodes[shift + 1 : stops[number + 1]] = subtree[0], subtree[1:]
        _fit_boxes(rows, tree, shift + 1, stops[number + 1])
        return np.where(leaves, leaves + shift, roots[number]), int(subtree[:, DEPTH].max())

    leaves, depths = zip(*pool.map(graft, range(len(roots))), strict=True)
    _fit_boxes(rows, tree, 0, len(crown))
    return OrderedTree(tree, order, np.concatenate(leaves), max(depths), stops)


def _leaves_in_order(nodes: Indices) -> Indices:
    leaves = np.flatnonzero(nodes[:, CHILD] == 0)
    return leaves[np.argsort(nodes[leaves, START])]


def _crown(rows: Floats, pool: Pool) -> tuple[Indices, Floats, Indices]:
    """Give the top nodes, a copy of the rows in their order, and where those came from."""
    n, count = len(rows), min(len(rows) // _SUBTREE_ROWS, MOST_BUCKETS // 4)
    if count < 2:
        return np.array([[0, n, 0, 0, 0]], np.int32), rows.copy(), np.arange(n, dtype=np.int32)
    sample = rows[np.random.default_rng(0).choice(n, _CROWN_SAMPLE, replace=False)]
    root, size = np.array([0, len(sample), 0, 0, 0], np.int32), len(sample) // count
    while True:  # Rows that grow exponentially leave many small leaves.
        nodes, pivots = _grown(sample, np.empty(len(sample), np.int32), root, size)
        if len(leaves := _leaves_in_order(nodes)) <= MOST_BUCKETS:
            break
        size *= 2
    bucket_of = np.searchsorted(nodes[leaves, START], nodes[:, START])
    given, dealt, order = frozen_view(rows), np.empty(rows.shape), np.empty(n, np.int32)
    starts = deal(
        n,
        lambda part, buckets: _descend(given[part], nodes, pivots, bucket_of, buckets),
        lambda part, places: _move(given[part], part.start, places, dealt, order),
        pool,
    )
    # Each leaf has at least its sampled rows.
    nodes[:, :CHILD] = starts[np.searchsorted(nodes[leaves, START], nodes[:, :CHILD])]
    return nodes, dealt, order


def _grown(rows: Floats, order: Indices, root: Indices, size: int) -> tuple[Indices, Floats]:
    """Split a node until no leaf is larger than ``size``. Give the nodes, and their pivots."""
    room = 2 * (root[STOP] - root[START])
    nodes, stack, pivots = np.empty((room, 5), np.int32), np.empty(room, np.int32), np.empty(room)
    nodes[0] = root
    count = _split_down(rows, order, nodes, pivots, stack, size)
    return nodes[:count].copy(), pivots[:count]


@kernel
def _descend(
    rows: Floats, nodes: Indices, pivots: Floats, bucket_of: Indices, buckets: Array
) -> None:
    for row in range(len(rows)):
        node = np.uint32(0)
        while nodes[node, CHILD]:
            is_above = rows[row, np.uint32(nodes[node, AXIS])] > pivots[node]
            node = np.uint32(nodes[node, CHILD] + is_above)
        buckets[row] = bucket_of[node]


@kernel
def _move(rows: Floats, first: int, places: Indices, dealt: Floats, order: Indices) -> None:
    for row in range(len(rows)):
        place = np.uint32(places[row])
        order[place] = first + row
        for column in range(rows.shape[1]):
            dealt[place, column] = rows[row, column]


@kernel
def _split_down(
    rows: Floats, order: Indices, nodes: Indices, pivots: Floats, stack: Indices, size: int
) -> int:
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
        nodes[node, CHILD], nodes[node, AXIS], pivots[node] = count, axis, pivot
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
