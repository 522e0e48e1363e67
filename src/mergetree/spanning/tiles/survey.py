"""One pass over the tiles: some rows ask for their nearest rows in other components."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.progress import NEIGHBOURS
from mergetree.runtime.rowwise import in_parts
from mergetree.runtime.threads import Pool
from mergetree.spanning.boruvka import Lists
from mergetree.spanning.tiles.blocks import Blocks
from mergetree.spanning.tiles.ranking import PassState, Ranking
from mergetree.spanning.tiles.tiler import Scorer, chop

_MOST_HELD, _PIECE_ROWS, _TASK_ROWS = 2048, 384, 2**16
_LEEWAY = 1.02
"""Edges a little beyond the horizon are cheap to list, and may spare a later search."""


class Query(NamedTuple):
    """Who asks, for how many neighbours, and what is known of all rows."""

    query_rows: Indices
    length: int
    component: Indices
    core: Floats
    horizon: Floats
    """For each query row, the weight from which edges are of no interest."""
    known: Floats | None
    """Given when only each component's shortest exit is sought: a bound on each row's exits."""
    ceiling: Floats | None = None
    """For each query row, the weight that a pair must beat to be listed at all."""
    settles_ties: bool = False
    """Whether the lists must not hang on which thread came first to one of some tied pairs."""

    @classmethod
    def for_nearest(cls, rows: Indices, length: int, n: int, *, settles_ties: bool) -> "Query":
        """Ask for these rows' nearest among all n, however far those are."""
        alone, anywhere = np.arange(n, dtype=np.int32), np.full(len(rows), np.inf)
        return cls(rows, length, alone, np.zeros(n), anywhere, None, settles_ties=settles_ties)

    @property
    def stage(self) -> str:
        """What to call the pass in a progress bar."""
        return NEIGHBOURS if self.known is None else "Joining groups"


class QueryResult(NamedTuple):
    """The query rows' lists, and a bound on each one's weight to visited rows that it left out."""

    lists: Lists
    worst_listed: Floats


def answer(tiler: Scorer, blocks: Blocks, query: Query, pool: Pool) -> QueryResult:
    """Make one pass."""
    survey, horizon = Survey(tiler, blocks, query, pool), query.horizon
    survey.visit_nearest()
    if query.known is not None:
        # Any exit found so far caps the search of its whole component.
        homes = np.unique(query.component[query.query_rows], return_inverse=True)[1]
        found = reach_of(survey.lists(1), query.query_rows, query.core)[:, 0]
        shortest = np.full(len(homes), np.inf)
        np.minimum.at(shortest, homes, np.minimum(horizon, found))
        horizon = np.nextafter(shortest[homes], np.inf)
        survey.forget_beyond(horizon)
        horizon = np.where(query.known < shortest[homes], horizon, 0)
    survey.visit_within(horizon, query.stage)
    return QueryResult(survey.lists(), survey.worst_listed())


def reach_of(lists: Lists, rows: Indices, core: Floats) -> Floats:
    """Turn the listed distances into mutual reachability."""
    return np.maximum(np.maximum(lists.weight, core[lists.neighbour]), core[rows, None])


class _Batch(NamedTuple):
    rows: Indices
    blocks: Indices


class _Task(NamedTuple):
    held: Indices
    others: Callable[[], Indices]
    mutual: bool


class Survey:
    """Visits pairs of blocks, each at most once, and ranks what it finds."""

    def __init__(self, tiler: Scorer, blocks: Blocks, query: Query, pool: Pool) -> None:
        self.tiler, self.blocks, self.query, self.pool = tiler, blocks, query, pool
        n, component = len(query.core), query.component
        tops = np.full(n, -np.inf, tiler.dtype)  # Nothing beats that of a row that is not asking.
        tops[query.query_rows] = np.inf
        if (ceiling := query.ceiling) is not None:
            tops[query.query_rows] = np.where(ceiling < np.inf, tiler.least_scores(ceiling), np.inf)
        self.ranking = Ranking.blank(tops, query.length, pool, settles_ties=query.settles_ties)
        floor = tiler.least_scores(query.core)
        self.state = PassState(self.ranking, component, floor, pool.stopped)
        self.sizes = np.array([len(rows) for rows in blocks.members])
        self.home = blocks.homes()[query.query_rows]
        self.batches, self.is_whole = self._form_batches()
        owner = blocks.owners(component)
        self.relevant = blocks.open_pairs(owner)
        self.visited = np.zeros_like(self.relevant)
        self.widest = np.full(len(self.sizes), np.inf)
        """For each block, the distance from which the rows of a visited block may be passed by."""
        remoteness = np.where(self.relevant, blocks.remoteness, np.inf)
        self.is_nearest = np.zeros_like(self.relevant)
        first = np.flatnonzero(self._first_blocks(owner, remoteness.min(axis=1)))
        self.is_nearest[first, remoteness.argmin(axis=1)[first]] = True
        self.relevant = blocks.within_reach(self.relevant, pool)

    def visit_nearest(self) -> None:
        """Let one block of each component look at the nearest block with rows of another."""
        self._visit(self.is_nearest, "")

    def visit_within(self, horizon: Floats, stage: str) -> None:
        """Visit each block that could improve a query row's list below that row's horizon."""
        widest = np.zeros(len(self.sizes))
        np.maximum.at(widest, self.home, np.minimum(horizon, self.worst_listed()))
        if self.blocks.shadows:
            self.widest = widest
        self._visit(self.blocks.gap < widest[:, None], stage)

    def forget_beyond(self, horizon: Floats) -> None:
        """Cap the query rows' lists, which would otherwise fill with edges of no interest."""
        query_rows, ranking = self.query.query_rows, self.ranking
        caps = self.tiler.least_scores(horizon * _LEEWAY)
        # A cap that rounds below its horizon would leave the doubt unsettled.
        caps = np.where(self.tiler.least_distances(caps) >= horizon, caps, np.inf)[:, None]
        scores = ranking.scores[query_rows]
        ranking.neighbours[query_rows] = np.where(
            scores > caps, query_rows[:, None], ranking.neighbours[query_rows]
        )
        ranking.scores[query_rows] = np.minimum(scores, caps)
        ranking.limits[query_rows] = np.minimum(ranking.limits[query_rows], caps[:, 0])

    def worst_listed(self) -> Floats:
        """Bound from below each query row's weight to any visited row that it has not listed."""
        query_rows = self.query.query_rows
        bound = self.tiler.least_distances(self.ranking.scores[query_rows, 0])
        return np.maximum(bound, self.query.core[query_rows])

    def lists(self, length: int | None = None) -> Lists:
        """Measure the query rows' lists exactly, or only the best few of each."""
        query_rows, ranking = self.query.query_rows, self.ranking
        lists = Lists.blank(len(query_rows), length or self.query.length)
        unseen = np.where(self.relevant & ~self.visited, self.blocks.gap, np.inf).min(axis=1)
        beyond = np.maximum(np.minimum(unseen, self.widest)[self.home], self.query.core[query_rows])
        np.minimum(self.worst_listed(), beyond, out=lists.radius)

        def measure(part: slice) -> None:
            rows, weights, radius = query_rows[part], lists.weight[part], lists.radius[part]
            neighbours, scores = ranking.neighbours[rows], ranking.scores[rows]
            if self.query.settles_ties:
                neighbours, scores = _reordered(neighbours.argsort(), neighbours, scores)
            if length is not None:
                best = scores.argsort(kind="stable")[:, :length]
                neighbours, scores = _reordered(best, neighbours, scores)
            is_blank = neighbours == rows[:, None]
            some = np.flatnonzero(~is_blank.all(axis=1))
            if len(some):
                weights[some] = self.tiler.distances(rows[some], neighbours[some], scores[some])
            lists.neighbour[part], weights[is_blank] = neighbours, np.inf
            if self.blocks.reach is not None:
                # There are blocks out of reach, so a row must ask again when its list is used up.
                radius[np.isinf(radius) & np.isfinite(weights).any(axis=1)] = np.finfo(float).max

        in_parts(measure, len(query_rows), self.pool, 8 * lists.weight.shape[1])
        return lists

    def _first_blocks(self, owner: Indices, remoteness: Floats) -> Flags:
        """Of the query blocks of one component, the best placed goes ahead for all."""
        blocks = np.flatnonzero(np.bincount(self.home))
        blocks = blocks[remoteness[blocks].argsort()]
        is_first = owner < 0
        is_first[blocks[np.unique(owner[blocks], return_index=True)[1]]] = True
        return is_first

    def _form_batches(self) -> tuple[list[_Batch], Flags]:
        """A block that mostly asks travels whole. The scattered rest share the cost of tiles."""
        counts = np.bincount(self.home, minlength=len(self.sizes))
        is_whole = 2 * counts > self.sizes
        batches = [_Batch(self.blocks.members[b], np.array([b])) for b in np.flatnonzero(is_whole)]
        scattered = np.flatnonzero(~is_whole & (counts > 0))
        # A batch visits what any member needs, so its members must be barred from the same blocks.
        number = 2 * (counts[scattered].cumsum() // _PIECE_ROWS) + np.isinf(
            self.blocks.gap[scattered, 0]
        )
        is_scattered = ~is_whole[self.home]
        rows, homes = self.query.query_rows[is_scattered], self.home[is_scattered]
        for blocks in (scattered[number == batch] for batch in np.unique(number)):
            batches.append(_Batch(rows[np.isin(homes, blocks)], blocks))
        return batches, is_whole

    def _visit(self, wanted: Flags, stage: str) -> None:
        needed = wanted & self.relevant & ~self.visited
        # Where two whole blocks need each other, one tile serves both, held by the larger.
        mutual = needed & needed.T & self.is_whole & self.is_whole[:, None]
        held_here, tasks = np.triu(mutual, 1), list[_Task]()
        for block in np.flatnonzero(mutual.diagonal()):
            pieces = chop(self.blocks.members[block], _PIECE_ROWS)
            tasks += [_Task(rows, rows.copy, False) for rows in pieces]
            tasks += [
                _Task(rows, partial(np.concatenate, pieces[:k]), True)
                for k, rows in enumerate(pieces)
                if k
            ]
        for batch in self.batches:
            blocks = batch.blocks
            if not needed[blocks].any():
                continue
            tasks += self._split(batch, needed[blocks] & ~mutual[blocks], False)
            tasks += self._split(batch, held_here[blocks], True)
            self.visited[blocks] |= needed[blocks].any(axis=0)
        self.pool.map(self._run, tasks, stage)

    def _split(self, batch: _Batch, visits: Flags, mutual: bool) -> Iterator[_Task]:
        """The nearest blocks go first, since they tighten the lists most."""
        blocks = np.flatnonzero(visits.any(axis=0))
        blocks = blocks[self.blocks.remoteness[batch.blocks[0], blocks].argsort(kind="stable")]
        for some in chop(blocks, _TASK_ROWS * len(self.sizes) // len(self.query.core) + 1):
            others = partial(self._rows_to_visit, batch.blocks, some, mutual)
            yield from (_Task(rows, others, mutual) for rows in chop(batch.rows, _MOST_HELD))

    def _rows_to_visit(self, homes: Indices, blocks: Indices, mutual: bool) -> Indices:
        if self.blocks.shadows and len(homes) == 1:
            distances = np.maximum(
                self.widest[homes], self.widest[blocks] if mutual else 0 * blocks
            )
            return self.blocks.shadows.near(homes[0], blocks, distances)
        return np.concatenate([self.blocks.members[block] for block in blocks])

    def _run(self, task: _Task) -> None:
        if len(others := task.others()):
            self.tiler.sweep(task.held, others, task.mutual, self.state)


def _reordered(order: Indices, neighbours: Indices, scores: Floats) -> tuple[Indices, Floats]:
    return np.take_along_axis(neighbours, order, 1), np.take_along_axis(scores, order, 1)
