"""Search the tree for the shortest way out of each component."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.atomics import lower_shared
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import (
    WIDTH,
    bits,
    first_bit,
    highest,
    least,
    load,
    lowest,
    spread,
    store,
    where,
)
from mergetree.space.norms import Norm
from mergetree.spanning.boruvka import Exits
from mergetree.spanning.kdtree.build import CHILD, START, STOP, KdTree
from mergetree.spanning.kdtree.packets import Packet, box_keys, leaf_keys, set_out, stack_children

_MIXED = -1
_GATHERED_ROWS = 64


class Round(NamedTuple):
    """What the searches of one round share."""

    exits: Exits
    radius: Floats
    shortest: Floats
    core: Floats
    least_core: Floats
    """The least core distance under each node."""
    owner: Indices
    """The component that holds all of a node's rows, if one does."""
    resting: int
    """A component that need not search, because the others will reach it."""


@kernel
def find_least_cores(nodes: Indices, core: Floats, lows: Floats, start: int, stop: int) -> None:
    """Fill ``Round.least_core``."""
    for node in range(stop - 1, start - 1, -1):
        child = nodes[node, CHILD]
        if child:
            lows[node] = min(lows[child], lows[child + 1])
        else:
            lows[node] = np.inf
            for row in range(nodes[node, START], nodes[node, STOP]):
                lows[node] = min(lows[node], core[row])


@kernel
def find_owners(nodes: Indices, component: Indices, owner: Indices, start: int, stop: int) -> None:
    """Fill ``Round.owner``."""
    for node in range(stop - 1, start - 1, -1):
        child = nodes[node, CHILD]
        if child:
            owner[node] = owner[child] if owner[child] == owner[child + 1] else _MIXED
        else:
            owner[node] = component[nodes[node, START]]
            for row in range(nodes[node, START] + 1, nodes[node, STOP]):
                if component[row] != owner[node]:
                    owner[node] = _MIXED
                    break


@kernel
def settle_doubts(
    tree: KdTree,
    norm: Norm,
    leaves: Indices,
    state: Round,
    packet: Packet,
    stopped: Flags,
) -> None:
    """Raise each radius in these leaves to at least its component's shortest exit."""
    exits, count = state.exits, int(np.int64(0))  # A literal would compile the search twice.
    for leaf in leaves:
        if stopped[0]:
            return
        if state.owner[leaf] == state.resting:
            continue
        start, stop = tree.nodes[leaf, START], tree.nodes[leaf, STOP]
        doubted = 0
        for row in range(start, stop):
            home = exits.component[row]
            is_doubted = (state.radius[row] < state.shortest[home]) & (home != state.resting)
            doubted |= is_doubted << (row - start)
        while doubted:
            row = start + first_bit(doubted)
            doubted &= doubted - 1
            if count == WIDTH or (count and row - packet.members[0] > _GATHERED_ROWS):
                _search(tree, norm, state, packet, count)
                count = 0
            packet.members[count] = row
            count += 1
    if count:
        _search(tree, norm, state, packet, count)


@inline
def _search(
    tree: KdTree,
    norm: Norm,
    state: Round,
    packet: Packet,
    count: int,
) -> None:
    """Find each component's shortest exit from these members, and bound each member's exits."""
    exits, top = state.exits, set_out(tree, packet, count)
    for lane in range(WIDTH):
        row = packet.members[lane]
        packet.homes[lane], packet.cores[lane] = exits.component[row], state.core[row]
        packet.limits[lane] = state.shortest[exits.component[row]] if lane < count else -np.inf
        packet.radii[lane] = np.inf
    homes, cores, limits = load(packet.homes, 0), load(packet.cores, 0), load(packet.limits, 0)
    passed = never = spread(np.inf)
    while top:
        top -= 1
        node = packet.stack[top]
        foreign = homes != spread(state.owner[node])
        if not bits(foreign):
            continue
        floor = highest(cores, spread(state.least_core[node]))
        bound = where(foreign, highest(box_keys(tree, norm, packet, node), floor), never)
        lanes = bits(bound < limits)
        if lanes and tree.nodes[node, CHILD]:
            top = stack_children(tree, packet, node, top)
            continue
        passed = lowest(passed, where(bound < limits, never, bound))
        start = tree.nodes[node, START]
        while lanes:
            lane = first_bit(lanes)
            lanes &= lanes - 1
            home, limit = spread(packet.homes[lane]), state.shortest[packet.homes[lane]]
            floor = highest(spread(packet.cores[lane]), load(state.core, start))
            weights = highest(leaf_keys(tree, norm, packet, lane, node, limit), floor)
            weights = where(home != load(exits.component, start), weights, never)
            weight = least(weights)
            packet.radii[lane] = min(packet.radii[lane], weight)
            if weight < limit:
                row = packet.members[lane]
                exits.target[row] = start + first_bit(bits(weights == spread(weight)))
                exits.weight[row] = weight
                lower_shared(state.shortest, packet.homes[lane], weight)
                limits = where(homes == home, lowest(limits, spread(weight)), limits)
    store(packet.radii, 0, lowest(passed, load(packet.radii, 0)))
    for lane in range(count):
        state.radius[packet.members[lane]] = packet.radii[lane]
