"""Move rows between segments until each has a least size."""

import numpy as np

from mergetree.hierarchy.cuts import NOISE, compact, members_of, number_groups
from mergetree.neighbours.graph import group_means
from mergetree.runtime.arrays import Floats, Indices

_ROUNDS = 20


def with_floor(points: Floats, segments: Indices, clusters: Indices, least: int) -> Indices | None:
    """No row leaves its cluster, so there is no answer if one is too small for its segments."""
    found = np.full(len(segments), NOISE)
    for rows in members_of(clusters):
        own = compact(segments[rows])
        if len(rows) < least * (own.max() + 1):
            return None
        if np.bincount(own).min() < least:
            own = _constrained_lloyd(points[rows], own, least)
        found[rows] = found.max() + 1 + own
    return number_groups(found)


def _constrained_lloyd(points: Floats, labels: Indices, least: int) -> Indices:
    for _ in range(_ROUNDS):
        centres = group_means(points, labels)
        costs = (centres**2).sum(axis=1) / 2 - points @ centres.T
        before, labels = labels, _filled(costs, least)
        if np.array_equal(before, labels):
            break
    return labels


def _filled(costs: Floats, least: int) -> Indices:
    """Give each row its cheapest segment. A small one then takes the rows that cost least more."""
    labels, count = costs.argmin(axis=1), costs.shape[1]
    for small in np.flatnonzero(np.bincount(labels, minlength=count) < least):
        sizes = np.bincount(labels, minlength=count)
        extra = costs[:, small] - costs[np.arange(len(costs)), labels]
        order = extra.argsort(kind="stable")
        can_go = np.zeros(len(order), np.bool_)
        for label in np.flatnonzero(sizes > least):
            can_go[np.flatnonzero(labels[order] == label)[: sizes[label] - least]] = True
        labels[order[can_go][: least - sizes[small]]] = small
    return labels
