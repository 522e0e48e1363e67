"""The (birth, death) dots of a hierarchy."""

import numpy as np

from mergetree.hierarchy.nodes import Nodes
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel


def mergegram_nodes(nodes: Nodes) -> Indices:
    """List the nodes that are clusters, in the order of their dots."""
    return np.flatnonzero(nodes.birth < nodes.death)


def mergegram_dots(nodes: Nodes) -> Floats:
    """One dot for each cluster."""
    return _alive(nodes.birth, nodes.death)


def persistence_dots(nodes: Nodes) -> Floats:
    """One dot for each point that is for a while the eldest of its cluster."""
    return _alive(nodes.birth[: nodes.n_points], elder_deaths(nodes))


def elder_deaths(nodes: Nodes) -> Floats:
    """Find the height at which each point first shares a cluster with an elder one."""
    death = np.full(nodes.n_points, np.inf)
    eldest = np.full_like(nodes.parent, -1)
    eldest[: nodes.n_points] = np.arange(nodes.n_points)
    _apply_elder_rule(nodes, eldest, death)
    return death


def _alive(birth: Floats, death: Floats) -> Floats:
    # A point that merges as it is born is never a cluster of its own.
    return np.column_stack([birth, death]).compress(birth < death, axis=0)


@kernel
def _apply_elder_rule(nodes: Nodes, eldest: Indices, death: Floats) -> None:
    for node in range(len(eldest)):
        parent = nodes.parent[node]
        if parent == node:
            continue
        ours, theirs = eldest[node], eldest[parent]
        if theirs < 0:
            eldest[parent] = ours
        elif nodes.birth[ours] < nodes.birth[theirs]:
            eldest[parent], death[theirs] = ours, nodes.death[node]
        else:
            death[ours] = nodes.death[node]
