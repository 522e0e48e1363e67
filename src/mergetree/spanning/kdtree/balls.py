"""Searches within one fixed distance: how much lies around each row, and what it touches.

Nothing is listed, so neither memory nor, for the most part, time grows with the distance.
"""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import (
    added,
    bits,
    counting,
    first_bit,
    load,
    spread,
    store,
    where,
)
from mergetree.space.norms import Norm, fold_gap
from mergetree.spanning.kdtree.build import CHILD, START, STOP, KdTree
from mergetree.spanning.kdtree.packets import (
    Packet,
    box_keys,
    leaf_keys,
    set_out_from_leaf,
    stack_children,
)
from mergetree.spanning.union_find import find, unite_shared

EMPTY, APART = -1, -2


class Balls(NamedTuple):
    """The rows in the tree's order, and what is known of them so far."""

    tree: KdTree
    norm: Norm
    limit: float
    """Rows are near if their key is below this."""
    weights: Floats
    is_core: Indices
    """1 or 0, as lanes can load it."""
    sets: Indices
    """The union-find of the core rows. A border row gets its nearest core row, and noise -1."""
    delegate: Indices
    """For each node, a core row that all its others are united with, or EMPTY, or APART."""


@kernel
def mark_cores(balls: Balls, leaves: Indices, least: float, packet: Packet, stopped: Flags) -> None:
    """Flag the rows that have so much weight near them, their own included."""
    tree, norm, limit = balls.tree, balls.norm, spread(balls.limit)
    for leaf in leaves:
        if stopped[0]:
            return
        start, count = tree.nodes[leaf, START], tree.nodes[leaf, STOP] - tree.nodes[leaf, START]
        store(packet.limits, 0, spread(0.0))
        top, wanting = set_out_from_leaf(tree, packet, leaf), (1 << count) - 1
        is_alone = wanting
        while top and wanting:
            top -= 1
            node = packet.stack[top]
            lanes = bits(box_keys(tree, norm, packet, node) < limit) & wanting
            if lanes and tree.nodes[node, CHILD]:
                top = stack_children(tree, packet, node, top)
                continue
            weights = load(balls.weights, tree.nodes[node, START])
            while lanes:
                lane = first_bit(lanes)
                lanes &= lanes - 1
                is_near = leaf_keys(tree, norm, packet, lane, node, balls.limit) < limit
                if bits(is_near) & ~((node == leaf) << lane):
                    is_alone &= ~(1 << lane)
                packet.limits[lane] += added(where(is_near, weights, spread(0.0)))
                wanting &= ~((packet.limits[lane] >= least) << lane)
        for lane in range(count):
            balls.is_core[start + lane] = ~wanting >> lane & 1
            balls.sets[start + lane] = -1 if (wanting & is_alone) >> lane & 1 else start + lane


@kernel
def unite_within(balls: Balls, packet: Packet, start: int, stop: int) -> None:
    """Unite the core rows of each leaf, and of each node whose rows are all near each other."""
    nodes, delegate = balls.tree.nodes, balls.delegate
    for node in range(stop - 1, start - 1, -1):
        child = nodes[node, CHILD]
        if not child:
            delegate[node] = _unite_in_leaf(balls, packet, node)
        elif delegate[child] == EMPTY or delegate[child + 1] == EMPTY:
            delegate[node] = delegate[child + (delegate[child] == EMPTY)]
        elif _is_tight(balls, node):
            unite_shared(balls.sets, delegate[child], delegate[child + 1])
            delegate[node] = delegate[child]
        else:
            delegate[node] = APART


@inline
def _unite_in_leaf(balls: Balls, packet: Packet, leaf: int) -> int:
    """Flood the core rows from the lowest one that is left, again and again."""
    tree, start = balls.tree, balls.tree.nodes[leaf, START]
    left, is_tight, delegate = _cores_of(balls, leaf), _is_tight(balls, leaf), EMPTY
    while left:
        root = start + first_bit(left)
        delegate = root if delegate == EMPTY else APART
        front = left if is_tight else left & -left
        left &= ~front
        while front:
            row = start + first_bit(front)
            front &= front - 1
            balls.sets[row] = root
            if left:
                for column in range(len(tree.columns)):
                    packet.columns[column, 0] = tree.columns[column, row]
                packet.members[0] = row
                keys = leaf_keys(tree, balls.norm, packet, 0, leaf, balls.limit)
                front |= bits(keys < spread(balls.limit)) & left
                left &= ~front
    return delegate


@inline
def _is_tight(balls: Balls, node: int) -> bool:
    boxes, key = balls.tree.boxes, 0.0
    for column in range(boxes.shape[1]):
        key = fold_gap(balls.norm.fold, key, boxes[node, column, 1] - boxes[node, column, 0])
    return key < balls.limit


@inline
def _cores_of(balls: Balls, leaf: int) -> int:
    start, stop = balls.tree.nodes[leaf, START], balls.tree.nodes[leaf, STOP]
    is_row = counting() < spread(np.int32(stop - start))
    cores: int = bits(is_row & (load(balls.is_core, start) != spread(np.int32(0))))
    return cores


@kernel
def unite_across(balls: Balls, leaves: Indices, packet: Packet, stopped: Flags) -> None:
    """Unite these leaves' core rows with the near ones that come after them in the tree."""
    tree, norm, limit, sets = balls.tree, balls.norm, spread(balls.limit), balls.sets
    for leaf in leaves:
        if stopped[0]:
            return
        ours, start, stop = balls.delegate[leaf], tree.nodes[leaf, START], tree.nodes[leaf, STOP]
        if ours == EMPTY:
            continue
        top, cores = set_out_from_leaf(tree, packet, leaf), _cores_of(balls, leaf)
        while top:
            top -= 1
            node = packet.stack[top]
            theirs = balls.delegate[node]
            if theirs == EMPTY or tree.nodes[node, STOP] <= stop:
                continue
            lanes = bits(box_keys(tree, norm, packet, node) < limit) & cores
            are_whole = ours >= 0 and theirs >= 0
            if not lanes or (are_whole and find(sets, ours) == find(sets, theirs)):
                continue
            if tree.nodes[node, CHILD]:
                top = stack_children(tree, packet, node, top)
                continue
            while lanes:
                lane = first_bit(lanes)
                lanes &= lanes - 1
                hits = bits(leaf_keys(tree, norm, packet, lane, node, balls.limit) < limit)
                hits &= _cores_of(balls, node)
                while hits:
                    unite_shared(sets, start + lane, tree.nodes[node, START] + first_bit(hits))
                    hits = 0 if theirs >= 0 else hits & (hits - 1)
                    lanes = 0 if are_whole else lanes


@kernel
def attach_borders(balls: Balls, leaves: Indices, packet: Packet, stopped: Flags) -> None:
    """Point each other row that has neighbours at its nearest core row, or at -1."""
    tree, norm = balls.tree, balls.norm
    for leaf in leaves:
        start, count = tree.nodes[leaf, START], tree.nodes[leaf, STOP] - tree.nodes[leaf, START]
        has_neighbours = bits(spread(np.int32(-1)) < load(balls.sets, start))
        wanting = has_neighbours & ~_cores_of(balls, leaf) & ((1 << count) - 1)
        if not wanting or stopped[0]:
            continue
        store(packet.homes, 0, spread(np.int32(-1)))
        store(packet.limits, 0, spread(balls.limit))
        top = set_out_from_leaf(tree, packet, leaf)
        while top:
            top -= 1
            node = packet.stack[top]
            if balls.delegate[node] == EMPTY:
                continue
            lanes = bits(box_keys(tree, norm, packet, node) < spread(balls.limit)) & wanting
            if lanes and tree.nodes[node, CHILD]:
                top = stack_children(tree, packet, node, top)
                continue
            while lanes:
                _offer_cores(balls, packet, first_bit(lanes), node)
                lanes &= lanes - 1
        while wanting:
            balls.sets[start + first_bit(wanting)] = packet.homes[first_bit(wanting)]
            wanting &= wanting - 1


@inline
def _offer_cores(balls: Balls, packet: Packet, lane: int, leaf: int) -> None:
    keys = leaf_keys(balls.tree, balls.norm, packet, lane, leaf, balls.limit)
    hits = bits(keys < spread(balls.limit)) & _cores_of(balls, leaf)
    store(packet.radii, 0, keys)
    while hits:
        key, row = packet.radii[first_bit(hits)], balls.tree.nodes[leaf, START] + first_bit(hits)
        hits &= hits - 1
        is_tie = key == packet.limits[lane]
        if key < packet.limits[lane] or (is_tie and _precedes(balls.tree, row, packet.homes[lane])):
            packet.limits[lane], packet.homes[lane] = key, row


@inline
def _precedes(tree: KdTree, a: int, b: int) -> bool:
    """Compare two rows by their values, which unlike their places do not hang on the input."""
    for column in range(len(tree.columns)):
        if tree.columns[column, a] != tree.columns[column, b]:
            return tree.columns[column, a] < tree.columns[column, b]
    return False


@kernel
def find_groups(balls: Balls, order: Indices, groups: Indices, is_core: Flags) -> None:
    """Give each row of the input its set's root, or -1."""
    for row in range(len(order)):
        target = balls.sets[row]
        groups[order[row]] = find(balls.sets, target) if target >= 0 else -1
        is_core[order[row]] = balls.is_core[row]
