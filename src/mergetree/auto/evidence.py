"""What sets each cluster apart from its nearest other, and how surely."""

import math
from typing import NamedTuple

import numpy as np

from mergetree.auto.comparing import NAMES, measure
from mergetree.auto.pieces import touching_pairs
from mergetree.auto.population import Population
from mergetree.auto.totals import Border, Group, groups_and_borders
from mergetree.neighbours.graph import group_means
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool

_CLEAR_DIP = 2
"""In standard errors."""


class Evidence(NamedTuple):
    """What sets a cluster apart from its nearest other.

    Attributes
    ----------
    nearest
        That other cluster's label, or -1 if there is none.
    kind
        What shows most plainly between them. ``"gap"``: empty space. ``"dip"``: a fall in the
        density. ``"leak"``: only that few of their rows are each other's neighbours.
    value
        For a gap, its width in units of the rows' spacing. For a dip, its depth in standard errors.
        For a leak, the neighbour links between the two as a share of what one Gaussian would have.
    strength
        The odds that the two are different groups, so 1 is just enough for a split.
    """

    nearest: int
    kind: str
    value: float
    strength: float

    @property
    def probability(self) -> float:
        """The judge's chance that the two are different groups, and not parts of one."""
        return 1 - 1 / (1 + self.strength)

    @property
    def significant(self) -> bool:
        """Whether they are likelier to be different groups than not."""
        return self.strength >= 1


NO_EVIDENCE = Evidence(-1, "none", 0.0, 0.0)


def evidence_of(
    population: Population, labels: Indices, p_same: Floats, homes: Indices, pool: Pool
) -> list[Evidence]:
    """Pair each cluster with the touching one that is likeliest to be of its class.

    The clusters are in the hierarchy's order, with these chances between each and the next. Two
    that have one home were merged, and are not paired.
    """
    groups, borders, links = groups_and_borders(population, labels, pool)
    centres = None if population.context.is_graph else group_means(population.adapted, labels, pool)
    pairs = touching_pairs(links, np.bincount(labels), centres)
    pairs = pairs[homes[pairs[:, 0]] != homes[pairs[:, 1]]]
    together = np.array([p_same[first:last].min() for first, last in pairs])
    best: dict[int, int] = {}
    apart = np.zeros(len(pairs))
    if centres is not None:
        apart = np.linalg.norm(centres[pairs[:, 0]] - centres[pairs[:, 1]], axis=1)
    for pair in np.lexsort((apart, -together.round(3))).tolist():
        best.setdefault(int(pairs[pair, 0]), pair)
        best.setdefault(int(pairs[pair, 1]), pair)
    chosen = [(a, b) for a, b in pairs[sorted(set(best.values()))].tolist()]
    jobs = [(groups[a], groups[b], borders[a].get(b, Border())) for a, b in chosen]
    shown = dict(zip(chosen, pool.map(lambda job: _shown(population, *job), jobs), strict=True))
    found = [Evidence(-1, "gap", math.inf, math.inf)] * (len(p_same) + 1)  # No path leads to it.
    for label, pair in best.items():
        first, last = pairs[pair].tolist()
        odds = (1 - together[pair]) / together[pair] if together[pair] else math.inf
        found[label] = Evidence(first + last - label, *shown[first, last], float(odds))
    return found


def _shown(population: Population, one: Group, other: Group, border: Border) -> tuple[str, float]:
    """Say what the plainest measurement between two groups is."""
    small, large = sorted((one, other), key=lambda group: group.size)
    if (width := _gap(population, small, large)) > 2:
        return "gap", width
    values = dict(zip(NAMES, measure(population, None, small, large, border), strict=True))
    dip = 2 * math.sinh(values["sure_valley"])
    return ("dip", dip) if dip > _CLEAR_DIP else ("leak", math.exp(values["leak"]))


def _gap(population: Population, small: Group, large: Group) -> float:
    """Measure between the two nearest rows, in the steps of the sparser group."""
    rows = [population.shuffled[each.ranks] for each in (small, large)]
    ours, theirs = (population.points[each] for each in rows)
    near = ours.mean(axis=0)
    for side in (theirs, ours, theirs):
        far, near = near, side[((side - near) ** 2).sum(axis=1).argmin()]
    steps = max(float(np.linalg.norm(population.steps(each[:100]), axis=1).mean()) for each in rows)
    return float(np.linalg.norm(near - far) / max(steps, 1e-12))
