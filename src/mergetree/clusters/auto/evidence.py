"""What sets each cluster apart from its nearest other, and how surely."""

import math
from typing import NamedTuple

import numpy as np

from mergetree.clusters.auto.joining import join
from mergetree.clusters.auto.judge import fitted_judge
from mergetree.clusters.auto.judging import Case
from mergetree.clusters.auto.measurements import NAMES
from mergetree.runtime.arrays import Floats, Indices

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


def evidence_of(case: Case, labels: Indices, chances: Floats) -> list[Evidence]:
    """Pair each cluster with the touching one that is likeliest to be of its class.

    The clusters are in the hierarchy's order, with these chances between each and the next.
    """
    pairs = case.touching(labels)
    together = np.array([chances[first:last].min() for first, last in pairs])
    best: dict[int, int] = {}
    for pair in np.argsort(-together, kind="stable").tolist():
        best.setdefault(int(pairs[pair, 0]), pair)
        best.setdefault(int(pairs[pair, 1]), pair)
    shown = _shown(case, labels, pairs[sorted(set(best.values()))])
    found = [Evidence(-1, "gap", math.inf, math.inf)] * (len(chances) + 1)  # No path leads to it.
    for label, pair in best.items():
        first, last = pairs[pair].tolist()
        odds = (1 - together[pair]) / together[pair] if together[pair] else math.inf
        found[label] = Evidence(first + last - label, *shown[first, last], float(odds))
    return found


def _shown(case: Case, labels: Indices, pairs: Indices) -> dict[tuple[int, int], tuple[str, float]]:
    """Say what the plainest measurement between each pair is."""
    nodes, values = join(case.runs[0].view, labels, pairs, fitted_judge(), len(pairs))[1]
    gaps, dips, leaks = (values[:, NAMES.index(name)] for name in ("gap", "dip", "leak"))
    shown = {}
    for (first, last), gap, dip, leak in zip(
        np.sort(nodes).tolist(), gaps, dips, leaks, strict=True
    ):
        if (width := math.exp(math.sinh(gap) / 2)) > 2:
            shown[first, last] = "gap", width
        elif math.sinh(dip) > _CLEAR_DIP:
            shown[first, last] = "dip", math.sinh(dip)
        else:
            shown[first, last] = "leak", math.exp(leak)
    return shown
