"""Drive the k-d tree's searches and the Borůvka step."""

import math
from functools import partial

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.lanes import WIDTH, loadable
from mergetree.runtime.memory import require_memory
from mergetree.runtime.progress import JOINING, NEIGHBOURS, report
from mergetree.runtime.rowwise import gathered, in_parts
from mergetree.runtime.threads import Pool
from mergetree.space.norms import distances_of
from mergetree.space.numbers import canonical_order
from mergetree.space.periodic import Periodic, periods_of
from mergetree.space.points import Points
from mergetree.spanning.boruvka import (
    Edges,
    Exits,
    Forest,
    ListRequest,
    Lists,
    Nearest,
    rows_needed,
)
from mergetree.spanning.kdtree.build import build
from mergetree.spanning.kdtree.cores import select_cores
from mergetree.spanning.kdtree.exits import Round, find_least_cores, find_owners, settle_doubts
from mergetree.spanning.kdtree.nearest import list_nearest
from mergetree.spanning.kdtree.packets import Packet
from mergetree.spanning.kdtree.queries import query
from mergetree.spanning.recall import recall_sample

_SHORTEST_LIST, _LONGEST_LIST = 4, 12
_LEAVES_PER_TASK, _PROBED_LEAVES, _ROUGH_TASKS = 128, 24, 64
_FEWEST_SELECTED, _ROWS_FOR_A_RANK = 128, 24
"""To rank one neighbour costs as much as to select among so many rows."""


class KdSearch:
    """A k-d tree over distinct rows, of which ``copies`` says how often each occurs."""

    def __init__(
        self,
        points: Points | Periodic,
        copies: Indices,
        min_samples: int,
        pool: Pool,
        request: ListRequest | None = None,
        care: float = 1.0,
    ) -> None:
        """With ``care`` below 1 the lists are rough, and are taken on trust."""
        n, columns = points.rows.shape
        self.norm, self.min_samples, self.pool = points.norm, min_samples, pool
        self.request, wanted = request, request.length if request else 0
        needed = rows_needed(copies, min_samples)
        self.selects_cores = needed >= max(_FEWEST_SELECTED, n / _ROWS_FOR_A_RANK)
        ranked = _LONGEST_LIST if self.selects_cores else needed - 1
        self.ranked = min(max(_SHORTEST_LIST, ranked, wanted), n)
        self.listed = min(self.ranked, max(_LONGEST_LIST, wanted))
        require_memory(n * (12 * columns + 12 * self.listed + 100), f"The tree of {n:,} rows")
        self.care, self.sampled_hits = care, np.ones(0, np.bool_)
        """After a rough search, whether each of some random rows found its nearest neighbour."""
        if care == 1:
            self.ordered = build(points.rows, pool, periods_of(points))
        else:  # What it misses must not hang on the order of the rows.
            first = canonical_order(points.rows)
            self.ordered = build(gathered(points.rows, first, pool), pool)
            self.ordered.order[:] = gathered(first, self.ordered.order, pool)
        self.tree, self.order, self.leaves, depth, _ = self.ordered
        self.upward = partial(self.ordered.upward, pool=pool)
        self.copies = copies if copies.min() == copies.max() else copies[self.order]
        self.packet = partial(Packet.blank, columns, depth)

    def work_per_row(self) -> float:
        """Estimate, from a few leaves, how many lanes of keys the search costs for each row."""
        sample = self.leaves[:: len(self.leaves) // _PROBED_LEAVES + 1].copy()
        blank = self._blank_lists()
        work = self.pool.ranges(
            lambda a, b: self._search_leaves(sample[a:b], *blank), len(sample), 1
        )
        return sum(work) / len(sample) * len(self.leaves) / len(self.order)

    def edges(self) -> Edges:
        """Span the rows."""
        ends, keys, core_keys = self._span()
        core, order, norm = np.zeros(len(self.order)), self.order, self.norm

        def renumber(part: slice) -> None:
            ends[part], keys[part] = order.take(ends[part]), distances_of(norm, keys[part])
            if self.min_samples > 1:
                core[order[part]] = distances_of(norm, core_keys[part])

        in_parts(renumber, len(order), self.pool, 4)
        return Edges(ends, keys, core)

    def nearest(self) -> tuple[Lists, Floats]:
        """List each row's neighbours, and find its core distance, both as keys."""
        lists, core = self._blank_lists()
        self.pool.ranges(
            lambda start, stop: self._search_leaves(self.leaves[start:stop], lists, core),
            len(self.leaves),
            _LEAVES_PER_TASK,
            NEIGHBOURS,
        )
        if self.selects_cores:
            self.pool.ranges(partial(self._select_cores, core), len(self.leaves), 1, NEIGHBOURS)
            np.maximum(lists.radius, core, out=lists.radius)
        if self.care < 1:
            sample = recall_sample(len(core))
            rows = np.ascontiguousarray(self.tree.columns[:, sample].T)
            true = query(self.ordered, self.norm.fold, rows, 2, self.pool).keys[:, 1]
            self.sampled_hits = lists.weight[sample, 0] <= true
        if self.request:
            self.request.receive(Nearest(lists, self.order, self.norm))
        return lists, core

    def _span(self) -> Edges:
        lists, core = self.nearest()
        least_core = self._least_cores(core)
        forest = Forest(lists, core, self.pool, is_exact=self.care == 1)
        while forest.components > 1:
            if self.care < 1 and forest.join():
                continue
            known = forest.exits, lists.radius, forest.shortest, core, least_core
            self._search_exits(*known, int(forest.sizes.argmax()))
            if not forest.join():
                break  # What remains is further apart than float64 can say.
            report(JOINING, 1 - math.log(forest.components, len(core)))
        return forest.edges()

    def least_weight(self, side: Flags, core_keys: Floats) -> float:
        """Find the key of the shortest edge between the flagged rows and the others."""
        n = len(side)
        exits = Exits(loadable(n, np.int32), np.empty(n, np.int32), np.empty(n))
        core, shortest = loadable(n, float), np.full(2, np.inf)
        exits.component[:], core[:] = side[self.order], core_keys[self.order]
        self._search_exits(exits, np.zeros(n), shortest, core, self._least_cores(core), 0)
        return float(shortest[1])

    def _least_cores(self, core: Floats) -> Floats:
        least_core = np.zeros(len(self.tree.nodes))
        if self.min_samples > 1:
            self.upward(partial(find_least_cores, self.tree.nodes, core, least_core))
        return least_core

    def _search_exits(
        self,
        exits: Exits,
        radius: Floats,
        shortest: Floats,
        core: Floats,
        least_core: Floats,
        resting: int,
    ) -> None:
        owner = np.empty(len(self.tree.nodes), np.int32)
        self.upward(partial(find_owners, self.tree.nodes, exits.component, owner))
        state = Round(exits, radius, shortest, core, least_core, owner, resting)
        # In few columns a leaf is settled so quickly that waking a thread takes many to repay.
        grain = max(_LEAVES_PER_TASK, 4096 // len(self.tree.columns) ** 2)
        if self.care == 1:
            self.pool.ranges(partial(self._settle, state), len(self.leaves), grain)
            return

        def alone(part: slice) -> Floats:
            """What another thread has found must not decide which rough lists are checked."""
            own = state._replace(shortest=shortest.copy())
            self._settle(own, part.start, part.stop)
            return own.shortest

        ends = np.linspace(0, len(self.leaves), _ROUGH_TASKS + 1).astype(int).tolist()
        shortest[:] = np.min(self.pool.map(alone, list(map(slice, ends, ends[1:]))), axis=0)

    def _blank_lists(self) -> tuple[Lists, Floats]:
        return Lists.blank(len(self.order), self.listed), loadable(len(self.order), float)

    def _search_leaves(self, leaves: Indices, lists: Lists, core: Floats) -> int:
        job = self.tree, self.norm, leaves, self.copies, self.min_samples, self.care
        ranks = np.empty(self.ranked * WIDTH), np.empty(self.ranked * WIDTH, np.int32)
        return list_nearest(*job, self.packet(), *ranks, lists, core, self.pool.stopped)

    def _select_cores(self, core: Floats, start: int, stop: int) -> None:
        job = self.tree, self.norm, self.leaves[start:stop], self.leaves, self.copies
        room = np.empty(len(core) + WIDTH), np.empty(len(core))
        select_cores(*job, self.min_samples, self.packet(), *room, core, self.pool.stopped)

    def _settle(self, state: Round, start: int, stop: int) -> None:
        leaves = self.leaves[start:stop]
        settle_doubts(self.tree, self.norm, leaves, state, self.packet(), self.pool.stopped)
