"""The review: all rows have their say on each split that was proposed.

The first look sees a sample, and picks the best of thousands of merges, so it is too sure and too
coarse at once. Its branches are only proposals, as are those from above. The review joins them
again by tests on all rows, and its chances are those that the user reads.
"""

import heapq
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mergetree.auto.borders import settle_borders
from mergetree.auto.comparing import FirstLook, is_plainly_one, measure
from mergetree.auto.hierarchy import Hierarchy, hierarchy_of, nested_hierarchy
from mergetree.auto.joining import Merges
from mergetree.auto.judge import Judge, p_same_of
from mergetree.auto.pieces import touching_pairs
from mergetree.auto.population import Population
from mergetree.auto.proposals import parts_from_above
from mergetree.auto.seeding import Seeder
from mergetree.auto.totals import Border, Group, Key, groups_and_borders
from mergetree.hierarchy.cuts import commonest, compact, members_of
from mergetree.neighbours.graph import group_means, summed_edges
from mergetree.neighbours.thresholds import least_size
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool

_DOUBTFUL = 0.3
"""A large branch is reviewed if the first look gives these odds that it is a group of its own."""
_SMALL_BRANCH = 30
_TIGHT = 2 / 3
"""A branch is tight if it keeps this share of its links."""
_ROUNDS, _PARTNERS = 3, 2
_PLAIN = 0.95
_SETTLED = 0.02
"""Once no pair has a higher chance, the rest join in their order, and none is measured again."""


class JudgedPair(NamedTuple):
    """Two nodes that were measured, and what was found."""

    nodes: tuple[int, int]
    values: Floats


class Review(NamedTuple):
    """The proposed parts, how they were joined, and each pair that was measured on the way."""

    parts: Indices
    merges: Merges
    judged_pairs: list[JudgedPair]

    def clusters(self) -> Indices:
        """Label the rows by the merges that are likelier right than wrong."""
        hierarchy = hierarchy_of(self.parts, self.merges)
        return hierarchy.seeds(np.flatnonzero(hierarchy.p_same < 1 / 2))[hierarchy.pieces]


def reviewed(population: Population, first: Hierarchy, judge: Judge, pool: Pool) -> Hierarchy:
    """Give the hierarchy of all rows. Inside a part, it keeps the order of the first look."""
    *_, last = reviews(population, first, judge, pool)
    return nested_hierarchy(last.parts, last.merges, first.pieces[population.draws], first.p_same)


def reviews(population: Population, first: Hierarchy, judge: Judge, pool: Pool) -> Iterator[Review]:
    """Review the first look's branches, and then the clusters with what is proposed inside them."""
    look = first_look(population, first)
    parts = _first_parts(population, first, look.pieces, pool)
    parts = settle_borders(population, parts, pool)
    known: dict[tuple[Key, Key], Floats] = {}
    searched: set[Key] = set()
    for turn in range(_ROUNDS + 1):
        review, clusters = _joined(population, look, parts, judge, known, pool)
        yield review
        fresh = [each for each in clusters if turn < _ROUNDS and each.key not in searched]
        searched.update(each.key for each in fresh)
        parts = review.clusters()
        found = pool.map(partial(_parts_inside, population, pool), _rows(population, parts, fresh))
        if not any(found):
            return
        for rows, own in filter(None, found):
            parts[rows[own > 0]] = parts.max() + own[own > 0]


def _rows(population: Population, clusters: Indices, groups: list[Group]) -> list[Indices]:
    """List all rows of some clusters, in a random order."""
    shuffled, ranks = population.shuffled, [group.ranks for group in groups]
    if any(group.size > len(group.ranks) for group in groups):
        members = members_of(clusters.take(shuffled))
        ranks = [
            members[clusters[shuffled[each[0]]]] if group.size > len(each) else each
            for group, each in zip(groups, ranks, strict=True)
        ]
    return [shuffled[each] for each in ranks]


def _parts_inside(
    population: Population, pool: Pool, rows: Indices
) -> tuple[Indices, Indices] | None:
    """Give a cluster's rows and their parts, if any are proposed."""
    parts = parts_from_above(population.points, rows, pool)
    return (rows, parts) if parts.any() else None


def _first_parts(population: Population, first: Hierarchy, pieces: Indices, pool: Pool) -> Indices:
    """Among round clouds the branches are impure. Only a smaller, tight one adds anything."""
    seeds, clouds = first.seeds(_doubtful_splits(first)), population.clouds
    branches = Seeder(population, pieces).labels(seeds, pool)
    if clouds is None:
        return branches
    links = summed_edges(population.graph, branches, pool)
    inner = np.bincount(links.sources, links.data * (links.sources == links.indices))
    is_own = inner > _TIGHT * np.bincount(links.sources, links.data)
    is_own &= 3 * np.bincount(branches) < 2 * np.bincount(clouds)[commonest(branches, clouds)[:-1]]
    return compact(np.where(is_own[branches], clouds.max() + 1 + branches, clouds))


def _doubtful_splits(first: Hierarchy) -> Indices:
    """Small branches are so many that some pass by chance, so they need better odds."""
    n, sizes = len(first.pieces), first.sizes
    odds_needed = np.maximum(min(math.sqrt(n), _SMALL_BRANCH) / sizes, _DOUBTFUL)
    return np.flatnonzero((first.p_same < 1 / (1 + odds_needed)) & (sizes >= least_size(n)))


def first_look(population: Population, first: Hierarchy) -> FirstLook:
    """Carry the draws' hierarchy over to all rows."""
    return FirstLook(first.pieces[population.draws], np.append(first.p_same, 1))


def _joined(
    population: Population,
    look: FirstLook,
    parts: Indices,
    judge: Judge,
    known: dict[tuple[Key, Key], Floats],
    pool: Pool,
) -> tuple[Review, list[Group]]:
    """Join the likeliest pair first. One whose groups have grown is measured anew in its turn.

    ``known`` keeps the measurements for the next round. The clusters' groups come second.
    """
    groups, borders, links = groups_and_borders(population, parts, pool)
    count = len(groups)
    if count == 1:
        return Review(parts, Merges(np.empty((0, 2), np.intp), np.empty(0)), []), groups
    whole = dict(enumerate(groups))
    home, node = list(range(count)), list(range(count))
    judged_pairs: list[JudgedPair] = []
    nodes, p_same = [], []

    def find(part: int) -> int:
        while home[part] != part:
            home[part] = home[home[part]]
            part = home[part]
        return part

    def by_size(a: int, b: int) -> tuple[int, int]:
        a, b = find(a), find(b)
        return (a, b) if (groups[a].size, a) <= (groups[b].size, b) else (b, a)

    def judged(a: int, b: int) -> tuple[float, int, int, tuple[int, int]]:
        if (key := (groups[a].key, groups[b].key)) not in known:
            border = borders[a].get(b, Border())
            known[key] = measure(population, look, groups[a], groups[b], border)
            judged_pairs.append(JudgedPair((node[a], node[b]), known[key]))
        chance = p_same_of(judge, known[key])
        return -max(chance, _PLAIN * is_plainly_one(known[key])), a, b, (node[a], node[b])

    pairs = touching_pairs(
        links, np.bincount(parts), group_means(population.adapted, parts, pool), _PARTNERS
    )
    queue = sorted(judged(*by_size(*pair)) for pair in pairs.tolist())
    asked = {each[3] for each in queue}
    while queue:
        against, a, b, measured = heapq.heappop(queue)
        a, b = by_size(a, b)
        if a == b:
            continue
        if measured != (node[a], node[b]) and -against > _SETTLED:
            if (node[a], node[b]) not in asked:
                asked.add((node[a], node[b]))
                heapq.heappush(queue, judged(a, b))
            continue
        nodes.append((node[a], node[b]))
        p_same.append(-against)
        groups[b] = groups[a].joined(groups[b], borders[b].pop(a, Border()).weight)
        for other, border in borders[a].items():
            if other != b:
                del borders[other][a]
                borders[b][other] = borders[other][b] = border.plus(borders[b].get(other, Border()))
        if -against >= 1 / 2 and node[a] in whole and node[b] in whole:
            del whole[node[a]], whole[node[b]]
            whole[count + len(nodes) - 1] = groups[b]
        home[a], node[b] = b, count + len(nodes) - 1
    merges = Merges(np.array(nodes, np.intp), np.array(p_same))
    return Review(parts, merges, judged_pairs), list(whole.values())
