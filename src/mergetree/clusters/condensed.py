"""HDBSCAN's choice of clusters on the multiway tree, with λ = 1 / height."""

from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.cuts import NOISE, number_groups, top_nodes
from mergetree.hierarchy.nodes import Nodes
from mergetree.neighbours.thresholds import NEAR_COPY
from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.space.weights import SLACK


class SelectionRule(NamedTuple):
    """scikit-learn's options for the choice. Sizes are in rows, and epsilon is a height."""

    min_cluster_size: int = 5
    method: str = "eom"
    epsilon: float = 0.0
    max_cluster_size: float = np.inf
    allow_single_cluster: bool = False


class Selected(NamedTuple):
    """For each row: its label, its strength of membership and its GLOSH outlier score."""

    labels: Indices
    probabilities: Floats
    outlier_scores: Floats
    reach: Floats
    """The height below which a new row beside it would join its cluster."""


class _Condensed(NamedTuple):
    """Clusters with children before parents. The last is the root, above all trees of a forest."""

    parent: Indices
    size: Array
    top: Floats
    """The height at which a cluster splits off."""
    home: Indices
    fall: Floats
    """For each row, the last cluster that holds it and the height at which it falls out."""
    weights: Floats | None


def select_clusters(
    nodes: Nodes, options: SelectionRule, weights: Floats | None = None
) -> Selected:
    """Condense the tree, and select by excess of mass or by leaves. Weights count as copies."""
    tree = _condense(nodes, options.min_cluster_size, weights)
    root = len(tree.parent) - 1
    with np.errstate(divide="ignore", over="ignore"):
        leaving, splitting = 1 / tree.fall, 1 / tree.top
    chosen = _choose(tree, leaving, splitting, options)
    owner = np.empty_like(tree.parent)
    _inherit(tree.parent, chosen, owner)
    densest = np.zeros(root + 1)
    np.maximum.at(densest, tree.home, leaving)
    np.maximum.at(densest, tree.parent[:-1], splitting[:-1])
    cluster, reach = owner[tree.home], tree.top[owner[tree.home]]
    if chosen[root]:
        with np.errstate(divide="ignore"):
            reach[:] = options.epsilon or 1 / densest[root]
        cluster[leaving < (1 / options.epsilon if options.epsilon else densest[root])] = NOISE
    probabilities = np.where(cluster == NOISE, 0, _share(leaving, densest[cluster]))
    return Selected(number_groups(cluster, weights), probabilities, _glosh(tree, leaving), reach)


def _glosh(tree: _Condensed, leaving: Floats) -> Floats:
    """Compare each row's density with the highest below its cluster.

    Copies are left out of that. Beside their boundless density, every other row would score 1.
    """
    usual = np.quantile(tree.fall.clip(max=1e300), 0.9, method="inverted_cdf", weights=tree.weights)
    is_counted = tree.fall > NEAR_COPY * usual
    deepest = np.zeros(len(tree.parent))
    np.maximum.at(deepest, tree.home[is_counted], leaving[is_counted])
    _raise_upward(tree.parent, deepest)
    return np.where(leaving > 0, 1 - _share(leaving, deepest[tree.home]), 1.0)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.ones(len(part)), where=part < whole)


def _condense(nodes: Nodes, least: int, weights: Floats | None) -> _Condensed:
    n = nodes.n_points
    size: Array = nodes.size
    if weights is not None:
        size = np.append(weights, np.zeros(len(size) - n))
        _add_upward(nodes.parent, size)
    is_large = size * SLACK >= least
    # Copies that are born as they join others never are a cluster of their own.
    is_large[:n] &= nodes.birth[:n] < nodes.death[:n]
    large = np.flatnonzero(is_large)
    above = np.where(nodes.death[large] < np.inf, nodes.parent[large], len(is_large))
    # Two or more large children make a split; a single one carries its parent on.
    heads = large[np.bincount(above)[above] >= 2]
    number = np.full(len(is_large), len(heads))
    number[heads] = np.arange(len(heads))
    cluster = number[top_nodes(nodes, number == len(heads))]
    last = top_nodes(nodes, ~is_large)[:n]
    parent = np.where(nodes.death[heads] < np.inf, cluster[nodes.parent[heads]], len(heads))
    return _Condensed(
        np.append(parent, len(heads)),
        np.append(size[heads], size[:n].sum()),
        np.append(nodes.death[heads], np.inf),
        cluster[:n],
        np.where(is_large[last], nodes.birth[last], np.inf),
        weights,
    )


def _choose(tree: _Condensed, leaving: Floats, splitting: Floats, options: SelectionRule) -> Flags:
    """Flag clusters, of which the highest on each way up are the selected ones."""
    count, parent = len(tree.parent), tree.parent
    is_allowed = np.ones(count, np.bool_)
    is_allowed[-1] = options.allow_single_cluster
    if options.method == "leaf":
        chosen = np.bincount(parent, minlength=count) == 0
    else:
        # Sums in ascending order do not depend on the order of the rows.
        stays = (leaving - splitting[tree.home]) * (1 if tree.weights is None else tree.weights)
        gains = np.concatenate([stays, (splitting - splitting[parent]) * tree.size])
        owners, order = np.concatenate([tree.home, parent]), gains.argsort()
        stability = np.bincount(owners[order], gains[order], count).astype(float)
        chosen = is_allowed & (tree.size <= options.max_cluster_size)
        _excess_of_mass(parent, stability, np.zeros(count), chosen)
    if options.epsilon:
        _lift(parent, tree.top, is_allowed, float(options.epsilon), chosen.copy(), chosen)
    return chosen


@kernel
def _excess_of_mass(parent: Indices, stability: Floats, below: Floats, chosen: Flags) -> None:
    for cluster in range(len(parent)):
        chosen[cluster] &= stability[cluster] >= below[cluster]
        if parent[cluster] != cluster:
            below[parent[cluster]] += stability[cluster] if chosen[cluster] else below[cluster]


@kernel
def _lift(
    parent: Indices,
    top: Floats,
    is_allowed: Flags,
    epsilon: float,
    was_chosen: Flags,
    chosen: Flags,
) -> None:
    """Replace a cluster that splits off below epsilon by its first ancestor from above it."""
    for cluster in range(len(parent) - 1):
        is_low = top[cluster] < epsilon if was_chosen[cluster] else top[cluster] <= epsilon
        if chosen[cluster] and is_low and is_allowed[parent[cluster]]:
            chosen[parent[cluster]] = True


@kernel
def _inherit(parent: Indices, chosen: Flags, owner: Indices) -> None:
    owner[-1] = NOISE
    for cluster in range(len(parent) - 1, -1, -1):
        above = owner[parent[cluster]]
        owner[cluster] = cluster if above == NOISE and chosen[cluster] else above


@kernel
def _raise_upward(parent: Indices, values: Floats) -> None:
    for cluster in range(len(parent)):
        values[parent[cluster]] = max(values[parent[cluster]], values[cluster])


@kernel
def _add_upward(parent: Indices, values: Floats) -> None:
    for node in range(len(parent)):
        if parent[node] != node:
            values[parent[node]] += values[node]
