"""Groups among new rows that fit no known cluster."""

import math

import numpy as np

from mergetree.hierarchy.cuts import NOISE, number_groups
from mergetree.methods.auto import Auto
from mergetree.methods.problem import Problem
from mergetree.neighbours.thresholds import LEAST_SIZE
from mergetree.placing.placer import Placement, Placer
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space
from mergetree.space.mixed import Mixed
from mergetree.spanning.queries import Index, Near, taken


def new_groups(placer: Placer, placed: Placement, pool: Pool) -> Indices:
    """Cluster the refused rows that lie nearer to each other than to the known ones.

    The others are the stragglers that any source gives, and get -1 as the placed rows do.
    """
    groups = np.full(len(placed.labels), NOISE)
    refused = np.flatnonzero(placed.labels == NOISE)
    # Among far more rows than were fitted, even stragglers would be near each other.
    thinned = refused[:: math.ceil(len(groups) / len(placer.labels))]
    if len(thinned) < LEAST_SIZE or isinstance(placer.known, Near) or placer.box:
        return groups
    index = Index(taken(placed.rows, thinned), placer.metric, pool)
    to_each_other = index.nearest(taken(placed.rows, refused), LEAST_SIZE, pool).distances[:, 1:]
    to_known = placed.near.distances[refused, : LEAST_SIZE - 1]
    if not to_each_other.size:  # They are copies of one row.
        to_each_other = np.zeros((len(refused), 1))
    novel = refused[to_each_other.mean(axis=1) < to_known.mean(axis=1)]
    if len(novel) >= LEAST_SIZE:
        rows = taken(placed.rows, novel)
        space = rows if isinstance(rows, Mixed) else make_space(rows, placer.metric, None, pool)
        groups[novel] = Auto().fit(Problem(space), pool).labels
    return number_groups(np.where(np.bincount(groups + 1)[groups + 1] < LEAST_SIZE, NOISE, groups))
