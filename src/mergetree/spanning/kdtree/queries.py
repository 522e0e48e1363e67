"""The nearest rows of a k-d tree for rows that are not in it."""

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import WIDTH
from mergetree.runtime.threads import Pool
from mergetree.space.norms import PLAIN, Norm
from mergetree.spanning.duplicates import find_duplicates
from mergetree.spanning.kdtree.build import DEPTH, START, STOP, KdTree, build, leaves_in_order
from mergetree.spanning.kdtree.nearest import of_lane, rank
from mergetree.spanning.kdtree.packets import Packet


def query(tree: KdTree, fold: int, rows: Floats, count: int, pool: Pool) -> tuple[Indices, Floats]:
    """Give each row's nearest places in the tree, and their ascending keys."""
    twins = find_duplicates(rows, pool)
    # The leaves of their own tree are rows that will take nearly the same way.
    own, order, _ = build(rows[twins.distinct], pool)
    leaves, depth = own.nodes[leaves_in_order(own.nodes)], int(tree.nodes[:, DEPTH].max())
    places, keys = np.empty((len(rows), count), np.int32), np.empty((len(rows), count))
    targets = twins.distinct[order]

    def search(start: int, stop: int) -> None:
        ranks = np.empty(count * WIDTH), np.empty(count * WIDTH, np.int32)
        job = tree, Norm(fold, PLAIN), own.columns, leaves[start:stop], targets
        _query(*job, Packet.blank(rows.shape[1], depth), *ranks, places, keys)

    pool.ranges(search, len(leaves), 32, "Placing rows")
    places[twins.repeats], keys[twins.repeats] = places[twins.originals], keys[twins.originals]
    return places, keys


@kernel
def _query(
    tree: KdTree,
    norm: Norm,
    columns: Floats,
    leaves: Indices,
    targets: Indices,
    packet: Packet,
    ranked_keys: Floats,
    ranked: Indices,
    places: Indices,
    keys: Floats,
) -> None:
    for leaf in range(len(leaves)):
        start, stop = leaves[leaf, START], leaves[leaf, STOP]
        for lane in range(WIDTH):
            packet.members[lane] = -WIDTH
            for column in range(len(columns)):
                packet.columns[column, lane] = columns[column, min(start + lane, stop - 1)]
        packet.stack[0] = 0
        rank(tree, norm, packet, 1, stop - start, -1, ranked_keys, ranked)
        for row in range(start, stop):
            own = of_lane(ranked_keys, row - start)
            near, found = ranked_keys[own], ranked[own]
            for place in range(len(near)):
                places[targets[row], place], keys[targets[row], place] = found[place], near[place]
