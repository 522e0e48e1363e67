"""Drive the k-d tree's searches and the Borůvka step."""

import math
from functools import partial

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.lanes import WIDTH, loadable
from mergetree.runtime.memory import require_memory
from mergetree.runtime.progress import JOINING, NEIGHBOURS, report
from mergetree.runtime.threads import Pool
from mergetree.space.norms import distances_of
from mergetree.space.points import Points
from mergetree.spanning.boruvka import Edges, Forest, ListRequest, Lists, Nearest, rows_needed
from mergetree.spanning.kdtree.build import DEPTH, build, leaves_in_order
from mergetree.spanning.kdtree.exits import Round, find_least_cores, find_owners, settle_doubts
from mergetree.spanning.kdtree.nearest import list_nearest
from mergetree.spanning.kdtree.packets import Packet

_SHORTEST_LIST, _LONGEST_LIST = 4, 12
_LEAVES_PER_TASK, _PROBED_LEAVES = 128, 24


class KdSearch:
    """A k-d tree over distinct rows, of which ``copies`` says how often each occurs."""

    def __init__(
        self,
        points: Points,
        copies: Indices,
        min_samples: int,
        pool: Pool,
        request: ListRequest | None = None,
    ) -> None:
        n, columns = points.rows.shape
        self.norm, self.min_samples, self.pool = points.norm, min_samples, pool
        self.request, wanted = request, request.length if request else 0
        self.ranked = min(max(_SHORTEST_LIST, rows_needed(copies, min_samples) - 1, wanted), n)
        self.listed = min(self.ranked, max(_LONGEST_LIST, wanted))
        require_memory(n * (12 * columns + 12 * self.listed + 100), f"The tree of {n:,} rows")
        self.tree, self.order, self.upward = build(points.rows, pool)
        self.copies = copies if copies.min() == copies.max() else copies[self.order]
        self.leaves = leaves_in_order(self.tree.nodes)
        self.packet = partial(Packet.blank, columns, int(self.tree.nodes[:, DEPTH].max()))

    def work_per_row(self) -> float:
        """Estimate, from a few leaves, how many lanes of keys the search costs for each row."""
        sample = self.leaves[:: len(self.leaves) // _PROBED_LEAVES + 1].copy()
        work = self._search_leaves(sample, *self._blank_lists())
        return work / len(sample) * len(self.leaves) / len(self.order)

    def edges(self) -> Edges:
        """Span the rows."""
        ends, keys, core_keys = self._span()
        core = np.zeros(len(self.order))
        if self.min_samples > 1:
            core[self.order] = distances_of(self.norm, core_keys)
        return Edges(self.order.take(ends), distances_of(self.norm, keys), core)

    def nearest(self) -> tuple[Lists, Floats]:
        """List each row's neighbours, and find its core distance, both as keys."""
        lists, core = self._blank_lists()
        self.pool.ranges(
            lambda start, stop: self._search_leaves(self.leaves[start:stop], lists, core),
            len(self.leaves),
            _LEAVES_PER_TASK,
            NEIGHBOURS,
        )
        if self.request:
            self.request.receive(Nearest(lists, self.order, self.norm))
        return lists, core

    def _span(self) -> Edges:
        nodes, n = self.tree.nodes, len(self.order)
        lists, core = self.nearest()
        least_core, owner = np.zeros(len(nodes)), np.empty(len(nodes), np.int32)
        if self.min_samples > 1:
            self.upward(partial(find_least_cores, nodes, core, least_core))
        # In few columns a leaf is settled so quickly that waking a thread takes many to repay.
        grain = max(_LEAVES_PER_TASK, 4096 // len(self.tree.columns) ** 2)
        forest = Forest(lists, core, self.pool)
        while forest.components > 1:
            self.upward(partial(find_owners, nodes, forest.exits.component, owner))
            largest = int(forest.sizes.argmax())
            state = Round(
                forest.exits, lists.radius, forest.shortest, core, least_core, owner, largest
            )
            self.pool.ranges(partial(self._settle, state), len(self.leaves), grain)
            if not forest.join():
                break  # What remains is further apart than float64 can say.
            report(JOINING, 1 - math.log(forest.components, n))
        return forest.edges()

    def _blank_lists(self) -> tuple[Lists, Floats]:
        return Lists.blank(len(self.order), self.listed), loadable(len(self.order), float)

    def _search_leaves(self, leaves: Indices, lists: Lists, core: Floats) -> int:
        job = self.tree, self.norm, leaves, self.copies, self.min_samples
        ranks = np.empty(self.ranked * WIDTH), np.empty(self.ranked * WIDTH, np.int32)
        return list_nearest(*job, self.packet(), *ranks, lists, core, self.pool.stopped)

    def _settle(self, state: Round, start: int, stop: int) -> None:
        leaves = self.leaves[start:stop]
        settle_doubts(self.tree, self.norm, leaves, state, self.packet(), self.pool.stopped)
