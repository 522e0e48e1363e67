"""The groups that the tree of all rows hints at, which a sample must not lose."""

import numpy as np

from mergetree.hierarchy.tree import cluster_tree
from mergetree.neighbours.prepare import Prepared
from mergetree.neighbours.thresholds import least_size
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel

_FEWEST_DRAWS, _MOST_DRAWS = 24, 120
"""The judge needs few rows of a group that lies far off, and many of one that only just does."""


def shares_for_modes(rows: Prepared, counts: Floats) -> Floats:
    """Give each row the least chance to be drawn at which the judge could see its mode.

    A mode is a branch of the tree whose rows are denser than the place where it joins the rest. Its
    height is the mean logarithm of that ratio of densities.
    """
    nodes = cluster_tree(rows.span).nodes
    n, floor = nodes.n_points, max(float(np.median(rows.span.core_distances)) / 1e3, 1e-300)
    totals = np.zeros((len(nodes.parent), 2))
    totals[:n, 0], totals[:n, 1] = np.log(rows.span.core_distances.clip(floor)), counts
    _sum_up(nodes.parent, totals)
    rest = nodes.size[nodes.parent] - nodes.size
    branches = np.flatnonzero(np.minimum(nodes.size, rest) >= least_size(n))
    sizes = nodes.size[branches]
    ratios = np.log(nodes.death[branches].clip(floor)) - totals[branches, 0] / sizes
    dimension = _dimension(rows)
    excess = dimension * ratios - _usual_height(sizes, dimension)
    is_mode = excess > _chance_excess(sizes, dimension)
    modes = branches[is_mode]
    draws = (_MOST_DRAWS / excess[is_mode] ** 2).clip(_FEWEST_DRAWS, _MOST_DRAWS)
    shares = np.zeros(len(nodes.parent))
    shares[modes] = np.minimum(draws, nodes.size[modes]) / totals[modes, 1].clip(1e-300)
    _pass_down(nodes.parent, shares)
    return shares[:n]


def _usual_height(sizes: Indices, dimension: float) -> Floats:
    """The median in an even cloud, as simulated. On a line, any gap ends a branch."""
    return 0.5 + 0.15 * np.log(sizes) / dimension**2


def _chance_excess(sizes: Indices, dimension: float) -> Floats:
    """About one branch in a thousand of an even cloud is so much higher. That only costs time."""
    return np.minimum((0.05 + 4.5 / np.sqrt(sizes)) * (1 + 1 / dimension**2), 2.5)


def _dimension(rows: Prepared) -> float:
    """Estimate how fast the neighbours grow in number with their distance (Levina and Bickel)."""
    distances = rows.sampled_distances[:, :3]  # Further ones may lie across a gap.
    distances = distances[(distances[:, 0] > 0) & (distances[:, -1] < np.inf)]
    if len(distances) < 2 or distances.shape[1] < 2:
        return 1.0
    return float(1 / np.log(distances[:, -1:] / distances[:, :-1]).mean().clip(0.02, 1))


@kernel
def _sum_up(parent: Indices, totals: Floats) -> None:
    for node in range(len(parent)):
        if parent[node] != node:
            totals[parent[node], 0] += totals[node, 0]
            totals[parent[node], 1] += totals[node, 1]


@kernel
def _pass_down(parent: Indices, shares: Floats) -> None:
    for node in range(len(parent) - 1, -1, -1):
        shares[node] = max(shares[node], shares[parent[node]])
