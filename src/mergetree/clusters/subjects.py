"""Rows of one subject are not independent, so clusters of different subjects need more evidence.

Two clusters that hold rows of the same subjects differ within them, as two types of cell in one
donor do, and the rows can show that. Two that hold different subjects may only tell those apart.
Only the subjects themselves, each taken as one row, can show that they are more.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from mergetree.auto.evidence import NO_EVIDENCE, Evidence
from mergetree.hierarchy.cuts import NOISE, commonest
from mergetree.neighbours.graph import group_means
from mergetree.runtime.arrays import Flags, Floats, Indices

_PRESENT = 1 / 5
"""A subject is in a cluster that has this share of the rows that an even spread would give it."""
_SHARED = 1 / 2
"""Of the rows of either cluster."""


class SubjectGroups(NamedTuple):
    """Each row's subject, and the clusters of the subjects' means."""

    subjects: Indices
    groups: Indices
    evidence: list[Evidence]

    def homes(self, labels: Indices, points: Floats) -> Indices:
        """Merge clusters, the nearest first, unless they share subjects or are of two groups."""
        is_apart, centres = (
            self._share_subjects(labels),
            group_means(*_without_noise(points, labels)),
        )
        groups = commonest(labels, self.groups[self.subjects])[:-1]
        is_apart |= groups[:, None] != groups
        firsts, seconds = np.nonzero(np.triu(~is_apart, 1))
        order = np.linalg.norm(centres[firsts] - centres[seconds], axis=1).argsort(kind="stable")
        homes = np.arange(len(centres))
        for first, second in zip(firsts[order], seconds[order], strict=True):
            a, b = homes[first], homes[second]
            if a != b and not is_apart[a, b]:
                homes[homes == b] = a
                is_apart[a] = is_apart[:, a] = is_apart[a] | is_apart[b]
        return homes

    def limiting(self, evidence: list[Evidence], labels: Indices) -> list[Evidence]:
        """Between clusters of different subjects, give no more evidence than the subjects do."""
        is_shared = self._share_subjects(labels)
        groups = commonest(labels, self.groups[self.subjects])
        found = list(evidence)
        for label, own in enumerate(evidence):
            if own.nearest != NOISE and not is_shared[label, own.nearest]:
                are_apart = NOISE != groups[label] != groups[own.nearest]
                theirs = self.evidence[groups[label]] if are_apart else NO_EVIDENCE
                found[label] = own._replace(strength=min(own.strength, theirs.strength))
        return found

    def _share_subjects(self, labels: Indices) -> Flags:
        subjects, labels = _without_noise(self.subjects, labels)
        counts = coo_array((np.ones(len(labels)), (labels, subjects))).toarray()
        sizes = counts.sum(axis=1)
        is_present = counts > _PRESENT * np.outer(sizes, counts.sum(axis=0)) / len(labels)
        # A few stray rows make no subject a member, however small the cluster.
        is_present &= counts > _PRESENT**2 * counts.max(axis=0).clip(max=sizes[:, None])
        shares = counts @ is_present.T / sizes[:, None]
        return np.minimum(shares, shares.T) > _SHARED


def _without_noise(values: Floats | Indices, labels: Indices) -> tuple[Floats, Indices]:
    return values[labels != NOISE], labels[labels != NOISE]
