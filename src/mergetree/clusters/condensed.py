"""HDBSCAN's choice of clusters on the multiway tree, with λ = 1 / height."""

from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.cuts import NOISE, number_groups, top_nodes
from mergetree.hierarchy.nodes import Nodes
from mergetree.neighbours.thresholds import NEAR_COPY
from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.rowwise import by_parts, full, gathered
from mergetree.runtime.threads import Pool
from mergetree.space.weights import SLACK
from mergetree.spanning.sorting import sort_edges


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
    nodes: Nodes, options: SelectionRule, weights: Floats | None, pool: Pool
) -> Selected:
    """Condense the tree, and select by excess of mass or by leaves. Weights count as copies."""
    tree = _condense(nodes, options.min_cluster_size, weights, pool)
    leaving = by_parts(lambda part: _density(tree.fall[part]), np.empty(nodes.n_points), pool)
    members, scores = pool.both(
        lambda: _members(tree, leaving, options, pool),
        lambda: _glosh(tree, leaving, pool),
        len(leaving),
    )
    labels, probabilities, reach = members
    return Selected(labels, probabilities, scores, reach)


def _density(heights: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / heights


def _members(
    tree: _Condensed, leaving: Floats, options: SelectionRule, pool: Pool
) -> tuple[Indices, Floats, Floats]:
    """Give the rows' labels, their strengths of membership, and their reach."""
    root, splitting = len(tree.parent) - 1, _density(tree.top)
    chosen = _choose(tree, leaving, splitting, options, pool)
    owner = np.empty_like(tree.parent)
    _inherit(tree.parent, chosen, owner)
    densest = np.zeros(root + 1)
    np.maximum.at(densest, tree.home, leaving)
    np.maximum.at(densest, tree.parent[:-1], splitting[:-1])
    cluster, reach = gathered(owner, tree.home, pool), gathered(tree.top[owner], tree.home, pool)
    if chosen[root]:
        reach[:] = options.epsilon or _density(densest)[root]
        cluster[leaving < (1 / options.epsilon if options.epsilon else densest[root])] = NOISE

    def strengths(part: slice) -> Floats:
        own = cluster[part]
        return np.where(own == NOISE, 0, _share(leaving[part], densest.take(own)))

    labels, probabilities = pool.both(
        lambda: number_groups(cluster, tree.weights),
        lambda: by_parts(strengths, np.empty(len(cluster)), pool),
        len(cluster),
    )
    return labels, probabilities, reach


def _glosh(tree: _Condensed, leaving: Floats, pool: Pool) -> Floats:
    """Compare each row's density with the highest below its cluster.

    Copies are left out of that. Beside their boundless density, every other row would score 1.
    """
    usual = np.quantile(tree.fall.clip(max=1e300), 0.9, method="inverted_cdf", weights=tree.weights)
    deepest = np.zeros(len(tree.parent))
    np.maximum.at(deepest, tree.home, np.where(tree.fall > NEAR_COPY * usual, leaving, 0))
    _raise_upward(tree.parent, deepest)

    def scores(part: slice) -> Floats:
        own = leaving[part]
        return np.where(own > 0, 1 - _share(own, deepest.take(tree.home[part])), 1.0)

    return by_parts(scores, np.empty(len(leaving)), pool)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.ones(len(part)), where=part < whole)


def _condense(nodes: Nodes, least: int, weights: Floats | None, pool: Pool) -> _Condensed:
    n, total = nodes.n_points, len(nodes.parent)
    size: Array = nodes.size
    if weights is not None:
        size = np.append(weights, np.zeros(total - n))
        _add_upward(nodes.parent, size)
    is_large = by_parts(lambda part: size[part] * SLACK >= least, np.empty(total, np.bool_), pool)
    # Copies that are born as they join others never are a cluster of their own.
    is_large[:n] &= nodes.birth[:n] < nodes.death[:n]

    def clusters() -> tuple[Indices, Indices]:
        """Two or more large children make a split; a single one carries its parent on."""
        large = np.flatnonzero(is_large)
        above = np.where(nodes.death[large] < np.inf, nodes.parent[large], total)
        heads = large[np.bincount(above)[above] >= 2]
        number = full(total, len(heads), np.int32, pool)
        number[heads] = np.arange(len(heads))
        return heads, gathered(number, top_nodes(nodes, number == len(heads)), pool)

    def falls() -> Floats:
        last = top_nodes(nodes, ~is_large)
        return by_parts(
            lambda part: np.where(is_large[last[part]], nodes.birth[last[part]], np.inf),
            np.empty(n),
            pool,
        )

    split, fall = pool.both(clusters, falls, n)
    heads, cluster = split
    parent = np.where(nodes.death[heads] < np.inf, cluster[nodes.parent[heads]], len(heads))
    return _Condensed(
        np.append(parent, len(heads)),
        np.append(size[heads], size[:n].sum()),
        np.append(nodes.death[heads], np.inf),
        cluster[:n],
        fall,
        weights,
    )


def _choose(
    tree: _Condensed, leaving: Floats, splitting: Floats, options: SelectionRule, pool: Pool
) -> Flags:
    """Flag clusters, of which the highest on each way up are the selected ones."""
    count, parent = len(tree.parent), tree.parent
    is_allowed = np.ones(count, np.bool_)
    is_allowed[-1] = options.allow_single_cluster
    if options.method == "leaf":
        chosen = np.bincount(parent, minlength=count) == 0
    else:
        # Sums in ascending order do not depend on the order of the rows.
        n, gains = len(leaving), np.empty(len(leaving) + count)
        by_parts(lambda part: leaving[part] - splitting.take(tree.home[part]), gains[:n], pool)
        if tree.weights is not None:
            gains[:n] *= tree.weights
        gains[n:] = (splitting - splitting[parent]) * tree.size
        owners = np.concatenate([tree.home, parent], dtype=np.int32)
        ends, ordered = sort_edges(owners[:, None], gains, pool)
        stability = np.bincount(ends[:, 0], ordered, count).astype(float)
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
