"""Search the tree for the shortest way out of each component."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.atomics import lower_shared
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import (
    WIDTH,
    bits,
    highest,
    load,
    lowest,
    spread,
    store,
    where,
)
from mergetree.space.norms import Norm
from mergetree.spanning.boruvka import NO_EXIT, Exits
from mergetree.spanning.kdtree.build import CHILD, START, STOP, KdTree
from mergetree.spanning.kdtree.packets import Packet, box_keys, row_keys, set_out, stack_children

_MIXED = -1
# The rows of the workspaces ``reals`` and ``numbers``, with a lane for each member.
_CORE, _LIMIT, _PASSED = 0, 1, 2
_HOME, _TARGET = 0, 1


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
def find_least_cores(nodes: Indices, core: Floats, least: Floats, start: int, stop: int) -> None:
    """Fill ``Round.least_core``."""
    for node in range(stop - 1, start - 1, -1):
        child = nodes[node, CHILD]
        if child:
            least[node] = min(least[child], least[child + 1])
        else:
            least[node] = np.inf
            for row in range(nodes[node, START], nodes[node, STOP]):
                least[node] = min(least[node], core[row])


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
    reals: Floats,
    numbers: Indices,
    stopped: Flags,
) -> None:
    """Raise each radius in these leaves to at least its component's shortest exit."""
    exits, shortest = state.exits, state.shortest
    for leaf in leaves:
        if stopped[0]:
            return
        if state.owner[leaf] == state.resting:
            continue
        count = 0
        for row in range(tree.nodes[leaf, START], tree.nodes[leaf, STOP]):
            home = exits.component[row]
            if (state.radius[row] < shortest[home]) & (home != state.resting):
                packet.members[count] = row
                count += 1
        if not count:
            continue
        top = set_out(tree, packet, count)
        for lane in range(WIDTH):
            row = packet.members[lane]
            home = numbers[_HOME, lane] = exits.component[row]
            reals[_CORE, lane], reals[_LIMIT, lane] = state.core[row], shortest[home]
        _search(tree, norm, state, packet, top, reals, numbers)
        for lane in range(count):
            row, weight = packet.members[lane], reals[_LIMIT, lane]
            if numbers[_TARGET, lane] == NO_EXIT:
                state.radius[row] = reals[_PASSED, lane]
            else:
                exits.target[row] = numbers[_TARGET, lane]
                exits.weight[row] = state.radius[row] = weight
                lower_shared(shortest, numbers[_HOME, lane], weight)


@inline
def _search(
    tree: KdTree,
    norm: Norm,
    state: Round,
    packet: Packet,
    top: int,
    reals: Floats,
    numbers: Indices,
) -> None:
    """Find each member's shortest exit below its limit, or else a lower bound of all its exits."""
    home, target = load(numbers, _HOME * WIDTH), spread(np.int32(NO_EXIT))
    core, limit = load(reals, _CORE * WIDTH), load(reals, _LIMIT * WIDTH)
    passed = never = spread(np.inf)
    while top:
        top -= 1
        node = packet.stack[top]
        foreign = home != spread(state.owner[node])
        if not bits(foreign):
            continue
        floor = highest(core, spread(state.least_core[node]))
        bound = where(foreign, highest(box_keys(tree, norm, packet, node), floor), never)
        if not bits(bound < limit):
            passed = lowest(passed, bound)
        elif tree.nodes[node, CHILD]:
            top = stack_children(tree, packet, node, top)
        else:
            for row in range(tree.nodes[node, START], tree.nodes[node, STOP]):
                floor = highest(core, spread(state.core[row]))
                weight = highest(row_keys(tree, norm, packet, row, limit), floor)
                weight = where(home != spread(state.exits.component[row]), weight, never)
                target = where(weight < limit, spread(np.int32(row)), target)
                limit, passed = lowest(limit, weight), lowest(passed, weight)
    store(reals, _LIMIT * WIDTH, limit)
    store(reals, _PASSED * WIDTH, passed)
    store(numbers, _TARGET * WIDTH, target)
