"""Drive the k-d tree's searches and the Borůvka step."""

import math
from functools import partial

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.lanes import WIDTH
from mergetree.runtime.progress import report
from mergetree.runtime.threads import Pool
from mergetree.space.norms import Norm, distances_of
from mergetree.spanning.boruvka import Edges, Forest, Lists
from mergetree.spanning.kdtree.build import DEPTH, KdTree, build, leaves_in_order
from mergetree.spanning.kdtree.exits import Round, find_least_cores, find_owners, settle_doubts
from mergetree.spanning.kdtree.nearest import list_nearest
from mergetree.spanning.kdtree.packets import Packet

_SHORTEST_LIST, _LONGEST_LIST = 6, 12
_LEAVES_PER_TASK = 128


def kdtree_edges(rows: Floats, norm: Norm, copies: Indices, min_samples: int, pool: Pool) -> Edges:
    """Span distinct rows, of which ``copies`` says how often each occurs."""
    tree, order = build(rows, pool)
    ends, keys, core_keys = _Search(tree, norm, pool).span(copies[order], min_samples)
    core = np.zeros(len(rows))
    if min_samples > 1:
        core[order] = distances_of(norm, core_keys)
    return Edges(order.take(ends), distances_of(norm, keys), core)


class _Search:
    def __init__(self, tree: KdTree, norm: Norm, pool: Pool) -> None:
        self.tree, self.norm, self.pool = tree, norm, pool
        self.leaves = leaves_in_order(tree.nodes)
        self.packet = partial(Packet.blank, tree.rows.shape[1], int(tree.nodes[:, DEPTH].max()))

    def span(self, copies: Indices, min_samples: int) -> Edges:
        nodes, n = self.tree.nodes, len(copies)
        lists, core = self._list_nearest(copies, min_samples)
        least_core, owner = np.zeros(len(nodes)), np.empty(len(nodes), np.int32)
        if min_samples > 1:
            find_least_cores(nodes, core, least_core)
        forest = Forest(lists, core, self.pool)
        while forest.components > 1:
            find_owners(nodes, forest.exits.component, owner)
            largest = int(forest.sizes.argmax())
            state = Round(
                forest.exits, lists.radius, forest.shortest, core, least_core, owner, largest
            )
            self.pool.ranges(partial(self._settle, state), len(self.leaves), _LEAVES_PER_TASK)
            if not forest.join():
                break  # What remains is further apart than float64 can say.
            report("Joining", 1 - math.log(forest.components, n))
        return forest.edges()

    def _list_nearest(self, copies: Indices, min_samples: int) -> tuple[Lists, Floats]:
        n = len(copies)
        ranked = min(max(_SHORTEST_LIST, min_samples - 1), n)
        lists, core = Lists.blank(n, min(ranked, _LONGEST_LIST)), np.empty(n)

        def work(start: int, stop: int) -> None:
            job = self.tree, self.norm, self.leaves[start:stop], copies, min_samples
            ranks = np.empty((ranked, WIDTH)), np.empty((ranked, WIDTH), np.int32)
            list_nearest(*job, self.packet(), *ranks, lists, core, self.pool.stopped)

        self.pool.ranges(work, len(self.leaves), _LEAVES_PER_TASK, "Finding neighbours")
        return lists, core

    def _settle(self, state: Round, start: int, stop: int) -> None:
        room = self.packet(), np.empty((3, WIDTH)), np.empty((2, WIDTH), np.int32)
        leaves = self.leaves[start:stop]
        settle_doubts(self.tree, self.norm, leaves, state, *room, self.pool.stopped)
