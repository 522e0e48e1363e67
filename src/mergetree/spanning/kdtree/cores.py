"""Core distances that reach so many rows that to select among all is quicker than to rank them."""

import numpy as np

from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import store
from mergetree.space.norms import Norm
from mergetree.spanning.kdtree.build import START, STOP, KdTree
from mergetree.spanning.kdtree.packets import Packet, leaf_keys, set_out_from_leaf


@kernel
def select_cores(
    tree: KdTree,
    norm: Norm,
    leaves: Indices,
    all_leaves: Indices,
    copies: Array,
    min_samples: int,
    packet: Packet,
    keys: Floats,
    weights: Floats,
    core: Floats,
    stopped: Flags,
) -> None:
    """Fill ``core`` for these leaves. ``keys`` and ``weights`` are room for a value of each row."""
    for leaf in leaves:
        if stopped[0]:
            break
        start, count = tree.nodes[leaf, START], tree.nodes[leaf, STOP] - tree.nodes[leaf, START]
        set_out_from_leaf(tree, packet, leaf)
        for lane in range(count):
            for other in all_leaves:  # In order, so each overwrites the spare lanes of the last.
                near = leaf_keys(tree, norm, packet, lane, other, np.inf)
                store(keys, tree.nodes[other, START], near)
            keys[start + lane] = 0
            for row in range(len(weights)):
                weights[row] = copies[row]
            core[start + lane] = _select(keys, weights, float(min_samples))


@inline
def _select(keys: Floats, weights: Floats, needed: float) -> float:
    """Find the least key up to which the weights reach a sum, by quickselect. Both are spoiled."""
    count, draw, pivot = len(weights), 1, 0.0
    while count:
        draw = draw * 48271 % 0x7FFFFFFF  # The keys come in the tree's order, so no place is safe.
        pivot, below, equal = keys[draw % count], 0.0, 0.0
        for place in range(count):
            below += weights[place] * (keys[place] < pivot)
            equal += weights[place] * (keys[place] == pivot)
        is_lower = needed <= below
        if not is_lower:
            needed -= below + equal
            if needed <= 0:
                break
        kept = np.uint64(0)
        for place in range(count):
            key = keys[place]
            keys[kept], weights[kept] = key, weights[place]
            kept += np.uint64((key != pivot) & ((key < pivot) == is_lower))
        count = int(np.int64(kept))
    return pivot
