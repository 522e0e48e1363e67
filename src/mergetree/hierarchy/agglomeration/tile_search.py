"""List clusters' cheapest partners by screening the tiles of their snapped centres."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.agglomeration.centres import GIVE, SCATTER, Clusters, cost
from mergetree.hierarchy.agglomeration.partners import Partners, take_list
from mergetree.runtime.arrays import Flags, Floats, Indices, frozen_view
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.lanes import WIDTH, first_bit
from mergetree.runtime.threads import Pool
from mergetree.space.norms import ROOT, SQUARES, Norm
from mergetree.space.origin import Origin
from mergetree.space.points import Points
from mergetree.spanning.boruvka import ListRequest, Nearest
from mergetree.spanning.engines import exact_lists
from mergetree.spanning.ranks import insert
from mergetree.spanning.tiles.blocks import Blocks, exact_blocks
from mergetree.spanning.tiles.screening import (
    PANEL,
    TILE,
    Screen,
    first_tile,
    flag_pairs,
    flagged_others,
    has_vnni,
    hold,
    in_turns,
    is_flooded,
)
from mergetree.spanning.tiles.snapping import Frame, Snapped, score
from mergetree.spanning.tiles.tiler import chop

_HELD = 512
_PAIRS_FOR_BLOCKS = 10**8
"""With fewer pairs to compare, sorting the centres into blocks costs more than it saves."""
_FEWEST_FOR_ISLANDS = 1000
_WIDE_GAP = 1 / 200
_ISLANDS_SHARE = 1 / 20
"""Both are shares of the column's range."""
_SLACK = 1 + 1e-6


class _Job(NamedTuple):
    """One task. All centres go by their places among the live ones."""

    snapped: Snapped
    screen: Screen
    step: float
    blur: float
    give: Floats
    scatter: Floats
    costs: Floats
    """For each held centre, lower bounds of its least costs so far, ascending."""
    found: Indices


def centre_points(centres: Floats) -> Points:
    """Make a Euclidean space."""
    return Points(frozen_view(centres), Norm(SQUARES, ROOT), Origin(n_columns=centres.shape[1]))


def search_tiles(
    clusters: Clusters, partners: Partners, live: Indices, is_asking: Flags, pool: Pool
) -> None:
    """Give new lists to the flagged ones of the live slots."""
    _list_roughly(clusters, partners, live, is_asking, pool)
    blurred = live[is_asking & (partners.costs[live].min(axis=1) > partners.radius[live])]
    pool.map(partial(_list_exactly, clusters, partners, live), chop(blurred, 16))


def _list_roughly(
    clusters: Clusters, partners: Partners, live: Indices, is_asking: Flags, pool: Pool
) -> None:
    """Snapping has one step for all centres, so islands that lie far apart are searched alone."""
    points, traits = centre_points(clusters.centres(live)), clusters.traits[live]
    if is_asking.all() and (traits == traits[0]).all():
        _list_as_points(clusters, partners, live, points, pool)
        return
    islands, gap = _islands(points.rows)
    if len(islands) == 1:
        _Search(clusters, partners, live, points, pool).run(is_asking)
    else:
        for own in islands:
            if len(own) == 1:
                partners.radius[live[own[is_asking[own]]]] = -np.inf
            elif is_asking[own].any():
                search_tiles(clusters, partners, live[own], is_asking[own], pool)
        give, slots = traits[is_asking, GIVE], live[is_asking]
        across = gap**2 / (give + traits[:, GIVE].max()) + traits[is_asking, SCATTER]
        partners.radius[slots] = np.minimum(partners.radius[slots], across / _SLACK)


def _islands(centres: Floats) -> tuple[list[Indices], float]:
    """Part the centres where their widest column is nearly all gaps, and give the least gap."""
    whole = [np.arange(len(centres))], 0.0
    if len(centres) < _FEWEST_FOR_ISLANDS:
        return whole
    values = centres[:, np.ptp(centres[:: len(centres) // 256], axis=0).argmax()]
    steps = np.diff(np.sort(values))
    is_gap = steps > _WIDE_GAP * steps.sum()
    if not steps[~is_gap].sum() < _ISLANDS_SHARE * steps.sum():
        return whole
    parts = np.split(values.argsort(), np.flatnonzero(is_gap) + 1)
    return [np.sort(each) for each in parts], float(steps[is_gap].min())


def _list_as_points(
    clusters: Clusters, partners: Partners, live: Indices, points: Points, pool: Pool
) -> None:
    """Among like clusters the cheapest are the nearest, and that search meets each pair once."""
    answers: list[Nearest] = []
    length = partners.nodes.shape[1]
    exact_lists(points, pool, ListRequest(length, answers.append))
    (found, distances, _), order, norm = answers[-1]
    found, distances = order[found[:, :length]], distances[:, :length]
    # Which rows are listed at the last distance is chance, and ties must not hang on it.
    found = np.where(distances < distances[:, -1:], found, order[:, None])
    found.sort(axis=1)
    squares = distances[:, -1] ** (1 if norm else 2)
    radii = squares / (2 * clusters.traits[live[0], GIVE]) + 2 * clusters.traits[live[0], SCATTER]
    job = clusters, partners, live[order], live[found], radii / _SLACK
    pool.ranges(partial(_take_lists, *job), len(live), 1024)


class _Search:
    def __init__(
        self, clusters: Clusters, partners: Partners, live: Indices, points: Points, pool: Pool
    ) -> None:
        self.clusters, self.partners, self.live = clusters, partners, live
        self.points, self.pool = points, pool
        self.give, self.scatter = clusters.traits[live, GIVE], clusters.traits[live, SCATTER]
        self.frame = Frame.of(points.rows)
        self.snapped = self.frame.snap(points, pool)

    def run(self, is_asking: Flags) -> None:
        n = len(self.live)
        blocks = Blocks.unbounded([np.arange(n)])
        if is_asking.sum() * n >= _PAIRS_FOR_BLOCKS:
            blocks = exact_blocks(self.points, self.pool)
        block_of = blocks.homes()
        # A tile is screened by its smallest cluster, so like clusters must come together.
        by_size = np.lexsort((self.scatter, -self.give))
        query_rows = np.flatnonzero(is_asking)
        query_rows = query_rows[block_of[query_rows].argsort(kind="stable")]
        self.pool.map(partial(self._list, blocks, block_of, by_size), chop(query_rows, _HELD))

    def _list(
        self, blocks: Blocks, block_of: Indices, by_size: Indices, query_rows: Indices
    ) -> None:
        shape = len(query_rows), self.partners.nodes.shape[1]
        screen = Screen.of(self.snapped, query_rows, np.full(len(query_rows), np.inf))
        lists = np.full(shape, np.inf), query_rows[:, None].repeat(shape[1], 1).astype(np.int32)
        traits = self.frame.step, self.frame.blur, self.give, self.scatter
        job = _Job(self.snapped, screen, *traits, *lists)
        homes, block = np.unique(block_of[query_rows]), block_of[by_size]
        is_home = np.isin(np.arange(len(blocks.members)), homes)
        self._visit(job, by_size[is_home[block]])
        gaps, worst = blocks.gap[homes].min(axis=0), job.costs[:, -1] - self.scatter[query_rows]
        reach = np.max(worst * self.give[query_rows]) + worst.max() * self.give[by_size]
        self._visit(job, by_size[~is_home[block] & (gaps[block] ** 2 < reach)])
        slots = self.live[query_rows], self.live[job.found]
        _take_lists(
            self.clusters, self.partners, *slots, job.costs[:, -1].copy(), 0, len(query_rows)
        )

    def _visit(self, job: _Job, others: Indices) -> None:
        def sweep(in_bytes: bool, some: Indices) -> int:
            if not len(some) or self.pool.stopped[0]:
                return 0
            return _sweep(job, some, in_bytes)

        in_turns(others, partial(sweep, has_vnni()), partial(sweep, False))


@kernel
def _sweep(job: _Job, others: Indices, in_bytes: bool) -> int:
    """Returns how many of the others are done."""
    hold(job.snapped, job.screen, others, in_bytes)
    screen, done, misses, shortest = job.screen, 0, 0, first_tile(job.screen)
    while done < len(others):
        some = others[done : done + min(max(done, shortest), TILE)]
        _set_limits(job, some)
        flag_pairs(job.snapped, screen, some)
        for panel in range(len(screen.panels)):
            for first in range(0, len(some), WIDTH):
                flagged = flagged_others(screen, panel, first)
                while flagged:
                    other = first + first_bit(flagged)
                    flagged &= flagged - 1
                    misses += _offer(job, panel, screen.masks[panel, other], some[other])
        done += len(some)
        if screen.zoom[0] and is_flooded(job.snapped, screen, misses, done):
            break
    return done


@inline
def _set_limits(job: _Job, some: Indices) -> None:
    """Turn each held centre's highest cost into the score that any of these others must beat."""
    give, scatter = 0.0, np.inf
    for other in some:
        give, scatter = max(give, job.give[other]), min(scatter, job.scatter[other])
    for place in range(len(job.costs)):
        row = job.screen.rows[place]
        square = (job.costs[place, -1] - job.scatter[row] - scatter) * (job.give[row] + give)
        length = (np.sqrt(max(square, 0.0)) + job.blur) / job.step * _SLACK**3
        job.screen.limits[place] = length * length / 2


@inline
def _offer(job: _Job, panel: int, flags: int, other: int) -> int:
    """List another centre for the flagged held ones, and count those for which it is too dear."""
    hits, misses = flags & ((1 << min(len(job.costs) - panel * PANEL, PANEL)) - 1), 0
    while hits:
        place = panel * PANEL + first_bit(hits)
        hits &= hits - 1
        row = job.screen.rows[place]
        length = np.sqrt(2 * max(score(job.snapped, row, other), 0)) * (job.step / _SLACK)
        length = max(length - job.blur * _SLACK, 0.0)
        least = length * length / (job.give[row] + job.give[other])
        least += job.scatter[row] + job.scatter[other]
        if least < job.costs[place, -1] and row != other:
            insert(job.costs[place], job.found[place], least, np.int32(other))
        else:
            misses += 1
    return misses


@kernel
def _take_lists(
    clusters: Clusters,
    partners: Partners,
    slots: Indices,
    found: Indices,
    radii: Floats,
    start: int,
    stop: int,
) -> None:
    for place in range(start, stop):
        take_list(clusters, partners, slots[place], found[place], radii[place])


@kernel
def _list_exactly(clusters: Clusters, partners: Partners, live: Indices, slots: Indices) -> None:
    """Compare with all, where ties or the snapping have left the cheapest in doubt."""
    for slot in slots:
        costs, nodes = partners.costs[slot], partners.nodes[slot]
        for place in range(len(costs)):
            costs[place] = np.inf
        for other in live:
            price = cost(clusters, slot, other)
            if price < costs[-1] and other != slot:
                insert(costs, nodes, price, clusters.node_of[other])
        partners.radius[slot] = costs[-1]
