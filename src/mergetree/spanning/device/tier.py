"""The device only ranks. Distances are taken here, and a sample of each answer is checked here."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.points import Points
from mergetree.spanning.boruvka import Lists
from mergetree.spanning.device.halves import Halves
from mergetree.spanning.tiles.engine import TileSearch
from mergetree.spanning.tiles.product import exact_distances
from mergetree.spanning.tiles.survey import Query, QueryResult
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import TiledSpace, distances_to, has_filter

Result = TypeVar("Result")

_TIERS = 3
"""The device's, and the last two of this machine: the float32 filter and the exact tiles."""
_CHECKED, _PROBED, _PROBED_LENGTH = 16, 64, 8
_LEAST_RESOLVED = 1 / 2
_ROWS_AT_ONCE = 2048


class _DeviceFaultError(Exception):
    """An answer contradicted the processor's."""


def is_served(space: TiledSpace, pool: Pool) -> bool:
    """Tell whether there is a device, and a product can rank these rows."""
    is_dense = isinstance(space, Points) and space.is_spatial and len(space) > 1
    return pool.device is not None and is_dense and has_filter(space)


def searched(
    job: Callable[[TileSearch], Result],
    space: TiledSpace,
    local: Callable[[], TileSearch],
    copies: Indices,
    pool: Pool,
    candidates: int | None = None,
) -> Result:
    """Run a job with the device in front of the local tiles, where that is of use.

    If ``candidates`` is given, only so many of the first rows can be listed.
    """
    behind = cache(local)
    if isinstance(space, Points) and is_served(space, pool):
        tier = _Tier(space, candidates or len(space), pool)

        def ask(number: int, query: Query) -> QueryResult:
            if number == 0:
                return tier.answer(query)
            return behind().ask(behind().tiers - _TIERS + number, query)

        try:
            if tier.resolves_rows():
                return job(TileSearch(ask, _TIERS, copies, pool))
        except _DeviceFaultError:
            warnings.warn(
                f"The device {pool.device} gave a wrong list of neighbours, so the search was done "
                "again without it. The result is exact.",
                stacklevel=2,
            )
            pool.device = None
    return job(behind())


class _Tier:
    def __init__(self, points: Points, candidates: int, pool: Pool) -> None:
        from mergetree.spanning.device.ranking import Ranker  # PyTorch is an extra.

        self.points, self.candidates, self.pool = points, candidates, pool
        self.halves = Halves(points, pool)
        self.ranker = Ranker(self.halves, candidates, pool.device)

    def resolves_rows(self) -> bool:
        """Tight groups that lie far apart are a blur in float16, and would all be asked again."""
        n = len(self.points)
        rows = np.arange(0, n, n // _PROBED + 1)
        query = Query.for_nearest(rows, _PROBED_LENGTH, n, settles_ties=False)
        lists = self.answer(query).lists
        return bool((lists.weight.min(axis=1) < lists.radius).mean() >= _LEAST_RESOLVED)

    def answer(self, query: Query) -> QueryResult:
        rows = query.query_rows
        listed, scores = self.ranker.best(query)
        is_blank = scores == -np.inf
        listed = np.where(is_blank, rows[:, None], listed).astype(np.int32)
        parts = chop(np.arange(len(rows)), _ROWS_AT_ONCE)
        weights = np.vstack(
            self.pool.map(
                lambda part: exact_distances(self.points, rows[part], listed[part]), parts
            )
        )
        weights[is_blank] = np.inf
        radius = np.maximum(self.halves.least_distances(scores[:, -1]), query.core[rows])
        if (scores == np.inf).any() or not self._holds(query, listed, radius):
            raise _DeviceFaultError
        return QueryResult(Lists(listed, weights, radius), radius.copy())

    def _holds(self, query: Query, listed: Indices, radius: Floats) -> bool:
        """No row may be missing from a list if its edge is shorter than the list's radius."""
        places = np.unique(np.linspace(0, len(listed) - 1, _CHECKED).astype(np.intp))
        rows, component = query.query_rows[places], query.component
        measure = distances_to(self.points, rows)

        def holds(others: Indices) -> bool:
            is_within = np.maximum(measure(others), query.core[others, None]) < radius[places]
            other, place = np.nonzero(is_within & (component[others, None] != component[rows]))
            return bool((listed[places[place]] == others[other, None]).any(axis=1).all())

        return all(self.pool.map(holds, chop(np.arange(self.candidates), _ROWS_AT_ONCE)))
