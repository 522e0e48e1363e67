"""Drive the passes over the tiles and the Borůvka step."""

import math
from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.memory import require_memory
from mergetree.runtime.progress import JOINING, report
from mergetree.runtime.threads import Pool
from mergetree.spanning.boruvka import Edges, Forest, ListRequest, Lists, Nearest
from mergetree.spanning.tiles.blocks import Blocks
from mergetree.spanning.tiles.survey import Query, QueryResult, answer, reach_of
from mergetree.spanning.tiles.tiler import Scorer

_SPARE_NEIGHBOURS = 7
_BYTES_PER_NEIGHBOUR = 48
_SORTED_ROWS = 4096

Ask = Callable[[int, Query], QueryResult]
"""Makes one pass with the tiles of a tier. The last tier is exact."""
Scouts = Callable[[Indices, Indices], Flags]
"""Given rows in doubt and each row's component, flags those that are to search for the others."""


def list_length(n: int, min_samples: int, request: ListRequest | None = None) -> int:
    """Choose how many neighbours each row lists, if there is memory for them."""
    length = max(min(min_samples, n) - 1, request.length if request else 1) + _SPARE_NEIGHBOURS
    require_memory(n * length * _BYTES_PER_NEIGHBOUR, f"The tree of {n:,} rows")
    return length


class TileSearch:
    """Passes over rows, wherever those are, of which ``copies`` says how often each occurs."""

    def __init__(
        self, ask: Ask, tiers: int, copies: Indices, pool: Pool, *, is_exact: bool = True
    ) -> None:
        self.ask, self.tiers, self.copies, self.pool = ask, tiers, copies, pool
        self.is_exact = is_exact

    @classmethod
    def local(
        cls, tilers: list[Scorer], blocks: Blocks, copies: Indices, pool: Pool
    ) -> "TileSearch":
        """Search rows that are on this machine."""
        return cls(
            lambda tier, asked: answer(tilers[tier], blocks, asked, pool), len(tilers), copies, pool
        )

    def nearest(
        self, rows: Indices, length: int, min_samples: int, request: ListRequest | None = None
    ) -> tuple[Lists, Floats]:
        """List neighbours by distance, and prove the core distances and the requested lists."""
        query = Query.for_nearest(rows, length, len(self.copies), settles_ties=request is not None)
        lists, core = self._nearest(0, query, min_samples)
        for tier in range(1, self.tiers):
            needed = np.maximum(core, lists.weight[:, request.length - 1]) if request else core
            unsure = np.flatnonzero(needed > lists.radius)
            if not len(unsure):
                break
            horizon = np.nextafter(needed[unsure], np.inf)
            closer = query._replace(query_rows=rows[unsure], horizon=horizon)
            again, core[unsure] = self._nearest(tier, closer, min_samples)
            for whole, part in zip(lists, again, strict=True):
                whole[unsure] = part
        if request:
            request.receive(Nearest(lists, rows, None))
        return lists, core

    def join(self, lists: Lists, core: Floats, scouts: Scouts | None = None) -> Edges:
        """Grow the forest from every row's list, going back to the tiles only when stuck."""
        np.maximum(lists.radius, core, out=lists.radius)
        tiers = (lists.radius < lists.weight[:, 0]).astype(int)
        forest = Forest(lists, core, self.pool, is_exact=self.is_exact)
        while forest.components > 1:
            report(JOINING, 1 - math.log(forest.components, len(core)))
            if forest.join():
                continue
            rows = forest.doubtful_rows()
            if not len(rows):
                break  # No edge joins the components that remain.
            is_scout = scouts(rows, forest.exits.component) if scouts else rows >= 0
            rows, idle = rows[is_scout], rows[~is_scout]
            # The quicker tiles go first, because what they find narrows the search of the rest.
            tier = int(min(tiers[rows].min(), self.tiers - 1))
            rows = rows[np.minimum(tiers[rows], self.tiers - 1) == tier]
            tiers[rows] = np.where(self._search_exits(forest, rows, tier), tier + 1, 0)
            forest.trust(idle)
        return forest.edges()

    def _nearest(self, tier: int, query: Query, min_samples: int) -> tuple[Lists, Floats]:
        rows = query.query_rows
        found, core = self.ask(tier, query).lists, np.empty(len(rows))

        def sort(start: int) -> None:
            part = slice(start, start + _SORTED_ROWS)
            order = found.weight[part].argsort(axis=1, stable=query.settles_ties)
            for column in (found.neighbour, found.weight):
                column[part] = np.take_along_axis(column[part], order, 1)
            missing = min_samples - self.copies[rows[part]]
            place = (self.copies[found.neighbour[part]].cumsum(axis=1) >= missing[:, None]).argmax(
                axis=1
            )
            core[part] = np.where(
                missing > 0, found.weight[part][np.arange(len(place)), place], 0.0
            )

        self.pool.map(sort, range(0, len(rows), _SORTED_ROWS))
        return found, core

    def _search_exits(self, forest: Forest, rows: Indices, tier: int) -> Flags:
        """Settle these rows' doubts, and flag those that the tier's margin leaves blurred."""
        component, core = forest.exits.component, forest.core
        known = np.minimum(forest.lists.radius[rows], forest.exits.weight[rows])
        horizon = forest.shortest[component[rows]]
        found = self.ask(tier, Query(rows, _SPARE_NEIGHBOURS, component, core, horizon, known))
        forest.relist(rows, found.lists)
        is_in_doubt = forest.lists.radius[rows] < forest.shortest[component[rows]]
        return is_in_doubt & (found.worst_listed < reach_of(found.lists, rows, core).min(axis=1))
