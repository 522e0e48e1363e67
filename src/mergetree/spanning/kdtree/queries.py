"""The nearest rows of a k-d tree for rows that are not in it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, bits, first_bit, load, loadable, spread
from mergetree.runtime.rowwise import gathered
from mergetree.runtime.threads import Pool
from mergetree.space.norms import PLAIN, Norm
from mergetree.spanning.duplicates import find_duplicates
from mergetree.spanning.kdtree.build import CHILD, START, STOP, KdTree, OrderedTree, build
from mergetree.spanning.kdtree.exits import find_owners
from mergetree.spanning.kdtree.nearest import of_lane, rank
from mergetree.spanning.kdtree.packets import Packet, box_keys, leaf_keys, stack_children


class Found(NamedTuple):
    """Each new row's nearest known rows, and their ascending keys."""

    rows: Indices
    keys: Floats
    is_unanimous: Flags
    """Under a ``Vote``, whether its true nearest rows are proved to have the first one's label."""


class Vote(NamedTuple):
    """Asks for a rough search, and for whether so many of the truly nearest rows all agree."""

    voters: int
    care: float
    labels: Indices
    """From 0."""
    ordered: Indices
    """The same in the tree's order."""
    owner: Indices
    """For each node, the label of all its rows, if they have but one."""

    @classmethod
    def among(
        cls, known: OrderedTree, labels: Indices, voters: int, care: float, pool: Pool
    ) -> "Vote":
        """Label the tree's rows and nodes. Noise counts as a label."""
        own, owner = loadable(len(labels), np.int32), np.empty(len(known.tree.nodes), np.int32)
        labels = (labels + 1).astype(np.int32)
        own[:] = labels[known.order]
        known.upward(partial(find_owners, known.tree.nodes, own, owner), pool)
        return cls(voters, care, labels, own, owner)


def query(
    known: OrderedTree, fold: int, rows: Floats, count: int, pool: Pool, vote: Vote | None = None
) -> Found:
    """Find so many neighbours of each row: exactly, unless a vote is all that they are for."""
    twins, shape = find_duplicates(rows, pool), (len(rows), count)
    # The leaves of their own tree are rows that will take nearly the same way.
    own = build(gathered(rows, twins.distinct, pool) if len(twins.repeats) else rows, pool)
    leaves, targets = own.tree.nodes[own.leaves], twins.distinct[own.order]
    found = Found(np.empty(shape, np.int32), np.empty(shape), np.zeros(len(rows), np.bool_))
    care = vote.care if vote else 1.0

    def search(start: int, stop: int) -> None:
        ranks = np.empty(count * WIDTH), np.empty(count * WIDTH, np.int32)
        job = (
            known.tree,
            known.order,
            Norm(fold, PLAIN),
            care,
            own.tree.columns,
            leaves[start:stop],
            targets,
        )
        _query(*job, Packet.blank(rows.shape[1], known.depth), *ranks, vote, found)

    pool.ranges(search, len(leaves), 32, "Placing rows")
    for each in found:
        each[twins.repeats] = each[twins.originals]
    return found


@kernel
def _query(
    tree: KdTree,
    order: Indices,
    norm: Norm,
    care: float,
    columns: Floats,
    leaves: Indices,
    targets: Indices,
    packet: Packet,
    ranked_keys: Floats,
    ranked: Indices,
    vote: Vote | None,
    found: Found,
) -> None:
    for leaf in range(len(leaves)):
        start, stop = leaves[leaf, START], leaves[leaf, STOP]
        for lane in range(WIDTH):
            packet.members[lane] = -WIDTH
            for column in range(len(columns)):
                packet.columns[column, lane] = columns[column, min(start + lane, stop - 1)]
        packet.stack[0] = 0
        rank(tree, norm, care, packet, 1, stop - start, -1, ranked_keys, ranked, order)
        for row in range(start, stop):
            own, target = of_lane(ranked_keys, row - start), targets[row]
            keys, rows = ranked_keys[own], ranked[own]
            for place in range(len(keys)):
                found.rows[target, place], found.keys[target, place] = rows[place], keys[place]
            if vote is not None:
                packet.homes[row - start] = vote.labels[max(rows[0], 0)]
                packet.radii[row - start] = keys[vote.voters - 1]
        if vote is not None:
            unanimous = _without_dissent(tree, norm, packet, vote, stop - start)
            for row in range(start, stop):
                found.is_unanimous[targets[row]] = unanimous >> (row - start) & 1


@inline
def _without_dissent(tree: KdTree, norm: Norm, packet: Packet, vote: Vote, count: int) -> int:
    """Give a bit for each member that has no row of another label within its radius, or at it."""
    homes, radii = load(packet.homes, 0), load(packet.radii, 0)
    unanimous, top = (1 << count) - 1, 1
    packet.stack[0] = 0
    while top and unanimous:
        top -= 1
        node = packet.stack[top]
        lanes = unanimous & bits(homes != spread(vote.owner[node]))
        if lanes:
            lanes &= ~bits(radii < box_keys(tree, norm, packet, node))
        if lanes and tree.nodes[node, CHILD]:
            top = stack_children(tree, packet, node, top)
            continue
        labels = load(vote.ordered, tree.nodes[node, START])
        while lanes:
            lane = first_bit(lanes)
            lanes &= lanes - 1
            keys = leaf_keys(tree, norm, packet, lane, node, np.inf)
            beyond = bits(spread(packet.radii[lane]) < keys)
            if bits(labels != spread(packet.homes[lane])) & ~beyond:
                unanimous &= ~(1 << lane)
    return unanimous
